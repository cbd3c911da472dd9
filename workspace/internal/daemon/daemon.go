// Package daemon keeps a replica open, and runs its loops.
package daemon

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	gosync "sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/attempts"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/mail"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/socket"
)

// daemon is a replica that stays open.
type daemon struct {
	replica *replica.Replica
	monitor *monitor
	stop    context.CancelCauseFunc
	// held is its lock. folder is the workspace's, and anchor its replica's, which is kept open so that no other takes its
	// inode. If either path has another, or none, the workspace is gone.
	held   *flock.Flock
	folder os.FileInfo
	anchor *os.File
	// home is the one that it serves from, and proper where that belonged at its start. moves is set if it has stopped to
	// go there.
	home, proper home.Dir
	moves        bool
	info         replica.DaemonInfo
	progress     atomic.Pointer[op.Progress]
	// idleAfter is 0 for a daemon that stays, and lastAsked is when it last had a request. Both are in nanoseconds.
	idleAfter, lastAsked atomic.Int64
	// direct is read-locked by each request that skips the socket, and locked for good when the daemon stops.
	direct gosync.RWMutex
	// running has, by the id of each request that is at work, a channel that closes when it ends.
	running gosync.Map
}

var (
	errStopped = errors.New("asked to stop")
	errIdle    = errors.New("no command has needed the daemon for a while")
	errMoving  = errors.New("the keys and the journal are moving to another folder")
	errDeleted = errors.New("the workspace was deleted or moved")
)

// ServeOptions configure [Workspace.Serve].
type ServeOptions struct {
	// Log, if set, hears of trouble that no caller is waiting for.
	Log *slog.Logger
	// Ready, if set, is called once other processes can use the daemon.
	Ready func()
	// IdleAfter, if set, ends the daemon once it has had no request for this long, unless [Workspace.Up] or an invitation
	// keeps it.
	IdleAfter time.Duration
}

// ServeOp runs the workspace's daemon: it answers operations, journals saves as they happen, and keeps in step
// with the swarm. It returns nil when ctx ends, on [Workspace.Down], or when the workspace is deleted.
// If a daemon is already running, it fails with [CodeBusy].
var ServeOp = op.Declare("serve", op.Writes, func(ctx context.Context, w *op.Handle, o ServeOptions) (op.None, error) {
	return op.None{}, serveFolder(ctx, w, o)
})

