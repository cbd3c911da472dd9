package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/awp/awp/workspace/internal/op"
)

// LockPatience is how long one holder may keep others waiting. A queue that moves may take longer.
const LockPatience = 20 * time.Second

// TryLock returns the lock on the replica, or nil if another process has it. It also takes the home to where it
// belongs.
func (l Layout) TryLock() (*flock.Flock, error) {
	h := l.Home()
	if err := l.prepareLock(h); op.IsDenied(err) {
		return nil, op.ReadOnly(string(h))
	} else if err != nil {
		return nil, err
	}
	lock := flock.New(h.LockFile())
	if won, err := lock.TryLock(); l.Home() != h { // the last holder has moved it
		return nil, lock.Close()
	} else if !won {
		return nil, err
	}
	h.NoteHolding("")
	lock, err := l.MoveHome(h, lock)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return lock, nil
}

// prepareLock fails in a home that cannot be written, where the lock itself could still be taken.
func (l Layout) prepareLock(h Dir) error {
	if !Present(h.RunDir()) {
		if err := l.Prepare(h); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(h.LockFile(), os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = os.OpenFile(h.LockFile(), os.O_WRONLY|os.O_CREATE, 0o600)
	}
	if op.IsDenied(err) {
		return err
	}
	_ = file.Close() // taking the lock reports any other failure
	return nil
}

// IsServed reports whether a daemon has the lock. It writes nothing.
func (l Layout) IsServed() bool {
	return strings.HasSuffix(string(l.Holding()), Serving) && IsLocked(l.Home().LockFile())
}

// IsLocked reports whether a process holds the lock of a file or a folder.
func IsLocked(path string) bool {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

// Serving ends what a daemon notes of its holding. While that has the lock but no socket, it is about to listen again,
// or to let go.
const Serving = "serving"

// NoteHolding only informs others, so a full disk must not fail here.
func (h Dir) NoteHolding(remark string) {
	_ = os.WriteFile(h.LockFile(), fmt.Append(nil, os.Getpid(), " ", time.Now().UnixNano(), " ", remark), 0o600)
}

// Holding identifies one holding of the lock.
type Holding string

// Holding returns the last holding of the lock.
func (l Layout) Holding() Holding { return l.Home().holding() }

func (h Dir) holding() Holding {
	data, _ := os.ReadFile(h.LockFile())
	return Holding(data)
}

// PID returns the id of the process that has it.
func (t Holding) PID() string {
	pid, _, _ := strings.Cut(string(t), " ")
	return pid
}

// LockWait paces the attempts to take the lock.
type LockWait struct {
	Layout Layout
	holder Holding
	since  time.Time
}

// Wait pauses, or fails once one holder has had the lock for too long.
func (w *LockWait) Wait(ctx context.Context) error {
	if holder := w.Layout.Holding(); holder != w.holder || w.since.IsZero() {
		w.holder, w.since = holder, time.Now()
	} else if time.Since(w.since) > LockPatience {
		return op.Failf(op.CodeBusy, "process %s has held the workspace's lock for %s; wait for it to finish, or stop it",
			holder.PID(), LockPatience)
	}
	return op.Pause(ctx, time.Millisecond+rand.N(20*time.Millisecond))
}

// Lock waits for the lock. While another has it, meanwhile may end the wait with an error.
func (l Layout) Lock(ctx context.Context, meanwhile func() error) (*flock.Flock, error) {
	for wait := (LockWait{Layout: l}); ; {
		if lock, err := l.TryLock(); lock != nil || err != nil {
			return lock, err
		}
		if err := meanwhile(); err != nil {
			return nil, err
		}
		if err := wait.Wait(ctx); err != nil {
			return nil, err
		}
	}
}

// WhileLocked runs work under the lock, unless check fails while it waits, or once it has it.
func (l Layout) WhileLocked(ctx context.Context, check, work func() error) error {
	lock, err := l.Lock(ctx, check)
	if err != nil {
		return err
	}
	if err = check(); err == nil {
		err = work()
	}
	return errors.Join(err, lock.Unlock())
}
