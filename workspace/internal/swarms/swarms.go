// Package swarms has the operations on teams whose roles are filled by reputation.
package swarms

import (
	"cmp"
	"slices"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/projection/swarm"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/profiles"
	"github.com/awp/awp/workspace/internal/replica"
)

var bySlug = collection.New("swarm", "awp swarm list", swarm.Path, swarm.Read)

// SwarmRequest is the request of [Workspace.CreateSwarm].
type SwarmRequest struct {
	Slug      string `json:"slug"`
	Goal      string `json:"goal" flag:"-g"`
	Name      string `json:"name,omitempty" flag:"-n"`
	ProjectID string `json:"projectId,omitempty" jsonschema:"a slug, or project:SLUG" flag:"-p --project"`
	HumanLead string `json:"humanLead,omitempty" flag:"PERSON" help:"the person who leads the swarm"`
	VetoPower bool   `json:"vetoPower,omitempty" help:"note that the lead has a veto"`
}

// SwarmResult is the result of an operation that changes a swarm.
type SwarmResult struct {
	replica.Receipt
	swarm.Swarm
}

func swarmResult(_ *replica.Txn, made replica.Applied) (SwarmResult, error) {
	return SwarmResult{made.Receipt, bySlug.Parse(made.File)}, nil
}

// CreateSwarmOp makes a team that is recruiting. It fails with [CodeExists] if the slug is taken.
var CreateSwarmOp = replica.Mutation("swarm.create", func(tx *replica.Txn, req SwarmRequest) (replica.Changes, error) {
	creation, fault := swarm.New(swarm.Swarm{
		Summary: swarm.Summary{
			Slug: req.Slug, Name: req.Name, Goal: cmp.Or(req.Goal, "Not yet stated"), ProjectID: req.ProjectID,
		},
		HumanLead: req.HumanLead, VetoPower: req.VetoPower,
	}, tx.Now)
	return bySlug.Create(tx, creation, fault)
}, swarmResult).
	Command("swarm create SLUG", "Create a swarm", `launch-team --goal "Ship by April" --project launch`).
	Tool("swarm_create", "Create a swarm: a team whose roles are filled by reputation.")

// SwarmUpdate is the request of [Workspace.UpdateSwarm]. What is nil stays.
type SwarmUpdate struct {
	Slug   string  `json:"slug"`
	Status *string `json:"status,omitempty" jsonschema:"recruiting, active, completed or disbanded"`
	Name   *string `json:"name,omitempty" flag:"-n"`
	Goal   *string `json:"goal,omitempty" flag:"-g"`
}

// UpdateSwarmOp changes a swarm's fields.
var UpdateSwarmOp = replica.Mutation("swarm.update", func(tx *replica.Txn, req SwarmUpdate) (replica.Changes, error) {
	entry, err := bySlug.GetToChange(tx, req.Slug)
	if err != nil {
		return nil, err
	}
	if err := input.Tidy(req.Status, protocol.SwarmStatus.Parse); err != nil {
		return nil, err
	}
	now := collection.FieldsOf(entry)
	return collection.UnlessIdle(swarm.Update{
		Path: entry.ID.Path, Name: now.Change("name", req.Name, collection.AsTyped),
		Goal:   now.Change("goal", req.Goal, collection.AsTyped),
		Status: now.Change("status", req.Status, protocol.SwarmStatus.Read),
	}, swarm.Update{Path: entry.ID.Path}), nil
}, swarmResult).
	Command("swarm update SLUG", "Change a swarm's fields", "launch-team --status completed").
	Choice("status", protocol.SwarmStatus).
	Tool("swarm_update", "Change a swarm's status, name or goal.")

// RoleRequest is the request of [Workspace.AddSwarmRole].
type RoleRequest struct {
	Slug          string            `json:"slug"`
	RoleName      string            `json:"roleName"`
	Count         *int              `json:"count,omitempty" jsonschema:"by default 1" flag:"-c" help:"how many agents the role needs"`
	MinReputation reputation.Scores `json:"minReputation,omitempty" jsonschema:"minimum scores, by dimension or domain-competence:DOMAIN" flag:"-r" help:"a minimum score, as DIMENSION:SCORE or domain-competence:DOMAIN:SCORE; repeat it for more"`
}

