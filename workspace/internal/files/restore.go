package files

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/chunked"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/projection/reinstate"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// RestoreRequest is the request of [Workspace.Restore].
type RestoreRequest struct {
	// Paths are by default every file that needs it or, with At, that event's files.
	Paths []string `json:"paths,omitempty" flag:"path"`
	// At, if set, is the start of an event's hash.
	At string `json:"at,omitempty" flag:"EVENT" help:"restore the version as of this event, and make it current on every replica"`
}

// RestoreOp rewrites files that are damaged or held back, and brings back a removed one that is named.
// With an event, it makes each file's version as of that event the current one, on every replica.
var RestoreOp = replica.Write("restore", restoreFiles).
	Command("restore [PATH...]", "Repair damaged files, bring back a deleted file, or go back to an earlier version",
		"# every file that status lists", "MEMORY.md --at 3fa2c19b   # as of an event from awp-replay log")

func restoreFiles(tx *replica.Txn, req RestoreRequest) (result FilesResult, err error) {
	if err := input.CheckInside(req.Paths); err != nil {
		return FilesResult{}, err
	}
	report, err := tx.Rescan(folder.KeepMissing)
	if err != nil {
		return result, err
	}
	var changed []string
	if req.At != "" {
		changed, req.Paths, err = goBack(tx, req)
	} else {
		changed, err = undelete(tx, req.Paths)
	}
	if err != nil {
		return result, err
	}
	for _, f := range replica.ProblemsIn(report) {
		named := slices.ContainsFunc(req.Paths, func(path string) bool { return input.IsWithin(f.Path, path) })
		file, err := tx.State.FileAt(f.Path)
		if err != nil {
			return result, err
		}
		isStray := f.Condition == projection.Skipped || f.Condition == projection.Unaccepted && !named || f.Condition == projection.Held && !f.IsReplaceable() && !file.Exists
		if !isStray && (named || len(req.Paths) == 0 && req.At == "") {
			changed = append(changed, f.Path)
		}
	}
	result.Paths = slices.Compact(slices.Sorted(slices.Values(changed)))
	findings, err := tx.Folder.Restore(result.Paths...)
	if err != nil {
		return result, err
	}
	marks, err := tx.RestoreMarks()
	if result.Paths = append(marks, result.Paths...); err != nil {
		return result, err
	}
	return result, checkRestored(tx, result.Paths, findings, report)
}

func checkRestored(tx *replica.Txn, paths []string, unwritten []projection.Finding, before folder.Report) error {
	for _, f := range before.Findings {
		if f.Condition == projection.Held && !f.IsReplaceable() && slices.Contains(paths, f.Path) {
			return op.Failf(op.CodeFailed, "%s is not replaced, as the journal has no copy of it (%s); move it away first",
				f.Path, f.Detail)
		}
		if f.Draft != (journal.Hash{}) && slices.Contains(paths, f.Path) {
			tx.Notify("Event %s keeps the text that was in %s; run awp restore --at %[1]s to write that text to a file.", f.Draft.Short(), f.Path)
		}
	}
	for _, f := range unwritten {
		if slices.Contains(paths, f.Path) {
			return op.Failf(op.CodeFailed, "%s cannot be written: %s", f.Path, f.Detail)
		}
	}
	return nil
}

// undelete brings back those of the named files that were removed, and those of a named folder if that has no other.
func undelete(tx *replica.Txn, paths []string) ([]string, error) {
	known, err := tx.State.Paths()
	if err != nil {
		return nil, err
	}
	var removed []string
	for _, named := range paths {
		if slices.ContainsFunc(known, func(path string) bool { return input.IsWithin(path, named) }) {
			continue
		}
		file, err := tx.State.FileAt(named)
		if err != nil {
			return nil, err
		} else if file.MovedTo != "" {
			return nil, op.Failf(op.CodeNotFound, "%s has moved to %s; run awp mv to move it back", named, file.MovedTo)
		}
		within, err := tx.State.RemovedWithin(file.ID)
		if removed = append(removed, within...); err != nil {
			return nil, err
		} else if len(within) == 0 {
			removed = append(removed, named)
		}
	}
	return bringBack(tx, removed, "has never been in the journal", tx.State.LastVersion)
}

// goBack returns the files that it changed, and those that it was about.
func goBack(tx *replica.Txn, req RestoreRequest) (changed, about []string, err error) {
	e, err := tx.Store.Lookup(req.At)
	if err != nil {
		return nil, nil, err
	}
	var verdict projection.Verdict
	if e.Complete() {
		if verdict, err = tx.State.Judge(e); err != nil {
			return nil, nil, err
		}
	}
	about = req.Paths
	for _, change := range verdict.Changes {
		if draft, isDraft := change.Change.(projection.Draft); isDraft &&
			(len(about) == 0 || slices.Equal(about, []string{draft.Path})) {
			return nil, nil, putBack(tx, e, draft)
		}
		if len(req.Paths) == 0 {
			ids, err := tx.State.Whereabouts(change)
			if err != nil {
				return nil, nil, err
			}
			path, err := tx.State.PathOf(ids[len(ids)-1])
			if err != nil {
				return nil, nil, err
			} else if !slices.Contains(about, path) {
				about = append(about, path)
			}
		}
	}
	if len(about) == 0 {
		return nil, nil, op.Invalidf("event %s changed no file here; name the files to restore", e.Hash.Short())
	}
	changed, err = bringBack(tx, about, "did not exist as of event "+e.Hash.Short(),
		func(id projection.FileID) (projection.Entry, error) {
			return tx.State.FileAsOf(id, e)
		})
	return changed, about, err
}

// bringBack makes an earlier version of each file the current one.
func bringBack(
	tx *replica.Txn, paths []string, absence string, earlier func(projection.FileID) (projection.Entry, error),
) (changed []string, err error) {
	var changes []projection.Change
	for _, path := range paths {
		now, err := tx.State.FileAt(path)
		if err != nil {
			return nil, err
		}
		then, err := earlier(now.ID)
		then.Version.Content = tx.State.Renamed(then, now)
		switch {
		case err != nil:
			return nil, err
		case !then.Exists:
			return nil, op.Failf(op.CodeNotFound, "%s %s; awp-replay log --path shows a file's history", path, absence)
		case now.Exists && bytes.Equal(now.Version.Content, then.Version.Content):
			continue
		case isOthers(tx, now.ID):
			return nil, errOthers(path)
		}
		changed, changes = append(changed, path), append(changes, reinstate.Version(tx.State, now, then))
	}
	if len(changes) > 0 {
		err = tx.AppendValid(changes)
	}
	return changed, err
}

// putBack writes a draft to a file of its own, since it could not be that file's content.
func putBack(tx *replica.Txn, e *journal.Event, draft projection.Draft) error {
	content, err := tx.State.WithMasks(tx.Me.Agent.ID, e, draft.Content)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(tx.Replica.Layout.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	path := filepath.Base(draft.Path) + ".draft"
	f, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return op.Failf(op.CodeFailed, "the draft cannot be written: %v; move that file away", err)
	}
	tx.Notify("The draft of %s is now in %s, which is not journaled.", draft.Path, path)
	return errors.Join(chunked.Copy(f, tx.State, tx.Me.Agent.ID, content), f.Sync(), f.Close())
}
