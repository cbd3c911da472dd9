// Package feed tells what has changed: as a feed of events, and as the files that they give.
package feed

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/projection/contract"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/projection/swarm"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/internal/attempts"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/files"
	"github.com/awp/awp/workspace/internal/history"
	"github.com/awp/awp/workspace/internal/identity"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// File is a Markdown file as the journal has it: a shared one, or one of the acting agent's.
type File struct {
	// Path is as if that agent's files were at the top.
	Path    string
	Exists  bool
	Content []byte
	// Version names that content.
	Version string
	// One of these is set, by the file's place. Each is what the commands show of it.
	Task     *project.Task
	Project  *project.Project
	Artifact *artifact.Artifact
	Contract *contract.Contract
	Profile  *reputation.Profile
	Swarm    *swarm.Swarm
	Attempt  *attempts.Attempt
	// Identity is what one of the agent's own files, such as SOUL.md, says of it.
	Identity *identity.Identity
	// Entries are a memory file's, and Body is the text below the frontmatter of a task, a thread or one of the agent's own files.
	Entries []memory.Entry
	Body    string
	// Summary is a task's closing one, and Lease its last, unless that was released. It may have run out.
	Summary string
	Lease   *op.Lease
	// Forecasts are those of an attempt that count towards calibration.
	Forecasts []wap.Forecast
	// Signals are a profile's, checked against the journal.
	Signals []reputation.Record
}

// Update is what has changed since the one before.
type Update struct {
	// IsAll says that Files are all that there are. Whatever was kept of earlier ones must go, as it may have been
	// redacted.
	IsAll bool
	Files []File
	// Events counts the journal's.
	Events uint64
	files.ConflictsResult
}

func fileOf(path string, entry projection.Entry, roster *authority.Roster, now time.Time) File {
	f := File{Path: path, Exists: entry.Exists, Content: entry.Version.Content, Version: replica.VersionOf(entry)}
	if !f.Exists {
		return f
	}
	switch filing.TypeOf(path) {
	case protocol.TaskType:
		f.Task, f.Summary, f.Body = project.Tasks.Card(entry), project.SummaryIn(f.Content), bodyOf(entry)
		f.Lease = cluster.LeaseOf(project.TenureOf(entry.Ledger).Lease, roster, now)
	case protocol.ProjectType:
		f.Project = project.Projects.Card(entry)
	case protocol.ArtifactType:
		f.Artifact = new(artifact.Read(path, f.Content))
	case protocol.ContractType:
		f.Contract = new(contract.Read(path, f.Content))
	case protocol.SwarmType:
		f.Swarm = new(swarm.Read(path, f.Content))
	case protocol.ProfileType:
		f.Profile = new(reputation.CardOf(entry).At(now))
		f.Signals, f.Profile.Signals = f.Profile.Signals, nil
	}
	if memory.IsMemory(entry.ID) {
		f.Entries = *memory.Listing.Card(entry)
	}
	switch {
	case experience.IsShared(path), experience.IsPrivate(path):
		f.Attempt, f.Forecasts = attempts.Summarise(roster, entry)
	case entry.ID.IsView():
		f.Body = bodyOf(entry)
	case !strings.Contains(path, "/"):
		f.Identity, f.Body = new(identity.In(entry)), bodyOf(entry)
	}
	return f
}

func bodyOf(entry projection.Entry) string {
	_, body := collection.Split(entry.Version.Content)
	return frontmatter.Trimmed(body)
}

// isText leaves out a file in chunks, and one that would pass for a shared file of its place.
func isText(entry projection.Entry) bool {
	return !entry.ID.IsStray() && !chunk.IsList(entry.Version.Content)
}

// position is how far a follower has come.
type position struct{ Mark, Events, Maskings uint64 }

type news struct {
	Update
	Position position
	Paths    []string
}

