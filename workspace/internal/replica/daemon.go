package replica

import (
	"context"
	"errors"
	"fmt"
	"os"
	gosync "sync"
	"time"

	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
)

// daemon is what operations need of the process that keeps a replica open.
type daemon interface {
	Info() DaemonInfo
	// Asked puts off its end for being idle, and Keep does so for good.
	Asked()
	Keep()
	Stop()
	// InPlace is false once its workspace has been deleted or moved.
	InPlace() bool
	ServeMetrics(address string) error
	// RunDirectly runs an operation for a caller in its own process, unless it is stopping.
	RunDirectly(ctx context.Context, name string, run func(*Job) error) (ran bool, err error)
}

// DaemonInfo describes a running daemon.
type DaemonInfo struct {
	PID int `json:"pid"`
	// Program is the file that it was started from, and Build is how that file then was.
	Program string `json:"program,omitempty"`
	Build   string `json:"build,omitempty"`
}

// BuildOf returns what changes when a program's file is replaced.
func BuildOf(program string) string {
	info, err := os.Stat(program)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d bytes, %s", info.Size(), info.ModTime().UTC().Format(time.RFC3339Nano))
}

var daemonStep = Define("daemon", op.NeedsDaemon, func(j *Job, _ op.None) (*DaemonInfo, error) {
	return new(j.Replica.Daemon.Info()), nil
})

// DaemonOp returns the workspace's daemon, or nil if none is running.
var DaemonOp = op.Declare("daemon", op.Reads, func(ctx context.Context, w *op.Handle, _ op.None) (*DaemonInfo, error) {
	info, err := daemonStep.Call(ctx, w.AsFirst(), op.None{})
	if op.HasCode(err, op.CodeNoDaemon) {
		return nil, nil
	}
	return info, err
})

var downStep = Define("down", op.Writes|op.NeedsDaemon|op.Unsandboxed, func(j *Job, _ op.None) (*DaemonInfo, error) {
	j.Replica.Daemon.Stop()
	return new(j.Replica.Daemon.Info()), nil
})

// DownOp stops the daemon, and returns once it has let go of the workspace. The result is nil if none was running.
var DownOp = op.Declare("down", op.Writes,
	func(ctx context.Context, w *op.Handle, _ op.None) (_ *DaemonInfo, err error) {
		held := home.Of(w).Holding()
		info, err := downStep.Call(ctx, w.AsFirst(), op.None{})
		if op.HasCode(err, op.CodeNoDaemon) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		for wait := (home.LockWait{Layout: home.Of(w)}); home.Of(w).Holding() == held && err == nil; err = wait.Wait(ctx) {
			if lock, err := home.Of(w).TryLock(); lock != nil {
				return info, lock.Unlock()
			} else if err != nil {
				return nil, err
			}
		}
		return info, err
	}).
	Command("down", "Stop the daemon; every command still works without it")

// WithoutDaemon runs work under the lock, stopping a daemon that has it.
func WithoutDaemon(ctx context.Context, w *op.Handle, work func() error) error {
	lock, err := home.Of(w).Lock(ctx, func() error {
		_, err := DownOp.Call(ctx, w, op.None{})
		return err
	})
	if err != nil {
		return err
	}
	return errors.Join(work(), lock.Unlock())
}

// OwnDaemons are those that run in this process, by folder.
var OwnDaemons gosync.Map

// DefineDirect is [Define] for an operation that spares a daemon of this process the socket and the encoding.
// It is only for one that waits for nothing but the disk, and has no notices.
func DefineDirect[In, Out any](name string, t op.Traits, run func(*Job, In) (Out, error)) *op.Operation[In, Out] {
	o := Define(name, t, run)
	return op.Declare(name, t, func(ctx context.Context, w *op.Handle, in In) (out Out, err error) {
		if d, runs := OwnDaemons.Load(w.Root); runs && ctx.Err() == nil {
			ran, err := d.(daemon).RunDirectly(ctx, name, func(j *Job) (err error) {
				j.ID, j.AllowSecret, j.IsRemote = requestID(ctx, w, name, t), w.AllowSecret, op.IsRemote(ctx)
				if err := j.actAs(w.Agent); err != nil {
					return err
				}
				out, err = run(j, in)
				return err
			})
			if ran {
				return out, err
			}
		}
		return o.Call(ctx, w, in)
	})
}

// KeepDaemonOp keeps the daemon from leaving for want of requests. It returns nil when that is told to stop, and fails
// with [CodeNoDaemon] if there is none, or it dies.
var KeepDaemonOp = Define("daemon.keep", op.NeedsDaemon, func(j *Job, _ op.None) (op.None, error) {
	<-j.Ctx.Done()
	return op.None{}, nil
})
