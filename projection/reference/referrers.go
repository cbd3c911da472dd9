package reference

import (
	"bytes"
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// WithRelinks returns the parts of the events that make some moves: each move with the changes to the files that refer to it.
func WithRelinks(s *projection.State, moves []projection.Move) (events [][]projection.Change, err error) {
	referrers, err := Referrers(s, moves)
	if err != nil {
		return nil, err
	}
	for _, m := range moves {
		parts := []projection.Change{m}
		for _, path := range referrers[filing.FoldCase(m.Path)] {
			if m.Scope == filing.Shared && path != m.Path {
				parts = append(parts, projection.Relink{Path: path, From: m.Path, To: m.To})
			}
		}
		events = slices.AppendSeq(events, slices.Chunk(parts, journal.MaxParts))
	}
	return events, nil
}

// Referrers returns shared files by the paths, in lower case, that they refer to. It has at least those of some moves.
func Referrers(s *projection.State, moves []projection.Move) (map[string][]string, error) {
	referrers := map[string][]string{}
	if !slices.ContainsFunc(moves, func(m projection.Move) bool { return m.Scope == filing.Shared && filing.TypeOf(m.Path) != "" }) {
		return referrers, nil
	}
	const few = 16 // for which looking for their slugs is quicker than reading every file's YAML
	return referrers, s.Files(func(path string) bool { return filing.ScopeOf(path) == filing.Shared }, func(file projection.Entry) error {
		if text := bytes.ToLower(file.Version.Content); len(moves) <= few && !slices.ContainsFunc(moves, func(m projection.Move) bool {
			return bytes.Contains(text, []byte(protocol.SlugOf(m.Path)))
		}) {
			return nil
		}
		for _, path := range slices.Compact(slices.Sorted(slices.Values(references(file.ID.Path, file.Version.Content)))) {
			referrers[filing.FoldCase(path)] = append(referrers[filing.FoldCase(path)], file.ID.Path)
		}
		return nil
	})
}