var newsStep = replica.Define("follow", op.NeedsDaemon, func(j *replica.Job, since position) (news, error) {
	for {
		grown := j.Replica.Store.Grown()
		n, err := replica.View(j, func(tx *replica.Txn) (news, error) { return newsSince(tx, since) })
		if err != nil || n.Position != since {
			return n, err
		}
		select {
		case <-grown:
		case <-j.Ctx.Done():
			return n, j.Ctx.Err()
		}
	}
})

func newsSince(tx *replica.Txn, since position) (n news, err error) {
	if n.Position.Maskings = tx.Store.Maskings(); n.Position.Maskings != since.Maskings {
		since.Mark = 0
	}
	n.Events, n.Position.Events = tx.Store.Count(), tx.Store.End()
	if n.Paths, n.Position.Mark, n.IsAll = tx.State.ChangedSince(since.Mark); n.IsAll {
		if n.Paths, err = tx.State.Paths(); err != nil {
			return n, err
		}
	}
	if n.Conflicts, err = files.OpenConflicts(tx); err != nil {
		return n, err
	}
	n.Void, err = history.ReaderFor(tx).Voids()
	return n, err
}

type filesPage struct {
	Files []File
	// Done counts the paths that it covers.
	Done int
}

// filesPerPage and bytesPerPage keep a follower from holding up the writers.
const filesPerPage, bytesPerPage = 256, 4 << 20

// FollowedStep returns files by their paths, as many as fit in a page.
var FollowedStep = replica.Query("follow.files", func(tx *replica.Txn, paths []string) (page filesPage, err error) {
	from := tx.Viewpoint()
	for size := 0; page.Done < len(paths) && size < bytesPerPage && err == nil; page.Done++ {
		if path, seen := from.Sees(paths[page.Done]); seen {
			var entry projection.Entry
			entry, err = tx.State.FileAt(paths[page.Done])
			entry.Exists = entry.Exists && entry.Path == paths[page.Done] && isText(entry)
			page.Files, size = append(page.Files, fileOf(path, entry, tx.Roster, tx.Now)), size+len(entry.Version.Content)
		}
	}
	return page, err
})

// Follow yields every file, and then those that change, on any machine, until an error. That is
// [CodeNoDaemon] unless the daemon is running. Changes that come while the caller is busy share an update.
func Follow(ctx context.Context, w *op.Handle) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		for since := (position{}); ; {
			n, err := newsStep.Call(ctx, w, since)
			for paths := n.Paths; len(paths) > 0 && err == nil; {
				var page filesPage
				page, err = FollowedStep.Call(ctx, w, paths[:min(len(paths), filesPerPage)])
				n.Files, paths = append(n.Files, page.Files...), paths[page.Done:]
			}
			if since = n.Position; !yield(n.Update, err) || err != nil {
				return
			}
		}
	}
}

// ViewpointStep returns the acting agent's.
var ViewpointStep = replica.Query("viewpoint", func(tx *replica.Txn, _ op.None) (replica.Viewpoint, error) {
	return tx.Viewpoint(), nil
})

// FilesAsOfOp returns those that an event and its ancestors give, by the start of its hash. It costs an
// [Workspace.Audit].
var FilesAsOfOp = op.Declare("files.asof", op.Reads,
	func(ctx context.Context, w *op.Handle, event string) (files []File, err error) {
		from, err := ViewpointStep.Call(ctx, w, op.None{})
		if err != nil {
			return nil, err
		}
		replay, err := history.AuditOp.Call(ctx, w, op.None{})
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, replay.Close()) }()
		view, err := replay.AsOfEvent(event)
		if err != nil {
			return nil, err
		}
		roster, err := view.Roster()
		if err != nil {
			return nil, err
		}
		err = view.Files(func(entry projection.Entry) error {
			if path, seen := from.Sees(entry.Path); seen && isText(entry) {
				files = append(files, fileOf(path, entry, roster, w.Now()))
			}
			return nil
		})
		return files, err
	})
