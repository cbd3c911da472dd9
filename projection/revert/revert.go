// Package revert works out how files would be if some events had never been made. It folds each file's other changes
// again, so an operation does anew what it meant, and a save merges from its base.
package revert

import (
	"maps"
	"slices"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
)

// A Plan is what is to become of one file.
type Plan struct {
	// Now is the file as it is, without a rollup's counts. IsDisplaced is set if another has been moved over it.
	Now         projection.Entry
	IsDisplaced bool
	// Then is how it would be. Its content is as it would read at Now's path.
	Then projection.Entry
	// Undo is for the change of its content, and Moves are those that are taken back.
	Undo  projection.Undo
	Moves []journal.Hash
	// IsBuiltOn is set for a file that goes, although it has work that is not taken back.
	IsBuiltOn bool
	// IsRedo is set if it takes back a revert.
	IsRedo bool
}

// A turn is one change, as it really went.
type turn struct {
	projection.Placed
	// at is the file's path, before any move.
	at                 string
	existed, isRefused bool
	edits              []edit
}

// A life is one file, through its moves.
type life struct {
	turns []turn
	now   projection.Entry
	// last is what it held when it last existed.
	last        []byte
	isDisplaced bool
	// overwriter is the move that took its place while it existed, and so put it in a conflict.
	overwriter journal.Hash
}

// livesOf returns those of a file's family.
func livesOf(state *projection.State, id projection.FileID) (all []*life, err error) {
	byOrigin, byPath := map[string]*life{}, map[string]*life{}
	err = state.Turns(id, func(c projection.Placed, after projection.Entry, isRefused bool) {
		l := byOrigin[after.Origin]
		if l == nil {
			l = &life{now: projection.Entry{ID: after.ID}}
			byOrigin[after.Origin], all = l, append(all, l)
		}
		if other := byPath[after.ID.Path]; other != nil && other != l && other.now.ID == after.ID {
			if other.now.Exists {
				other.overwriter = c.Event().Hash
			}
			other.isDisplaced, other.now.Exists, other.now.Version = true, false, projection.Version{}
		}
		t := turn{Placed: c, at: l.now.ID.Path, existed: l.now.Exists, isRefused: isRefused}
		if after.Exists {
			t.edits, l.last = editsOf(l.last, after.Version.Content), after.Version.Content
		}
		l.turns = append(l.turns, t)
		l.now, byPath[after.ID.Path] = after, l
	})
	return all, err
}

// Plans returns those for the files of a family that have a chosen change, and the paths of the whole family.
func Plans(state *projection.State, id projection.FileID, isChosen func(projection.Placed) bool) (plans []Plan, paths []string, err error) {
	lives, err := livesOf(state, id)
	if err != nil {
		return nil, nil, err
	}
	var turns []turn
	chosen := map[journal.Hash]bool{}
	for _, l := range lives {
		for _, t := range l.turns {
			if paths = append(paths, t.File.Path); isChosen(t.Placed) && !t.isRefused {
				chosen[t.Event().Hash] = true
			}
		}
		turns = append(turns, l.turns...)
	}
	slices.SortFunc(turns, func(a, b turn) int { return journal.Compare(b.Event(), a.Event()) })
	s := supposition{state: state, chosen: chosen, gone: takenBack(turns, chosen, func(turn) bool { return true })}
	s.surely, s.already = takenBack(turns, chosen, s.isTrusted), takenBack(turns, nil, s.isTrusted)
	for _, l := range lives {
		if plan, isNeeded, err := s.planFor(l); err != nil {
			return nil, nil, err
		} else if isNeeded {
			plans = append(plans, plan)
		}
	}
	return plans, slices.Compact(slices.Sorted(slices.Values(paths))), nil
}

// takenBack returns the chosen events, and those that some earlier reverts took back and that stay so. It takes the newest turn first.
func takenBack(turns []turn, chosen map[journal.Hash]bool, counts func(turn) bool) map[journal.Hash]bool {
	gone := map[journal.Hash]bool{}
	maps.Copy(gone, chosen)
	for _, t := range turns {
		if undo := projection.UndoOf(t.Change); undo != nil && !t.isRefused && !gone[t.Event().Hash] && counts(t) {
			for _, named := range undo.Events {
				gone[named] = true
			}
		}
	}
	return gone
}

// isTrusted reports whether a revert is taken at its word. Any other might name events that it has not taken back.
func (s supposition) isTrusted(t turn) bool {
	return t.File.Owner != journal.Key{} || s.state.Judged().RoleAt(t.Event().Author, t.Event()) >= authority.Admin
}

// isKept reports whether a change is folded in any case. A move is taken back by another move.
func isKept(c projection.Change) bool {
	switch c.(type) {
	case projection.Move, projection.Relink:
		return true
	}
	return false
}

type supposition struct {
	state *projection.State
	// gone are the events that it does without. By trusted reverts alone they are surely so, and some were already.
	chosen, gone, surely, already map[journal.Hash]bool
}

