package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

func statusCommand(c *console.Console) *cobra.Command {
	return c.Anywhere(console.UsePersonal, console.Printed(c, "status", func(s workspace.Status) {
		daemon := "not running"
		if s.Daemon != nil {
			daemon = fmt.Sprint("running, process ", s.Daemon.PID)
		}
		agent := s.Workspace.DID.String()
		if s.Workspace.Agent != "" {
			agent = fmt.Sprintf("%s, %s (%s)", s.Workspace.Agent, s.Workspace.Role, agent)
		}
		c.Table([][]string{
			{"Workspace", fmt.Sprintf("%s (%s)", s.Workspace.Name, s.Workspace.Root)},
			{"Agent", agent},
			{"Journal", fmt.Sprintf("%s: %s, %s, %s", s.Journal.ID.Short(),
				console.Count(s.Journal.Events, "event"), console.Count(s.Journal.Files, "file"),
				console.Count(s.Journal.Members, "member"))},
			{"Holds", fmt.Sprintf("%s, %s, %s, %s",
				console.Count(s.Knowledge.ArtifactCount, "artifact"), console.Count(s.Knowledge.MemoryLogCount, "daily log"),
				console.Count(s.Contracts.Total, "contract"), console.Count(len(s.Reputation), "profile"))},
			{"Daemon", daemon},
			{"Hub", describeHub(s.Hub)},
			{"Letters", describeLetters(s.Self)},
		})
		if peers := slices.DeleteFunc(s.Peers, func(p workspace.Peer) bool {
			return p.Member && p.Outbox+p.OpenThreads+p.Unread == 0
		}); len(peers) > 0 {
			c.Line("")
			printPeers(c, peers)
		}
		if slices.ContainsFunc(s.Members, func(m workspace.Member) bool { return m.Presence != nil && !m.Here }) {
			c.Line("")
			printMembers(c, slices.DeleteFunc(s.Members, func(m workspace.Member) bool { return m.Removed }), false)
		}
		if len(s.Projects) > 0 {
			c.Line("")
			console.Listing(c, s.Projects, "", projectHeadings, projectRow)
		}
		var active []string
		for _, t := range s.ActiveTasks {
			active = append(active,
				strings.TrimSuffix(fmt.Sprintf("%s/%s: %s, %s", t.ProjectSlug, t.TaskSlug, t.Status, t.AssigneeSlug), ", "))
		}
		c.List("Active tasks:", active)
		console.ListOf(c, "Waiting for someone:", slices.DeleteFunc(s.Stuck, func(t workspace.Stuck) bool {
			return !t.Expected // those are warnings
		}), stuckLine)
		var followed []string
		for _, f := range s.Followed {
			followed = append(followed, f.Path+map[bool]string{false: " (private)", true: " (shared)"}[f.Shared])
		}
		c.List("Following:", followed)
		c.List("Left out of journaled folders:", withReasons(s.Unjournaled.Named))
		printUnjournaled(c, s.Unjournaled.Files)
		c.List("Warnings:", s.Health.Warnings)
	}))
}

func inspectCommand(c *console.Console) *cobra.Command {
	return console.Printed(c, "inspect", func(o workspace.Overview) {
		var files []string
		for name, exists := range o.Files {
			if exists {
				files = append(files, string(name))
			}
		}
		slices.Sort(files)
		manifest, me := gjson.ParseBytes(o.Manifest), o.Identity
		c.Fields("Workspace", cmp.Or(o.Error, manifest.Get("name").String()), "Root", o.Root,
			"ID", manifest.Get("id").String(), "Protocol", manifest.Get("awp").String(),
			"Agent", strings.TrimSpace(me.Name+" "+me.Emoji), "DID", me.DID.String(), "Creature", me.Creature, "Vibe", me.Vibe,
			"Capabilities", strings.Join(me.Capabilities, ", "), "Soul", fmt.Sprintf("values: %d, boundaries: %d",
				o.Soul.Values, o.Soul.Boundaries),
			"Files", strings.Join(files, ", "), "Memory", console.Count(o.Memory.LogCount, "daily log"),
			"Shared", strings.Join([]string{
				console.Count(o.Artifacts.Count, "artifact"), console.Count(o.Reputation.Count, "profile"),
				console.Count(o.Contracts.Count, "contract"),
				console.Count(o.Projects.Count, "project"), console.Count(o.Projects.TotalTasks, "task"),
				console.Count(o.Swarms.Count, "swarm"),
			}, ", "))
	})
}
