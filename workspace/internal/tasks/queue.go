package tasks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// describeLease returns a lease as callers see it, or nil for one that is over.
func describeLease(r *replica.Replica, l lease.Lease) *op.Lease {
	roster, _ := r.Roster() // without it, the holder goes by its key
	return LeaseOf(l, roster, r.Now())
}

// LeaseOf returns a lease as callers see it, or nil for one that is over.
func LeaseOf(l lease.Lease, roster *authority.Roster, now time.Time) *op.Lease {
	if l.Token.IsZero() || l.Released {
		return nil
	}
	described := &op.Lease{
		Token: l.Token.String(), Agent: l.Agent, Name: l.Agent.String(),
		Expires: time.UnixMilli(l.Bounded(now).Expires).UTC(),
	}
	if roster != nil && roster.Member(l.Agent) != nil {
		described.Name = roster.Member(l.Agent).Agent.Name
	}
	return described
}

// A queued task is one that is open, with what the queue makes of it.
type queued struct {
	project.Task
	path  string
	lease lease.Lease
	// held is set while its lease is live, and lapsed if its holder let that run out in the middle of the work.
	held, lapsed bool
	// reserved is set if it is assigned, other than by a claim that has run out or to an agent that is gone.
	reserved bool
	// waiting says why it is not ready, or is empty.
	waiting string
}

// The reasons why a task is not for the acting agent now, as they read after a count.
const (
	whyHeld     = "held"
	whyBlocked  = "waiting for other tasks"
	whyDeleted  = "waiting for a task that was deleted, as awp status says"
	whyMissing  = "missing from this folder, as awp status says"
	whyStarted  = "in progress, blocked or in review"
	whyInactive = "in projects that are not active"
	whyAssigned = "assigned to others"
	whyGated    = "behind a reputation gate"
)

func enqueue(tx *replica.Txn, t project.Leased) queued {
	q := queued{Task: t.Task, path: t.Path, lease: t.Lease}
	// Only its arbiter knows when a lease from the future ends.
	q.held = q.lease.Live(cluster.HubTime(tx)) && !q.lease.IsFromTheFuture(cluster.HubTime(tx)) &&
		!tx.Roster.Removed(q.lease.Member)
	abandoned := !q.held && !q.lease.Released && !q.lease.Token.IsZero() && q.Assignee == q.lease.Agent.String()
	q.reserved = q.Assignee+q.AssigneeSlug != "" && !abandoned && !tx.IsGone(q.Assignee)
	if q.lapsed = abandoned && q.Status == "in-progress"; q.held {
		q.waiting = whyHeld
	} else if q.Status != "pending" && !q.lapsed {
		q.waiting = whyStarted
	}
	return q
}

// A queue is the open tasks, most urgent first, and the projects by slug.
type queue struct {
	tasks    []queued
	projects map[string]project.Project
}

// queueOf returns that of one project or, for "", of all. A task may wait for another project's.
func queueOf(tx *replica.Txn, projectSlug string) (q queue, err error) {
	if projectSlug != "" {
		if _, err := projects.Get(tx, projectSlug); err != nil {
			return q, err
		}
	}
	known, err := collection.All(tx, project.Projects)
	if err != nil {
		return q, err
	}
	q.projects = map[string]project.Project{}
	for _, p := range known {
		q.projects[strings.ToLower(p.Slug)] = p
	}
	open, err := collection.All(tx, project.OpenTasks) // a task that is closed holds none back
	if err != nil {
		return q, err
	}
	tasks := make([]project.Task, len(open))
	for i, t := range open {
		q.tasks, tasks[i] = append(q.tasks, enqueue(tx, t)), t.Task
	}
	gone, err := listGone(tx)
	if err != nil {
		return q, err
	}
	deleted := gone.deletedBlockers(tasks)
	for i, unblocked := range project.Unblocked(gone.relinked(tasks)) {
		switch t := &q.tasks[i]; {
		case projectOf(tx, q, t.ProjectSlug).Status != "active":
			t.waiting = whyInactive
		case t.waiting != "":
		case tx.Findings[t.path].Condition == projection.Missing:
			t.waiting = whyMissing
		case len(deleted) > 0 && len(deleted[t.ID()]) > 0:
			t.waiting = whyDeleted
		case !unblocked:
			t.waiting = whyBlocked
		}
	}
	q.tasks = slices.DeleteFunc(q.tasks, func(t queued) bool {
		return projectSlug != "" && !strings.EqualFold(t.ProjectSlug, projectSlug)
	})
	slices.SortStableFunc(q.tasks, func(a, b queued) int { return byUrgency(a.Task, b.Task) })
	return q, nil
}

