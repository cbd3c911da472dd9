package projection

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/internal/stored"
)

// A visitor is told where a change has left its file.
type visitor func(c Placed, path string, then *snapshot)

func everyEvent(*journal.Event) bool { return true }

// replay folds some of the changes to some paths, after one order and up to another.
func (f *family) replay(paths []string, start, end string, includes func(*journal.Event) bool, visit visitor) error {
	refs, err := f.state.changesAfter(f.owner, paths, start)
	if err != nil {
		return err
	}
	for _, order := range slices.Sorted(maps.Keys(refs)) {
		if order > end {
			break
		}
		change, err := f.state.load(refs[order])
		if err != nil {
			return err
		} else if includes(change.event) {
			touched := f.apply(*change)
			visit(*change, touched[len(touched)-1], f.at(touched[len(touched)-1]))
		}
	}
	return f.err
}

// replay folds some of the changes of a file's family anew. It tells visit too whether each is to that very file.
func (s *State) replay(id FileID, includes func(*journal.Event) bool, visit func(c Placed, after Entry, then *snapshot, isIts bool)) (*family, error) {
	now, _, err := stored.Get[folded](s.table, keyFile+id.key())
	paths, kinErr := s.kin(id, now)
	if err = cmp.Or(err, kinErr); err != nil {
		return nil, err
	}
	fam := &family{state: s, owner: id.Owner, files: map[string]*snapshot{}, isReplay: true}
	return fam, fam.replay(paths, "", "\xff", includes, func(c Placed, path string, then *snapshot) {
		visit(c, s.entry(FileID{id.Owner, path}, *then, ""), then, len(now.First) > 0 && bytes.Equal(then.First, now.First))
	})
}

// History visits a file's versions, oldest first, and under its earlier paths too.
func (s *State) History(id FileID, visit func(Entry)) error {
	_, err := s.replay(id, everyEvent, func(_ Placed, after Entry, _ *snapshot, isIts bool) {
		if isIts && after.Exists {
			visit(after)
		}
	})
	return err
}

// Numbers returns the first and the last that [Area.Numbers] has given it.
func (e Entry) Numbers() (first, last int) {
	if len(e.numbered) == 0 {
		return 0, 0
	}
	return e.numbered[0].Number, e.numbered[len(e.numbered)-1].Number
}

// Numbered returns a file as it was when it last got a number, or else one that does not exist.
func (s *State) Numbered(now Entry, number int) (then Entry, err error) {
	for _, n := range slices.Backward(now.numbered) {
		if n.Number == number {
			return s.fileAfter(now.ID, n.Change)
		}
	}
	return then, nil
}

// fileAfter returns a file as one of its changes left it. It folds only from the checkpoint before that.
func (s *State) fileAfter(id FileID, ref changeRef) (then Entry, err error) {
	e, err := s.store.At(ref.Index)
	paths, pathsErr := s.PathsOf(id)
	if err = cmp.Or(err, pathsErr); err != nil {
		return then, err
	}
	first, end := FileID{id.Owner, paths[0]}, Placed{event: e, part: ref.Part}.order()
	points, err := s.checkpointsBefore(first, end)
	if err != nil {
		return then, err
	}
	fam := &family{state: s, owner: id.Owner, files: map[string]*snapshot{}, isReplay: true}
	start, _, err := fam.rewind(first, points)
	if err != nil {
		return then, err
	}
	err = fam.replay(paths, start, end, everyEvent, func(_ Placed, path string, at *snapshot) {
		then = s.entry(FileID{id.Owner, path}, *at, "")
	})
	return then, err
}

// Turns visits each change of a file's family in the fold's order, with the file that it left, and whether that refused it.
func (s *State) Turns(id FileID, visit func(c Placed, after Entry, isRefused bool)) error {
	_, err := s.replay(id, everyEvent, func(c Placed, after Entry, then *snapshot, _ bool) { visit(c, after, then.File.refused(c.event)) })
	return err
}

// Suppose applies a change to a file that is in no state, as if that were at a path, and reports whether it was refused.
func (s *State) Suppose(f *File, path string, c Placed) (isRefused bool, err error) {
	fam := &family{state: s, owner: c.File.Owner, files: map[string]*snapshot{path: {holding: holding{File: *f}, Last: []byte(c.order())}}}
	fam.applyAt(path, c)
	*f = fam.at(path).File
	return f.refused(c.event), fam.err
}

// LastVersion returns a file as it was when it last existed.
func (s *State) LastVersion(id FileID) (last Entry, err error) {
	err = s.History(id, func(version Entry) { last = version })
	return last, err
}

// FileAsOf returns a file as the changes among an event and its ancestors left it, at whatever path it then had.
func (s *State) FileAsOf(id FileID, at *journal.Event) (Entry, error) {
	return s.fileAmong(id, at.Includes)
}

// FileBefore is [State.FileAsOf] for an event's ancestors.
func (s *State) FileBefore(id FileID, at *journal.Event) (Entry, error) {
	return s.fileAmong(id, func(e *journal.Event) bool { return e.Hash != at.Hash && at.Includes(e) })
}

func (s *State) fileAmong(id FileID, includes func(*journal.Event) bool) (Entry, error) {
	fam, err := s.replay(id, includes, func(_ Placed, after Entry, _ *snapshot, isIts bool) {
		if isIts {
			id = after.ID
		}
	})
	if err != nil {
		return Entry{}, err
	}
	return s.entry(id, *fam.at(id.Path), ""), nil
}

// Whereabouts returns the file that a change named, and then the one that it has become, if it has moved since.
func (s *State) Whereabouts(c Placed) ([]FileID, error) {
	fam := &family{state: s}
	now := FileID{c.File.Owner, fam.route(c, s.storedAt(c.File.Owner, &fam.err))}
	return slices.Compact([]FileID{c.File, now}), fam.err
}

// storedAt returns what reads an owner's files, and adds to an error if it cannot.
func (s *State) storedAt(owner journal.Key, failure *error) func(path string) *snapshot {
	return func(path string) *snapshot {
		f, _, err := stored.Get[folded](s.table, keyFile+FileID{owner, path}.key())
		*failure = errors.Join(*failure, err)
		return &f.snapshot
	}
}

// Follow returns the file that has moved away from a path, or else what is there, which need not exist.
func (s *State) Follow(file Entry) (_ Entry, err error) {
	for file.MovedTo != "" && err == nil {
		file, err = s.File(FileID{file.ID.Owner, file.MovedTo})
	}
	return file, err
}

// PathsOf returns those of a file's family.
func (s *State) PathsOf(id FileID) ([]string, error) {
	f, _, err := stored.Get[folded](s.table, keyFile+id.key())
	if err != nil {
		return nil, err
	}
	return s.kin(id, f)
}
