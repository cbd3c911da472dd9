package cluster

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/lock"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// ClaimPatience allows for three hubs' electing a new leader.
const ClaimPatience = 15 * time.Second

// An Arbiter rules on the acting member's requests. After [sync.ErrNoHub] one may yet have been granted.
type Arbiter func(lease.Request) (lease.Ruling, error)

// WithArbiter calls use with the hub or, until the first invitation, with the workspace's lock.
func WithArbiter(j *replica.Job, patience time.Duration, use func(Arbiter) error) error {
	if member, err := j.Member(); err != nil {
		return err
	} else if member.Role < authority.Writer {
		return op.Failf(op.CodeForbidden, "a member with the role reader cannot hold tasks or locks; ask an admin to raise your role with awp member role")
	}
	alone := func() error {
		if err := j.Replica.CheckOwnsTasks(); err != nil {
			return err
		}
		return use(LockArbiter(j))
	}
	if isSolo, err := whileSolo(j, alone); isSolo || err != nil {
		return err
	} else if IsAbsentHub(j) {
		return ErrAbsentHub
	}
	ask := func(node *sync.Node, r lease.Request) (lease.Ruling, error) {
		return node.Arbitrate(j.Ctx, r.SignedBy(j.Actor.Key, j.Replica.Store.ID()), patience)
	}
	if j.Replica.Daemon != nil { // whose node may be replaced between two requests
		return use(func(r lease.Request) (ruling lease.Ruling, err error) {
			err = sync.ErrNoHub
			failure := withDaemonNode(j.Ctx, j.Replica, func(node *sync.Node) error {
				ruling, err = ask(node, r)
				return err
			})
			return ruling, cmp.Or(failure, err)
		})
	}
	return WithNode(j.Ctx, j, func(node *sync.Node) error {
		_ = node.Sync(j.Ctx, 0) // nothing else keeps it in step
		defer func() { _ = node.Sync(j.Ctx, 0) }()
		return use(func(r lease.Request) (lease.Ruling, error) { return ask(node, r) })
	})
}

func whileSolo(j *replica.Job, work func() error) (isSolo bool, err error) {
	n := replica.PartOf[network](j.Replica)
	n.claims.Lock()
	defer n.claims.Unlock()
	if p, hubs, err := PlacementOf(j.Replica); err != nil || p.Mode == Client || len(hubs.Active) > 0 {
		return false, err
	}
	return true, work()
}

// LockArbiter returns the arbiter that rules from this replica's journal alone.
func LockArbiter(j *replica.Job) Arbiter {
	return func(r lease.Request) (lease.Ruling, error) { return ruleByLock(j, r) }
}

// ruleByLock takes the journal for its record, so a ruling must be journaled before the next. Its epoch is 0.
func ruleByLock(j *replica.Job, r lease.Request) (lease.Ruling, error) {
	r.Member = j.Actor.ID()
	thing, err := leaseOn(j.Replica, r.Name)
	if err != nil {
		return lease.Ruling{}, err
	}
	leases := j.Replica.ForSync().Leases()
	current, open := thing.Lease, thing.Open
	if bounded := leases.Last(thing.Name); bounded.Token == current.Token {
		current = current.Merge(bounded)
	}
	roster, err := j.Replica.Roster()
	if err != nil || !open && r.Action == lease.Claim {
		return lease.Ruling{Outcome: lease.Closed}, err
	}
	ruled, outcome := r.Decide(current, roster, j.Replica.Now())
	if ruled.Token.IsZero() && outcome == lease.Granted {
		ruled.Token = lease.Token{
			Epoch: current.Token.Epoch, Sequence: max(current.Token.Sequence+1, j.Replica.Store.Count()),
		}
	} else if outcome != lease.Granted && ruled != current { // it has been bounded, which no event will record
		err = leases.Keep(thing.Name, ruled)
	}
	return lease.Ruling{Outcome: outcome, Grant: ruled.Sign(j.Replica.Key, j.Replica.Store.ID(), r.Name)}, err
}