// projectOf returns the project of the tasks in a folder, even if its file has been renamed without them.
func projectOf(tx *replica.Txn, q queue, slug string) project.Project {
	p, known := q.projects[slug]
	if !known {
		file, _ := tx.State.File(projection.FileID{Path: project.Path(slug)}) // without it, the tasks are not offered
		file, _ = tx.State.Follow(file)
		p = q.projects[protocol.SlugOf(file.ID.Path)]
		q.projects[slug] = p
	}
	return p
}

// byUrgency puts a higher priority first, then an earlier deadline.
func byUrgency(a, b project.Task) int {
	rank := func(t project.Task) int { return slices.Index(protocol.Priority.Values, t.Priority) }
	return cmp.Or(rank(b)-rank(a), strings.Compare(cmp.Or(a.Deadline, "~"), cmp.Or(b.Deadline, "~")))
}

// narrow marks the ready tasks that are not the acting agent's to take.
func narrow(tx *replica.Txn, q queue) error {
	gated := map[string]bool{}
	for i, t := range q.tasks {
		if t.waiting != "" {
			continue
		}
		p := q.projects[t.ProjectSlug]
		if _, judged := gated[p.Slug]; !judged {
			shortfalls, err := shortfallsIn(tx, p, tx.DID(), "")
			if err != nil {
				return err
			}
			gated[p.Slug] = len(shortfalls) > 0
		}
		if t.reserved && !isMine(tx, t.Task, p) {
			q.tasks[i].waiting = whyAssigned
		} else if gated[p.Slug] {
			q.tasks[i].waiting = whyGated
		}
	}
	return nil
}

func (q queue) ready() []queued {
	return slices.DeleteFunc(slices.Clone(q.tasks), func(t queued) bool { return t.waiting != "" })
}

// excuse says why no task is ready.
func (q queue) excuse() string {
	counts := map[string]int{}
	for _, t := range q.tasks {
		counts[cmp.Or(t.waiting, whyHeld)]++ // one that looked ready went to another
	}
	var parts []string
	for _, why := range []string{
		whyHeld, whyBlocked, whyDeleted, whyMissing, whyStarted, whyAssigned, whyGated, whyInactive,
	} {
		if counts[why] > 0 {
			parts = append(parts, fmt.Sprint(counts[why], " ", why))
		}
	}
	if len(parts) == 0 {
		return "there is no open task"
	}
	return "no task is ready; of the open ones: " + strings.Join(parts, "; ")
}

// ReadyRequest is the request of [Workspace.ReadyTasks].
type ReadyRequest struct {
	ProjectSlug string `json:"projectSlug,omitempty" jsonschema:"by default every project"`
}

// ReadyResult is its result.
type ReadyResult struct {
	Tasks []project.Task `json:"tasks"`
	// Reason says why there is none.
	Reason string `json:"reason,omitempty"`
}

// ReadyTasksOp lists, most urgent first, the tasks of active projects that wait for no other and that nobody holds.
// Each is pending, or in progress under a lease that has run out.
var ReadyTasksOp = replica.Query("task.ready", func(tx *replica.Txn, req ReadyRequest) (result ReadyResult, err error) {
	q, err := queueOf(tx, req.ProjectSlug)
	for _, t := range q.ready() {
		result.Tasks = append(result.Tasks, t.Task)
	}
	if len(result.Tasks) == 0 {
		result.Reason = q.excuse()
	}
	return result, err
}).
	Command("task ready [PROJECT]", "List the tasks that can be claimed, most urgent first", "launch").
	Tool("task_ready", "List the tasks that can be claimed, most urgent first.", "tasks")

// Agenda returns a line for each of the acting agent's open tasks, and for each that it could take.
func Agenda(tx *replica.Txn) (mine, ready []string, err error) {
	q, err := queueOf(tx, "")
	if err != nil {
		return nil, nil, err
	} else if err := narrow(tx, q); err != nil {
		return nil, nil, err
	}
	for _, t := range q.tasks {
		if p := q.projects[t.ProjectSlug]; isMine(tx, t.Task, p) && IsLive(p) {
			mine = append(mine, t.line())
		} else if t.waiting == "" {
			ready = append(ready, t.line())
		}
	}
	return mine, ready, nil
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
