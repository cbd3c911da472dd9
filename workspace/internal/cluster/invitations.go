package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// InvitationState says whether an invitation still admits, or why not.
type InvitationState string

// The states. An invitation is also revoked by its inviter's removal.
const (
	InvitationOpen    InvitationState = "open"
	InvitationUsed    InvitationState = "used"
	InvitationExpired InvitationState = "expired"
	InvitationRevoked InvitationState = "revoked"
)

// InvitationInfo is an invitation without its secret.
type InvitationInfo struct {
	ID      string          `json:"id"`
	State   InvitationState `json:"state"`
	Self    bool            `json:"self"`
	Role    authority.Role  `json:"role"`
	Expires time.Time       `json:"expires"`
	Uses    uint64          `json:"uses"`
	Used    uint64          `json:"used"`
	// Inviter and Admitted are agents' names. Those who have since been removed are left out.
	Inviter  string   `json:"inviter"`
	Admitted []string `json:"admitted"`
}

func invitationID(key journal.Key) string { return journal.Hash(key).Short() }

func describeInvitation(i *authority.Issued, roster *authority.Roster, now time.Time) InvitationInfo {
	const lastTime = 253402300799000 // of the year 9999, past which JSON has no dates
	info := InvitationInfo{
		ID: invitationID(i.Key), State: InvitationOpen, Self: i.Self, Role: i.Grants(),
		Expires: time.UnixMilli(int64(min(i.Expires, lastTime))).UTC(), Uses: i.Uses, Used: uint64(len(i.Admitted)),
		Inviter: i.Inviter.Agent.Name,
	}
	for _, m := range i.Admitted {
		if !roster.Removed(m.Key) {
			info.Admitted = append(info.Admitted, m.Agent.Name)
		}
	}
	switch {
	case i.IsRevoked(), roster.Removed(i.Inviter.Key):
		info.State = InvitationRevoked
	case info.Used >= i.Uses:
		info.State = InvitationUsed
	case now.After(info.Expires):
		info.State = InvitationExpired
	}
	return info
}

// InvitationsRequest is the request of [Workspace.Invitations].
type InvitationsRequest struct {
	All bool `json:"all,omitempty" help:"also list expired invitations"`
}

// InvitationsResult is its result, oldest first.
type InvitationsResult struct {
	Invitations []InvitationInfo `json:"invitations"`
}

// InvitationsOp lists those that any member has issued.
var InvitationsOp = replica.Define("invite.list",
	op.Reads, func(j *replica.Job, req InvitationsRequest) (result InvitationsResult, err error) {
		if err := Exchange(j, time.Second); err != nil {
			j.Notify("This may be out of date: %s", op.ErrorOf(err).Message)
		}
		roster, err := j.Replica.Roster()
		if err != nil {
			return result, err
		}
		for _, i := range roster.Invitations() {
			if info := describeInvitation(i, roster, j.Replica.Now()); req.All || j.Replica.Now().Before(info.Expires) {
				result.Invitations = append(result.Invitations, info)
			}
		}
		return result, nil
	}).
	Command("invite list", "List the invitations, and who joined with each")

// RevokeInvitationRequest is the request of [Workspace.RevokeInvitation].
type RevokeInvitationRequest struct {
	// ID may also be the token.
	ID string `json:"id"`
}

// RevokeInvitationOp keeps anyone else from joining with an invitation, and returns once the hub knows. If none
// answers, it fails with [CodeNoHub], and the revocation reaches the hub with the next sync.
var RevokeInvitationOp = replica.Define("invite.revoke", op.Writes, revokeInvitation).
	Command("invite revoke ID|TOKEN", "Revoke an invitation, so that nobody else can join with it", `"$ID"`)

func revokeInvitation(j *replica.Job, req RevokeInvitationRequest) (InvitationInfo, error) {
	_ = Exchange(j, time.Second) // the invitation may be new
	me, err := j.Member()
	if err != nil {
		return InvitationInfo{}, err
	}
	roster, err := j.Replica.Roster()
	if err != nil {
		return InvitationInfo{}, err
	}
	invitation, err := invitationNamed(roster, req.ID)
	if err != nil {
		return InvitationInfo{}, err
	}
	if refusal := me.MayRevoke(invitation); refusal != nil {
		return InvitationInfo{}, op.Failf(op.CodeForbidden, "%v; ask %s, or an owner", refusal, invitation.Inviter.Agent.Name)
	}
	if !invitation.IsRevoked() {
		if _, err := j.Replica.Store.Append(j.Identify(authority.Revoke(j.Actor.Key, invitation.Key), "revoke")); err != nil {
			return InvitationInfo{}, err
		}
	}
	if err := Exchange(j, HubPatience); err != nil {
		return InvitationInfo{}, op.Failf(op.ErrorOf(err).Code,
			"the revocation is recorded here, but the token keeps working until the revocation reaches the hub, so run awp sync: %s",
			op.ErrorOf(err).Message)
	}
	if roster, err = j.Replica.Roster(); err != nil {
		return InvitationInfo{}, err
	}
	return describeInvitation(cmp.Or(roster.Invitation(invitation.Key), invitation), roster, j.Replica.Now()), nil
}

func invitationNamed(roster *authority.Roster, name string) (*authority.Issued, error) {
	id := strings.ToLower(strings.TrimSpace(name))
	if token, err := sync.ParseToken(name); err == nil {
		id = invitationID(journal.KeyOf(token.Key()))
	}
	const shortest = 4
	found := slices.DeleteFunc(roster.Invitations(), func(i *authority.Issued) bool {
		return len(id) < shortest || !strings.HasPrefix(journal.Hash(i.Key).String(), id)
	})
	switch len(found) {
	case 0:
		return nil, op.Failf(op.CodeNotFound, "there is no invitation %.16q; awp invite list shows their ids", name)
	case 1:
		return found[0], nil
	}
	return nil, op.Invalidf("%d invitations start with %s; give more of the id, or the token", len(found), id)
}

// revocationsFor returns the events that keep members who are about to be removed from coming back by the same way.
func revocationsFor(j *replica.Job, members []*authority.Member) (drafts []journal.Draft, err error) {
	roster, err := j.Replica.Roster()
	if err != nil {
		return nil, err
	}
	isAmong := func(m *authority.Member) bool {
		return slices.ContainsFunc(members, func(other *authority.Member) bool { return other.Key == m.Key })
	}
	for _, i := range roster.Invitations() {
		if slices.ContainsFunc(i.Admitted, isAmong) &&
			describeInvitation(i, roster, j.Replica.Now()).State == InvitationOpen {
			drafts = append(drafts, authority.Revoke(j.Actor.Key, i.Key))
			j.Notify("The invitation %s, which had uses left, is revoked too; run awp invite if you need a new one.", invitationID(i.Key))
		}
	}
	return drafts, nil
}
