package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/folder"
)

// arrival is what remains of a join once its replica is in place. Whoever opens that next finishes it.
type arrival struct {
	// Self is set for a further machine of an agent.
	Self bool `json:"self"`
	// Dropped are scaffolds to delete if nobody has touched them.
	Dropped map[string]journal.Hash `json:"dropped,omitempty"`
	// Carried are the files of the earlier journal, so that those from awp add stay journaled.
	Carried []string `json:"carried,omitempty"`
}

// install puts the staged replica in place of any earlier one. The caller holds the lock.
// After a crash between its steps, the folder has no journal, and the same join works again.
func (j joining) install(result *JoinResult) error {
	s, err := j.stagedReplica().load()
	if err != nil {
		return err
	}
	key, err := keys.Load(j.stagedKey())
	if err != nil {
		return err
	}
	s.Arrival = &arrival{Self: j.token.Self, Dropped: j.droppedScaffolds()}
	hadJournal := j.hasJournal()
	if hadJournal {
		if s.Arrival.Carried, err = j.journaledPaths(); err != nil {
			return err
		}
	}
	if err := j.stagedReplica().save(s); err != nil {
		return err
	}
	if earlier, err := keys.Load(j.keyFile()); present(string(j.replicaDir())) || err == nil && !earlier.Equal(key) {
		if result.Archive, err = j.archive(); err != nil {
			return err
		}
	}
	if err := keys.Save(j.keyFile(), key); err != nil {
		return err
	}
	if err := os.Rename(string(j.stagedReplica()), string(j.replicaDir())); err != nil {
		return err
	}
	if err := errors.Join(durable.SyncDir(os.Open(string(j.home()))), os.RemoveAll(filepath.Dir(j.stage()))); err != nil {
		return err
	}
	r, err := j.open()
	if err != nil {
		return err
	}
	return r.close()
}

func (w *Workspace) journaledPaths() ([]string, error) {
	r, err := w.open()
	if err != nil {
		return nil, err
	}
	paths, err := read(r, func(folder.Report) ([]string, error) { return r.state.Paths() })
	return paths, errors.Join(err, r.close())
}

// archive moves the replica and a copy of the key into a folder that awp-replay can read as a workspace.
func (l layout) archive() (string, error) {
	to := layout{l.home().inside("archive", time.Now().UTC().Format("2006-01-02T150405.000"))}
	if err := errors.Join(makePrivateDir(filepath.Dir(to.root)), to.prepare(to.ownHome())); err != nil {
		return "", err
	}
	if key, err := keys.Load(l.keyFile()); err == nil {
		if err := keys.Save(to.keyFile(), key); err != nil {
			return "", err
		}
	}
	if !present(string(l.replicaDir())) {
		return to.root, nil
	}
	return to.root, errors.Join(os.Rename(string(l.replicaDir()), string(to.replicaDir())), durable.SyncDir(os.Open(to.inside())))
}

func (l layout) isUntouched(path string, scaffolds map[string]journal.Hash) bool {
	digest, isScaffold := scaffolds[path]
	if !isScaffold {
		return false
	}
	content, err := readSmallFile(l.absolute(path))
	return err == nil && blake3.Sum256(content) == digest
}

// arrive finishes a join, if one is unfinished. Each step can be repeated.
func (r *replica) arrive() error {
	a := r.settings.Arrival
	if a == nil {
		return nil
	}
	member, err := r.memberFor(r.first)
	if err != nil {
		return err
	}
	for path := range a.Dropped {
		if r.isUntouched(path, a.Dropped) {
			if err := os.Remove(r.absolute(path)); err != nil {
				return err
			}
		}
	}
	scaffolds := usualFolders()
	if !a.Self {
		scaffolds = append(agentFiles(member.Agent.Name, member.Key), scaffolds...)
	}
	if scaffolds, err = r.missing(scaffolds); err == nil {
		_, err = r.build(scaffolds)
	}
	if err == nil && !present(r.manifestFile()) {
		err = r.writeManifest(filepath.Base(r.root), member.Agent.ID)
	}
	if err == nil {
		_, err = r.refreshLocked(folder.Union) // nothing else uses the replica yet
	}
	if err == nil {
		_, err = r.directory.Capture(folder.Force, r.unjournaled(a.Carried)...)
	}
	if err != nil {
		return err
	}
	return r.amend(func(s *settings) { s.Arrival = nil })
}

func (r *replica) unjournaled(paths []string) (left []string) {
	for _, path := range paths {
		if entry, err := r.state.FileAt(path); err == nil && !entry.Exists {
			left = append(left, path)
		}
	}
	return left
}
