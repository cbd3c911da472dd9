package collection

import (
	"github.com/awp/awp/internal/wire"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/replica"
)

// EachCard visits those of an index, with every hand edit in them, for the paths that match.
func EachCard(
	tx *replica.Txn, index projection.Index, match func(path string) bool, visit func(path string, card []byte) error,
) error {
	if err := tx.Scan(index.Within...); err != nil {
		return err
	}
	return tx.State.Cards(index, match, func(path string, card []byte) error {
		tx.MentionListed(path)
		return visit(path, card)
	})
}

// Each is [EachCard] for a listing.
func Each[T any](
	tx *replica.Txn, l projection.Listing[T], match func(path string) bool, visit func(path string, card T),
) error {
	return EachCard(tx, l.Index, match, func(path string, data []byte) error {
		var card T
		if err := wire.Decoder.Unmarshal(data, &card); err != nil {
			return err
		}
		visit(path, card)
		return nil
	})
}

// All returns all of a listing's cards, in the order of their paths.
func All[T any](tx *replica.Txn, l projection.Listing[T]) (cards []T, err error) {
	err = Each(tx, l, AnyPath, func(_ string, card T) { cards = append(cards, card) })
	return cards, err
}

// AnyPath matches them all.
func AnyPath(string) bool { return true }

// Journaled is [All] without a look at the folder, for an operation whose cost must not follow the number of files.
func Journaled[T any](tx *replica.Txn, l projection.Listing[T]) (cards []T, err error) {
	err = tx.State.Cards(l.Index, AnyPath, func(_ string, data []byte) error {
		cards = append(cards, *new(T))
		return wire.Decoder.Unmarshal(data, &cards[len(cards)-1])
	})
	return cards, err
}
