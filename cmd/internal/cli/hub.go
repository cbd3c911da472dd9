package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

func hubCommand(c *console.Console) *cobra.Command {
	return c.Group("hub", "Move the hub, retire one of three hubs, or give a member the hub's address",
		console.Handled(c, "hub move", func(ctx context.Context, w *ws, req workspace.UpRequest) error {
			up, err := withDaemon(ctx, w, req, w.MoveHub)
			if err != nil {
				return err
			}
			address, err := w.HubAddress(ctx)
			return console.Respond(c, moved{up, address.Token}, err, func() {
				printUp(c, up)
				c.Line("Members that were connected switch to this hub automatically. In every other member's folder, run:")
				c.Line("  awp join %s", address.Token)
			})
		}),
		console.Printed(c, "hub address", func(r workspace.HubAddress) { c.Line("%s", r.Token) }),
		console.Printed(c, "hub retire", func(hub workspace.HubInfo) { c.Line("Retired. Hub: %s.", describeHub(hub)) }))
}

type moved struct {
	workspace.UpResult
	Token string `json:"token"`
}

func describeHub(hub workspace.HubInfo) string {
	parts := []string{strings.Join(hub.URLs, ", "), "not connected"}
	switch {
	case hub.Mode == workspace.Solo:
		return "none; awp invite makes this replica the hub"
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
		parts = append(parts, console.Count(hub.Unsent, "unsent event"))
	}
	return strings.Join(parts, ", ")
}
