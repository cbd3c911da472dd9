package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/workspace"
)

func (c *console) inviteCommand() *cobra.Command {
	var req workspace.InviteRequest
	var role string
	cmd := &cobra.Command{
		Use: "invite", Short: "Print a secret token that admits another agent, or another machine of this one", Args: cobra.NoArgs,
		Example: "  awp invite --self",
		RunE: c.inWorkspace(func(ctx context.Context, w *workspace.Workspace, _ []string) error {
			if err := req.Role.UnmarshalText([]byte(role)); role != "" && err != nil {
				return invalid(fmt.Errorf("%w", err))
			}
			if req.TTL <= 0 || req.Uses == 0 {
				return invalid(errors.New("--ttl and --uses are above zero, as an invitation always expires"))
			}
			invitation, err := c.invite(ctx, w, req)
			return respond(c, invitation, err, func() {
				c.line("%s", invitation.Token)
				who := "a new " + invitation.Role.String()
				if invitation.Self {
					who = "another machine of this agent, which reads its private files"
				}
				c.notice(fmt.Sprintf("This secret admits %s: %s, until %s. There, run awp join with it; awp invite revoke %s takes it back.",
					who, count(invitation.Uses, "use"), invitation.Expires.Local().Format("2006-01-02 15:04 MST"), invitation.ID))
			})
		}),
	}
	cmd.Flags().BoolVar(&req.Self, "self", false, "for another machine of this agent")
	cmd.Flags().StringVar(&role, "role", "", "a new agent's `ROLE`: reader, writer (the default), admin or owner")
	cmd.Flags().DurationVar(&req.TTL, "ttl", 24*time.Hour, "how long it is valid")
	cmd.Flags().Uint64Var(&req.Uses, "uses", 1, "how many may join with it")
	cmd.AddCommand(c.invitationsCommand(), c.revokeInvitationCommand())
	return cmd
}

func (c *console) invitationsCommand() *cobra.Command {
	var req workspace.InvitationsRequest
	cmd := &cobra.Command{
		Use: "list", Short: "List the invitations, and who came by each", Args: cobra.NoArgs, Example: "  awp invite list",
		RunE: operate(c, (*ws).Invitations, with(&req), func(r workspace.InvitationsResult) {
			listing(c, r.Invitations, "No invitations; --all includes those that have expired.", "ID STATE ROLE USED EXPIRES INVITER ADMITTED", func(i workspace.InvitationInfo) []string {
				role := i.Role.String()
				if i.Self {
					role += " (self)"
				}
				return []string{i.ID, string(i.State), role, fmt.Sprintf("%d of %d", i.Used, i.Uses), localTime(i.Expires), i.Inviter, fmt.Sprintf("%.80s", strings.Join(i.Admitted, ", "))}
			})
		}),
	}
	cmd.Flags().BoolVar(&req.All, "all", false, "also those that have expired")
	return cmd
}

func (c *console) revokeInvitationCommand() *cobra.Command {
	var req workspace.RevokeInvitationRequest
	return &cobra.Command{
		Use: "revoke ID|TOKEN", Short: "Let nobody else join with an invitation", Args: cobra.ExactArgs(1), Example: `  awp invite revoke "$ID"`,
		RunE: operate(c, (*ws).RevokeInvitation, with(&req, &req.ID), func(i workspace.InvitationInfo) {
			c.line("Revoked the invitation %s.", i.ID)
			c.list("These came by it, and stay members until awp member remove:", i.Admitted)
		}),
	}
}

// invite starts the daemon if this replica must be the hub.
func (c *console) invite(ctx context.Context, w *workspace.Workspace, req workspace.InviteRequest) (workspace.Invitation, error) {
	invitation, err := w.Invite(ctx, req)
	if err == nil || workspace.ErrorOf(err).Code != workspace.CodeNoDaemon {
		return invitation, err
	}
	if _, err := daemon.Ensure(ctx, w); err != nil {
		return invitation, err
	}
	c.notice("Started the daemon, as this replica is the hub. awp down stops it.")
	return w.Invite(ctx, req)
}

