package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/mcp"
)

func mcpCommand(c *console.Console) *cobra.Command {
	var tools, harness string
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve the workspace to a model, as MCP tools on stdin and stdout", Args: cobra.NoArgs,
		Example: "  claude mcp add awp-workspace -- awp mcp\n  awp mcp --tools core -w ~/agents/team --as builder",
		RunE: console.Action(func(ctx context.Context, _ []string) error {
			if !slices.Contains([]mcp.Set{mcp.All, mcp.Daily, mcp.Core}, mcp.Set(tools)) {
				return console.Invalid(fmt.Errorf("there is no set of tools %q; use all, daily or core", tools))
			}
			opener := func(outside console.Fallback) func() (*ws, error) {
				return func() (*ws, error) {
					w, err := c.OpenOr(outside)
					if err != nil {
						return nil, err
					}
					w.Progress = nil
					return w, err
				}
			}
			if w, err := opener(console.UsePersonal)(); err == nil {
				defer keepDaemon(ctx, w)()
			}
			c.Answered = true // stdout is the protocol's
			if err := mcp.Serve(ctx, mcp.Options{
				Version: console.Version(), Tools: mcp.Set(tools), Open: opener(console.Refuse),
				OpenForLetters: opener(console.MakePersonal), Harness: harness,
			}); ctx.Err() == nil {
				return err
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&tools, "tools", "all",
		"the `SET` of tools to list: all, daily (under 12 KB, and gives access to the rest) or core (under 8 KB)")
	cmd.Flags().StringVar(&harness, "harness", "", "the `NAME` of the harness that runs this server, which peers can be told")
	return cmd
}
