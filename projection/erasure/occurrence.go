package erasure

import (
	"cmp"
	"errors"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/erased"
)

// An Occurrence is a part that has some of an erasure's text.
type Occurrence struct {
	journal.Mark
	// In is the event, without its parts, and File is zero if the part names none. It Becomes another if the text is in its name.
	In            *journal.Event
	File, Becomes projection.FileID
	// Cuts are the texts of which it has only a piece.
	Cuts authority.Cuts
	// Breaks is why the part would be void once it is masked, if it would.
	Breaks error
}

// Redaction returns that of some occurrences. It leaves out those that would void their part, or else a word that
// happens to be the same would void someone's work.
func Redaction(found []Occurrence, confined bool) authority.Redaction {
	r, isTaken := authority.Redaction{Confined: confined}, map[authority.Cut]bool{}
	for _, o := range found {
		if o.Breaks != nil {
			continue
		}
		r.Marks = append(r.Marks, o.Mark)
		for _, cut := range o.Cuts {
			if !isTaken[cut] {
				r.Cuts, isTaken[cut] = append(r.Cuts, cut), true
			}
		}
	}
	return r
}

// occurrences searches one event, which may have pieces of some cuts. It also counts the parts that it cannot read.
func occurrences(s *projection.State, x Erasure, e *journal.Event, cuts authority.Cuts) (found []Occurrence, unread int) {
	for i := range e.Parts {
		part, readable := s.Part(e, i)
		if !readable {
			unread++
		}
		ranges := x.text.FindInStrings(part.Text, part.Offset)
		if i == 0 {
			ranges = append(ranges, piecesIn(e, cuts)...)
		}
		if len(ranges) == 0 || authority.IsRedaction(e) {
			continue
		}
		author := s.Judged().Member(e.Author)
		o := Occurrence{In: &journal.Event{Header: e.Header, Hash: e.Hash}, File: part.File(author), Cuts: cuts}
		if paths, _ := s.PathsOf(o.File); x.Confined() && !slices.ContainsFunc(paths, x.Has) {
			continue
		}
		var names []journal.Range
		if e.Critical && part.Path() != "" { // the event that shares it
			names, ranges = ranges, nil
		} else if o.File.Scope() == filing.Shared {
			names, ranges = sharedNames(s, part, ranges)
		}
		if len(names) > 0 && !projection.IsChunk(e) { // the save that follows stands for its chunks
			found = append(found, Occurrence{Mark: e.Mark(i, names), In: o.In, File: o.File, Becomes: o.File, Breaks: ErrSharedName})
		}
		if len(ranges) > 0 {
			o.Mark, o.Becomes = e.Mark(i, ranges), part.Masked(ranges).File(author)
			o.Breaks = cmp.Or(breaks(part, ranges), breaksSave(s, x, e, i, part))
			found = append(found, o)
		}
	}
	return found, unread
}

func piecesIn(e *journal.Event, cuts authority.Cuts) (ranges []journal.Range) {
	for _, cut := range cuts {
		for _, piece := range cut {
			if piece.Event == e.Hash && !slices.Contains(ranges, piece.Range) {
				ranges = append(ranges, piece.Range)
			}
		}
	}
	return ranges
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

// sharedNames sets apart those of a part's ranges that are in a path which must stay as it is. Each path is judged
// alone, so that it is the same in every event that names it.
func sharedNames(s *projection.State, part projection.Part, ranges []journal.Range) (names, others []journal.Range) {
	change, _ := part.Change()
	move, _ := change.(projection.Move)
	paths, masked := []string{part.Path(), move.To}, part.Masked(ranges).Text
	others = slices.Clone(ranges)
	for start, text := range codec.Strings(part.Text) {
		at, end := slices.Index(paths, string(text)), start+len(text)
		if at < 0 {
			continue
		}
		paths = slices.Delete(paths, at, at+1) // a later string that is the same is the file's text
		if filing.IsStandard(string(text)) || !s.LeavesShare(string(text), string(masked[start:end])) {
			continue
		}
		others = slices.DeleteFunc(others, func(r journal.Range) bool {
			isInPath := uint64(part.Offset+start) <= r.Start && r.End <= uint64(part.Offset+end)
			if isInPath {
				names = append(names, r)
			}
			return isInPath
		})
	}
	return names, others
}
