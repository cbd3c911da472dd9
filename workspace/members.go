package workspace

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
)

// Member is one machine's key in the swarm.
type Member struct {
	DID journal.Key `json:"did"`
	// Agent is the DID of the agent that it acts for, and Name is that agent's.
	Agent    journal.Key    `json:"agent"`
	Name     string         `json:"name"`
	Role     authority.Role `json:"role"`
	Admitted time.Time      `json:"admitted"`
	// Here is set if its key is on this replica. Folder is where its files are, unless they are at the top.
	Here    bool   `json:"here"`
	Folder  string `json:"folder,omitempty"`
	Removed bool   `json:"removed,omitempty"`
	// Hub is "active" or "standby" for one that has offered to be a hub.
	Hub string `json:"hub,omitempty"`
	// Presence is nil if no hub was asked, or none answered.
	Presence *Presence `json:"presence,omitempty"`
}

// MembersResult is the result of [Workspace.Members].
type MembersResult struct {
	Members []Member `json:"members"`
}

var membersOperation = define("members", needsReplica, func(j *job, _ none) (MembersResult, error) {
	members, err := j.members()
	if unknown := j.markPresence(members); unknown != nil {
		j.notify("Who is online is not known: %v", unknown)
	}
	return MembersResult{members}, err
})

func (r *replica) members() (members []Member, err error) {
	roster, err := r.state.Roster()
	if err != nil {
		return nil, err
	}
	folders, hubs := projection.Folders(roster), roster.Hubs()
	if own := roster.Member(r.first.id()); own != nil {
		delete(folders, own.Agent.ID)
	}
	for _, m := range roster.Members() {
		member := Member{
			DID: m.Key, Agent: m.Agent.ID, Name: m.Agent.Name, Role: m.Role, Admitted: m.Admitted,
			Here: r.holds(m.Key), Folder: folders[m.Agent.ID], Removed: roster.Removed(m.Key),
		}
		if hub, active := hubs.Of(m.Key); active {
			member.Hub = "active"
		} else if hub != nil {
			member.Hub = "standby"
		}
		members = append(members, member)
	}
	return members, nil
}

// Members lists the members, seniors first, with what the hub knows of them.
func (w *Workspace) Members(ctx context.Context) (MembersResult, error) {
	return membersOperation.call(ctx, w, none{})
}

// MemberRequest names members.
type MemberRequest struct {
	// Member is an agent's name, which stands for all of its machines, or one machine's key, or 8 or more of its last letters.
	Member string `json:"member"`
}

// membersNamed returns the present members that a [MemberRequest] names. They are all of one agent.
func (r *replica) membersNamed(name string) (named []*authority.Member, err error) {
	roster, err := r.state.Roster()
	if err != nil {
		return nil, err
	}
	const enough = 8
	folders := projection.Folders(roster)
	for _, matches := range []func(*authority.Member) bool{ // keys first, so that no name can pass for one
		func(m *authority.Member) bool { return len(name) >= enough && strings.HasSuffix(m.Key.String(), name) },
		func(m *authority.Member) bool {
			return strings.EqualFold(name, m.Agent.Name) || name == path.Base(folders[m.Agent.ID])
		},
	} {
		named = slices.DeleteFunc(slices.Clone(roster.Members()), func(m *authority.Member) bool { return roster.Removed(m.Key) || !matches(m) })
		if slices.ContainsFunc(named, func(m *authority.Member) bool { return m.Agent != named[0].Agent }) {
			return nil, failf(CodeInvalid, "several agents are called %q; give a key, from awp members", name)
		} else if len(named) > 0 {
			return named, nil
		}
	}
	return nil, failf(CodeNotFound, "there is no member %.100q; awp members lists them", name)
}

// didOf returns the DID of the agent that a text names. Any other text stays, as other tools store whatever they are given.
func (d *desk) didOf(text string) (string, error) {
	if text == "" || strings.HasPrefix(text, "did:") {
		return text, nil
	}
	named, err := d.membersNamed(text)
	if hasCode(err, CodeNotFound) {
		d.warn("%.100q is neither a DID nor a member's name; awp members lists those", text)
		return text, nil
	} else if err != nil {
		return text, err
	}
	return named[0].Agent.ID.String(), nil
}

