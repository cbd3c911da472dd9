package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
)

// A home is the folder that holds a workspace's keys, journal and lock. That is .awp/ or, in a git work tree,
// a folder inside git's own, where git clean and git stash do not reach.
type home string

const keyName = "private-key.pem"

func (h home) inside(names ...string) string {
	return filepath.Join(string(h), filepath.Join(names...))
}

func (h home) keyFile() string        { return h.inside(keyName) }
func (h home) runDir() string         { return h.inside("run") }
func (h home) lockFile() string       { return h.inside("run", "lock") }
func (h home) replicaDir() replicaDir { return replicaDir(h.inside("replica")) }

// A place is the workspace that a home in git's folder is for. It finds the home again once git clean has taken the signpost.
type place struct {
	// Within is its path in the repository, which stays when that is moved, and Root its whole path. Both are empty once another has its place.
	Within string `json:"within"`
	Root   string `json:"root"`
	// Earlier is the home that it had when this one was made, if any.
	Earlier home `json:"earlier,omitempty"`
}

func (h home) placeFile() string { return h.inside("place.json") }

// hasReplica is false for the signpost that a workspace keeps in the place of one.
func (h home) hasReplica() bool {
	return present(h.replicaDir().inside("mark")) || present(h.replicaDir().store())
}

func (l layout) ownHome() home { return home(l.inside()) }

// inGit returns the folder in git's own that has the homes, and the workspace's place. That is "" outside a work tree.
func (l layout) inGit() (homes string, p place) {
	repo, found := gitrepo.Find(l.root)
	if !found || isWithin(filepath.ToSlash(l.root), filepath.ToSlash(repo.Common)) || slices.Contains(strings.Split(filepath.ToSlash(l.root), "/"), ".awp") { // an archive
		return "", place{Root: l.root}
	}
	tree, _ := filepath.Rel(repo.Common, repo.Dir)
	inner, _ := filepath.Rel(repo.Top, l.root)
	if p = (place{filepath.ToSlash(tree + ":" + inner), l.root, l.signpost()}); l.ownHome().hasReplica() {
		p.Earlier = l.ownHome()
	}
	return filepath.Join(repo.Common, "awp"), p
}

// properHome returns where the home belongs.
func (l layout) properHome() home {
	homes, here := l.inGit()
	if homes == "" {
		return l.ownHome()
	} else if h := home(filepath.Join(homes, filepath.Base(string(here.Earlier)))); here.Earlier != "" && h.isFor(here) {
		return h
	}
	var newest home
	var newestTime time.Time
	entries, _ := os.ReadDir(homes)
	for _, entry := range entries {
		h := home(filepath.Join(homes, entry.Name()))
		p, _ := readJSON[place](h.placeFile())
		info, err := os.Stat(h.placeFile())
		if err == nil && p.Within == here.Within && (here.Earlier == "" || p.Earlier == here.Earlier) && info.ModTime().After(newestTime) {
			newest, newestTime = h, info.ModTime()
		}
	}
	for n := 0; newest == ""; n++ {
		if h := home(filepath.Join(homes, journal.Hash(blake3.Sum256(fmt.Append(nil, here.Within, n))).Short())); !present(h.placeFile()) {
			newest = h
		}
	}
	return newest
}

// isFor reports whether a workspace whose signpost names the home is its own, and no copy of that.
func (h home) isFor(here place) bool {
	p, err := readJSON[place](h.placeFile())
	if err != nil {
		return false
	} else if p.Root == "" || p.Root == here.Root || !present(p.Root) || p.Within == here.Within && filepath.Dir(string(h)) != filepath.Dir(string(here.Earlier)) {
		return true
	}
	other := layout{p.Root}
	return other.ownHome().hasReplica() || other.signpost() != "" && filepath.Base(string(other.signpost())) != filepath.Base(string(h))
}

// home returns where it is. That is not the proper place after git init, or after the workspace has left its repository, until the lock is next taken.
func (l layout) home() home {
	if l.ownHome().hasReplica() {
		return l.ownHome()
	}
	proper := l.properHome()
	if earlier := l.signpost(); !proper.hasReplica() && earlier != "" && earlier.hasReplica() && earlier.isFor(place{Root: l.root}) {
		return earlier
	}
	return proper
}

