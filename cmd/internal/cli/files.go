package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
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
		addCommand(c),
		filesCommand(c, "unfollow", "No longer journaled:", "Stopped following; no file was journaled there."),
		filesCommand(c, "accept", "Wrote", "Noted; no file needed writing."),
		console.Printed(c, "mv", func(r workspace.MoveResult) {
			for _, m := range r.Moved {
				c.Line("Moved %s to %s", m.From, m.To)
			}
		}),
		filesCommand(c, "rm", "Removed", "Nothing to remove."),
	}
}

func addCommand(c *console.Console) *cobra.Command {
	return console.Handled(c, "add", func(ctx context.Context, w *ws, req workspace.FilesRequest) error {
		r, err := w.Add(ctx, req)
		return console.Respond(c, r, err, func() {
			added, follows := "Added", "Following"
			if req.DryRun {
				added, follows = "Would add", "Would follow"
			}
			for _, path := range r.Paths {
				c.Line("%s %s", added, path)
			}
			c.List("Left out:", withReasons(r.Skipped))
			if len(r.Followed) > 0 {
				c.Line("%s %s, new files included; run awp unfollow to stop.", follows, strings.Join(r.Followed, ", "))
			} else if len(r.Paths) == 0 {
				c.Line("Nothing to add: the journal already has all of these files.")
			}
		})
	})
}

func withReasons(findings []projection.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, f.Path+": "+f.Detail)
	}
	return lines
}

func printUnjournaled(c *console.Console, files int) {
	if count := strconv.Itoa(files); files > 0 {
		if files == folder.MostCounted {
			count += " or more"
		}
		c.Line("Files that are not journaled: %s. Run awp add PATH to add some, or awp add . to add all.", count)
	}
}

func restoreCommand(c *console.Console) *cobra.Command {
	return filesCommand(c, "restore", "Restored",
		"No journaled file needed restoring. To bring back a deleted file, run awp restore PATH.")
}
