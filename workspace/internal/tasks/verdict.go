package tasks

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/replica"
)

const (
	pending    = "pending"
	inProgress = "in-progress"
	blocked    = "blocked"
	completed  = "completed"
)

// A queued task is one that is open, with what the queue makes of it. Once it is in the queue, it never changes.
type queued struct {
	*project.Task
	id, path string
	lease    lease.Lease
	// held is set while its lease is live, and lapsed if its holder let that run out in the middle of the work.
	held, lapsed bool
	// reserved is set if it is assigned, other than by a claim that has run out or to an agent that is gone.
	reserved bool
	// failures counts a lapse too. spent says why it has had all its attempts, or is empty.
	failures int
	spent    string
	// awaited are the open tasks that it waits for, its children included, and lost the blockers that are no tasks.
	awaited, lost []string
	// waiting says why it is not ready, or is empty. If time alone ends that, until says when.
	waiting string
	until   time.Time
}

// The reasons why a task is not for the acting agent now, as they read after a count.
const (
	whyHeld       = "held"
	whyBlocked    = "waiting for other tasks"
	whyParent     = "part of a parent task that is deferred or waits for a missing task"
	whyRetry      = "waiting for a retry"
	whyDeferred   = "deferred"
	whyLost       = "waiting for a task that was deleted or does not exist (see awp status)"
	whySpent      = "out of attempts (see awp status)"
	whyMissing    = "missing from this folder (see awp status)"
	whyUnread     = "held back or not readable (see awp status)"
	whyStarted    = "in progress, blocked or in review"
	whyAssigned   = "assigned to others"
	whyUntagged   = "without the tags that you asked for"
	whyGated      = "needing a higher reputation than this agent has"
	whyUnaccepted = "with a check that has not been accepted on this machine (run awp task accept, or add --trust-checks)"
	whyChecked    = "with a check, which cannot be run over HTTP"
	whyInactive   = "in projects that are not active"
)

var whys = []string{
	whyHeld, whyBlocked, whyParent, whyRetry, whyDeferred, whyLost, whySpent, whyMissing, whyUnread, whyStarted, whyAssigned,
	whyUntagged, whyGated, whyUnaccepted, whyChecked, whyInactive,
}

// enqueue judges a task by itself, whatever others it waits for.
func enqueue(tx *replica.Txn, t *project.Leased, held bool) queued {
	q := queued{Task: &t.Task, path: t.Path, lease: t.Lease, held: held, failures: t.Failures}
	ranOut := !q.held && !q.lease.Released && !q.lease.Token.IsZero()
	abandoned, isGone := ranOut && q.Assignee == q.lease.Agent.String(), tx.IsGone(q.Assignee)
	q.reserved = q.Assignee+q.AssigneeSlug != "" && !abandoned && !isGone
	if q.lapsed = abandoned && q.Status == inProgress; q.lapsed {
		q.failures++
	}
	switch {
	case q.held:
		q.waiting, q.until = whyHeld, time.UnixMilli(q.lease.Expires).Add(tx.Now.Sub(cluster.HubTime(tx)))
	case q.Status != pending && (q.Status != inProgress || !ranOut && !isGone):
		q.waiting = whyStarted
	default:
		if q.spent = spentAt(t.Task, q.failures, t.Claims); q.spent != "" {
			q.waiting = whySpent
		} else {
			q.waiting, q.until = delayOf(q.Task, tx.Now)
		}
	}
	return q
}

func delayOf(t *project.Task, now time.Time) (why string, until time.Time) {
	for _, field := range [][2]string{{t.DeferUntil, whyDeferred}, {t.RetryAfter, whyRetry}} {
		if field[0] == "" {
			continue
		} else if until, err := protocol.ParseStamp(field[0]); err != nil {
			return whyUnread, time.Time{}
		} else if until.After(now) {
			return field[1], until
		}
	}
	return "", time.Time{}
}

// judge works out why an open task is not ready, if it is not.
func (q *queue) judge(tx *replica.Txn, id string) (_ *queued, err error) {
	t := enqueue(tx, q.open[id], cluster.IsHeld(tx, q.open[id].Lease))
	if t.awaited, t.lost, err = q.blockersOf(tx, id); err != nil {
		return nil, err
	}
	t.id, t.awaited = id, append(t.awaited, q.children[id]...)
	if err := q.inherit(tx, &t); err != nil {
		return nil, err
	}
	if t.Status == blocked && t.BlockedReason == "" && !t.held && len(t.awaited)+len(t.lost) == 0 {
		if isFree, err := hasWaitedOut(tx, *t.Task, t.path, ""); err != nil {
			return nil, err
		} else if isFree {
			t.waiting, t.until = delayOf(t.Task, tx.Now)
		}
	}
	switch condition := q.troubled[t.path]; {
	case q.projectOf(tx, t.ProjectSlug).Status != "active":
		t.waiting = whyInactive
	case t.waiting != "" && t.waiting != whyRetry && t.waiting != whyDeferred:
	case condition == projection.Missing:
		t.waiting = whyMissing
	case condition == projection.Held:
		t.waiting = whyUnread
	case len(t.lost) > 0:
		t.waiting = whyLost
	case len(t.awaited) > 0:
		t.waiting = whyBlocked
	}
	return &t, nil
}

// blockersOf returns the open tasks that hold one back, apart from its children, and its blockers that are no tasks.
func (q *queue) blockersOf(tx *replica.Txn, id string) (open, lost []string, err error) {
	for _, blocker := range q.open[id].Task.BlockedBy {
		if q.open[blocker] != nil {
			open = append(open, blocker)
			continue
		}
		if _, isKnown := q.closed[blocker]; !isKnown {
			entry, err := journaled(tx, blocker)
			if err != nil {
				return nil, nil, err
			}
			q.closed[blocker] = entry.Exists || isClosed(entry)
		}
		if !q.closed[blocker] {
			lost = append(lost, blocker)
		}
	}
	return append(open, q.blockers[id]...), append(lost, q.deletedBlockers[id]...), nil
}

// inherit has a task wait for what its ancestors wait for, apart from their own parts.
func (q *queue) inherit(tx *replica.Txn, t *queued) error {
	for _, above := range q.ancestors(t.id) {
		open, lost, err := q.blockersOf(tx, above)
		if err != nil {
			return err
		}
		t.awaited = append(t.awaited, slices.DeleteFunc(open, func(id string) bool { return slices.Contains(q.ancestors(id), above) })...)
		if why, until := delayOf(&q.open[above].Task, tx.Now); t.waiting == "" && (why == whyDeferred || len(lost) > 0) {
			t.waiting, t.until = whyParent, until
		}
	}
	return nil
}

// byUrgency puts a higher priority first, then an earlier deadline.
func byUrgency(a, b *queued) int {
	rank := func(t *queued) int { return slices.Index(protocol.Priority.Values, t.Priority) }
	due := func(t *queued) string {
		if day, isDate := strings.CutSuffix(t.Deadline, "T00:00:00.000Z"); isDate {
			return day + "T24"
		}
		return cmp.Or(t.Deadline, "~")
	}
	switch {
	case a.Priority != b.Priority && rank(a) != rank(b):
		return rank(b) - rank(a)
	case a.Deadline != b.Deadline:
		return strings.Compare(due(a), due(b))
	}
	return strings.Compare(a.path, b.path)
}
