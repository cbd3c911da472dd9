package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/wire"
)

// A connection carries one request. The daemon speaks first, so that nothing is sent to one that is frozen
// and might act on it long after. It then sends an empty response each heartbeat, until the one that is done.
const (
	heartbeat = time.Second
	silence   = 5 * heartbeat
)

type request struct {
	Operation string
	// ID stays the same when the request is retried.
	ID    ulid.ULID
	Agent string `cbor:",omitempty"`
	Input []byte
	// AllowSecret is the handle's.
	AllowSecret bool `cbor:",omitempty"`
	// Attended is set if someone will read its notices.
	Attended bool `cbor:",omitempty"`
}

func newID() ulid.ULID { return ulid.MustNew(ulid.Now(), rand.Reader) }

type response struct {
	// Strict is set in the first, by a daemon that refuses what it does not understand. Those of format 1 passed over it.
	Strict   bool      `cbor:",omitempty"`
	Done     bool      `cbor:",omitempty"`
	Output   []byte    `cbor:",omitempty"`
	Error    *Error    `cbor:",omitempty"`
	Notices  []string  `cbor:",omitempty"`
	Progress *Progress `cbor:",omitempty"`
}

var errNoDaemon = failf(CodeNoDaemon, "this needs the workspace's daemon; start it with awp up")

var errOlderDaemon = failf(CodeNewerRelease, "the daemon is of another release, and may not do what this one asks; restart it with awp down and awp up")

// isForAnyDaemon reports whether a request means the same to every release.
func (req request) isForAnyDaemon() bool { return req.Operation == "daemon" || req.Operation == "down" }

const socketName = "socket"

func (l layout) withSocketPath(use func(path string) error) error {
	const longest = 100
	if path := filepath.Join(l.runDir(), socketName); len(path) <= longest {
		return use(path)
	}
	return filesys.WithShortPath(l.runDir(), func(dir string) error { return use(filepath.Join(dir, socketName)) })
}

// listen replaces any socket that a killed daemon left. The caller holds the lock.
func (l layout) listen() (listener *net.UnixListener, err error) {
	err = l.withSocketPath(func(path string) error {
		_ = os.Remove(path)
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		return err
	})
	if err == nil {
		listener.SetUnlinkOnClose(false) // a short path does not last
	}
	return listener, err
}

func (d *daemon) accept(ctx context.Context, listener net.Listener, tasks *sync.WaitGroup) {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			tasks.Go(func() { d.answer(ctx, conn) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			_ = pause(ctx, 10*time.Millisecond) // as when descriptors run out
		}
	}
}

// keepListening answers until ctx ends, and makes the socket anew whenever it, or its whole folder, has been deleted.
func (d *daemon) keepListening(ctx context.Context, listener net.Listener, tasks *sync.WaitGroup) {
	socket := filepath.Join(d.home.runDir(), socketName)
	own, _ := os.Lstat(socket) // without it, the first look makes a new one
	first := listener
	tasks.Go(func() { d.accept(ctx, first, tasks) })
	for wasLost := false; pause(ctx, heartbeat/4) == nil; {
		now, err := os.Lstat(socket)
		isLost := err != nil || !os.SameFile(own, now) || !present(d.home.lockFile())
		// It takes two looks, so that an rm -r of the whole workspace can finish first.
		mends := isLost && wasLost && d.inPlace() && d.keepLock()
		if wasLost = isLost; !mends {
			continue
		}
		_ = os.RemoveAll(socket)
		next, err := d.listen()
		if d.report("listen again", err); err == nil {
			_ = listener.Close()
			own, _ = os.Lstat(socket)
			listener = next
			tasks.Go(func() { d.accept(ctx, next, tasks) })
		}
	}
	if d.inPlace() {
		_ = os.Remove(socket)
	}
	_ = listener.Close()
}

// ownDaemons are those that run in this process, by folder.
var ownDaemons sync.Map

// callDirectly is [operation.call], but spares a daemon of this process the socket and the encoding.
// It is only for an operation that waits for nothing but the disk, and has no notices.
func (op operation[In, Out]) callDirectly(ctx context.Context, w *Workspace, in In) (out Out, err error) {
	found, _ := ownDaemons.Load(w.root)
	d, runs := found.(*daemon)
	if !runs || ctx.Err() != nil || !d.direct.TryRLock() {
		return op.call(ctx, w, in)
	}
	defer d.direct.RUnlock()
	d.asked()
	started, j := time.Now(), &job{replica: d.replica, daemon: d, ctx: ctx, id: newID(), allowSecret: w.AllowSecret}
	if err = j.actAs(w.Agent); err == nil {
		out, err = op.run(j, in)
	}
	var failure *Error
	if err != nil {
		failure = ErrorOf(err)
		err = failure
	}
	d.monitor.count(op.name, failure, time.Since(started))
	return out, err
}

func (d *daemon) perform(ctx context.Context, req request) response {
	started := time.Now()
	res := (&job{replica: d.replica, daemon: d, ctx: ctx}).run(req)
	res.Notices = append(res.Notices, d.untold(req)...)
	d.monitor.count(req.Operation, res.Error, time.Since(started))
	return res
}

// askDaemon returns errNoDaemon if there is none, or it went away before it had answered.
func (w *Workspace) askDaemon(ctx context.Context, req request) (res response, err error) {
	var conn net.Conn
	err = w.withSocketPath(func(path string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	if err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		res, err = w.converse(conn, req)
	}
	switch {
	case err == nil, errors.Is(err, errOlderDaemon):
		return res, err
	case ctx.Err() != nil:
		return res, ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		pid := w.tenure().pid()
		return res, failf(CodeFrozen, "the daemon (process %s) has not answered for %s; if it is stuck, kill -9 %s loses nothing", pid, silence, pid)
	}
	return res, errNoDaemon
}

func (w *Workspace) converse(conn net.Conn, req request) (res response, err error) {
	decoder := wire.Decoder.NewDecoder(patientReader{conn})
	if err := decoder.Decode(&res); err != nil {
		return res, err
	} else if !res.Strict && !req.isForAnyDaemon() {
		return res, errOlderDaemon
	}
	err = errors.Join(conn.SetWriteDeadline(time.Now().Add(silence)), wire.Encoder.NewEncoder(conn).Encode(req))
	for err == nil && !res.Done {
		res.Progress = nil
		if err = decoder.Decode(&res); res.Progress != nil {
			w.progress(*res.Progress)
		}
	}
	return res, err
}

// patientReader fails only after a silence.
type patientReader struct{ net.Conn }

func (r patientReader) Read(p []byte) (int, error) {
	if err := r.SetReadDeadline(time.Now().Add(silence)); err != nil {
		return 0, err
	}
	return r.Conn.Read(p)
}

// answer serves one connection.
func (d *daemon) answer(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	send := func(res response) error {
		return errors.Join(conn.SetWriteDeadline(time.Now().Add(silence)), wire.Encoder.NewEncoder(conn).Encode(res))
	}
	var req request
	if send(response{Strict: true}) != nil {
		return
	}
	if err := wire.Strict.NewDecoder(patientReader{conn}).Decode(&req); err != nil {
		if isUnknownField(err) {
			_ = send(response{Done: true, Error: errOlderDaemon})
		}
		return
	}
	if d.mustMove() { // first, so that no command returns while git clean could still take the journal
		d.stop(errMoving)
		return
	}
	jobCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan response)
	go func() { done <- d.perform(jobCtx, req) }()
	for beat := time.Tick(heartbeat); ; {
		d.asked()
		select {
		case <-beat:
			if send(response{Progress: d.progress.Swap(nil)}) != nil {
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
