package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/workspace"
)

func inviteCommand(c *console.Console) *cobra.Command {
	cmd := console.Handled(c, "invite", func(ctx context.Context, w *ws, req workspace.InviteRequest) error {
		if req.TTL <= 0 || req.Uses == 0 {
			return console.Invalid(errors.New("--ttl and --uses must be above zero, as an invitation always expires"))
		}
		invitation, err := invite(ctx, c, w, req)
		return console.Respond(c, invitation, err, func() {
			c.Line("%s", invitation.Token)
			who := "a new " + invitation.Role.String()
			if invitation.Self {
				who = "another machine of this agent, which can read the agent's private files"
			}
			if invitation.Ephemeral > 0 {
				who += fmt.Sprintf(", which leaves the swarm once it has been offline for %v", invitation.Ephemeral)
			}
			c.Notice(fmt.Sprintf(
				"This secret token admits %s: %s, until %s. On the joining machine, run awp join TOKEN. "+
					"To cancel the invitation, run awp invite revoke %s.",
				who, console.Count(invitation.Uses, "use"), invitation.Expires.Local().Format("2006-01-02 15:04 MST"),
				invitation.ID))
		})
	})
	ephemeral := cmd.Flag("ephemeral")
	ephemeral.NoOptDefVal = "1h"
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && ephemeral.Changed { // its value is optional, so the parser leaves one that follows a space
			return ephemeral.Value.Set(args[0])
		}
		return cobra.NoArgs(cmd, args)
	}
	cmd.AddCommand(
		console.Printed(c, "invite list", func(r workspace.InvitationsResult) {
			const none = "No invitations; --all includes those that have expired."
			console.Listing(c, r.Invitations, none, "ID STATE ROLE USED EXPIRES INVITER ADMITTED", invitationRow)
		}),
		console.Printed(c, "invite revoke", func(i workspace.InvitationInfo) {
			c.Line("Revoked the invitation %s.", i.ID)
			c.List("These members joined with the invitation, and stay members until you run awp member remove:", i.Admitted)
		}))
	return cmd
}

func invitationRow(i workspace.InvitationInfo) []string {
	role, admitted := i.Role.String(), fmt.Sprintf("%.80s", strings.Join(i.Admitted, ", "))
	if i.Self {
		role += " (self)"
	}
	return []string{
		i.ID, string(i.State), role, fmt.Sprintf("%d of %d", i.Used, i.Uses), console.LocalTime(i.Expires),
		i.Inviter, admitted,
	}
}

// invite starts the daemon if this replica must be the hub.
func invite(ctx context.Context, c *console.Console, w *ws, req workspace.InviteRequest) (workspace.Invitation, error) {
	invitation, err := w.Invite(ctx, req)
	if err == nil || workspace.ErrorOf(err).Code != workspace.CodeNoDaemon {
		return invitation, err
	}
	if _, err := daemon.Ensure(ctx, w); err != nil {
		return invitation, err
	}
	c.Notice("Started the daemon, as this replica is the hub. awp down stops it.")
	return w.Invite(ctx, req)
}

func joinCommand(c *console.Console) *cobra.Command {
	var nats *string
	cmd := console.Handled(c, "join", func(ctx context.Context, w *ws, req workspace.JoinRequest) (err error) {
		var result joined
		req.Via, w.Agent = cmp.Or(nats, req.Via), ""
		if result.JoinResult, err = w.Join(ctx, req); err != nil {
			return err
		}
		result.Sync, err = catchUp(ctx, w, req.Timeout)
		if err != nil && result.Existed && workspace.ErrorOf(err).Code == workspace.CodeRefused {
			c.Notice("To join again, run awp leave here, and then repeat this command.")
		} else if err != nil {
			c.Notice("This folder has joined, but has not yet fetched all the events. Once the problem below is fixed, run awp up.")
		}
		return console.Respond(c, result, err, func() { printJoined(c, result) })
	})
	console.OptionalText(cmd, &nats, "nats",
		"", "the `URLS` of the swarm's external NATS cluster, with this machine's user and password")
	return cmd
}

func catchUp(ctx context.Context, w *ws, timeout time.Duration) (none workspace.SyncResult, err error) {
	if _, err := daemon.Ensure(ctx, w); err != nil {
		return none, err
	}
	// A daemon that was running may be the kind that leaves when idle.
	if _, err := w.Up(ctx, workspace.UpRequest{}); err != nil {
		return none, err
	}
	return w.Sync(ctx, workspace.SyncRequest{Timeout: timeout})
}

type joined struct {
	workspace.JoinResult
	Sync workspace.SyncResult `json:"sync"`
}

func printJoined(c *console.Console, result joined) {
	if result.Existed {
		c.Line("%s was already a replica of journal %s.", result.Root, result.Journal.Short())
	} else {
		c.Line("%s has joined journal %s.", result.Root, result.Journal.Short())
	}
	c.List("Merged:", result.Merged)
	if result.Archive != "" {
		c.Line("Its earlier journal is in %s.", result.Archive)
	}
	printSync(c, result.Sync)
}

func syncCommand(c *console.Console) *cobra.Command {
	cmd := console.Printed(c, "sync", func(result workspace.SyncResult) { printSync(c, result) })
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("there is no sync %s: link replicas with awp invite and awp join, and they then stay in sync",
				args[0])
		}
		return nil
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { // the flag may be that of a subcommand
		if err := cmd.Args(cmd, cmd.Flags().Args()); err != nil {
			return err
		}
		return console.SuggestFlag(cmd, err)
	})
	return cmd
}

func printSync(c *console.Console, result workspace.SyncResult) {
	if result.Hub == workspace.Solo {
		c.Line("The journal has %s, and no other replica; run awp invite to add one.", console.Count(result.Events, "event"))
	} else {
		c.Line("In sync, at %s.", console.Count(result.Events, "event"))
	}
	if result.Conflicts > 0 {
		c.Line("%s; run awp conflicts to see the text.", console.Count(result.Conflicts, "open conflict"))
	}
	var warnings []string
	for _, f := range result.Problems {
		warnings = append(warnings, workspace.Explain(f))
	}
	c.List("Warnings:", warnings)
}
