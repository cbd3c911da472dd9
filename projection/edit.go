package projection

import (
	"bytes"
	"errors"
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/internal/changed"
)

// Version is a file's content as one replica had it.
type Version struct {
	// Event is the last change in it, or zero if the file did not exist.
	Event   journal.Hash
	Content []byte
}

// Edit is the [Save] of format 1, which holds the whole content. It lives on inside a [Resolution].
type Edit struct {
	Path    string `cbor:"1,keyasint"`
	Content []byte `cbor:"2,keyasint"`
	// Base is the last change that the editor had seen, or zero for a new file.
	Base journal.Hash `cbor:"3,keyasint,omitzero"`
	// Undo turns Content into the base.
	Undo []merge.Hunk `cbor:"4,keyasint,omitempty"`
	// Union asks that a new shared file keep the lines of one that already exists, as an agent's own always does.
	Union bool `cbor:"5,keyasint,omitempty"`
}

// NewEdit returns the edit that turns base into content.
func NewEdit(path string, base Version, content []byte) Edit {
	e := Edit{Path: path, Content: content, Base: base.Event}
	if !e.creates() {
		e.Undo = merge.Diff(content, base.Content)
	}
	return e
}

func (e Edit) creates() bool { return e.Base == journal.Hash{} }

// Kind implements [Change].
func (Edit) Kind() string { return "file.edit" }

// Target implements [Change].
func (e Edit) Target() string { return e.Path }

// Describe implements [Change].
func (e Edit) Describe() string {
	if e.creates() {
		return "added " + e.Path
	}
	return "edited " + e.Path
}

// Check implements [Change].
func (e Edit) Check() error {
	if err := filing.CheckContent(e.Path, e.Content); err != nil || len(e.Undo) == 0 {
		return err
	}
	if e.creates() {
		return errors.New("it has a patch but no base")
	}
	_, err := merge.Apply(e.Content, e.Undo)
	return err
}

// Apply implements [Change].
func (e Edit) Apply(f *File, step Step) {
	if !f.Exists {
		f.Set(e.Content)
		return
	}
	if e.creates() && !e.Union && filing.ScopeOf(e.Path) == filing.Shared {
		f.overrule(step, CreatedTwice, e.Content, e.creates())
		return
	}
	var base []byte
	if !e.creates() {
		base, _ = merge.Apply(e.Content, e.Undo) // Check has tried it
	}
	merged, clashes := merge.ThreeWay(base, f.Content, e.Content)
	if !bytes.Equal(merged, e.Content) && filing.CheckContent(e.Path, merged) != nil {
		f.overrule(step, ChangedTwice, e.Content, e.creates())
		return
	}
	if !f.mayBecome(step, merged, e.creates()) {
		return
	}
	for _, clash := range clashes {
		f.addConflict(e.Path, ChangedTwice, step.Event, Passage(clash))
	}
	changes := changed.Of(step.Event.Author, e.Content, e.Undo)
	if !step.deliberate && Drops(e.Path, base, e.Content) {
		f.addConflict(e.Path, DroppedEntries, step.Event, e.passages()...)
	} else if changes.Undo(f.Newest) {
		f.addConflict(e.Path, UndidChange, step.Event, e.passages()...)
	}
	f.Set(merged)
	f.Newest = changes.Abridged()
}

// AllPassages returns each place where it differs from its base.
func (e Edit) AllPassages() (passages []Passage) {
	line, at := 1, 0
	for _, h := range e.Undo {
		line, at = line+bytes.Count(e.Content[at:h.Start], []byte("\n")), h.Start
		passages = append(passages, Passage{line, e.Content[h.Start:h.End], h.Text})
	}
	return passages
}

// passages leaves out what the edit only added, unless it did nothing else.
func (e Edit) passages() []Passage {
	passages := e.AllPassages()
	if slices.ContainsFunc(passages, func(p Passage) bool { return len(p.Lost) > 0 }) {
		return slices.DeleteFunc(passages, func(p Passage) bool { return len(p.Lost) == 0 })
	}
	return passages
}
