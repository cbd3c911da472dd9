package cli

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/projection/contract"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

func contractCommand(c *console.Console) *cobra.Command {
	advanced := func(r workspace.ContractResult) { written(c, "Updated", r.Receipt, r.Status) }
	return c.Group("contract", "Delegate work, and evaluate it",
		console.Printed(c, "contract create", func(r workspace.ContractResult) {
			written(c, "Created", r.Receipt, r.Status)
		}),
		evaluateCommand(c),
		console.Printed(c, "contract list", func(r workspace.ContractsResult) {
			console.Listing(c, r.Contracts, "No contracts.", "SLUG DELEGATE STATUS CREATED DEADLINE",
				func(s contract.Summary) []string {
					return []string{s.Slug, s.DelegateSlug, s.Status, shortTime(s.Created), shortTime(s.Deadline)}
				})
		}),
		console.Printed(c, "contract show", func(v workspace.ContractView) {
			c.Fields("Contract", v.Slug, "Status", v.Status, "Work", v.Description, "Delegator", v.Delegator,
				"Delegate", v.DelegateSlug+" ("+v.Delegate+")", "Created", shortTime(v.Created), "Deadline", shortTime(v.Deadline),
				"Format", v.OutputFormat, "Artifact", v.OutputSlug, "Criteria", scoresText(v.Criteria),
				"Result", scoresText(v.Result))
			c.Body(v.Body)
		}),
		console.Printed(c, "contract activate", advanced), console.Printed(c, "contract complete", advanced))
}

func evaluateCommand(c *console.Console) *cobra.Command {
	standard := map[string]float64{}
	cmd := console.Handled(c, "contract evaluate", func(ctx context.Context, w *ws, req workspace.EvaluateRequest) error {
		for _, name := range slices.Sorted(maps.Keys(standard)) {
			req.Scores = append(req.Scores, reputation.Score{Name: name, Value: standard[name]})
		}
		r, err := w.EvaluateContract(ctx, req)
		return console.Respond(c, r, err, func() {
			saved(c, r.Receipt, "Evaluated %s: the weighted score is %v, and is recorded in %s.",
				r.Path, r.WeightedScore, r.Profile)
		})
	})
	for _, name := range []string{"completeness", "accuracy", "clarity", "timeliness"} {
		cmd.Flags().Func(name, "a `NUMBER` from 0 to 1", func(text string) (err error) {
			standard[name], err = console.ParseNumber(text)
			return err
		})
	}
	return cmd
}
