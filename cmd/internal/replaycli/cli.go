// Package replaycli is the command line of awp-replay.
package replaycli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
)

// Run runs the awp-replay command, and returns its exit code.
func Run(args []string) int {
	c := console.New()
	root := c.Root("awp-replay", "Audit a workspace's journal, or a bundle of one")
	root.Example = "  awp-replay verify"
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // which would end the process before it deletes its replay
	for _, reader := range []*cobra.Command{
		verifyCommand(c), logCommand(c), showCommand(c), blameCommand(c), diffCommand(c), rebuildCommand(c),
		knewCommand(c),
	} {
		console.OptionalText(reader, &c.Bundle, "bundle", "", "read the bundle in `FILE` instead of a workspace")
		root.AddCommand(reader)
	}
	root.AddCommand(checkpointCommand(c), exportCommand(c), importCommand(c))
	return c.Execute(root, args)
}
