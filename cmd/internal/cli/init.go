package cli

import (
	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

func initCommand(c *console.Console) *cobra.Command {
	return console.Printed(c, "init", func(result workspace.InitResult) {
		created, adopted := "Created:", "Journaled, unchanged:"
		if result.DryRun {
			created, adopted = "Would create:", "Would journal, unchanged:"
		}
		c.List(created, result.Created)
		c.List(adopted, result.Adopted)
		c.List("Skipped:", withReasons(result.Skipped))
		printUnjournaled(c, result.Unjournaled)
		switch {
		case result.Existed:
			c.Line("%s was already a workspace.", result.Root)
		case result.DryRun:
			c.Line("Nothing was changed.")
		default:
			c.Line("%s is a workspace, and signs as %s.", result.Root, result.DID)
		}
	})
}
