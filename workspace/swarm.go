package workspace

import (
	"cmp"
	"context"
	"slices"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/projection/swarm"
)

var swarms = shelf[swarm.Swarm]{"swarm", "awp swarm list", swarm.Path, swarm.Read}

// SwarmRequest is the request of [Workspace.CreateSwarm].
type SwarmRequest struct {
	Slug      string `json:"slug"`
	Goal      string `json:"goal"`
	Name      string `json:"name,omitempty"`
	ProjectID string `json:"projectId,omitempty" jsonschema:"a slug, or project:SLUG"`
	HumanLead string `json:"humanLead,omitempty"`
	VetoPower bool   `json:"vetoPower,omitempty"`
}

// SwarmResult is the result of an operation that changes a swarm.
type SwarmResult struct {
	Receipt
	swarm.Swarm
}

func swarmResult(_ *desk, made done) (SwarmResult, error) {
	return SwarmResult{made.Receipt, swarms.of(made.file)}, nil
}

var createSwarmOperation = mutation("swarm.create", func(d *desk, req SwarmRequest) (changes, error) {
	creation, fault := swarm.New(swarm.Swarm{
		Summary:   swarm.Summary{Slug: req.Slug, Name: req.Name, Goal: cmp.Or(req.Goal, "Not yet stated"), ProjectID: req.ProjectID},
		HumanLead: req.HumanLead, VetoPower: req.VetoPower,
	}, d.now)
	return swarms.create(d, creation, fault)
}, swarmResult)

// CreateSwarm makes a team that is recruiting. It fails with [CodeExists] if the slug is taken.
func (w *Workspace) CreateSwarm(ctx context.Context, req SwarmRequest) (SwarmResult, error) {
	return createSwarmOperation.call(ctx, w, req)
}

// SwarmUpdate is the request of [Workspace.UpdateSwarm]. What is nil stays.
type SwarmUpdate struct {
	Slug   string  `json:"slug"`
	Status *string `json:"status,omitempty" jsonschema:"recruiting, active, completed or disbanded"`
	Name   *string `json:"name,omitempty"`
	Goal   *string `json:"goal,omitempty"`
}

var updateSwarmOperation = mutation("swarm.update", func(d *desk, req SwarmUpdate) (changes, error) {
	entry, err := swarms.take(d, req.Slug)
	if err = cmp.Or(tidy(req.Status, protocol.SwarmStatus.Parse), err); err != nil {
		return nil, err
	}
	now := stored(entry)
	return unlessIdle(swarm.Update{
		Path: entry.ID.Path, Name: now.change("name", req.Name, asTyped), Goal: now.change("goal", req.Goal, asTyped),
		Status: now.change("status", req.Status, protocol.SwarmStatus.Read),
	}, swarm.Update{Path: entry.ID.Path}), nil
}, swarmResult)

// UpdateSwarm changes a swarm's fields.
func (w *Workspace) UpdateSwarm(ctx context.Context, req SwarmUpdate) (SwarmResult, error) {
	return updateSwarmOperation.call(ctx, w, req)
}

// RoleRequest is the request of [Workspace.AddSwarmRole].
type RoleRequest struct {
	Slug          string            `json:"slug"`
	RoleName      string            `json:"roleName"`
	Count         *int              `json:"count,omitempty" jsonschema:"by default 1"`
	MinReputation reputation.Scores `json:"minReputation,omitempty" jsonschema:"lowest scores, by dimension or domain-competence:DOMAIN"`
}

var addRoleOperation = mutation("swarm.role", func(d *desk, req RoleRequest) (changes, error) {
	entry, err := swarms.take(d, req.Slug)
	if _, exists := swarms.of(entry).Role(req.RoleName); exists && err == nil {
		err = failf(CodeExists, "the swarm %s already has the role %q; change it in %s", req.Slug, req.RoleName, entry.Path)
	}
	return changes{swarm.Opening{Path: entry.ID.Path, Role: req.RoleName, Count: *cmp.Or(req.Count, new(1)), MinReputation: req.MinReputation}}, err
}, swarmResult)

// AddSwarmRole adds a role to a swarm.
func (w *Workspace) AddSwarmRole(ctx context.Context, req RoleRequest) (SwarmResult, error) {
	return addRoleOperation.call(ctx, w, req)
}

// AssignRequest is the request of [Workspace.AssignSwarmRole].
type AssignRequest struct {
	Slug      string `json:"slug"`
	Role      string `json:"role"`
	AgentDID  string `json:"agentDid" jsonschema:"if empty, that of the reputation profile agentSlug"`
	AgentSlug string `json:"agentSlug"`
}

var assignOperation = mutation("swarm.assign", (*desk).assign, swarmResult)

// AssignSwarmRole puts an agent in a role, and warns if it fails the role's gates.
// A swarm that is recruiting becomes active when every role is filled.
func (w *Workspace) AssignSwarmRole(ctx context.Context, req AssignRequest) (SwarmResult, error) {
	return assignOperation.call(ctx, w, req)
}