// vacate lets a new or empty folder start afresh where another workspace was. That one keeps its home, should it come back.
func (w *Workspace) vacate() error {
	h := w.home()
	if entries, _ := os.ReadDir(w.root); len(entries) > 0 || !h.hasReplica() {
		return nil
	}
	w.notify("Another workspace was at this path. Its keys and journal stay in %s.", h)
	return writeJSON(h.placeFile(), place{}, 0o600)
}

// signpost returns where .awp/ says the home is, or "".
func (l layout) signpost() home {
	s, _ := readJSON[signpost](l.ownHome().replicaDir().settingsFile())
	return s.Home
}

// A signpost stands in the place of the settings. Its format keeps an earlier release from starting a journal there.
type signpost struct {
	Format int  `json:"format"`
	Home   home `json:"home"`
}

func (l layout) putSignpost(h home) error {
	if h == l.ownHome() || l.ownHome().hasReplica() {
		return nil
	}
	dir := l.ownHome().replicaDir()
	if err := makePrivateDir(string(dir)); err != nil {
		return err
	}
	_, here := l.inGit()
	return errors.Join(writeJSON(h.placeFile(), here, 0o600), writeJSON(dir.settingsFile(), signpost{settingsFormat, h}, 0o600))
}

// prepare makes .awp/ and a home, whose keys and stores keep themselves out of git.
func (l layout) prepare(h home) error {
	if err := os.MkdirAll(l.inside(), 0o777); err != nil {
		return err
	}
	if err := l.keepGitIgnore(); err != nil {
		return err
	}
	if h != l.ownHome() {
		if err := os.MkdirAll(string(h), 0o700); err != nil {
			return err
		}
		if _, here := l.inGit(); !present(h.placeFile()) {
			if err := writeJSON(h.placeFile(), here, 0o600); err != nil {
				return err
			}
		}
		if err := errors.Join(durable.SyncDir(os.Open(filepath.Dir(string(h)))), copyKey(l.ownHome(), h)); err != nil {
			return err
		}
	}
	return makePrivateDir(h.runDir())
}

// copyKey gives a home that has no replica yet the key of another, if that has one.
func copyKey(from, to home) error {
	key, err := keys.Load(from.keyFile())
	if errors.Is(err, fs.ErrNotExist) || to.hasReplica() {
		return nil
	} else if err != nil {
		return err
	}
	return keys.Save(to.keyFile(), key)
}

// moveHome takes a replica from the home whose lock is held to the proper one, and returns the lock that is then held.
// One rename decides it, so a crash leaves the replica whole in either place. On another file system, it stays where it is.
func (l layout) moveHome(from home, held *flock.Flock) (*flock.Flock, error) {
	to := l.properHome()
	if from == to || to.hasReplica() { // whose key a failed move would take
		return held, nil
	}
	err := l.prepare(to)
	if err == nil {
		err = copyKey(from, to)
	}
	lock := flock.New(to.lockFile())
	if won, lockErr := lock.TryLock(); err != nil || !won {
		return held, errors.Join(err, lockErr, lock.Close())
	}
	_ = os.WriteFile(to.lockFile(), []byte(from.tenure()), 0o600)
	if to == l.ownHome() {
		_ = os.RemoveAll(string(to.replicaDir())) // the signpost
	}
	if os.Rename(string(from.replicaDir()), string(to.replicaDir())) != nil {
		return held, errors.Join(os.Remove(to.keyFile()), lock.Unlock())
	}
	err = errors.Join(durable.SyncDir(os.Open(string(to))), durable.SyncDir(os.Open(string(from))))
	for _, name := range []string{"archive", "joining", filepath.Join("run", "producers"), filepath.Join("run", "daemon.log")} {
		_ = os.Rename(from.inside(name), to.inside(name)) // each may be absent
	}
	if err == nil {
		_ = os.Remove(from.keyFile())
		err = l.putSignpost(to)
	}
	_ = os.RemoveAll(from.runDir())
	return lock, errors.Join(err, held.Unlock())
}
