package replaycli

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

func logCommand(c *console.Console) *cobra.Command {
	var filter audit.Filter
	var follow bool
	cmd := &cobra.Command{
		Use: "log", Short: "List the events, oldest first; with --json, one object a line", Args: cobra.NoArgs,
		Example: "  awp-replay log --path MEMORY.md\n  awp-replay log --author Reviewer --kind task --since 2h --follow",
		RunE: afterAudit(c, func(ctx context.Context, a audited, _ []string) error {
			filter.Path = a.path(filter.Path)
			matched, withHandEdits, handEdits := false, filter, 0
			withHandEdits.HandEdits = true
			byAuthor, isAuthorKnown := audit.Filter{Author: filter.Author, HandEdits: true}, false
			matches := func(e audit.Entry) bool {
				isAuthorKnown = isAuthorKnown || byAuthor.Matches(e)
				if withHandEdits.Matches(e) && !filter.Matches(e) {
					handEdits++
				}
				matched = matched || filter.Matches(e)
				return filter.Matches(e)
			}
			err := printLog(c, a.Log(), matches)
			switch {
			case handEdits > 0:
				c.Notice(fmt.Sprintf("Left out: %d saved by hand on a machine that several agents share. Add --hand-edits to list them.", handEdits))
			case !isAuthorKnown && filter.Author != "":
				c.Notice(fmt.Sprintf("No event is by %q; awp members shows the agents' names.", filter.Author))
			case !matched && !follow:
				c.Notice("No event matches.")
			}
			if err != nil || !follow || a.failure() != nil {
				return err
			}
			if err := printLog(c, a.Follow(ctx, func() { _ = c.Out.Flush() }), matches); ctx.Err() == nil {
				return err
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&filter.Author, "author", "", "only events by the agent `NAME`, or by the key that ends in that text")
	cmd.Flags().BoolVar(&filter.HandEdits, "hand-edits", false, "with --author, also what was saved by hand on a machine that several agents share")
	cmd.Flags().StringVar(&filter.Kind, "kind", "", "only events of a `KIND`, like task.claim or task")
	cmd.Flags().StringVar(&filter.Path, "path", "", "only events about the file or folder at `PATH`")
	cmd.Flags().Func("since", "only events from a `TIME` on, like 14:00, 2026-04-30 or 2h", func(text string) error {
		since, err := protocol.ParseMoment(text, time.Now())
		filter.Since = protocol.LastOccurrence(text, since, time.Now())
		return err
	})
	cmd.Flags().Func("until", "only events up to a `TIME`", func(text string) (err error) {
		filter.Until, err = protocol.ParseLastMoment(text, time.Now())
		return err
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "then print each new event as it comes")
	return cmd
}

func printLog(c *console.Console, entries iter.Seq2[audit.Entry, error], matches func(audit.Entry) bool) error {
	c.Meter.Clear()
	for entry, err := range entries {
		switch {
		case err != nil:
			return err
		case !matches(entry):
		case c.JSON:
			c.Answered = true
			if err := c.Encoder().Encode(entry); err != nil {
				return err
			}
		default:
			printEntry(c, "", entry)
		}
	}
	return nil
}

func showCommand(c *console.Console) *cobra.Command {
	return &cobra.Command{
		Use: "show EVENT", Short: "Print one event, and what it changed", Args: cobra.ExactArgs(1),
		Example: "  awp-replay show 3fa9c1",
		RunE: afterAudit(c, func(_ context.Context, a audited, args []string) error {
			d, err := a.Show(args[0])
			result := struct {
				audit.Detail
				Error *workspace.Error `json:"error,omitempty"`
			}{d, a.failure()}
			return console.Respond(c, result, err, func() { printDetail(c, d) })
		}),
	}
}

func printDetail(c *console.Console, d audit.Detail) {
	var parents []string
	for _, parent := range d.Parents {
		parents = append(parents, parent.Short())
	}
	pairs := []string{
		"Event", d.Event.String(), "Kind", d.Kind, "Kind version", strconv.Itoa(max(1, d.KindVersion)),
		"Signer", d.Author.String(), "Time", d.Time.Local().Format("2006-01-02 15:04:05.000 MST"),
		"Feed", fmt.Sprintf("%s, number %d", d.Feed, d.Sequence), "Parents", strings.Join(parents, ", "),
	}
	for i, part := range d.Parts {
		about := console.Count(part.Size, "byte")
		if part.Sealed {
			about += ", sealed"
		}
		if part.Redacted {
			about += ", redacted"
		}
		if len(d.Changes) == 0 && part.Content != "" {
			about += fmt.Sprintf(": %.400s", part.Content)
		}
		pairs = append(pairs, fmt.Sprint("Part ", i), about)
	}
	c.Fields(pairs...)
	c.Body(d.Sentence())
	if len(d.Changes) > 0 {
		c.Line("")
		printDiffs(c, d.Changes)
	}
}
