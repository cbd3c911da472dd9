// Package socket is the protocol between a command and its workspace's daemon.
package socket

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/wire"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
)

// A connection carries one request. The daemon speaks first, so that nothing is sent to one that is frozen
// and might act on it long after. It then sends an empty response each heartbeat, until the one that is done.
const (
	Heartbeat = time.Second
	Silence   = 5 * Heartbeat
)

// Request asks for one operation.
type Request struct {
	Operation string
	// ID stays the same when the request is retried.
	ID    ulid.ULID
	Agent string `cbor:",omitempty"`
	Input []byte
	// AllowSecret is the handle's.
	AllowSecret bool `cbor:",omitempty"`
	// Attended is set if someone will read its notices.
	Attended bool `cbor:",omitempty"`
	// Remote is set if its caller has only a token.
	Remote bool `cbor:",omitempty"`
	// Expects is checked by its first transaction.
	Expects op.Expectation `cbor:",omitzero"`
}

// Response is a heartbeat, or the end of a request.
type Response struct {
	// Strict is set in the first, by a daemon that refuses what it does not understand. Those of format 1 passed over it.
	Strict   bool         `cbor:",omitempty"`
	Done     bool         `cbor:",omitempty"`
	Output   []byte       `cbor:",omitempty"`
	Error    *op.Error    `cbor:",omitempty"`
	Notices  []string     `cbor:",omitempty"`
	Progress *op.Progress `cbor:",omitempty"`
}

// ErrNoDaemon says that none answers.
var ErrNoDaemon = op.Failf(op.CodeNoDaemon, "this needs the workspace's daemon; start it with awp up")

// ErrOlderDaemon says that it does not understand the request.
var ErrOlderDaemon = op.Failf(op.CodeNewerRelease,
	"the daemon is from another release of awp, and may not understand this command; restart it with awp down and awp up")

// isForAnyDaemon reports whether a request means the same to every release.
func (req Request) isForAnyDaemon() bool { return req.Operation == "daemon" || req.Operation == "down" }

// A Conn carries one request, over the socket or through pipes.
type Conn interface {
	io.ReadWriteCloser
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}

// FileName is the socket's, in the home's run folder.
const FileName = "socket"

func withSocketPath(l home.Layout, use func(path string) error) error {
	const longest = 100
	if path := filepath.Join(l.RunDir(), FileName); len(path) <= longest {
		return use(path)
	}
	return filesys.WithShortPath(l.RunDir(), func(dir string) error { return use(filepath.Join(dir, FileName)) })
}

// Listen replaces any socket that a killed daemon left. The caller holds the lock.
func Listen(l home.Layout) (listener *net.UnixListener, err error) {
	err = withSocketPath(l, func(path string) error {
		_ = os.Remove(path)
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // a short path does not last
	return listener, err
}

func dialSocket(ctx context.Context, l home.Layout) (conn Conn, err error) {
	err = withSocketPath(l, func(path string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	return conn, err
}

// IsDenied reports whether this process is in a sandbox that denies it sockets.
func IsDenied(ctx context.Context, l home.Layout) bool {
	conn, err := dialSocket(ctx, l)
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, syscall.EPERM)
}

// ErrNoPipes says that a daemon runs, which neither the socket nor pipes can reach.
var ErrNoPipes = op.Sandboxed("reach the daemon, since it cannot make pipes in " + home.PipePath + " either")

// Ask returns ErrNoDaemon if there is none, or it went away before it had answered.
func Ask(ctx context.Context, w *op.Handle, req Request) (res Response, err error) {
	conn, err := dialSocket(ctx, home.Of(w))
	if errors.Is(err, syscall.EPERM) {
		conn, err = dialPipes(ctx, home.Of(w))
		if op.IsDenied(err) || errors.Is(err, errors.ErrUnsupported) {
			return res, ErrNoPipes
		}
	}
	if err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		res, err = converse(w, conn, req)
	}
	switch {
	case err == nil, errors.Is(err, ErrOlderDaemon):
		return res, err
	case ctx.Err() != nil:
		return res, ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		pid := home.Of(w).Holding().PID()
		return res, op.Failf(op.CodeFrozen,
			"the daemon (process %s) has not answered for %s; if it is stuck, run kill -9 %s, which loses nothing", pid, Silence, pid)
	}
	return res, ErrNoDaemon
}

func converse(w *op.Handle, conn Conn, req Request) (res Response, err error) {
	decoder := wire.Decoder.NewDecoder(PatientReader{conn})
	if err := decoder.Decode(&res); err != nil {
		return res, err
	} else if !res.Strict && !req.isForAnyDaemon() {
		return res, ErrOlderDaemon
	}
	err = errors.Join(conn.SetWriteDeadline(time.Now().Add(Silence)), wire.Encoder.NewEncoder(conn).Encode(req))
	for err == nil && !res.Done {
		res.Progress = nil
		if err = decoder.Decode(&res); res.Progress != nil {
			w.Report(*res.Progress)
		}
	}
	return res, err
}

// PatientReader fails only after a silence.
type PatientReader struct{ Conn }

// Read implements [io.Reader].
func (r PatientReader) Read(p []byte) (int, error) {
	if err := r.SetReadDeadline(time.Now().Add(Silence)); err != nil {
		return 0, err
	}
	return r.Conn.Read(p)
}

// IsUnknownField reports whether a decoder has met a field of a later release.
func IsUnknownField(err error) bool {
	_, is := errors.AsType[*cbor.UnknownFieldError](err)
	return is
}