func (s supposition) planFor(l *life) (plan Plan, isNeeded bool, err error) {
	plan = Plan{Now: l.now, IsDisplaced: l.isDisplaced, Then: l.now}
	for _, t := range l.turns {
		hash := t.Event().Hash
		if isNeeded = isNeeded || s.surely[hash] != s.already[hash] && !isKept(t.Change); s.chosen[hash] && !isKept(t.Change) {
			plan.Undo.Events = append(plan.Undo.Events, hash)
		}
	}
	plan.Undo.Events = slices.Compact(plan.Undo.Events)
	plan.Then.ID.Path, plan.Moves = s.pathOf(l)
	if l.overwriter != (journal.Hash{}) { // it comes back only if one of the two would not have been moved there
		causes := slices.DeleteFunc(append(slices.Clone(plan.Moves), l.overwriter), func(move journal.Hash) bool {
			return !s.chosen[move] || s.already[move]
		})
		isNeeded, plan.Undo.Events = len(causes) > 0, append(plan.Undo.Events, causes...)
	}
	if isNeeded {
		err = s.suppose(l, &plan)
	}
	return plan, isNeeded || plan.Then.ID != plan.Now.ID, err
}

// pathOf returns the chosen moves that a file has last made, and where it was before them.
func (s supposition) pathOf(l *life) (path string, moves []journal.Hash) {
	path = l.now.ID.Path
	for _, t := range slices.Backward(l.turns) {
		// A move can be taken back with no move: its file goes, and the one that it replaced returns.
		if _, isMove := t.Change.(projection.Move); isMove && !t.isRefused && (!s.chosen[t.Event().Hash] || s.already[t.Event().Hash]) {
			break
		} else if isMove && !t.isRefused {
			path, moves = t.at, append(moves, t.Event().Hash)
		}
	}
	return path, moves
}

// isSkipped reports whether a turn is left out. So is an earlier revert, as what that named is.
func (s supposition) isSkipped(t turn) bool {
	return !isKept(t.Change) && (s.gone[t.Event().Hash] || projection.UndoOf(t.Change) != nil)
}

// suppose fills in a plan, but for its path.
func (s supposition) suppose(l *life, plan *Plan) error {
	var file projection.File
	lines := lineage{lineSet{}, lineSet{}, lineSet{}}
	for _, t := range l.turns {
		hasFailed := false
		switch {
		case s.isSkipped(t):
			if s.chosen[t.Event().Hash] && projection.UndoOf(t.Change) != nil {
				plan.IsRedo, plan.IsBuiltOn = true, false
				clear(lines.others) // those are as they were before that revert
			}
		case !file.Exists && len(file.Removed) == 0 && t.editsText(): // which would make the file anew
			hasFailed = true
		default:
			var err error
			if hasFailed, err = s.apply(&file, t); err != nil {
				return err
			}
		}
		plan.IsBuiltOn = plan.IsBuiltOn || s.stays(t) && hasFailed && !t.isRefused
		s.noteLines(&lines, t, hasFailed)
	}
	plan.Then.Exists, plan.Then.IsExecutable, plan.Then.Version.Content = file.Exists, file.IsExecutable, file.Content
	if file.Exists && !plan.IsRedo {
		plan.Then.Version.Content = project.Requeued(file, l.now)
	}
	s.settleConflicts(l, plan, file.Conflicts, lines)
	return nil
}

func (s supposition) stays(t turn) bool { return !s.isSkipped(t) && !isKept(t.Change) }

func (s supposition) noteLines(lines *lineage, t turn, hasFailed bool) {
	isInDoubt := s.isSkipped(t) && !s.surely[t.Event().Hash] && (projection.UndoOf(t.Change) == nil || !s.isTrusted(t))
	for _, e := range t.edits {
		// What an operation derives in the frontmatter, such as a score, is nobody's text once it has been done anew.
		isWritten := hasFailed || isText(t.Change) || e.isInBody
		lines.note(e, isWritten && (s.stays(t) || isInDoubt), isWritten && s.chosen[t.Event().Hash] && !s.already[t.Event().Hash])
	}
}

func (s supposition) apply(file *projection.File, t turn) (isRefused bool, err error) {
	existed := file.Exists
	isRefused, err = s.state.Suppose(file, t.at, t.Placed)
	// A move brings a removed file back, but here only one that really did so, and that stands.
	if !existed && file.Exists && isKept(t.Change) && (t.existed || s.gone[t.Event().Hash]) {
		file.Removed = file.Content
		file.Clear()
	}
	return isRefused, err
}

// editsText reports whether it is a text that builds on an earlier one of the file's.
func (t turn) editsText() bool {
	save, isSave := t.Change.(interface{ Creates() bool })
	return t.existed && isText(t.Change) || isSave && !save.Creates() && t.File.Owner == journal.Key{}
}

// isText reports whether a change has text that someone wrote, as against an operation's meaning.
func isText(c projection.Change) bool {
	switch c := c.(type) {
	case projection.Save, projection.Edit, projection.Creation:
		return true
	case projection.Resolution:
		return c.Edit != nil
	}
	_, isSave := c.(interface{ Creates() bool })
	return isSave
}
