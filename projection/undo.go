package projection

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/awp/awp/journal"
)

// An Undo marks a [Save], a [Deletion] or a [Move] as taking back earlier events. It gives its author no more rights
// than a [Resolution] does.
type Undo struct {
	Events []journal.Hash `cbor:"1,keyasint"`
	// Listed are the conflicts that it opens, and Closes the IDs of those that it ends. Closed has the passages of
	// these, which find one whose ID a redaction has changed.
	Listed [][]Passage `cbor:"2,keyasint,omitempty"`
	Closes []string    `cbor:"3,keyasint,omitempty"`
	Closed [][]Passage `cbor:"4,keyasint,omitempty"`
}

// UndoOf returns a change's, or nil.
func UndoOf(c Change) *Undo {
	switch c := c.(type) {
	case Save:
		return c.Undo
	case Deletion:
		return c.Undo
	case Move:
		return c.Undo
	}
	return nil
}

func (u *Undo) check() error {
	if u != nil && slices.ContainsFunc(u.Listed, func(passages []Passage) bool { return len(passages) == 0 }) {
		return errors.New("it lists an empty conflict")
	}
	return nil
}

// describe adds to the sentence of its change.
func (u *Undo) describe(sentence string) string {
	switch {
	case u == nil || len(u.Events) == 0:
		return sentence
	case len(u.Events) == 1:
		return fmt.Sprintf("%s, to revert %s", sentence, u.Events[0].Short())
	}
	return fmt.Sprintf("%s, to revert %s and %d more", sentence, u.Events[0].Short(), len(u.Events)-1)
}

func (u *Undo) finish(before File, f *File, step Step) {
	f.Conflicts = slices.DeleteFunc(slices.Clone(f.Conflicts), func(c Conflict) bool { return slices.Contains(u.Closes, c.ID) })
	for _, passages := range u.Closed {
		f.closeConflict(step.masked(passages))
	}
	for _, passages := range u.Listed {
		f.addConflict(step.path, BuiltOn, step.Event, step.masked(passages)...)
	}
	for _, area := range areas {
		if area.Undone != nil {
			area.Undone(step.path, before.Last(), f, step)
		}
	}
}

// IsByHand reports whether a change was found in the folder, where anyone at that machine may have made it.
func IsByHand(c Change) bool {
	switch c := c.(type) {
	case Save:
		return !c.ByOperation
	case Deletion:
		return c.ByHand
	case Move:
		return c.ByHand
	case Edit, Draft, Aside:
		return true
	}
	return false
}

// applyWhole applies a change under the rules that hold for every kind.
func applyWhole(c Change, f *File, step Step) {
	before, undo := *f, UndoOf(c)
	step.deliberate = undo != nil
	if c.Apply(f, step); len(f.Refused) > len(before.Refused) {
		return
	}
	for _, area := range areas {
		if area.Guards == nil {
			continue
		} else if err := area.Guards(c, before, f, step); err != nil {
			wanted := f.Content
			if *f = before; IsByHand(c) { // its author may not have known, so its text stays in sight
				f.addConflict(step.path, Forbidden, step.Event, Passage{1, f.Content, wanted})
			}
			f.Refuse(step, err)
			return
		}
	}
	if undo == nil {
		return
	} else if save, isSave := c.(Save); isSave {
		base, _, _ := step.textsOf(save) // as it has just been applied
		step.IsMerged = !bytes.Equal(base, before.Last())
	}
	undo.finish(before, f, step)
}
