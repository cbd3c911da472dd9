package projection

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
)

// Verdict is what the fold makes of one complete event.
type Verdict struct {
	// Changes are its valid parts that this replica can read.
	Changes []Placed
	// Void says which rules it breaks. A part that breaks one has no effect.
	Void error
	// Sealed counts its parts that this replica cannot read.
	Sealed int
	// Unknown is set for a kind that needs a newer release.
	Unknown bool
	// Repeat is set if an earlier event has its author and ID.
	Repeat bool

	// Addressed is set if this replica can read it, whether or not that is in a file.
	Addressed Addressed

	twins      []*journal.Event
	deliveries []Delivery
}

// Placed is a change with its file and its place in the fold order.
type Placed struct {
	Change
	File   FileID
	event  *journal.Event
	part   int
	member *authority.Member
}

// Part returns its position in its event.
func (p Placed) Part() int { return p.part }

// Event returns the one that it is a part of.
func (p Placed) Event() *journal.Event { return p.event }

// destination returns where a move leads. A nil change is none.
func (p *Placed) destination() (to FileID, isMove bool) {
	if p == nil {
		return to, false
	}
	m, isMove := p.Change.(Move)
	return FileID{p.File.Owner, m.To}, isMove
}

// order sorts as the fold does.
func (p Placed) order() string { return orderBefore(p.event) + string([]byte{byte(p.part)}) }

// orderBefore returns one that no change has, just before those of an event.
func orderBefore(e *journal.Event) string {
	return string(append(binary.BigEndian.AppendUint64(nil, e.Clock), e.Hash[:]...))
}

func eventOfOrder(order string) journal.Hash { return journal.Hash([]byte(order[8:40])) }

// Judge applies every rule to a complete event, under the membership of the last [State.Advance].
func (s *State) Judge(e *journal.Event) (Verdict, error) {
	twins, err := s.store.Twins(e)
	if err != nil {
		return Verdict{}, err
	}
	if twins = slices.DeleteFunc(twins, s.excludes); !e.Critical && slices.ContainsFunc(twins, func(twin *journal.Event) bool { return journal.Compare(twin, e) < 0 }) {
		return Verdict{Repeat: true}, nil
	}
	v := s.read(e)
	v.twins = twins
	return v, nil
}

// read is Judge without the rule on repeats.
func (s *State) read(e *journal.Event) Verdict {
	member, err := s.judged.Author(e)
	kind, known := kinds[e.Kind]
	switch {
	case authority.IsRedaction(e): // which [authority.Redactions] judges
		return Verdict{}
	case err != nil:
		return Verdict{Void: err}
	case authority.Knows(e.Kind), e.Kind == journal.KindMerge:
		return Verdict{}
	case e.Critical && member.Role < authority.Admin:
		return Verdict{Void: errors.New("only an admin or an owner makes a critical event")}
	case !known:
		return Verdict{Unknown: true}
	}
	return s.readParts(e, kind, member)
}

func (s *State) readParts(e *journal.Event, kind Kind, member *authority.Member) (v Verdict) {
	for i := range e.Parts {
		p, err := s.readPart(e, i, kind, member)
		switch addressed, isAddressed := p.Change.(Addressed); {
		case errors.Is(err, journal.ErrSealed):
			v.Sealed++
		case err != nil:
			v.Void = errors.Join(v.Void, err)
		case isAddressed:
			s.deliver(&v, addressed, p)
		default:
			v.Changes = append(v.Changes, p)
		}
	}
	return v
}

func (s *State) readPart(e *journal.Event, i int, kind Kind, member *authority.Member) (p Placed, err error) {
	if kind.isAddressed && i == 0 {
		return s.readAddressed(e, kind, member)
	}
	sealed := e.Parts[i].Sealed
	if sealed && len(s.config.Disclosed) == 0 && !s.view.isLocal(member.Agent.ID) { // whatever another agent seals to us, it cannot put files here that way
		return p, journal.ErrSealed
	}
	body, err := e.Text(i, s.Keyring())
	if err != nil {
		return p, err
	}
	change, err := kind.decode(i, body)
	if err != nil {
		return p, fmt.Errorf("malformed: %w", err)
	}
	if sealed != mustBeSealed(change) {
		return p, errors.New("private files are sealed, and no others")
	}
	id, err := Permit(member, change)
	if _, isShare := change.(Share); isShare && !e.Critical {
		err = errors.New("it shares a path, but is not critical")
	} else if err == nil {
		err = s.view.checkShared(id, change, e)
	}
	return Placed{change, id, e, i, member}, err
}

// Permit returns the file that a member's change is to, or why the change would be void.
func Permit(member *authority.Member, c Change) (FileID, error) {
	id := FileOf(member, c)
	if part, isChunk := c.(Chunk); isChunk && part.Scope == filing.Private { // as of a draft, which may have any path
		return id, nil
	} else if _, isDraft := c.(Draft); isDraft {
		return id, nil
	}
	if err := filing.CheckPath(id.Path); err != nil {
		return id, err
	}
	if id.Scope() == filing.Shared && member.Role < authority.Writer {
		return id, fmt.Errorf("%w: a reader may not change shared files", ErrForbidden)
	}
	if common := commonOf(id.Path); common != nil && id.Scope() == filing.Shared && !common.permits(member, c) {
		return id, fmt.Errorf("%w: it is in another agent's part of %s/", ErrForbidden, common.Folder)
	}
	return id, c.Check()
}

func (common *Common) permits(member *authority.Member, c Change) bool {
	if _, deletes := c.(Deletion); (deletes || UndoOf(c) != nil) && member.Role >= authority.Admin {
		return true
	}
	m, isMove := c.(Move)
	return common.Keeps(member.Agent.ID, c.Target()) && (!isMove || common.Keeps(member.Agent.ID, m.To))
}

// FileOf returns the file that a member's change is to.
func FileOf(member *authority.Member, c Change) FileID {
	if scopeOfChange(c) == filing.Shared {
		return FileID{Path: c.Target()}
	}
	return FileID{member.Agent.ID, c.Target()}
}
