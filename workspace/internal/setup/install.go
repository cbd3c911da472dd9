package setup

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// install puts the staged replica in place of any earlier one. The caller holds the lock.
// After a crash between its steps, the folder has no journal, and the same join works again.
func (j joining) install(result *JoinResult) error {
	s, err := j.stagedReplica().Load()
	if err != nil {
		return err
	}
	key, err := keys.Load(j.stagedKey())
	if err != nil {
		return err
	}
	s.Arrival = &home.Arrival{Self: j.token.Self, Dropped: j.droppedScaffolds()}
	hadJournal := home.Of(j.w).HasJournal()
	if hadJournal {
		if s.Arrival.Carried, err = journaledPaths(j.w); err != nil {
			return err
		}
	}
	if err := j.stagedReplica().Save(s); err != nil {
		return err
	}
	if earlier, err := keys.Load(home.Of(j.w).KeyFile()); home.Present(string(home.Of(j.w).ReplicaDir())) ||
		err == nil && !earlier.Equal(key) {
		if result.Archive, err = home.Of(j.w).Archive(); err != nil {
			return err
		}
	}
	if err := keys.Save(home.Of(j.w).KeyFile(), key); err != nil {
		return err
	}
	if err := os.Rename(string(j.stagedReplica()), string(home.Of(j.w).ReplicaDir())); err != nil {
		return err
	}
	if err := errors.Join(durable.SyncDir(os.Open(string(home.Of(j.w).Home()))),
		os.RemoveAll(filepath.Dir(j.stage()))); err != nil {
		return err
	}
	r, err := replica.Open(j.w)
	if err != nil {
		return err
	}
	return r.Close()
}

func journaledPaths(w *op.Handle) ([]string, error) {
	r, err := replica.Open(w)
	if err != nil {
		return nil, err
	}
	var paths []string
	err = r.Maintain(func(tx *replica.Txn) error {
		if err := tx.Scan(); err != nil {
			return err
		}
		paths, err = tx.State.Paths()
		return err
	})
	return paths, errors.Join(err, r.Close())
}
