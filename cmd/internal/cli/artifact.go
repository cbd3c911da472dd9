package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/workspace"
)

func artifactCommand(c *console.Console) *cobra.Command {
	return c.Group("artifact", "Keep shared knowledge, with versions and provenance",
		console.Printed(c, "artifact create", func(r workspace.ArtifactResult) {
			saved(c, r.Receipt, "Created %s (version 1)", r.Path)
		}),
		console.Printed(c, "artifact commit", func(r workspace.ArtifactResult) {
			saved(c, r.Receipt, "Committed %s (version %d)", r.Path, r.Version)
		}),
		console.Printed(c, "artifact list", func(r workspace.ArtifactsResult) {
			console.Listing(c, r.Artifacts, "No artifacts.", "SLUG TITLE VERSION CONFIDENCE TAGS",
				func(a artifact.Summary) []string {
					return []string{a.Slug, a.Title, strconv.Itoa(a.Version), confidenceText(a.Confidence), strings.Join(a.Tags, ", ")}
				})
		}),
		console.Printed(c, "artifact show", func(a workspace.ArtifactView) {
			c.Fields("Artifact", a.Title, "Version", strconv.Itoa(a.Version), "Confidence", confidenceText(a.Confidence),
				"Tags", strings.Join(a.Tags, ", "), "Authors", strings.Join(a.Authors, ", "), "Modified", shortTime(a.LastModified))
			c.Body(a.Body)
		}),
		console.Printed(c, "artifact log", func(a workspace.ArtifactView) {
			c.Heading(fmt.Sprintf("%s (version %d)", a.Title, a.Version))
			for i, record := range slices.Backward(a.Provenance) {
				c.Line("%d  %s  %s by %s", i+1, shortTime(record.Timestamp), record.Action, record.Agent)
				if c.Block("   ", "   ", record.Message); record.Confidence != nil {
					c.Line("   confidence %s", confidenceText(record.Confidence))
				}
			}
		}),
		artifactDiffCommand(c),
		console.Printed(c, "artifact search", func(r workspace.ArtifactMatches) {
			for _, m := range r.Results {
				c.Heading(fmt.Sprintf("%s  %s (version %d; in %s)", m.Slug, m.Title, m.Version, strings.Join(m.MatchedIn, ", ")))
				c.Block("  ", "  ", m.Snippet)
			}
			if len(r.Results) == 0 {
				c.Line("No matches.")
			}
		}),
		console.PrintedWith(c, "artifact merge", func(req workspace.MergeRequest, r workspace.ArtifactResult) {
			saved(c, r.Receipt, "Merged %s into %s (version %d)", req.SourceSlug, r.Path, r.Version)
		}))
}

func confidenceText(confidence *float64) string {
	if confidence == nil {
		return ""
	}
	return protocol.TwoDecimals(*confidence)
}

func artifactDiffCommand(c *console.Console) (cmd *cobra.Command) {
	return console.Handled(c, "artifact diff", func(ctx context.Context, w *ws, req workspace.DiffRequest) error {
		var versions [2]int
		for i, arg := range cmd.Flags().Args()[1:] {
			if versions[i], _ = strconv.Atoi(strings.TrimPrefix(arg, "v")); versions[i] < 1 {
				return console.Invalid(fmt.Errorf("%q is not a version; awp artifact log lists them", arg))
			}
		}
		req.From, req.To = versions[0], versions[1]
		r, err := w.DiffArtifact(ctx, req)
		return console.Respond(c, r, err, func() {
			if c.Diff(r.Diff); r.Diff == "" {
				c.Line("The bodies are the same.")
			}
		})
	})
}
