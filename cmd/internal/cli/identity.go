package cli

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/workspace"
)

func (c *console) identityCommand() *cobra.Command {
	return c.group("identity", "Record the agent's DID, and export its A2A Agent Card",
		&cobra.Command{
			Use: "generate", Short: "Write the agent's DID into the manifest and IDENTITY.md", Args: cobra.NoArgs, Example: "  awp identity generate",
			RunE: report(c, (*ws).GenerateIdentity, func(r workspace.GenerateResult) {
				c.line("%s", r.DID)
				c.list("Written to:", r.Written)
			}),
		},
		c.exportCardCommand())
}

func (c *console) exportCardCommand() *cobra.Command {
	var req workspace.CardRequest
	var format string
	cmd := &cobra.Command{
		Use: "export", Short: "Print an A2A 1.0 Agent Card", Args: cobra.NoArgs,
		Example: "  awp identity export --url https://agent.example.com/a2a --sign > agent-card.json",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			if !strings.EqualFold(format, "json") {
				return invalid(fmt.Errorf("there is no format %q; a card is json", format))
			}
			card, err := w.AgentCard(ctx, req)
			if err != nil {
				return err
			}
			return writeJSON(c, card)
		}),
	}
	cmd.Flags().StringVarP(&format, "format", "f", "json", "the `FORMAT`")
	cmd.Flags().StringVar(&req.URL, "url", "", "the `URL` where the agent serves A2A, which a valid card needs")
	cmd.Flags().BoolVar(&req.Sign, "sign", false, "sign it with this machine's key")
	cmd.Flags().BoolVar(&req.Legacy, "legacy", false, "the shorter card from before A2A 1.0, with an authentication field")
	return cmd
}

func (c *console) agentCommand() *cobra.Command {
	var req workspace.AgentRequest
	var role string
	add := &cobra.Command{
		Use: "add NAME", Short: "Add an agent whose key is on this replica", Args: cobra.ExactArgs(1),
		Example: "  awp agent add Reviewer\n  awp --as reviewer memory log \"Read the plan.\"",
		RunE: operate(c, (*ws).AddAgent, func(args []string) (workspace.AgentRequest, error) {
			req.Name = args[0]
			if err := req.Role.UnmarshalText([]byte(role)); err != nil {
				return req, invalid(err)
			}
			return req, nil
		}, func(m workspace.Member) {
			c.line("Added %s (%s), with its files in %s/. Act as it with --as %s.", m.Name, m.DID, m.Folder, path.Base(m.Folder))
		}),
	}
	add.Flags().StringVar(&role, "role", "writer", "its `ROLE`: reader, writer, admin or owner")
	return c.group("agent", "Run further agents on this replica", add)
}

func (c *console) linkCommand() *cobra.Command {
	var remove bool
	cmd := &cobra.Command{
		Use: "link WORKSPACE", Short: "Give this folder a workspace, and with --as an agent of its own",
		Example: "  awp link ~/agents/team --as builder   # in a code repository, or one of its worktrees\n  awp link --remove",
		Args: func(cmd *cobra.Command, args []string) error {
			if remove {
				return cobra.NoArgs(cmd, args)
			}
			return cobra.ExactArgs(1)(cmd, args)
		},
		RunE: action(func(ctx context.Context, args []string) error {
			if remove {
				link, err := workspace.Unlink(".")
				return respond(c, link, err, func() { c.line("%s no longer uses %s.", link.Dir, link.Workspace) })
			}
			w, err := c.workspaceAt(args[0])
			if err != nil {
				return err
			}
			link, err := w.Link(ctx, ".")
			return respond(c, link, err, func() {
				c.line("Commands in %s now use %s, as %s.", link.Dir, link.Workspace, cmp.Or(w.Agent, "its first agent"))
			})
		}),
	}
	cmd.Flags().BoolVar(&remove, "remove", false, "remove this folder's link")
	return cmd
}

func (c *console) primeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "prime", Short: "Brief a model: identity, boundaries, pinned memory and tasks, in under 8 KB", Args: cobra.NoArgs, Example: "  awp prime",
		RunE: report(c, (*ws).Prime, func(b workspace.Briefing) { c.block("", "", b.Text()) }),
	}
}
