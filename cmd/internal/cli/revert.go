package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

func revertCommand(c *console.Console) *cobra.Command {
	return console.Handled(c, "revert", func(ctx context.Context, w *ws, req workspace.RevertRequest) error {
		req.Path = console.PathIn(w, req.Path)
		r, err := w.Revert(ctx, req)
		return console.Respond(c, r, err, func() { printRevert(c, r) })
	})
}

func printRevert(c *console.Console, r workspace.RevertResult) {
	conflicts := 0
	for _, e := range r.Reverted {
		c.Line("%s  %s  %s", e.Event.Short(), console.LocalTime(e.Time), e.Sentence())
	}
	for _, f := range r.Files {
		printRevertedFile(c, f)
		conflicts += f.Conflicts
	}
	printLeftovers(c, r.Left)
	if len(r.Files)+len(r.Left) > 0 {
		c.Line("")
	}
	what := console.Count(len(r.Reverted), "event") + " in " + console.Count(len(r.Files), "file")
	switch {
	case len(r.Files) == 0:
		c.Line("There is nothing to take back.")
	case !r.Applied:
		c.Line("Nothing has changed yet. To take back %s, add --yes. To apply only the exact plan shown, add --yes --plan %s.", what, r.Plan)
	default:
		c.Line("Took back %s. To undo that: awp revert %s", what, undoing(r))
	}
	if r.Applied && conflicts > 0 {
		c.Line("Other agents' work built on the reverted changes; run awp conflicts to see it.")
	}
}

// undoing returns the flags that choose a revert's own events.
func undoing(r workspace.RevertResult) string {
	const most = 8
	if len(r.Events) > most {
		moment := r.Time.UTC().Format("2006-01-02T15:04:05.000Z")
		return "--agent " + r.By.String() + " --since " + moment + " --until " + moment
	}
	var events []string
	for _, event := range r.Events {
		events = append(events, event.Short())
	}
	return "--event " + strings.Join(events, ",")
}

func printRevertedFile(c *console.Console, f workspace.RevertedFile) {
	c.Line("")
	if c.Diff(f.Diff); f.MovesTo != "" {
		c.Line("%s moves back to %s.", f.Path, f.MovesTo)
	} else if f.Diff == "" && f.Conflicts == 0 {
		c.Line("%s is %s, with no text to show.", f.Path, f.How)
	}
	if f.Conflicts > 0 {
		c.Line("In %s, another agent's work builds on the reverted changes, so that work is listed as a conflict.", f.Path)
	}
}

var leftovers = []struct {
	kind    workspace.LeftoverKind
	heading string
}{
	{workspace.LeftLetter, "letters, because they have already been sent"},
	{workspace.LeftCommand, "commands that ran, and their records"},
	{workspace.LeftPrivate, "another agent's private files and identity, which only that agent can revert"},
	{workspace.LeftSetting, "membership, and what is followed or shared"},
	{workspace.LeftHandEdit, "saves by hand on a machine that several agents share; add --hand-edits to revert them too"},
	{workspace.LeftFile, "files"},
}

func printLeftovers(c *console.Console, all []workspace.Leftover) {
	const most = 10
	for _, group := range leftovers {
		var lines []string
		for _, left := range all {
			if left.What != group.kind {
				continue
			} else if left.What != workspace.LeftFile {
				left.Detail = left.Event.Short() + "  " + left.Detail
			}
			lines = append(lines, left.Detail)
		}
		if len(lines) > most && group.kind != workspace.LeftFile {
			lines = append(lines[:most], "and "+console.Count(len(lines)-most, "other")+", which --json lists")
		}
		if len(lines) > 0 {
			c.Line("")
			c.List("Not taken back: "+group.heading, lines)
		}
	}
}
