package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/sync"
)

// ClaimRequest is the request of [Workspace.ClaimTask].
type ClaimRequest struct {
	TaskName
	// TTL is by default 30 minutes.
	TTL time.Duration `json:"ttl,omitempty"`
	// Timeout is how long to wait for a hub; by default, 15 seconds.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// ClaimResult is a task that the acting agent holds.
type ClaimResult struct {
	TaskResult
	// Token is for the holder's updates, renewals and release.
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
	Body    string    `json:"body"`
}

var claimOperation = define("task.claim", needsReplica, (*job).claim)

// ClaimTask makes a task the acting agent's, and in progress, until its lease ends. Of all who try, on any
// machine, one succeeds; the others get [CodeHeld] and the holder. Without a hub's word it fails with [CodeNoHub].
func (w *Workspace) ClaimTask(ctx context.Context, req ClaimRequest) (ClaimResult, error) {
	return insist(ctx, w, claimOperation, req, req.Timeout)
}

func (j *job) claim(order leaseOrder[ClaimRequest]) (result ClaimResult, err error) {
	req := order.Request
	if err := cmp.Or(checkProject(req.ProjectSlug), checkTTL(req.TTL)); err != nil {
		return result, err
	}
	err = j.withArbiter(order.Patience, func(rule arbiter) error {
		entry, err := atDesk(j, func(d *desk) (projection.Entry, error) { return tasksOf(req.ProjectSlug).take(d, req.TaskSlug) })
		if err == nil {
			result, err = j.win(rule, order.request(lease.Claim, entry.ID.Path, lease.Token{}, req.TTL), (*desk).mayClaim)
		}
		return err
	})
	return result, err
}

// mayClaim lets a task be taken by name that the queue would not offer, with a warning, unless another is at work on it.
func (d *desk) mayClaim(t queued, p project.Project) error {
	if f := d.findings[t.path]; f.Condition == projection.Missing {
		return failf(CodeNotFound, "%s", Explain(f))
	}
	others := t.reserved && !d.isMine(t.Task, p) && t.Assignee != t.lease.Agent.String()
	switch assignee := cmp.Or(t.AssigneeSlug, t.Assignee); {
	case others && t.Status == "in-progress":
		return failf(CodeHeld, "%s has the task in progress, without a lease; to take it over, first run awp task update with --status pending", assignee)
	case others:
		d.warn("the task was assigned to %s", assignee)
	}
	if t.Status != "pending" && t.Status != "in-progress" {
		d.warn("the task's status was %s", t.Status)
	}
	for _, id := range t.BlockedBy {
		if other, err := d.taskByID(id); err == nil && other.Exists && project.TaskOf(other).IsOpen() {
			d.warn("the task waits for %s, which is still open", id)
		}
	}
	waits, err := d.waitsInVain(t.Task)
	d.warnings = append(d.warnings, waits...)
	return cmp.Or(err, d.checkGates(t.ProjectSlug, d.did(), ""))
}

// win asks for a lease and journals it, if the task, with all that the arbiter knew, then passes a check.
func (j *job) win(rule arbiter, r lease.Request, check func(*desk, queued, project.Project) error) (ClaimResult, error) {
	if result, err := atDesk(j, func(d *desk) (*ClaimResult, error) { return d.retriedClaim() }); result != nil || err != nil {
		return *cmp.Or(result, &ClaimResult{}), err
	}
	ruling, err := rule(r)
	if err != nil {
		return ClaimResult{}, unconfirmed(err)
	}
	granted := ruling.Grant.Lease
	switch ruling.Outcome {
	case lease.Granted:
	case lease.Closed:
		return ClaimResult{}, failf(CodeInvalid, "the task is finished or gone; awp task update --status pending reopens one that is finished")
	default:
		return ClaimResult{}, j.inTheWay(CodeHeld, "the task is held", granted)
	}
	var refusal error
	result, err := atDesk(j, func(d *desk) (ClaimResult, error) {
		made, err := d.once(func() (changes, error) {
			var claim project.Claim
			claim, refusal = d.planClaim(r.Name, ruling.Grant, check)
			return changes{claim}, refusal
		})
		if err != nil {
			return ClaimResult{}, err
		}
		return d.claimResult(made)
	})
	if refusal != nil {
		r.ID, r.Action, r.Token = newID(), lease.Release, granted.Token
		_, _ = rule(r) // or else it runs out
	}
	return result, err
}

func unconfirmed(err error) error {
	if errors.Is(err, sync.ErrNoHub) {
		return failf(CodeNoHub, "not confirmed, so do not count on it: %s", ErrorOf(err).Message)
	}
	return err
}

func (j *job) inTheWay(code Code, what string, l lease.Lease) *Error {
	failure := failf(code, "%s; awp task claim takes it again, if it is still open", what)
	if failure.Holder = j.describe(l); failure.Holder != nil {
		h, has := failure.Holder, "has"
		if !l.Live(time.Now()) {
			has = "had"
		}
		failure.Message = fmt.Sprintf("%s: %s %s it until %s, with the token %s", what, h.Name, has, h.Expires.Format(time.RFC3339), h.Token)
	}
	return failure
}

func (d *desk) planClaim(path string, grant lease.Grant, check func(*desk, queued, project.Project) error) (claim project.Claim, err error) {
	entry, err := d.lookToChange(path)
	t := d.enqueue(project.LeasedOf(entry))
	parent, parentErr := d.look(project.Path(t.ProjectSlug))
	if err = cmp.Or(err, parentErr); err != nil {
		return claim, err
	} else if !entry.Exists || !t.IsOpen() {
		return claim, failf(CodeHeld, "the task has just been finished or removed")
	}
	p := projects.of(parent)
	claim = project.Claim{Path: path, Grant: grant, Status: t.Status, Assignee: t.Assignee}
	if mine := d.isMine(t.Task, p); t.lease.Agent == d.me.Agent.ID && !t.lease.Released {
		claim.Assigned = mine && project.TenureOf(entry.Ledger).Assigned
	} else {
		claim.Assigned = mine
	}
	claim.Slug = d.slugIn(p, d.did())
	return claim, check(d, t, p)
}

// retriedClaim returns the result of a claim that a daemon journaled before it died, or nil.
func (d *desk) retriedClaim() (*ClaimResult, error) {
	if event, err := d.store.Retried(d.actor.id(), d.id); event == nil || err != nil {
		return nil, err
	}
	made, err := d.once(nil)
	if err != nil {
		return nil, err
	}
	result, err := d.claimResult(made)
	return &result, err
}

func (d *desk) claimResult(made done) (ClaimResult, error) {
	claim, _ := made.changes[0].(project.Claim)
	held := project.TenureOf(made.file.Ledger).Lease
	if held.Token != claim.Grant.Lease.Token || held.Released {
		return ClaimResult{}, d.inTheWay(CodeSuperseded, "the lease was granted, but is over already", held)
	}
	return ClaimResult{TaskResult{made.Receipt, project.TaskOf(made.file)}, held.Token.String(), time.UnixMilli(held.Expires).UTC(), documentOf(made.file).Body}, nil
}

// NextRequest is the request of [Workspace.NextTask].
type NextRequest struct {
	// ProjectSlug is by default every project.
	ProjectSlug string `json:"projectSlug,omitempty"`
	// TTL is by default 30 minutes.
	TTL time.Duration `json:"ttl,omitempty"`
	// Wait goes on until there is a task. Timeout then bounds that, by default to an hour, and otherwise the wait for a hub.
	Wait    bool          `json:"wait,omitempty"`
	Timeout time.Duration `json:"timeout,omitempty"`
}

var nextOperation = define("task.next", needsReplica, (*job).next)

// NextTask claims the most urgent ready task that is not assigned to another, and whose project's gates the
// acting agent passes. If there is none, it fails with [CodeNoneReady] and says why.
func (w *Workspace) NextTask(ctx context.Context, req NextRequest) (ClaimResult, error) {
	if !req.Wait {
		return insist(ctx, w, nextOperation, req, req.Timeout)
	}
	for deadline := time.Now().Add(cmp.Or(req.Timeout, time.Hour)); ; {
		req.Timeout = max(time.Until(deadline), time.Millisecond)
		result, err := insist(ctx, w, nextOperation, req, req.Timeout)
		if !hasCode(err, CodeNoneReady) || time.Now().After(deadline) {
			return result, err
		}
		if err := pause(ctx, min(250*time.Millisecond, time.Until(deadline))); err != nil {
			return result, ErrorOf(err)
		}
	}
}

func (j *job) next(order leaseOrder[NextRequest]) (result ClaimResult, err error) {
	req := order.Request
	if err := checkTTL(req.TTL); err != nil {
		return result, err
	}
	var q queue
	grown := j.store.Grown()
	err = j.withArbiter(order.Patience, func(rule arbiter) error {
		retried, err := atDesk(j, func(d *desk) (_ *ClaimResult, err error) {
			if q, err = d.queue(req.ProjectSlug); err == nil {
				err = d.narrow(q)
			}
			retried, retryErr := d.retriedClaim()
			return retried, cmp.Or(err, retryErr)
		})
		if result = *cmp.Or(retried, &result); retried != nil || err != nil {
			return err
		}
		for _, t := range q.ready() {
			result, err = j.win(rule, order.request(lease.Claim, t.path, lease.Token{}, req.TTL), (*desk).stillReady)
			if !hasCode(err, CodeHeld) && !hasCode(err, CodeInvalid) && !hasCode(err, CodeSuperseded) {
				return err
			}
		}
		return failf(CodeNoneReady, "%s", q.excuse())
	})
	if req.Wait && j.daemon != nil && hasCode(err, CodeNoneReady) {
		j.awaitChange(grown, q, order.Patience)
	}
	return result, err
}

// stillReady checks what the arbiter does not: the task may have moved on since this replica last heard.
func (d *desk) stillReady(t queued, p project.Project) error {
	started := t.Status != "pending" && (t.Status != "in-progress" || t.lease.Released || t.Assignee != t.lease.Agent.String())
	if started || t.Status == "pending" && t.reserved && !d.isMine(t.Task, p) && (t.lease.Released || t.Assignee != t.lease.Agent.String()) {
		return failf(CodeHeld, "the task is no longer ready")
	}
	return nil
}

// awaitChange returns when an event comes or a lease runs out.
func (j *job) awaitChange(grown <-chan struct{}, q queue, longest time.Duration) {
	longest = min(longest, 5*time.Second) // the arbiter may know of a lease that the journal does not
	for _, t := range q.tasks {
		if t.held {
			longest = min(longest, time.Until(time.UnixMilli(t.lease.Expires)))
		}
	}
	select {
	case <-grown:
	case <-time.After(longest):
	case <-j.ctx.Done():
	}
}
