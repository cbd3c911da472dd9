package erasure

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/erased"
	"github.com/awp/awp/projection/internal/stored"
)

// An Occurrence is a part that has some of an erasure's text.
type Occurrence struct {
	journal.Mark
	// In is the event, without its parts, and File is zero if the part names none. It Becomes another if the text is in its name.
	In            *journal.Event
	File, Becomes projection.FileID
	// Breaks is why the part would be void once it is masked, if it would.
	Breaks error
}

// occurrences searches one event, of which some ranges may be known already. It also counts the parts that it cannot read.
func occurrences(s *projection.State, x Erasure, e *journal.Event, known ...journal.Range) (found []Occurrence, unread int) {
	for i := range e.Parts {
		part, readable := s.Part(e, i)
		if !readable {
			unread++
		}
		ranges := append(x.text.FindInStrings(part.Text, part.Offset), known...)
		if known = nil; len(ranges) == 0 || authority.IsRedaction(e) {
			continue
		}
		author, masked := s.Judged().Member(e.Author), part.Masked(ranges)
		file, becomes := part.File(author), masked.File(author)
		paths, _ := s.PathsOf(file)
		if !x.Confined() || slices.ContainsFunc(paths, x.Has) {
			fault := cmp.Or(breaks(part, ranges), breaksSave(s, x, e, i, part))
			if file.Scope() == filing.Shared && leavesShare(s, part, masked) {
				fault = ErrSharedName
			}
			found = append(found, Occurrence{e.Mark(i, ranges), &journal.Event{Header: e.Header, Hash: e.Hash}, file, becomes, fault})
		}
	}
	return found, unread
}

// Search returns an erasure's occurrences in the log from an index up to an end, and counts the parts that this replica
// cannot read. It takes a [projection.State.Pause] now and then.
func Search(s *projection.State, x Erasure, from, end uint64) (found []Occurrence, unread int, err error) {
	return search(s, x, from, end, func(*journal.Event) bool { return true })
}

func search(s *projection.State, x Erasure, from, end uint64, isWanted func(*journal.Event) bool) (found []Occurrence, unread int, err error) {
	const perPause = 512
	cuts := newSeams()
	for e, err := range s.Store().Scan(from) {
		if err != nil {
			return nil, 0, err
		} else if e.Index() >= end {
			break
		}
		if isWanted(e) && e.Complete() {
			more, sealed := occurrences(s, x, e)
			found, unread = append(found, more...), unread+sealed
			cuts.note(s, e)
		}
		if done := e.Index() + 1 - from; done%perPause == 0 {
			s.Report("Searching events", int(done), int(end-from))
			s.Pause()
		}
	}
	found, err = withCutTexts(s, x, found, cuts)
	return found, unread, err
}

// withCutTexts adds to some occurrences those that lie across a seam.
func withCutTexts(s *projection.State, x Erasure, found []Occurrence, cuts seams) ([]Occurrence, error) {
	pieces, err := cuts.find(s, x)
	found = slices.DeleteFunc(found, func(o Occurrence) bool { return pieces[o.Event] != nil })
	for _, event := range slices.SortedFunc(maps.Keys(pieces), journal.CompareHashes) {
		e, err := s.Store().Get(event)
		if err != nil {
			return nil, err
		}
		more, _ := occurrences(s, x, e, pieces[event]...)
		found = append(found, more...)
	}
	return found, err
}

// Stragglers visits the occurrences of erased text in events that were made without knowing of its redaction,
// and that have come since the last call that succeeded. The visitor is told if the redaction was confined.
func Stragglers(s *projection.State, visit func(found []Occurrence, confined bool) error) error {
	end := s.Store().End()
	return stored.Each(s.Store().Table(projection.ErasuresTable), projection.KeyErasure, func(hash string, x erased.Learned) error {
		redaction, err := s.Store().Get(journal.Hash([]byte(hash)))
		if errors.Is(err, journal.ErrNotFound) { // the store has been restored from before it
			return nil
		} else if err != nil || x.Cursor >= end {
			return err
		}
		next := end
		found, _, err := search(s, Erasure{x.Text, x.Reach}, x.Cursor, end, func(e *journal.Event) bool {
			if e.Includes(redaction) {
				return false
			} else if lacksBytes(s, e, end) { // so that the saves after it are searched again, for text across its seams
				next = min(next, e.Index())
			}
			return true
		})
		if err != nil {
			return err
		}
		found = slices.DeleteFunc(found, func(o Occurrence) bool { return !reaches(s, x.Reach, o) })
		if err := visit(found, x.Reach.Confined()); err != nil {
			return err
		}
		x.Cursor = next
		batch := s.Store().NewBatch()
		batch.Set(s.Store().Table(projection.ErasuresTable), projection.KeyErasure+hash, codec.Encode(x))
		return batch.Commit(false)
	})
}

// lacksBytes reports whether an event is a chunk whose bytes are not in the log before an index.
func lacksBytes(s *projection.State, e *journal.Event, end uint64) bool {
	if e.Complete() || e.Kind != (projection.Chunk{}).Kind() {
		return false
	}
	now, err := s.Store().Get(e.Hash)
	return err != nil || !now.Complete() || now.Index() >= end
}

// reaches keeps one agent's redaction out of another's private files, even on a replica that holds both.
func reaches(s *projection.State, r erased.Reach, o Occurrence) bool {
	author := s.Judged().Member(o.In.Author)
	if o.In.Parts[o.Part].Sealed {
		return author != nil && author.Agent.ID == r.Agent
	}
	return r.Open
}

// breaks says why the part would no longer be valid with some ranges masked.
func breaks(p projection.Part, ranges []journal.Range) error {
	before, err := p.Change()
	if err != nil || before.Check() != nil {
		return nil //nolint:nilerr // it is void as it is
	}
	after, err := p.Masked(ranges).Change()
	switch {
	case err != nil:
		return err
	case filing.ScopeOf(after.Target()) != filing.ScopeOf(before.Target()) || filing.IsStandard(after.Target()) != filing.IsStandard(before.Target()):
		return errors.New("its file would lose its place")
	}
	return after.Check()
}

// breaksSave is [breaks] for the text of a save, of which the part has only some lines.
func breaksSave(s *projection.State, x Erasure, e *journal.Event, i int, part projection.Part) error {
	if save, _, text, isSave := s.SavedTexts(e, i, part); isSave {
		return save.CheckText(Without([]erased.Set{x.text}, text))
	}
	return nil
}

// ErrSharedName is what an occurrence breaks if it is in the name of a shared file or folder. That name is also in the
// event that shares it, which cannot be masked, and the files under any other name would be void.
var ErrSharedName = errors.New("an admin has shared that path by its name, which cannot be erased")

func leavesShare(s *projection.State, part, masked projection.Part) bool {
	before, _ := part.Change()
	after, _ := masked.Change()
	was, _ := before.(projection.Move)
	is, _ := after.(projection.Move)
	return !filing.IsStandard(part.Path()) && (s.LeavesShare(part.Path(), masked.Path()) || s.LeavesShare(was.To, is.To))
}
