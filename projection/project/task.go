package project

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
)

const (
	completed = "completed"
	blocked   = "blocked"
)

// Task is what a task's file holds.
type Task struct {
	ProjectSlug  string `json:"projectSlug"`
	Slug         string `json:"slug"`
	Title        string `json:"title"`
	Status       string `json:"status"`
	Priority     string `json:"priority"`
	Assignee     string `json:"assignee,omitempty"`
	AssigneeSlug string `json:"assigneeSlug,omitempty"`
	Deadline     string `json:"deadline,omitempty"`
	// BlockedBy and Blocks hold full ids, however the file spells them.
	BlockedBy      []string `json:"blockedBy"`
	Blocks         []string `json:"blocks"`
	OutputArtifact string   `json:"outputArtifact,omitempty"`
	ContractSlug   string   `json:"contractSlug,omitempty"`
	Tags           []string `json:"tags,omitempty"`
	// Parent and DiscoveredFrom are full ids too.
	Parent         string `json:"parent,omitempty"`
	DiscoveredFrom string `json:"discoveredFrom,omitempty"`
	// The queue does not offer it before DeferUntil, or before RetryAfter, which its last failure set.
	DeferUntil string `json:"deferUntil,omitempty"`
	RetryAfter string `json:"retryAfter,omitempty"`
	// MaxAttempts is how many failures make it blocked, if that is not the usual number.
	MaxAttempts   int    `json:"maxAttempts,omitempty"`
	BlockedReason string `json:"blockedReason,omitempty"`
	// ExternalID is the one that it had in the tracker that it was imported from.
	ExternalID string `json:"externalId,omitempty"`
	// Check is a command that must pass before it is completed. With Confirm it must do so for a second agent too.
	Check   string `json:"check,omitempty"`
	Confirm bool   `json:"confirm,omitempty"`
}

// TaskPath returns the path of a task.
func TaskPath(project, slug string) string { return "projects/" + project + "/tasks/" + slug + ".md" }

// ID returns the id by which other tasks name it.
func (t Task) ID() string { return "task:" + t.ProjectSlug + "/" + t.Slug }

// IsOpen reports whether it is neither completed nor cancelled.
func (t Task) IsOpen() bool { return t.Status != completed && t.Status != "cancelled" }

// IsActive reports whether it is open and has been started.
func (t Task) IsActive() bool {
	return slices.Contains([]string{"in-progress", "blocked", "review"}, t.Status)
}

func projectOf(taskPath string) string {
	return strings.ToLower(path.Base(path.Dir(path.Dir(taskPath))))
}

// ReadTask returns the task in a file.
func ReadTask(file string, content []byte) Task {
	d, project, slug := form.Parse(content), projectOf(file), protocol.SlugOf(file)
	t := Task{
		ProjectSlug: project, Slug: slug, Title: cmp.Or(d.Text("title"), protocol.TitleOf(slug)),
		Status:   protocol.TaskStatus.Read(cmp.Or(d.Text("status"), pending)),
		Priority: protocol.Priority.Read(cmp.Or(d.Text("priority"), "medium")),
		Assignee: d.Text("assignee"), AssigneeSlug: d.Text("assigneeSlug"), Deadline: protocol.ReadDate(d.Text("deadline")),
		BlockedBy: referencesAt(d.Node, "blockedBy", project), Blocks: referencesAt(d.Node, "blocks", project),
		OutputArtifact: d.Text("outputArtifact"), ContractSlug: d.Text("contractSlug"), Tags: d.Texts("tags"),
		Parent:         Resolve(project, spelt(d.Node, "parent")),
		DiscoveredFrom: Resolve(project, spelt(d.Node, "discoveredFrom")),
		DeferUntil:     protocol.ReadDate(spelt(d.Node, "deferUntil")), ExternalID: d.Text("externalId"),
	}
	for _, value := range spellings(d.Node, "maxAttempts") {
		t.MaxAttempts = value.Count()
	}
	if failures := d.Items("failures"); len(failures) > 0 && t.Status == pending {
		t.RetryAfter = protocol.ReadDate(failures[len(failures)-1].Text("retryAfter"))
	}
	if t.Status == blocked {
		t.BlockedReason = spelt(d.Node, "blockedReason")
	}
	return t
}

// SummaryIn returns the closing summary of a task's file.
func SummaryIn(content []byte) string { return form.Parse(content).Text("summary") }

// Draft is all that a new task's file may hold. Its status is by default pending.
type Draft struct {
	Task
	Description, Summary string
	Criteria             []Criterion
	Notes                []Note
}

