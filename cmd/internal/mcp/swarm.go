package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

func swarmTools() []tool {
	return []tool{
		worded("swarm_create", func(_ workspace.SwarmRequest, r workspace.SwarmResult) string {
			return receipt(r.Receipt, "Created %s (status: %s)", r.Path, r.Status)
		}),
		adapted("swarm_recruit", recruit, func(req recruitRequest, object json.RawMessage) string {
			if !req.Auto && len(gjson.GetBytes(object, "roles").Array()) == 0 {
				return fmt.Sprintf("The swarm %q has no roles yet; awp_swarm_role_add adds one.", req.Slug)
			}
			return ""
		}),
		worded("swarm_assign", func(req workspace.AssignRequest, r workspace.SwarmResult) string {
			return receipt(r.Receipt, "Assigned %s to role %q in swarm %q. Status: %s",
				req.AgentSlug, req.Role, r.Slug, r.Status)
		}),
		adapted("swarm_role_add", addRole, func(req roleRequest, r workspace.SwarmResult) string {
			role, _ := r.Role(req.RoleName)
			return receipt(r.Receipt, "Added role %q (count: %d) to swarm %q", role.Name, role.Count, r.Slug)
		}),
		worded("swarm_update", func(req workspace.SwarmUpdate, r workspace.SwarmResult) string {
			return receipt(r.Receipt, "Updated swarm %q: %s", r.Slug, changed(req, r))
		}),
	}
}

type recruitRequest struct {
	workspace.SlugRequest
	Auto bool `json:"auto,omitempty"`
}

func recruit(ctx context.Context, w *ws, req recruitRequest) (json.RawMessage, error) {
	if req.Auto {
		return encoded(w.RecruitSwarm(ctx, req.SlugRequest))
	}
	return encoded(w.SwarmCandidates(ctx, req.SlugRequest))
}

func encoded[T any](result T, err error) (json.RawMessage, error) {
	if err != nil {
		return nil, err
	}
	return encode(result)
}

// roleRequest takes the count as any number, since clients send 2.0 for 2.
type roleRequest struct {
	Slug          string            `json:"slug"`
	RoleName      string            `json:"roleName"`
	Count         *float64          `json:"count,omitempty" jsonschema:"by default 1"`
	MinReputation reputation.Scores `json:"minReputation,omitempty" jsonschema:"lowest scores, by dimension or domain-competence:DOMAIN"`
}

func addRole(ctx context.Context, w *ws, req roleRequest) (workspace.SwarmResult, error) {
	count := *cmp.Or(req.Count, new(1.0))
	if count != math.Trunc(count) || math.Abs(count) > math.MaxInt32 {
		return workspace.SwarmResult{}, invalidArguments(fmt.Errorf("the count is %v; give a whole number from 1 up", count))
	}
	return w.AddSwarmRole(ctx, workspace.RoleRequest{
		Slug: req.Slug, RoleName: req.RoleName, Count: new(int(count)), MinReputation: req.MinReputation,
	})
}
