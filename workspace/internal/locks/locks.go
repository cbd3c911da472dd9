// Package locks has the operations on leased locks, which a hub grants as it does a task.
package locks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/lock"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/holding"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// LockRequest is the request of [Workspace.Lock].
type LockRequest struct {
	// Name is any text. It is cleaned as a path is, so ./src/ and src are one lock.
	Name string `json:"name"`
	// Token, if set, renews the lease that has it.
	Token string        `json:"token,omitempty"`
	TTL   time.Duration `json:"ttl,omitempty"`
	// Wait is how long to wait for another's lease to end.
	Wait time.Duration `json:"wait,omitempty"`
}

// HeldLock is a lock with its lease.
type HeldLock struct {
	Lock string `json:"lock"`
	op.Lease
}

func cleanName(name string) (string, error) {
	if name = strings.TrimSpace(name); name == "" || len(name) > lock.MaxName {
		return "", op.Invalidf("a lock's name must have from 1 to %d bytes", lock.MaxName)
	}
	return path.Clean(name), op.Invalid(protocol.CheckText(name))
}

func stateOf(tx *replica.Txn, name string) (lock.State, error) {
	entry, err := tx.State.File(projection.FileID{Path: lock.PathOf(name)})
	return lock.StateOf(entry.Ledger), err
}

// A ruling is a lock that is held or, with the lease that is in the way, what to wait for.
type ruling struct {
	IsGranted bool
	Lease     *op.Lease
	Events    uint64
}

var lockStep = replica.Define("lock", op.Writes, func(j *replica.Job, order cluster.LeaseOrder[LockRequest]) (r ruling, err error) {
	req, action := order.Request, lease.Claim
	token, fault := lease.ParseToken(req.Token)
	err = cmp.Or(op.Invalid(fault), cluster.CheckTTL(req.TTL), j.ScreenTexts("the lock's name", [][]byte{[]byte(req.Name)}))
	if r.Events = j.Replica.Store.End(); err != nil {
		return r, err
	} else if !token.IsZero() {
		action = lease.Renew
	}
	if first, err := replica.Update(j, retried); first != nil || err != nil {
		r.Lease, r.IsGranted = first, true
		return r, err
	}
	err = cluster.WithArbiter(j, order.Patience, func(rule cluster.Arbiter) error {
		ruled, err := rule(order.About(action, lock.PathOf(req.Name), token, req.TTL))
		if err != nil {
			return cluster.Unconfirmed(err)
		}
		r, err = replica.Update(j, func(tx *replica.Txn) (ruling, error) {
			r.Lease, r.IsGranted = cluster.LeaseOf(ruled.Grant.Lease, tx.Roster, tx.Now), ruled.Outcome == lease.Granted
			if !r.IsGranted {
				return r, nil
			}
			_, err := tx.Commit(replica.Changes{lock.Turn{Path: lock.PathOf(req.Name), Name: req.Name, Grant: &ruled.Grant}}, j.ID)
			return r, err
		})
		return err
	})
	return r, err
})

// retried returns the lease that an earlier try of the job journaled, or nil.
func retried(tx *replica.Txn) (*op.Lease, error) {
	if event, err := tx.Store.Retried(tx.Actor.ID(), tx.Job.ID); event == nil || err != nil {
		return nil, err
	}
	made, err := tx.ApplyOnce(nil)
	if err != nil {
		return nil, err
	}
	turn, _ := made.Changes[0].(lock.Turn)
	s, err := stateOf(tx, turn.Name)
	if err == nil && (s.Lease.Token != turn.Grant.Lease.Token || s.Lease.Released) {
		err = op.Failf(op.CodeSuperseded, "the lock %.80q was granted, but its lease is over already; take the lock again", turn.Name)
	}
	return cluster.LeaseOf(s.Lease, tx.Roster, tx.Now), err
}

// LockOp takes a lock that no other member, and no other process of this agent, has until its lease ends: by default
// in 30 minutes. It fails with [CodeHeld] and the holder or, for a renewal, with [CodeSuperseded].
var LockOp = op.Declare("lock", op.Writes, takeLock).
	Tool("lock", "Take a leased lock on any name, such as a path or a deployment, or renew it with its token.")

func takeLock(ctx context.Context, w *op.Handle, req LockRequest) (held HeldLock, err error) {
	if req.Name, err = cleanName(req.Name); err != nil {
		return held, err
	}
	asking, cancel := holding.Lingering(ctx)
	defer cancel()
	for deadline := time.Now().Add(req.Wait); ; {
		r, err := cluster.RetryUntilHub(asking, w, lockStep, req, max(time.Until(deadline), cluster.ClaimPatience))
		switch {
		case err != nil:
			return held, err
		case r.IsGranted && r.Lease != nil:
			return HeldLock{req.Name, *r.Lease}, nil
		case req.Token != "" || r.Lease == nil:
			return held, op.Failf(op.CodeSuperseded, "the lease on the lock %.80q is over; take the lock again", req.Name)
		case time.Now().After(deadline):
			return held, &op.Error{Code: op.CodeHeld, Holder: r.Lease, Message: fmt.Sprintf(
				"the lock %.80q is held: %s has it until %s, with the token %s",
				req.Name, r.Lease.Name, r.Lease.Expires.Format(time.RFC3339), r.Lease.Token)}
		}
		longest := min(time.Until(deadline), max(r.Lease.Expires.Sub(w.Now()), time.Second/4))
		if err := (holding.Wait{Events: r.Events, Longest: longest}).Do(ctx, w); err != nil {
			return held, err
		}
	}
}