func serveFolder(ctx context.Context, w *op.Handle, o ServeOptions) (err error) {
	if err := home.Of(w).MustExist(); err != nil {
		return err
	} else if socket.IsDenied(ctx, home.Of(w)) {
		return op.Sandboxed("start a daemon")
	}
	lock, err := home.Of(w).Lock(ctx, func() error {
		running, err := replica.DaemonOp.Call(ctx, w, op.None{})
		if running != nil {
			return op.Failf(op.CodeBusy, "a daemon is already running here (process %d); stop it with awp down", running.PID)
		}
		return err
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	for {
		d := &daemon{
			info: replica.DaemonInfo{PID: os.Getpid()}, held: lock, home: home.Of(w).Home(), proper: home.Of(w).ProperHome(),
		}
		err := d.serveUnder(ctx, w, o)
		if lock = d.held; err != nil || !d.moves {
			return err
		}
		if lock, err = home.Of(w).MoveHome(d.home, lock); err != nil {
			return err
		}
		o.Ready, o.IdleAfter = nil, time.Duration(d.idleAfter.Load())
	}
}

func (d *daemon) serveUnder(ctx context.Context, w *op.Handle, o ServeOptions) (err error) {
	d.info.Program, _ = os.Executable()
	d.info.Build = replica.BuildOf(d.info.Program)
	d.idleAfter.Store(int64(o.IdleAfter))
	if d.folder, err = os.Stat(w.Root); err != nil {
		return err
	}
	if d.replica, err = replica.Open(w); err != nil {
		return err
	}
	d.replica.ServeIn(d)
	d.replica.OnProgress = func(p op.Progress) { d.progress.Store(&p) }
	if o.Log != nil {
		d.replica.Log = o.Log
	}
	if d.anchor, err = os.Open(string(d.replica.Dir)); err != nil {
		return errors.Join(err, d.replica.Close())
	}
	defer d.anchor.Close()
	listener, err := socket.Listen(home.Of(w))
	if err != nil {
		return errors.Join(err, d.replica.Close())
	}
	err = d.run(ctx, listener, o.Ready)
	if closeErr := d.replica.Close(); d.InPlace() {
		return errors.Join(err, closeErr)
	}
	return err
}

// mustMove reports whether its home has come to belong elsewhere, as after git init.
func (d *daemon) mustMove() bool { return d.replica.Layout.ProperHome() != d.proper && d.InPlace() }

func (d *daemon) run(ctx context.Context, listener net.Listener, ready func()) error {
	ctx, d.stop = context.WithCancelCause(ctx)
	defer d.stop(nil)
	cluster.Enter(ctx, d.replica, cluster.Services{
		Witness: func(event journal.Hash) []byte { return attempts.Testify(d.replica, event) },
		Visited: func(ctx context.Context, frame []byte) ([]byte, error) { return mail.Visited(ctx, d.replica, frame) },
	})
	d.monitor = newMonitor(ctx, d)
	d.replica.LogFailure("serve metrics", d.monitor.listen(d.replica.Settings().Metrics))

	var tasks gosync.WaitGroup
	tasks.Go(func() { d.watch(ctx) })
	tasks.Go(func() { d.project(ctx) })
	tasks.Go(func() { mail.Attend(ctx, d.replica) })
	tasks.Go(func() { cluster.FollowRoster(ctx, d.replica) })
	tasks.Go(func() { cluster.SeeOffAbsentees(ctx, d.replica) })
	tasks.Go(func() { d.keepListening(ctx, listener, &tasks) })
	tasks.Go(func() { d.answerPipes(ctx, &tasks) })
	d.home.NoteHolding(home.Serving)
	replica.OwnDaemons.Store(d.replica.Layout.Root, d)
	d.replica.Log.Info("started", "pid", os.Getpid())
	if ready != nil {
		ready()
	}

	d.Asked()
	d.supervise(ctx)
	d.replica.Log.Info("stopping", "cause", context.Cause(ctx))
	d.moves = errors.Is(context.Cause(ctx), errMoving)
	replica.OwnDaemons.Delete(d.replica.Layout.Root)
	d.direct.Lock()
	tasks.Wait()
	d.monitor.close()
	d.sendLast()
	cluster.Disconnect(d.replica)
	if !d.InPlace() {
		return nil
	}
	return d.replica.Store.Err()
}

// sendLast journals the saves that the watcher had not come to, and gives them a moment to reach the hub.
func (d *daemon) sendLast() {
	if !d.InPlace() || d.replica.Store.Err() != nil {
		return
	}
	_, err := d.replica.Refresh()
	d.replica.LogFailure("capture saves", err)
	cluster.Linger(d.replica)
}

func (d *daemon) supervise(ctx context.Context) {
	for tick := time.Tick(time.Second); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-d.replica.Store.Failed():
			d.stop(d.replica.Store.Err())
		case <-tick:
			if !d.InPlace() {
				d.stop(errDeleted)
			} else if d.mustMove() {
				d.stop(errMoving)
			} else if limit := d.idleAfter.Load(); limit > 0 && time.Now().UnixNano()-d.lastAsked.Load() > limit &&
				!mail.IsAnswering(d.replica) {
				d.stop(errIdle)
			}
		}
	}
}

func (d *daemon) Info() replica.DaemonInfo { return d.info }

func (d *daemon) Keep() { d.idleAfter.Store(0) }

func (d *daemon) Stop() { d.stop(errStopped) }

func (d *daemon) ServeMetrics(address string) error { return d.monitor.listen(address) }

func (d *daemon) Asked() { d.lastAsked.Store(time.Now().UnixNano()) }

func (d *daemon) InPlace() bool {
	own, _ := d.anchor.Stat() // without it, nothing is the same
	replica, replicaErr := os.Stat(string(d.replica.Dir))
	folder, folderErr := os.Stat(d.replica.Layout.Root)
	return replicaErr == nil && folderErr == nil && os.SameFile(replica, own) && os.SameFile(folder, d.folder) &&
		home.Present(d.replica.Dir.SettingsFile())
}

// keepLock takes the lock again if its file has been deleted, and reports whether it has it. Meanwhile pebble's own
// lock keeps others out.
func (d *daemon) keepLock() bool {
	own, _ := d.held.Stat()
	if now, err := os.Stat(d.home.LockFile()); err == nil && os.SameFile(own, now) {
		return true
	}
	lock := flock.New(d.home.LockFile())
	if home.MakePrivateDir(d.home.RunDir()) != nil {
		return false
	} else if won, _ := lock.TryLock(); !won { // a command has it, which lets go when it cannot open the store
		return false
	}
	_, d.held = d.held.Unlock(), lock
	d.home.NoteHolding(home.Serving)
	return true
}

// project writes the files as events arrive.
func (d *daemon) project(ctx context.Context) {
	for {
		grown := d.replica.Store.Grown()
		if d.InPlace() {
			d.replica.LogFailure("write files", d.replica.Maintain(func(tx *replica.Txn) error {
				return errors.Join(tx.Flush(), tx.Erase(), mail.TakeLetters(tx), tx.Upkeep()) // none waits for another's cure
			}))
		}
		select {
		case <-grown:
			attempts.AwaitLull(ctx, d.replica)
		case <-ctx.Done():
			return
		}
	}
}
