package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/awp/awp/workspace"
)

func (c *console) initCommand() *cobra.Command {
	var req workspace.InitRequest
	cmd := &cobra.Command{
		Use: "init [DIR]", Short: "Make a folder a workspace, keeping the files that it has", Args: cobra.MaximumNArgs(1),
		Example: "  awp init my-agent --agent-name Scout",
		RunE: action(func(ctx context.Context, args []string) error {
			w, err := c.workspaceAt(optional(args, 0))
			if err != nil {
				return err
			}
			result, err := w.Init(ctx, req)
			return respond(c, result, err, func() { c.printInit(result) })
		}),
	}
	cmd.Flags().StringVarP(&req.Name, "name", "n", "", "the workspace's `NAME`, for a new manifest")
	cmd.Flags().StringVar(&req.AgentName, "agent-name", "", "the agent's `NAME` (default: the one in IDENTITY.md)")
	cmd.Flags().BoolVarP(&req.WithExamples, "with-examples", "e", false, "add one file of each kind")
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "only say what would happen")
	return cmd
}

func (c *console) printInit(result workspace.InitResult) {
	created, adopted := "Created:", "Journaled, unchanged:"
	if result.DryRun {
		created, adopted = "Would create:", "Would journal, unchanged:"
	}
	var skipped []string
	for _, f := range result.Skipped {
		skipped = append(skipped, f.Path+": "+f.Detail)
	}
	c.list(created, result.Created)
	c.list(adopted, result.Adopted)
	c.list("Skipped (awp add journals a file on request):", skipped)
	switch {
	case result.Existed:
		c.line("%s was already a workspace.", result.Root)
	case result.DryRun:
		c.line("Nothing was changed.")
	default:
		c.line("%s is a workspace, and signs as %s.", result.Root, result.DID)
	}
}
