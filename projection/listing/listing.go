// Package listing keeps a card for each file of a kind: what a list of them needs, in a form that is cheap to read.
package listing

import (
	"cmp"
	"errors"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/wire"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// Of is a listing whose cards are of type T. Its area registers its Index.
type Of[T any] struct {
	projection.Index
	// Within names the entries at the top of the folder that have its files.
	Within []string
	// Card returns that of a file, or nil if it needs none.
	Card func(projection.Entry) *T
	// OfGone is set if it is of the files that have been removed or moved, in place of those that exist. WithGone is set if
	// it is of both.
	OfGone, WithGone bool
}

// New returns one for the shared files of a place.
func New[T any](name string, p filing.Place, card func(projection.Entry) *T) Of[T] {
	return Of[T]{Index: projection.Index{Name: name, Covers: p.Holds}, Within: []string{p.Top()}, Card: func(file projection.Entry) *T {
		if file.ID.IsStray() && p.Type != "" {
			return nil
		}
		return card(file)
	}}
}

// Read returns the listing of all that a reader makes of a place's files.
func Read[T any](name string, p filing.Place, read func(path string, content []byte) T) Of[T] {
	return New(name, p, func(file projection.Entry) *T { return new(read(file.ID.Path, file.Version.Content)) })
}

// AnyPath matches them all.
func AnyPath(string) bool { return true }

// Each visits, in order, the cards of the paths that match. If it has many to write, it takes a [projection.State.Pause]
// now and then.
func (l Of[T]) Each(s *projection.State, match func(path string) bool, visit func(path string, card *T)) error {
	const perPause = 256
	batch, written := s.Store().NewBatch(), 0
	err := s.Cards(l.Index).Scan("", "", func(path string, data []byte) error {
		if !match(path) {
			return nil
		} else if len(data) == 0 {
			if written++; written%perPause == 0 {
				if err := save(batch); err != nil { // first, or they could replace the blanks of later changes
					return err
				}
				s.Pause()
			}
		}
		card, err := l.cardIn(s, batch, path, data)
		if card != nil {
			visit(path, card)
		}
		return err
	})
	return cmp.Or(err, save(batch))
}

// cardIn returns a stored card. It writes one that is blank, which may turn out to be nil.
func (l Of[T]) cardIn(s *projection.State, batch *journal.Batch, path string, data []byte) (card *T, err error) {
	if len(data) == 0 {
		file, err := s.FileAt(path)
		if err != nil {
			return nil, err
		} else if (file.Exists != l.OfGone || l.WithGone) && file.Path == path {
			card = l.Card(file)
		}
		if card == nil {
			batch.Delete(s.Cards(l.Index), path)
			return nil, nil
		}
		data, _ = wire.Encoder.Marshal(card) // fails only for a type that CBOR cannot hold
		batch.Set(s.Cards(l.Index), path, data)
	}
	card = new(T) // even of a new one, so that it reads the same from now on
	return card, wire.Decoder.Unmarshal(data, card)
}

func save(batch *journal.Batch) error {
	if err := batch.Commit(false); !errors.Is(err, journal.ErrDiskFull) { // which need not stop a reader
		return err
	}
	return nil
}
