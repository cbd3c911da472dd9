package proofs

import (
	"slices"
	"strings"

	"github.com/awp/awp/projection/listing"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/tasks"
)

// ProofsRequest is the request of [Workspace.Proofs].
type ProofsRequest struct {
	ProjectSlug string `json:"projectSlug,omitempty"`
	Agent       string `json:"agent,omitempty" flag:"NAME" help:"only this agent's runs, and other agents' runs that confirm or refute them"`
}

// ProofsResult is its result, oldest first.
type ProofsResult struct {
	Proofs []tasks.NamedTrial `json:"proofs"`
}

// ProofsOp lists the runs of checks and the overrides, those of deleted tasks too.
var ProofsOp = replica.Query("task.proofs", func(tx *replica.Txn, req ProofsRequest) (r ProofsResult, err error) {
	did := ""
	if req.Agent != "" {
		agent, err := tx.AgentEverNamed(req.Agent)
		if err != nil {
			return r, err
		}
		did = agent.ID.String()
	}
	err = collection.Each(tx, project.Trials, listing.AnyPath, func(path string, trials []project.Trial) {
		for _, t := range tasks.NamedTrials(tx, path, trials) {
			if (did == "" || did == t.Agent.String() || did == t.Of.String()) &&
				(req.ProjectSlug == "" || strings.HasPrefix(t.Task, strings.ToLower(req.ProjectSlug)+"/")) {
				r.Proofs = append(r.Proofs, t)
			}
		}
	})
	slices.SortStableFunc(r.Proofs, func(a, b tasks.NamedTrial) int { return a.Time.Compare(b.Time) })
	return r, err
}).
	Command("task proofs [PROJECT]", "List the runs of checks: passed, failed, confirmed, refuted or overridden", "--agent Builder")