// AddSwarmRoleOp adds a role to a swarm.
var AddSwarmRoleOp = replica.Mutation("swarm.role", func(tx *replica.Txn, req RoleRequest) (replica.Changes, error) {
	entry, err := bySlug.GetToChange(tx, req.Slug)
	if _, exists := bySlug.Parse(entry).Role(req.RoleName); exists && err == nil {
		err = op.Failf(op.CodeExists, "the swarm %s already has the role %q; change it in %s",
			req.Slug, req.RoleName, entry.Path)
	}
	return replica.Changes{
		swarm.Opening{
			Path: entry.ID.Path, Role: req.RoleName, Count: *cmp.Or(req.Count, new(1)), MinReputation: req.MinReputation,
		},
	}, err
}, swarmResult).
	Command("swarm role add SWARM ROLE", "Add a role",
		"launch-team researcher --count 2 --min-reputation reliability:0.7").
	With(RoleRequest{Count: new(1)}).
	Tool("swarm_role_add", "Add a role to a swarm.")

// AssignRequest is the request of [Workspace.AssignSwarmRole].
type AssignRequest struct {
	Slug      string `json:"slug"`
	Role      string `json:"role"`
	AgentSlug string `json:"agentSlug"`
	AgentDID  string `json:"agentDid,omitempty" jsonschema:"by default the DID in the reputation profile agentSlug" flag:"--did" help:"the agent's DID (default: the DID in the reputation profile AGENT)"`
}

// AssignSwarmRoleOp puts an agent in a role, and warns if it fails the role's gates.
// A swarm that is recruiting becomes active when every role is filled.
var AssignSwarmRoleOp = replica.Mutation("swarm.assign", assignRole, swarmResult).
	Command("swarm assign SWARM ROLE AGENT", "Put an agent, by its slug, in a role",
		"launch-team researcher research-bot").
	Tool("swarm_assign", "Put an agent in a role.")

func assignRole(tx *replica.Txn, req AssignRequest) (replica.Changes, error) {
	entry, err := bySlug.GetToChange(tx, req.Slug)
	if err != nil {
		return nil, err
	}
	file, err := profiles.BySlug(tx).Find(tx, req.AgentSlug)
	if err != nil {
		return nil, err
	}
	known, err := profiles.Whole(tx)
	if err != nil {
		return nil, err
	}
	did := cmp.Or(req.AgentDID, profiles.BySlug(tx).Parse(file).AgentDID)
	switch role, exists := bySlug.Parse(entry).Role(req.Role); {
	case !exists:
		return nil, op.Failf(op.CodeNotFound, "the swarm %s has no role %q; awp swarm show lists its roles", req.Slug, req.Role)
	case slices.Contains(role.Assigned, did):
		return nil, op.Failf(op.CodeExists, "%s already has the role %q", req.AgentSlug, req.Role)
	case role.Filled >= role.Count:
		return nil, op.Invalidf("the role %q is full; raise its count in %s", req.Role, entry.Path)
	default:
		profile, err := profiles.Impartial(tx, known, did)
		if err != nil {
			return nil, err
		}
		for _, gate := range profile.Gaps(role.MinReputation) {
			tx.Warn("%s does not meet the role's minimum score for %s", req.AgentSlug, gate)
		}
	}
	return replica.Changes{
		swarm.Appointment{Path: entry.ID.Path, Places: []swarm.Place{{Role: req.Role, DID: did, Slug: req.AgentSlug}}},
	}, nil
}

// CandidatesResult is the result of [Workspace.SwarmCandidates].
type CandidatesResult struct {
	Roles []RoleCandidates `json:"roles"`
}

// RoleCandidates is a role, with the agents that could fill it, best first.
type RoleCandidates struct {
	Role       string            `json:"role"`
	Count      int               `json:"count"`
	Filled     int               `json:"filled"`
	Candidates []swarm.Candidate `json:"candidates"`
}

