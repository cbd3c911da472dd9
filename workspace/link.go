package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/journal"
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

// Link makes [Find] give this workspace, and its [Workspace.Agent], for dir. It adds that agent if there is none.
func (w *Workspace) Link(ctx context.Context, dir string) (link Link, err error) {
	defer classify(&err)
	at, err := At(dir)
	if err != nil {
		return link, err
	}
	file, err := linkFile(at.root)
	if err != nil {
		return link, err
	}
	link = Link{Dir: at.root, Workspace: w.root}
	identity, err := w.Identity(ctx)
	if hasCode(err, CodeNotFound) {
		var added Member
		added, err = w.asFirst().AddAgent(ctx, AgentRequest{Name: w.Agent})
		if identity.DID = added.Agent; err == nil {
			w.notify("Added the agent %s, whose files are in %s.", added.Name, w.absolute(added.Folder))
		}
	}
	if w.Agent != "" {
		link.Agent = identity.DID.String()
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(file), 0o700)
	}
	if err != nil {
		return link, err
	}
	return link, writeJSON(file, link, 0o600)
}

// Unlink removes the link of exactly dir, and returns it.
func Unlink(dir string) (link Link, err error) {
	defer classify(&err)
	at, err := At(dir)
	if err != nil {
		return link, err
	}
	file, err := linkFile(at.root)
	if err == nil {
		link, err = readJSON[Link](file)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return link, failf(CodeNotFound, "%s has no link; run this in the folder where awp link was run", at.root)
	}
	return link, errors.Join(err, os.Remove(file))
}

// Find returns the workspace of dir: the nearest at or above it, or the one that a [Link] there names.
// A git worktree with neither a link nor a journal has that of its main checkout.
func Find(dir string) (_ *Workspace, err error) {
	defer classify(&err)
	start, err := At(dir)
	if err != nil {
		return nil, err
	}
	var unadopted *Workspace
	for _, folder := range upward(start.root) {
		w, settled, err := workspaceIn(folder)
		if err != nil || settled && unadopted == nil {
			return w, err
		}
		if unadopted == nil {
			unadopted = w
		}
		if repo, isTop := gitrepo.At(folder); isTop && repo.MainCheckout() != "" {
			inside, _ := filepath.Rel(folder, start.root)
			if w, err := nearest(filepath.Join(repo.MainCheckout(), inside)); w != nil || err != nil {
				return w, err
			}
		}
	}
	if unadopted == nil {
		return nil, failf(CodeNoWorkspace, "there is no workspace at or above %s; make one with awp init, or name one with -w or awp link", start.root)
	}
	return unadopted, nil
}

func upward(dir string) (folders []string) {
	for folders = []string{dir}; dir != filepath.Dir(dir); folders = append(folders, dir) {
		dir = filepath.Dir(dir)
	}
	return folders
}

func nearest(dir string) (*Workspace, error) {
	for _, folder := range upward(dir) {
		if w, _, err := workspaceIn(folder); w != nil || err != nil {
			return w, err
		}
	}
	return nil, nil
}

// workspaceIn returns the workspace of exactly one folder, if any. It is not settled if the folder only has a manifest.
func workspaceIn(folder string) (w *Workspace, settled bool, err error) {
	if file, err := linkFile(folder); err == nil && present(file) {
		link, err := readJSON[Link](file)
		if w = (&Workspace{layout: layout{link.Workspace}, Agent: link.Agent}); err == nil && !w.exists() {
			err = failf(CodeNoWorkspace, "%s is linked to %s, which is no longer a workspace; link it again, or run awp link --remove there", folder, w.root)
		}
		return w, true, err
	}
	if w = (&Workspace{layout: layout{folder}}); !w.exists() {
		return nil, false, nil
	}
	return w, w.hasJournal(), nil
}
