package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

func watchCommand(c *console.Console) *cobra.Command {
	var flags struct {
		Once bool `help:"print the changes so far, and exit"`
	}
	return console.AddFlags(console.Handled(c, "watch", func(ctx context.Context, w *ws, req workspace.ChangesRequest) error {
		for i, path := range req.Paths {
			req.Paths[i] = console.PathIn(w, path)
		}
		if !flags.Once {
			defer attendDaemon(ctx, w)()
		}
		for page, err := range w.Watch(ctx, req) {
			if ctx.Err() != nil && !flags.Once {
				break
			} else if err != nil {
				return err
			}
			for _, change := range page.Changes {
				printChange(c, change)
			}
			if err := c.Out.Flush(); err != nil {
				return err
			} else if flags.Once && !page.More {
				break
			}
		}
		c.Answered = true
		return nil
	}), &flags)
}

func printChange(c *console.Console, change workspace.Change) {
	if c.JSON {
		_ = c.Encoder().Encode(change) // the flush reports a failure
		return
	}
	line := []string{change.Cursor, console.LocalTime(change.Time), change.Agent, change.Kind, strings.Join(change.Paths, ", ")}
	if len(change.Paths) == 0 {
		line[4] = change.Summary
	}
	if change.Of != "" {
		line[3] += " of " + change.Of + " " + change.Event.Short()
	}
	if change.Void != "" {
		line = append(line, "(void: "+change.Void+")")
	}
	c.Line("%s", strings.Join(line, "  "))
}
