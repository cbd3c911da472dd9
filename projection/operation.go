package projection

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/internal/stored"
)

// ErrForbidden marks the reasons why a change is void that are about who made it.
var ErrForbidden = errors.New("not allowed")

// TextChange is what an operation meant for one field. If the field is no longer From, the two sides conflict.
type TextChange struct {
	From string `cbor:"1,keyasint"`
	To   string `cbor:"2,keyasint"`
}

// ListChange is what an operation meant for a list. Concurrent ones combine.
type ListChange struct {
	Add    []string `cbor:"1,keyasint,omitempty"`
	Remove []string `cbor:"2,keyasint,omitempty"`
}

// maxListChange bounds the work of one change.
const maxListChange = 256

// Check reports a change that is too large, or has an empty item.
func (c ListChange) Check() error {
	if len(c.Add)+len(c.Remove) > maxListChange {
		return fmt.Errorf("one change to a list is past the limit of %d items", maxListChange)
	}
	if slices.Contains(c.Add, "") {
		return errors.New("an item of a list is empty")
	}
	return protocol.CheckText(c.Add...)
}

// Creation makes a shared file. Of two with one path, the later wins and the other is kept as a conflict.
type Creation struct {
	Path    string `cbor:"1,keyasint"`
	Content []byte `cbor:"2,keyasint"`
}

// Kind implements [Change].
func (Creation) Kind() string { return "file.create" }

// Target implements [Change].
func (c Creation) Target() string { return c.Path }

// Describe implements [Change].
func (c Creation) Describe() string { return "created " + c.Path }

// Check implements [Change].
func (c Creation) Check() error { return filing.CheckContent(c.Path, c.Content) }

// Apply implements [Change].
func (c Creation) Apply(f *File, step Step) { Edit{Path: c.Path, Content: c.Content}.Apply(f, step) }

// Refuse makes a change void because of what the file holds when its turn comes. The file must be unchanged.
func (f *File) Refuse(step Step, reason error) {
	f.refusal = fmt.Errorf("%s: %w", step.path, reason)
	f.Refused = append(slices.Clip(f.Refused), Void{step.Event.Hash, step.Event.Author, step.Event.Kind, f.refusal.Error()})
}

// refused reports whether an event's change, which has just been applied, was void.
func (f *File) refused(e *journal.Event) bool {
	return len(f.Refused) > 0 && f.Refused[len(f.Refused)-1].Event == e.Hash
}

// KeepLost lists as a conflict the lines that another version has, and the file lacks.
func (f *File) KeepLost(step Step, reason Reason, other []byte) {
	if passages := (Edit{Content: f.Content, Undo: merge.Diff(f.Content, other)}).passages(); len(passages) > 0 {
		f.addConflict(step.path, reason, step.Event, passages...)
	}
}

// KeepRival lists as a conflict another file that was created with this one's name.
func (f *File) KeepRival(step Step, rival []byte) {
	f.addConflict(step.path, CreatedTwice, step.Event, Passage{1, f.Content, rival})
}

// Merge combines the file with a version that was edited from base.
func (f *File) Merge(step Step, base, edited []byte) {
	merged, clashes := merge.ThreeWay(base, f.Content, edited)
	for _, clash := range clashes {
		f.addConflict(step.path, ChangedTwice, step.Event, Passage(clash))
	}
	if !bytes.Equal(merged, f.Content) {
		f.Set(merged)
	}
}

// Revision is a change to a file's text that no operation made.
type Revision struct {
	Path          string
	Before, After []byte
	Member        *authority.Member
	// Separate is set if the two versions were created apart.
	Separate bool
}

// CheckRevision says why a hand edit may not stand, if it may not.
func CheckRevision(r Revision) error {
	for _, area := range areas {
		if area.Forbids != nil && len(r.Before) > 0 {
			if err := area.Forbids(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// Drops reports whether a hand edit takes away something that an operation logged.
func Drops(path string, base, edited []byte) bool {
	return slices.ContainsFunc(areas, func(a Area) bool { return a.Drops != nil && a.Drops(path, base, edited) })
}

// mayBecome judges a save by what the file really holds, since its base is only its author's word.
func (f *File) mayBecome(step Step, content []byte, separate bool) bool {
	if step.deliberate && step.Member.Role >= authority.Admin && !f.Final {
		return true
	}
	err := CheckRevision(Revision{step.path, f.Content, content, step.Member, separate})
	if err != nil {
		f.Refuse(step, err)
	}
	// The author may not have known what made it forbidden, so its text stays in sight.
	if err != nil && !step.deliberate {
		f.addConflict(step.path, Forbidden, step.Event, Passage{1, f.Content, content})
	}
	return err == nil
}

// overrule replaces the whole file, and keeps what it held as a conflict.
func (f *File) overrule(step Step, reason Reason, content []byte, separate bool) {
	if !bytes.Equal(f.Content, content) && f.mayBecome(step, content, separate) {
		f.addConflict(step.path, reason, step.Event, Passage{1, content, f.Content})
		f.Set(content)
	}
}

// Try returns why a change that a member made now would be void, or nil.
func (s *State) Try(member *authority.Member, c Change, now time.Time) error {
	if creation, creates := c.(Creation); creates { // whose check parses it
		if err := filing.CheckFrontmatter(creation.Path, nil, creation.Content); err != nil {
			return fmt.Errorf("%s: %w", creation.Path, err)
		}
	}
	id, err := s.Permit(member, c)
	if err != nil {
		return err
	}
	f, _, err := stored.Get[folded](s.table, keyFile+id.key())
	if err != nil {
		return err
	}
	before := f.File.Last()
	if m, isMove := c.(Move); isMove {
		if refusal := m.mayArrive(id.Path, s.storedAt(id.Owner, &err)); refusal != nil || err != nil {
			return cmp.Or(err, refusal)
		}
	}
	applyWhole(c, &f.File, Step{
		Event: &journal.Event{Header: journal.Header{Journal: s.store.ID(), Time: uint64(now.UnixMilli())}}, Member: member, Owner: id.Owner, path: id.Path,
		roster: s.judged, sawLast: func() bool { return true }, withMasks: bytes.Clone,
		roleOf: func(key journal.Key) authority.Role { return s.judged.RoleAt(key, nil) },
		textsOf: func(save Save) (base, content []byte, err error) {
			base, saved, err := s.resolve(save, nil, 0, longestChain)
			return base, saved.text, err
		},
	})
	if _, restores := c.(Resolution); !restores && f.File.refusal == nil {
		if err := filing.CheckFrontmatter(id.Path, before, f.File.Content); err != nil {
			return fmt.Errorf("%s: %w", id.Path, err)
		}
	}
	return f.File.refusal
}
