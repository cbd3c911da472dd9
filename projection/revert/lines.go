package revert

import (
	"bytes"
	"slices"
	"strings"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/merge"
)

type lineSet map[string]bool

func (set lineSet) add(text []byte) lineSet {
	for line := range bytes.Lines(text) {
		set[string(bytes.TrimSpace(line))] = true
	}
	return set
}

// lacks reports whether it lacks a line of a text, among those that count. A nil set has them all count.
func (set lineSet) lacks(text []byte, counting lineSet) bool {
	for line := range bytes.Lines(text) {
		if key := string(bytes.TrimSpace(line)); key != "" && !set[key] && (counting == nil || counting[key]) {
			return true
		}
	}
	return false
}

// An edit is one place where a change altered its file.
type edit struct {
	removed, added []byte
	isInBody       bool
}

func editsOf(before, after []byte) (edits []edit) {
	bodyOffset := frontmatter.BodyOffset(before)
	for _, h := range merge.Patch(before, after) { // which are copied, or each would keep its whole version in memory
		edits = append(edits, edit{bytes.Clone(before[h.Start:h.End]), bytes.Clone(h.Text), len(before) > 0 && h.Start >= bodyOffset})
	}
	return edits
}

// A lineage says of each line what the last change to add it was.
type lineage struct {
	// others are in work that stays, and chosen in what is taken back. revised are others' revisions of the latter.
	others, chosen, revised lineSet
}

func (l lineage) note(e edit, isOthers, isChosen bool) {
	const mostCompared = 64
	var origins []string
	for line := range bytes.Lines(e.removed) {
		if key := string(bytes.TrimSpace(line)); isOthers && (l.chosen[key] || l.revised[key]) && len(origins) < mostCompared {
			origins = append(origins, key)
		}
	}
	for line := range bytes.Lines(e.added) {
		key := string(bytes.TrimSpace(line))
		l.others[key], l.chosen[key] = isOthers, isChosen
		l.revised[key] = merge.HasWords(key) && slices.ContainsFunc(origins, func(origin string) bool {
			return origin != "" && strings.Contains(key, origin) || merge.Alike(origin, key)
		})
	}
}
