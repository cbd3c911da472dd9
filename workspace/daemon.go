package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	gosync "sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/awp/awp/sync"
)

// daemon is a replica that stays open.
type daemon struct {
	*replica
	network network
	monitor *monitor
	// serving is held while the endpoints change.
	serving gosync.Mutex
	stop    context.CancelCauseFunc
	// held is its lock. folder is the workspace's, and anchor its replica's, which is kept open so that no other takes its inode.
	// If either path has another, or none, the workspace is gone.
	held   *flock.Flock
	folder os.FileInfo
	anchor *os.File
	// home is the one that it serves from, and proper where that belonged at its start. moves is set if it has stopped to go there.
	home, proper home
	moves        bool
	info         DaemonInfo
	progress     atomic.Pointer[Progress]
	// idleAfter is 0 for a daemon that stays, and lastAsked is when it last had a request. Both are in nanoseconds.
	idleAfter, lastAsked atomic.Int64
	// lastFiled is when it last stored a WAP record, in nanoseconds.
	lastFiled atomic.Int64
	// direct is read-locked by each request that skips the socket, and locked for good when the daemon stops.
	direct gosync.RWMutex
}

var (
	errStopped = errors.New("asked to stop")
	errIdle    = errors.New("nothing has asked for it")
	errMoving  = errors.New("the keys and the journal belong elsewhere now")
	errDeleted = errors.New("the workspace was deleted or moved")
)

// ServeOptions configure [Workspace.Serve].
type ServeOptions struct {
	// Log, if set, hears of trouble that no caller is waiting for.
	Log *slog.Logger
	// Ready, if set, is called once other processes can use the daemon.
	Ready func()
	// IdleAfter, if set, ends the daemon once it has had no request for this long, unless [Workspace.Up] or an invitation keeps it.
	IdleAfter time.Duration
}

// Serve runs the workspace's daemon: it answers operations, journals saves as they happen, and keeps in step
// with the swarm. It returns nil when ctx ends, on [Workspace.Down], or when the workspace is deleted.
// If a daemon is already running, it fails with [CodeBusy].
func (w *Workspace) Serve(ctx context.Context, o ServeOptions) (err error) {
	defer classify(&err)
	if err := w.mustExist(); err != nil {
		return err
	}
	lock, err := w.lock(ctx, func() error {
		running, err := w.Daemon(ctx)
		if running != nil {
			return failf(CodeBusy, "a daemon is already running here (process %d); awp down stops it", running.PID)
		}
		return err
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	for {
		d := &daemon{info: DaemonInfo{PID: os.Getpid()}, held: lock, home: w.home(), proper: w.properHome()}
		err := d.serveUnder(ctx, w, o)
		if lock = d.held; err != nil || !d.moves {
			return err
		}
		if lock, err = w.moveHome(d.home, lock); err != nil {
			return err
		}
		o.Ready, o.IdleAfter = nil, time.Duration(d.idleAfter.Load())
	}
}

func (d *daemon) serveUnder(ctx context.Context, w *Workspace, o ServeOptions) (err error) {
	d.info.Program, _ = os.Executable()
	d.info.Build = buildOf(d.info.Program)
	d.idleAfter.Store(int64(o.IdleAfter))
	if d.folder, err = os.Stat(w.root); err != nil {
		return err
	}
	if d.replica, err = w.open(); err != nil {
		return err
	}
	d.onProgress = func(p Progress) { d.progress.Store(&p) }
	if o.Log != nil {
		d.log = o.Log
	}
	var listener net.Listener
	if d.anchor, err = os.Open(string(d.dir)); err == nil {
		defer d.anchor.Close()
		listener, err = w.listen()
	}
	if err == nil {
		err = d.run(ctx, listener, o.Ready)
	}
	if closeErr := d.close(); d.inPlace() {
		err = errors.Join(err, closeErr)
	}
	return err
}

// mustMove reports whether its home has come to belong elsewhere, as after git init.
func (d *daemon) mustMove() bool { return d.properHome() != d.proper && d.inPlace() }

func (d *daemon) run(ctx context.Context, listener net.Listener, ready func()) error {
	ctx, d.stop = context.WithCancelCause(ctx)
	defer d.stop(nil)
	d.report("declare the hub", d.redeclare())
	_, err := d.connect(ctx, false)
	d.report("join the swarm", err)
	d.monitor = newMonitor(ctx, d)
	d.report("serve metrics", d.monitor.listen(d.currentSettings().Metrics))

	var tasks gosync.WaitGroup
	tasks.Go(func() { d.watch(ctx) })
	tasks.Go(func() { d.project(ctx) })
	tasks.Go(func() { d.attendMail(ctx) })
	tasks.Go(func() { d.followRoster(ctx) })
	tasks.Go(func() { d.keepListening(ctx, listener, &tasks) })
	d.home.noteTenure(serving)
	ownDaemons.Store(d.root, d)
	d.log.Info("started", "pid", os.Getpid())
	if ready != nil {
		ready()
	}

	d.asked()
	d.supervise(ctx)
	d.log.Info("stopping", "cause", context.Cause(ctx))
	d.moves = errors.Is(context.Cause(ctx), errMoving)
	ownDaemons.Delete(d.root)
	d.direct.Lock()
	tasks.Wait()
	d.monitor.close()
	d.sendLast()
	d.network.close()
	if !d.inPlace() {
		return nil
	}
	return d.store.Err()
}

// sendLast journals the saves that the watcher had not come to, and gives them a moment to reach the hub.
func (d *daemon) sendLast() {
	if !d.inPlace() || d.store.Err() != nil {
		return
	}
	_, err := d.refresh()
	d.report("capture saves", err)
	if node, _ := d.network.current(); node != nil && node.Host == nil && sync.Unsent(d.store) > 0 {
		node.Linger(context.Background())
	}
}

func (d *daemon) supervise(ctx context.Context) {
	for tick := time.Tick(time.Second); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-d.store.Failed():
			d.stop(d.store.Err())
		case <-tick:
			if !d.inPlace() {
				d.stop(errDeleted)
			} else if d.mustMove() {
				d.stop(errMoving)
			} else if limit := d.idleAfter.Load(); limit > 0 && time.Now().UnixNano()-d.lastAsked.Load() > limit && !d.isAnswering() {
				d.stop(errIdle)
			}
		}
	}
}

