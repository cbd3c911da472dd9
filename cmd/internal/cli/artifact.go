package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/workspace"
)

func (c *console) artifactCommand() *cobra.Command {
	return c.group("artifact", "Keep shared knowledge, with versions and provenance",
		c.artifactWriter(&cobra.Command{
			Use: "create SLUG", Short: "Create an artifact", Example: `  awp artifact create llm-research --title "LLM Context Research" --tags ai,research`,
		}, (*ws).CreateArtifact),
		c.artifactWriter(&cobra.Command{
			Use: "commit SLUG", Short: "Make the file as it is the next version",
			Example: `  awp artifact commit llm-research -m "Added benchmarks"` + "\n  awp artifact commit llm-research --file findings.md --append",
		}, (*ws).CommitArtifact),
		c.artifactListCommand(), c.artifactShowCommand(), c.artifactLogCommand(), c.artifactDiffCommand(), c.artifactSearchCommand(), c.artifactMergeCommand())
}

func (c *console) printArtifactSaved(r workspace.ArtifactResult) {
	if r.Created {
		c.saved(r.Receipt, "Created %s (version 1)", r.Path)
	} else {
		c.saved(r.Receipt, "Committed %s (version %d)", r.Path, r.Version)
	}
}

func (c *console) artifactWriter(cmd *cobra.Command, op func(*ws, context.Context, workspace.ArtifactRequest) (workspace.ArtifactResult, error)) *cobra.Command {
	var req workspace.ArtifactRequest
	var tags []string
	var file string
	cmd.Args, cmd.RunE = cobra.ExactArgs(1), operate(c, op, func(args []string) (_ workspace.ArtifactRequest, err error) {
		if req.Slug, req.Tags = args[0], ifGiven(tags); file != "" {
			req.Content = new(string)
			*req.Content, err = textFrom(file, projection.MaxFileSize)
		}
		return req, err
	}, c.printArtifactSaved)
	cmd.Flags().StringVarP(&req.Title, "title", "t", "", "its `TITLE`")
	cmd.Flags().StringVarP(&req.Message, "message", "m", "", "a `MESSAGE` for its provenance")
	cmd.Flags().StringVar(&file, "file", "", "take the body from this `FILE`, or from stdin for -")
	if cmd.Name() == "commit" {
		cmd.Flags().IntVar(&req.BaseVersion, "base-version", 0, "the version `N` that the body was made from; by default the closest recent one")
		cmd.Flags().BoolVar(&req.Append, "append", false, "add the text of --file to the end of the body")
	}
	tagFlags(cmd, &tags, "")
	numberFlag(cmd, "confidence", "a `NUMBER` from 0 to 1", func(n float64) { req.Confidence = &n })
	return cmd
}

func confidenceText(confidence *float64) string {
	if confidence == nil {
		return ""
	}
	return protocol.TwoDecimals(*confidence)
}

func (c *console) artifactListCommand() *cobra.Command {
	var req workspace.TagRequest
	cmd := &cobra.Command{
		Use: "list", Short: "List the artifacts", Args: cobra.NoArgs, Example: "  awp artifact list --tag ai",
		RunE: operate(c, (*ws).Artifacts, with(&req), func(r workspace.ArtifactsResult) {
			listing(c, r.Artifacts, "No artifacts.", "SLUG TITLE VERSION CONFIDENCE TAGS", func(a artifact.Summary) []string {
				return []string{a.Slug, a.Title, strconv.Itoa(a.Version), confidenceText(a.Confidence), strings.Join(a.Tags, ", ")}
			})
		}),
	}
	cmd.Flags().StringVar(&req.Tag, "tag", "", "only those with this `TAG`")
	return cmd
}

func (c *console) artifactShowCommand() *cobra.Command {
	var req workspace.VersionRequest
	cmd := &cobra.Command{
		Use: "show SLUG", Short: "Print an artifact, or an earlier version", Args: cobra.ExactArgs(1), Example: "  awp artifact show llm-research --version 1",
		RunE: operate(c, (*ws).Artifact, with(&req, &req.Slug), func(a workspace.ArtifactView) {
			c.fields("Artifact", a.Title, "Version", strconv.Itoa(a.Version), "Confidence", confidenceText(a.Confidence), "Tags", strings.Join(a.Tags, ", "),
				"Authors", strings.Join(a.Authors, ", "), "Modified", shortTime(a.LastModified))
			c.body(a.Body)
		}),
	}
	cmd.Flags().IntVar(&req.Version, "version", 0, "version `N`, as it was committed")
	return cmd
}

