package cli

import (
	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

func filesCommand(c *console.Console, name, verb, nothing string) *cobra.Command {
	return console.Printed(c, name, func(r workspace.FilesResult) {
		for _, path := range r.Paths {
			c.Line("%s %s", verb, path)
		}
		if len(r.Paths) == 0 {
			c.Line("%s", nothing)
		}
	})
}

func fileCommands(c *console.Console) []*cobra.Command {
	return []*cobra.Command{
		filesCommand(c, "add", "Added", "Nothing to add: the journal has it all."),
		console.Printed(c, "mv", func(r workspace.MoveResult) {
			for _, m := range r.Moved {
				c.Line("Moved %s to %s", m.From, m.To)
			}
		}),
		filesCommand(c, "rm", "Removed", "Nothing to remove."),
	}
}

func restoreCommand(c *console.Console) *cobra.Command {
	return filesCommand(c, "restore", "Restored",
		"No journaled file needed to change. To bring back one that was deleted, name it.")
}
