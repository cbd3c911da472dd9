package reinstate

import (
	"slices"

	"github.com/awp/awp/projection"
)

// Closure returns the change that closes one of a file's conflicts. It leaves out the winning event, which after a
// redaction would match that event's other conflicts too.
func Closure(s *projection.State, id projection.FileID, c projection.Conflict) projection.Closure {
	r := projection.Resolution{Path: id.Path, Conflict: c.ID}
	return projection.Closure{Resolution: r, Scope: id.Scope(), Passages: Passages(s, id, c.Passages)}
}

// Passages returns some of a file's as a new event must give them.
func Passages(s *projection.State, id projection.FileID, passages []projection.Passage) []projection.Passage {
	first := slices.Clone(passages)
	for i, p := range passages {
		first[i].Kept, first[i].Lost = s.WithoutMasks(id.Owner, p.Kept), s.WithoutMasks(id.Owner, p.Lost)
	}
	return first
}