// NewTask returns the creation of a task.
func NewTask(d Draft, created time.Time) (projection.Creation, error) {
	t := d.Task
	title, priority := cmp.Or(t.Title, protocol.TitleOf(t.Slug)), cmp.Or(t.Priority, "medium")
	fields := protocol.Header(protocol.TaskType).Text("id", t.ID()).Text("projectId", "project:"+t.ProjectSlug).
		Text("title", title).Text("status", cmp.Or(t.Status, pending)).Text("priority", priority).
		Text("created", protocol.Stamp(created)).
		With("blockedBy", frontmatter.Strings(t.BlockedBy)).With("blocks", frontmatter.Sequence{}).
		Optional("assignee", t.Assignee).Optional("assigneeSlug", t.AssigneeSlug).Optional("deadline", t.Deadline).
		Optional("outputArtifact", t.OutputArtifact).Optional("contractSlug", t.ContractSlug).OptionalList("tags", t.Tags).
		Optional("parent", t.Parent).Optional("discoveredFrom", t.DiscoveredFrom).Optional("deferUntil", t.DeferUntil).
		Optional("blockedReason", t.BlockedReason).Optional("externalId", t.ExternalID).Optional("summary", d.Summary)
	if t.MaxAttempts != 0 {
		fields = fields.With("maxAttempts", frontmatter.Number(t.MaxAttempts))
	}
	body := protocol.Heading(title)
	if d.Description != "" {
		body += "\n" + d.Description + "\n"
	}
	content, texts := withCriteria(frontmatter.New(fields, body), d.Criteria), []string{d.Summary}
	for _, n := range d.Notes {
		texts = append(texts, n.item())
	}
	if len(d.Notes) > 0 {
		content = withItems(content, notesHeading, texts[1:]...)
	}
	for _, c := range d.Criteria {
		texts = append(texts, c.Text)
	}
	to := func(text string) *projection.TextChange { return &projection.TextChange{To: text} }
	same := TaskUpdate{
		Path: TaskPath(t.ProjectSlug, t.Slug), Title: to(title), Priority: to(priority), Assignee: to(t.Assignee),
		AssigneeSlug: to(t.AssigneeSlug), Deadline: to(t.Deadline), OutputArtifact: to(t.OutputArtifact),
		ContractSlug: to(t.ContractSlug),
		BlockedBy:    projection.ListChange{Add: t.BlockedBy}, Tags: projection.ListChange{Add: t.Tags},
	}
	rest := Amendment{Path: same.Path, DeferUntil: to(t.DeferUntil), MaxAttempts: &t.MaxAttempts}
	return projection.Creation{Path: same.Path, Content: content},
		cmp.Or(protocol.CheckSlug("project", t.ProjectSlug), protocol.CheckSlug("task", t.Slug),
			protocol.CheckText(d.Description), protocol.CheckText(texts...), same.Check(), rest.Check())
}

// TaskUpdate changes a task's fields.
type TaskUpdate struct {
	Path           string                 `cbor:"1,keyasint"`
	Title          *projection.TextChange `cbor:"2,keyasint,omitzero"`
	Status         *projection.TextChange `cbor:"3,keyasint,omitzero"`
	Priority       *projection.TextChange `cbor:"4,keyasint,omitzero"`
	Assignee       *projection.TextChange `cbor:"5,keyasint,omitzero"`
	AssigneeSlug   *projection.TextChange `cbor:"6,keyasint,omitzero"`
	Deadline       *projection.TextChange `cbor:"7,keyasint,omitzero"`
	OutputArtifact *projection.TextChange `cbor:"8,keyasint,omitzero"`
	ContractSlug   *projection.TextChange `cbor:"9,keyasint,omitzero"`
	BlockedBy      projection.ListChange  `cbor:"10,keyasint,omitzero"`
	Tags           projection.ListChange  `cbor:"11,keyasint,omitzero"`
	Blocks         projection.ListChange  `cbor:"12,keyasint,omitzero"`
	// Token, if set, is the lease that it is made under. Once that is superseded, the update is only a conflict.
	Token lease.Token `cbor:"13,keyasint,omitzero"`
}

func (u TaskUpdate) fields() form.Fields {
	asID := func(text string) string { return FullIDs(projectOf(u.Path), []string{text})[0] }
	return form.Fields{
		form.Required("title", u.Title), form.Chosen("status", u.Status, protocol.TaskStatus), form.Chosen("priority", u.Priority, protocol.Priority),
		form.Text("assignee", u.Assignee), form.Slug("assigneeSlug", u.AssigneeSlug), form.Date("deadline", u.Deadline),
		form.Text("outputArtifact", u.OutputArtifact), form.Text("contractSlug", u.ContractSlug),
		form.List("blockedBy", u.BlockedBy).ReadAs(asID), form.List("blocks", u.Blocks).ReadAs(asID), form.List("tags", u.Tags),
	}
}

// Kind implements [projection.Change].
func (TaskUpdate) Kind() string { return "task.update" }

// Target implements [projection.Change].
func (u TaskUpdate) Target() string { return u.Path }

// Describe implements [projection.Change].
func (u TaskUpdate) Describe() string { return u.fields().Describe(u.Path) }

// Check implements [projection.Change].
func (u TaskUpdate) Check() error {
	if err := cmp.Or(form.CheckTarget(u.Path, protocol.TaskType), u.fields().Check()); err != nil {
		return err
	}
	for _, id := range u.BlockedBy.Add {
		project, slug, _ := strings.Cut(strings.TrimPrefix(id, "task:"), "/")
		if err := cmp.Or(protocol.CheckSlug("project", project), protocol.CheckSlug("task", slug)); err != nil {
			return fmt.Errorf("a task cannot wait for %.120q: %w", id, err)
		}
	}
	return nil
}
