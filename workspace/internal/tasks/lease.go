package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/awp/awp/journal"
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
	return cluster.LeaseOf(l, roster, r.Now())
}

// LeaseRequest is the request of [Workspace.RenewTask] and [Workspace.ReleaseTask].
type LeaseRequest struct {
	TaskName
	// Token is by default the acting agent's last on the task. Processes that share an agent must each give their own.
	Token string        `json:"token,omitempty" help:"the claim's token (default: this agent's latest token for the task)"`
	TTL   time.Duration `json:"ttl,omitempty" flag:"positive" help:"how long the lease lasts from now (default 30m)"`
	// Timeout is how long to wait for a hub; by default, 15 seconds for a renewal and 5 for a release.
	Timeout time.Duration `json:"timeout,omitempty" help:"how long to wait for a hub (default 15s)"`
}

// leaseNamed returns a task, and the token that a request means. That is zero if the agent has none.
func leaseNamed(tx *replica.Txn, req LeaseRequest) (entry projection.Entry, token lease.Token, err error) {
	token, fault := lease.ParseToken(req.Token)
	if err := errors.Join(op.Invalid(fault), cluster.CheckTTL(req.TTL)); err != nil {
		return entry, token, err
	}
	entry, err = req.get(tx)
	return entry, cmp.Or(token, project.TenureOf(entry.Ledger).LastOf(tx.Me.Agent.ID)), err
}

func superseded(j *replica.Job, token lease.Token, by lease.Lease) *op.Error {
	if by.Token == token && !by.Released {
		return inTheWay(j, op.CodeHeld, "the lease belongs to another agent", by)
	}
	return inTheWay(j, op.CodeSuperseded, fmt.Sprintf("the lease %s is over", token), by)
}

var renewStep = replica.Define("task.renew", op.Writes, renew)

// RenewTaskOp extends a lease, even one that has run out if nobody has claimed the task since. The token stays.
// It fails with [CodeSuperseded] once the lease is over.
var RenewTaskOp = op.Declare("task.renew", op.Writes,
	func(ctx context.Context, w *op.Handle, req LeaseRequest) (ClaimResult, error) {
		return cluster.RetryUntilHub(ctx, w, renewStep, req, req.Timeout)
	}).
	Is(op.Core|op.Daily).
	Command("task renew PROJECT SLUG", "Extend a lease; exits 3 if the lease has ended", `launch research --token "$TOKEN"`).
	Tool("task_renew", "Extend your lease on a task.")

func renew(j *replica.Job, order cluster.LeaseOrder[LeaseRequest]) (result ClaimResult, err error) {
	err = cluster.WithArbiter(j, order.Patience, func(rule cluster.Arbiter) error {
		r, err := replica.View(j, func(tx *replica.Txn) (lease.Request, error) {
			entry, token, err := leaseNamed(tx, order.Request)
			if err == nil && token.IsZero() {
				err = inTheWay(tx.Job, op.CodeSuperseded, "this agent has no lease on the task",
					project.TenureOf(entry.Ledger).Lease)
			}
			return order.About(lease.Renew, entry.ID.Path, token, order.Request.TTL), err
		})
		if err != nil {
			return err
		}
		ruling, err := rule(r)
		if err != nil {
			return cluster.Unconfirmed(err)
		} else if ruling.Outcome != lease.Granted {
			return superseded(j, r.Token, ruling.Grant.Lease)
		}
		result, err = replica.Update(j, func(tx *replica.Txn) (ClaimResult, error) {
			made, err := tx.ApplyOnce(func() (replica.Changes, error) {
				claim, err := planClaim(tx, r.Name, ruling.Grant, func(*replica.Txn, queued, project.Project) error { return nil })
				claim.Renewal = true // which is still a claim, if the journal never had the first
				return replica.Changes{claim}, err
			})
			if err != nil {
				return ClaimResult{}, err
			}
			return claimResult(tx, made)
		})
		return err
	})
	return result, err
}

// ReleaseResult is the result of [Workspace.ReleaseTask].
type ReleaseResult struct {
	TaskResult
	// Confirmed is false if no hub answered. The task is then free once this replica has synced.
	Confirmed bool `json:"confirmed"`
}

var releaseStep = replica.Define("task.release", op.Writes, release)

// ReleaseTaskOp ends a lease, and puts a task that is still in progress back in the queue. It works offline too.
// An admin may release another's, by its token.
var ReleaseTaskOp = op.Declare("task.release", op.Writes,
	func(ctx context.Context, w *op.Handle, req LeaseRequest) (ReleaseResult, error) {
		return releaseStep.Call(ctx, w, cluster.LeaseOrder[LeaseRequest]{
			Request: req, ID: op.NewID(w.Now()), Patience: cmp.Or(req.Timeout, cluster.HubPatience),
		})
	}).
	Is(op.Core|op.Daily).
	Command("task release PROJECT SLUG", "End a lease, and put an unfinished task back in the queue",
		`launch research --token "$TOKEN"`).
	Without("ttl").
	Tool("task_release", "Give back a task that you will not finish.")

