package projection

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/internal/erased"
)

// Removal deletes a file on purpose.
type Removal struct {
	Path string `cbor:"1,keyasint"`
	// Seen is the BLAKE3 hash of the content that its author meant to delete.
	Seen [32]byte `cbor:"2,keyasint"`
}

// NewRemoval returns the removal of a file that has this content.
func NewRemoval(path string, content []byte) Removal { return Removal{path, DigestOf(content)} }

// Kind implements [Change].
func (Removal) Kind() string { return "file.remove" }

// Target implements [Change].
func (r Removal) Target() string { return r.Path }

// Describe implements [Change].
func (r Removal) Describe() string { return "removed " + r.Path }

// Check implements [Change].
func (Removal) Check() error { return nil }

// Apply implements [Change].
func (r Removal) Apply(f *File, step Step) {
	if f.Final {
		f.Refuse(step, fmt.Errorf("%w: it is a record, which stays; awp redact erases a secret in it, and .awpignore keeps it off this disk", ErrForbidden))
		return
	}
	if f.Exists && !r.Covers(f, step) {
		f.addConflict(r.Path, RemovedChanged, step.Event, Passage{Line: 1, Lost: f.Content})
	}
	if f.Exists && step.Owner == (journal.Key{}) {
		f.Removed = f.Content
	}
	f.Clear()
}

// Covers reports whether a file that exists holds only what the removal's author had seen.
func (r Removal) Covers(f *File, step Step) bool {
	return DigestOf(f.Content) == r.Seen || f.Redacted && step.sawLast()
}

// Resolution closes a conflict or, if it names none, goes back to an earlier version on purpose.
type Resolution struct {
	Path     string `cbor:"1,keyasint"`
	Conflict string `cbor:"2,keyasint"`
	// Edit, if set, puts the lost text back.
	Edit *Edit `cbor:"3,keyasint,omitempty"`
	// Event, in some stored events, is the conflict's. It finds one whose ID a redaction has changed, but may find another.
	Event journal.Hash `cbor:"4,keyasint,omitzero"`
}

// Kind implements [Change].
func (Resolution) Kind() string { return "file.resolve" }

// Target implements [Change].
func (r Resolution) Target() string { return r.Path }

// Describe implements [Change].
func (r Resolution) Describe() string {
	if r.Conflict == "" {
		return "restored an earlier version of " + r.Path
	}
	return "resolved conflict " + r.Conflict + " in " + r.Path
}

// Check implements [Change].
func (r Resolution) Check() error {
	switch {
	case r.Edit == nil:
		return nil
	case r.Edit.Path != r.Path:
		return errors.New("it edits another file")
	}
	return r.Edit.Check()
}

// Apply implements [Change].
func (r Resolution) Apply(f *File, step Step) {
	if r.Edit != nil {
		// Taking back the newest change is the purpose here, and no new conflict.
		f.Newest = nil
		step.deliberate = true
		refused := len(f.Refused)
		if r.Edit.Apply(f, step); len(f.Refused) > refused {
			return
		}
	}
	at := slices.IndexFunc(f.Conflicts, func(c Conflict) bool { return c.ID == r.Conflict })
	if at < 0 && f.Redacted {
		at = slices.IndexFunc(f.Conflicts, func(c Conflict) bool {
			return c.Event == r.Event && bytes.Contains(codec.Encode(c.Passages), erased.Filler)
		})
	}
	if at >= 0 {
		f.Conflicts = slices.Delete(slices.Clone(f.Conflicts), at, at+1)
	}
}

// Draft keeps, for its author's agent alone, a save that could not become an [Edit]. It changes no file.
type Draft struct {
	// Path is where the file is on its author's replica.
	Path    string `cbor:"1,keyasint"`
	Content []byte `cbor:"2,keyasint"`
}

// Kind implements [Change].
func (Draft) Kind() string { return "file.draft" }

// Target implements [Change].
func (d Draft) Target() string { return d.Path }

// Describe implements [Change].
func (d Draft) Describe() string { return "kept a draft of " + d.Path }

// Check implements [Change].
func (Draft) Check() error { return nil }

// Apply implements [Change].
func (Draft) Apply(*File, Step) {}

// Aside keeps in sight, as a conflict, what a file that looked damaged held when a newer version replaced it.
// It may have been typed on purpose.
type Aside struct {
	Path     string    `cbor:"1,keyasint"`
	Passages []Passage `cbor:"2,keyasint"`
}

// Kind implements [Change].
func (Aside) Kind() string { return "file.aside" }

// Target implements [Change].
func (a Aside) Target() string { return a.Path }

// Describe implements [Change].
func (a Aside) Describe() string { return "set aside a save of " + a.Path + " that looked damaged" }

// Check implements [Change].
func (a Aside) Check() error {
	if len(a.Passages) == 0 {
		return errors.New("it sets nothing aside")
	}
	return nil
}

// Apply implements [Change].
func (a Aside) Apply(f *File, step Step) {
	f.addConflict(a.Path, SetAside, step.Event, a.Passages...)
}
