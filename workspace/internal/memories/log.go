// Package memories has the operations on an agent's private memory, and on the team's.
package memories

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/search"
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
	Shared  bool     `json:"shared,omitempty" jsonschema:"share it with every member"`
	// Supersedes is an entry's id, or text that only one entry has.
	Supersedes string `json:"supersedes,omitempty" jsonschema:"the id of an entry that it replaces" flag:"ENTRY" help:"the entry that this entry replaces, given by its id or by text that no other entry has"`
}

// LogResult is its result.
type LogResult struct {
	Path  string       `json:"path"`
	Date  string       `json:"date"`
	Time  string       `json:"time"`
	Event journal.Hash `json:"event"`
	ID    string       `json:"id"`
}

type logOrder struct {
	Entry      memory.Log
	Shared     bool
	Supersedes string
}

var logStep = replica.Define("memory.log", op.Writes, logMemory)

// LogMemoryOp adds an entry to the file of the caller's local day.
var LogMemoryOp = op.Declare("memory.log", op.Writes,
	func(ctx context.Context, w *op.Handle, req LogRequest) (LogResult, error) {
		now := w.Now()
		if id, isKeyed := op.RetryID(ctx); isKeyed { // every try makes the same entry
			now = id.Timestamp()
		}
		entry := memory.NewLog(now, req.Content, input.Distinct(req.Tags))
		entry.Pinned = req.Pinned
		if err := entry.Check(); err != nil {
			return LogResult{}, op.Invalid(err)
		}
		return logStep.Call(ctx, w, logOrder{entry, req.Shared, req.Supersedes})
	}).
	Is(op.Core|op.Daily).
	Command("memory log [flags] [--] MESSAGE", "Add an entry to today's file; a MESSAGE of - is read from stdin",
		`"Deploys need a second review." --tag process`, `"Releases are on Fridays." --shared --supersedes "are on Tuesdays"`).
	Tool("write_memory", "Log an entry in your private memory, or the team's.")

func logMemory(j *replica.Job, order logOrder) (LogResult, error) {
	var change projection.Change
	path, err := replica.View(j, func(tx *replica.Txn) (path string, err error) {
		path, change, err = order.plan(tx)
		return path, err
	})
	if err != nil {
		return LogResult{}, err
	}
	// An entry depends on nothing in the file, so concurrent ones can share an fsync.
	events, err := j.AppendChanges(change)
	if err != nil {
		return LogResult{}, err
	}
	j.AfterAppend(path)
	e := order.Entry
	return LogResult{path, e.Day, e.Time, events[0].Hash, memory.Entry{Time: e.Time, Content: e.Content, Tags: e.Tags}.ID(e.Day)}, nil
}

// plan returns the change that logs the entry, and the path of its file here.
func (o *logOrder) plan(tx *replica.Txn) (path string, change projection.Change, err error) {
	if o.Supersedes != "" {
		earlier, err := entryNamed(tx, o.Supersedes, o.Shared)
		if err != nil {
			return "", nil, err
		}
		o.Entry.Tags, o.Entry.Pinned = append(o.Entry.Tags, memory.SupersedesTag+earlier.ID), o.Entry.Pinned || earlier.Pinned
	}
	file, change, err := o.target(tx)
	if err != nil {
		return "", nil, err
	} else if info, err := os.Stat(tx.Replica.Layout.Absolute(file.Path)); err == nil &&
		info.Size()+2*int64(len(o.Entry.Content)) > filing.MaxFileSize {
		return "", nil, op.Invalidf("%s would pass the limit of %d MiB for a file; move some of its text to another file",
			file.Path, filing.MaxFileSize>>20)
	} else if err := tx.ScreenChange(change); err != nil {
		return "", nil, err
	}
	findings, err := tx.Folder.Capture(0, file.Path)
	if err == nil && len(findings) > 0 {
		file, err = tx.State.File(file.ID)
	}
	if frontmatter.IsUTF16(file.Version.Content) {
		change = inUTF16(tx, file, change)
	}
	return file.Path, change, err
}

func (o *logOrder) target(tx *replica.Txn) (projection.Entry, projection.Change, error) {
	if o.Shared {
		slug, _, _ := strings.Cut(path.Base(tx.Roster.Folders()[tx.Me.Agent.ID]), "~")
		file, err := tx.State.FileLike(projection.FileID{Path: memory.TeamPath(slug, tx.Me.Agent.ID, o.Entry.Day)})
		return file, memory.TeamLog{Path: file.ID.Path, Entry: o.Entry}, err
	}
	file, err := dayFile(tx, o.Entry.Target())
	if file.ID.Path != o.Entry.Target() {
		o.Entry.Path = file.ID.Path
	}
	return file, o.Entry, err
}

// inUTF16 returns a change to a file in that encoding as a save, since the change itself would add UTF-8.
func inUTF16(tx *replica.Txn, file projection.Entry, change projection.Change) projection.Change {
	content := file.Version.Content
	next := projection.File{Exists: true, Content: frontmatter.UTF8(content)}
	change.Apply(&next, projection.Step{Event: &journal.Event{Header: journal.Header{Time: uint64(tx.Now.UnixMilli())}}})
	return tx.State.NewSave(file, content, frontmatter.AsUTF16(next.Content, content))
}

// entryNamed returns the entry with an id, or the one that has some text. For the team, one of its own comes first.
func entryNamed(tx *replica.Txn, name string, isForTeam bool) (Match, error) {
	all, err := Entries(tx, false)
	if err != nil {
		return Match{}, err
	} else if at := slices.IndexFunc(all, func(m Match) bool { return strings.EqualFold(m.ID, strings.TrimSpace(name)) }); at >= 0 {
		return all[at], nil
	}
	has := search.Finder(name)
	found := slices.DeleteFunc(all, func(m Match) bool { return m.Superseded || !has(m.Content) })
	if teams := slices.DeleteFunc(slices.Clone(found), func(m Match) bool { return m.Author == "" }); isForTeam && len(teams) > 0 {
		found = teams
	}
	if len(found) == 0 {
		return Match{}, op.Failf(op.CodeNotFound, "no entry has the id or the text %.60q; awp search shows their ids", name)
	} else if len(found) > 1 {
		return Match{}, op.Invalidf("%d entries have %.60q; give more of the text, or an id from awp search", len(found), name)
	}
	return found[0], nil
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
