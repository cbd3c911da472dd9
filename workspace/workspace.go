package workspace

import (
	"context"
	"iter"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/audit"
	"github.com/awp/awp/workspace/internal/attempts"
	"github.com/awp/awp/workspace/internal/backup"
	"github.com/awp/awp/workspace/internal/feed"
	"github.com/awp/awp/workspace/internal/history"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/locate"
	"github.com/awp/awp/workspace/internal/mail"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

//go:generate go run ./internal/generate

// Workspace is a handle on a workspace's folder.
type Workspace struct {
	// Agent, if set, is the name or DID of the replica's agent that acts. By default that is its first.
	Agent string
	// AllowSecret lets operations share text that looks like a credential. Otherwise they fail with [CodeSecret].
	AllowSecret bool
	// Notify, if set, hears what a user should know besides an operation's result.
	Notify func(notice string)
	// Progress, if set, hears how far a long operation has come.
	Progress func(Progress)

	root string
}

func (w *Workspace) handle() *op.Handle {
	return &op.Handle{Root: w.root, Agent: w.Agent, AllowSecret: w.AllowSecret, Notify: w.Notify, Progress: w.Progress}
}

func found(h *op.Handle, err error) (*Workspace, error) {
	if err != nil {
		return nil, op.ErrorOf(err)
	}
	return &Workspace{root: h.Root, Agent: h.Agent}, nil
}

// At returns the handle for dir, which need not be a workspace yet: see [Workspace.Init] and [Workspace.Join].
func At(dir string) (*Workspace, error) { return found(op.At(dir)) }

// Find returns the workspace of dir: the nearest at or above it, or the one that a [Link] there names.
// A git worktree with neither a link nor a journal has that of its main checkout.
func Find(dir string) (*Workspace, error) { return found(locate.Find(dir)) }

// Personal returns the user's own workspace, for letters outside any other: $AWP_HOME, or else awp in the user's
// data folder. It need not exist yet.
func Personal() (*Workspace, error) { return found(locate.Personal()) }

// Unlink removes the link of exactly dir, and returns it.
func Unlink(dir string) (Link, error) { return locate.Unlink(dir) }

// Root returns the folder's absolute path.
func (w *Workspace) Root() string { return w.root }

// LogFile returns where a daemon in the background should log.
func (w *Workspace) LogFile() string { return home.Of(w.handle()).LogFile() }

// HasJournal reports whether the workspace has one, so that using it adopts nothing.
func (w *Workspace) HasJournal() bool { return home.Of(w.handle()).HasJournal() }

// Follow yields every file, and then those that change, on any machine, until an error. That is
// [CodeNoDaemon] unless the daemon is running. Changes that come while the caller is busy share an update.
func (w *Workspace) Follow(ctx context.Context) iter.Seq2[Update, error] {
	return feed.Follow(ctx, w.handle())
}

// Watch yields the pages of [Workspace.Changes] as they come, until an error. That may be ctx's. Without a daemon it
// looks four times a second, and sees only what commands journal.
func (w *Workspace) Watch(ctx context.Context, req ChangesRequest) iter.Seq2[ChangePage, error] {
	return feed.Watch(ctx, w.handle(), req)
}

// Checkpoint signs, as this replica's first member, the heads that an audit of it has verified.
func (w *Workspace) Checkpoint(replay *audit.Replay) (journal.Checkpoint, error) {
	return history.Checkpoint(w.handle(), replay)
}

// Export writes the events that an audit of this replica has verified as one file, which holds no private key.
func (w *Workspace) Export(ctx context.Context, replay *audit.Replay, req ExportRequest) (ExportResult, error) {
	return backup.Export(ctx, w.handle(), replay, req)
}

// AuditBundle is [Workspace.Audit] for a bundle. It needs no workspace and no key, and reads only the sealed
// parts that the bundle discloses. Every agent's files are under agents/. progress may be nil.
func AuditBundle(ctx context.Context, path string, progress func(Progress)) (*audit.Replay, error) {
	return backup.AuditBundle(ctx, path, progress)
}

// Place returns an intent with its model, its task, and its link to the acting agent's last shared attempt in its
// sequence.
func (w *Workspace) Place(ctx context.Context, intent wap.Intent, s Setting) (wap.Intent, error) {
	return attempts.Place(ctx, w.handle(), intent, s)
}

// Succeeds is the id of a prediction that the action succeeds, which its status is enough to resolve.
const Succeeds = attempts.Succeeds

// Expectation returns the prediction that a statement will be true or, without one, that the action succeeds.
func Expectation(statement string, probability float64) wap.Prediction {
	return attempts.Expectation(statement, probability)
}

// ErrorOf returns a non-nil error as an [*Error].
func ErrorOf(err error) *Error { return op.ErrorOf(err) }

// Explain says, in a line, what is wrong with a file and how to mend it.
func Explain(f projection.Finding) string { return replica.Explain(f) }

// Untrusted frames what other agents wrote, for a model. The end has a mark that nobody could know beforehand.
func Untrusted(text string) string { return mail.Untrusted(text) }
