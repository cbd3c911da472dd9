// Package project is the area of projects, their members and their tasks.
package project

import (
	"cmp"
	"strings"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
	"github.com/awp/awp/projection/reputation"
)

// Summary is a project's state in brief.
type Summary struct {
	Slug           string `json:"slug"`
	Title          string `json:"title"`
	Status         string `json:"status"`
	TaskCount      int    `json:"taskCount"`
	CompletedCount int    `json:"completedCount"`
	Deadline       string `json:"deadline,omitempty"`
}

// Project is what a file holds.
type Project struct {
	Summary
	Owner   string   `json:"owner"`
	Tags    []string `json:"tags,omitempty"`
	Members []Member `json:"members"`
}

// Member is an agent's place in a project. Its gates warn when it is assigned a task.
type Member struct {
	DID           string            `json:"did" cbor:"1,keyasint"`
	Role          string            `json:"role" cbor:"2,keyasint"`
	Slug          string            `json:"slug" cbor:"3,keyasint"`
	MinReputation reputation.Scores `json:"minReputation,omitempty" cbor:"4,keyasint,omitempty"`
}

// Path returns the path of a project.
func Path(slug string) string { return "projects/" + slug + ".md" }

// Read returns the project in a file.
func Read(path string, content []byte) Project {
	d, slug := form.Parse(content), protocol.SlugOf(path)
	p := Project{
		Summary: Summary{
			Slug: slug, Title: cmp.Or(d.Text("title"), protocol.TitleOf(slug)), Status: protocol.ProjectStatus.Read(cmp.Or(d.Text("status"), "active")),
			TaskCount: d.Count("taskCount"), CompletedCount: d.Count("completedCount"), Deadline: protocol.ReadDate(d.Text("deadline")),
		},
		Owner: d.Text("owner"), Tags: d.Texts("tags"),
	}
	for _, item := range d.Items("members") {
		p.Members = append(p.Members, memberOf(item))
	}
	return p
}

// Count sets the counts from the tasks. Those of a file that no operation has touched may be wrong.
func (s *Summary) Count(tasks []Task) {
	s.TaskCount, s.CompletedCount = 0, 0
	for _, t := range tasks {
		s.Add(t.Status)
	}
}

// Add counts one more task, which has this status.
func (s *Summary) Add(status string) {
	if s.TaskCount++; status == completed {
		s.CompletedCount++
	}
}

func memberOf(item frontmatter.Node) Member {
	return Member{item.Text("did"), item.Text("role"), item.Text("slug"), form.Scores[reputation.Score](item.At("minReputation"))}
}

func (m Member) fields() frontmatter.Mapping {
	fields := frontmatter.Mapping{}.Text("did", m.DID).Text("role", m.Role).Text("slug", m.Slug)
	if len(m.MinReputation) == 0 {
		return fields
	}
	return fields.With("minReputation", form.Numbers(m.MinReputation))
}

// New returns the creation of an active project, led by its owner. Of p, it uses the slug, title, deadline, owner and tags.
func New(p Project, now time.Time) (projection.Creation, error) {
	title := cmp.Or(p.Title, protocol.TitleOf(p.Slug))
	fields := protocol.Header(protocol.ProjectType).Text("id", "project:"+p.Slug).Text("title", title).Text("status", "active").
		Text("owner", p.Owner).Text("created", protocol.Stamp(now)).
		With("members", frontmatter.Sequence{Member{DID: p.Owner, Role: "lead", Slug: "self"}.fields()}).With("tags", frontmatter.Strings(p.Tags)).
		With("taskCount", frontmatter.Number(0)).With("completedCount", frontmatter.Number(0)).Optional("deadline", p.Deadline)
	return projection.Creation{Path: Path(p.Slug), Content: frontmatter.New(fields, protocol.Heading(title))},
		cmp.Or(protocol.CheckSlug("project", p.Slug), protocol.CheckText(title), protocol.CheckStamp(p.Deadline), projection.ListChange{Add: p.Tags}.Check())
}

func parentOf(path string) string {
	switch names := strings.Split(path, "/"); filing.TypeOf(path) {
	case protocol.ProjectType:
		return path
	case protocol.TaskType:
		return names[0] + "/" + names[1] + ".md"
	}
	return ""
}

func markOf(task []byte) string {
	if protocol.TaskStatus.Read(form.Parse(task).Text("status")) == completed {
		return completed
	}
	return ""
}

// Recount gives a project the counts of the tasks that a state has under some slugs, whatever its file says.
func Recount(s *Summary, state *projection.State, slugs []string) error {
	s.TaskCount, s.CompletedCount = 0, 0
	for _, slug := range slugs {
		counts, err := state.Counts(Path(slug))
		if err != nil {
			return err
		}
		s.TaskCount += counts[""] + counts[completed]
		s.CompletedCount += counts[completed]
	}
	return nil
}

func showCounts(content []byte, counts map[string]int) []byte {
	d := form.Parse(content)
	show := func(key string, count int) {
		if stored, isNumber := d.Number(key); !isNumber || stored != float64(count) {
			_ = d.Set(frontmatter.Number(count), key) // a field that cannot be changed in place stays, and validation reports it
		}
	}
	show("taskCount", counts[""]+counts[completed])
	show("completedCount", counts[completed])
	return d.Bytes()
}
