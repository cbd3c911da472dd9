package mcp

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/workspace"
)

func swarmTools() []tool {
	addRole := worded("swarm_role_add", func(req workspace.RoleRequest, r workspace.SwarmResult) string {
		role, _ := r.Role(req.RoleName)
		return receipt(r.Receipt, "Added role %q (count: %d) to swarm %q", role.Name, role.Count, r.Slug)
	})
	addRole.number = "count"
	return []tool{
		worded("swarm_create", func(_ workspace.SwarmRequest, r workspace.SwarmResult) string {
			return receipt(r.Receipt, "Created %s (status: %s)", r.Path, r.Status)
		}),
		adapted("swarm_recruit", recruit, func(req recruitRequest, object json.RawMessage) string {
			if !req.Auto && len(gjson.GetBytes(object, "roles").Array()) == 0 {
				return fmt.Sprintf("The swarm %q has no roles yet; add one with awp_swarm_role_add.", req.Slug)
			}
			return ""
		}),
		worded("swarm_assign", func(req workspace.AssignRequest, r workspace.SwarmResult) string {
			return receipt(r.Receipt, "Assigned %s to role %q in swarm %q. Status: %s",
				req.AgentSlug, req.Role, r.Slug, r.Status)
		}),
		addRole,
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
