package erasure

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/merge"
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
		x.Cursor = 0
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
		x.Cursor = 0
		batch.Set(s.Store().Table(projection.ErasuresTable), projection.KeyErasure+hash, codec.Encode(x))
		return nil
	})
	return batch.Commit(true)
}

// Shown returns, for a replica that has lost its mementos too, the erasure that its files on disk show: of the texts
// that they have filler for, from the files that have filler and none of those texts.
func Shown(s *projection.State, onDisk func(path string) []byte) (x Erasure, err error) {
	x.text = erased.NewSet()
	var masked []projection.Entry
	err = s.Files(func(path string) bool { return bytes.Contains(onDisk(path), erased.Filler) }, func(file projection.Entry) error {
		x.addMasked(file.Version.Content, onDisk(file.Path))
		masked = append(masked, projection.Entry{ID: file.ID, Path: file.Path})
		return nil
	})
	for _, file := range masked {
		if len(x.text.Sums) > 0 && !x.In(onDisk(file.Path)) {
			x.Confine(file.ID.Path)
		}
	}
	if err == nil && !x.Confined() {
		err = ErrNothingToErase
	}
	return x, err
}

// addMasked takes the texts that one version of a file has, where another has filler of the same length.
func (x Erasure) addMasked(plain, masked []byte) {
	for _, h := range merge.Diff(plain, masked) {
		others := slices.DeleteFunc(slices.Collect(bytes.Lines(h.Text)), func(line []byte) bool { return !bytes.Contains(line, erased.Filler) })
		for line := range bytes.Lines(plain[h.Start:h.End]) {
			for i, other := range others {
				if texts := maskedIn(bytes.TrimRight(line, "\r\n"), bytes.TrimRight(other, "\r\n")); len(texts) > 0 {
					for _, text := range texts {
						x.add(string(text))
					}
					others = others[i+1:]
					break
				}
			}
		}
	}
}

// maskedIn returns the texts of a line that another has filler for, if it differs in nothing else but what follows.
func maskedIn(line, masked []byte) (texts [][]byte) {
	if len(line) > len(masked) {
		return nil
	}
	masked = masked[:len(line)]
	for start := 0; start < len(line); {
		end := len(line) - len(bytes.TrimLeft(masked[start:], string(journal.Filler)))
		switch {
		case bytes.Equal(line[start:max(end, start+1)], masked[start:max(end, start+1)]):
		case end-start < erased.Shortest:
			return nil
		default:
			texts = append(texts, line[start:end])
		}
		start = max(end, start+1)
	}
	return texts
}
