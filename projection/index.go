package projection

import (
	"cmp"
	"errors"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/wire"
	"github.com/awp/awp/journal"
)

// An Index keeps a card for each of some files: what a listing needs of it, in a form that is cheap to read.
// The fold only blanks the card of a file that changes, and the next reader writes it anew, so none is ever stale.
// Cards are part of the state: a change to what they hold takes a new Name, or a new version of the fold.
type Index struct {
	Name string
	// Within names the entries at the top of the folder that have its files.
	Within []string
	// Covers reports whether the file at a path on this replica may have a card.
	Covers func(path string) bool
	// Card returns that of a file, or nil if it needs none.
	Card func(Entry) []byte
	// OfGone is set if it is of the files that have been removed or moved, in place of those that exist.
	OfGone bool
	// WithGone is set if it is of both.
	WithGone bool
}

// A Listing is an index whose cards are of type T.
type Listing[T any] struct{ Index }

// NewListing returns one for the shared files of a place. A file has the card that read returns, unless that is nil.
func NewListing[T any](name string, p filing.Place, read func(Entry) *T) Listing[T] {
	return Listing[T]{Index{Name: name, Within: []string{p.Top()}, Covers: p.Holds, Card: func(file Entry) (data []byte) {
		if file.ID.IsStray() && p.Type != "" {
			return nil
		} else if card := read(file); card != nil {
			data, _ = wire.Encoder.Marshal(card) // fails only for a type that CBOR cannot hold
		}
		return data
	}}}
}

// ListingOf returns the listing of all that a reader makes of a place's files.
func ListingOf[T any](name string, p filing.Place, read func(path string, content []byte) T) Listing[T] {
	return NewListing(name, p, func(file Entry) *T { return new(read(file.ID.Path, file.Version.Content)) })
}

func (c Index) prefix() string { return keyCard + c.Name + "\x00" }

func (s *State) blankCards(batch *journal.Batch, path string) {
	for _, c := range indexes {
		if c.Covers(path) {
			batch.Set(s.table, c.prefix()+path, nil)
		}
	}
}

// Cards visits those of a registered index, in path order, for the paths that match.
// A card is valid only during the call.
func (s *State) Cards(c Index, match func(path string) bool, visit func(path string, card []byte) error) error {
	batch, prefix := s.store.NewBatch(), c.prefix()
	save := func() error {
		if err := batch.Commit(false); !errors.Is(err, journal.ErrDiskFull) { // which need not stop a reader
			return err
		}
		return nil
	}
	err := s.table.Scan(prefix, "", func(key string, card []byte) (err error) {
		path := key[len(prefix):]
		if !match(path) {
			return nil
		}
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

func (s *State) cardAt(c Index, path string) ([]byte, error) {
	entry, err := s.FileAt(path)
	if err != nil || entry.Exists == c.OfGone && !c.WithGone || entry.Path != path {
		return nil, err
	}
	return c.Card(entry), nil
}

// Space returns the table of an index that has no cards, but keys of its own. It is emptied with the state.
func (s *State) Space(c Index) journal.Table { return s.table.Within(keyIndexed + c.Name + "\x00") }

// Pending returns the paths whose files have changed since [State.Indexed] was last told of them.
func (s *State) Pending(c Index) (paths []string, err error) {
	err = s.table.Scan(c.prefix(), "", func(key string, _ []byte) error {
		paths = append(paths, key[len(c.prefix()):])
		return nil
	})
	return paths, err
}

// Indexed notes that an index without cards has a path's file as it is.
func (s *State) Indexed(batch *journal.Batch, c Index, path string) {
	batch.Delete(s.table, c.prefix()+path)
}
