// Package cli is the command line of awp. Most commands come from the table of operations, and have only their text
// here.
package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/experimentcli"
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
	section := func(title string, commands ...[]*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range slices.Concat(commands...) {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	type commands = []*cobra.Command
	section("Start", commands{
		initCommand(c), statusCommand(c), digestCommand(c), inspectCommand(c), primeCommand(c),
		dashboardCommand(c), mcpCommand(c), bootstrapCommand(c), demoCommand(c),
	})
	section("Connect programs", commands{apiCommand(c), tokenCommand(c), watchCommand(c)})
	section("Keep knowledge", commands{memoryCommand(c), completing(c, artifactCommand(c)), searchCommand(c)}, fileCommands(c))
	section("Coordinate", commands{
		completing(c, projectCommand(c)), completing(c, taskCommand(c)), completing(c, contractCommand(c)),
		completing(c, reputationCommand(c)), completing(c, swarmCommand(c)), wapCommand(c), completing(c, workCommand(c)),
	}, lockCommands(c))
	section("Delegate", threadCommands(c), inboxCommands(c), peerCommands(c), grantCommands(c), commands{hookCommand(c)})
	section("Experiment", experimentcli.HandedOff(args))
	section("Manage identities", commands{identityCommand(c), agentCommand(c), linkCommand(c)})
	section("Share", daemonCommands(c), commands{inviteCommand(c), joinCommand(c), syncCommand(c)}, memberCommands(c))
	section("Check and repair", commands{validateCommand(c), schemaCommand(c), doctorCommand(c)}, conflictCommands(c),
		commands{restoreCommand(c), revertCommand(c), redactCommand(c), repairCommand(c), keyCommand(c)})
	c.AddUnbound(root)
	return c.Execute(root, args)
}

type ws = workspace.Workspace
