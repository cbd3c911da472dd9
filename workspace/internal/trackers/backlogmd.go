package trackers

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/input"
)

var (
	// backlogFolders are in the order in which they get an id that was used twice.
	backlogFolders = []string{"tasks", "completed", "drafts", "archive"}
	// backlogFacts have no field here, and stay in the description.
	backlogFacts = []string{"assignee", "reporter", "milestone", "references", "documentation"}
	backlogKnown = slices.Concat(backlogFacts, []string{
		"id", "title", "status", "labels", "dependencies", "parent_task_id", "parent", "priority", "type", "created_date",
		"updated_date", "due_date",
	})
)

// readBacklog reads the folder of Backlog.md, which has at least one of [backlogFolders].
func readBacklog(dir string, folders []string) (b backlog, err error) {
	for _, folder := range folders {
		err := fs.WalkDir(os.DirFS(dir), folder, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case name == folder && os.IsNotExist(err), len(b.Items) > mostItems:
				return fs.SkipAll
			case err != nil:
				b.note(name, "it cannot be read: %v", err)
			case entry.IsDir() && slices.Contains([]string{"docs", "decisions", "milestones"}, entry.Name()):
				return fs.SkipDir
			case entry.Type().IsRegular() && strings.EqualFold(path.Ext(name), ".md") && !strings.EqualFold(entry.Name(), "readme.md"):
				b.addFile(dir, name)
			}
			return nil
		})
		if err != nil {
			return b, err
		}
	}
	b.matchIDs()
	return b, nil
}

// bareHandle finds @name where YAML does not allow it without quotes.
var bareHandle = lazy.Regexp(`(?m)(^(?:assignee|reporter):\s*\[?\s*|^\s*-\s+|,\s*)(@[^\s,\]'"]+)`)

func (b *backlog) addFile(dir, name string) {
	text, err := readText(filepath.Join(dir, name), filing.MaxFileSize)
	if err != nil {
		b.note(name, "it is left out: %v", err)
		return
	}
	doc, err := frontmatter.Parse([]byte(text))
	if body := frontmatter.BodyOffset([]byte(text)); err != nil {
		doc, err = frontmatter.Parse([]byte(bareHandle().ReplaceAllString(text[:body], "$1'$2'") + text[body:]))
	}
	namedID, namedTitle, isNamed := strings.Cut(strings.TrimSuffix(path.Base(name), path.Ext(name)), " - ")
	if err != nil {
		b.note(name, "it is left out, as its frontmatter does not parse (%v)", err)
		if isNamed && strings.HasPrefix(name, "tasks/") {
			b.Items = append(b.Items, unreadItem(namedID))
		}
		return
	}
	if doc.Text("id") == "" && (!isNamed || numberOf(namedID) == "") {
		b.note(name, "it has no id, and is left out")
		return
	}
	id := cmp.Or(doc.Text("id"), namedID)
	it := item{Draft: project.Draft{Task: project.Task{
		ExternalID: id, Title: cmp.Or(strings.TrimSpace(doc.Text("title")), namedTitle, id),
		BlockedBy: input.Distinct(doc.Texts("dependencies")), Parent: cmp.Or(doc.Text("parent_task_id"), doc.Text("parent")),
		Deadline: b.stamp(id, "due_date", doc.Text("due_date")), Tags: doc.Texts("labels"),
	}}}
	it.Created, _ = protocol.ParseStamp(b.stamp(id, "created_date", doc.Text("created_date"))) // or else it is made now
	b.takeFields(&it.Draft, doc, name)
	b.Items = append(b.Items, it)
}

func (b *backlog) takeFields(d *project.Draft, doc *frontmatter.Document, name string) {
	switch status := doc.Text("status"); {
	case strings.HasPrefix(name, "completed/"), protocol.TaskStatus.Read(status) == "completed":
		d.Status = "completed"
	case strings.HasPrefix(name, "archive/"):
		d.Status = "cancelled"
	case strings.HasPrefix(name, "drafts/"):
		b.setStatus(d, "Draft")
	default:
		b.setStatus(d, status)
	}
	var fault error
	if d.Priority, fault = protocol.Priority.Parse(doc.Text("priority")); fault != nil {
		b.note(d.ExternalID, "its priority, %.20q, is unknown to awp, so medium is used", d.Priority)
		d.Priority = ""
	}
	if kind := doc.Text("type"); !strings.EqualFold(kind, "task") {
		d.Tags = append(d.Tags, kind)
	}
	d.Tags = input.Distinct(d.Tags)
	takeSections(d, strings.ReplaceAll(string(doc.Body()), "\r\n", "\n"))
	var facts []string
	for _, field := range backlogFacts {
		if values := input.Distinct(doc.Texts(field)); len(values) > 0 {
			facts = append(facts, "- "+field+": "+strings.Join(strings.Fields(strings.Join(values, ", ")), " "))
		}
	}
	addSection(d, "From Backlog.md", strings.Join(facts, "\n"))
	for field := range doc.Fields() {
		if !slices.Contains(backlogKnown, field) {
			b.count("items with the field %.40q, which is left out", field)
		}
	}
	if len(input.Distinct(doc.Texts("assignee"))) > 0 {
		b.count("assignees, who are not members here and are only named in the text")
	}
}

