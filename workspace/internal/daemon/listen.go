package daemon

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	gosync "sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/wire"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/socket"
)

func (d *daemon) accept(ctx context.Context, listener net.Listener, tasks *gosync.WaitGroup) {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			tasks.Go(func() { d.answer(ctx, conn, false) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			_ = op.Pause(ctx, 10*time.Millisecond) // as when descriptors run out
		}
	}
}

// keepListening answers until ctx ends, and makes the socket anew whenever it, or its whole folder, has been deleted.
func (d *daemon) keepListening(ctx context.Context, listener net.Listener, tasks *gosync.WaitGroup) {
	path := filepath.Join(d.home.RunDir(), socket.FileName)
	own, _ := os.Lstat(path) // without it, the first look makes a new one
	first := listener
	tasks.Go(func() { d.accept(ctx, first, tasks) })
	for wasLost := false; op.Pause(ctx, socket.Heartbeat/4) == nil; {
		now, err := os.Lstat(path)
		isLost := err != nil || !os.SameFile(own, now) || !home.Present(d.home.LockFile())
		// It takes two looks, so that an rm -r of the whole workspace can finish first.
		mends := isLost && wasLost && d.InPlace() && d.keepLock()
		if wasLost = isLost; !mends {
			continue
		}
		_ = os.RemoveAll(path)
		next, err := socket.Listen(d.replica.Layout)
		if d.replica.LogFailure("listen again", err); err == nil {
			_ = listener.Close()
			own, _ = os.Lstat(path)
			listener = next
			tasks.Go(func() { d.accept(ctx, next, tasks) })
		}
	}
	if d.InPlace() {
		_ = os.Remove(path)
	}
	_ = listener.Close()
}

func (d *daemon) RunDirectly(ctx context.Context, name string, run func(*replica.Job) error) (ran bool, err error) {
	if !d.direct.TryRLock() {
		return false, nil
	}
	defer d.direct.RUnlock()
	d.Asked()
	started := time.Now()
	var failure *op.Error
	if err = run(d.replica.NewJob(ctx)); err != nil {
		failure = op.ErrorOf(err)
	}
	d.monitor.count(name, failure, time.Since(started))
	return true, err
}

// takeTurn has a retry wait until the earlier try has ended, so that it finds what that did.
func (d *daemon) takeTurn(id ulid.ULID) (end func()) {
	ended := make(chan struct{})
	for {
		earlier, isRunning := d.running.LoadOrStore(id, ended)
		if !isRunning {
			return func() { d.running.Delete(id); close(ended) }
		}
		<-earlier.(chan struct{})
	}
}

func (d *daemon) perform(ctx context.Context, req socket.Request, isSandboxed bool) socket.Response {
	defer d.takeTurn(req.ID)()
	started, job := time.Now(), d.replica.NewJob(ctx)
	job.IsSandboxed = isSandboxed
	res := job.Run(req)
	res.Notices = append(res.Notices, d.replica.TakeNotices(req)...)
	d.monitor.count(req.Operation, res.Error, time.Since(started))
	return res
}

// answer serves one connection.
func (d *daemon) answer(ctx context.Context, conn socket.Conn, isSandboxed bool) {
	defer conn.Close()
	send := func(res socket.Response) error {
		return errors.Join(conn.SetWriteDeadline(time.Now().Add(socket.Silence)), wire.Encoder.NewEncoder(conn).Encode(res))
	}
	var req socket.Request
	if send(socket.Response{Strict: true}) != nil {
		return
	}
	if err := wire.Strict.NewDecoder(socket.PatientReader{Conn: conn}).Decode(&req); err != nil {
		if socket.IsUnknownField(err) {
			_ = send(socket.Response{Done: true, Error: socket.ErrOlderDaemon})
		}
		return
	}
	if d.mustMove() { // first, so that no command returns while git clean could still take the journal
		d.stop(errMoving)
		return
	}
	jobCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan socket.Response)
	go func() { done <- d.perform(jobCtx, req, isSandboxed) }()
	for beat := time.Tick(socket.Heartbeat); ; {
		d.Asked()
		select {
		case <-beat:
			if send(socket.Response{Progress: d.progress.Swap(nil)}) != nil {
				cancel()
			}
		case res := <-done:
			if res.Error == nil || ctx.Err() == nil { // else the caller does better to start over without us
				_ = send(res)
			}
			return
		}
	}
}