// UnlockRequest is the request of [Workspace.Unlock].
type UnlockRequest struct {
	Name  string `json:"name"`
	Token string `json:"token" flag:"required" help:"the lease's token, which awp locks shows"`
}

// UnlockOp ends a lock's lease. An admin may end another's. Without a hub, the lock is free once this replica has synced.
var UnlockOp = replica.Define("unlock", op.Writes, unlock).
	Command("unlock NAME", "Release a lock whose holder is gone, before its lease runs out", `deploy --token "$TOKEN"`).
	Tool("unlock", "Release a lock.")

func unlock(j *replica.Job, req UnlockRequest) (op.None, error) {
	name, err := cleanName(req.Name)
	token, fault := lease.ParseToken(cmp.Or(req.Token, "(none)"))
	if err = cmp.Or(err, op.Invalid(fault)); err != nil {
		return op.None{}, err
	}
	_, err = replica.Update(j, func(tx *replica.Txn) (op.None, error) {
		s, err := stateOf(tx, name)
		if err == nil && s.Lease.Token != token {
			err = op.Failf(op.CodeSuperseded, "%s is not the latest lease on the lock %.80q; awp locks lists the current leases", token, name)
		} else if err == nil && !s.Lease.Released {
			_, err = tx.Commit(replica.Changes{lock.Turn{Path: lock.PathOf(name), Name: name, Released: token}}, j.ID)
		}
		return op.None{}, err
	})
	if err != nil {
		return op.None{}, err
	}
	ctx, cancel := context.WithTimeout(j.Ctx, cluster.HubPatience)
	defer cancel()
	if j.Ctx = ctx; cluster.Exchange(j, cluster.HubPatience) != nil {
		j.Notify("No hub answered, so nobody else can take the lock until this replica syncs or the lease runs out.")
	}
	return op.None{}, nil
}

// LocksResult is the result of [Workspace.Locks].
type LocksResult struct {
	Locks []HeldLock `json:"locks"`
}

// LocksOp lists the locks that are held, by name.
var LocksOp = replica.Query("locks", func(tx *replica.Txn, _ op.None) (result LocksResult, err error) {
	ledgers, err := tx.State.LedgersWithin(projection.FileID{Path: lock.Folder})
	for _, ledger := range ledgers {
		if s := lock.StateOf(ledger); cluster.IsHeld(tx, s.Lease) {
			result.Locks = append(result.Locks, HeldLock{s.Name, *cluster.LeaseOf(s.Lease, tx.Roster, tx.Now)})
		}
	}
	slices.SortFunc(result.Locks, func(a, b HeldLock) int { return strings.Compare(a.Lock, b.Lock) })
	return result, err
}).
	Command("locks", "List the locks that are held").
	Tool("locks", "List the locks that are held.", "locks")

var awaitEndStep = replica.Define("lock.await", op.NeedsDaemon, func(j *replica.Job, req UnlockRequest) (op.None, error) {
	return op.None{}, holding.Until(j, func(tx *replica.Txn) (bool, error) {
		s, err := stateOf(tx, req.Name)
		return s.Lease.Released || s.Lease.Token.String() != req.Token, err
	})
})

// WithLockRequest is the request of [Workspace.WithLock].
type WithLockRequest struct {
	Name string
	// TTL is by default a minute, and Wait is how long to wait for another's lease to end.
	TTL, Wait time.Duration
	// Do runs under the lock. When its context ends it must stop within a fifth of TTL.
	Do func(context.Context, HeldLock) error
}

// WithLockOp takes a lock, renews it while Do runs, and releases it. If the lease is lost, it ends Do's context, and
// fails with [CodeSuperseded] or [CodeNoHub]. Otherwise it returns Do's error.
var WithLockOp = op.Declare("lock.with", op.Writes, func(ctx context.Context, w *op.Handle, req WithLockRequest) (op.None, error) {
	ttl := cmp.Or(req.TTL, time.Minute)
	held, err := LockOp.Call(ctx, w, LockRequest{Name: req.Name, TTL: ttl, Wait: req.Wait})
	if err != nil {
		return op.None{}, err
	}
	lasting, own := context.WithoutCancel(ctx), UnlockRequest{held.Lock, held.Token}
	working, stopWork := context.WithCancelCause(ctx)
	defer stopWork(nil)
	keeping, stopKeeping := context.WithCancel(lasting)
	defer stopKeeping()
	quiet, lost := *w, make(chan error, 1)
	quiet.Notify, quiet.Progress = nil, nil
	go func() {
		err := holding.Lease{
			TTL: ttl,
			Renew: func(ctx context.Context) error {
				_, err := LockOp.Call(ctx, &quiet, LockRequest{Name: held.Lock, Token: held.Token, TTL: ttl})
				return err
			},
			AwaitEnd: func(ctx context.Context) error {
				_, err := awaitEndStep.Call(ctx, &quiet, own)
				return err
			},
		}.Keep(keeping)
		lost <- err
		stopWork(err)
	}()
	if err = working.Err(); err == nil {
		err = req.Do(working, held)
	}
	stopKeeping()
	err = cmp.Or(<-lost, err)
	if _, unreleased := UnlockOp.Call(lasting, w, own); !op.HasCode(unreleased, op.CodeSuperseded) {
		err = errors.Join(err, unreleased)
	}
	return op.None{}, err
})
