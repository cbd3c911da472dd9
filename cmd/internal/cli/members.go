package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/workspace"
)

func (c *console) membersCommand() *cobra.Command {
	return &cobra.Command{
		Use: "members", Short: "List the swarm's members, one for each machine, and who is online", Args: cobra.NoArgs, Example: "  awp members",
		RunE: report(c, (*ws).Members, func(r workspace.MembersResult) { c.printMembers(r.Members, true) }),
	}
}

func (c *console) printMembers(members []workspace.Member, withKeys bool) {
	headings := "AGENT ROLE STATE LAG UNSENT SKEW NOTE"
	if withKeys {
		headings += " KEY"
	}
	listing(c, members, "No members.", headings, func(m workspace.Member) []string {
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
		return []string{"online", fmt.Sprint(p.Lag), fmt.Sprint(p.Unsent), (time.Duration(p.SkewMillis) * time.Millisecond).String()}
	case !p.Seen.IsZero():
		state = fmt.Sprintf("seen %v ago", time.Since(p.Seen).Round(time.Second))
	}
	return []string{state, "", "", ""}
}

func (c *console) memberCommand() *cobra.Command {
	var req workspace.PromoteRequest
	var removal workspace.RemoveRequest
	remove := &cobra.Command{
		Use: "remove NAME|KEY", Short: "Remove an agent with all its machines or, by its key, one machine", Args: cobra.ExactArgs(1),
		Example: "  awp member remove Reviewer\n  awp member remove 9fRk2Qx7   # the end of a key in awp members",
		RunE: operate(c, (*ws).RemoveMember, with(&removal, &removal.Member), func(r workspace.MembersResult) {
			for _, m := range r.Members {
				c.line("Removed %s (%s).", m.Name, m.DID)
			}
		}),
	}
	remove.Flags().BoolVar(&removal.Force, "force", false, "remove without a hub, which voids the member's events that this replica lacks")
	remove.Flags().BoolVar(&removal.KeepInvitation, "keep-invitation", false, "do not revoke the invitation that it came by")
	return c.group("member", "Remove a member, or raise its role", remove,
		&cobra.Command{
			Use: "role NAME|KEY ROLE", Short: "Make an agent a writer, an admin or an owner", Args: cobra.ExactArgs(2), Example: "  awp member role Reviewer admin",
			RunE: operate(c, (*ws).Promote, func(args []string) (workspace.PromoteRequest, error) {
				req.Member = args[0]
				if err := req.Role.UnmarshalText([]byte(args[1])); err != nil {
					return req, invalid(err)
				}
				return req, nil
			}, func(r workspace.MembersResult) { c.printMembers(r.Members, true) }),
		})
}

func (c *console) leaveCommand() *cobra.Command {
	var req workspace.LeaveRequest
	cmd := &cobra.Command{
		Use: "leave", Short: "Send what is unsent, release claims, end this machine's membership, and keep the files", Args: cobra.NoArgs, Example: "  awp leave",
		RunE: operate(c, (*ws).Leave, with(&req), func(r workspace.LeaveResult) {
			c.list("Released:", r.Released)
			c.line("Left the swarm. The files stay as they are, and the journal is in %s.", r.Archive)
		}),
	}
	cmd.Flags().BoolVar(&req.Force, "force", false, "leave although the hub cannot be told, or the swarm depends on this replica")
	return cmd
}
