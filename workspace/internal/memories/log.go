// Package memories has the operations on an agent's private memory.
package memories

import (
	"context"
	"os"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// LogRequest is the request of [Workspace.LogMemory].
type LogRequest struct {
	Content string   `json:"content" flag:"words stdin"`
	Tags    []string `json:"tags,omitempty" flag:"-t"`
	Pinned  bool     `json:"pinned,omitempty" jsonschema:"keep it through compaction, and in every briefing" flag:"--pin"`
}

// LogResult is its result.
type LogResult struct {
	Path  string       `json:"path"`
	Date  string       `json:"date"`
	Time  string       `json:"time"`
	Event journal.Hash `json:"event"`
}

var logStep = replica.Define("memory.log", op.Writes, logMemory)

// LogMemoryOp adds an entry to the file of the caller's local day.
var LogMemoryOp = op.Declare("memory.log", op.Writes,
	func(ctx context.Context, w *op.Handle, req LogRequest) (LogResult, error) {
		entry := memory.NewLog(w.Now(), req.Content, input.Distinct(req.Tags))
		entry.Pinned = req.Pinned
		if err := entry.Check(); err != nil {
			return LogResult{}, op.Invalid(err)
		}
		return logStep.Call(ctx, w, entry)
	}).
	Is(op.Core|op.Daily).
	Command("memory log [flags] [--] MESSAGE", "Add an entry to today's file; a MESSAGE of - is read from stdin",
		`"Deploys need a second review." --tag process`).
	Tool("write_memory", "Log an entry in your private memory for today.")

func logMemory(j *replica.Job, entry memory.Log) (LogResult, error) {
	path, err := replica.View(j, func(tx *replica.Txn) (string, error) {
		file, err := dayFile(tx, entry.Target())
		if err != nil {
			return "", err
		} else if file.ID.Path != entry.Target() {
			entry.Path = file.ID.Path
		}
		path := file.Path
		if info, err := os.Stat(j.Replica.Layout.Absolute(path)); err == nil &&
			info.Size()+2*int64(len(entry.Content)) > projection.MaxFileSize {
			return "", op.Invalidf("%s would pass the limit of %d MiB for a file; move some of it to another",
				path, projection.MaxFileSize>>20)
		}
		_, err = tx.Folder.Capture(0, path)
		return path, err
	})
	if err != nil {
		return LogResult{}, err
	}
	// An entry depends on nothing in the file, so concurrent ones can share an fsync.
	events, err := j.AppendChanges(entry)
	if err != nil {
		return LogResult{}, err
	}
	j.AfterAppend(path)
	return LogResult{path, entry.Day, entry.Time, events[0].Hash}, nil
}

// dayFile returns a day's file in whatever letter case it has, even if that has only just been saved.
func dayFile(tx *replica.Txn, usual string) (projection.Entry, error) {
	file, err := tx.State.FileLike(tx.IDOf(usual))
	if err != nil || file.Exists {
		return file, err
	} else if err := tx.Scan(replica.TopOf(file.Path)); err != nil {
		return file, err
	}
	return tx.State.FileLike(tx.IDOf(usual))
}
