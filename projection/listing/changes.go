package listing

import (
	"slices"

	"github.com/awp/awp/projection"
)

// A Cursor is how far something that is kept in memory has followed a listing. The zero one is at the start.
type Cursor struct{ mark uint64 }

// A Change is the card that a path has now, which may be nil.
type Change[T any] struct {
	Path string
	Card *T
}

// Changes returns those since a cursor, and moves it on. If isAll is set, they start from no cards at all. It may pause,
// so the caller should change nothing before it returns.
func (l Of[T]) Changes(s *projection.State, c *Cursor) (changes []Change[T], isAll bool, err error) {
	const mostAtOnce = 2048
	add := func(path string, card *T) { changes = append(changes, Change[T]{path, card}) }
	for mark := c.mark; ; isAll = true {
		paths, next, isUnknown := s.ChangedSince(mark)
		paths = slices.DeleteFunc(paths, func(path string) bool { return !l.Covers(path) })
		if !isUnknown && (isAll || len(paths) <= mostAtOnce) {
			if paths, err = withNamesakes(s, paths); err != nil {
				return nil, false, err
			} else if err = l.eachAt(s, paths, add); err == nil {
				c.mark = next
			}
			return changes, isAll, err
		}
		mark, changes = next, nil
		if err := l.Each(s, AnyPath, add); err != nil {
			return nil, false, err
		}
	}
}

// withNamesakes follows each path with that of any file which differs only in letter case. The two have one id, so a
// caller that keeps cards by id would otherwise drop the new name's card with the old name's.
func withNamesakes(s *projection.State, paths []string) (all []string, err error) {
	for _, path := range paths {
		namesake, err := s.Namesake(projection.FileID{Path: path})
		if err != nil {
			return nil, err
		} else if all = append(all, path); namesake != "" {
			all = append(all, namesake)
		}
	}
	return all, nil
}

func (l Of[T]) eachAt(s *projection.State, paths []string, visit func(path string, card *T)) error {
	batch := s.Store().NewBatch()
	for _, path := range paths {
		var card *T
		data, err := s.Cards(l.Index).Get(path)
		if data != nil {
			card, err = l.cardIn(s, batch, path, data)
		}
		if err != nil {
			return err
		}
		visit(path, card)
	}
	return save(batch)
}
