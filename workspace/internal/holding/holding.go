// Package holding keeps a lease alive while its holder works.
package holding

import (
	"context"
	"errors"
	"time"

	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// ErrLost says that a lease is over.
var ErrLost = op.Failf(op.CodeSuperseded, "the lease was ended, or someone else now holds it")

// A Lease is one that has just been granted.
type Lease struct {
	TTL   time.Duration
	Renew func(context.Context) error
	// AwaitEnd returns nil once the journal says that it is over. It needs a daemon.
	AwaitEnd func(context.Context) error
}

// Keep renews a lease until ctx ends, and then returns nil. It returns an error as soon as the lease is lost or, with
// a fifth of it left for the holder to stop in, when no hub has renewed it.
func (l Lease) Keep(ctx context.Context) error {
	const gap = 250 * time.Millisecond
	kept, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		for l.AwaitEnd(kept) != nil { // meanwhile the renewals find out
			if op.Pause(kept, max(l.TTL/3, gap)) != nil {
				return
			}
		}
		end(ErrLost)
	}()
	for renewed := time.Now(); op.Pause(kept, time.Until(renewed.Add(l.TTL/3))) == nil; {
		renewing, cancel := context.WithDeadline(kept, renewed.Add(l.TTL*4/5))
		asked := time.Now()
		err := l.Renew(renewing)
		isLate := renewing.Err() != nil
		switch cancel(); {
		case err == nil:
			renewed = asked
		case op.HasCode(err, op.CodeSuperseded), op.HasCode(err, op.CodeHeld), op.HasCode(err, op.CodeNotFound):
			end(err)
		case isLate:
			end(op.Failf(op.CodeNoHub, "no hub renewed the lease in time"))
		default:
			_ = op.Pause(kept, min(gap, l.TTL/20))
		}
	}
	if cause := context.Cause(kept); ctx.Err() == nil || !errors.Is(cause, context.Cause(ctx)) {
		return cause
	}
	return nil
}

// Until blocks a daemon's job until a condition holds, which it looks at after each event.
func Until(j *replica.Job, holds func(*replica.Txn) (bool, error)) error {
	for {
		grown := j.Replica.Store.Grown()
		if isSo, err := replica.View(j, holds); isSo || err != nil {
			return err
		}
		select {
		case <-grown:
		case <-j.Ctx.Done():
			return j.Ctx.Err()
		}
	}
}

// Lingering returns a context that ends a moment after ctx. A claim that is under way then still returns its lease,
// which can be released.
func Lingering(ctx context.Context) (context.Context, context.CancelFunc) {
	const moment = 2 * time.Second
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(moment, cancel) })
	return late, func() { stop(); cancel() }
}

// A Wait is for an event after the first Events, and lasts Longest at most.
type Wait struct {
	Events  uint64
	Longest time.Duration
}

var waitStep = replica.Define("await", op.NeedsDaemon, func(j *replica.Job, w Wait) (op.None, error) {
	grown := j.Replica.Store.Grown()
	if j.Replica.Store.End() == w.Events {
		select {
		case <-grown:
		case <-time.After(w.Longest):
		case <-j.Ctx.Done():
		}
	}
	return op.None{}, j.Ctx.Err()
})

// Do waits. Without a daemon, and while events never stop, it returns about four times a second.
func (w Wait) Do(ctx context.Context, h *op.Handle) error {
	const gap = 250 * time.Millisecond
	started := time.Now()
	if _, err := waitStep.Call(ctx, h, w); err != nil && !op.HasCode(err, op.CodeNoDaemon) {
		return err
	}
	return op.Pause(ctx, min(gap, w.Longest)-time.Since(started))
}
