package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/awp/awp/workspace"
)

func (c *console) statusCommand() *cobra.Command {
	return c.anywhere(usePersonal, &cobra.Command{
		Use: "status", Short: "Describe the workspace, and what needs attention", Args: cobra.NoArgs,
		Example: "  awp status --json",
		RunE: c.inWorkspace(func(ctx context.Context, w *workspace.Workspace, _ []string) error {
			s, err := w.Status(ctx)
			return respond(c, s, err, func() { c.printStatus(s) })
		}),
	})[0]
}

func (c *console) printStatus(s workspace.Status) {
	daemon := "not running"
	if s.Daemon != nil {
		daemon = fmt.Sprint("running, process ", s.Daemon.PID)
	}
	agent := s.Workspace.DID.String()
	if s.Workspace.Agent != "" {
		agent = fmt.Sprintf("%s, %s (%s)", s.Workspace.Agent, s.Workspace.Role, agent)
	}
	c.table([][]string{
		{"Workspace", fmt.Sprintf("%s (%s)", s.Workspace.Name, s.Workspace.Root)},
		{"Agent", agent},
		{"Journal", fmt.Sprintf("%s: %s, %s, %s", s.Journal.ID.Short(),
			count(s.Journal.Events, "event"), count(s.Journal.Files, "file"), count(s.Journal.Members, "member"))},
		{"Holds", fmt.Sprintf("%s, %s, %s, %s", count(s.Knowledge.ArtifactCount, "artifact"), count(s.Knowledge.MemoryLogCount, "daily log"),
			count(s.Contracts.Total, "contract"), count(len(s.Reputation), "profile"))},
		{"Daemon", daemon},
		{"Hub", describeHub(s.Hub)},
		{"Letters", describeLetters(s.Self)},
	})
	if peers := slices.DeleteFunc(s.Peers, func(p workspace.Peer) bool { return p.Member && p.Outbox+p.OpenThreads+p.Unread == 0 }); len(peers) > 0 {
		c.line("")
		c.printPeers(peers)
	}
	if slices.ContainsFunc(s.Members, func(m workspace.Member) bool { return m.Presence != nil && !m.Here }) {
		c.line("")
		c.printMembers(slices.DeleteFunc(s.Members, func(m workspace.Member) bool { return m.Removed }), false)
	}
	if len(s.Projects) > 0 {
		c.line("")
		listing(c, s.Projects, "", projectHeadings, projectRow)
	}
	var active []string
	for _, t := range s.ActiveTasks {
		active = append(active, strings.TrimSuffix(fmt.Sprintf("%s/%s: %s, %s", t.ProjectSlug, t.TaskSlug, t.Status, t.AssigneeSlug), ", "))
	}
	c.list("Active tasks:", active)
	c.list("Warnings:", s.Health.Warnings)
}

func (c *console) inspectCommand() *cobra.Command {
	return &cobra.Command{
		Use: "inspect", Short: "Show the manifest, the identity and what files there are", Args: cobra.NoArgs, Example: "  awp inspect",
		RunE: report(c, (*ws).Inspect, func(o workspace.Overview) {
			var files []string
			for name, exists := range o.Files {
				if exists {
					files = append(files, string(name))
				}
			}
			slices.Sort(files)
			manifest, me := gjson.ParseBytes(o.Manifest), o.Identity
			c.fields("Workspace", cmp.Or(o.Error, manifest.Get("name").String()), "Root", o.Root, "ID", manifest.Get("id").String(), "Protocol", manifest.Get("awp").String(),
				"Agent", strings.TrimSpace(me.Name+" "+me.Emoji), "DID", me.DID.String(), "Creature", me.Creature, "Vibe", me.Vibe,
				"Capabilities", strings.Join(me.Capabilities, ", "), "Soul", fmt.Sprintf("values: %d, boundaries: %d", o.Soul.Values, o.Soul.Boundaries),
				"Files", strings.Join(files, ", "), "Memory", count(o.Memory.LogCount, "daily log"),
				"Shared", strings.Join([]string{
					count(o.Artifacts.Count, "artifact"), count(o.Reputation.Count, "profile"), count(o.Contracts.Count, "contract"),
					count(o.Projects.Count, "project"), count(o.Projects.TotalTasks, "task"), count(o.Swarms.Count, "swarm"),
				}, ", "))
		}),
	}
}
