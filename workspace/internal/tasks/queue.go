package tasks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/replica"
)

const (
	pending    = "pending"
	inProgress = "in-progress"
	blocked    = "blocked"
	completed  = "completed"
)

// A queued task is one that is open, with what the queue makes of it.
type queued struct {
	project.Task
	path  string
	lease lease.Lease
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
	whyParent     = "part of a task that is deferred, or waits for one that does not exist"
	whyRetry      = "waiting for a retry"
	whyDeferred   = "deferred"
	whyLost       = "waiting for a task that was deleted or does not exist, as awp status says"
	whySpent      = "out of attempts, as awp status says"
	whyMissing    = "missing from this folder, as awp status says"
	whyUnread     = "not readable, as awp status says"
	whyStarted    = "in progress, blocked or in review"
	whyAssigned   = "assigned to others"
	whyUntagged   = "without the tags"
	whyGated      = "behind a reputation gate"
	whyUnaccepted = "with a check that has not been accepted here, as awp task accept or --trust-checks does"
	whyChecked    = "with a check, which cannot be run over HTTP"
	whyInactive   = "in projects that are not active"
)

var whys = []string{
	whyHeld, whyBlocked, whyParent, whyRetry, whyDeferred, whyLost, whySpent, whyMissing, whyUnread, whyStarted, whyAssigned,
	whyUntagged, whyGated, whyUnaccepted, whyChecked, whyInactive,
}

// enqueue judges a task by itself, whatever others it waits for.
func enqueue(tx *replica.Txn, t project.Leased, held bool) queued {
	q := queued{Task: t.Task, path: t.Path, lease: t.Lease, held: held, failures: t.Failures}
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
			q.waiting, q.until = q.delay(tx.Now)
		}
	}
	return q
}

