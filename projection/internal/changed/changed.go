// Package changed tells when an edit of format 1 takes back the one before it.
package changed

import (
	"bytes"
	"slices"
	"strings"

	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
)

// Lines is what an edit did, kept so that the next can be seen to undo it. That is what
// happens when an editor or a model saves a file that it read before the change arrived.
type Lines struct {
	Author         journal.Key
	Added, Removed [][]byte
}

// Of returns those of an edit that led to some content, given the patch that leads back.
func Of(author journal.Key, content []byte, back []merge.Hunk) *Lines {
	added, removed := map[string]bool{}, map[string]bool{}
	for _, h := range back {
		for line := range bytes.Lines(content[h.Start:h.End]) {
			added[strings.TrimSpace(string(line))] = true
		}
		for line := range bytes.Lines(h.Text) {
			removed[strings.TrimSpace(string(line))] = true
		}
	}
	return &Lines{author, sortedExcept(added, removed), sortedExcept(removed, added)}
}

func sortedExcept(lines, except map[string]bool) (sorted [][]byte) {
	for line := range lines {
		if line != "" && !except[line] {
			sorted = append(sorted, []byte(line))
		}
	}
	slices.SortFunc(sorted, bytes.Compare)
	return sorted
}

// Abridged returns enough of them to keep.
func (c *Lines) Abridged() *Lines {
	const enough = 32
	return &Lines{c.Author, c.Added[:min(enough, len(c.Added))], c.Removed[:min(enough, len(c.Removed))]}
}

// Undo reports whether c takes back all of another member's change. Revising a new line does not.
func (c *Lines) Undo(other *Lines) bool {
	if other == nil || other.Author == c.Author || len(other.Added)+len(other.Removed) == 0 ||
		!containsAll(c.Removed, other.Added) || !containsAll(c.Added, other.Removed) {
		return false
	}
	return len(other.Removed) > 0 || slices.ContainsFunc(other.Added, func(gone []byte) bool {
		return !slices.ContainsFunc(c.Added, func(line []byte) bool { return merge.Alike(string(gone), string(line)) })
	})
}

func containsAll(sorted, lines [][]byte) bool {
	return !slices.ContainsFunc(lines, func(line []byte) bool {
		_, found := slices.BinarySearchFunc(sorted, line, bytes.Compare)
		return !found
	})
}
