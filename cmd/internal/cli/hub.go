package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/workspace"
)

func (c *console) hubCommand() *cobra.Command {
	var retired workspace.MemberRequest
	return c.group("hub", "Move the hub, retire one of three, or tell a member where they are", c.moveHubCommand(),
		&cobra.Command{
			Use: "address", Short: "Print a token that tells a member where the hub now is; it admits nobody", Args: cobra.NoArgs, Example: "  awp hub address",
			RunE: report(c, (*ws).HubAddress, func(r workspace.HubAddress) { c.line("%s", r.Token) }),
		},
		&cobra.Command{
			Use: "retire [NAME|KEY]", Short: "Withdraw a replica as a hub; by default, this one", Args: cobra.MaximumNArgs(1), Example: "  awp hub retire hub2",
			RunE: operate(c, (*ws).RetireHub, with(&retired, &retired.Member), func(hub workspace.HubInfo) { c.line("Retired. Hub: %s.", describeHub(hub)) }),
		})
}

type moved struct {
	workspace.UpResult
	Token string `json:"token"`
}

func (c *console) moveHubCommand() *cobra.Command {
	var req workspace.UpRequest
	cmd := &cobra.Command{
		Use: "move", Short: "Make this replica the only hub, whether or not the old one is still there", Args: cobra.NoArgs,
		Example: "  awp hub move --listen 0.0.0.0:7420",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			up, err := withDaemon((*ws).MoveHub)(w, ctx, req)
			if err != nil {
				return err
			}
			address, err := w.HubAddress(ctx)
			return respond(c, moved{up, address.Token}, err, func() {
				c.printUp(up)
				c.line("Members that were connected follow by themselves. In each other one's folder, run:")
				c.line("  awp join %s", address.Token)
			})
		}),
	}
	upFlags(cmd, &req)
	return cmd
}

func describeHub(hub workspace.HubInfo) string {
	parts := []string{strings.Join(hub.URLs, ", "), "not connected"}
	switch {
	case hub.Mode == workspace.Solo:
		return "none; awp invite makes this replica one"
	case hub.Mode == workspace.Host && hub.Listen != "":
		parts = []string{"this replica, on " + hub.Listen}
	case hub.Mode == workspace.Host:
		parts = []string{"this replica, through the NATS cluster at " + parts[0]}
	case hub.Connected:
		parts[1] = "connected"
	}
	if hub.Active > 1 {
		parts = append(parts, "three hubs serve")
	} else if hub.Standby > 0 {
		parts = append(parts, fmt.Sprint(hub.Standby, " more on standby"))
	}
	if hub.Unsent > 0 {
		parts = append(parts, count(hub.Unsent, "unsent event"))
	}
	return strings.Join(parts, ", ")
}
