package tasks

import (
	"fmt"
	"slices"
	"time"

	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/replica"
)

// ReadyRequest is the request of [Workspace.ReadyTasks].
type ReadyRequest struct {
	ProjectSlug string   `json:"projectSlug,omitempty" jsonschema:"by default every project"`
	Tags        []string `json:"tags,omitempty" help:"only tasks with all of these tags"`
}

// ReadyResult is its result.
type ReadyResult struct {
	Tasks []project.Task `json:"tasks"`
	// Reason says why there is none.
	Reason string `json:"reason,omitempty"`
}

// ReadyTasksOp lists, most urgent first, the tasks of active projects that nobody holds, and that wait neither for
// another task nor for a time.
var ReadyTasksOp = replica.Query("task.ready", func(tx *replica.Txn, req ReadyRequest) (result ReadyResult, err error) {
	c, err := choose(tx, req.ProjectSlug, req.Tags)
	if err != nil {
		return result, err
	}
	for _, t := range c.all("") {
		result.Tasks = append(result.Tasks, *t.Task)
	}
	if len(result.Tasks) == 0 {
		result.Reason = excuse(c.counts())
	}
	return result, nil
}).
	Command("task ready [PROJECT]", "List the tasks that can be claimed, most urgent first", "launch").
	Tool("task_ready", "List the tasks that can be claimed, most urgent first.", "tasks")

// Agenda returns a line for each of the acting agent's open tasks, and for each that it could take.
func Agenda(tx *replica.Txn) (mine, ready []string, err error) {
	c, err := choose(tx, "", nil)
	if err != nil {
		return nil, nil, err
	}
	var own, others []*queued
	for _, t := range c.byID {
		if p := c.projectOf(tx, t.ProjectSlug); t.Assignee+t.AssigneeSlug != "" && IsLive(p) && isMine(tx, *t.Task, p) {
			own = append(own, t)
		} else if t.waiting == "" && !t.reserved && !c.isGated(t.ProjectSlug) {
			others = append(others, t)
		}
	}
	return linesOf(own), linesOf(others), c.err
}

func linesOf(some []*queued) (lines []string) {
	slices.SortFunc(some, byUrgency)
	for _, t := range some {
		lines = append(lines, t.line())
	}
	return lines
}

func (t queued) line() string {
	terms := fmt.Sprintf("%.20s, %.20s", t.Status, t.Priority)
	if t.Deadline != "" {
		terms += fmt.Sprintf(", due %.10s", t.Deadline)
	}
	if t.held {
		until := time.UnixMilli(t.lease.Expires).UTC().Format("2006-01-02 15:04Z")
		terms += fmt.Sprintf(", token %s until %s", t.lease.Token, until)
	}
	return fmt.Sprintf("%s/%s (%s): %.100q", t.ProjectSlug, t.Slug, terms, t.Title)
}
