package home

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
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
)

// A Dir is the folder that holds a workspace's keys, journal and lock. That is .awp/ or, in a git work tree,
// a folder inside git's own, where git clean and git stash do not reach.
type Dir string

// KeyName is that of the first member's key file.
const KeyName = "private-key.pem"

// Inside returns a path in it.
func (h Dir) Inside(names ...string) string {
	return filepath.Join(string(h), filepath.Join(names...))
}

// KeyFile returns the path of the first member's key.
func (h Dir) KeyFile() string { return h.Inside(KeyName) }

// RunDir returns the folder of the lock, the socket and the log.
func (h Dir) RunDir() string { return h.Inside("run") }

// LockFile returns the path of the lock.
func (h Dir) LockFile() string { return h.Inside("run", "lock") }

// ReplicaDir returns the folder of its journal.
func (h Dir) ReplicaDir() ReplicaDir { return ReplicaDir(h.Inside("replica")) }

// A place is the workspace that a home in git's folder is for. It finds the home again once git clean has taken the
// signpost.
type place struct {
	// Within is its path in the repository, which stays when that is moved, and Root its whole path. Both are empty once
	// another has its place.
	Within string `json:"within"`
	Root   string `json:"root"`
	// Earlier is the home that it had when this one was made, if any.
	Earlier Dir `json:"earlier,omitempty"`
}

func (h Dir) placeFile() string { return h.Inside("place.json") }

// HasReplica is false for the signpost that a workspace keeps in the place of one.
func (h Dir) HasReplica() bool {
	return Present(h.ReplicaDir().Inside("mark")) || Present(h.ReplicaDir().Store())
}

// OwnHome returns .awp/, whether or not that is the home.
func (l Layout) OwnHome() Dir { return Dir(l.Inside()) }

// inGit returns the folder in git's own that has the homes, and the workspace's place. That is "" outside a work tree.
func (l Layout) inGit() (homes string, p place) {
	repo, found := gitrepo.Find(l.Root)
	if !found || input.IsWithin(filepath.ToSlash(l.Root), filepath.ToSlash(repo.Common)) ||
		slices.Contains(strings.Split(filepath.ToSlash(l.Root), "/"), ".awp") { // an archive
		return "", place{Root: l.Root}
	}
	tree, _ := filepath.Rel(repo.Common, repo.Dir)
	inner, _ := filepath.Rel(repo.Top, l.Root)
	if p = (place{filepath.ToSlash(tree + ":" + inner), l.Root, l.Signpost()}); l.OwnHome().HasReplica() {
		p.Earlier = l.OwnHome()
	}
	return filepath.Join(repo.Common, "awp"), p
}

// ProperHome returns where the home belongs.
func (l Layout) ProperHome() Dir {
	homes, here := l.inGit()
	if homes == "" {
		return l.OwnHome()
	} else if h := Dir(filepath.Join(homes, filepath.Base(string(here.Earlier)))); here.Earlier != "" && h.isFor(here) {
		return h
	}
	var newest Dir
	var newestTime time.Time
	entries, _ := os.ReadDir(homes)
	for _, entry := range entries {
		h := Dir(filepath.Join(homes, entry.Name()))
		p, _ := ReadJSON[place](h.placeFile())
		info, err := os.Stat(h.placeFile())
		if err == nil && p.Within == here.Within && (here.Earlier == "" || p.Earlier == here.Earlier) &&
			info.ModTime().After(newestTime) {
			newest, newestTime = h, info.ModTime()
		}
	}
	for n := 0; newest == ""; n++ {
		if h := Dir(filepath.Join(homes,
			journal.Hash(blake3.Sum256(fmt.Append(nil, here.Within, n))).Short())); !Present(h.placeFile()) {
			newest = h
		}
	}
	return newest
}

// isFor reports whether a workspace whose signpost names the home is its own, and no copy of that.
func (h Dir) isFor(here place) bool {
	p, err := ReadJSON[place](h.placeFile())
	if err != nil {
		return false
	} else if p.Root == "" || p.Root == here.Root || !Present(p.Root) ||
		p.Within == here.Within && filepath.Dir(string(h)) != filepath.Dir(string(here.Earlier)) {
		return true
	}
	other := Layout{p.Root}
	return other.OwnHome().HasReplica() ||
		other.Signpost() != "" && filepath.Base(string(other.Signpost())) != filepath.Base(string(h))
}

// Home returns where it is. That is not the proper place after git init, or after the workspace has left its
// repository, until the lock is next taken.
func (l Layout) Home() Dir {
	if l.OwnHome().HasReplica() {
		return l.OwnHome()
	}
	proper := l.ProperHome()
	if earlier := l.Signpost(); !proper.HasReplica() && earlier != "" && earlier.HasReplica() &&
		earlier.isFor(place{Root: l.Root}) {
		return earlier
	}
	return proper
}

