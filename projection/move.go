package projection

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
)

// Move gives a file another path. Its history, ledger and conflicts go with it, and so does a change
// whose author had not seen the move. The event's other parts are each a [Relink].
type Move struct {
	Path  string       `cbor:"1,keyasint"`
	Scope filing.Scope `cbor:"2,keyasint"`
	To    string       `cbor:"3,keyasint"`
	// After is as in a [Save].
	After journal.Hash `cbor:"4,keyasint,omitzero"`
	// ByHand is set if the file was found to have moved.
	ByHand bool  `cbor:"5,keyasint,omitempty"`
	Undo   *Undo `cbor:"6,keyasint,omitempty"`
}

// NewMove returns the move of a file to a path in its owner's folder.
func NewMove(file Entry, to string) Move {
	return Move{Path: file.ID.Path, Scope: file.ID.Scope(), To: to, After: file.After}
}

// StatedScope implements [Scoped].
func (m Move) StatedScope() filing.Scope { return m.Scope }

// Kind implements [Change].
func (Move) Kind() string { return "file.move" }

// Target implements [Change].
func (m Move) Target() string { return m.Path }

// Describe implements [Change].
func (m Move) Describe() string { return m.Undo.describe("moved " + m.Path + " to " + m.To) }

// Check implements [Change].
func (m Move) Check() error {
	if err := filing.CheckPath(m.To); err != nil {
		return err
	}
	switch {
	case m.Path == m.To:
		return errors.New("the file has that path already")
	case m.Scope == filing.Shared && (filing.TypeOf(m.Path) != filing.TypeOf(m.To) || commonOf(m.Path) != commonOf(m.To)):
		return fmt.Errorf("%s is no place for a file of the type %s", m.To, cmp.Or(filing.TypeOf(m.Path), "plain"))
	}
	return errors.Join(filing.CheckScope(m.Scope, m.Path), filing.CheckScope(m.Scope, m.To), m.Undo.check())
}

// Apply implements [Change]. It readies the file, which the fold then carries over.
func (m Move) Apply(f *File, step Step) {
	switch {
	case f.Final:
		f.Refuse(step, fmt.Errorf("%w: it is a record, which stays where it is", ErrForbidden))
	case m.Scope == filing.Shared && f.Revive():
		f.Set(relinked(m.To, f.Content, step.path, m.To))
	}
}

// mayArrive says why the file at a path cannot make a move. Only a file that has left a guard behind may return to that.
func (m Move) mayArrive(from string, at func(path string) *snapshot) error {
	const mostMoves = 100
	there, went := at(m.To).File, m.To
	for n := 0; n < mostMoves && at(went).MovedTo != ""; n++ {
		went = at(went).MovedTo
	}
	if there.Final {
		return fmt.Errorf("%w: %s is a record, which nothing replaces", ErrForbidden, m.To)
	} else if len(there.Guard) > 0 && went != from {
		return fmt.Errorf("%w: %s has or had a check, which this file would escape; choose another name", ErrForbidden, m.To)
	}
	return nil
}

// Relink has one shared file refer to another by the path that a [Move] gave that.
type Relink struct {
	Path string `cbor:"1,keyasint"`
	From string `cbor:"2,keyasint"`
	To   string `cbor:"3,keyasint"`
}

// Kind implements [Change].
func (Relink) Kind() string { return "file.relink" }

// Target implements [Change].
func (r Relink) Target() string { return r.Path }

// Describe implements [Change].
func (r Relink) Describe() string { return "pointed " + r.Path + " to " + r.To }

// Check implements [Change].
func (r Relink) Check() error {
	if filing.TypeOf(r.Path) == "" {
		return fmt.Errorf("%s refers to no file", r.Path)
	}
	return Move{Path: r.From, Scope: filing.Shared, To: r.To}.Check()
}

// Apply implements [Change].
func (r Relink) Apply(f *File, step Step) {
	if f.Exists && step.path != r.To {
		f.Set(relinked(step.path, f.Content, r.From, r.To))
	}
}

func relinked(file string, content []byte, from, to string) []byte {
	for _, area := range areas {
		if area.Relink == nil || filing.TypeOf(file) == "" {
			continue
		}
		if changed := area.Relink(file, content, from, to); len(changed) <= filing.MaxFileSize {
			content = changed
		}
	}
	return content
}

// Renamed returns an earlier version's content as it would be at the path that the file has now.
func (s *State) Renamed(then, now Entry) []byte {
	if then.ID == now.ID || now.ID.Scope() != filing.Shared {
		return then.Version.Content
	}
	return relinked(now.ID.Path, then.Version.Content, then.ID.Path, now.ID.Path)
}
