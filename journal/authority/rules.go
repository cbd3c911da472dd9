package authority

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/journal"
)

// ErrKeyTaken is returned by [Roster.Consider] for an applicant who must try with another key.
var ErrKeyTaken = errors.New("this key is already a member")

func (p Profile) apply(r *Roster, e *journal.Event) error {
	if e.Hash != r.id {
		return errors.New("only a journal's first event founds it")
	}
	if err := CheckName(p.Name); err != nil {
		return err
	}
	r.enrol(e.Author, p, nil, Owner, e)
	return nil
}

func (p Profile) describe(*Roster) string { return "founded the journal" }

// enrol adds a member, for a new agent if agent is nil.
func (r *Roster) enrol(key journal.Key, p Profile, agent *Agent, role Role, e *journal.Event) *Member {
	if agent == nil {
		agent = &Agent{ID: key, Name: p.Name, Sealing: p.Sealing}
	}
	m := &Member{
		Key: key, Agent: agent, admittedAs: role, Transport: p.Transport, Machine: p.Machine,
		Admitted: time.UnixMilli(int64(e.Time)).UTC(), seniority: r.nextSeniority(), admissions: []*journal.Event{e},
	}
	m.Role, m.Host = m.roleAt(horizon{}), m
	r.members, r.byKey[key] = append(r.members, m), m
	return m
}

func (i Invitation) apply(r *Roster, e *journal.Event) error {
	inviter, err := r.standing(e.Author, horizon{e})
	if err != nil {
		return err
	}
	if err := i.Check(inviter); err != nil {
		return err
	}
	if r.invitations[i.Key] != nil {
		return errors.New("that invitation already exists")
	}
	r.invitations[i.Key] = &Issued{Invitation: i, event: e, Inviter: inviter}
	return nil
}

// Check reports why inviter may not issue the invitation.
func (i Invitation) Check(inviter *Member) error {
	if !i.Self && (!i.Role.valid() || !inviter.Role.Governs(i.Role)) {
		return fmt.Errorf("the role %s may not invite the role %s", inviter.Role, i.Role)
	}
	return nil
}

func (i Invitation) describe(*Roster) string {
	if i.Self {
		return "invited another machine of its own"
	}
	return "invited a new " + i.Role.String()
}

func (a Application) apply(r *Roster, e *journal.Event) error {
	hub, err := r.standing(e.Author, horizon{e})
	if err != nil {
		return err
	}
	if hub.Role < Admin {
		return errors.New("only an admin or an owner admits")
	}
	invitation := r.invitations[a.Invitation]
	if m := r.byKey[a.Member]; m != nil && invitation != nil && slices.Contains(invitation.Admitted, m) {
		m.admissions = append(m.admissions, e) // a retry that reached a second hub
		return nil
	}
	if err := r.checkUse(a, horizon{e}, e.Time); err != nil {
		return err
	}
	agent, role := (*Agent)(nil), invitation.Role
	if invitation.Self {
		agent, role = invitation.Inviter.Agent, invitation.Inviter.Role
	}
	m := r.enrol(a.Member, a.Profile, agent, role, e)
	if m.Ephemeral = invitation.Ephemeral; invitation.Self && m.Ephemeral <= 0 {
		m.Ephemeral = invitation.Inviter.Ephemeral
	}
	if isOneStep(invitation.event, e) && !invitation.Self {
		m.Host = hub.Host
	}
	invitation.Admitted = append(invitation.Admitted, m)
	return nil
}

// isOneStep reports whether an invitation was used at once by its author, so that it never left the replica.
// Format 1 read the clock for each of the two.
func isOneStep(invitation, admission *journal.Event) bool {
	const milliseconds = 2
	return admission.Feed == invitation.Feed && admission.Seq == invitation.Seq+1 && admission.Time-invitation.Time <= milliseconds
}

