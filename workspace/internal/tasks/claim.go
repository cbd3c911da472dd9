package tasks

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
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
	// Attempt counts its claims from 1, since it was last finished, blocked or retried.
	Attempt int `json:"attempt"`
	Handover
}

// Brief returns all that the holder should read, as Markdown.
func (r ClaimResult) Brief() string {
	if r.Check == "" {
		return r.Body + "\n" + r.Background()
	}
	return r.Body + "\n\n## Check\n\nThe task is completed by awp task prove, once this passes:\n\n    " +
		strings.ReplaceAll(r.Check, "\n", "\n    ") + "\n" + r.Background()
}

var claimStep = replica.Define("task.claim", op.Writes, claim)

// ClaimTaskOp makes a task the acting agent's, and in progress, until its lease ends. Of all who try, on any
// machine, one succeeds; the others get [CodeHeld] and the holder. Without a hub's word it fails with [CodeNoHub].
var ClaimTaskOp = op.Declare("task.claim", op.Writes,
	func(ctx context.Context, w *op.Handle, req ClaimRequest) (ClaimResult, error) {
		return cluster.RetryUntilHub(ctx, w, claimStep, req, req.Timeout)
	}).
	Command("task claim PROJECT SLUG", "Claim a task, with a lease; exits 3 if someone else holds the task",
		"launch research --ttl 2h").
	Is(op.Daily).
	Tool("task_claim", "Claim one task, or learn who holds it.")

func claim(j *replica.Job, order cluster.LeaseOrder[ClaimRequest]) (result ClaimResult, err error) {
	req := order.Request
	if err := cluster.CheckTTL(req.TTL); err != nil {
		return result, err
	}
	err = cluster.WithArbiter(j, order.Patience, func(rule cluster.Arbiter) error {
		entry, err := replica.View(j, req.getToChange)
		if err != nil {
			return err
		}
		result, err = win(j, rule, order.About(lease.Claim, entry.ID.Path, lease.Token{}, req.TTL), mayClaim)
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
	others := t.reserved && !isMine(tx, *t.Task, p) && t.Assignee != t.lease.Agent.String()
	switch assignee := cmp.Or(t.AssigneeSlug, t.Assignee); {
	case others && t.Status == inProgress:
		return op.Failf(op.CodeHeld,
			"%s has the task in progress, without a lease; to take it over, first run awp task update with --status pending",
			assignee)
	case others:
		tx.Warn("the task was assigned to %s", assignee)
	}
	if t.Status != pending && t.Status != inProgress {
		tx.Warn("the task's status was %s", t.Status)
	} else if t.spent != "" {
		tx.Warn("the task was out of attempts, as %s", t.spent)
	} else if why, until := delayOf(t.Task, tx.Now); !until.IsZero() {
		tx.Warn("the task was %s until %s", why, until.UTC().Format(time.RFC3339))
	}
	all, err := tiesOf(tx)
	if err != nil {
		return err
	}
	for _, id := range all.before(*t.Task) {
		if other, err := taskByID(tx, id); err != nil {
			return err
		} else if other.Exists && !isClosed(other) {
			tx.Warn("the task waits for %s, which is still open", id)
		} else if !isClosed(other) {
			why, cure := whereIs(tx, &backlog{}, id)
			tx.Warn("the task waits for %.120s, %s; %s", project.NameOf(id), why, cure)
		}
	}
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
		return ClaimResult{}, cluster.Unconfirmed(err)
	}
	granted := ruling.Grant.Lease
	switch ruling.Outcome {
	case lease.Granted:
	case lease.Closed:
		return ClaimResult{}, op.Invalidf(
			"the task is finished or deleted; to reopen a finished task, run awp task update --status pending")
	default:
		return ClaimResult{}, inTheWay(j, op.CodeHeld, "the task is held", granted)
	}
	var refusal error
	result, err := replica.Update(j, func(tx *replica.Txn) (ClaimResult, error) {
		var before queued
		made, err := tx.ApplyOnce(func() (replica.Changes, error) {
			var claim project.Claim
			claim, refusal = planClaim(tx, r.Name, ruling.Grant, func(tx *replica.Txn, t queued, p project.Project) error {
				before = t
				return check(tx, t, p)
			})
			return replica.Changes{claim}, refusal
		})
		if err != nil {
			return ClaimResult{}, err
		}
		if before.lapsed { // after the claim, which fences the old holder out
			if err := noteSetback(tx, before, false); err != nil {
				tx.Notify("awp could not record that the previous lease ran out: %v", err)
			} else if made.File, err = tx.State.File(made.File.ID); err != nil {
				return ClaimResult{}, err
			}
		}
		return claimResult(tx, made)
	})
	if refusal != nil {
		r.ID, r.Action, r.Token = op.NewID(j.Replica.Now()), lease.Release, granted.Token
		_, _ = rule(r) // or else it runs out
	}
	return result, err
}

func inTheWay(j *replica.Job, code op.Code, what string, l lease.Lease) *op.Error {
	failure := op.Failf(code, "%s; if the task is still open, run awp task claim to take it again", what)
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
	t := enqueue(tx, new(project.LeasedOf(entry)), false) // the arbiter has said so
	parent, err := tx.File(project.Path(t.ProjectSlug))
	if err != nil {
		return claim, err
	} else if !entry.Exists || !t.IsOpen() {
		return claim, op.Failf(op.CodeHeld, "the task has just been finished or removed")
	}
	p := projects.Parse(parent)
	claim = project.Claim{Path: path, Grant: grant, Status: t.Status, Assignee: t.Assignee}
	if mine := isMine(tx, *t.Task, p); t.lease.Agent == tx.Me.Agent.ID && !t.lease.Released {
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
	tenure := project.TenureOf(made.File.Ledger)
	held := tenure.Lease
	if held.Token != claim.Grant.Lease.Token || held.Released {
		return ClaimResult{}, inTheWay(tx.Job, op.CodeSuperseded, "the lease was granted, but is over already", held)
	}
	handover, err := handoverOf(tx, made.File)
	return ClaimResult{
		TaskResult{made.Receipt, project.TaskOf(made.File)}, held.Token.String(), time.UnixMilli(held.Expires).UTC(),
		collection.DocumentOf(made.File).Body, tenure.Claims, handover,
	}, err
}
