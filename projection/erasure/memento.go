package erasure

import (
	"cmp"
	"errors"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/erased"
	"github.com/awp/awp/projection/internal/stored"
)

// A Memento is what a replica knows of one redaction. It is kept outside the store, for when that is restored from before it.
type Memento struct {
	Event     journal.Hash
	Redaction authority.Redaction
	// Learned is the erasure, if the replica could read the text.
	Learned []byte
}

// Mementos returns those of the valid redactions, but for the ones that are skipped.
func Mementos(s *projection.State, skip func(journal.Hash) bool) (all []Memento, err error) {
	redactions, err := authority.Redactions(s.Store(), skip)
	for _, r := range redactions {
		if r.Void == nil {
			learned, getErr := s.Store().Table(projection.ErasuresTable).Get(projection.KeyErasure + string(r.Event.Hash[:]))
			all, err = append(all, Memento{r.Event.Hash, r.Redaction, learned}), cmp.Or(err, getErr)
		}
	}
	return all, err
}

// Recall has a restored store know a memento's text again. If the store lacks the redaction, it returns the marks for the events that it has.
func Recall(s *projection.State, m Memento) (marks []journal.Mark, err error) {
	if x, err := codec.Decode[erased.Learned](m.Learned); err == nil {
		batch := s.Store().NewBatch()
		x.Cursor, x.Lacking = 0, 0
		batch.Set(s.Store().Table(projection.ErasuresTable), projection.KeyErasure+string(m.Event[:]), codec.Encode(x))
		if err := batch.Commit(true); err != nil {
			return nil, err
		}
	}
	if has, err := s.Store().Has(m.Event); has || err != nil {
		return nil, err
	}
	for _, mark := range m.Redaction.Marks {
		e, err := s.Store().Get(mark.Event)
		if err != nil && !errors.Is(err, journal.ErrNotFound) {
			return nil, err
		} else if err == nil && e.Complete() && len(mark.Ranges) > 0 {
			marks = append(marks, e.Mark(mark.Part, mark.Ranges))
		}
	}
	return marks, nil
}

// Inherit takes those that can be read from a damaged store of the same replica.
func Inherit(s *projection.State, old *journal.Store) error {
	batch := s.Store().NewBatch()
	_ = stored.Each(old.Table(projection.ErasuresTable), projection.KeyErasure, func(hash string, x erased.Learned) error { // what is lost stays so
		x.Cursor, x.Lacking = 0, 0
		batch.Set(s.Store().Table(projection.ErasuresTable), projection.KeyErasure+hash, codec.Encode(x))
		return nil
	})
	return batch.Commit(true)
}