func (t queued) delay(now time.Time) (why string, until time.Time) {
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

// A queue is all the open tasks, most urgent first, and the projects by slug.
type queue struct {
	tasks    []*queued
	byID     map[string]*queued
	projects map[string]project.Project
}

func queueOf(tx *replica.Txn) (q queue, err error) {
	known, err := collection.All(tx, project.Projects)
	if err != nil {
		return q, err
	}
	open, err := collection.All(tx, project.OpenTasks) // a task that is closed holds none back
	if err != nil {
		return q, err
	}
	gone, err := listGone(tx)
	if err != nil {
		return q, err
	}
	q.projects, q.byID = map[string]project.Project{}, make(map[string]*queued, len(open))
	for _, p := range known {
		q.projects[strings.ToLower(p.Slug)] = p
	}
	for _, t := range open {
		t.Task = gone.relinked(t.Task)
		q.tasks = append(q.tasks, new(enqueue(tx, t, cluster.IsHeld(tx, t.Lease))))
		q.byID[t.Task.ID()] = q.tasks[len(q.tasks)-1]
	}
	if err := q.link(tx, gone); err != nil {
		return q, err
	}
	q.inherit(tx.Now)
	for _, t := range q.tasks {
		if err := q.judge(tx, t); err != nil {
			return q, err
		}
	}
	slices.SortStableFunc(q.tasks, func(a, b *queued) int { return byUrgency(a.Task, b.Task) })
	return q, nil
}

// link finds what each task waits for.
func (q queue) link(tx *replica.Txn, gone goneTasks) error {
	closed := map[string]bool{}
	for _, t := range q.tasks {
		for _, id := range t.BlockedBy {
			if _, isKnown := closed[id]; q.byID[id] == nil && !isKnown {
				entry, err := journaled(tx, id)
				if err != nil {
					return err
				}
				closed[id] = entry.Exists || isClosed(entry)
			}
			if q.byID[id] != nil {
				t.awaited = append(t.awaited, id)
			} else if !closed[id] {
				t.lost = append(t.lost, id)
			}
		}
		for _, id := range append(slices.Clip(t.Blocks), t.Parent) {
			if waiter := q.byID[id]; waiter != nil {
				waiter.awaited = append(waiter.awaited, t.ID())
			}
		}
	}
	for id, deleted := range gone {
		for _, waiter := range gone.follow(deleted.Blocks) {
			if q.byID[waiter] != nil && deleted.MovedTo == "" {
				q.byID[waiter].lost = append(q.byID[waiter].lost, id)
			}
		}
	}
	return nil
}

// ancestors returns a task's open parent, that one's, and so on.
func (q queue) ancestors(t *queued) (above []*queued) {
	const deepest = 64 // which ends a cycle too
	for p := q.byID[t.Parent]; p != nil && len(above) < deepest; p = q.byID[p.Parent] {
		above = append(above, p)
	}
	return above
}

// inherit has the parts of a task wait for what that waits for, apart from its own parts.
func (q queue) inherit(now time.Time) {
	outside, inherited := map[*queued][]string{}, map[*queued][]string{}
	for _, t := range q.tasks {
		for _, p := range q.ancestors(t) {
			if _, isKnown := outside[p]; !isKnown {
				outside[p] = slices.DeleteFunc(slices.Clone(p.awaited), func(id string) bool {
					return slices.Contains(q.ancestors(q.byID[id]), p)
				})
			}
			inherited[t] = append(inherited[t], outside[p]...)
			if why, until := p.delay(now); t.waiting == "" && (why == whyDeferred || len(p.lost) > 0) {
				t.waiting, t.until = whyParent, until
			}
		}
	}
	for t, ids := range inherited {
		t.awaited = append(t.awaited, ids...)
	}
}

func (q queue) judge(tx *replica.Txn, t *queued) error {
	if t.Status == blocked && t.BlockedReason == "" && !t.held && len(t.awaited)+len(t.lost) == 0 {
		if isFree, err := hasWaitedOut(tx, t.Task, t.path, ""); err != nil {
			return err
		} else if isFree {
			t.waiting, t.until = t.delay(tx.Now)
		}
	}
	switch condition := tx.Findings[t.path].Condition; {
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
	return nil
}

// projectOf returns the project of the tasks in a folder, even if its file has been renamed without them.
func (q queue) projectOf(tx *replica.Txn, slug string) project.Project {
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
	due := func(t project.Task) string {
		if day, isDate := strings.CutSuffix(t.Deadline, "T00:00:00.000Z"); isDate {
			return day + "T24"
		}
		return cmp.Or(t.Deadline, "~")
	}
	if a.Priority != b.Priority || a.Deadline == b.Deadline {
		return rank(b) - rank(a)
	}
	return strings.Compare(due(a), due(b))
}

// queueFor returns the tasks of one project or, for "", of all. Those without all of some tags are not ready.
func queueFor(tx *replica.Txn, projectSlug string, tags []string) (queue, error) {
	if projectSlug != "" {
		if _, err := projects.Get(tx, projectSlug); err != nil {
			return queue{}, err
		}
	}
	q, err := queueOf(tx)
	q.tasks = slices.DeleteFunc(q.tasks, func(t *queued) bool {
		return projectSlug != "" && !strings.EqualFold(t.ProjectSlug, projectSlug)
	})
	for i, t := range q.tasks {
		if !hasTags(t.Task, tags) {
			q.tasks[i] = &queued{Task: t.Task, waiting: whyUntagged} // a copy, as others may wait for it
		}
	}
	return q, err
}

func hasTags(t project.Task, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(tag string) bool {
		return !slices.ContainsFunc(t.Tags, func(has string) bool { return strings.EqualFold(has, strings.TrimSpace(tag)) })
	})
}

// narrow marks the tasks that are not the acting agent's to take, now or at their retry.
func (q queue) narrow(tx *replica.Txn) error {
	gated := map[string]bool{}
	for _, t := range q.tasks {
		if t.waiting != "" && t.waiting != whyRetry {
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
			t.waiting = whyAssigned
		} else if gated[p.Slug] {
			t.waiting = whyGated
		}
	}
	return nil
}

func (q queue) with(why string) []*queued {
	return slices.DeleteFunc(slices.Clone(q.tasks), func(t *queued) bool { return t.waiting != why })
}

func (q queue) ready() []*queued { return q.with("") }

// excuse says why no task is ready.
func (q queue) excuse() string {
	counts := map[string]int{}
	for _, t := range q.tasks {
		counts[cmp.Or(t.waiting, whyHeld)]++ // one that looked ready went to another
	}
	var parts []string
	for _, why := range whys {
		if counts[why] > 0 {
			parts = append(parts, fmt.Sprint(counts[why], " ", why))
		}
	}
	if len(parts) == 0 {
		return "there is no open task"
	}
	return "no task is ready; of the open ones: " + strings.Join(parts, "; ")
}
