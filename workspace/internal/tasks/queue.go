package tasks

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/replica"
)

// A queue is a backlog with a verdict on each task. A verdict is worked out when it is first needed, and kept until
// something that it rests on changes: a file, the members, or the time. Only a transaction may use it.
type queue struct {
	backlog
	byID map[string]*queued
	// unjudged are the open tasks that are not in byID.
	unjudged map[string]bool
	// byWhy has the judged tasks by what they wait for, and then by their projects.
	byWhy map[string]map[string]map[*queued]bool
	// leased are those with a lease that has not been released. due is when time next changes the verdict on another.
	leased map[string]bool
	due    time.Time
	// suspects are those that may be stuck, or in a cycle.
	suspects map[string]bool
	// closed says of blockers that are not open whether they are tasks.
	closed map[string]bool

	// The verdicts are for these. troubled has the conditions of the files that are missing or held.
	roster   *authority.Roster
	now      time.Time
	troubled map[string]projection.Condition
}

// queueOf returns the replica's, with every hand edit in it.
func queueOf(tx *replica.Txn) (*queue, error) {
	q := replica.PartOf[queue](tx.Replica)
	if err := tx.Scan(project.OpenTasks.Within...); err != nil {
		return nil, err
	} else if err := q.catchUp(tx); err != nil {
		return nil, err
	}
	if wentBack := tx.Now.Round(0).Before(q.now.Add(-time.Minute)); q.isAllChanged || q.roster != tx.Roster || wentBack {
		*q = queue{
			backlog: q.backlog, byID: map[string]*queued{}, unjudged: make(map[string]bool, len(q.open)), leased: map[string]bool{},
			byWhy: map[string]map[string]map[*queued]bool{}, suspects: map[string]bool{}, closed: map[string]bool{}, roster: tx.Roster,
		}
		for id := range q.open {
			q.unjudged[id] = true
		}
	}
	q.isAllChanged, q.now = false, tx.Now.Round(0)
	q.noteTime(tx)
	q.noteTrouble(tx)
	for id := range q.changed {
		q.forget(id)
	}
	return q, nil
}

func (q *queue) noteTime(tx *replica.Txn) {
	for id := range q.leased {
		if t := q.byID[id]; t.held || cluster.IsHeld(tx, t.lease) { // by the hub's clock, which drifts from this one
			q.changed[id] = true
		}
	}
	if q.due.IsZero() || tx.Now.Before(q.due) {
		return
	}
	q.due = time.Time{}
	for id, t := range q.byID {
		if !t.until.IsZero() && !tx.Now.Before(t.until) {
			q.changed[id] = true
		} else {
			q.noteDue(t)
		}
	}
}

func (q *queue) noteDue(t *queued) {
	if !t.held && !t.until.IsZero() && (q.due.IsZero() || t.until.Before(q.due)) {
		q.due = t.until
	}
}

// noteTrouble also tells the caller of the files whose last good versions count.
func (q *queue) noteTrouble(tx *replica.Txn) {
	for path := range q.troubled {
		q.changed[filing.IDOf(path)] = true
	}
	q.troubled = map[string]projection.Condition{}
	for path, f := range tx.Findings {
		if f.Condition.IsProblem() && (q.open[filing.IDOf(path)] != nil || project.Files.Holds(path) && q.projects[protocol.SlugOf(path)].Status != "") {
			q.troubled[path], q.changed[filing.IDOf(path)] = f.Condition, true
		}
	}
	for _, path := range slices.Sorted(maps.Keys(q.troubled)) {
		tx.MentionListed(path)
	}
}

// forget drops what has been worked out about a task, which need not be open.
func (q *queue) forget(id string) {
	if t := q.byID[id]; t != nil {
		byProject := q.byWhy[t.waiting]
		if delete(byProject[t.ProjectSlug], t); len(byProject[t.ProjectSlug]) == 0 {
			delete(byProject, t.ProjectSlug)
		}
	}
	for _, set := range []map[string]bool{q.unjudged, q.leased, q.suspects, q.closed} {
		delete(set, id)
	}
	if delete(q.byID, id); q.open[id] != nil {
		q.unjudged[id] = true
	}
}

// task returns the verdict on one, or nil if it is not open.
func (q *queue) task(tx *replica.Txn, id string) (*queued, error) {
	if !q.unjudged[id] {
		return q.byID[id], nil
	}
	t, err := q.judge(tx, id)
	if err != nil {
		return nil, err
	}
	if q.byWhy[t.waiting] == nil {
		q.byWhy[t.waiting] = map[string]map[*queued]bool{}
	}
	if q.byWhy[t.waiting][t.ProjectSlug] == nil {
		q.byWhy[t.waiting][t.ProjectSlug] = map[*queued]bool{}
	}
	delete(q.unjudged, id)
	q.byID[id], q.byWhy[t.waiting][t.ProjectSlug][t], q.suspects[id] = t, true, true
	if q.noteDue(t); !t.lease.Released && !t.lease.Token.IsZero() {
		q.leased[id] = true
	}
	return t, nil
}

// judgedQueue is [queueOf] with a verdict on every task.
func judgedQueue(tx *replica.Txn) (*queue, error) {
	q, err := queueOf(tx)
	if err != nil {
		return nil, err
	}
	for id := range q.unjudged {
		if _, err := q.task(tx, id); err != nil {
			return nil, err
		}
	}
	q.unjudged = map[string]bool{} // as a map that was once large stays slow to go through
	return q, nil
}

// Notable returns the open tasks that have been started or have a deadline, in the order of their files.
func Notable(tx *replica.Txn) (some []project.Task, err error) {
	q, err := queueOf(tx)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.SortedFunc(maps.Keys(q.notable), func(a, b string) int { return strings.Compare(q.open[a].Path, q.open[b].Path) }) {
		some = append(some, q.open[id].Task)
	}
	return some, nil
}
