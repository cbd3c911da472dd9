package projection

import (
	"maps"
	"slices"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/internal/stored"
)

// These are for whoever keeps a folder in step with a state.

// Store returns the one that it is the fold of.
func (s *State) Store() *journal.Store { return s.store }

// Judged returns the membership of the last [State.Advance].
func (s *State) Judged() *authority.Roster { return s.judged }

// Own returns the agent whose files are at the top, or zero.
func (s *State) Own() journal.Key { return s.view.own() }

// IDAt returns the file that a new one at a path would be.
func (s *State) IDAt(path string) FileID { return s.view.idOf(path) }

// PrivateIDAt is [State.IDAt] for a file that is private wherever it is.
func (s *State) PrivateIDAt(path string) FileID { return s.view.inFolder(path) }

// IsLocal reports whether a member is of an agent that this replica has.
func (s *State) IsLocal(member journal.Key) bool {
	m := s.judged.Member(member)
	return m != nil && s.view.isLocal(m.Agent.ID)
}

// HoldsStandardFiles reports whether a folder, or one below it, can hold files that are journaled unasked.
func (s *State) HoldsStandardFiles(folder string) bool { return s.view.holdsStandardFiles(folder) }

// Stale returns, in order, the paths whose files may need writing.
func (s *State) Stale() []string { return slices.Sorted(maps.Keys(s.stale)) }

// Disowned returns this replica's last void event whose text is in a file, or nil.
func (s *State) Disowned(id FileID) ([]byte, error) { return s.table.Get(keyDisowned + id.key()) }

// ArrivalOf returns the [Entry.Arrived] of a version. One that is unknown is old.
func (s *State) ArrivalOf(id FileID, sum Digest) uint64 {
	arrived, _, _ := stored.Get[uint64](s.table, versionKey(id, sum))
	return arrived
}

// MarkStale notes that the file at a path may need writing.
func (s *State) MarkStale(batch *journal.Batch, path string) {
	if s.config.Folderless {
		return
	}
	s.stale[path] = true
	s.blankCards(batch, path)
	batch.Set(s.staleTable, path, nil)
}

// MarkCurrent notes that it has been written.
func (s *State) MarkCurrent(batch *journal.Batch, path string) {
	delete(s.stale, path)
	batch.Delete(s.staleTable, path)
}

// WouldUndo reports whether sum is that of an earlier version of a file, since which an operation
// or another replica has changed it.
func (s *State) WouldUndo(id FileID, sum Digest) (bool, error) {
	arrived, known, err := stored.Get[uint64](s.table, versionKey(id, sum))
	if !known || err != nil {
		return false, err
	}
	f, _, err := stored.Get[folded](s.table, keyFile+id.key())
	return arrived < f.Guarded && (sum != f.Digest || !f.File.Exists), err
}

// Namesake returns the path of another file that differs from id only in letter case, or "".
func (s *State) Namesake(id FileID) (path string, err error) {
	err = stored.Each(s.table, keyFile+id.group(), func(_ string, f folded) error {
		if f.ID != id && f.File.Exists {
			path = f.Path
		}
		return nil
	})
	return path, err
}
