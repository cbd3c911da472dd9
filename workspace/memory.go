package workspace

import (
	"context"
	"os"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/memory"
)

// LogRequest is the request of [Workspace.LogMemory].
type LogRequest struct {
	Content string   `json:"content"`
	Tags    []string `json:"tags,omitempty"`
	Pinned  bool     `json:"pinned,omitempty" jsonschema:"keep it through compaction, and in every briefing"`
}

// LogResult is its result.
type LogResult struct {
	Path  string       `json:"path"`
	Date  string       `json:"date"`
	Time  string       `json:"time"`
	Event journal.Hash `json:"event"`
}

var logOperation = define("memory.log", needsReplica, (*job).logMemory)

// LogMemory adds an entry to the file of the caller's local day.
func (w *Workspace) LogMemory(ctx context.Context, req LogRequest) (LogResult, error) {
	entry := memory.NewLog(time.Now(), req.Content, distinct(req.Tags))
	entry.Pinned = req.Pinned
	if err := entry.Check(); err != nil {
		return LogResult{}, failf(CodeInvalid, "%v", err)
	}
	return logOperation.call(ctx, w, entry)
}

func (j *job) logMemory(entry memory.Log) (LogResult, error) {
	path, err := atDesk(j, func(d *desk) (string, error) {
		file, err := d.dayFile(entry.Target())
		if err != nil {
			return "", err
		} else if file.ID.Path != entry.Target() {
			entry.Path = file.ID.Path
		}
		path := file.Path
		if info, err := os.Stat(j.absolute(path)); err == nil && info.Size()+2*int64(len(entry.Content)) > projection.MaxFileSize {
			return "", failf(CodeInvalid, "%s would pass the limit of %d MiB for a file; move some of it to another", path, projection.MaxFileSize>>20)
		}
		_, err = j.directory.Capture(0, path)
		return path, err
	})
	if err != nil {
		return LogResult{}, err
	}
	// An entry depends on nothing in the file, so concurrent ones can share an fsync.
	events, err := j.append(entry)
	if err != nil {
		return LogResult{}, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	findings, err := j.directory.Write()
	j.warnUnwritten(findings, err, path)
	return LogResult{path, entry.Day, entry.Time, events[0].Hash}, nil
}

// dayFile returns a day's file in whatever letter case it has, even if that has only just been saved.
func (d *desk) dayFile(usual string) (projection.Entry, error) {
	file, err := d.state.FileLike(d.idOf(usual))
	if err != nil || file.Exists {
		return file, err
	} else if err := d.scan(topOf(file.Path)); err != nil {
		return file, err
	}
	return d.state.FileLike(d.idOf(usual))
}