func (d *daemon) asked() { d.lastAsked.Store(time.Now().UnixNano()) }

func (d *daemon) inPlace() bool {
	own, _ := d.anchor.Stat() // without it, nothing is the same
	replica, replicaErr := os.Stat(string(d.dir))
	folder, folderErr := os.Stat(d.root)
	return replicaErr == nil && folderErr == nil && os.SameFile(replica, own) && os.SameFile(folder, d.folder) && present(d.dir.settingsFile())
}

// keepLock takes the lock again if its file has been deleted, and reports whether it has it. Meanwhile pebble's own lock keeps others out.
func (d *daemon) keepLock() bool {
	own, _ := d.held.Stat()
	if now, err := os.Stat(d.home.lockFile()); err == nil && os.SameFile(own, now) {
		return true
	}
	lock := flock.New(d.home.lockFile())
	if makePrivateDir(d.home.runDir()) != nil {
		return false
	} else if won, _ := lock.TryLock(); !won { // a command has it, which lets go when it cannot open the store
		return false
	}
	_, d.held = d.held.Unlock(), lock
	d.home.noteTenure(serving)
	return true
}

func (d *daemon) report(what string, err error) {
	if err != nil {
		d.log.Warn(what, "cause", err)
	}
}

// project writes the files as events arrive.
func (d *daemon) project(ctx context.Context) {
	for {
		grown := d.store.Grown()
		if d.inPlace() {
			d.mu.Lock()
			_, err := d.directory.Write()
			err = cmp.Or(err, d.eraseLocked(), d.takeLetters(), d.tendLocked())
			d.mu.Unlock()
			d.report("write files", err)
		}
		select {
		case <-grown:
			d.awaitLull(ctx)
		case <-ctx.Done():
			return
		}
	}
}

// awaitLull keeps the files' fsyncs out of the way of a burst of attempts, each of which then has its file written once.
func (d *daemon) awaitLull(ctx context.Context) {
	const lull, longest = 10 * time.Millisecond, 250 * time.Millisecond
	for started := time.Now(); time.Since(time.Unix(0, d.lastFiled.Load())).Abs() < lull && time.Since(started) < longest; {
		if pause(ctx, lull) != nil {
			return
		}
	}
}

// DaemonInfo describes a running daemon.
type DaemonInfo struct {
	PID int `json:"pid"`
	// Program is the file that it was started from, and Build is how that file then was.
	Program string `json:"program,omitempty"`
	Build   string `json:"build,omitempty"`
}

func buildOf(program string) string {
	info, err := os.Stat(program)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d bytes, %s", info.Size(), info.ModTime().UTC().Format(time.RFC3339Nano))
}

var daemonOperation = define("daemon", needsDaemon, func(j *job, _ none) (*DaemonInfo, error) {
	return &j.daemon.info, nil
})

// Daemon returns the workspace's daemon, or nil if none is running.
func (w *Workspace) Daemon(ctx context.Context) (*DaemonInfo, error) {
	info, err := daemonOperation.call(ctx, w.asFirst(), none{})
	if hasCode(err, CodeNoDaemon) {
		return nil, nil
	}
	return info, err
}

var downOperation = define("down", needsDaemon, func(j *job, _ none) (*DaemonInfo, error) {
	j.daemon.stop(errStopped)
	return &j.daemon.info, nil
})

// Down stops the daemon, and returns once it has let go of the workspace. The result is nil if none was running.
func (w *Workspace) Down(ctx context.Context) (_ *DaemonInfo, err error) {
	defer classify(&err)
	held := w.tenure()
	info, err := downOperation.call(ctx, w.asFirst(), none{})
	if hasCode(err, CodeNoDaemon) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for wait := (lockWait{layout: w.layout}); w.tenure() == held && err == nil; err = wait.wait(ctx) {
		if lock, err := w.tryLock(); lock != nil {
			return info, lock.Unlock()
		} else if err != nil {
			return nil, err
		}
	}
	return info, err
}
