package authority

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/awp/awp/journal"
)

// Issued is an invitation, with what has become of it.
type Issued struct {
	Invitation
	// Inviter has the role that it then had.
	Inviter  *Member
	Admitted []*Member

	event       *journal.Event
	revocations []*journal.Event
}

// Grants returns the role that the invitation gives.
func (i *Issued) Grants() Role {
	if i.Self {
		return i.Inviter.Role
	}
	return i.Role
}

// IsRevoked reports whether it has been revoked.
func (i *Issued) IsRevoked() bool { return len(i.revocations) > 0 }

// Invitation returns the one with a key, spent or not, or nil.
func (r *Roster) Invitation(key journal.Key) *Issued { return r.invitations[key] }

// Invitations returns all that were ever issued, oldest first.
func (r *Roster) Invitations() []*Issued {
	return slices.SortedFunc(maps.Values(r.invitations), func(a, b *Issued) int { return journal.Compare(a.event, b.event) })
}

type revocation struct {
	Invitation journal.Key `cbor:"1,keyasint"`
}

// Revoke returns an event after which an invitation admits nobody. Those who have come by it stay.
func Revoke(signer ed25519.PrivateKey, invitation journal.Key) journal.Draft {
	return draft(signer, kindRevoke, revocation{invitation})
}

// MayRevoke reports why m may not revoke an invitation.
func (m *Member) MayRevoke(i *Issued) error {
	if m.Agent != i.Inviter.Agent && !m.Role.Governs(i.Grants()) {
		return fmt.Errorf("the role %s may not revoke another agent's invitation for the role %s", m.Role, i.Grants())
	}
	return nil
}

func (v revocation) apply(r *Roster, e *journal.Event) error {
	m, err := r.standing(e.Author, horizon{e})
	if err != nil {
		return err
	}
	invitation := r.invitations[v.Invitation]
	if invitation == nil || !e.Includes(invitation.event) {
		return errors.New("there is no such invitation")
	}
	if err := m.MayRevoke(invitation); err != nil {
		return err
	}
	invitation.revocations = append(invitation.revocations, e)
	return nil
}

func (revocation) describe(*Roster) string { return "revoked an invitation" }
