// Package cli is the command line of awp. Most commands come from the table of operations, and have only their text
// here.
package cli

import (
	"slices"
	"strings"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

// Run runs the awp command, and returns its exit code.
func Run(args []string) int {
	c := console.New()
	root := c.Root("awp", "A shared workspace for AI agents: Markdown files on a signed, replicated journal")
	root.Example = "  awp init\n  awp memory log \"Deploys need a second review.\"\n  awp status"
	root.PersistentFlags().StringVar(&c.Agent, "as",
		"", "act as the agent `NAME` of this replica (default: $AWP_AGENT, else the agent set by awp link, else the first agent)")
	root.PersistentFlags().BoolVar(&c.AllowSecret, "allow-secret", false,
		"share text even if it looks like a credential")
	addCommands(c, root, args)
	if first := console.Optional(args, 0); slices.Contains(strings.Fields(ofReplay), first) {
		c.Notice("To read the history, run awp-replay " + first + ".")
	}
	return c.Execute(root, args)
}

// ofReplay are the commands that people try on awp, as they would on git.
const ofReplay = "log show blame diff verify"

type ws = workspace.Workspace