// Vacate lets a new or empty folder start afresh where another workspace was. That one keeps its home, should it come
// back.
func Vacate(w *op.Handle) error {
	h := Of(w).Home()
	if entries, _ := os.ReadDir(w.Root); len(entries) > 0 || !h.HasReplica() {
		return nil
	}
	w.Notifyf("Another workspace used to be at this path. Its keys and journal are still in %s.", h)
	return WriteJSON(h.placeFile(), place{}, 0o600)
}

// Signpost returns where .awp/ says the home is, or "".
func (l Layout) Signpost() Dir {
	s, _ := ReadJSON[signpost](l.OwnHome().ReplicaDir().SettingsFile())
	return s.Home
}

// A signpost stands in the place of the settings. Its format keeps an earlier release from starting a journal there.
type signpost struct {
	Format int `json:"format"`
	Home   Dir `json:"home"`
}

// PutSignpost notes in .awp/ that the home is elsewhere.
func (l Layout) PutSignpost(h Dir) error {
	if h == l.OwnHome() || l.OwnHome().HasReplica() {
		return nil
	}
	dir := l.OwnHome().ReplicaDir()
	if err := MakePrivateDir(string(dir)); err != nil {
		return err
	}
	_, here := l.inGit()
	return errors.Join(WriteJSON(h.placeFile(), here, 0o600),
		WriteJSON(dir.SettingsFile(), signpost{SettingsFormat, h}, 0o600))
}

// Prepare makes .awp/ and a home, whose keys and stores keep themselves out of git.
func (l Layout) Prepare(h Dir) error {
	if err := os.MkdirAll(l.Inside(), 0o777); err != nil {
		return err
	}
	if err := l.keepGitIgnore(); err != nil {
		return err
	}
	if h != l.OwnHome() {
		if err := os.MkdirAll(string(h), 0o700); err != nil {
			return err
		}
		if _, here := l.inGit(); !Present(h.placeFile()) {
			if err := WriteJSON(h.placeFile(), here, 0o600); err != nil {
				return err
			}
		}
		if err := errors.Join(durable.SyncDir(os.Open(filepath.Dir(string(h)))), copyKey(l.OwnHome(), h)); err != nil {
			return err
		}
	}
	return MakePrivateDir(h.RunDir())
}

// copyKey gives a home that has no replica yet the key of another, if that has one.
func copyKey(from, to Dir) error {
	key, err := keys.Load(from.KeyFile())
	if errors.Is(err, fs.ErrNotExist) || to.HasReplica() {
		return nil
	} else if err != nil {
		return err
	}
	return keys.Save(to.KeyFile(), key)
}

// MoveHome takes a replica from the home whose lock is held to the proper one, and returns the lock that is then held.
// One rename decides it, so a crash leaves the replica whole in either place. On another file system, it stays where it
// is.
func (l Layout) MoveHome(from Dir, held *flock.Flock) (*flock.Flock, error) {
	to := l.ProperHome()
	if from == to || to.HasReplica() { // whose key a failed move would take
		return held, nil
	}
	if err := l.Prepare(to); op.IsDenied(err) { // as a sandbox guards git's folder
		return held, nil
	} else if err != nil {
		return held, err
	} else if err := copyKey(from, to); err != nil {
		return held, err
	}
	lock := flock.New(to.LockFile())
	if won, err := lock.TryLock(); !won {
		return held, errors.Join(err, lock.Close())
	}
	_ = os.WriteFile(to.LockFile(), []byte(from.holding()), 0o600)
	if to == l.OwnHome() {
		_ = os.RemoveAll(string(to.ReplicaDir())) // the signpost
	}
	if os.Rename(string(from.ReplicaDir()), string(to.ReplicaDir())) != nil {
		return held, errors.Join(os.Remove(to.KeyFile()), lock.Unlock())
	}
	err := errors.Join(durable.SyncDir(os.Open(string(to))), durable.SyncDir(os.Open(string(from))))
	for _, name := range []string{
		"archive", "joining", filepath.Join("run", "producers"), filepath.Join("run", "daemon.log"),
	} {
		_ = os.Rename(from.Inside(name), to.Inside(name)) // each may be absent
	}
	if err == nil {
		_ = os.Remove(from.KeyFile())
		err = l.PutSignpost(to)
	}
	_ = os.RemoveAll(from.RunDir())
	return lock, errors.Join(err, held.Unlock())
}
