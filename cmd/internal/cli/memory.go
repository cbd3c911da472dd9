package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/workspace"
)

func (c *console) memoryCommand() *cobra.Command {
	return c.group("memory", "Log to, search and compact the agent's private memory",
		c.memoryLogCommand(), c.memorySearchCommand(), c.pinCommand("pin", "Keep an entry through compaction, and in every briefing"),
		c.pinCommand("unpin", "Take an entry's pin away"), c.compactCommand())
}

func (c *console) memoryLogCommand() *cobra.Command {
	var req workspace.LogRequest
	cmd := &cobra.Command{
		Use: "log [flags] [--] MESSAGE", Short: "Add an entry to today's file; a MESSAGE of - is read from stdin", Args: cobra.MinimumNArgs(1),
		Example: `  awp memory log "Deploys need a second review." --tag process`,
		RunE: operate(c, (*ws).LogMemory, func(args []string) (_ workspace.LogRequest, err error) {
			if req.Content = strings.Join(args, " "); slices.Equal(args, []string{"-"}) {
				req.Content, err = textFrom("-", memory.MaxEntrySize)
			}
			return req, err
		}, func(r workspace.LogResult) { c.line("Logged to %s at %s", r.Path, r.Time) }),
	}
	tagFlags(cmd, &req.Tags, "t")
	cmd.Flags().BoolVar(&req.Pinned, "pin", false, "keep it through compaction, and in every briefing")
	return cmd
}

// joinedInto is [with] for a request whose one field takes all the arguments.
func joinedInto[In any](req *In, field *string) func([]string) (In, error) {
	return func(args []string) (In, error) {
		*field = strings.Join(args, " ")
		return *req, nil
	}
}

func (c *console) memorySearchCommand() *cobra.Command {
	var req workspace.MemoryQuery
	cmd := &cobra.Command{
		Use: "search QUERY", Short: "Find text in MEMORY.md and under memory/, newest day first", Args: cobra.MinimumNArgs(1),
		Example: `  awp memory search auth --from 2026-01-01`,
		RunE:    operate(c, (*ws).SearchMemory, joinedInto(&req, &req.Query), c.printMatches),
	}
	cmd.Flags().StringVar(&req.From, "from", "", "the first `DAY`")
	cmd.Flags().StringVar(&req.To, "to", "", "the last `DAY`")
	cmd.Flags().StringVar(&req.Tag, "tag", "", "only entries with this `TAG`")
	cmd.Flags().BoolVar(&req.Fuzzy, "fuzzy", false, "also what is spelled a little differently, closest first")
	cmd.Flags().BoolVar(&req.All, "all", false, "also the files that were compacted")
	cmd.Flags().IntVar(&req.Limit, "limit", 0, "at most `N` matches")
	return cmd
}

func (c *console) printMatches(result workspace.MemoryMatches) {
	if len(result.Matches) == 0 {
		c.line("No matches.")
	}
	shown := ""
	for _, m := range result.Matches {
		if file := m.Path + retiredNote(m.Retired); file != shown {
			shown = file
			c.heading(file)
		}
		text := strings.TrimLeft(m.Time+" "+m.Content, " ")
		if len(m.Tags) > 0 {
			text += " [" + strings.Join(m.Tags, ", ") + "]"
		}
		if m.Pinned {
			text += " (pinned)"
		}
		c.block("  ", "    ", text)
	}
}

func retiredNote(retired bool) string {
	if retired {
		return " (compacted)"
	}
	return ""
}

func (c *console) pinCommand(name, summary string) *cobra.Command {
	req := workspace.PinRequest{Unpin: name == "unpin"}
	cmd := &cobra.Command{
		Use: name + " TEXT", Short: summary, Long: summary + ". TEXT is a part of it that no other entry has.", Args: cobra.MinimumNArgs(1),
		Example: `  awp memory ` + name + ` "second review"`,
		RunE: operate(c, (*ws).PinMemory, joinedInto(&req, &req.Query), func(r workspace.Receipt) {
			c.saved(r, "%sned the entry in %s.", protocol.Capitalise(name), r.Path)
		}),
	}
	cmd.Flags().StringVar(&req.Date, "date", "", "the entry's `DAY`")
	return cmd
}

func (c *console) compactCommand() *cobra.Command {
	var req workspace.CompactRequest
	cmd := &cobra.Command{
		Use: "compact --before DAY", Short: "Move pinned entries into MEMORY.md, and retire the older daily files", Args: cobra.NoArgs,
		Example: "  awp memory compact --before 2026-01-01\n  awp memory search --all auth   # still finds what was retired",
		RunE: operate(c, (*ws).CompactMemory, with(&req), func(r workspace.CompactResult) {
			retired, moved := "Retired:", "moved"
			if r.DryRun {
				retired, moved = "Would retire:", "to move"
			}
			if c.list(retired, r.Retired); len(r.Retired) == 0 {
				c.line("There is no daily file before that day.")
			} else {
				c.line("Pinned entries %s to %s: %d. awp memory search --all finds the rest.", moved, r.Path, r.Pinned)
			}
		}),
	}
	cmd.Flags().StringVar(&req.Before, "before", "", "the first `DAY` that stays")
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "only say what would happen")
	require(cmd, "before")
	return cmd
}

func (c *console) searchCommand() *cobra.Command {
	var req workspace.SearchRequest
	cmd := &cobra.Command{
		Use: "search QUERY", Short: "Search memory, artifacts and tasks, best first", Args: cobra.MinimumNArgs(1),
		Example: "  awp search context window\n  awp search '\"context window\"' --kind artifact   # the exact phrase",
		RunE: operate(c, (*ws).Search, joinedInto(&req, &req.Query), func(r workspace.SearchResult) {
			for _, hit := range r.Results {
				c.heading(strings.TrimSpace(hit.Path + retiredNote(hit.Retired) + "  " + hit.Title))
				c.line("  %s", hit.Snippet)
			}
			if r.Total == 0 {
				c.line("No matches.")
			} else if r.Total > len(r.Results) {
				c.line("And %d more, which --limit 0 shows.", r.Total-len(r.Results))
			}
		}),
	}
	cmd.Flags().StringVar(&req.Kind, "kind", "", "only this `KIND`: memory, artifact or task")
	cmd.Flags().BoolVar(&req.All, "all", false, "also the memory that was compacted")
	cmd.Flags().IntVar(&req.Limit, "limit", 20, "at most `N` results; 0 for all")
	return cmd
}
