package projection

import "github.com/awp/awp/journal"

// An Index is something that readers keep about some of the files, such as a listing. The fold only blanks the card of
// each file that changes, and the next reader writes it anew, so none is ever stale. An index is part of the state: a
// change to what it holds takes a new Name, or a new version of the fold.
type Index struct {
	Name string
	// Covers reports whether the file at a path on this replica may have a card.
	Covers func(path string) bool
}

// Cards returns an index's, by their paths. An empty one is blank.
func (s *State) Cards(c Index) journal.Table { return s.table.Within(keyCard + c.Name + "\x00") }

// Space returns a table for an index's own keys. It is emptied with the state.
func (s *State) Space(c Index) journal.Table { return s.table.Within(keyIndexed + c.Name + "\x00") }

func (s *State) blankCards(batch *journal.Batch, path string) {
	s.touches.Note(path)
	for _, c := range indexes {
		if c.Covers(path) {
			batch.Set(s.Cards(c), path, nil)
		}
	}
}

// ChangedSince returns, in order, the paths whose files have come, gone or changed since an earlier call gave a mark, and
// the next mark. If it does not know the mark, such as 0 or a very old one, anything may have changed, and isAll is set.
func (s *State) ChangedSince(mark uint64) (paths []string, next uint64, isAll bool) {
	return s.touches.Since(mark)
}
