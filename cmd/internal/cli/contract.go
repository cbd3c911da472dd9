package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/contract"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

func (c *console) contractCommand() *cobra.Command {
	return c.group("contract", "Delegate work, and evaluate it", c.contractCreateCommand(), c.evaluateCommand(), c.contractListCommand(), c.contractShowCommand(),
		c.advanceCommand("activate", "active", "Make a draft active"), c.advanceCommand("complete", "completed", "Mark the work as done, and ready to evaluate"))
}

func (c *console) contractCreateCommand() *cobra.Command {
	var req workspace.ContractRequest
	var criteria []string
	cmd := &cobra.Command{
		Use: "create SLUG", Short: "Create a contract", Args: cobra.ExactArgs(1),
		Example: `  awp contract create api --delegate builder --description "Build the API"` + "\n" +
			`  awp contract create survey --delegate did:key:z123 --delegate-slug research-bot --description "Survey the field" --criteria depth:0.7,speed:0.3`,
		RunE: operate(c, (*ws).CreateContract, func(args []string) (_ workspace.ContractRequest, err error) {
			req.Slug = args[0]
			req.Criteria, err = parseScores(criteria...)
			return req, err
		}, func(r workspace.ContractResult) { c.saved(r.Receipt, "Created %s (status: %s)", r.Path, r.Status) }),
	}
	cmd.Flags().StringVar(&req.Delegate, "delegate", "", "who does the work: a member's `NAME`, or any DID")
	cmd.Flags().StringVar(&req.DelegateSlug, "delegate-slug", "", "the `SLUG` of their reputation profile (default: the one that they have, or a member's name)")
	cmd.Flags().StringVar(&req.Description, "description", "", "the work, as `TEXT`")
	cmd.Flags().StringVar(&req.Delegator, "delegator", "", "who evaluates it: a member's `NAME`, or any DID (default: this agent)")
	cmd.Flags().StringVar(&req.Deadline, "deadline", "", "a `DATE`, with or without a time")
	cmd.Flags().StringVar(&req.OutputFormat, "output-format", "", "the `FORMAT` to deliver")
	cmd.Flags().StringVar(&req.OutputSlug, "output-slug", "", "the `SLUG` of the artifact to deliver")
	cmd.Flags().BoolVar(&req.Draft, "draft", false, "start as a draft")
	listFlag(cmd, &criteria, "criteria", "", "`NAME:WEIGHT,...` (default: completeness:0.3,accuracy:0.4,clarity:0.2,timeliness:0.1)")
	require(cmd, "delegate", "description")
	return cmd
}

func (c *console) advanceCommand(name, status, summary string) *cobra.Command {
	req := workspace.AdvanceRequest{Status: status}
	return &cobra.Command{
		Use: name + " SLUG", Short: summary, Args: cobra.ExactArgs(1), Example: "  awp contract " + name + " survey",
		RunE: operate(c, (*ws).AdvanceContract, with(&req, &req.Slug), func(r workspace.ContractResult) {
			c.saved(r.Receipt, "Updated %s (status: %s)", r.Path, r.Status)
		}),
	}
}

func (c *console) evaluateCommand() *cobra.Command {
	var req workspace.EvaluateRequest
	var custom []string
	standard := map[string]float64{}
	cmd := &cobra.Command{
		Use: "evaluate SLUG", Short: "Score the work, and with it the delegate's reliability", Args: cobra.ExactArgs(1),
		Example: "  awp contract evaluate survey --score depth:0.9,speed:0.6\n" +
			"  awp contract evaluate q3-research --completeness 0.9 --accuracy 0.85 --clarity 0.8 --timeliness 1",
		RunE: operate(c, (*ws).EvaluateContract, func(args []string) (_ workspace.EvaluateRequest, err error) {
			req.Slug = args[0]
			req.Scores, err = parseScores(custom...)
			for _, name := range slices.Sorted(maps.Keys(standard)) {
				req.Scores = append(req.Scores, reputation.Score{Name: name, Value: standard[name]})
			}
			return req, err
		}, func(r workspace.EvaluateResult) {
			c.saved(r.Receipt, "Evaluated %s: the weighted score is %v, and is recorded in %s.", r.Path, r.WeightedScore, r.Profile)
		}),
	}
	for _, name := range []string{"completeness", "accuracy", "clarity", "timeliness"} {
		numberFlag(cmd, name, "a `NUMBER` from 0 to 1", func(n float64) { standard[name] = n })
	}
	listFlag(cmd, &custom, "score", "", "`NAME:NUMBER,...` for any criteria")
	cmd.Flags().BoolVar(&req.DomainSignals, "domain-signals", false, "also rate competence in each tag of the output artifact")
	return cmd
}

func (c *console) contractListCommand() *cobra.Command {
	var req workspace.ListRequest
	cmd := &cobra.Command{
		Use: "list", Short: "List the contracts", Args: cobra.NoArgs, Example: "  awp contract list --status active",
		RunE: operate(c, (*ws).Contracts, with(&req), func(r workspace.ContractsResult) {
			listing(c, r.Contracts, "No contracts.", "SLUG DELEGATE STATUS CREATED DEADLINE", func(s contract.Summary) []string {
				return []string{s.Slug, s.DelegateSlug, s.Status, shortTime(s.Created), shortTime(s.Deadline)}
			})
		}),
	}
	statusFilter(cmd, &req.Status, protocol.ContractStatus)
	return cmd
}

func (c *console) contractShowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show SLUG", Short: "Print a contract", Args: cobra.ExactArgs(1), Example: "  awp contract show survey",
		RunE: operate(c, (*ws).Contract, bySlug, func(v workspace.ContractView) {
			c.fields("Contract", v.Slug, "Status", v.Status, "Work", v.Description, "Delegator", v.Delegator, "Delegate", v.DelegateSlug+" ("+v.Delegate+")",
				"Created", shortTime(v.Created), "Deadline", shortTime(v.Deadline), "Format", v.OutputFormat, "Artifact", v.OutputSlug,
				"Criteria", scoresText(v.Criteria), "Result", scoresText(v.Result))
			c.body(v.Body)
		}),
	}
}
