package op

import (
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/oklog/ulid/v2"
)

// Handle is a handle on a workspace's folder.
type Handle struct {
	// Root is the folder's absolute path.
	Root string
	// Agent, if set, is the name or DID of the replica's agent that acts. By default that is its first.
	Agent string
	// AllowSecret lets operations share text that looks like a credential. Otherwise they fail with [CodeSecret].
	AllowSecret bool
	// Notify, if set, hears what a user should know besides an operation's result.
	Notify func(notice string)
	// Progress, if set, hears how far a long operation has come.
	Progress func(Progress)

	// Disk, if set, holds the store in place of the real one, so that a test can cut its power.
	Disk vfs.FS
	// Clock, if set, takes the place of the real one, for all that is recorded or judged by the time.
	Clock func() time.Time
	// IsBrief is set while it has the replica open for one operation, and IsReadOnly if that must write nothing.
	IsBrief, IsReadOnly bool
}

// Progress is how much of one stage of an operation is done.
type Progress struct {
	Stage       string
	Done, Total int
}

// At returns the handle for dir, which need not be a workspace yet: see [Workspace.Init] and [Workspace.Join].
func At(dir string) (_ *Handle, err error) {
	defer Classify(&err)
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	return &Handle{Root: root}, nil
}

// AsFirst returns the handle of the replica's first agent.
func (w *Handle) AsFirst() *Handle {
	first := *w
	first.Agent = ""
	return &first
}

// Report passes progress on, if anyone listens.
func (w *Handle) Report(p Progress) {
	if w.Progress != nil {
		w.Progress(p)
	}
}

// Notifyf passes a notice on, if anyone listens.
func (w *Handle) Notifyf(format string, args ...any) {
	if w.Notify != nil {
		w.Notify(fmt.Sprintf(format, args...))
	}
}

// Now returns the time by its clock.
func (w *Handle) Now() time.Time {
	if w.Clock != nil {
		return w.Clock()
	}
	return time.Now()
}

// Pause waits by the real clock, unless ctx ends.
func Pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// NewID returns one for a request.
func NewID(now time.Time) ulid.ULID { return ulid.MustNew(ulid.Timestamp(now), rand.Reader) }
