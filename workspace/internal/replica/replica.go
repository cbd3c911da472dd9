// Package replica is an open workspace, at which operations do their work.
//
// [Define] declares such an operation, and [Query], [Write] and [Mutation] are its usual shapes. Each call is a [Job],
// which runs in the daemon if there is one. A job reaches the state and the files only through a [Txn], from [View] or
// [Update], or from [Replica.Maintain] for upkeep. One transaction runs at a time, so none may wait for the network.
// Long work, such as a large file or a first search, lets the others run between its steps: see [projection.State.Aside].
package replica

import (
	"crypto/ed25519"
	"log/slog"
	"reflect"
	gosync "sync"
	"sync/atomic"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
)

// Replica is an open workspace. Its process holds the lock.
type Replica struct {
	Layout home.Layout
	Dir    home.ReplicaDir
	Key    ed25519.PrivateKey
	Store  *journal.Store
	Origin string
	First  Actor
	Log    *slog.Logger
	// OnProgress is the caller's in a short command. A daemon sends the latest progress with each heartbeat.
	OnProgress func(op.Progress)

	// IsReadOnly is set if nothing that it changes may reach the disk.
	IsReadOnly bool
	// Now is its clock.
	Now func() time.Time
	// Daemon is nil in a short command.
	Daemon daemon
	// parts holds what [PartOf] hands out, by its type.
	parts gosync.Map

	// amending is held while the settings are replaced.
	amending gosync.Mutex
	current  atomic.Pointer[home.Settings]
	further  atomic.Pointer[[]Actor]

	// erasing is held while erased text is being cleared away.
	erasing gosync.Mutex

	// turn is held by each transaction, and guards the rest. Appending needs no lock, so that concurrent operations share an
	// fsync. Unlike a mutex, a channel goes to whoever has waited longest, and not back to long work that has just paused.
	turn   chan struct{}
	state  *projection.State
	folder *folder.Folder
	// remembered is the store's count of marks when its redactions were last written beside it.
	remembered uint64
	// keyed is the roster that the sealing keys were last checked against.
	keyed *authority.Roster
}

// PartOf returns what another package keeps for as long as a replica is open. It starts as the zero value.
func PartOf[T any](r *Replica) *T {
	part, has := r.parts.Load(reflect.TypeFor[T]())
	if !has {
		part, _ = r.parts.LoadOrStore(reflect.TypeFor[T](), new(T))
	}
	return part.(*T)
}

// Roster returns the members by all that the journal has. It needs no transaction.
func (r *Replica) Roster() (*authority.Roster, error) { return r.state.Roster() }

// LogFailure logs trouble that no caller is waiting for.
func (r *Replica) LogFailure(what string, err error) {
	if err != nil {
		r.Log.Warn(what, "cause", err)
	}
}

func newReplica(w *op.Handle, dir home.ReplicaDir, s home.Settings) *Replica {
	r := &Replica{Layout: home.Of(w), Dir: dir, Log: slog.New(slog.DiscardHandler), OnProgress: w.Report, Now: w.Now}
	r.IsReadOnly, r.turn = w.IsReadOnly, make(chan struct{}, 1)
	r.current.Store(&s)
	r.further.Store(new([]Actor))
	return r
}

func (r *Replica) lock()   { r.turn <- struct{}{} }
func (r *Replica) unlock() { <-r.turn }

// aside runs some of a transaction's work without the lock. Only a daemon has others that may be waiting.
func (r *Replica) aside(work func()) {
	if r.Daemon != nil {
		r.unlock()
		defer r.lock()
	}
	work()
}

// ServeIn makes it a daemon's.
func (r *Replica) ServeIn(d daemon) { r.Daemon, r.folder.StaysOpen = d, true }

// Close must follow every other use.
func (r *Replica) Close() error {
	if r.folder != nil {
		_ = r.folder.Close() // it holds only a folder open
	}
	return r.Store.Close()
}

// Settings returns them as they are now.
func (r *Replica) Settings() home.Settings { return *r.current.Load() }

// Amend changes the settings, on disk first.
func (r *Replica) Amend(change func(*home.Settings)) error {
	r.amending.Lock()
	defer r.amending.Unlock()
	next := r.Settings()
	change(&next)
	if !r.IsReadOnly {
		if err := r.Dir.Save(next); err != nil {
			return err
		}
	}
	r.current.Store(&next)
	return nil
}

var errNotAdmitted = op.Failf(op.CodeForbidden, "this replica has not yet received the event that admits it to the swarm; run awp sync")

// MemberFor returns an actor's member, if it may still act.
func (r *Replica) MemberFor(a Actor) (*authority.Member, error) {
	roster, err := r.Roster()
	if err != nil {
		return nil, err
	}
	m, err := roster.Present(a.ID())
	switch {
	case err == nil:
		return m, nil
	case roster.Removed(a.ID()):
		return nil, op.Failf(op.CodeForbidden,
			"this machine is no longer a member of the swarm; run awp leave to keep the files as ordinary files")
	}
	return nil, errNotAdmitted
}

// ForSync returns it as package sync needs it.
func (r *Replica) ForSync() sync.Replica {
	return sync.Replica{Store: r.Store, Key: r.Key, Roster: r.state.Roster, Log: r.Log, Enforce: func() error {
		return r.Maintain(func(tx *Txn) error { return tx.State.Enforce() })
	}}
}

// HasEvent reports whether the store has one.
func (r *Replica) HasEvent(event journal.Hash) bool {
	has, _ := r.Store.Has(event)
	return has
}

// TimeOf returns when an event's author says it was made.
func TimeOf(e *journal.Event) time.Time { return time.UnixMilli(int64(e.Time)).UTC() }
