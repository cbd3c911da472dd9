//go:build unix

package socket

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/awp/awp/workspace/internal/home"
)

// A caller whose sandbox denies it the socket makes two named pipes in the workspace, which the daemon opens and
// removes. No pipe stays there, as a program that reads every file would hang at it.
const (
	toDaemon = ".in"
	toCaller = ".out"
	// unready is the second pipe's name until the caller has opened both.
	unready = ".new"
)

// pipes are one connection.
type pipes struct {
	from, to *os.File
	// first holds what was read while the caller waited for the daemon.
	first []byte
}

func (p *pipes) Read(into []byte) (int, error) {
	if n := copy(into, p.first); n > 0 {
		p.first = p.first[n:]
		return n, nil
	}
	return p.from.Read(into)
}

func (p *pipes) Write(data []byte) (int, error)     { return p.to.Write(data) }
func (p *pipes) SetReadDeadline(t time.Time) error  { return p.from.SetReadDeadline(t) }
func (p *pipes) SetWriteDeadline(t time.Time) error { return p.to.SetWriteDeadline(t) }
func (p *pipes) Close() error                       { return errors.Join(p.from.Close(), p.to.Close()) }

// openPipe opens nothing but a pipe that is in dir itself: the daemon must not write elsewhere for a sandboxed caller.
func openPipe(dir *os.File, name string, mode int) (*os.File, error) {
	var stat unix.Stat_t
	fd, err := unix.Openat(int(dir.Fd()), name, mode|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	} else if err := unix.Fstat(fd, &stat); err != nil || stat.Mode&unix.S_IFMT != unix.S_IFIFO {
		return nil, errors.Join(fs.ErrInvalid, unix.Close(fd))
	}
	return os.NewFile(uintptr(fd), name), nil
}

func openPipeDir(l home.Layout) (*os.File, error) {
	root, err := os.OpenRoot(l.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.OpenFile(home.PipePath, os.O_RDONLY|unix.O_DIRECTORY, 0)
}

// dialPipes returns once the daemon has spoken.
func dialPipes(ctx context.Context, l home.Layout) (Conn, error) {
	if !l.IsServed() {
		return nil, ErrNoDaemon
	} else if err := os.MkdirAll(l.PipeDir(), 0o700); err != nil {
		return nil, err
	}
	dir, err := openPipeDir(l)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	id := rand.Text()
	path := filepath.Join(l.PipeDir(), id)
	// Until the daemon has its ends, the caller holds those too, so that neither pipe counts as closed.
	var own, spare pipes
	defer func() {
		_, _, _ = os.Remove(path+toDaemon), os.Remove(path+unready), os.Remove(path+toCaller)
		_ = spare.Close()
	}()
	open := func(suffix string, reader, writer **os.File) (err error) {
		if err = unix.Mkfifo(path+suffix, 0o600); err == nil {
			*reader, err = openPipe(dir, id+suffix, unix.O_RDONLY)
		}
		if err == nil {
			*writer, err = openPipe(dir, id+suffix, unix.O_WRONLY)
		}
		return err
	}
	if err = errors.Join(open(toDaemon, &spare.from, &own.to), open(unready, &own.from, &spare.to)); err == nil {
		err = os.Rename(path+unready, path+toCaller)
	}
	if err == nil {
		err = own.awaitDaemon(ctx, l)
	}
	if err != nil {
		_ = own.Close()
		return nil, err
	}
	return &own, nil
}

func (p *pipes) awaitDaemon(ctx context.Context, l home.Layout) error {
	first := make([]byte, 1)
	for started := time.Now(); ctx.Err() == nil; {
		if err := p.SetReadDeadline(time.Now().Add(Heartbeat / 8)); err != nil {
			return err
		}
		_, err := p.from.Read(first)
		if !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(started) > Silence {
			p.first = first
			return err
		} else if !l.IsServed() {
			return ErrNoDaemon
		}
	}
	return ctx.Err()
}

// AcceptPipes returns a connection for each caller that waits.
func AcceptPipes(l home.Layout) (conns []Conn) {
	dir, err := openPipeDir(l)
	if err != nil {
		return nil // no caller has needed it
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		id, isWaiting := strings.CutSuffix(name, toCaller)
		if !isWaiting {
			continue
		}
		var p pipes
		if p.from, err = openPipe(dir, id+toDaemon, unix.O_RDONLY); err == nil {
			p.to, err = openPipe(dir, name, unix.O_WRONLY)
		}
		_, _ = unix.Unlinkat(int(dir.Fd()), id+toDaemon, 0), unix.Unlinkat(int(dir.Fd()), name, 0)
		if err != nil { // its caller has gone
			_ = p.Close()
			continue
		}
		conns = append(conns, &p)
	}
	return conns
}