func (c *console) joinCommand() *cobra.Command {
	var req workspace.JoinRequest
	cmd := &cobra.Command{
		Use: "join TOKEN [DIR]", Short: "Make a folder a replica of the swarm that invited it, and start its daemon", Args: cobra.RangeArgs(1, 2),
		Example: `  awp join "$TOKEN" my-replica`,
		RunE: action(func(ctx context.Context, args []string) error {
			w, err := c.workspaceAt(optional(args, 1))
			if err != nil {
				return err
			}
			req.Token, w.Agent = args[0], ""
			var result joined
			if result.JoinResult, err = w.Join(ctx, req); err != nil {
				return err
			}
			if _, err = daemon.Ensure(ctx, w); err == nil {
				_, err = w.Up(ctx, workspace.UpRequest{}) // one that was running may be the kind that leaves when idle
			}
			if err == nil {
				result.Sync, err = w.Sync(ctx, workspace.SyncRequest{Timeout: req.Timeout})
			}
			if err != nil && result.Existed && workspace.ErrorOf(err).Code == workspace.CodeRefused {
				c.notice("To be admitted anew, first run awp leave here, and then this command again.")
			} else if err != nil {
				c.notice("This folder has joined, but has not caught up. When the trouble below is over, run awp up.")
			}
			return respond(c, result, err, func() { c.printJoined(result) })
		}),
	}
	cmd.Flags().StringVar(&req.Name, "name", "", "a new agent's `NAME` (default: the one in IDENTITY.md, else the folder's)")
	routeFlags(cmd, &req.Via, &req.Credentials)
	optionalText(cmd, &req.Via, "nats", "", "the `URLS` of the swarm's external NATS cluster, with this machine's user and password")
	cmd.Flags().BoolVar(&req.Merge, "merge", false, "share this folder's files, keeping the lines of both where they differ")
	cmd.Flags().DurationVar(&req.Timeout, "timeout", 0, "how long to wait for the hub (default 5s without progress)")
	return cmd
}

type joined struct {
	workspace.JoinResult
	Sync workspace.SyncResult `json:"sync"`
}

func (c *console) printJoined(result joined) {
	if result.Existed {
		c.line("%s was already a replica of journal %s.", result.Root, result.Journal.Short())
	} else {
		c.line("%s has joined journal %s.", result.Root, result.Journal.Short())
	}
	c.list("Merged:", result.Merged)
	if result.Archive != "" {
		c.line("Its earlier journal is in %s.", result.Archive)
	}
	c.printSync(result.Sync)
}

func (c *console) syncCommand() *cobra.Command {
	var req workspace.SyncRequest
	cmd := &cobra.Command{
		Use: "sync", Short: "Journal the saves, and return when this replica and the hub agree",
		Example: "  awp sync --timeout 30s",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("there is no sync %s: replicas are linked with awp invite and awp join, and then stay in step", args[0])
			}
			return nil
		},
		RunE: c.inWorkspace(func(ctx context.Context, w *workspace.Workspace, _ []string) error {
			result, err := w.Sync(ctx, req)
			return respond(c, result, err, func() { c.printSync(result) })
		}),
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { // the flag may be that of a subcommand
		return cmp.Or(cmd.Args(cmd, cmd.Flags().Args()), suggestFlag(cmd, err))
	})
	cmd.Flags().DurationVar(&req.Timeout, "timeout", 0, "how long to wait in all (default: until 5s pass without progress)")
	return cmd
}

func (c *console) printSync(result workspace.SyncResult) {
	if result.Hub == workspace.Solo {
		c.line("The journal has %s, and no other replica; awp invite adds one.", count(result.Events, "event"))
	} else {
		c.line("In step, at %s.", count(result.Events, "event"))
	}
	if result.Conflicts > 0 {
		c.line("%s; awp conflicts shows the text.", count(result.Conflicts, "open conflict"))
	}
	var warnings []string
	for _, f := range result.Problems {
		warnings = append(warnings, workspace.Explain(f))
	}
	c.list("Warnings:", warnings)
}