func (d *desk) assign(req AssignRequest) (changes, error) {
	entry, err := swarms.take(d, req.Slug)
	file, profileErr := d.profiles().find(d, req.AgentSlug)
	known, listErr := d.wholeProfiles()
	if err = cmp.Or(err, profileErr, listErr); err != nil {
		return nil, err
	}
	did := cmp.Or(req.AgentDID, d.profiles().of(file).AgentDID)
	switch role, exists := swarms.of(entry).Role(req.Role); {
	case !exists:
		return nil, failf(CodeNotFound, "the swarm %s has no role %q; awp swarm show lists them", req.Slug, req.Role)
	case slices.Contains(role.Assigned, did):
		return nil, failf(CodeExists, "%s already has the role %q", req.AgentSlug, req.Role)
	case role.Filled >= role.Count:
		return nil, failf(CodeInvalid, "the role %q is full; raise its count in %s", req.Role, entry.Path)
	default:
		profile, err := d.impartial(known, did)
		if err != nil {
			return nil, err
		}
		for _, gate := range profile.Gaps(role.MinReputation) {
			d.warn("%s does not meet the role's gate on %s", req.AgentSlug, gate)
		}
	}
	return changes{swarm.Appointment{Path: entry.ID.Path, Places: []swarm.Place{{Role: req.Role, DID: did, Slug: req.AgentSlug}}}}, nil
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

var candidatesOperation = query("swarm.candidates", func(d *desk, req SlugRequest) (result CandidatesResult, err error) {
	known, err := d.impartialProfiles()
	entry, swarmErr := swarms.get(d, req.Slug)
	for _, role := range swarms.of(entry).Roles {
		result.Roles = append(result.Roles, RoleCandidates{role.Name, role.Count, role.Filled, role.Candidates(known)})
	}
	return result, cmp.Or(err, swarmErr)
})

// SwarmCandidates measures every agent that has a profile against each role of a swarm.
func (w *Workspace) SwarmCandidates(ctx context.Context, req SlugRequest) (CandidatesResult, error) {
	return candidatesOperation.call(ctx, w, req)
}

// RecruitResult is the result of [Workspace.RecruitSwarm].
type RecruitResult struct {
	Receipt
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

var recruitOperation = mutation("swarm.recruit", func(d *desk, req SlugRequest) (changes, error) {
	known, err := d.impartialProfiles()
	entry, swarmErr := swarms.take(d, req.Slug)
	appointment := swarm.Appointment{Path: entry.ID.Path, Places: swarms.of(entry).Recruit(known)}
	return unlessIdle(appointment, swarm.Appointment{Path: entry.ID.Path}), cmp.Or(err, swarmErr)
}, func(_ *desk, made done) (RecruitResult, error) {
	s := swarms.of(made.file)
	appointment, recruited := made.changes[0].(swarm.Appointment)
	result := RecruitResult{Receipt: made.Receipt, Recruited: recruited, NewStatus: s.Status}
	for _, role := range s.Roles {
		recruits := RoleRecruits{Role: role.Name, Unfilled: max(role.Count-role.Filled, 0)}
		for _, place := range appointment.Places {
			if place.Role == role.Name {
				recruits.Assigned, recruits.AssignedSlugs = append(recruits.Assigned, place.DID), append(recruits.AssignedSlugs, place.Slug)
			}
		}
		result.Results = append(result.Results, recruits)
	}
	return result, nil
})

// RecruitSwarm fills each role with its best qualified candidates that are not yet in the swarm.
func (w *Workspace) RecruitSwarm(ctx context.Context, req SlugRequest) (RecruitResult, error) {
	return recruitOperation.call(ctx, w, req)
}

// SwarmsResult is the result of [Workspace.Swarms].
type SwarmsResult struct {
	Swarms []swarm.Summary `json:"swarms"`
}

var swarmsOperation = query("swarm.list", func(d *desk, req ListRequest) (result SwarmsResult, err error) {
	all, err := list(d, swarm.Summaries)
	if err != nil {
		return result, err
	}
	result.Swarms, err = having(all, protocol.SwarmStatus, req.Status, func(s swarm.Summary) string { return s.Status })
	return result, err
})

// Swarms lists the swarm files.
func (w *Workspace) Swarms(ctx context.Context, req ListRequest) (SwarmsResult, error) {
	return swarmsOperation.call(ctx, w, req)
}

// SwarmView is the result of [Workspace.Swarm].
type SwarmView struct {
	Document
	swarm.Swarm
}

var swarmOperation = query("swarm.show", func(d *desk, req SlugRequest) (SwarmView, error) {
	entry, err := swarms.get(d, req.Slug)
	return SwarmView{documentOf(entry), swarms.of(entry)}, err
})

// Swarm returns a swarm file.
func (w *Workspace) Swarm(ctx context.Context, req SlugRequest) (SwarmView, error) {
	return swarmOperation.call(ctx, w, req)
}
