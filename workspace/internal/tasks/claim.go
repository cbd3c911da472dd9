package tasks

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
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// ClaimRequest is the request of [Workspace.ClaimTask].
type ClaimRequest struct {
	TaskName
	TTL     time.Duration `json:"ttl,omitempty" flag:"positive" help:"how long the lease lasts (default 30m)"`
	Timeout time.Duration `json:"timeout,omitempty" help:"how long to wait for a hub (default 15s)"`
}

// ClaimResult is a task that the acting agent holds.
type ClaimResult struct {
	TaskResult
	// Token is for the holder's updates, renewals and release.
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
	Body    string    `json:"body"`
}

var claimStep = replica.Define("task.claim", op.Writes, claim)

// ClaimTaskOp makes a task the acting agent's, and in progress, until its lease ends. Of all who try, on any
// machine, one succeeds; the others get [CodeHeld] and the holder. Without a hub's word it fails with [CodeNoHub].
var ClaimTaskOp = op.Declare("task.claim", op.Writes,
	func(ctx context.Context, w *op.Handle, req ClaimRequest) (ClaimResult, error) {
		return cluster.RetryUntilHub(ctx, w, claimStep, req, req.Timeout)
	}).
	Command("task claim PROJECT SLUG", "Take a task, with a lease; exit 3 if another holds it",
		"launch research --ttl 2h").
	Is(op.Daily).
	Tool("task_claim", "Claim one task, or learn who holds it.")

func claim(j *replica.Job, order cluster.LeaseOrder[ClaimRequest]) (result ClaimResult, err error) {
	req := order.Request
	if err := errors.Join(checkProject(req.ProjectSlug), cluster.CheckTTL(req.TTL)); err != nil {
		return result, err
	}
	err = cluster.WithArbiter(j, order.Patience, func(rule cluster.Arbiter) error {
		entry, err := replica.View(j, func(tx *replica.Txn) (projection.Entry, error) {
			return tasksOf(req.ProjectSlug).GetToChange(tx, req.TaskSlug)
		})
		if err != nil {
			return err
		}
		result, err = win(j, rule, order.ForTask(lease.Claim, entry.ID.Path, lease.Token{}, req.TTL), mayClaim)
		return err
	})
	return result, err
}

// mayClaim lets a task be taken by name that the queue would not offer, with a warning, unless another is at work on
// it.
func mayClaim(tx *replica.Txn, t queued, p project.Project) error {
	if f := tx.Findings[t.path]; f.Condition == projection.Missing {
		return op.Failf(op.CodeNotFound, "%s", replica.Explain(f))
	}
	others := t.reserved && !isMine(tx, t.Task, p) && t.Assignee != t.lease.Agent.String()
	switch assignee := cmp.Or(t.AssigneeSlug, t.Assignee); {
	case others && t.Status == "in-progress":
		return op.Failf(op.CodeHeld,
			"%s has the task in progress, without a lease; to take it over, first run awp task update with --status pending",
			assignee)
	case others:
		tx.Warn("the task was assigned to %s", assignee)
	}
	if t.Status != "pending" && t.Status != "in-progress" {
		tx.Warn("the task's status was %s", t.Status)
	}
	for _, id := range t.BlockedBy {
		if other, err := taskByID(tx, id); err == nil && other.Exists && project.TaskOf(other).IsOpen() {
			tx.Warn("the task waits for %s, which is still open", id)
		}
	}
	waits, err := WaitsInVain(tx, t.Task)
	if err != nil {
		return err
	}
	tx.Warnings = append(tx.Warnings, waits...)
	return checkGates(tx, t.ProjectSlug, tx.DID(), "")
}

