package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/demo"
)

func demoCommand(c *console.Console) *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Watch three replicas work, go offline and sync again, in a temporary folder", Args: cobra.NoArgs,
		Example: "  awp demo",
		RunE: console.Action(func(ctx context.Context, _ []string) error {
			result, err := demo.Run(ctx, func(line string) {
				if !c.JSON {
					c.Line("%s", line)
					_ = c.Out.Flush()
				}
			})
			return console.Respond(c, result, err, func() {})
		}),
	}
}
