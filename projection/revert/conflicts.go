package revert

import (
	"bytes"
	"slices"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/reinstate"
)

// settleConflicts has a plan list what others would lose, and close the conflicts that have no more ground.
func (s supposition) settleConflicts(l *life, plan *Plan, supposed []projection.Conflict, lines lineage) {
	now, then := l.now.Version.Content, plan.Then.Version.Content
	has := func(conflicts []projection.Conflict, id string) bool {
		return slices.ContainsFunc(conflicts, func(c projection.Conflict) bool { return c.ID == id })
	}
	kept, redone := lineSet{}.add(then), s.redone(l)
	for _, c := range l.now.Conflicts {
		isBack := !slices.ContainsFunc(c.Passages, func(p projection.Passage) bool { return kept.lacks(p.Lost, nil) })
		isMoot := c.Reason == projection.BuiltOn && !slices.ContainsFunc(c.Passages, func(p projection.Passage) bool { return !kept.lacks(p.Kept, nil) })
		if redone[c.Event] || (s.gone[c.Event] || isMoot) && isBack && !has(supposed, c.ID) {
			plan.Undo.Closes = append(plan.Undo.Closes, c.ID)
			plan.Undo.Closed = append(plan.Undo.Closed, reinstate.Passages(s.state, l.now.ID, c.Passages))
		}
	}
	if !plan.Then.Exists {
		plan.IsBuiltOn = plan.IsBuiltOn || kept.lacks(now, lines.others)
		return
	}
	plan.IsBuiltOn = false
	listed := lineSet{}
	for _, c := range supposed {
		if !has(l.now.Conflicts, c.ID) {
			plan.Undo.Listed = append(plan.Undo.Listed, reinstate.Passages(s.state, l.now.ID, c.Passages))
		}
		for _, p := range c.Passages {
			kept.add(p.Lost)
			listed.add(p.Kept)
		}
	}
	for _, passages := range [][]projection.Passage{lostPassages(now, then, kept, lines.others), revisedPassages(then, listed, lines.revised)} {
		if len(passages) > 0 {
			plan.Undo.Listed = append(plan.Undo.Listed, reinstate.Passages(s.state, l.now.ID, passages))
		}
	}
}

// revisedPassages returns the lines of a body that revise one which is taken back, and that no conflict has yet.
func revisedPassages(content []byte, listed, revised lineSet) (passages []projection.Passage) {
	number, offset, bodyOffset := 0, 0, frontmatter.BodyOffset(content)
	for line := range bytes.Lines(content) {
		if number, offset = number+1, offset+len(line); offset > bodyOffset && listed.lacks(line, revised) {
			passages = append(passages, projection.Passage{Line: number, Kept: line})
		}
	}
	return passages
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