// govern journals what plan makes of the named members, and returns those as they then are.
func (j *job) govern(name string, plan func(me *authority.Member, named []*authority.Member) ([]journal.Draft, error)) (MembersResult, error) {
	me, err := j.member()
	named, namedErr := j.membersNamed(name)
	if retried, _ := j.store.Retried(j.actor.id(), j.id); retried != nil {
		return MembersResult{}, nil
	} else if err = cmp.Or(err, namedErr); err != nil {
		return MembersResult{}, err
	}
	drafts, err := plan(me, named)
	if err == nil && len(drafts) > 0 {
		drafts[0].ID = j.id // all are stored in one step, so the first stands for them
		err = j.announce(drafts...)
	}
	members, listErr := j.members()
	return MembersResult{slices.DeleteFunc(members, func(m Member) bool {
		return !slices.ContainsFunc(named, func(other *authority.Member) bool { return other.Key == m.DID })
	})}, cmp.Or(err, listErr, j.keepKeys())
}

// RemoveRequest is the request of [Workspace.RemoveMember].
type RemoveRequest struct {
	MemberRequest
	// Force removes without the hub, which voids the member's events that this replica lacks.
	Force bool `json:"force,omitempty"`
	// KeepInvitation lets others go on joining with the invitation that the member came by. So can the member, under a new key.
	KeepInvitation bool `json:"keepInvitation,omitempty"`
}

var removeMemberOperation = define("member.remove", needsReplica, func(j *job, req RemoveRequest) (MembersResult, error) {
	if err := j.exchange(hubPatience); err != nil && !req.Force {
		return MembersResult{}, failf(ErrorOf(err).Code, "%s. A removal voids the member's events that this replica has not fetched; to accept that, add --force", ErrorOf(err).Message)
	}
	return j.govern(req.Member, func(me *authority.Member, named []*authority.Member) (drafts []journal.Draft, err error) {
		var keys []journal.Key
		for _, m := range named {
			if m.Key == j.first.id() || m.Key == me.Key {
				return drafts, failf(CodeInvalid, "that includes this machine, which awp leave takes out; to remove another of this agent's, give its key")
			} else if refusal := me.MayRemove(m); refusal != nil {
				return drafts, failf(CodeForbidden, "%v; ask a senior owner", refusal)
			}
			keys = append(keys, m.Key)
		}
		if err = j.checkSuccessors(keys, req.Force); err == nil && !req.KeepInvitation {
			drafts, err = j.revocationsFor(named)
		}
		return append(drafts, authority.Remove(j.actor.key, keys...)), err
	})
})

// RemoveMember removes an agent, or one of its machines. Hubs disconnect them, their leases end, and their events
// that no hub had by then are void. An agent that keeps other machines gets a new sealing key.
// The invitations that they came by are revoked.
func (w *Workspace) RemoveMember(ctx context.Context, req RemoveRequest) (MembersResult, error) {
	return removeMemberOperation.call(ctx, w, req)
}

// PromoteRequest is the request of [Workspace.Promote].
type PromoteRequest struct {
	MemberRequest
	Role authority.Role `json:"role"`
}

var promoteOperation = define("member.role", needsReplica, func(j *job, req PromoteRequest) (MembersResult, error) {
	_ = j.exchange(time.Second) // the member may be new
	return j.govern(req.Member, func(me *authority.Member, named []*authority.Member) (drafts []journal.Draft, err error) {
		switch m := named[0]; {
		case req.Role < authority.Reader || req.Role > authority.Owner:
			return drafts, failf(CodeInvalid, "give a role: reader, writer, admin or owner")
		case !me.Role.Governs(req.Role):
			return drafts, failf(CodeForbidden, "the role %s may not give the role %s; ask an owner", me.Role, req.Role)
		case req.Role < m.Role:
			return drafts, failf(CodeInvalid, "%s has the role %s, and a role is only raised; remove the agent, and invite it again", m.Agent.Name, m.Role)
		case req.Role > m.Role:
			drafts = append(drafts, authority.Promote(j.actor.key, m.Agent.ID, req.Role))
		}
		return drafts, nil
	})
})

// Promote gives an agent a higher role, on all of its machines.
func (w *Workspace) Promote(ctx context.Context, req PromoteRequest) (MembersResult, error) {
	return promoteOperation.call(ctx, w, req)
}