// SharesReplica reports whether a member's replica has, or had, another agent.
func (r *Roster) SharesReplica(m *Member) bool {
	return m.Host != m || slices.ContainsFunc(r.members, func(other *Member) bool { return other.Host == m && other != m })
}

// MachineName names its replica, by the first agent there and the end of that one's key.
func (m *Member) MachineName() string {
	key := m.Host.Key.String()
	return m.Host.Agent.Name + "'s machine " + key[len(key)-8:]
}

// Consider judges an application that a hub has received. It returns whether the applicant is already
// admitted by this invitation, or why it cannot be.
func (r *Roster) Consider(a Application, now time.Time) (admitted bool, err error) {
	if err := a.check(r.id); err != nil {
		return false, err
	}
	if r.Removed(a.Member) {
		return false, fmt.Errorf("%w, and was removed", ErrKeyTaken)
	}
	if invitation := r.invitations[a.Invitation]; invitation != nil && slices.Contains(invitation.Admitted, r.byKey[a.Member]) {
		return true, nil
	}
	return false, r.checkUse(a, horizon{}, uint64(now.UnixMilli()))
}

func (r *Roster) checkUse(a Application, at horizon, now uint64) error {
	invitation := r.invitations[a.Invitation]
	if invitation == nil || !at.sees(invitation.event) {
		return errors.New("there is no such invitation")
	}
	if _, err := r.standing(invitation.Inviter.Key, at); err != nil {
		return errors.New("the inviter was removed")
	}
	var uses uint64
	for _, m := range invitation.Admitted {
		if slices.ContainsFunc(m.admissions, at.sees) {
			uses++
		}
	}
	switch {
	case slices.ContainsFunc(invitation.revocations, at.sees):
		return errors.New("the invitation has been revoked")
	case uses >= invitation.Uses:
		return errors.New("the invitation has been used")
	case now > invitation.Expires:
		return errors.New("the invitation has expired")
	case r.byKey[a.Member] != nil:
		return ErrKeyTaken
	}
	return nil
}

func (a Application) describe(r *Roster) string { return "admitted " + r.nameOf(a.Member) }

func (rm removal) apply(r *Roster, e *journal.Event) error {
	remover, err := r.standing(e.Author, horizon{e})
	if err != nil {
		return err
	}
	for _, key := range rm.Members {
		switch m := r.byKey[key]; {
		case m == nil || !slices.ContainsFunc(m.admissions, e.Includes):
			return fmt.Errorf("%s is not a member", key)
		case remover.MayRemove(m) != nil:
			return remover.MayRemove(m)
		}
	}
	for _, key := range rm.Members {
		r.removals[key] = append(r.removals[key], e)
	}
	return nil
}

// MayRemove reports why m may not remove another. That one is judged by its present role, so that back-dating gains nothing.
func (m *Member) MayRemove(other *Member) error {
	switch {
	case !m.Role.Governs(other.Role):
		return fmt.Errorf("the role %s may not remove the role %s", m.Role, other.Role)
	case other.Role == Owner && other.seniority <= m.seniority:
		return errors.New("an owner removes only owners who came later")
	}
	return nil
}

func (rm removal) describe(r *Roster) string {
	names := make([]string, len(rm.Members))
	for i, key := range rm.Members {
		names[i] = r.nameOf(key)
	}
	return "removed " + strings.Join(names, ", ")
}

func (n renaming) apply(r *Roster, e *journal.Event) error {
	m, err := r.standing(e.Author, horizon{e})
	if err == nil {
		err = CheckName(n.Name)
	}
	if err == nil {
		m.Agent.Name = n.Name
	}
	return err
}

func (n renaming) describe(*Roster) string { return "took the name " + n.Name }

func (r *Roster) nameOf(key journal.Key) string {
	if m := r.byKey[key]; m != nil {
		return fmt.Sprintf("%s (%s)", m.Agent.Name, key)
	}
	return key.String()
}
