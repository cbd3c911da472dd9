package cli

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

func identityCommand(c *console.Console) *cobra.Command {
	var format string
	export := console.Handled(c, "identity export", func(ctx context.Context, w *ws, req workspace.CardRequest) error {
		if !strings.EqualFold(format, "json") {
			return console.Invalid(fmt.Errorf("there is no format %q; the only format for a card is json", format))
		}
		card, err := w.AgentCard(ctx, req)
		if err != nil {
			return err
		}
		return console.WriteJSON(c, card)
	})
	export.Flags().StringVarP(&format, "format", "f", "json", "the `FORMAT`")
	return c.Group("identity", "Record the agent's DID, and export its A2A Agent Card",
		console.Printed(c, "identity generate", func(r workspace.GenerateResult) {
			c.Line("%s", r.DID)
			c.List("Written to:", r.Written)
		}), export)
}

func agentCommand(c *console.Console) *cobra.Command {
	return c.Group("agent", "Run more agents on this replica",
		console.Printed(c, "agent add", func(m workspace.Member) {
			c.Line("Added %s (%s), with its files in %s/. Act as it with --as %s.", m.Name, m.DID, m.Folder, path.Base(m.Folder))
		}))
}

func linkCommand(c *console.Console) *cobra.Command {
	var remove bool
	cmd := &cobra.Command{
		Use: "link WORKSPACE", Short: "Link this folder to a workspace and, with --as, to an agent of its own",
		Example: "  awp link ~/agents/team --as builder   # in a code repository, or one of its worktrees\n  awp link --remove",
		Args: func(cmd *cobra.Command, args []string) error {
			if remove {
				return cobra.NoArgs(cmd, args)
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		RunE: console.Action(func(ctx context.Context, args []string) error {
			if remove {
				link, err := workspace.Unlink(".")
				return console.Respond(c, link, err, func() { c.Line("%s no longer uses %s.", link.Dir, link.Workspace) })
			}
			w, err := c.WorkspaceAt(args[0])
			if err != nil {
				return err
			}
			link, err := w.Link(ctx, ".")
			return console.Respond(c, link, err, func() {
				c.Line("Commands in %s now use %s, as %s.", link.Dir, link.Workspace, cmp.Or(w.Agent, "its first agent"))
			})
		}),
	}
	cmd.Flags().BoolVar(&remove, "remove", false, "remove this folder's link")
	return cmd
}

func primeCommand(c *console.Console) *cobra.Command {
	return console.Printed(c, "prime", func(b workspace.Briefing) { c.Block("", "", b.Text()) })
}
