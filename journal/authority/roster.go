// Package authority folds a journal's membership events into a [Roster], which says who may do what.
//
// A role is judged in an event's own ancestry. A removal voids the member's events that are not its
// ancestors, and so the admissions among them: back-dating gains nothing. The fold is pure, and does
// not depend on the order in which events arrived.
//
// An invitation is an event, and so is its use. The inviter may be offline by then: a hub checks the
// application and signs the admission, and every replica checks it again.
package authority

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/awp/awp/journal"
)

// Agent is who a member acts for.
type Agent struct {
	// ID is the key of the agent's first member.
	ID      journal.Key
	Name    string
	Sealing journal.SealingKey
	// Rotations are the changes of that key, oldest first.
	Rotations []Rotation

	promotions []promotion
}

// Member is an admitted key.
type Member struct {
	Key       journal.Key
	Agent     *Agent
	Role      Role
	Transport journal.Key
	Machine   journal.SealingKey
	Admitted  time.Time
	// Host is the first member of its replica. That is itself, unless it was added there as a further agent.
	Host *Member
	// Ephemeral is that of its invitation or, for a further machine, of the member who issued that.
	Ephemeral time.Duration

	admittedAs Role
	seniority  int // lower is senior
	admissions []*journal.Event
}

// Roster is the membership that a set of events establishes. It does not change once it is folded.
type Roster struct {
	id          journal.Hash
	members     []*Member
	byKey       map[journal.Key]*Member
	invitations map[journal.Key]*Issued
	removals    map[journal.Key][]*journal.Event
	departures  map[journal.Key][]*journal.Event
	hubs        []Hub
	declared    journal.Hash
	seniorities int
	format      int
	void        map[journal.Hash]error
	// folders is made when it is first asked for.
	folders map[journal.Key]string
	naming  sync.Once
}

// horizon says which events are in the past of some point.
type horizon struct {
	// event is that point, or nil for an event about to be made, which follows everything.
	event *journal.Event
}

func (h horizon) sees(e *journal.Event) bool { return h.event == nil || h.event.Includes(e) }

// Members returns every member that was ever admitted, seniors first.
func (r *Roster) Members() []*Member { return r.members }

// Member returns the member with this key, or nil.
func (r *Roster) Member(key journal.Key) *Member { return r.byKey[key] }

// Removed reports whether the member with this key has been removed, or has left.
func (r *Roster) Removed(key journal.Key) bool {
	return len(r.removals[key])+len(r.departures[key]) > 0
}

// Basis returns the events that the standing of a member's events depends on.
// When they change, those events must be judged again.
func (r *Roster) Basis(m *Member) (basis []journal.Hash) {
	for _, e := range slices.Concat(m.admissions, r.removals[m.Key]) {
		basis = append(basis, e.Hash)
	}
	for _, e := range r.departures[m.Key] {
		if e.Author != m.Key { // which its author's removal could void
			basis = append(basis, e.Hash)
		}
	}
	for _, p := range m.Agent.promotions {
		basis = append(basis, p.event.Hash)
	}
	return basis
}

// Author returns the member who signed e, with the role that it then had, or why e is void. For a membership event, which must be one
// that was folded, it also applies that kind's rules.
func (r *Roster) Author(e *journal.Event) (*Member, error) {
	if Knows(e.Kind) && !e.Critical {
		return nil, errors.New("a membership event must be critical")
	}
	if err := r.void[e.Hash]; err != nil {
		return nil, err
	}
	return r.standing(e.Author, horizon{e})
}

// Disowns reports whether e is void because its author was removed, which needs none of its parts to tell.
func (r *Roster) Disowns(e *journal.Event) bool {
	return slices.ContainsFunc(r.removals[e.Author], func(removal *journal.Event) bool { return !removal.Includes(e) })
}

// Present returns the member with this key, or why a new event of its would be void.
func (r *Roster) Present(key journal.Key) (*Member, error) { return r.standing(key, horizon{}) }

func (r *Roster) standing(key journal.Key, at horizon) (*Member, error) {
	m := r.byKey[key]
	if m == nil || !slices.ContainsFunc(m.admissions, at.sees) {
		return nil, errors.New("its author is not a member")
	}
	for _, removal := range r.removals[key] {
		if at.event == nil || !removal.Includes(at.event) {
			return nil, errors.New("its author was removed")
		}
	}
	if slices.ContainsFunc(r.departures[key], func(e *journal.Event) bool { return at.sees(e) && (at.event == nil || at.event.Hash != e.Hash) }) {
		return nil, errors.New("its author had left")
	}
	if role := m.roleAt(at); role != m.Role {
		then := *m
		then.Role = role
		return &then, nil
	}
	return m, nil
}

// RoleAt returns the role that a key had been given among an event's ancestors, removed since or not, or 0.
func (r *Roster) RoleAt(key journal.Key, e *journal.Event) Role {
	if m, at := r.byKey[key], (horizon{e}); m != nil && slices.ContainsFunc(m.admissions, at.sees) {
		return m.roleAt(at)
	}
	return 0
}

func (r *Roster) nextSeniority() int {
	r.seniorities++
	return r.seniorities
}

// Describe says what a complete membership event does, as a sentence without its subject.
func (r *Roster) Describe(e *journal.Event) string {
	a, err := decode(e)
	if err != nil {
		return "made a malformed " + e.Kind
	}
	return a.describe(r)
}
