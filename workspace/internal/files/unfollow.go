package files

import (
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// UnfollowRequest is the request of [Workspace.Unfollow].
type UnfollowRequest struct {
	Paths  []string `json:"paths" flag:"path"`
	Shared bool     `json:"shared,omitempty" help:"stop sharing the path, for every member; only an admin can do this"`
}

// UnfollowOp undoes [Workspace.Add] for some files or folders. They stay on every disk that has them, and the journal
// keeps their history.
var UnfollowOp = replica.Write("unfollow", unfollow).
	Command("unfollow PATH...", "Stop journaling files that were added with awp add; the files stay on disk", "notes/", "--shared skills/")

func unfollow(tx *replica.Txn, req UnfollowRequest) (result FilesResult, err error) {
	if err := input.CheckInside(req.Paths); err != nil {
		return result, err
	} else if req.Shared && tx.Me.Role < authority.Admin {
		return result, op.Failf(op.CodeForbidden, "only an admin can stop sharing a path; to keep the path off this machine, name it in .awpignore")
	} else if err := tx.ScanAndWait(); err != nil {
		return result, err
	}
	known, err := tx.State.Paths()
	for i := 0; i < len(req.Paths) && err == nil; i++ {
		var departed []string
		departed, err = unfollowPath(tx, req.Paths[i], req.Shared, known)
		result.Paths = append(result.Paths, departed...)
	}
	tx.WriteFiles()
	return result, err
}

func unfollowPath(tx *replica.Txn, path string, isShared bool, known []string) (departed []string, err error) {
	isMeant := func(f projection.Following) bool { return f.Root != "" && (f.Share != nil) == isShared }
	isFollowed := isMeant(tx.State.FollowingOf(path)) || isShared && tx.State.IsShared(path) ||
		slices.ContainsFunc(tx.State.Followed(), func(f projection.Following) bool {
			return isMeant(f) && filing.IsWithin(f.Root, path)
		})
	// The rule ends first, so that no replica takes the files in again.
	if isFollowed && isShared {
		err = appendAll(tx, []projection.Change{projection.Share{Rule: projection.Rule{Path: path, Ends: true}}})
	} else if isFollowed {
		err = setRule(tx, path, true)
	}
	if err != nil {
		return nil, err
	}
	within := slices.DeleteFunc(slices.Clone(known), func(file string) bool { return !filing.IsWithin(file, path) })
	departed, err = depart(tx, within, func(file projection.Entry) bool {
		return (file.ID.Scope() == filing.Shared) == isShared && !isOthers(tx, file.ID)
	})
	switch {
	case err != nil, isFollowed, len(departed) > 0:
	case tx.State.IsShared(path):
		err = op.Invalidf("%s is shared; an admin can stop sharing it with awp unfollow --shared, "+
			"or you can name it in .awpignore to keep it off this machine", path)
	default:
		err = op.Failf(op.CodeNotFound, "%s is not followed (or, with --shared, not shared); awp status lists what is followed and what is shared", path)
	}
	return departed, err
}

// AcceptRequest is the request of [Workspace.Accept].
type AcceptRequest struct {
	Paths  []string `json:"paths" flag:"path"`
	Revoke bool     `json:"revoke,omitempty" help:"stop accepting these files, so that other agents' next versions are not written here"`
}

// AcceptOp lets this replica write, from now on, other agents' versions of the shared files that tools run unasked:
// those in a dot folder, dot files, and a harness's instructions.
var AcceptOp = replica.Write("accept", func(tx *replica.Txn, req AcceptRequest) (result FilesResult, err error) {
	if err := input.CheckInside(req.Paths); err != nil {
		return result, err
	}
	for _, path := range req.Paths {
		if !req.Revoke && !tx.State.IsShared(path) && !slices.ContainsFunc(tx.State.Followed(), func(f projection.Following) bool {
			return f.Share != nil && filing.IsWithin(f.Root, path)
		}) {
			return result, op.Failf(op.CodeNotFound, "nothing is shared at %s; awp status names the files that are waiting to be accepted", path)
		}
	}
	before, err := tx.Folder.Write()
	if err != nil {
		return result, err
	} else if err := tx.Folder.Accept(!req.Revoke, req.Paths...); err != nil {
		return result, err
	}
	after, err := tx.Folder.Write()
	for _, f := range before {
		if f.Condition == projection.Unaccepted && !slices.ContainsFunc(after, func(still projection.Finding) bool { return still.Path == f.Path }) {
			result.Paths = append(result.Paths, f.Path)
		}
	}
	return result, err
}).
	Is(op.Unsandboxed).
	Command("accept PATH...", "Receive other agents' versions of shared files that tools may run without asking you",
		".claude/settings.json")
