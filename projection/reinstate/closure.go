package reinstate

import (
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
)

// Closure returns the change that closes one of a file's conflicts.
func Closure(s *projection.State, id projection.FileID, c projection.Conflict) projection.Change {
	r := projection.Resolution{Path: id.Path, Conflict: c.ID}
	if _, isChunked := c.Rival(id); isChunked {
		return projection.Closure{Resolution: r, Scope: id.Scope(), Passages: Passages(s, id, c.Passages)}
	}
	if r.Event = c.Event; id.Scope() == filing.ScopeOf(id.Path) {
		return r
	}
	return projection.Closure{Resolution: r, Scope: id.Scope()}
}

// Passages returns some of a file's as a new event must give them.
func Passages(s *projection.State, id projection.FileID, passages []projection.Passage) []projection.Passage {
	first := slices.Clone(passages)
	for i, p := range passages {
		first[i].Kept, first[i].Lost = s.WithoutMasks(id.Owner, p.Kept), s.WithoutMasks(id.Owner, p.Lost)
	}
	return first
}
