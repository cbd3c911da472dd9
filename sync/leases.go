package sync

import (
	"cmp"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/lease"
)

// Leases holds the last lease on each thing that a replica has ruled on.
type Leases struct{ store *journal.Store }

// Leases returns the replica's.
func (s Replica) Leases() Leases { return Leases{s.Store} }

func (l Leases) table() journal.Table { return l.store.Table("leases") }

// Last returns the lease on a thing, or none.
func (l Leases) Last(name string) lease.Lease {
	data, _ := l.table().Get(lease.Digest(name).String())
	last, _ := codec.Decode[lease.Lease](data)
	return last
}

// Keep returns once a lease is durable.
func (l Leases) Keep(name string, ruled lease.Lease) error {
	known := l.Last(name)
	if ruled = ruled.Merge(known); ruled == known {
		return nil
	}
	batch := l.store.NewBatch()
	batch.Set(l.table(), lease.Digest(name).String(), codec.Encode(ruled))
	return batch.Commit(true)
}

// bound has each lease from the future start now.
func (l Leases) bound(now time.Time) error {
	batch := l.store.NewBatch()
	err := l.table().Scan("", "", func(key string, data []byte) error {
		if last, _ := codec.Decode[lease.Lease](data); last.IsFromTheFuture(now) {
			batch.Set(l.table(), key, codec.Encode(last.Bounded(now)))
		}
		return nil
	})
	return cmp.Or(err, batch.Commit(false)) // a ruling bounds any that this loses
}

// watchClock bounds the leases at the start, and whenever the clock is set back, so that their time runs before anyone asks.
func (s *session) watchClock() {
	var last time.Time
	for more := true; more; more = pause(s.ctx, time.Second) {
		now := time.Now().Round(0) // without the monotonic reading, which is never set back
		if last.IsZero() || now.Before(last) {
			s.arbiter.exclusively(func() { s.report("bound the leases", s.Leases().bound(now)) })
		}
		last = now
	}
}

// exclusively runs work while no request is being ruled on.
func (a *arbiter) exclusively(work func()) {
	for i := range a.turns {
		a.turns[i].Lock()
		defer a.turns[i].Unlock()
	}
	work()
}
