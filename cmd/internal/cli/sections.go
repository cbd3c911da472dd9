package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/experimentcli"
)

// A section is a part of the help.
type section struct {
	title    string
	families []family
}

// A family is some commands that are built together, and their names.
type family struct {
	names string
	build func(*console.Console) []*cobra.Command
}

func (f family) has(name string) bool { return slices.Contains(strings.Fields(f.names), name) }

func one(name string, build func(*console.Console) *cobra.Command) family {
	return family{name, func(c *console.Console) []*cobra.Command { return []*cobra.Command{build(c)} }}
}

// withSlugs is [one] for a command whose arguments the shell can complete.
func withSlugs(name string, build func(*console.Console) *cobra.Command) family {
	return one(name, func(c *console.Console) *cobra.Command { return completing(c, build(c)) })
}

func sectionsFor(args []string) []section {
	return []section{
		{"Start", []family{
			one("init", initCommand), one("status", statusCommand), one("digest", digestCommand), one("inspect", inspectCommand),
			one("prime", primeCommand), one("dashboard", dashboardCommand), one("mcp", mcpCommand),
			one("bootstrap", bootstrapCommand), one("demo", demoCommand),
		}},
		{"Connect programs", []family{one("serve", apiCommand), one("token", tokenCommand), one("watch", watchCommand)}},
		{"Keep knowledge", []family{
			one("memory", memoryCommand), withSlugs("artifact", artifactCommand), one("search", searchCommand),
			{"add unfollow accept mv rm", fileCommands},
		}},
		{"Coordinate", []family{
			withSlugs("project", projectCommand), withSlugs("task", taskCommand), withSlugs("contract", contractCommand),
			withSlugs("reputation", reputationCommand), withSlugs("swarm", swarmCommand), one("wap", wapCommand),
			withSlugs("work", workCommand), {"lock locks unlock", lockCommands},
		}},
		{"Delegate", []family{
			{"send state threads blobs share private", threadCommands}, {"read tail wait listen", inboxCommands},
			{"address connect peers alias bye block unblock model", peerCommands},
			{"grant grants revoke introduce", grantCommands}, one("hook", hookCommand),
		}},
		{"Experiment", []family{
			{"experiment manifesto society", func(*console.Console) []*cobra.Command { return experimentcli.HandedOff(args) }},
		}},
		{"Manage identities", []family{one("identity", identityCommand), one("agent", agentCommand), one("link", linkCommand)}},
		{"Share", []family{
			{"up down daemon", daemonCommands}, one("invite", inviteCommand), one("join", joinCommand), one("sync", syncCommand),
			{"members member hub leave", memberCommands},
		}},
		{"Check and repair", []family{
			one("validate", validateCommand), one("schema", schemaCommand), one("doctor", doctorCommand),
			{"conflicts resolve", conflictCommands}, one("restore", restoreCommand), one("revert", revertCommand),
			one("redact", redactCommand), one("repair", repairCommand), one("key", keyCommand),
		}},
	}
}

// addCommands builds only the family that the first argument names, if it names one. To build them all takes a
// seventh of a short command's time.
func addCommands(c *console.Console, root *cobra.Command, args []string) {
	sections, first := sectionsFor(args), console.Optional(args, 0)
	isKnown := first == "version" || slices.ContainsFunc(sections, func(s section) bool {
		return slices.ContainsFunc(s.families, func(f family) bool { return f.has(first) })
	})
	for _, s := range sections {
		root.AddGroup(&cobra.Group{ID: s.title, Title: s.title + ":"})
		for _, f := range s.families {
			if isKnown && !f.has(first) {
				continue
			}
			for _, command := range f.build(c) {
				if command.GroupID = s.title; !f.has(command.Name()) {
					panic(command.Name() + " is not among its family's names")
				}
				root.AddCommand(command)
			}
		}
	}
	c.AddUnbound(root, func(name string) bool { return !isKnown || name == first })
}
