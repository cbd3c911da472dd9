package authority

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"

	"github.com/awp/awp/journal"
)

type promotion struct {
	Agent journal.Key `cbor:"1,keyasint"`
	Role  Role        `cbor:"2,keyasint"`

	event *journal.Event
}

// Promote returns an event that gives all of an agent's machines a higher role. Nothing lowers one but a removal.
func Promote(signer ed25519.PrivateKey, agent journal.Key, role Role) journal.Draft {
	return draft(signer, kindPromote, promotion{Agent: agent, Role: role})
}

func (p promotion) apply(r *Roster, e *journal.Event) error {
	promoter, err := r.standing(e.Author, horizon{e})
	first := r.byKey[p.Agent]
	switch {
	case err != nil:
		return err
	case first == nil || first.Agent.ID != p.Agent || !slices.ContainsFunc(first.admissions, e.Includes):
		return fmt.Errorf("%s is not an agent", p.Agent)
	case !p.Role.valid() || !promoter.Role.Governs(p.Role):
		return fmt.Errorf("the role %s may not give the role %s", promoter.Role, p.Role)
	}
	p.event = e
	first.Agent.promotions = append(first.Agent.promotions, p)
	for _, m := range r.members {
		if m.Agent == first.Agent && m.Role < p.Role {
			m.Role, m.seniority = p.Role, r.nextSeniority()
		}
	}
	return nil
}

func (p promotion) describe(r *Roster) string {
	return fmt.Sprintf("gave %s the role %s", r.nameOf(p.Agent), p.Role)
}

// roleAt returns the role that a member had at some point.
func (m *Member) roleAt(at horizon) Role {
	role := m.admittedAs
	for _, p := range m.Agent.promotions {
		if at.sees(p.event) {
			role = max(role, p.Role)
		}
	}
	return role
}

type departure struct{}

// Leave returns an event that ends its signer's membership. Unlike a removal, it voids only what follows it,
// since a member could otherwise take back its own past.
func Leave(signer ed25519.PrivateKey) journal.Draft { return draft(signer, kindLeave, departure{}) }

func (departure) apply(r *Roster, e *journal.Event) error {
	_, err := r.standing(e.Author, horizon{e})
	if err == nil {
		r.departures[e.Author] = append(r.departures[e.Author], e)
	}
	return err
}

func (departure) describe(*Roster) string { return "left" }

type expiry struct {
	Member journal.Key `cbor:"1,keyasint"`
}

// Expire returns an event by which a hub has an ephemeral member leave. As that does, it voids only what follows it.
func Expire(signer ed25519.PrivateKey, member journal.Key) journal.Draft {
	return draft(signer, kindExpire, expiry{member})
}

func (x expiry) apply(r *Roster, e *journal.Event) error {
	hub, err := r.standing(e.Author, horizon{e})
	if err != nil {
		return err
	} else if m := r.byKey[x.Member]; hub.Role < Admin || m == nil || m.Ephemeral <= 0 || !slices.ContainsFunc(m.admissions, e.Includes) {
		return errors.New("only an admin or an owner ends a membership, and only an ephemeral one")
	}
	r.departures[x.Member] = append(r.departures[x.Member], e)
	return nil
}

func (x expiry) describe(r *Roster) string {
	return "saw off " + r.nameOf(x.Member) + ", which was gone"
}

// Rotation gives an agent a new sealing key, which a machine that was removed does not get.
type Rotation struct {
	Key journal.SealingKey `cbor:"1,keyasint"`
	// Secrets are all of the agent's, sealed by Author to the Machine key of each of Machines.
	Secrets  []byte        `cbor:"2,keyasint"`
	Machines []journal.Key `cbor:"3,keyasint"`
	Author   journal.Key   `cbor:"-"`
}

// Rotate returns an event that changes the sealing key of its signer's agent.
func Rotate(signer ed25519.PrivateKey, r Rotation) journal.Draft { return draft(signer, kindRotate, r) }

func (n Rotation) apply(r *Roster, e *journal.Event) error {
	m, err := r.standing(e.Author, horizon{e})
	if err == nil {
		n.Author = e.Author
		m.Agent.Sealing, m.Agent.Rotations = n.Key, append(m.Agent.Rotations, n)
	}
	return err
}

func (Rotation) describe(*Roster) string { return "changed its agent's sealing key" }
