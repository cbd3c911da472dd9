package cluster

import (
	"maps"
	"slices"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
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
	// Ephemeral, if set, is how long it may be gone before it leaves by itself.
	Ephemeral time.Duration `json:"ephemeral,omitempty"`
	// Hub is "active" or "standby" for one that has offered to be a hub.
	Hub string `json:"hub,omitempty"`
	// Presence is nil if no hub was asked, or none answered.
	Presence *Presence `json:"presence,omitempty"`
}

// MembersResult is the result of [Workspace.Members].
type MembersResult struct {
	Members []Member `json:"members"`
}

// MembersOp lists the members, seniors first, with what the hub knows of them.
var MembersOp = replica.Define("members", op.Reads, func(j *replica.Job, _ op.None) (MembersResult, error) {
	members, err := ListMembers(j.Replica)
	if unknown := MarkPresence(j, members); unknown != nil {
		j.Notify("awp cannot tell who is online: %v", unknown)
	}
	return MembersResult{members}, err
}).
	Command("members", "List the swarm's members, one for each machine, and who is online")

// ListMembers returns them without asking the hub.
func ListMembers(r *replica.Replica) (members []Member, err error) {
	roster, err := r.Roster()
	if err != nil {
		return nil, err
	}
	folders, hubs := maps.Clone(roster.Folders()), roster.Hubs()
	if own := roster.Member(r.First.ID()); own != nil {
		delete(folders, own.Agent.ID)
	}
	for _, m := range roster.Members() {
		member := Member{
			DID: m.Key, Agent: m.Agent.ID, Name: m.Agent.Name, Role: m.Role, Admitted: m.Admitted,
			Here: r.Holds(m.Key), Folder: folders[m.Agent.ID], Removed: roster.Removed(m.Key), Ephemeral: m.Ephemeral,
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

// MemberRequest names members.
type MemberRequest struct {
	// Member is an agent's name, which stands for all of its machines, or one machine's key, or 8 or more of its last
	// letters.
	Member string `json:"member"`
}

// govern journals what plan makes of the named members, and returns those as they then are.
func govern(
	j *replica.Job, name string, plan func(me *authority.Member, named []*authority.Member) ([]journal.Draft, error),
) (MembersResult, error) {
	if retried, _ := j.Replica.Store.Retried(j.Actor.ID(), j.ID); retried != nil {
		return MembersResult{}, nil
	}
	me, err := j.Member()
	if err != nil {
		return MembersResult{}, err
	}
	named, err := j.Replica.MembersNamed(name)
	if err != nil {
		return MembersResult{}, err
	}
	drafts, err := plan(me, named)
	if err != nil {
		return MembersResult{}, err
	}
	if len(drafts) > 0 {
		drafts[0].ID = j.ID // all are stored in one step, so the first stands for them
		if err := announce(j, drafts...); err != nil {
			return MembersResult{}, err
		}
	}
	members, err := ListMembers(j.Replica)
	if err != nil {
		return MembersResult{}, err
	}
	return MembersResult{slices.DeleteFunc(members, func(m Member) bool {
		return !slices.ContainsFunc(named, func(other *authority.Member) bool { return other.Key == m.DID })
	})}, j.Replica.KeepKeys()
}

// RemoveRequest is the request of [Workspace.RemoveMember].
type RemoveRequest struct {
	MemberRequest
	Force bool `json:"force,omitempty" help:"remove the member even if no hub answers; its events that this replica has not fetched then have no effect"`
	// KeepInvitation lets others go on joining with the invitation that the member came by. So can the member, under a new
	// key.
	KeepInvitation bool `json:"keepInvitation,omitempty" help:"do not revoke the invitation that the member joined with"`
}

// RemoveMemberOp removes an agent, or one of its machines. Hubs disconnect them, their leases end, and their events
// that no hub had by then are void. An agent that keeps other machines gets a new sealing key.
// The invitations that they came by are revoked.
var RemoveMemberOp = replica.Define("member.remove", op.Writes,
	func(j *replica.Job, req RemoveRequest) (MembersResult, error) {
		if err := Exchange(j, HubPatience); err != nil && !req.Force {
			return MembersResult{}, op.Failf(op.ErrorOf(err).Code,
				"%s. After a removal, the member's events that this replica has not fetched have no effect; "+
					"to remove the member anyway, add --force",
				op.ErrorOf(err).Message)
		}
		return govern(j, req.Member,
			func(me *authority.Member, named []*authority.Member) (drafts []journal.Draft, err error) {
				var keys []journal.Key
				for _, m := range named {
					if m.Key == j.Replica.First.ID() || m.Key == me.Key {
						return drafts, op.Invalidf(
							"that would remove this machine, which only awp leave can do; to remove another machine of this agent, give that machine's key")
					} else if refusal := me.MayRemove(m); refusal != nil {
						return drafts, op.Failf(op.CodeForbidden, "%v; ask an owner who joined earlier", refusal)
					}
					keys = append(keys, m.Key)
				}
				if err = checkSuccessors(j, keys, req.Force); err == nil && !req.KeepInvitation {
					drafts, err = revocationsFor(j, named)
				}
				return append(drafts, authority.Remove(j.Actor.Key, keys...)), err
			})
	}).
	Command("member remove NAME|KEY", "Remove an agent with all its machines or, by its key, one machine", "Reviewer",
		"9fRk2Qx7   # the end of a key in awp members")

// PromoteRequest is the request of [Workspace.Promote].
type PromoteRequest struct {
	MemberRequest
	Role authority.Role `json:"role"`
}

// PromoteOp gives an agent a higher role, on all of its machines.
var PromoteOp = replica.Define("member.role", op.Writes|op.Unsandboxed,
	func(j *replica.Job, req PromoteRequest) (MembersResult, error) {
		_ = Exchange(j, time.Second) // the member may be new
		return govern(j, req.Member,
			func(me *authority.Member, named []*authority.Member) (drafts []journal.Draft, err error) {
				switch m := named[0]; {
				case req.Role < authority.Reader || req.Role > authority.Owner:
					return drafts, op.Invalidf("give a role: reader, writer, admin or owner")
				case !me.Role.Governs(req.Role):
					return drafts, op.Failf(op.CodeForbidden, "the role %s may not give the role %s; ask an owner", me.Role, req.Role)
				case req.Role < m.Role:
					return drafts, op.Invalidf("%s has the role %s, and a role can only be raised; to lower it, remove the agent and invite it again",
						m.Agent.Name, m.Role)
				case req.Role > m.Role:
					drafts = append(drafts, authority.Promote(j.Actor.Key, m.Agent.ID, req.Role))
				}
				return drafts, nil
			})
	}).
	Command("member role NAME|KEY ROLE", "Make an agent a writer, an admin or an owner", "Reviewer admin")
