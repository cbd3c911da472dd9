package workspace

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// lockPatience is how long one holder may keep others waiting. A queue that moves may take longer.
const lockPatience = 20 * time.Second

// tryLock returns the lock on the replica, or nil if another process has it. It also takes the home to where it belongs.
func (l layout) tryLock() (*flock.Flock, error) {
	h := l.home()
	if !present(h.runDir()) {
		if err := l.prepare(h); err != nil {
			return nil, err
		}
	}
	lock := flock.New(h.lockFile())
	if won, err := lock.TryLock(); l.home() != h { // the last holder has moved it
		return nil, lock.Close()
	} else if !won {
		return nil, err
	}
	h.noteTenure("")
	lock, err := l.moveHome(h, lock)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return lock, nil
}

// serving ends the tenure of a daemon. While that has the lock but no socket, it is about to listen again, or to let go.
const serving = "serving"

// noteTenure only informs others, so a full disk must not fail here.
func (h home) noteTenure(remark string) {
	_ = os.WriteFile(h.lockFile(), fmt.Append(nil, os.Getpid(), " ", time.Now().UnixNano(), " ", remark), 0o600)
}

// tenure identifies one holding of the lock.
type tenure string

func (l layout) tenure() tenure { return l.home().tenure() }

func (h home) tenure() tenure {
	data, _ := os.ReadFile(h.lockFile())
	return tenure(data)
}

func (t tenure) pid() string {
	pid, _, _ := strings.Cut(string(t), " ")
	return pid
}

// lockWait paces the attempts to take the lock.
type lockWait struct {
	layout
	holder tenure
	since  time.Time
}

func (w *lockWait) wait(ctx context.Context) error {
	if holder := w.tenure(); holder != w.holder || w.since.IsZero() {
		w.holder, w.since = holder, time.Now()
	} else if time.Since(w.since) > lockPatience {
		return failf(CodeBusy, "process %s has held the workspace's lock for %s; wait for it to finish, or stop it", holder.pid(), lockPatience)
	}
	return pause(ctx, time.Millisecond+rand.N(20*time.Millisecond))
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// lock waits for the lock. While another has it, meanwhile may end the wait with an error.
func (l layout) lock(ctx context.Context, meanwhile func() error) (*flock.Flock, error) {
	for wait := (lockWait{layout: l}); ; {
		if lock, err := l.tryLock(); lock != nil || err != nil {
			return lock, err
		}
		if err := meanwhile(); err != nil {
			return nil, err
		}
		if err := wait.wait(ctx); err != nil {
			return nil, err
		}
	}
}