// leaseOn returns the journal's account of the task or lock that is at a path or, to renew or release it, that was.
func leaseOn(r *replica.Replica, path string) (thing lease.Thing, err error) {
	err = r.Maintain(func(tx *replica.Txn) error {
		thing, err = thingAt(tx, path)
		return err
	})
	return thing, err
}

func thingAt(tx *replica.Txn, path string) (lease.Thing, error) {
	if err := tx.State.Advance(); err != nil || !project.TaskFiles.Holds(path) && !lock.IsPath(path) {
		return lease.Thing{Name: path}, err
	}
	named, err := tx.State.File(projection.FileID{Path: path})
	if err != nil || lock.IsPath(path) {
		return lease.Thing{Name: path, Lease: lock.StateOf(named.Ledger).Lease, Open: true}, err
	}
	entry, err := tx.State.Follow(named)
	return lease.Thing{
		Name: entry.Origin, Lease: project.TenureOf(entry.Ledger).Lease, Open: named.Exists && project.TaskOf(entry).IsOpen(),
	}, err
}

// A LeaseOrder is a request with what must stay the same when it is repeated.
type LeaseOrder[Request any] struct {
	Request Request
	ID      ulid.ULID
	// Patience is how long one attempt waits for a connection.
	Patience time.Duration
}

// About returns what to ask about a task or a lock. An arbiter that has granted it before says so again.
func (o LeaseOrder[Request]) About(
	action lease.Action, path string, token lease.Token, ttl time.Duration,
) lease.Request {
	return lease.Request{
		ID: replica.DerivedID(o.ID, path), Action: action, Name: path, Token: token, TTL: cmp.Or(ttl, lease.DefaultTTL),
	}
}

// RetryUntilHub repeats an operation until a hub rules on it, or the time is up. Without a daemon each
// attempt holds the lock, so the waiting is done here.
func RetryUntilHub[Request, Out any](
	ctx context.Context, w *op.Handle, step *op.Operation[LeaseOrder[Request], Out], req Request, timeout time.Duration,
) (Out, error) {
	const gap = 250 * time.Millisecond
	order := LeaseOrder[Request]{Request: req, ID: op.NewID(w.Now())}
	for deadline := time.Now().Add(cmp.Or(timeout, ClaimPatience)); ; {
		order.Patience = max(time.Until(deadline), gap)
		result, err := step.Call(ctx, w, order)
		if !op.HasCode(err, op.CodeNoHub) || time.Until(deadline) < gap ||
			err.Error() == ErrAbsentHub.Message || err.Error() == op.ErrSandboxedOffline.Message { // no wait cures these
			return result, err
		}
		if err := op.Pause(ctx, gap); err != nil {
			return result, op.ErrorOf(err)
		}
	}
}

// CheckTTL refuses a lifetime that no lease may have.
func CheckTTL(ttl time.Duration) error {
	if ttl < 0 || ttl > lease.MaxTTL {
		return op.Invalidf("a lease must last more than 0 and at most %d days (%dh); give a time like 30m",
			lease.MaxTTL/(24*time.Hour), lease.MaxTTL/time.Hour)
	}
	return nil
}

// HubTime is the arbiter's time, as nearly as it is known here. The arbiter has the last word.
func HubTime(tx *replica.Txn) time.Time {
	if node, _ := replica.PartOf[network](tx.Replica).current(); node != nil {
		return tx.Now.Add(-node.Skew())
	}
	return tx.Now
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

// IsHeld reports whether a lease is live, as far as this replica can tell. Only its arbiter knows when one from the
// future ends.
func IsHeld(tx *replica.Txn, l lease.Lease) bool {
	now := HubTime(tx)
	return l.Live(now) && !l.IsFromTheFuture(now) && !tx.Roster.Removed(l.Member)
}

// Unconfirmed adds to a hub's silence that what was asked may or may not have been granted.
func Unconfirmed(err error) error {
	if errors.Is(err, sync.ErrNoHub) {
		return op.Failf(op.CodeNoHub, "the request is not confirmed, so do not assume that it was granted: %s", op.ErrorOf(err).Message)
	}
	return err
}