var (
	marker = lazy.Regexp(`^\s*<!-- ([A-Z_:]+):(BEGIN|END) -->\s*$`)
	// sectionNames gives a heading for each marker.
	sectionNames = map[string]string{
		"SECTION:DESCRIPTION": "Description", "SECTION:PLAN": "Implementation Plan", "SECTION:NOTES": "Implementation Notes",
		"SECTION:FINAL_SUMMARY": "Final Summary", "AC": "Acceptance Criteria", "DOD": "Definition of Done", "COMMENTS": "Comments",
	}
)

// takeSections splits a body at its markers and, outside those, at its headings.
func takeSections(d *project.Draft, body string) {
	var text strings.Builder
	var sections, summaries []string
	heading, open, isInCode := "", "", false
	next := func(name string) {
		switch content := strings.TrimSpace(text.String()); strings.TrimSuffix(strings.ToLower(heading), " (optional)") {
		case "", "description":
			sections = append(sections, section("", content))
		case "acceptance criteria":
			d.Criteria = append(d.Criteria, criteriaIn(content)...)
		case "final summary":
			summaries = append(summaries, content)
		case "implementation notes", "notes", "comments":
			if content != "" {
				d.Notes = append(d.Notes, project.Note{Text: content})
			}
		default:
			sections = append(sections, section(heading, content))
		}
		heading = name
		text.Reset()
	}
	for line := range strings.Lines(body) {
		name, isHeading := strings.CutPrefix(line, "## ")
		switch mark := marker().FindStringSubmatch(line); {
		case mark != nil && mark[2] == "BEGIN" && open == "" && !isInCode:
			open = mark[1]
			next(cmp.Or(sectionNames[open], heading))
		case mark != nil && mark[2] == "END" && mark[1] == open:
			open, isInCode = "", false
			next("")
		case isHeading && open == "" && !isInCode:
			next(strings.TrimSpace(name))
		default:
			isInCode = isInCode != strings.HasPrefix(line, "```")
			text.WriteString(line)
		}
	}
	next("")
	d.Description, d.Summary = paragraphs(sections...), paragraphs(summaries...)
}

var numbered = lazy.Regexp(`(?:^|-)(\d+(?:\.\d+)*)$`)

// numberOf returns an id without its prefix or leading zeros, as 12.1 for TASK-012.01, or "".
func numberOf(id string) string {
	var parts []string
	if match := numbered().FindStringSubmatch(id); match != nil {
		for part := range strings.SplitSeq(match[1], ".") {
			parts = append(parts, cmp.Or(strings.TrimLeft(part, "0"), "0"))
		}
	}
	return strings.Join(parts, ".")
}

// matchIDs tells apart the items that share an id, and spells each reference as its item's id is. A reference may
// have a prefix that the project has since changed.
func (b *backlog) matchIDs() {
	byID, byNumber, repeats := map[string]string{}, map[string]string{}, map[string]int{}
	for i := range b.Items {
		d := &b.Items[i].Draft
		if id := d.ExternalID; byID[strings.ToLower(id)] != "" {
			b.Items[i].Reused = byID[strings.ToLower(id)]
			for byID[strings.ToLower(d.ExternalID)] != "" {
				repeats[strings.ToLower(id)]++
				d.ExternalID = fmt.Sprintf("%s (%d)", id, 1+repeats[strings.ToLower(id)])
			}
			b.note(id, "several files have this id, so %.60q has the id %s", d.Title, d.ExternalID)
		}
		byID[strings.ToLower(d.ExternalID)] = d.ExternalID
		if number := numberOf(d.ExternalID); number != "" && byNumber[number] == "" && !isDraft(d.ExternalID) {
			byNumber[number] = d.ExternalID
		}
	}
	match := func(id string) string {
		if isDraft(id) { // which are numbered apart
			return cmp.Or(byID[strings.ToLower(id)], id)
		}
		return cmp.Or(byID[strings.ToLower(id)], byNumber[numberOf(id)], id)
	}
	for i := range b.Items {
		d := &b.Items[i].Draft
		for j, id := range d.BlockedBy {
			d.BlockedBy[j] = match(id)
		}
		if dot := strings.LastIndex(d.ExternalID, "."); d.Parent == "" && dot > 0 && numberOf(d.ExternalID) != "" {
			d.Parent = d.ExternalID[:dot]
		}
		d.Parent = match(d.Parent)
	}
}

func isDraft(id string) bool { return strings.HasPrefix(strings.ToLower(id), "draft-") }
