package replaycli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

func checkpointCommand(c *console.Console) *cobra.Command {
	return &cobra.Command{
		Use: "checkpoint", Short: "Print a signed statement of the newest events, to keep elsewhere for verify --checkpoint",
		Args:    cobra.NoArgs,
		Example: "  awp-replay checkpoint > checkpoint.json",
		RunE: afterAudit(c, func(_ context.Context, a audited, _ []string) error {
			if a.failure() != nil {
				return a.failure()
			}
			checkpoint, err := a.workspace.Checkpoint(a.Replay)
			c.JSON = true
			return console.Respond(c, checkpoint, err, nil)
		}),
	}
}

func exportCommand(c *console.Console) *cobra.Command {
	var req workspace.ExportRequest
	cmd := &cobra.Command{
		Use: "export FILE", Short: "Write the journal as one bundle: for an auditor, a backup or an air gap",
		Args:    cobra.ExactArgs(1),
		Example: "  awp-replay export team.awp\n  awp-replay export audit.awp --disclose memory/2026-04-30.md",
		RunE: afterAudit(c, func(ctx context.Context, a audited, args []string) error {
			if req.File = args[0]; a.failure() != nil && fileExists(req.File) { // which may be the last whole one
				return a.failure()
			}
			for i, what := range req.Disclose {
				if _, err := a.Show(what); err != nil {
					req.Disclose[i] = a.path(what)
				}
			}
			result, err := a.workspace.Export(ctx, a.Replay, req)
			return console.Respond(c, result, err, func() {
				c.Line("Wrote %s of journal %s to %s.", console.Count(result.Events, "event"), result.Journal.Short(), result.File)
				if result.Disclosed > 0 {
					c.Line("Anyone who has the bundle can read %s.", console.Count(result.Disclosed, "sealed part"))
				}
			})
		}),
	}
	cmd.Flags().StringArrayVar(&req.Disclose, "disclose", nil,
		"let the bundle's readers decrypt the sealed parts of `WHAT`: a file, a folder or an event; repeat it for more")
	return cmd
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func importCommand(c *console.Console) *cobra.Command {
	return &cobra.Command{
		Use: "import FILE", Short: "Merge a bundle's events into this replica", Args: cobra.ExactArgs(1),
		Example: "  awp-replay import team.awp",
		RunE: c.InWorkspace(func(ctx context.Context, w *workspace.Workspace, args []string) error {
			r, err := w.Import(ctx, workspace.ImportRequest{File: args[0]})
			return console.Respond(c, r, err, func() {
				c.Line("Added %s; the journal has %d.", console.Count(r.Added, "event"), r.Events)
			})
		}),
	}
}
