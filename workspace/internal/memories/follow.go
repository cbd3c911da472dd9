package memories

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// FollowMemoryRequest is the request of [Workspace.FollowMemory].
type FollowMemoryRequest struct {
	// Harness names the folder below memory/. Only for claude is From not needed.
	Harness string `json:"harness"`
	From    string `json:"from,omitempty" flag:"DIR" help:"the harness's memory folder (default for claude: this project's)"`
}

// FollowMemoryResult is its result.
type FollowMemoryResult struct {
	// Path is the link in the workspace, and Folder where it leads.
	Path   string `json:"path"`
	Folder string `json:"folder"`
}

// FollowMemoryOp makes a harness's own memory folder a part of the agent's memory, through a link. The Markdown files
// of each machine that does so become the same.
var FollowMemoryOp = op.Declare("memory.follow", op.Writes|op.Unsandboxed, followMemory).
	Command("memory follow HARNESS", "Keep a harness's own memory folder in sync on each machine that runs this command",
		"claude", "other --from ~/.other/memory")

func followMemory(ctx context.Context, w *op.Handle, req FollowMemoryRequest) (r FollowMemoryResult, err error) {
	name := strings.TrimSuffix(strings.ToLower(req.Harness), "-code")
	if err := protocol.CheckSlug("harness", name); err != nil {
		return r, op.Invalid(err)
	} else if req.From == "" && name != "claude" {
		return r, op.Invalidf("awp does not know where %s keeps its memory; name that folder with --from", name)
	}
	if req.From == "" {
		req.From, err = claudeMemory(w.Root)
	}
	dir, absErr := filepath.Abs(req.From)
	if err = cmp.Or(err, absErr); err != nil {
		return r, err
	}
	return linkStep.Call(ctx, w, FollowMemoryResult{"memory/" + name, dir})
}

var notInName = lazy.Regexp(`[^a-zA-Z0-9]`)

// claudeMemory returns the folder that Claude Code keeps for a repository, with all its work trees, or else for a folder.
func claudeMemory(root string) (string, error) {
	const longestName = 200 // past which it adds a hash
	if repo, found := gitrepo.Find(root); found {
		root = cmp.Or(repo.MainCheckout(), repo.Top)
	}
	root, err := filepath.EvalSymlinks(root)
	home, homeErr := os.UserHomeDir()
	name := notInName().ReplaceAllStringFunc(root, func(c string) string { return strings.Repeat("-", 1+len(c)/4) }) // by UTF-16 units
	if len(name) > longestName {
		return "", op.Invalidf("this project's path is too long for awp to work out its folder in ~/.claude/projects; name that folder with --from")
	}
	return filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(home, ".claude")), "projects", name, "memory"), cmp.Or(err, homeErr)
}

// linkStep holds the transaction, so that no scan sees the files while they are away.
var linkStep = replica.Define("memory.link", op.Writes|op.Unsandboxed, func(j *replica.Job, r FollowMemoryResult) (FollowMemoryResult, error) {
	return replica.Update(j, func(tx *replica.Txn) (FollowMemoryResult, error) {
		r.Path = tx.PathOf(r.Path)
		if _, err := tx.Rescan(0); err != nil {
			return r, err
		} else if err := link(tx.Replica.Layout.Root, tx.Replica.Layout.Absolute(r.Path), r.Folder); err != nil {
			return r, err
		}
		_, err := tx.Rescan(0)
		return r, err
	})
})

// link puts a link in the place of a folder, whose files go to where that leads.
func link(root, at, target string) error {
	if err := cmp.Or(os.MkdirAll(target, 0o700), os.MkdirAll(filepath.Dir(at), 0o777)); err != nil {
		return err
	}
	resolved, err := filepath.EvalSymlinks(target)
	top, rootErr := filepath.EvalSymlinks(root)
	if err = cmp.Or(err, rootErr); err != nil {
		return err
	}
	if now, _ := filepath.EvalSymlinks(at); now == resolved {
		return nil
	} else if leadsTo, err := os.Readlink(at); err == nil {
		return op.Failf(op.CodeExists, "%s already links to %s; remove that link first", at, leadsTo)
	} else if filing.IsWithin(filepath.ToSlash(resolved), filepath.ToSlash(top)) || filing.IsWithin(filepath.ToSlash(top), filepath.ToSlash(resolved)) {
		return op.Invalidf("%s is inside the workspace, or contains it; to follow a folder of the workspace, use awp add", target)
	}
	if err := mergeInto(target, at); err != nil {
		return err
	} else if err := os.RemoveAll(at); err != nil {
		return err
	}
	return os.Symlink(target, at)
}

// mergeInto copies a folder's files to another. A Markdown file that both have gets the lines of both.
func mergeInto(target, source string) error {
	return fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "." && errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil || entry.IsDir() {
			return cmp.Or(err, os.MkdirAll(filepath.Join(target, name), 0o700))
		}
		content, err := os.ReadFile(filepath.Join(source, name))
		there, absent := os.ReadFile(filepath.Join(target, name))
		switch {
		case err != nil, absent == nil && bytes.Equal(content, there):
			return err
		case absent == nil && filing.IsMarkdown(name):
			var clashes []merge.Clash
			if content, clashes = merge.Combine(nil, content, there); len(clashes) == 0 {
				break
			}
			fallthrough
		case !errors.Is(absent, fs.ErrNotExist):
			return op.Failf(op.CodeExists, "%s and %s both have %s, in versions that cannot be merged; rename one", source, target, name)
		}
		return durable.WriteFile(filepath.Join(target, name), content, 0o600)
	})
}
