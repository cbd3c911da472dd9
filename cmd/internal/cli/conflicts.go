package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
)

var reasons = map[projection.Reason]string{
	projection.ChangedTwice:   "changed on two sides",
	projection.CreatedTwice:   "created on two sides",
	projection.RemovedChanged: "removed on one side and changed on another",
	projection.DroppedEntries: "a save dropped logged entries",
	projection.UndidChange:    "a save undid someone else's change",
	projection.SetAside:       "a save that looked damaged was replaced",
	projection.Superseded:     "a change was made under a lease that a newer lease had replaced",
	projection.Forbidden:      "a save broke a rule, so it was not applied",
	projection.BuiltOn:        "this text built on a change that was reverted",
}

func conflictCommands(c *console.Console) []*cobra.Command {
	return []*cobra.Command{
		console.Printed(c, "conflicts", func(r workspace.ConflictsResult) {
			for _, conflict := range r.Conflicts {
				printConflict(c, conflict)
			}
			if len(r.Conflicts) == 0 {
				c.Line("No conflicts.")
			} else {
				c.Line("To close a conflict, run: awp resolve ID --keep current|other|both")
			}
			c.PrintVoid(r.Void)
		}),
		console.Handled(c, "resolve", func(ctx context.Context, w *ws, req workspace.ResolveRequest) error {
			req.Path, req.Keep = console.PathIn(w, req.ID), workspace.Side(strings.ToLower(string(req.Keep)))
			r, err := w.ResolveConflict(ctx, req)
			return console.Respond(c, r, err, func() {
				c.Line("Resolved %s in %s.", console.Count(len(r.Resolved), "conflict"), r.Path)
			})
		}),
	}
}

func printConflict(c *console.Console, conflict workspace.Conflict) {
	c.Line("%s  %s: %s (the later change: %s, %s)", conflict.ID, conflict.Path, reasons[conflict.Reason],
		conflict.Agent, conflict.Time.Local().Format(time.DateTime))
	for _, p := range conflict.Passages {
		c.Line("  line %d", p.Line)
		for _, side := range [][2]string{{"current", p.Current}, {"other  ", p.Other}} {
			if side[1] == "" {
				c.Line("    %s (nothing)", side[0])
			}
			c.Block("    "+side[0]+" | ", "            | ", side[1])
		}
	}
	c.Line("")
}
