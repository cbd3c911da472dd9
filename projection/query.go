package projection

import (
	"cmp"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/internal/stored"
)

// Entry is a file as the state has it.
type Entry struct {
	ID FileID
	// Path is where it is, or was, on this replica.
	Path                string
	Exists              bool
	Version             Version
	Conflicts           []Conflict
	Ledger, Guard, Hint []byte
	// Redacted is set if any of its changes has been masked.
	Redacted bool
	// MovedTo is the path that the file went to, in its owner's folder, if no other has come since. Removed is what a shared one held when it was removed.
	MovedTo string
	Removed []byte
	// Origin is a name for the file that stays when it moves, and that no later file at its old path has.
	Origin string
	// These are as in a [File].
	HasLeft, IsExecutable bool
	Retired               [][]byte
	// IsRenumbered is set if a revert has changed its number, so that [State.Numbered] does not know its versions.
	IsRenumbered bool

	folded    []byte // the content without a [Rollup]'s counts
	MovedFrom string
	After     journal.Hash // see [Save.After]
	saved     Link
	numbered  []numbering
	Arrived   uint64
	Authors   []authorship
}

// Removal returns the change that deletes the file as it is.
func (e Entry) Removal() Removal { return NewRemoval(e.ID.Path, e.folded) }

// Void is an event that breaks a rule.
type Void struct {
	Event  journal.Hash `json:"event"`
	Author journal.Key  `json:"author"`
	Kind   string       `json:"kind"`
	Reason string       `json:"reason"`
}

func (s *State) entry(id FileID, f snapshot, path string) Entry {
	e := Entry{
		ID: id, Path: path, Exists: f.File.Exists, Conflicts: f.File.Conflicts, Ledger: f.File.Ledger, Guard: f.File.Guard, Hint: f.File.Hint, Redacted: f.File.Redacted,
		MovedTo: f.MovedTo, Removed: f.File.Removed, Origin: f.origin(id.Path),
		HasLeft: f.File.HasLeft, IsExecutable: f.File.IsExecutable, Retired: f.File.Retired,
		folded: f.File.Content, MovedFrom: f.MovedFrom, After: f.lastDeparture(), saved: f.Saved, numbered: f.Numbered, IsRenumbered: f.IsRenumbered, Arrived: f.Arrived, Authors: f.Authors,
	}
	if e.Exists {
		e.Version = Version{eventOfOrder(string(f.Last)), f.File.Content}
	}
	if path == "" {
		e.Path = s.view.pathOf(id, false)
	}
	return e
}

// File returns a file by its id.
func (s *State) File(id FileID) (Entry, error) {
	f, _, err := stored.Get[folded](s.table, keyFile+id.key())
	entry := s.entry(id, f.snapshot, f.Path)
	entry.Version.Content = f.content()
	return entry, err
}

// FileLike returns the file with this id or else, if there is one, a file whose path differs only in letter case.
func (s *State) FileLike(id FileID) (Entry, error) {
	entry, err := s.File(id)
	if err != nil || entry.Exists {
		return entry, err
	}
	path, err := s.Namesake(id)
	if err != nil || path == "" {
		return entry, err
	}
	return s.FileAt(path)
}

// PathOf returns where a file is, or would be, on this replica. It does not read the file.
func (s *State) PathOf(id FileID) (string, error) {
	suffixed := s.view.pathOf(id, true)
	if placed, err := s.PlacedAt(suffixed); err != nil || placed.File == id {
		return suffixed, err
	}
	return s.view.pathOf(id, false), nil
}

// PlainPath is [State.PathOf] for a file whose name collides with no other.
func (s *State) PlainPath(id FileID) string { return s.view.pathOf(id, false) }

// FileAt returns the file that is at a path on this replica, or that would be if it existed.
func (s *State) FileAt(path string) (Entry, error) {
	placed, err := s.PlacedAt(path)
	if err != nil {
		return Entry{}, err
	}
	if !placed.Exists() {
		placed.File = s.view.idOf(path)
	}
	return s.File(placed.File)
}

