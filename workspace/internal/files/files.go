// Package files has the operations on whole files, whatever their type.
package files

import (
	"io/fs"
	"os"
	"slices"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// FilesRequest names files, or folders of them, by their paths inside the workspace.
type FilesRequest struct {
	Paths []string `json:"paths" flag:"path"`
}

// FilesResult lists the files that an operation changed.
type FilesResult struct {
	Paths []string `json:"paths"`
}

// AddOp journals files as they are, even ones that look damaged. One that is not an AWP file is private to its agent.
var AddOp = replica.Write("add", addFiles).
	Command("add PATH...", "Journal further files, privately, or accept one that is held or looks damaged",
		"notes/ideas.md")

func addFiles(tx *replica.Txn, req FilesRequest) (result FilesResult, err error) {
	paths, err := filesOnDisk(tx.Replica.Layout, req.Paths)
	if err != nil {
		return result, err
	}
	// All or nothing: the first pass only looks.
	for _, mode := range []folder.Mode{folder.DryRun, 0} {
		if tx.Job.AllowSecret {
			mode |= folder.AllowSecrets
		}
		findings, err := tx.Folder.Capture(mode|folder.Force, paths...)
		if err != nil {
			return result, err
		}
		result.Paths = nil
		for _, f := range findings {
			switch {
			case f.Condition == projection.Added, f.Condition == projection.Edited:
				result.Paths = append(result.Paths, f.Path)
			case f.Secret:
				return result, op.Failf(op.CodeSecret, "%s", replica.Explain(f))
			case f.Condition != projection.Unrelated, slices.Contains(req.Paths, f.Path):
				return result, op.Invalidf("%s cannot be added: %s", f.Path, f.Detail)
			}
		}
	}
	tx.WriteFiles(paths...)
	return result, nil
}

// filesOnDisk expands folders, leaving out what is hidden in them.
func filesOnDisk(l home.Layout, paths []string) (files []string, err error) {
	if err := input.CheckInside(paths); err != nil {
		return nil, err
	}
	for _, named := range paths {
		if _, err := os.Stat(l.Absolute(named)); err != nil {
			return nil, op.Failf(op.CodeNotFound, "there is no file %s", named)
		}
		err := fs.WalkDir(os.DirFS(l.Root), named, func(path string, entry fs.DirEntry, err error) error {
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

// RemoveOp deletes files on every replica. The journal keeps their history.
var RemoveOp = replica.Write("rm", removeFiles).
	Command("rm PATH...", "Delete files on every replica; awp restore brings one back", "artifacts/old-plan.md")

func removeFiles(tx *replica.Txn, req FilesRequest) (result FilesResult, err error) {
	if err := input.CheckInside(req.Paths); err != nil {
		return result, err
	}
	if _, err := tx.Rescan(folder.KeepMissing); err != nil {
		return result, err
	}
	var removals []projection.Change
	for _, path := range slices.Compact(slices.Sorted(slices.Values(req.Paths))) {
		file, err := tx.State.FileAt(path)
		switch {
		case err != nil:
			return result, err
		case !file.Exists:
			return result, op.Failf(op.CodeNotFound, "%s is not a file in the journal, so awp leaves it alone", path)
		case isOthers(tx, file.ID):
			return result, errOthers(path)
		}
		result.Paths, removals = append(result.Paths, path), append(removals, file.Removal())
	}
	if err := tx.AppendValid(removals); err != nil {
		return result, err
	}
	findings, err := tx.Folder.Restore(result.Paths...)
	tx.Job.WarnUnwritten(findings, err, result.Paths...)
	return result, nil
}

func errOthers(path string) error {
	return op.Failf(op.CodeForbidden, "%s is another agent's file, which only that agent changes", path)
}
