package workspace

import (
	"cmp"
	"context"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/sync"
)

// claimPatience allows for three hubs' electing a new leader.
const claimPatience = 15 * time.Second

// An arbiter rules on the acting member's requests. After [sync.ErrNoHub] one may yet have been granted.
type arbiter func(lease.Request) (lease.Ruling, error)

// withArbiter calls use with the hub or, until the first invitation, with the workspace's lock.
func (j *job) withArbiter(patience time.Duration, use func(arbiter) error) error {
	if member, err := j.member(); err != nil {
		return err
	} else if member.Role < authority.Writer {
		return failf(CodeForbidden, "a reader holds no tasks; ask an admin for awp member role")
	}
	alone := func() error {
		if err := j.checkOwnsTasks(); err != nil {
			return err
		}
		return use(j.ruleByLock)
	}
	if isSolo, err := j.whileSolo(alone); isSolo || err != nil {
		return err
	} else if j.isAbsentHub() {
		return errAbsentHub
	}
	return j.withNode(j.ctx, func(node *sync.Node) error {
		if j.daemon == nil { // nothing else keeps it in step
			_ = node.Sync(j.ctx, 0)
			defer func() { _ = node.Sync(j.ctx, 0) }()
		}
		return use(func(r lease.Request) (lease.Ruling, error) {
			return node.Arbitrate(j.ctx, r.SignedBy(j.actor.key, j.store.ID()), patience)
		})
	})
}

func (j *job) whileSolo(work func() error) (isSolo bool, err error) {
	j.claims.Lock()
	defer j.claims.Unlock()
	if p, hubs, err := j.post(); err != nil || p.mode == Client || len(hubs.Active) > 0 {
		return false, err
	}
	return true, work()
}

// ruleByLock takes the journal for its record, so a ruling must be journaled before the next. Its epoch is 0.
func (j *job) ruleByLock(r lease.Request) (lease.Ruling, error) {
	r.Member = j.actor.id()
	thing, err := j.leaseOn(r.Name)
	leases := j.forSync().Leases()
	current, open := thing.Lease, thing.Open
	if bounded := leases.Last(thing.Name); bounded.Token == current.Token {
		current = current.Merge(bounded)
	}
	roster, rosterErr := j.state.Roster()
	if err = cmp.Or(err, rosterErr); err != nil || !open && r.Action == lease.Claim {
		return lease.Ruling{Outcome: lease.Closed}, err
	}
	ruled, outcome := r.Decide(current, roster, time.Now())
	if ruled.Token.IsZero() && outcome == lease.Granted {
		ruled.Token = lease.Token{Epoch: current.Token.Epoch, Sequence: max(current.Token.Sequence+1, j.store.Count())}
	} else if outcome != lease.Granted && ruled != current { // it has been bounded, which no event will record
		err = leases.Keep(thing.Name, ruled)
	}
	return lease.Ruling{Outcome: outcome, Grant: ruled.Sign(j.key, j.store.ID(), r.Name)}, err
}

// leaseOn returns the journal's account of the task that is at a path or, to renew or release its lease, that was.
func (r *replica) leaseOn(path string) (lease.Thing, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.state.Advance(); err != nil || !project.TaskFiles.Holds(path) {
		return lease.Thing{Name: path}, err
	}
	named, err := r.state.File(projection.FileID{Path: path})
	if err != nil {
		return lease.Thing{}, err
	}
	entry, err := r.state.Follow(named)
	return lease.Thing{Name: entry.Origin, Lease: project.TenureOf(entry.Ledger).Lease, Open: named.Exists && project.TaskOf(entry).IsOpen()}, err
}

// A leaseOrder is a request with what must stay the same when it is repeated.
type leaseOrder[Request any] struct {
	Request Request
	ID      ulid.ULID
	// Patience is how long one attempt waits for a connection.
	Patience time.Duration
}

// request returns what to ask about a task. An arbiter that has granted it before says so again.
func (o leaseOrder[Request]) request(action lease.Action, path string, token lease.Token, ttl time.Duration) lease.Request {
	return lease.Request{ID: derivedID(o.ID, path), Action: action, Name: path, Token: token, TTL: cmp.Or(ttl, lease.DefaultTTL)}
}

// insist repeats an operation until a hub rules on it, or the time is up. Without a daemon each
// attempt holds the lock, so the waiting is done here.
func insist[Request, Out any](ctx context.Context, w *Workspace, op operation[leaseOrder[Request], Out], req Request, timeout time.Duration) (Out, error) {
	const gap = 250 * time.Millisecond
	order := leaseOrder[Request]{Request: req, ID: newID()}
	for deadline := time.Now().Add(cmp.Or(timeout, claimPatience)); ; {
		order.Patience = max(time.Until(deadline), gap)
		result, err := op.call(ctx, w, order)
		if !hasCode(err, CodeNoHub) || err.Error() == errAbsentHub.Message || time.Until(deadline) < gap {
			return result, err
		}
		if err := pause(ctx, gap); err != nil {
			return result, ErrorOf(err)
		}
	}
}

func checkTTL(ttl time.Duration) error {
	if ttl < 0 || ttl > lease.MaxTTL {
		return failf(CodeInvalid, "a lease lasts from a moment to %d days (%dh); give a time like 30m", lease.MaxTTL/(24*time.Hour), lease.MaxTTL/time.Hour)
	}
	return nil
}
