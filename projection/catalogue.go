package projection

import (
	"cmp"
	"errors"

	"github.com/awp/awp/journal"
)

// A Catalogue keeps a card for each of some files: what a listing needs of it, in a form that is cheap to read.
// The fold only blanks the card of a file that changes, and the next reader writes it anew, so none is ever stale.
// Cards are part of the state: a change to what they hold takes a new Name, or a new version of the fold.
type Catalogue struct {
	Name string
	// Covers reports whether the file at a path on this replica may have a card.
	Covers func(path string) bool
	// Card returns that of a file, or nil if it needs none.
	Card func(Entry) []byte
	// OfGone is set if it is of the files that have been removed or moved, in place of those that exist.
	OfGone bool
}

func (c Catalogue) prefix() string { return keyCard + c.Name + "\x00" }

func (s *State) blankCards(batch *journal.Batch, path string) {
	for _, c := range s.config.Catalogues {
		if c.Covers(path) {
			batch.Set(s.table, c.prefix()+path, nil)
		}
	}
}

// Cards visits those of one of the [Config]'s catalogues, in path order. A card is valid only during the call.
func (s *State) Cards(c Catalogue, visit func(path string, card []byte) error) error {
	batch, prefix := s.store.NewBatch(), c.prefix()
	save := func() error {
		if err := batch.Commit(false); !errors.Is(err, journal.ErrDiskFull) { // which need not stop a reader
			return err
		}
		return nil
	}
	err := s.table.Scan(prefix, "", func(key string, card []byte) (err error) {
		path := key[len(prefix):]
		if len(card) == 0 {
			if card, err = s.cardAt(c, path); err != nil {
				return err
			} else if card == nil {
				batch.Delete(s.table, key)
				return nil
			}
			if batch.Set(s.table, key, card); batch.Size() > 1<<20 {
				err = save()
			}
		}
		return cmp.Or(err, visit(path, card))
	})
	return cmp.Or(err, save())
}

func (s *State) cardAt(c Catalogue, path string) ([]byte, error) {
	entry, err := s.FileAt(path)
	if err != nil || entry.Exists == c.OfGone || entry.Path != path {
		return nil, err
	}
	return c.Card(entry), nil
}
