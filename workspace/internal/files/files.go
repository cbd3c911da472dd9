// Package files has the operations on whole files, whatever their type.
package files

import (
	"slices"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// FilesRequest names files, or folders of them, by their paths inside the workspace.
type FilesRequest struct {
	Paths []string `json:"paths" flag:"path"`
	// Shared and DryRun are for [Workspace.Add].
	Shared bool `json:"shared,omitempty" help:"let every member read the files, and any writer change them; only an admin can share a new path"`
	DryRun bool `json:"dryRun,omitempty" help:"only say what would happen"`
}

// FilesResult lists the files that an operation changed.
type FilesResult struct {
	Paths []string `json:"paths"`
	// Followed are the folders that [Workspace.Add] follows, and Skipped what it has passed over in them.
	Followed []string             `json:"followed,omitempty"`
	Skipped  []projection.Finding `json:"skipped,omitempty"`
}

// RemoveOp deletes files on every replica, and for a folder those that are missing from it. The journal keeps their history.
var RemoveOp = replica.Write("rm", removeFiles).
	Command("rm PATH...", "Delete files on every replica; awp restore can bring them back", "artifacts/old-plan.md").
	Without("shared", "dry-run")

func removeFiles(tx *replica.Txn, req FilesRequest) (result FilesResult, err error) {
	if err := input.CheckInside(req.Paths); err != nil {
		return result, err
	} else if req.Shared || req.DryRun {
		return result, op.Invalidf("a removal takes only paths, and none of the other options")
	}
	report, err := tx.Rescan(folder.KeepMissing)
	if err != nil {
		return result, err
	}
	var removals []projection.Change
	for _, path := range withMissing(req.Paths, report) {
		file, err := tx.State.FileAt(path)
		switch {
		case err != nil:
			return result, err
		case !file.Exists:
			return result, op.Failf(op.CodeNotFound, "%s is not a file in the journal, so awp leaves it alone", path)
		case isOthers(tx, file.ID):
			return result, errOthers(path)
		}
		result.Paths, removals = append(result.Paths, path), append(removals, file.Deletion())
	}
	if err := tx.AppendValid(removals); err != nil {
		return result, err
	}
	findings, err := tx.Folder.Restore(result.Paths...)
	tx.Job.WarnUnwritten(findings, err, result.Paths...)
	return result, nil
}

// withMissing lets a folder stand for the files that have gone from it.
func withMissing(named []string, report folder.Report) (paths []string) {
	for _, name := range named {
		before := len(paths)
		for _, f := range report.Findings {
			if f.Condition == projection.Missing && name != "." && input.IsWithin(f.Path, name) {
				paths = append(paths, f.Path)
			}
		}
		if len(paths) == before {
			paths = append(paths, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

func errOthers(path string) error {
	return op.Failf(op.CodeForbidden, "%s is another agent's file, which only that agent can change", path)
}
