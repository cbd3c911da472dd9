package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/workspace"
)

func importCommand(c *console.Console) *cobra.Command {
	return console.PrintedWith(c, "task import", func(req workspace.ImportTasksRequest, r workspace.ImportTasksResult) {
		verb := map[bool]string{false: "Imported", true: "Would import"}[req.DryRun]
		c.Line("%s %s into %s; %d had been imported before.", verb, console.Count(r.Imported, "task"), req.ProjectSlug, r.Known)
		console.ListOf(c, "Changed or left out by the import:", r.Unmapped, func(u workspace.Unmapped) string {
			return strings.TrimPrefix(u.Item+": "+u.What, ": ")
		})
	})
}

func exportTasksCommand(c *console.Console) *cobra.Command {
	var flags struct {
		Out     string `flag:"-o FILE" help:"write to this file, and not to stdout"`
		Project string `flag:"SLUG" help:"the same as PROJECT"`
	}
	return console.AddFlags(console.Handled(c, "task export",
		func(ctx context.Context, w *ws, req workspace.ExportTasksRequest) error {
			req.ProjectSlug = cmp.Or(req.ProjectSlug, flags.Project)
			r, err := w.ExportTasks(ctx, req)
			if err != nil {
				return err
			}
			var lines bytes.Buffer
			encoder := json.NewEncoder(&lines)
			encoder.SetEscapeHTML(false)
			for _, item := range r.Items {
				_ = encoder.Encode(item) // it has only texts and numbers
			}
			if flags.Out == "" {
				return console.Respond(c, r, nil, func() { _, _ = c.Out.Write(lines.Bytes()) }) // the flush reports a failure
			}
			return console.Respond(c, r, durable.WriteFile(flags.Out, lines.Bytes(), 0o644), func() {
				c.Line("Wrote %s to %s.", console.Count(len(r.Items), "task"), flags.Out)
			})
		}), &flags)
}
