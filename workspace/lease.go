package workspace

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
)

// LeaseRequest is the request of [Workspace.RenewTask] and [Workspace.ReleaseTask].
type LeaseRequest struct {
	TaskName
	// Token is by default the acting agent's last on the task. Processes that share an agent must each give their own.
	Token string `json:"token,omitempty"`
	// TTL is a renewal's, from now; by default 30 minutes.
	TTL time.Duration `json:"ttl,omitempty"`
	// Timeout is how long to wait for a hub; by default, 15 seconds for a renewal and 5 for a release.
	Timeout time.Duration `json:"timeout,omitempty"`
}

// leaseNamed returns a task, and the token that a request means. That is zero if the agent has none.
func (d *desk) leaseNamed(req LeaseRequest) (entry projection.Entry, token lease.Token, err error) {
	token, fault := lease.ParseToken(req.Token)
	if err := cmp.Or(checkProject(req.ProjectSlug), invalid(fault), checkTTL(req.TTL)); err != nil {
		return entry, token, err
	}
	entry, err = tasksOf(req.ProjectSlug).get(d, req.TaskSlug)
	return entry, cmp.Or(token, project.TenureOf(entry.Ledger).LastOf(d.me.Agent.ID)), err
}

func (j *job) superseded(token lease.Token, by lease.Lease) *Error {
	if by.Token == token && !by.Released {
		return j.inTheWay(CodeHeld, "the lease is another agent's", by)
	}
	return j.inTheWay(CodeSuperseded, fmt.Sprintf("the lease %s is over", token), by)
}

var renewOperation = define("task.renew", needsReplica, (*job).renew)

// RenewTask extends a lease, even one that has run out if nobody has claimed the task since. The token stays.
// It fails with [CodeSuperseded] once the lease is over.
func (w *Workspace) RenewTask(ctx context.Context, req LeaseRequest) (ClaimResult, error) {
	return insist(ctx, w, renewOperation, req, req.Timeout)
}

func (j *job) renew(order leaseOrder[LeaseRequest]) (result ClaimResult, err error) {
	err = j.withArbiter(order.Patience, func(rule arbiter) error {
		r, err := atDesk(j, func(d *desk) (lease.Request, error) {
			entry, token, err := d.leaseNamed(order.Request)
			if err == nil && token.IsZero() {
				err = d.inTheWay(CodeSuperseded, "this agent has no lease on the task", project.TenureOf(entry.Ledger).Lease)
			}
			return order.request(lease.Renew, entry.ID.Path, token, order.Request.TTL), err
		})
		if err != nil {
			return err
		}
		ruling, err := rule(r)
		if err != nil {
			return unconfirmed(err)
		} else if ruling.Outcome != lease.Granted {
			return j.superseded(r.Token, ruling.Grant.Lease)
		}
		result, err = atDesk(j, func(d *desk) (ClaimResult, error) {
			made, err := d.once(func() (changes, error) {
				claim, err := d.planClaim(r.Name, ruling.Grant, func(*desk, queued, project.Project) error { return nil })
				claim.Renewal = true // which is still a claim, if the journal never had the first
				return changes{claim}, err
			})
			if err != nil {
				return ClaimResult{}, err
			}
			return d.claimResult(made)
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

var releaseOperation = define("task.release", needsReplica, (*job).release)

// ReleaseTask ends a lease, and puts a task that is still in progress back in the queue. It works offline too.
// An admin may release another's, by its token.
func (w *Workspace) ReleaseTask(ctx context.Context, req LeaseRequest) (ReleaseResult, error) {
	return releaseOperation.call(ctx, w, leaseOrder[LeaseRequest]{req, newID(), cmp.Or(req.Timeout, hubPatience)})
}

func (j *job) release(order leaseOrder[LeaseRequest]) (result ReleaseResult, err error) {
	ruled := false
	err = j.withArbiter(order.Patience, func(rule arbiter) (err error) {
		result, err = j.releaseWith(rule, order)
		ruled = !hasCode(err, CodeNoHub)
		return err
	})
	if !ruled && hasCode(err, CodeNoHub) {
		silence := err
		if result, err = j.releaseWith(j.ruleByLock, order); hasCode(err, CodeSuperseded) { // which only a hub can say for sure
			return result, unconfirmed(silence)
		} else if result.Confirmed = false; err == nil {
			j.notify("No hub answered, so the task is free only once this replica has synced, or the lease has run out.")
		}
	}
	return result, err
}

func (j *job) releaseWith(rule arbiter, order leaseOrder[LeaseRequest]) (ReleaseResult, error) {
	r, err := atDesk(j, func(d *desk) (lease.Request, error) {
		entry, token, err := d.leaseNamed(order.Request)
		if held := project.TenureOf(entry.Ledger).Lease; err == nil && token.IsZero() && d.describe(held) != nil {
			failure := d.inTheWay(CodeHeld, "the lease is another agent's", held)
			failure.Message, err = failure.Message+"; an admin releases it by giving that with --token", failure
		}
		return order.request(lease.Release, entry.ID.Path, token, 0), err
	})
	ruling := lease.Ruling{Outcome: lease.Granted}
	if err == nil && !r.Token.IsZero() {
		ruling, err = rule(r)
	}
	if err != nil {
		return ReleaseResult{}, err
	}
	return atDesk(j, func(d *desk) (ReleaseResult, error) {
		var refusal error
		made, err := d.once(func() (changes, error) {
			release := project.Release{Path: r.Name, Token: r.Token}
			entry, err := d.look(r.Name)
			isOwn := project.TenureOf(entry.Ledger).LastOf(d.me.Agent.ID) == r.Token
			if ruling.Outcome != lease.Granted {
				if refusal = d.superseded(r.Token, ruling.Grant.Lease); order.Request.Token == "" {
					d.warn("%v", refusal)
					refusal = nil
				}
			}
			if r.Token.IsZero() || ruling.Outcome != lease.Granted && !isOwn { // a lost lease of its own is still given up
				return changes{unchanged{release}}, err
			}
			return changes{release}, err
		})
		return ReleaseResult{TaskResult{made.Receipt, project.TaskOf(made.file)}, true}, cmp.Or(err, refusal)
	})
}

// fence returns the token that an update is made under, or refuses one whose lease has been superseded.
// Without a token, only a change of status or assignee counts as a holder's.
func (d *desk) fence(entry projection.Entry, given string, update project.TaskUpdate) (lease.Token, error) {
	token, fault := lease.ParseToken(given)
	tenure, handsOver := project.TenureOf(entry.Ledger), update.HandsOver()
	if token.IsZero() && handsOver {
		token = tenure.LastOf(d.me.Agent.ID)
	}
	update.Token = token
	switch held := tenure.Lease; {
	case fault != nil:
		return token, invalid(fault)
	case tenure.Supersedes(update):
		failure := d.superseded(token, held)
		if given == "" {
			failure.Message += ". To change the task all the same, first give up that lease with awp task release"
		}
		return token, failure
	case !token.IsZero() && token != held.Token:
		return token, failf(CodeNotFound, "this replica knows of no lease %s on the task; check the token, or run awp sync", token)
	case !token.IsZero() && held.Agent != d.me.Agent.ID:
		return token, d.inTheWay(CodeHeld, "the lease is another agent's", held)
	case token.IsZero() && handsOver && d.enqueue(project.LeasedOf(entry)).held:
		d.warn("%v", d.inTheWay(CodeHeld, "the task is held", held))
	}
	return token, nil
}
