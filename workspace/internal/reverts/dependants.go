package reverts

import (
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/reference"
	"github.com/awp/awp/projection/revert"
	"github.com/awp/awp/workspace/internal/replica"
)

// withDependants has plans allow for other files: a project that moves back takes its later tasks along, and a file that
// goes is built on if one that stays as it is refers to it.
func withDependants(tx *replica.Txn, plans []revert.Plan) ([]revert.Plan, error) {
	planned, going := map[string]int{}, []projection.Move{}
	for i, p := range plans {
		if p.Now.ID.Scope() != filing.Shared || !p.Now.Exists {
			continue
		} else if planned[p.Now.ID.Path] = i; !p.Then.Exists && !p.IsRedo {
			going = append(going, projection.NewMove(p.Now, ""))
		}
	}
	referrers, err := reference.Referrers(tx.State, going)
	for _, m := range going {
		p := &plans[planned[m.Path]]
		p.IsBuiltOn = p.IsBuiltOn || slices.ContainsFunc(referrers[filing.FoldCase(m.Path)], func(referrer string) bool {
			at, isPlanned := planned[referrer]
			return !isPlanned || plans[at].Then.Exists && project.Files.Holds(m.Path)
		})
	}
	for _, p := range plans {
		if err != nil || !project.Files.Holds(p.Now.ID.Path) || !p.Then.Exists || p.Then.ID == p.Now.ID {
			continue
		}
		from, to := strings.TrimSuffix(p.Now.ID.Path, path.Ext(p.Now.ID.Path)), strings.TrimSuffix(p.Then.ID.Path, path.Ext(p.Then.ID.Path))
		isLeft := func(file string) bool { return project.TaskFiles.Holds(file) && strings.HasPrefix(file, from+"/") }
		err = tx.State.Files(isLeft, func(task projection.Entry) error {
			at, isPlanned := planned[task.ID.Path]
			if !isPlanned {
				at, plans = len(plans), append(plans, revert.Plan{Now: task, Then: task})
			}
			if isLeft(plans[at].Then.ID.Path) {
				plans[at].Then.ID.Path, plans[at].Moves = to+strings.TrimPrefix(plans[at].Then.ID.Path, from), append(plans[at].Moves, p.Moves...)
			}
			return nil
		})
	}
	return plans, err
}