// win asks for a lease and journals it, if the task, with all that the arbiter knew, then passes a check.
func win(
	j *replica.Job, rule cluster.Arbiter, r lease.Request, check func(*replica.Txn, queued, project.Project) error,
) (ClaimResult, error) {
	if result, err := replica.Update(j, retriedClaim); result != nil || err != nil {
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
		return ClaimResult{}, op.Invalidf(
			"the task is finished or gone; awp task update --status pending reopens one that is finished")
	default:
		return ClaimResult{}, inTheWay(j, op.CodeHeld, "the task is held", granted)
	}
	var refusal error
	result, err := replica.Update(j, func(tx *replica.Txn) (ClaimResult, error) {
		made, err := tx.ApplyOnce(func() (replica.Changes, error) {
			var claim project.Claim
			claim, refusal = planClaim(tx, r.Name, ruling.Grant, check)
			return replica.Changes{claim}, refusal
		})
		if err != nil {
			return ClaimResult{}, err
		}
		return claimResult(tx, made)
	})
	if refusal != nil {
		r.ID, r.Action, r.Token = op.NewID(j.Replica.Now()), lease.Release, granted.Token
		_, _ = rule(r) // or else it runs out
	}
	return result, err
}

func unconfirmed(err error) error {
	if errors.Is(err, sync.ErrNoHub) {
		return op.Failf(op.CodeNoHub, "not confirmed, so do not count on it: %s", op.ErrorOf(err).Message)
	}
	return err
}

func inTheWay(j *replica.Job, code op.Code, what string, l lease.Lease) *op.Error {
	failure := op.Failf(code, "%s; awp task claim takes it again, if it is still open", what)
	if failure.Holder = describeLease(j.Replica, l); failure.Holder != nil {
		h, has := failure.Holder, "has"
		if !l.Live(j.Replica.Now()) {
			has = "had"
		}
		failure.Message = fmt.Sprintf("%s: %s %s it until %s, with the token %s",
			what, h.Name, has, h.Expires.Format(time.RFC3339), h.Token)
	}
	return failure
}

func planClaim(
	tx *replica.Txn, path string, grant lease.Grant, check func(*replica.Txn, queued, project.Project) error,
) (claim project.Claim, err error) {
	entry, err := tx.FileToChange(path)
	if err != nil {
		return claim, err
	}
	t := enqueue(tx, project.LeasedOf(entry))
	parent, err := tx.File(project.Path(t.ProjectSlug))
	if err != nil {
		return claim, err
	} else if !entry.Exists || !t.IsOpen() {
		return claim, op.Failf(op.CodeHeld, "the task has just been finished or removed")
	}
	p := projects.Parse(parent)
	claim = project.Claim{Path: path, Grant: grant, Status: t.Status, Assignee: t.Assignee}
	if mine := isMine(tx, t.Task, p); t.lease.Agent == tx.Me.Agent.ID && !t.lease.Released {
		claim.Assigned = mine && project.TenureOf(entry.Ledger).Assigned
	} else {
		claim.Assigned = mine
	}
	claim.Slug = slugIn(tx, p, tx.DID())
	return claim, check(tx, t, p)
}

// retriedClaim returns the result of a claim that a daemon journaled before it died, or nil.
func retriedClaim(tx *replica.Txn) (*ClaimResult, error) {
	if event, err := tx.Store.Retried(tx.Actor.ID(), tx.Job.ID); event == nil || err != nil {
		return nil, err
	}
	made, err := tx.ApplyOnce(nil)
	if err != nil {
		return nil, err
	}
	result, err := claimResult(tx, made)
	return &result, err
}

func claimResult(tx *replica.Txn, made replica.Applied) (ClaimResult, error) {
	claim, _ := made.Changes[0].(project.Claim)
	held := project.TenureOf(made.File.Ledger).Lease
	if held.Token != claim.Grant.Lease.Token || held.Released {
		return ClaimResult{}, inTheWay(tx.Job, op.CodeSuperseded, "the lease was granted, but is over already", held)
	}
	return ClaimResult{
		TaskResult{made.Receipt, project.TaskOf(made.File)}, held.Token.String(), time.UnixMilli(held.Expires).UTC(),
		collection.DocumentOf(made.File).Body,
	}, nil
}

// NextRequest is the request of [Workspace.NextTask].
type NextRequest struct {
	// ProjectSlug is by default every project.
	ProjectSlug string        `json:"projectSlug,omitempty"`
	TTL         time.Duration `json:"ttl,omitempty" flag:"positive" help:"how long the lease lasts (default 30m)"`
	Wait        bool          `json:"wait,omitempty" help:"wait until there is a task"`
	Timeout     time.Duration `json:"timeout,omitempty" help:"how long to wait (default 1h with --wait, else 15s for a hub)"`
}