func (c *console) artifactLogCommand() *cobra.Command {
	var req workspace.VersionRequest
	return &cobra.Command{
		Use: "log SLUG", Short: "Show an artifact's provenance, newest first", Args: cobra.ExactArgs(1), Example: "  awp artifact log llm-research",
		RunE: operate(c, (*ws).Artifact, with(&req, &req.Slug), func(a workspace.ArtifactView) {
			c.heading(fmt.Sprintf("%s (version %d)", a.Title, a.Version))
			for i, record := range slices.Backward(a.Provenance) {
				c.line("%d  %s  %s by %s", i+1, shortTime(record.Timestamp), record.Action, record.Agent)
				if c.block("   ", "   ", record.Message); record.Confidence != nil {
					c.line("   confidence %s", confidenceText(record.Confidence))
				}
			}
		}),
	}
}

func (c *console) artifactDiffCommand() *cobra.Command {
	return &cobra.Command{
		Use: "diff SLUG [FROM [TO]]", Short: "Compare the bodies of two versions", Args: cobra.RangeArgs(1, 3),
		Long:    "Compare the bodies of two versions. TO is by default the file as it is. With neither, it shows what is not yet committed or, if nothing, the last commit.",
		Example: "  awp artifact diff llm-research 1 3",
		RunE: operate(c, (*ws).DiffArtifact, func(args []string) (workspace.DiffRequest, error) {
			var versions [2]int
			for i, arg := range args[1:] {
				if versions[i], _ = strconv.Atoi(strings.TrimPrefix(arg, "v")); versions[i] < 1 {
					return workspace.DiffRequest{}, invalid(fmt.Errorf("%q is not a version; awp artifact log lists them", arg))
				}
			}
			return workspace.DiffRequest{Slug: args[0], From: versions[0], To: versions[1]}, nil
		}, func(r workspace.DiffResult) {
			for line := range strings.Lines(r.Diff) {
				c.coloured(map[byte]color.Attribute{'+': color.FgGreen, '-': color.FgRed, '@': color.FgCyan}[line[0]], strings.TrimRight(line, "\r\n"), "")
			}
			if r.Diff == "" {
				c.line("The bodies are the same.")
			}
		}),
	}
}

func (c *console) artifactSearchCommand() *cobra.Command {
	var req workspace.QueryRequest
	return &cobra.Command{
		Use: "search QUERY", Short: "Find text in titles, tags and bodies", Args: cobra.MinimumNArgs(1), Example: `  awp artifact search "context window"`,
		RunE: operate(c, (*ws).SearchArtifacts, joinedInto(&req, &req.Query), func(r workspace.ArtifactMatches) {
			for _, m := range r.Results {
				c.heading(fmt.Sprintf("%s  %s (version %d; in %s)", m.Slug, m.Title, m.Version, strings.Join(m.MatchedIn, ", ")))
				c.block("  ", "  ", m.Snippet)
			}
			if len(r.Results) == 0 {
				c.line("No matches.")
			}
		}),
	}
}

func (c *console) artifactMergeCommand() *cobra.Command {
	var req workspace.MergeRequest
	cmd := &cobra.Command{
		Use: "merge TARGET SOURCE", Short: "Take one artifact into another", Args: cobra.ExactArgs(2),
		Example: "  awp artifact merge llm-research notes --strategy authority",
		RunE: operate(c, (*ws).MergeArtifacts, with(&req, &req.TargetSlug, &req.SourceSlug), func(r workspace.ArtifactResult) {
			c.saved(r.Receipt, "Merged %s into %s (version %d)", req.SourceSlug, r.Path, r.Version)
		}),
	}
	cmd.Flags().StringVarP(&req.Message, "message", "m", "", "a `MESSAGE` for the provenance")
	cmd.Flags().StringVarP(&req.Strategy, "strategy", "s", "additive", "the `STRATEGY`")
	choiceFlag(cmd, "strategy", protocol.MergeStrategy)
	return cmd
}
