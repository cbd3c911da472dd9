package workspace

import (
	"github.com/awp/awp/internal/wire"
	"github.com/awp/awp/projection"
)

// cards visits those of an index, with every hand edit in them, for the paths that match.
func (d *desk) cards(index projection.Index, match func(path string) bool, visit func(path string, card []byte) error) error {
	if err := d.scan(index.Within...); err != nil {
		return err
	}
	return d.state.Cards(index, match, func(path string, card []byte) error {
		d.mentionListed(path)
		return visit(path, card)
	})
}

// listEach is [desk.cards] for a listing.
func listEach[T any](d *desk, l projection.Listing[T], match func(path string) bool, visit func(path string, card T)) error {
	return d.cards(l.Index, match, func(path string, data []byte) error {
		var card T
		if err := wire.Decoder.Unmarshal(data, &card); err != nil {
			return err
		}
		visit(path, card)
		return nil
	})
}

// list returns all of a listing's cards, in the order of their paths.
func list[T any](d *desk, l projection.Listing[T]) (cards []T, err error) {
	err = listEach(d, l, anyPath, func(_ string, card T) { cards = append(cards, card) })
	return cards, err
}

// anyPath matches them all.
func anyPath(string) bool { return true }