var nextStep = replica.Define("task.next", op.Writes, claimNext)

// NextTaskOp claims the most urgent ready task that is not assigned to another, and whose project's gates the
// acting agent passes. If there is none, it fails with [CodeNoneReady] and says why.
var NextTaskOp = op.Declare("task.next", op.Writes,
	func(ctx context.Context, w *op.Handle, req NextRequest) (ClaimResult, error) {
		if !req.Wait {
			return cluster.RetryUntilHub(ctx, w, nextStep, req, req.Timeout)
		}
		for deadline := time.Now().Add(cmp.Or(req.Timeout, time.Hour)); ; {
			req.Timeout = max(time.Until(deadline), time.Millisecond)
			result, err := cluster.RetryUntilHub(ctx, w, nextStep, req, req.Timeout)
			if !op.HasCode(err, op.CodeNoneReady) || time.Now().After(deadline) {
				return result, err
			}
			if err := op.Pause(ctx, min(250*time.Millisecond, time.Until(deadline))); err != nil {
				return result, op.ErrorOf(err)
			}
		}
	}).
	Is(op.Core|op.Daily).
	Command("task next [PROJECT]", "Claim the most urgent task that is ready for this agent; exit 3 if there is none",
		"launch --wait --json").
	Tool("task_next", "Claim the most urgent task that is ready for you. No other agent gets it while your lease lasts.")

func claimNext(j *replica.Job, order cluster.LeaseOrder[NextRequest]) (result ClaimResult, err error) {
	req := order.Request
	if err := cluster.CheckTTL(req.TTL); err != nil {
		return result, err
	}
	var q queue
	grown := j.Replica.Store.Grown()
	err = cluster.WithArbiter(j, order.Patience, func(rule cluster.Arbiter) error {
		retried, err := replica.Update(j, func(tx *replica.Txn) (_ *ClaimResult, err error) {
			if q, err = queueOf(tx, req.ProjectSlug); err != nil {
				return nil, err
			}
			if err := narrow(tx, q); err != nil {
				return nil, err
			}
			return retriedClaim(tx)
		})
		if result = *cmp.Or(retried, &result); retried != nil || err != nil {
			return err
		}
		for _, t := range q.ready() {
			result, err = win(j, rule, order.ForTask(lease.Claim, t.path, lease.Token{}, req.TTL), stillReady)
			if !op.HasCode(err, op.CodeHeld) && !op.HasCode(err, op.CodeInvalid) && !op.HasCode(err, op.CodeSuperseded) {
				return err
			}
		}
		return op.Failf(op.CodeNoneReady, "%s", q.excuse())
	})
	if req.Wait && j.Replica.Daemon != nil && op.HasCode(err, op.CodeNoneReady) {
		awaitChange(j, grown, q, order.Patience)
	}
	return result, err
}

// stillReady checks what the arbiter does not: the task may have moved on since this replica last heard.
func stillReady(tx *replica.Txn, t queued, p project.Project) error {
	started := t.Status != "pending" &&
		(t.Status != "in-progress" || t.lease.Released || t.Assignee != t.lease.Agent.String())
	if started || t.Status == "pending" && t.reserved && !isMine(tx, t.Task, p) &&
		(t.lease.Released || t.Assignee != t.lease.Agent.String()) {
		return op.Failf(op.CodeHeld, "the task is no longer ready")
	}
	return nil
}

// awaitChange returns when an event comes or a lease runs out.
func awaitChange(j *replica.Job, grown <-chan struct{}, q queue, longest time.Duration) {
	longest = min(longest, 5*time.Second) // the arbiter may know of a lease that the journal does not
	for _, t := range q.tasks {
		if t.held {
			longest = min(longest, time.UnixMilli(t.lease.Expires).Sub(j.Replica.Now()))
		}
	}
	select {
	case <-grown:
	case <-time.After(longest):
	case <-j.Ctx.Done():
	}
}
