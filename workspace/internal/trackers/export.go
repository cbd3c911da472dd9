package trackers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/tasks"
)

// ExportTasksRequest is the request of [Workspace.ExportTasks].
type ExportTasksRequest struct {
	ProjectSlug string `json:"projectSlug,omitempty" jsonschema:"by default every project"`
}

// ExportTasksResult is its result.
type ExportTasksResult struct {
	Items []Bead `json:"items"`
}

// Bead is a task as one line of a beads export has it.
type Bead struct {
	Type               string        `json:"_type"`
	ID                 string        `json:"id"`
	Title              string        `json:"title"`
	Description        string        `json:"description,omitempty"`
	AcceptanceCriteria string        `json:"acceptance_criteria,omitempty"`
	Status             string        `json:"status"`
	Priority           int           `json:"priority"`
	IssueType          string        `json:"issue_type"`
	Assignee           string        `json:"assignee,omitempty"`
	CreatedAt          string        `json:"created_at"`
	UpdatedAt          string        `json:"updated_at"`
	ClosedAt           string        `json:"closed_at,omitempty"`
	CloseReason        string        `json:"close_reason,omitempty"`
	DueAt              string        `json:"due_at,omitempty"`
	DeferUntil         string        `json:"defer_until,omitempty"`
	Labels             []string      `json:"labels,omitempty"`
	Dependencies       []BeadLink    `json:"dependencies,omitempty"`
	Comments           []BeadComment `json:"comments,omitempty"`
}

// BeadLink is a dependency of the type blocks, parent-child or discovered-from.
type BeadLink struct {
	IssueID     string `json:"issue_id"`
	DependsOnID string `json:"depends_on_id"`
	Type        string `json:"type"`
}

// BeadComment is a note, or a failure's reason.
type BeadComment struct {
	ID        int    `json:"id"`
	IssueID   string `json:"issue_id"`
	Author    string `json:"author"`
	Text      string `json:"text"`
	CreatedAt string `json:"created_at"`
}

// ExportTasksOp returns tasks in the form of beads. One that was imported has its old id, and any other PROJECT-SLUG.
var ExportTasksOp = replica.Query("task.export", exportTasks).
	Command("task export [PROJECT]", "Write tasks as beads JSONL", "launch --out issues.jsonl").
	Tool("task_export", "Return tasks in the form of a beads export.", "items")

// An exporter knows every task, as a link may lead to another project.
type exporter struct {
	ids map[string]string
	// blockers are the tasks that say they block one.
	blockers map[string][]string
	comments int
}

func exportTasks(tx *replica.Txn, req ExportTasksRequest) (result ExportTasksResult, err error) {
	all, err := collection.All(tx, project.Tasks)
	if err != nil {
		return result, err
	}
	ex, taken := exporter{ids: map[string]string{}, blockers: map[string][]string{}}, map[string]bool{}
	var folders []string
	if req.ProjectSlug != "" {
		if folders, err = tasks.FoldersOf(tx, req.ProjectSlug); err != nil {
			return result, err
		}
	}
	isWanted := func(t project.Task) bool {
		return folders == nil || slices.Contains(folders, strings.ToLower(t.ProjectSlug))
	}
	for _, wanted := range []bool{true, false} { // those that are exported have the first choice
		for _, t := range all {
			if isWanted(t) != wanted {
				continue
			}
			id := cmp.Or(t.ExternalID, t.ProjectSlug+"-"+t.Slug)
			for n := 2; taken[id]; n++ {
				id = fmt.Sprint(t.ProjectSlug, "-", t.Slug, "-", n)
			}
			ex.ids[t.ID()], taken[id] = id, true
			for _, waiter := range t.Blocks {
				ex.blockers[waiter] = append(ex.blockers[waiter], t.ID())
			}
		}
	}
	err = tx.State.Files(project.TaskFiles.Holds, func(entry projection.Entry) error {
		if entry.ID.IsStray() || !isWanted(project.ReadTask(entry.ID.Path, nil)) {
			return nil
		}
		last, err := tx.Store.Get(entry.Version.Event)
		if err == nil {
			result.Items = append(result.Items, ex.beadOf(entry, protocol.Stamp(replica.TimeOf(last))))
		}
		return err
	})
	if p, _ := tx.State.FileLike(projection.FileID{Path: project.Path(req.ProjectSlug)}); req.ProjectSlug != "" &&
		!p.Exists && p.MovedTo == "" && len(result.Items) == 0 {
		return result, op.Failf(op.CodeNotFound, "there is no project %.100s; awp project list lists them", req.ProjectSlug)
	}
	return result, err
}

