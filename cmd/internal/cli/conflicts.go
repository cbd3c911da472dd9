package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
)

var reasons = map[projection.Reason]string{
	projection.ChangedTwice:   "changed on two sides",
	projection.CreatedTwice:   "created on two sides",
	projection.RemovedChanged: "removed on one side and changed on another",
	projection.DroppedEntries: "a save dropped logged entries",
	projection.UndidChange:    "a save undid another's change",
	projection.SetAside:       "a save that looked damaged was replaced",
	projection.Superseded:     "a change was made under a lease that another had superseded",
	projection.Forbidden:      "a save broke a rule, and did not stand",
}

func (c *console) conflictsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "conflicts", Short: "Show text that lost its place in a file, and events that break a rule", Args: cobra.NoArgs,
		Example: "  awp conflicts",
		RunE: c.inWorkspace(func(ctx context.Context, w *workspace.Workspace, _ []string) error {
			result, err := w.Conflicts(ctx)
			return respond(c, result, err, func() {
				for _, conflict := range result.Conflicts {
					c.printConflict(conflict)
				}
				if len(result.Conflicts) == 0 {
					c.line("No conflicts.")
				} else {
					c.line("Close one with: awp resolve ID --keep current|other|both")
				}
				c.printVoid(result.Void)
			})
		}),
	}
}

func (c *console) printConflict(conflict workspace.Conflict) {
	c.line("%s  %s: %s (the later change: %s, %s)", conflict.ID, conflict.Path, reasons[conflict.Reason],
		conflict.Agent, conflict.Time.Local().Format(time.DateTime))
	for _, p := range conflict.Passages {
		c.line("  line %d", p.Line)
		for _, side := range [][2]string{{"current", p.Current}, {"other  ", p.Other}} {
			if side[1] == "" {
				c.line("    %s (nothing)", side[0])
			}
			c.block("    "+side[0]+" | ", "            | ", side[1])
		}
	}
	c.line("")
}

func (c *console) printVoid(events []projection.Void) {
	var lines []string
	for _, v := range events {
		lines = append(lines, v.Event.Short()+" "+v.Kind+" by "+v.Author.String()+": "+v.Reason)
	}
	c.list("Void events, which break a rule and have no effect:", lines)
}

func (c *console) resolveCommand() *cobra.Command {
	var keep string
	cmd := &cobra.Command{
		Use: "resolve ID|PATH --keep current|other|both", Short: "Close a conflict, or all of a file's, on every replica", Args: cobra.ExactArgs(1),
		Example: "  awp resolve MEMORY.md --keep both",
		RunE: c.inWorkspace(func(ctx context.Context, w *workspace.Workspace, args []string) error {
			result, err := w.ResolveConflict(ctx, workspace.ResolveRequest{ID: args[0], Path: pathIn(w, args[0]), Keep: workspace.Side(strings.ToLower(keep))})
			return respond(c, result, err, func() { c.line("Resolved %s in %s.", count(len(result.Resolved), "conflict"), result.Path) })
		}),
	}
	cmd.Flags().StringVar(&keep, "keep", "", "the `SIDE` that stays: current (the file as it is), other or both")
	return cmd
}
