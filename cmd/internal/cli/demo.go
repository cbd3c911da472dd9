package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/demo"
)

func (c *console) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use: "demo", Short: "Watch three replicas work, part and agree again, in a temporary folder", Args: cobra.NoArgs,
		Example: "  awp demo",
		RunE: action(func(ctx context.Context, _ []string) error {
			result, err := demo.Run(ctx, func(line string) {
				if !c.json {
					c.line("%s", line)
					_ = c.out.Flush()
				}
			})
			return respond(c, result, err, func() {})
		}),
	}
}
