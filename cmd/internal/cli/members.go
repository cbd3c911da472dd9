package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

func memberCommands(c *console.Console) []*cobra.Command {
	list := func(r workspace.MembersResult) { printMembers(c, r.Members, true) }
	return []*cobra.Command{
		console.Printed(c, "members", list),
		c.Group("member", "Remove a member, or raise its role",
			console.Printed(c, "member remove", func(r workspace.MembersResult) {
				for _, m := range r.Members {
					c.Line("Removed %s (%s).", m.Name, m.DID)
				}
			}),
			console.Printed(c, "member role", list)),
		hubCommand(c),
		console.Printed(c, "leave", func(r workspace.LeaveResult) {
			c.List("Released:", r.Released)
			c.Line("Left the swarm. The files stay as they are, and the journal is in %s.", r.Archive)
		}),
	}
}

func printMembers(c *console.Console, members []workspace.Member, withKeys bool) {
	headings := "AGENT ROLE STATE LAG UNSENT SKEW NOTE"
	if withKeys {
		headings += " KEY"
	}
	console.Listing(c, members, "No members.", headings, func(m workspace.Member) []string {
		var notes []string
		if m.Here {
			notes = append(notes, "this machine")
		}
		if m.Hub != "" {
			notes = append(notes, strings.TrimPrefix(m.Hub+" hub", "active "))
		}
		if m.Folder != "" && withKeys {
			notes = append(notes, m.Folder)
		}
		row := append(append([]string{m.Name, m.Role.String()}, presenceCells(m)...), strings.Join(notes, ", "))
		if withKeys {
			row = append(row, m.DID.String())
		}
		return row
	})
}

func presenceCells(m workspace.Member) []string {
	state := "offline"
	switch p := m.Presence; {
	case m.Removed:
		state = "removed"
	case p == nil:
		state = ""
	case p.Online:
		return []string{
			"online", fmt.Sprint(p.Lag), fmt.Sprint(p.Unsent), (time.Duration(p.SkewMillis) * time.Millisecond).String(),
		}
	case !p.Seen.IsZero():
		state = fmt.Sprintf("seen %v ago", time.Since(p.Seen).Round(time.Second))
	}
	return []string{state, "", "", ""}
}
