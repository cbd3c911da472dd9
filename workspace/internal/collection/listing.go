package collection

import (
	"github.com/awp/awp/projection/listing"
	"github.com/awp/awp/workspace/internal/replica"
)

// Each visits a listing's cards, with every hand edit in them, for the paths that match.
func Each[T any](tx *replica.Txn, l listing.Of[T], match func(path string) bool, visit func(path string, card T)) error {
	if err := tx.Scan(l.Within...); err != nil {
		return err
	}
	return l.Each(tx.State, match, func(path string, card *T) {
		tx.MentionListed(path)
		visit(path, *card)
	})
}

// All returns all of a listing's cards, in the order of their paths.
func All[T any](tx *replica.Txn, l listing.Of[T]) (cards []T, err error) {
	err = Each(tx, l, listing.AnyPath, func(_ string, card T) { cards = append(cards, card) })
	return cards, err
}