// Retired visits those of an agent's files that have been retired.
func (s *State) Retired(agent journal.Key, visit func(Entry)) error {
	return stored.Each(s.table, keyFile+string(agent[:]), func(_ string, f folded) error {
		if len(f.File.Retired) > 0 {
			visit(s.entry(f.ID, f.snapshot, f.Path))
		}
		return nil
	})
}

// HasWithin reports whether a folder has, or has had, a shared file.
func (s *State) HasWithin(folder string) (bool, error) {
	return s.table.HasAny(keyFile + FileID{Path: folder}.within())
}

// RemovedWithin returns the paths on this replica of the files that have been removed from a folder.
func (s *State) RemovedWithin(folder FileID) (paths []string, err error) {
	err = stored.Each(s.table, keyFile+folder.within(), func(_ string, f folded) error {
		if !f.File.Exists && f.MovedTo == "" && len(f.File.Retired) == 0 && !f.File.HasLeft && f.Saved != (Link{}) {
			paths = append(paths, s.view.pathOf(f.ID, false))
		}
		return nil
	})
	if err != nil || folder.Scope() == filing.Shared {
		return paths, err
	}
	shared, err := s.RemovedWithin(FileID{Path: folder.Path})
	return append(paths, shared...), err
}

// LedgersWithin returns those of the files that are, or ever were, in a folder.
func (s *State) LedgersWithin(folder FileID) (ledgers [][]byte, err error) {
	err = stored.Each(s.table, keyFile+folder.within(), func(_ string, f folded) error {
		ledgers = append(ledgers, f.File.Ledger)
		return nil
	})
	return ledgers, err
}

// Files visits, in path order, the files on this replica whose paths match.
func (s *State) Files(match func(path string) bool, visit func(Entry) error) error {
	return stored.Each(s.table, keyPlacement, func(path string, placed Placement) error {
		if !match(path) {
			return nil
		}
		entry, err := s.File(placed.File)
		if err != nil {
			return err
		}
		return visit(entry)
	})
}

// Paths returns the path of every file on this replica, in order.
func (s *State) Paths() (paths []string, err error) {
	err = s.table.Scan(keyPlacement, "", func(key string, _ []byte) error {
		paths = append(paths, key[len(keyPlacement):])
		return nil
	})
	return paths, err
}

// FileCounts returns how many files there are of each [FileID.Type]. The map must not be changed.
func (s *State) FileCounts() map[string]int { return s.progress.Files }

// Conflicted returns the files that have open conflicts, in path order.
func (s *State) Conflicted() (entries []Entry, err error) {
	err = stored.Each(s.table, keyConflicted, func(_ string, id FileID) error {
		entry, err := s.File(id)
		if len(entry.Conflicts) > 0 {
			entries = append(entries, entry)
		}
		return err
	})
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, err
}

// Voids returns the events that break a rule.
func (s *State) Voids() (voids []Void, err error) {
	err = stored.Each(s.table, keyVoid, func(_ string, v Void) error {
		voids = append(voids, v)
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = stored.Each(s.table, keyConflicted, func(_ string, id FileID) error {
		f, _, err := stored.Get[folded](s.table, keyFile+id.key())
		voids = append(voids, f.File.Refused...)
		return err
	})
	redactions, ruleErr := authority.Redactions(s.store, s.isApplied)
	for _, r := range redactions {
		if r.Void != nil {
			voids = append(voids, Void{r.Event.Hash, r.Event.Author, r.Event.Kind, r.Void.Error()})
		}
	}
	return voids, cmp.Or(err, ruleErr)
}

// UnknownKinds returns the kinds of event in the journal that need a newer release.
func (s *State) UnknownKinds() (kinds []string, err error) {
	err = s.table.Scan(keyUnknown, "", func(key string, _ []byte) error {
		kinds = append(kinds, key[len(keyUnknown):])
		return nil
	})
	return kinds, err
}
