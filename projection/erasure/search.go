package erasure

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/erased"
	"github.com/awp/awp/projection/internal/stored"
)

// longestLine lies across two chunks at most.
const longestLine = chunk.MaxSize / 2

// ErrLongLine is returned for a text that a search could miss in the files that are stored in chunks.
var ErrLongLine = fmt.Errorf("a line of over %d KiB cannot be found in files that are stored in chunks; break the text into shorter lines", longestLine>>10)

// Search returns an erasure's occurrences in the log from an index up to an end, and counts the parts that this replica
// cannot read. It takes a [projection.State.Pause] now and then.
func Search(s *projection.State, x Erasure, from, end uint64) (found []Occurrence, unread int, err error) {
	if x.hasLongLine {
		if hasChunks, err := s.HasChunks(); err != nil || hasChunks {
			return nil, 0, cmp.Or(err, ErrLongLine)
		}
	}
	r, err := search(s, x, from, end, func(*journal.Event) bool { return true })
	return r.found, r.unread, err
}

type searched struct {
	found  []Occurrence
	unread int
	// lacking is the index of the first chunk that had no bytes, or 0. hasLate says that one's bytes came after its header.
	lacking uint64
	hasLate bool
}

func search(s *projection.State, x Erasure, from, end uint64, isWanted func(*journal.Event) bool) (r searched, err error) {
	const perPause, bytesPerPause = 512, 4 << 20
	seams, size := newSeams(s, x.text), uint64(0)
	for e, err := range s.Store().Scan(from) {
		if err != nil {
			return r, err
		} else if e.Index() >= end {
			break
		}
		switch {
		case !isWanted(e):
		case e.Complete():
			more, sealed := occurrences(s, x, e, nil)
			r.found, r.unread = append(r.found, more...), r.unread+sealed
			r.hasLate = r.hasLate || projection.IsChunk(e) && !s.Store().CameWhole(e)
			seams.note(e)
		case projection.IsChunk(e):
			r.lacking = cmp.Or(r.lacking, e.Index())
		}
		for _, part := range e.Parts {
			size += part.Size
		}
		if done := e.Index() + 1 - from; done%perPause == 0 || size > bytesPerPause {
			size = 0
			s.Report("Searching events", int(done), int(end-from))
			s.Pause()
		}
	}
	r.found, err = withCutTexts(s, x, r.found, seams)
	return r, err
}

// withCutTexts adds to some occurrences those that lie across a seam.
func withCutTexts(s *projection.State, x Erasure, found []Occurrence, seams seams) ([]Occurrence, error) {
	cuts, err := seams.cuts()
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(o Occurrence) bool { return cuts[o.Event] != nil })
	for _, event := range slices.SortedFunc(maps.Keys(cuts), journal.CompareHashes) {
		e, err := s.Store().Get(event)
		if err != nil {
			return nil, err
		}
		more, _ := occurrences(s, x, e, cuts[event])
		found = append(found, more...)
	}
	return found, nil
}

// Stragglers visits the redaction of erased text in events that were made without knowing that it was erased, and that
// have come since the last call that succeeded. It puts off what none of some members could sign.
func Stragglers(s *projection.State, signers []*authority.Member, visit func(authority.Redaction) error) error {
	end := s.Store().End()
	return stored.Each(s.Store().Table(projection.ErasuresTable), projection.KeyErasure, func(hash string, x erased.Learned) error {
		maySign := func(m *authority.Member) bool {
			return m.Agent.ID == x.Reach.Agent || x.Reach.Open && m.MayRedactOpen()
		}
		if x.Cursor >= end || !slices.ContainsFunc(signers, maySign) {
			return nil
		}
		redaction, err := s.Store().Get(journal.Hash([]byte(hash)))
		if errors.Is(err, journal.ErrNotFound) { // the store has been restored from before it
			return nil
		} else if err != nil {
			return err
		}
		isUnaware := func(e *journal.Event) bool { return !e.Includes(redaction) }
		r, err := search(s, Erasure{text: x.Text, Reach: x.Reach}, x.Cursor, end, isUnaware)
		if err == nil && r.hasLate && x.Lacking > 0 { // a save that came before those bytes may have the text across their seam
			r, err = search(s, Erasure{text: x.Text, Reach: x.Reach}, x.Lacking, end, isUnaware)
		}
		if err != nil {
			return err
		}
		found := slices.DeleteFunc(r.found, func(o Occurrence) bool { return !reaches(s, x.Reach, o) })
		if err := visit(Redaction(found, x.Reach.Confined())); err != nil {
			return err
		}
		x.Cursor, x.Lacking = end, cmp.Or(x.Lacking, r.lacking)
		batch := s.Store().NewBatch()
		batch.Set(s.Store().Table(projection.ErasuresTable), projection.KeyErasure+hash, codec.Encode(x))
		return batch.Commit(false)
	})
}

// reaches keeps one agent's redaction out of another's private files, even on a replica that holds both.
func reaches(s *projection.State, r erased.Reach, o Occurrence) bool {
	author := s.Judged().Member(o.In.Author)
	if o.In.Parts[o.Part].Sealed {
		return author != nil && author.Agent.ID == r.Agent
	}
	return r.Open
}
