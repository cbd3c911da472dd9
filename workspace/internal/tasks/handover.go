package tasks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// Handover is what earlier work has left for whoever takes a task. The notes and criteria are in its body too.
type Handover struct {
	Criteria []project.Criterion `json:"criteria,omitempty"`
	Notes    []project.Note      `json:"notes,omitempty"`
	Failures []project.Failure   `json:"failures,omitempty"`
	// Before are its blockers and children that were closed with a summary or a note, 50 at most.
	Before []ClosedTask `json:"before,omitempty"`
	// Proofs are the runs of its check.
	Proofs []NamedTrial `json:"proofs,omitempty"`
}

// ClosedTask is one that is completed or cancelled. Without a closing summary, its last note stands for that.
type ClosedTask struct {
	// Task is PROJECT/SLUG.
	Task    string `json:"task"`
	Status  string `json:"status"`
	Summary string `json:"summary"`
}

func summaryOf(entry projection.Entry) string {
	summary := project.SummaryIn(entry.Version.Content)
	if notes := project.NotesIn(entry.Version.Content); summary == "" && len(notes) > 0 {
		return notes[len(notes)-1].Text
	}
	return summary
}

func handoverOf(tx *replica.Txn, entry projection.Entry) (Handover, error) {
	const most = 50
	content, t := entry.Version.Content, project.TaskOf(entry)
	h := Handover{Criteria: project.CriteriaIn(content), Notes: project.NotesIn(content), Failures: project.FailuresIn(content)}
	h.Proofs = NamedTrials(tx, entry.ID.Path, project.TenureOf(entry.Ledger).Trials)
	all, err := tiesOf(tx)
	ids := all.before(t)
	for i := 0; i < len(ids) && len(h.Before) < most && err == nil; i++ {
		var other projection.Entry
		other, err = journaled(tx, ids[i])
		if done, summary := project.TaskOf(other), summaryOf(other); !done.IsOpen() && summary != "" {
			h.Before = append(h.Before, ClosedTask{nameOf(done), done.Status, summary})
		}
	}
	return h, err
}

// Background returns, as Markdown, the parts that the task's body lacks, or "".
func (h Handover) Background() string {
	var text strings.Builder
	item := func(heading string, isFirst bool, label, words string) {
		if isFirst {
			fmt.Fprintf(&text, "\n## %s\n\n", heading)
		}
		fmt.Fprintf(&text, "- %s\n", strings.ReplaceAll(strings.TrimPrefix(label+": "+words, ": "), "\n", "\n  "))
	}
	for i, f := range h.Failures {
		item("Earlier failures", i == 0, strings.Trim(fmt.Sprintf("%.16s, %s", f.At, f.By), ", "), f.Reason)
	}
	for i, t := range h.Before {
		item("Closed before it", i == 0, fmt.Sprintf("%s (%s)", t.Task, t.Status), t.Summary)
	}
	return text.String()
}

// NoteRequest is the request of [Workspace.NoteTask].
type NoteRequest struct {
	TaskName
	Text string `json:"text" flag:"words stdin"`
}

// NoteTaskOp adds a note to a task's body, for whoever takes it next. Any writer may, and concurrent notes all stay.
var NoteTaskOp = replica.Mutation("task.note", func(tx *replica.Txn, req NoteRequest) (replica.Changes, error) {
	entry, err := req.getToChange(tx)
	return replica.Changes{project.Remark{Path: entry.ID.Path, By: tx.Me.Agent.Name, Text: req.Text}}, err
}, taskResult).
	Is(op.Daily).
	Command("task note PROJECT SLUG TEXT", "Leave a note on a task, for whoever takes it next; a TEXT of - is read from stdin",
		`launch research "The old survey is in the archive."`).
	Tool("task_note", "Leave a note on a task, for whoever takes it next.")

// TickRequest is the request of [Workspace.TickTask].
type TickRequest struct {
	TaskName
	Criteria []string `json:"criteria" jsonschema:"each criterion's number, from 1, or words that only that criterion has"`
	Undo     bool     `json:"undo,omitempty" jsonschema:"untick the criteria instead"`
}

// TickResult is its result.
type TickResult struct {
	TaskResult
	Criteria []project.Criterion `json:"criteria"`
}

// TickTaskOp marks some of a task's acceptance criteria as met.
var TickTaskOp = replica.Mutation("task.tick", tickTask, func(_ *replica.Txn, made replica.Applied) (TickResult, error) {
	return TickResult{TaskResult{made.Receipt, project.TaskOf(made.File)}, project.CriteriaIn(made.File.Version.Content)}, nil
}).
	Command("task tick PROJECT SLUG CRITERION…", "Tick acceptance criteria, by their numbers or their words",
		"launch research 1 3", "launch research sources --undo").
	Tool("task_tick", "Tick some of a task's acceptance criteria.")

func tickTask(tx *replica.Txn, req TickRequest) (parts replica.Changes, err error) {
	entry, err := req.getToChange(tx)
	if err != nil {
		return nil, err
	} else if len(input.Distinct(req.Criteria)) == 0 {
		return nil, op.Invalidf("name a criterion, by its number or its words")
	}
	criteria := project.CriteriaIn(entry.Version.Content)
	for _, name := range input.Distinct(req.Criteria) {
		at, err := criterionNamed(criteria, name)
		if err != nil {
			return nil, err
		}
		same := slices.DeleteFunc(slices.Clone(criteria[:at]), func(c project.Criterion) bool { return c.Text != criteria[at].Text })
		if criteria[at].Done == req.Undo {
			parts = append(parts, project.Tick{Path: entry.ID.Path, Text: criteria[at].Text, Skip: len(same), Done: !req.Undo})
		}
	}
	if len(parts) == 0 {
		parts = append(parts, replica.Unchanged{Change: project.Tick{Path: entry.ID.Path}})
	}
	return parts, nil
}

func criterionNamed(criteria []project.Criterion, name string) (int, error) {
	if len(criteria) == 0 {
		return 0, op.Failf(op.CodeNotFound, "the task has no criteria; add one with awp task update --criterion")
	} else if n, err := strconv.Atoi(strings.TrimPrefix(name, "#")); err == nil && (n < 1 || n > len(criteria)) {
		return 0, op.Failf(op.CodeNotFound, "there is no criterion %d; give a number from 1 to %d", n, len(criteria))
	} else if err == nil {
		return n - 1, nil
	}
	var found []int
	for i, c := range criteria {
		if strings.EqualFold(c.Text, name) {
			return i, nil
		} else if strings.Contains(strings.ToLower(c.Text), strings.ToLower(name)) {
			found = append(found, i)
		}
	}
	if len(found) > 1 {
		return 0, op.Invalidf("%d criteria have %.60q; give a number, or more words", len(found), name)
	} else if len(found) == 0 {
		return 0, op.Failf(op.CodeNotFound, "no criterion has %.60q; awp task show lists them", name)
	}
	return found[0], nil
}
