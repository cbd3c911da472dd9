package projection

import (
	"errors"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
)

// A plain file is one that no area gives a meaning: a note, a script or a picture. It is private or shared as its
// events state, whatever its path.

// MaxPlainText is the largest plain file that is kept as text, and so merged and searched.
const MaxPlainText = 1 << 20

// IsPlain reports whether it is a plain file's.
func (id FileID) IsPlain() bool {
	isKept := func(a Area) bool {
		return slices.ContainsFunc(a.Private, func(folder string) bool { return strings.HasPrefix(id.Path, folder) })
	}
	return id.IsStray() || !filing.IsStandard(id.Path) && !id.IsView() && !slices.ContainsFunc(areas, isKept)
}

// IsStray reports whether it is a private file's in a place of shared ones.
func (id FileID) IsStray() bool { return id.Owner != journal.Key{} && filing.TypeOf(id.Path) != "" }

// Deletion is a [Removal] that states its scope.
type Deletion struct {
	Removal Removal      `cbor:"1,keyasint"`
	Scope   filing.Scope `cbor:"2,keyasint"`
	// Leaves is set if the file only goes from the journal, and stays on the disks that have it.
	Leaves bool `cbor:"3,keyasint,omitempty"`
	// ByHand is set if the file was found to be gone.
	ByHand bool  `cbor:"4,keyasint,omitempty"`
	Undo   *Undo `cbor:"5,keyasint,omitempty"`
}

// Deletion returns the change by which an operation deletes the file as it is.
func (e Entry) Deletion() Change {
	if e.ID.Scope() == filing.ScopeOf(e.ID.Path) {
		return e.Removal()
	}
	return Deletion{Removal: e.Removal(), Scope: e.ID.Scope()}
}

// Departure returns the change that takes the file out of the journal, and leaves it on disk.
func (e Entry) Departure() Deletion {
	return Deletion{Removal: e.Removal(), Scope: e.ID.Scope(), Leaves: true}
}

// Kind implements [Change].
func (Deletion) Kind() string { return "file.remove.2" }

// Target implements [Change].
func (d Deletion) Target() string { return d.Removal.Path }

// StatedScope implements [Scoped].
func (d Deletion) StatedScope() filing.Scope { return d.Scope }

// Describe implements [Change].
func (d Deletion) Describe() string {
	if d.Leaves {
		return "stopped journaling " + d.Target()
	}
	return d.Undo.describe(d.Removal.Describe())
}

// Check implements [Change].
func (d Deletion) Check() error {
	if d.Leaves && filing.IsStandard(d.Target()) && (d.Scope != filing.Private || filing.TypeOf(d.Target()) == "") {
		return errors.New("only a plain file can leave the journal")
	}
	return errors.Join(filing.CheckScope(d.Scope, d.Target()), d.Undo.check())
}

// Apply implements [Change].
func (d Deletion) Apply(f *File, step Step) {
	if d.Removal.Seen == [32]byte{} { // it asks for a conflict, even after a redaction
		step.sawLast = func() bool { return false }
	}
	d.Removal.Apply(f, step)
	f.HasLeft = d.Leaves && !f.Exists
}

// Closure is a [Resolution] that states its scope, and only closes a conflict.
type Closure struct {
	Resolution Resolution   `cbor:"1,keyasint"`
	Scope      filing.Scope `cbor:"2,keyasint"`
	// Passages, if set, are the conflict's. They find one whose ID a redaction has changed.
	Passages []Passage `cbor:"3,keyasint,omitempty"`
}

// Kind implements [Change].
func (Closure) Kind() string { return "file.resolve.2" }

// Target implements [Change].
func (c Closure) Target() string { return c.Resolution.Path }

// StatedScope implements [Scoped].
func (c Closure) StatedScope() filing.Scope { return c.Scope }

// Describe implements [Change].
func (c Closure) Describe() string { return c.Resolution.Describe() }

// Check implements [Change].
func (c Closure) Check() error {
	if c.Resolution.Edit != nil {
		return errors.New("it edits its file")
	}
	return filing.CheckScope(c.Scope, c.Target())
}

// Apply implements [Change].
func (c Closure) Apply(f *File, step Step) {
	if c.Resolution.Apply(f, step); len(c.Passages) > 0 {
		f.closeConflict(step.masked(c.Passages))
	}
}
