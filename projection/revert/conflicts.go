package revert

import (
	"bytes"
	"slices"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

type lineSet map[string]bool

func (set lineSet) add(text []byte, is bool) lineSet {
	for line := range bytes.Lines(text) {
		set[string(bytes.TrimSpace(line))] = is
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

// noteLines records whether the lines that a turn added must stay in sight. Those that an operation derives in the
// frontmatter, such as a score, need not once it has been done anew.
func (t turn) noteLines(isOthers lineSet, stays, hasFailed bool) {
	for _, h := range t.added {
		isOthers.add(h.Text, stays && (hasFailed || isText(t.Change) || t.existed && h.Start >= t.bodyOffset))
	}
}

// settleConflicts has a plan list what others would lose, and close the conflicts that have no more ground.
func (s supposition) settleConflicts(l *life, plan *Plan, supposed []projection.Conflict, isOthers lineSet) {
	now, then := l.now.Version.Content, plan.Then.Version.Content
	has := func(conflicts []projection.Conflict, id string) bool {
		return slices.ContainsFunc(conflicts, func(c projection.Conflict) bool { return c.ID == id })
	}
	kept, redone := lineSet{}.add(then, true), s.redone(l)
	for _, c := range l.now.Conflicts {
		isBack := !slices.ContainsFunc(c.Passages, func(p projection.Passage) bool { return kept.lacks(p.Lost, nil) })
		if redone[c.Event] || s.gone[c.Event] && isBack && !has(supposed, c.ID) {
			plan.Undo.Closes = append(plan.Undo.Closes, c.ID)
		}
	}
	if !plan.Then.Exists {
		plan.IsBuiltOn = plan.IsBuiltOn || kept.lacks(now, isOthers)
		return
	}
	plan.IsBuiltOn = false
	for _, c := range supposed {
		if !has(l.now.Conflicts, c.ID) {
			plan.Undo.Listed = append(plan.Undo.Listed, c.Passages)
		}
		for _, p := range c.Passages {
			kept.add(p.Lost, true)
		}
	}
	if lost := lostPassages(now, then, kept, isOthers); len(lost) > 0 {
		plan.Undo.Listed = append(plan.Undo.Listed, lost)
	}
}

// redone returns the earlier reverts that are taken back, and whose events all count again.
func (s supposition) redone(l *life) map[journal.Hash]bool {
	reverts := map[journal.Hash]bool{}
	for _, t := range l.turns {
		if undo := projection.UndoOf(t.Change); undo != nil && s.chosen[t.Event().Hash] {
			reverts[t.Event().Hash] = !slices.ContainsFunc(undo.Events, func(named journal.Hash) bool { return s.gone[named] })
		}
	}
	return reverts
}

// lostPassages returns those of now that have another's line which is kept nowhere.
func lostPassages(now, then []byte, kept, isOthers lineSet) (lost []projection.Passage) {
	if !kept.lacks(now, isOthers) {
		return nil
	} else if chunk.IsList(now) || chunk.IsList(then) {
		return []projection.Passage{{Line: 1, Kept: then, Lost: now}}
	}
	edit := projection.Edit{Content: then, Undo: merge.Diff(then, now)}
	return slices.DeleteFunc(edit.AllPassages(), func(p projection.Passage) bool { return !kept.lacks(p.Lost, isOthers) })
}