var beadsStatuses = map[string]string{
	"pending": "open", "in-progress": "in_progress", "review": "in_progress", "completed": "closed", "cancelled": "closed",
}

var closedThere = lazy.Regexp(`(?m)^- closed_at: (.+)$`)

// stampOr returns a time as beads reads it, or else a fallback.
func stampOr(text, fallback string) string {
	if t, err := protocol.ParseDate(text); err == nil {
		return protocol.Stamp(t)
	}
	return fallback
}

func (ex *exporter) beadOf(entry projection.Entry, updated string) Bead {
	t, content := project.TaskOf(entry), entry.Version.Content
	b := Bead{
		Type: "issue", ID: ex.ids[t.ID()], Title: t.Title, Description: project.DescriptionIn(content),
		Status: cmp.Or(beadsStatuses[t.Status], "blocked"), Priority: 2, IssueType: "task",
		Assignee: cmp.Or(t.AssigneeSlug, t.Assignee), CreatedAt: stampOr(collection.FieldsOf(entry).Text("created"), updated),
		UpdatedAt: updated, DueAt: stampOr(t.Deadline, ""), DeferUntil: stampOr(t.DeferUntil, ""), Labels: t.Tags,
	}
	if at := slices.Index(beadsPriorities, t.Priority); at >= 0 {
		b.Priority = at
	}
	isType := func(tag string) bool { return slices.Contains([]string{"bug", "feature", "epic", "chore"}, tag) }
	if at := slices.IndexFunc(t.Tags, isType); at >= 0 {
		b.IssueType, b.Labels = t.Tags[at], slices.Concat(t.Tags[:at], t.Tags[at+1:])
	}
	if b.Status == "closed" {
		b.ClosedAt, b.CloseReason = updated, project.SummaryIn(content)
		if imported := closedThere().FindStringSubmatch(b.Description); imported != nil {
			b.ClosedAt = stampOr(imported[1], updated)
		}
	}
	if t.Status == "cancelled" {
		b.CloseReason = strings.TrimSuffix("Cancelled: "+b.CloseReason, ": ")
	}
	for _, c := range project.CriteriaIn(content) {
		if !strings.Contains(b.Description+"\n", "] "+c.Text+"\n") {
			b.AcceptanceCriteria += map[bool]string{false: "- [ ] ", true: "- [x] "}[c.Done] + c.Text + "\n"
		}
	}
	link := func(kind string, ids ...string) {
		for _, id := range input.Distinct(ids) {
			other := cmp.Or(ex.ids[id], strings.Replace(project.NameOf(id), "/", "-", 1))
			b.Dependencies = append(b.Dependencies, BeadLink{b.ID, other, kind})
		}
	}
	link("blocks", slices.Concat(t.BlockedBy, ex.blockers[t.ID()])...)
	link("parent-child", t.Parent)
	link("discovered-from", t.DiscoveredFrom)
	notes := project.NotesIn(content)
	for _, f := range project.FailuresIn(content) {
		notes = append(notes, project.Note{At: f.At, By: f.By, Text: "Failed: " + f.Reason})
	}
	if t.BlockedReason != "" {
		notes = append(notes, project.Note{At: updated, Text: "Blocked: " + t.BlockedReason})
	}
	for _, n := range notes {
		ex.comments++
		b.Comments = append(b.Comments, BeadComment{ex.comments, b.ID, n.By, n.Text, stampOr(n.At, b.CreatedAt)})
	}
	return b
}
