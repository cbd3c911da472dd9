package revert

import (
	"slices"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// Versions visits, oldest first, those that a file would have had without the changes that have been taken back.
func Versions(state *projection.State, now projection.Entry, visit func(projection.Version)) error {
	lives, err := livesOf(state, now.ID)
	at := slices.IndexFunc(lives, func(l *life) bool { return l.now.Origin == now.Origin })
	if err != nil || at < 0 {
		return err
	}
	s, turns := supposition{state: state}, lives[at].turns
	newestFirst := slices.SortedFunc(slices.Values(turns), func(a, b turn) int { return journal.Compare(b.Event(), a.Event()) })
	s.gone = takenBack(newestFirst, nil, s.isTrusted)
	var file projection.File
	for _, t := range turns {
		if !isKept(t.Change) && (s.gone[t.Event().Hash] || projection.UndoOf(t.Change) != nil && s.isTrusted(t)) {
			continue
		} else if _, err := s.apply(&file, t); err != nil {
			return err
		} else if file.Exists {
			visit(projection.Version{Event: t.Event().Hash, Content: file.Content})
		}
	}
	return nil
}
