// Package locate finds the workspace that a folder uses.
package locate

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/identity"
	"github.com/awp/awp/workspace/internal/op"
)

// Link gives a folder, and all below it, a workspace that is elsewhere. It is kept in the user's
// configuration and not in the folder, so that a cloned repository cannot supply one.
type Link struct {
	Dir       string `json:"dir"`
	Workspace string `json:"workspace"`
	// Agent is the DID of the agent that acts there, or empty for the replica's first.
	Agent string `json:"agent,omitempty"`
}

func linkFile(dir string) (string, error) {
	config, err := os.UserConfigDir()
	return filepath.Join(config, "awp", "links", journal.Hash(blake3.Sum256([]byte(dir))).String()+".json"), err
}

// LinkOp makes [Find] give this workspace, and its [Workspace.Agent], for dir. It adds that agent if there is none.
var LinkOp = op.Declare("link", op.Writes, func(ctx context.Context, w *op.Handle, dir string) (link Link, err error) {
	at, err := op.At(dir)
	if err != nil {
		return link, err
	}
	file, err := linkFile(at.Root)
	if err != nil {
		return link, err
	}
	link = Link{Dir: at.Root, Workspace: w.Root}
	me, err := identity.IdentityOp.Call(ctx, w, op.None{})
	if op.HasCode(err, op.CodeNotFound) {
		added, err := cluster.AddAgentOp.Call(ctx, w.AsFirst(), cluster.AgentRequest{Name: w.Agent})
		if err != nil {
			return link, err
		}
		me.DID = added.Agent
		w.Notifyf("Added the agent %s, whose files are in %s.", added.Name, home.Of(w).Absolute(added.Folder))
	} else if err != nil {
		return link, err
	}
	if w.Agent != "" {
		link.Agent = me.DID.String()
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return link, err
	}
	return link, home.WriteJSON(file, link, 0o600)
})

// Unlink removes the link of exactly dir, and returns it.
func Unlink(dir string) (link Link, err error) {
	defer op.Classify(&err)
	at, err := op.At(dir)
	if err != nil {
		return link, err
	}
	file, err := linkFile(at.Root)
	if err != nil {
		return link, err
	}
	link, err = home.ReadJSON[Link](file)
	if errors.Is(err, fs.ErrNotExist) {
		return link, op.Failf(op.CodeNotFound, "%s is not linked to a workspace; run this in the folder where you ran awp link", at.Root)
	}
	return link, errors.Join(err, os.Remove(file))
}

// Find returns the workspace of dir: the nearest at or above it, or the one that a [Link] there names.
// A git worktree with neither a link nor a journal has that of its main checkout.
func Find(dir string) (_ *op.Handle, err error) {
	defer op.Classify(&err)
	start, err := op.At(dir)
	if err != nil {
		return nil, err
	}
	var unadopted *op.Handle
	for _, folder := range upward(start.Root) {
		w, settled, err := workspaceIn(folder)
		if err != nil || settled && unadopted == nil {
			return w, err
		}
		if unadopted == nil {
			unadopted = w
		}
		if repo, isTop := gitrepo.At(folder); isTop && repo.MainCheckout() != "" {
			inside, _ := filepath.Rel(folder, start.Root)
			if w, err := nearest(filepath.Join(repo.MainCheckout(), inside)); w != nil || err != nil {
				return w, err
			}
		}
	}
	if unadopted == nil {
		return nil, op.Failf(op.CodeNoWorkspace,
			"there is no workspace at or above %s; make one with awp init, or name one with -w or awp link", start.Root)
	}
	return unadopted, nil
}

func upward(dir string) (folders []string) {
	for folders = []string{dir}; dir != filepath.Dir(dir); folders = append(folders, dir) {
		dir = filepath.Dir(dir)
	}
	return folders
}

func nearest(dir string) (*op.Handle, error) {
	for _, folder := range upward(dir) {
		if w, _, err := workspaceIn(folder); w != nil || err != nil {
			return w, err
		}
	}
	return nil, nil
}

// workspaceIn returns the workspace of exactly one folder, if any. It is not settled if the folder only has a manifest.
func workspaceIn(folder string) (w *op.Handle, settled bool, err error) {
	if file, err := linkFile(folder); err == nil && home.Present(file) {
		link, err := home.ReadJSON[Link](file)
		if w = (&op.Handle{Root: link.Workspace, Agent: link.Agent}); err == nil && !home.Of(w).Exists() {
			err = op.Failf(op.CodeNoWorkspace,
				"%s is linked to %s, which is no longer a workspace; link it again, or run awp link --remove there", folder, w.Root)
		}
		return w, true, err
	}
	if w = (&op.Handle{Root: folder}); !home.Of(w).Exists() {
		return nil, false, nil
	}
	return w, home.Of(w).HasJournal(), nil
}

// Personal returns the user's own workspace, for letters outside any other: $AWP_HOME, or else awp in the user's
// data folder. It need not exist yet.
func Personal() (*op.Handle, error) {
	if dir := os.Getenv("AWP_HOME"); dir != "" {
		return op.At(dir)
	} else if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return op.At(filepath.Join(dir, "awp"))
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return nil, op.Failf(op.CodeNoWorkspace, "%v; set AWP_HOME to a folder", err)
	}
	return op.At(filepath.Join(home, ".local", "share", "awp"))
}