// SwarmCandidatesOp measures every agent that has a profile against each role of a swarm.
var SwarmCandidatesOp = replica.Query("swarm.candidates",
	func(tx *replica.Txn, req input.SlugRequest) (result CandidatesResult, err error) {
		known, err := profiles.AllImpartial(tx)
		if err != nil {
			return result, err
		}
		entry, err := bySlug.Get(tx, req.Slug)
		if err != nil {
			return result, err
		}
		for _, role := range bySlug.Parse(entry).Roles {
			result.Roles = append(result.Roles, RoleCandidates{role.Name, role.Count, role.Filled, role.Candidates(known)})
		}
		return result, nil
	})

// RecruitResult is the result of [Workspace.RecruitSwarm].
type RecruitResult struct {
	replica.Receipt
	Recruited bool           `json:"recruited"`
	Results   []RoleRecruits `json:"results"`
	NewStatus string         `json:"newStatus"`
}

// RoleRecruits is a role, with the agents that were just put in it and the places that remain.
type RoleRecruits struct {
	Role          string   `json:"role"`
	Assigned      []string `json:"assigned"`
	AssignedSlugs []string `json:"assignedSlugs"`
	Unfilled      int      `json:"unfilled"`
}

// RecruitSwarmOp fills each role with its best qualified candidates that are not yet in the swarm.
var RecruitSwarmOp = replica.Mutation("swarm.recruit",
	func(tx *replica.Txn, req input.SlugRequest) (replica.Changes, error) {
		known, err := profiles.AllImpartial(tx)
		if err != nil {
			return nil, err
		}
		entry, err := bySlug.GetToChange(tx, req.Slug)
		if err != nil {
			return nil, err
		}
		appointment := swarm.Appointment{Path: entry.ID.Path, Places: bySlug.Parse(entry).Recruit(known)}
		return collection.UnlessIdle(appointment, swarm.Appointment{Path: entry.ID.Path}), nil
	}, func(_ *replica.Txn, made replica.Applied) (RecruitResult, error) {
		s := bySlug.Parse(made.File)
		appointment, recruited := made.Changes[0].(swarm.Appointment)
		result := RecruitResult{Receipt: made.Receipt, Recruited: recruited, NewStatus: s.Status}
		for _, role := range s.Roles {
			recruits := RoleRecruits{Role: role.Name, Unfilled: max(role.Count-role.Filled, 0)}
			for _, place := range appointment.Places {
				if place.Role == role.Name {
					recruits.Assigned, recruits.AssignedSlugs = append(recruits.Assigned,
						place.DID), append(recruits.AssignedSlugs, place.Slug)
				}
			}
			result.Results = append(result.Results, recruits)
		}
		return result, nil
	}).
	Command("swarm recruit SWARM", "Rank the candidates for each role", "launch-team --auto").
	Tool("swarm_recruit", "Rank the candidates for a swarm's roles or, with auto, assign the best.", "roles.#.candidates")

// SwarmsResult is the result of [Workspace.Swarms].
type SwarmsResult struct {
	Swarms []swarm.Summary `json:"swarms"`
}

// SwarmsOp lists the swarm files.
var SwarmsOp = replica.Query("swarm.list",
	func(tx *replica.Txn, req input.ListRequest) (result SwarmsResult, err error) {
		all, err := collection.All(tx, swarm.Summaries)
		if err != nil {
			return result, err
		}
		result.Swarms, err = input.Having(all, protocol.SwarmStatus, req.Status, func(s swarm.Summary) string {
			return s.Status
		})
		return result, err
	}).
	Command("swarm list", "List the swarms", "--status recruiting").
	Choice("status", protocol.SwarmStatus).
	Tool("swarm_list", "List the swarms.", "swarms")

// SwarmView is the result of [Workspace.Swarm].
type SwarmView struct {
	collection.Document
	swarm.Swarm
}

// SwarmOp returns a swarm file.
var SwarmOp = replica.Query("swarm.show", func(tx *replica.Txn, req input.SlugRequest) (SwarmView, error) {
	entry, err := bySlug.Get(tx, req.Slug)
	return SwarmView{collection.DocumentOf(entry), bySlug.Parse(entry)}, err
}).
	Command("swarm show SLUG", "Print a swarm, with its roles", "launch-team").
	Tool("swarm_show", "Read a swarm, with its roles and staffing.")
