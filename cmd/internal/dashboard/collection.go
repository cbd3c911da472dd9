package dashboard

import (
	"maps"
	"slices"
)

// A collection is the files of one kind. It is never changed: [collection.with] returns another.
type collection[T any] struct {
	byKey  map[string]*T
	sorted []*T
	// edition counts the times that it has changed.
	edition int
}

// changes are a collection's new items by their keys, and nil for those that have gone.
type changes[T any] map[string]*T

func (c changes[T]) note(key string, exists bool, read func() T) {
	if c[key] = nil; exists {
		c[key] = new(read())
	}
}

// with sorts only the new items, and merges them in. No two items may be equal in the order.
func (s collection[T]) with(news changes[T], order func(a, b *T) int) collection[T] {
	if len(news) == 0 {
		return s
	}
	next := collection[T]{make(map[string]*T, len(s.byKey)), make([]*T, 0, len(s.sorted)+len(news)), s.edition + 1}
	maps.Copy(next.byKey, s.byKey)
	var added []*T
	gone := map[*T]bool{}
	for key, item := range news {
		gone[s.byKey[key]] = true
		if delete(next.byKey, key); item != nil {
			next.byKey[key], added = item, append(added, item)
		}
	}
	slices.SortFunc(added, order)
	for _, item := range s.sorted {
		for len(added) > 0 && order(added[0], item) < 0 {
			next.sorted, added = append(next.sorted, added[0]), added[1:]
		}
		if !gone[item] {
			next.sorted = append(next.sorted, item)
		}
	}
	next.sorted = append(next.sorted, added...)
	return next
}

// groupBy keeps the items' order. It leaves out those whose key is empty.
func groupBy[T any](items []*T, key func(*T) string) map[string][]*T {
	groups := map[string][]*T{}
	for _, item := range items {
		if k := key(item); k != "" {
			groups[k] = append(groups[k], item)
		}
	}
	return groups
}
