package workspace

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
)

// RestoreRequest is the request of [Workspace.Restore].
type RestoreRequest struct {
	// Paths are by default every file that needs it or, with At, that event's files.
	Paths []string `json:"paths,omitempty"`
	// At, if set, is the start of an event's hash.
	At string `json:"at,omitempty"`
}

var restoreOperation = define("restore", needsReplica, (*job).restore)

// Restore rewrites files that are damaged or held back, and brings back a removed one that is named.
// With an event, it makes each file's version as of that event the current one, on every replica.
func (w *Workspace) Restore(ctx context.Context, req RestoreRequest) (FilesResult, error) {
	return restoreOperation.call(ctx, w, req)
}

func (j *job) restore(req RestoreRequest) (FilesResult, error) {
	if err := checkInside(req.Paths); err != nil {
		return FilesResult{}, err
	}
	return readIn(j.replica, folder.KeepMissing, func(report folder.Report) (result FilesResult, err error) {
		var changed []string
		if req.At != "" {
			changed, req.Paths, err = j.goBack(req)
		} else {
			changed, err = j.undelete(req.Paths)
		}
		if err != nil {
			return result, err
		}
		for _, f := range problemsIn(report) {
			named := slices.ContainsFunc(req.Paths, func(path string) bool { return isWithin(f.Path, path) })
			file, err := j.state.FileAt(f.Path)
			if err != nil {
				return result, err
			}
			isStray := f.Condition == projection.Skipped || f.Condition == projection.Held && !f.IsReplaceable() && !file.Exists
			if !isStray && (named || len(req.Paths) == 0 && req.At == "") {
				changed = append(changed, f.Path)
			}
		}
		result.Paths = slices.Compact(slices.Sorted(slices.Values(changed)))
		findings, err := j.directory.Restore(result.Paths...)
		if err != nil {
			return result, err
		}
		marks, err := j.restoreMarks()
		if result.Paths = append(marks, result.Paths...); err != nil {
			return result, err
		}
		return result, j.checkRestored(result.Paths, findings, report)
	})
}

func (j *job) checkRestored(paths []string, unwritten []projection.Finding, before folder.Report) error {
	for _, f := range before.Findings {
		if f.Condition == projection.Held && !f.IsReplaceable() && slices.Contains(paths, f.Path) {
			return failf(CodeFailed, "%s is not replaced, as the journal has no copy of it (%s); move it away first", f.Path, f.Detail)
		}
		if f.Draft != (journal.Hash{}) && slices.Contains(paths, f.Path) {
			j.notify("Event %s keeps what %s held; awp restore --at %[1]s writes that out.", f.Draft.Short(), f.Path)
		}
	}
	for _, f := range unwritten {
		if slices.Contains(paths, f.Path) {
			return failf(CodeFailed, "%s cannot be written: %s", f.Path, f.Detail)
		}
	}
	return nil
}

// undelete brings back those of the named files that were removed, and those of a named folder if that has no other.
func (j *job) undelete(paths []string) ([]string, error) {
	known, err := j.state.Paths()
	if err != nil {
		return nil, err
	}
	var removed []string
	for _, named := range paths {
		if slices.ContainsFunc(known, func(path string) bool { return isWithin(path, named) }) {
			continue
		}
		file, err := j.state.FileAt(named)
		if err != nil {
			return nil, err
		} else if file.MovedTo != "" {
			return nil, failf(CodeNotFound, "%s has moved to %s; awp mv moves it back", named, file.MovedTo)
		}
		within, err := j.state.RemovedWithin(file.ID)
		if removed = append(removed, within...); err != nil {
			return nil, err
		} else if len(within) == 0 {
			removed = append(removed, named)
		}
	}
	return j.reinstate(removed, "has never been in the journal", j.state.LastVersion)
}

// goBack returns the files that it changed, and those that it was about.
func (j *job) goBack(req RestoreRequest) (changed, about []string, err error) {
	e, err := j.store.Lookup(req.At)
	if err != nil {
		return nil, nil, err
	}
	var verdict projection.Verdict
	if e.Complete() {
		if verdict, err = j.state.Judge(e); err != nil {
			return nil, nil, err
		}
	}
	about = req.Paths
	for _, change := range verdict.Changes {
		if draft, isDraft := change.Change.(projection.Draft); isDraft && (len(about) == 0 || slices.Equal(about, []string{draft.Path})) {
			return nil, nil, j.putBack(draft)
		}
		if len(req.Paths) == 0 {
			ids, err := j.state.Whereabouts(change)
			if err != nil {
				return nil, nil, err
			}
			path, err := j.state.PathOf(ids[len(ids)-1])
			if err != nil {
				return nil, nil, err
			} else if !slices.Contains(about, path) {
				about = append(about, path)
			}
		}
	}
	if len(about) == 0 {
		return nil, nil, failf(CodeInvalid, "event %s changed no file here; name the files to restore", e.Hash.Short())
	}
	changed, err = j.reinstate(about, "did not exist as of event "+e.Hash.Short(), func(id projection.FileID) (projection.Entry, error) {
		return j.state.FileAsOf(id, e)
	})
	return changed, about, err
}

// reinstate makes an earlier version of each file the current one.
func (j *job) reinstate(paths []string, absence string, earlier func(projection.FileID) (projection.Entry, error)) (changed []string, err error) {
	var changes []projection.Change
	for _, path := range paths {
		now, err := j.state.FileAt(path)
		if err != nil {
			return nil, err
		}
		then, err := earlier(now.ID)
		then.Version.Content = j.state.Renamed(then, now)
		switch {
		case err != nil:
			return nil, err
		case !then.Exists:
			return nil, failf(CodeNotFound, "%s %s; awp-replay log --path shows a file's history", path, absence)
		case now.Exists && bytes.Equal(now.Version.Content, then.Version.Content):
			continue
		case j.isOthers(now.ID):
			return nil, errOthers(path)
		}
		edit := projection.NewEdit(now.ID.Path, now.Version, then.Version.Content)
		changed, changes = append(changed, path), append(changes, projection.Resolution{Path: now.ID.Path, Edit: &edit})
	}
	if len(changes) > 0 {
		err = j.appendValid(changes)
	}
	return changed, err
}

// putBack writes a draft to a file of its own, since it could not be that file's content.
func (j *job) putBack(draft projection.Draft) error {
	root, err := os.OpenRoot(j.root)
	if err != nil {
		return err
	}
	defer root.Close()
	path := filepath.Base(draft.Path) + ".draft"
	f, err := root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return failf(CodeFailed, "the draft cannot be written: %v; move that file away", err)
	}
	j.notify("The draft of %s is now in %s, which is not journaled.", draft.Path, path)
	return durable.Fill(f, draft.Content)
}
