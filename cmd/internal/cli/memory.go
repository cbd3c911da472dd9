package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

func memoryCommand(c *console.Console) *cobra.Command {
	return c.Group("memory", "Log to, search and compact the agent's and the team's memory",
		console.Printed(c, "memory log", func(r workspace.LogResult) { c.Line("Logged to %s at %s", r.Path, r.Time) }),
		console.Printed(c, "memory search", func(result workspace.MemoryMatches) { printMatches(c, result) }),
		console.Printed(c, "memory pin", func(r workspace.Receipt) { saved(c, r, "Pinned the entry in %s.", r.Path) }),
		console.Printed(c, "memory unpin", func(r workspace.Receipt) { saved(c, r, "Unpinned the entry in %s.", r.Path) }),
		console.Printed(c, "memory follow", func(r workspace.FollowMemoryResult) {
			c.Line("%s now links to %s. Run this command on each machine. To stop, remove the link.", r.Path, r.Folder)
		}),
		console.Printed(c, "memory compact", func(r workspace.CompactResult) {
			retired, moved := "Retired:", "moved"
			if r.DryRun {
				retired, moved = "Would retire:", "to move"
			}
			if c.List(retired, r.Retired); len(r.Retired) == 0 {
				c.Line("There is no daily file before that day.")
			} else {
				c.Line("Pinned entries %s to %s: %d. To find the other entries, use awp memory search --all.", moved, r.Path, r.Pinned)
			}
		}))
}

func printMatches(c *console.Console, result workspace.MemoryMatches) {
	if len(result.Matches) == 0 {
		c.Line("No matches.")
	}
	shown := ""
	for _, m := range result.Matches {
		if file := m.Path + retiredNote(m.Retired); file != shown {
			shown = file
			c.Heading(file)
		}
		text := strings.TrimLeft(m.Time+" "+m.Content, " ")
		if len(m.Tags) > 0 {
			text += " [" + strings.Join(m.Tags, ", ") + "]"
		}
		if m.Pinned {
			text += " (pinned)"
		}
		text += entryNote(m.Author, m.Superseded)
		c.Block("  ", "    ", text)
	}
}

func entryNote(author string, isSuperseded bool) (note string) {
	if author != "" {
		note = " (by " + author + ")"
	}
	if isSuperseded {
		note += " (superseded)"
	}
	return note
}

func retiredNote(retired bool) string {
	if retired {
		return " (compacted)"
	}
	return ""
}

func searchCommand(c *console.Console) *cobra.Command {
	return console.Printed(c, "search", func(r workspace.SearchResult) {
		for _, hit := range r.Results {
			c.Heading(strings.TrimSpace(hit.Path + retiredNote(hit.Retired) + "  " + hit.Title + entryNote(hit.Author, hit.Superseded) + "  " + hit.ID))
			c.Line("  %s", hit.Snippet)
		}
		if r.Total == 0 {
			c.Line("No matches.")
		} else if r.Total > len(r.Results) {
			c.Line("And %d more; add --limit 0 to see them all.", r.Total-len(r.Results))
		}
	})
}
