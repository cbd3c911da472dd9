package workspace

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
)

// FilesRequest names files, or folders of them, by their paths inside the workspace.
type FilesRequest struct {
	Paths []string `json:"paths"`
}

// FilesResult lists the files that an operation changed.
type FilesResult struct {
	Paths []string `json:"paths"`
}

func checkInside(paths []string) error {
	for _, path := range paths {
		if !fs.ValidPath(path) {
			return failf(CodeInvalid, "%q is not a path inside the workspace", path)
		}
	}
	return nil
}

func isWithin(path, folder string) bool {
	return folder == "." || path == folder || strings.HasPrefix(path, folder+"/")
}

var addOperation = define("add", needsReplica, (*job).add)

// Add journals files as they are, even ones that look damaged. One that is not an AWP file is private to its agent.
func (w *Workspace) Add(ctx context.Context, req FilesRequest) (FilesResult, error) {
	return addOperation.call(ctx, w, req)
}

func (j *job) add(req FilesRequest) (result FilesResult, err error) {
	paths, err := j.filesOnDisk(req.Paths)
	if err != nil {
		return result, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	// All or nothing: the first pass only looks.
	for _, mode := range []folder.Mode{folder.DryRun, 0} {
		if j.allowSecret {
			mode |= folder.AllowSecrets
		}
		findings, err := j.directory.Capture(mode|folder.Force, paths...)
		if err != nil {
			return result, err
		}
		result.Paths = nil
		for _, f := range findings {
			switch {
			case f.Condition == projection.Added, f.Condition == projection.Edited:
				result.Paths = append(result.Paths, f.Path)
			case f.Secret:
				return result, failf(CodeSecret, "%s", Explain(f))
			case f.Condition != projection.Unrelated, slices.Contains(req.Paths, f.Path):
				return result, failf(CodeInvalid, "%s cannot be added: %s", f.Path, f.Detail)
			}
		}
	}
	findings, err := j.directory.Write()
	j.warnUnwritten(findings, err, paths...)
	return result, nil
}

// filesOnDisk expands folders, leaving out what is hidden in them.
func (l layout) filesOnDisk(paths []string) (files []string, err error) {
	if err := checkInside(paths); err != nil {
		return nil, err
	}
	for _, named := range paths {
		if _, err := os.Stat(l.absolute(named)); err != nil {
			return nil, failf(CodeNotFound, "there is no file %s", named)
		}
		err := fs.WalkDir(os.DirFS(l.root), named, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case path != named && entry.Name()[0] == '.' && entry.IsDir(), path != named && path == "agents":
				return fs.SkipDir
			case !entry.IsDir() && (path == named || entry.Name()[0] != '.'):
				files = append(files, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files))), nil
}

var removeOperation = define("rm", needsReplica, (*job).remove)

// Remove deletes files on every replica. The journal keeps their history.
func (w *Workspace) Remove(ctx context.Context, req FilesRequest) (FilesResult, error) {
	return removeOperation.call(ctx, w, req)
}

func (j *job) remove(req FilesRequest) (result FilesResult, err error) {
	if err := checkInside(req.Paths); err != nil {
		return result, err
	}
	return readIn(j.replica, folder.KeepMissing, func(folder.Report) (FilesResult, error) {
		var removals []projection.Change
		for _, path := range slices.Compact(slices.Sorted(slices.Values(req.Paths))) {
			file, err := j.state.FileAt(path)
			switch {
			case err != nil:
				return result, err
			case !file.Exists:
				return result, failf(CodeNotFound, "%s is not a file in the journal, so awp leaves it alone", path)
			case j.isOthers(file.ID):
				return result, errOthers(path)
			}
			result.Paths, removals = append(result.Paths, path), append(removals, file.Removal())
		}
		if err := j.appendValid(removals); err != nil {
			return result, err
		}
		findings, err := j.directory.Restore(result.Paths...)
		j.warnUnwritten(findings, err, result.Paths...)
		return result, nil
	})
}

func errOthers(path string) error {
	return failf(CodeForbidden, "%s is another agent's file, which only that agent changes", path)
}