func release(j *replica.Job, order cluster.LeaseOrder[LeaseRequest]) (result ReleaseResult, err error) {
	ruled := false
	err = cluster.WithArbiter(j, order.Patience, func(rule cluster.Arbiter) (err error) {
		result, err = releaseWith(j, rule, order)
		ruled = !op.HasCode(err, op.CodeNoHub)
		return err
	})
	if !ruled && op.HasCode(err, op.CodeNoHub) {
		silence := err
		// Only a hub can say for sure who holds it.
		if result, err = releaseWith(j, cluster.LockArbiter(j), order); op.HasCode(err, op.CodeSuperseded) {
			return result, cluster.Unconfirmed(silence)
		} else if result.Confirmed = false; err == nil {
			j.Notify("No hub answered, so nobody else can claim the task until this replica syncs or the lease runs out.")
		}
	}
	return result, err
}

func releaseWith(j *replica.Job, rule cluster.Arbiter, order cluster.LeaseOrder[LeaseRequest]) (ReleaseResult, error) {
	r, err := replica.View(j, func(tx *replica.Txn) (lease.Request, error) {
		entry, token, err := leaseNamed(tx, order.Request)
		if held := project.TenureOf(entry.Ledger).Lease; err == nil && token.IsZero() &&
			describeLease(tx.Replica, held) != nil {
			failure := inTheWay(tx.Job, op.CodeHeld, "the lease belongs to another agent", held)
			failure.Message, err = failure.Message+"; an admin can release the lease by giving its token with --token", failure
		}
		return order.About(lease.Release, entry.ID.Path, token, 0), err
	})
	ruling := lease.Ruling{Outcome: lease.Granted}
	if err == nil && !r.Token.IsZero() {
		ruling, err = rule(r)
	}
	if err != nil {
		return ReleaseResult{}, err
	}
	return replica.Update(j, func(tx *replica.Txn) (ReleaseResult, error) {
		var refusal error
		made, err := tx.ApplyOnce(func() (replica.Changes, error) {
			release := project.Release{Path: r.Name, Token: r.Token}
			entry, err := tx.File(r.Name)
			isOwn := project.TenureOf(entry.Ledger).LastOf(tx.Me.Agent.ID) == r.Token
			if ruling.Outcome != lease.Granted {
				if refusal = superseded(tx.Job, r.Token, ruling.Grant.Lease); order.Request.Token == "" {
					tx.Warn("%v", refusal)
					refusal = nil
				}
			}
			if r.Token.IsZero() || ruling.Outcome != lease.Granted && !isOwn { // a lost lease of its own is still given up
				return replica.Changes{replica.Unchanged{Change: release}}, err
			}
			return replica.Changes{release}, err
		})
		if err == nil && ruling.Outcome == lease.Granted && made.Event != (journal.Hash{}) {
			made.File, err = afterRelease(tx, made.File)
		}
		return ReleaseResult{TaskResult{made.Receipt, project.TaskOf(made.File)}, true}, errors.Join(err, refusal)
	})
}

// afterRelease blocks a task that has had its last claim, and requeues one that was given to another meanwhile.
func afterRelease(tx *replica.Txn, entry projection.Entry) (_ projection.Entry, err error) {
	switch t := enqueue(tx, new(project.LeasedOf(entry)), false); {
	case !t.lease.Released:
	case t.spent != "":
		err = noteSetback(tx, t, true)
	case t.Status == inProgress:
		status := collection.FieldsOf(entry).Change("status", new(pending), collection.AsTyped)
		err = commitBeside(tx, project.TaskUpdate{Path: t.path, Status: status})
	}
	if err != nil {
		return entry, err
	}
	return tx.State.File(entry.ID)
}

const heldWarning = "the task is held"

// fence returns the token that a change is made under, or refuses one whose lease has been superseded.
// Without a token, only a change that hands the task over counts as a holder's.
func fence(tx *replica.Txn, entry projection.Entry, given string, handsOver bool) (lease.Token, error) {
	token, fault := lease.ParseToken(given)
	tenure := project.TenureOf(entry.Ledger)
	if token.IsZero() && handsOver {
		token = tenure.LastOf(tx.Me.Agent.ID)
	}
	switch held := tenure.Lease; {
	case fault != nil:
		return token, op.Invalid(fault)
	case tenure.Fences(token, handsOver):
		failure := superseded(tx.Job, token, held)
		if given == "" {
			failure.Message += ". To change the task anyway, first give up that lease with awp task release"
		}
		return token, failure
	case !token.IsZero() && token != held.Token:
		return token, op.Failf(op.CodeNotFound,
			"this replica knows of no lease %s on the task; check the token, or run awp sync", token)
	case !token.IsZero() && held.Agent != tx.Me.Agent.ID:
		return token, inTheWay(tx.Job, op.CodeHeld, "the lease belongs to another agent", held)
	case token.IsZero() && handsOver && cluster.IsHeld(tx, held):
		tx.Warn("%v", inTheWay(tx.Job, op.CodeHeld, heldWarning, held))
	}
	return token, nil
}
