package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/projection/project"
)

// A marker says which journal a workspace's files belong to. git tracks it, so that a clone can tell that it has not joined.
type marker struct {
	Journal journal.Hash `json:"journal"`
	// Shared is set once the journal has a hub.
	Shared bool `json:"shared"`
}

const markerName = "swarm.json"

func (l layout) marker() marker {
	m, _ := readJSON[marker](l.inside(markerName)) // without one, nothing speaks against a new journal
	return m
}

const joinCure = "run awp join TOKEN, with a token from awp invite on one of its machines, or start a separate journal from these files with awp init"

// checkMayAdopt keeps a command from starting a journal for files that have one elsewhere.
func (l layout) checkMayAdopt() error {
	if earlier := l.signpost(); earlier != "" {
		return failf(CodeNotJoined, "this folder's keys and journal were in %s, which is gone or is another folder's; %s", earlier, joinCure)
	} else if m := l.marker(); m.Shared {
		return failf(CodeNotJoined, "these files belong to the swarm %s, which this folder has not joined; %s", m.Journal.Short(), joinCure)
	}
	return nil
}

// foreignJournal returns the one that the marker names, if that is another and awp init has not overruled it.
func (r *replica) foreignJournal() (id journal.Hash, isNamed bool) {
	id = r.marker().Journal
	return id, id != journal.Hash{} && id != r.store.ID() && id != r.currentSettings().Forsaken
}

// checkOwnsTasks keeps a replica that is alone from granting the tasks of the workspace that it was cloned from.
func (r *replica) checkOwnsTasks() error {
	if id, isNamed := r.foreignJournal(); isNamed {
		return failf(CodeNotJoined, "these tasks belong to the swarm %s, which this folder has not joined; %s", id.Short(), joinCure)
	}
	return nil
}

// forsakeLocked records that the user wants this journal, and not the one that the marker names.
func (r *replica) forsakeLocked(notify func(format string, args ...any)) error {
	id, isNamed := r.foreignJournal()
	if !isNamed {
		return nil
	}
	notify("These files came from the swarm %s. This folder now has a separate journal; awp join still makes it a replica of that one.", id.Short())
	return r.amendLocked(func(s *settings) { s.Forsaken = id })
}

// tendLocked keeps what a replica says about itself up to date: its journal's format, what git leaves out, and its files in .awp/.
// Those are written only when that changes, since git stash pop fails on a file that has come back.
func (r *replica) tendLocked() error {
	if err := r.declareFormat(); err != nil {
		return err
	}
	if err := r.excludePrivateLocked(); err != nil {
		return err
	}
	m, err := r.ownMarker()
	if marked := fmt.Sprintf("%v %q %q", m, r.root, r.dir); err == nil && marked != r.settings.Marked && r.store.End() > 0 {
		if err = r.writeMarks(m); err == nil {
			err = r.amendLocked(func(s *settings) { s.Marked = marked })
		}
	}
	return err
}

// ownMarker is zero for a replica that is alone and has no project, as a clone of that has nothing to claim.
func (r *replica) ownMarker() (marker, error) {
	roster, err := r.state.Roster()
	if err != nil {
		return marker{}, err
	} else if len(roster.Hubs().Active) > 0 || r.settings.Hub != nil {
		return marker{r.store.ID(), true}, nil
	}
	if hasProjects, err := r.state.HasWithin(project.Files.Top()); !hasProjects {
		return marker{}, err
	}
	return marker{Journal: r.store.ID()}, nil
}

// declareFormat has an admin's machine say that the journal has events of a new format, which stops the replicas that cannot read them.
func (r *replica) declareFormat() error {
	if !r.state.NeedsUpgrade() {
		return nil
	}
	for _, a := range append([]actor{r.first}, r.further...) {
		if member, err := r.memberFor(a); err == nil && member.Role >= authority.Admin {
			if _, err := r.store.Append(authority.Upgrade(a.key)); err != nil {
				return err
			}
			return r.state.Advance()
		}
	}
	return nil
}

func (r *replica) writeMarks(own marker) error {
	h := r.home()
	if err := r.prepare(h); err != nil {
		return err
	}
	if found := r.marker(); found != own && (own.Shared || found.Journal == journal.Hash{}) {
		if err := writeJSON(r.inside(markerName), own, 0o644); err != nil {
			return err
		}
	}
	return errors.Join(r.putSignpost(h), r.keepManifest())
}

// keepManifest has a home in git's folder hold a copy of the manifest, which git clean takes if it is not tracked.
func (l layout) keepManifest() error {
	h := l.home()
	if h == l.ownHome() {
		return nil
	}
	content, err := readSmallFile(l.manifestFile())
	if kept, _ := readSmallFile(h.inside(manifestName)); err != nil || bytes.Equal(kept, content) {
		return nil
	}
	return durable.WriteFile(h.inside(manifestName), content, 0o644)
}

// restoreMarks brings back those of the files in .awp/ that git has taken, and returns the manifest's path if that was one.
func (r *replica) restoreMarks() (restored []string, err error) {
	if r.home() == r.ownHome() {
		return nil, nil
	}
	m, err := r.ownMarker()
	if err == nil {
		err = r.writeMarks(m)
	}
	kept, keptErr := readSmallFile(r.home().inside(manifestName))
	if err != nil || keptErr != nil || present(r.manifestFile()) {
		return nil, err
	}
	return []string{manifestPath}, durable.WriteFile(r.manifestFile(), kept, 0o644)
}

// dropMarks makes the files plain ones again, once their journal has been archived.
func (l layout) dropMarks() error {
	if err := os.Remove(l.inside(markerName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	} else if l.signpost() == "" {
		return nil
	}
	return os.RemoveAll(string(l.ownHome().replicaDir()))
}

// keepGitIgnore shows git the manifest, the marker and the canary, unless the user has changed what it sees.
func (l layout) keepGitIgnore() error {
	const manifestOnly = "*\n!" + manifestName + "\n"
	file := l.inside(".gitignore")
	if content, err := readSmallFile(file); !errors.Is(err, fs.ErrNotExist) && string(content) != manifestOnly {
		return nil
	}
	return durable.WriteFile(file, []byte(manifestOnly+"!"+markerName+"\n!"+path.Base(folder.Canary)+"/\n"), 0o644)
}
