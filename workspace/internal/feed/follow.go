// Package feed tells what has changed: as a feed of events, and as the files that they give.
package feed

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/internal/attempts"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/files"
	"github.com/awp/awp/workspace/internal/history"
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
	// Task is set for a task's file, with the check that it is held to.
	Task *project.Task
	// Ledger is, for memory, what tells a corrected entry from its old text.
	Ledger []byte
	// Lease is a task's last, unless it was released. It may have run out.
	Lease *op.Lease
	// Attempt is set for a file of WAP records. Forecasts are then those that count towards calibration.
	Attempt   *attempts.Attempt
	Forecasts []wap.Forecast
	// Signals are a reputation profile's, checked against the journal.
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
	switch {
	case !f.Exists:
	case memory.IsMemory(entry.ID):
		f.Ledger = entry.Ledger
	case project.TaskFiles.Holds(path):
		f.Task = new(project.TaskOf(entry))
		f.Lease = cluster.LeaseOf(project.TenureOf(entry.Ledger).Lease, roster, now)
	case reputation.Files.Holds(path):
		profile, _ := reputation.Read(path, f.Content, time.Time{}) // whose fault is in a rating
		f.Signals = profile.VerifiedBy(entry.Ledger).Signals
	case experience.IsShared(path), experience.IsPrivate(path):
		f.Attempt, f.Forecasts = attempts.Summarise(roster, entry)
	}
	return f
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
	if n.Paths, n.Position.Mark, n.IsAll, err = tx.State.ChangedSince(since.Mark); err != nil {
		return n, err
	} else if n.Conflicts, err = files.OpenConflicts(tx); err != nil {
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
