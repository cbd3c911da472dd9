package replaycli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

func knewCommand(c *console.Console) *cobra.Command {
	flags := struct {
		Search string `flag:"WORDS" help:"list the passages that match, both in what had arrived and in what had not"`
		Limit  int    `help:"at most this many passages in each of the two lists; 0 for all"`
	}{Limit: 20}
	cmd := &cobra.Command{
		Use: "knew EVENT", Short: "Show what had reached an event's author when the event was made, and what had not", Args: cobra.ExactArgs(1),
		Example: "  awp-replay knew 3fa9c1\n  awp-replay knew 3fa9c1 --search 'deploy freeze'",
	}
	cmd.RunE = afterAudit(c, func(_ context.Context, a audited, args []string) error {
		if flags.Limit < 0 || cmd.Flags().Changed("search") && strings.TrimSpace(flags.Search) == "" {
			return console.Invalid(errors.New("give --search some words, and --limit a number from 0 up"))
		}
		k, err := a.Knew(args[0], flags.Search, flags.Limit)
		result := struct {
			audit.Knowledge
			Error *workspace.Error `json:"error,omitempty"`
		}{k, a.failure()}
		return console.Respond(c, result, err, func() { printKnowledge(c, k, flags.Search != "") })
	})
	return console.AddFlags(cmd, &flags)
}

func printKnowledge(c *console.Console, k audit.Knowledge, isSearch bool) {
	printPassages := func(passages []audit.Passage) {
		for _, p := range passages {
			c.Line("  %s:%d  %s", p.Path, p.Line, p.Text)
		}
		if isSearch && len(passages) == 0 {
			c.Line("  Nothing matches.")
		}
	}
	printEntry(c, "", k.Event)
	c.Line("")
	c.Heading("Had reached its replica: " + console.Count(k.Arrived.Events, "event"))
	if printPassages(k.Arrived.Passages); !isSearch {
		for _, file := range k.Arrived.Files {
			c.Line("  %s  %s", file.Event.Short(), file.Path)
		}
	}
	if k.Arrived.Unreadable > 0 {
		c.Line("  Private events that cannot be read here: %d.", k.Arrived.Unreadable)
	}
	c.Line("")
	c.Heading("Existed elsewhere, and had not yet arrived: " + console.Count(len(k.Elsewhere.Events), "event"))
	if printPassages(k.Elsewhere.Passages); !isSearch {
		for _, entry := range k.Elsewhere.Events {
			printEntry(c, "  ", entry)
		}
	}
	if len(k.Elsewhere.Files) > 0 {
		c.Line("")
		printDiffs(c, k.Elsewhere.Files)
	}
	c.Line("")
	c.Line("%s", k.Note)
}

func printEntry(c *console.Console, indent string, entry audit.Entry) {
	c.Line("%s%s  %s  %s", indent, entry.Event.Short(), entry.Time.Local().Format(time.DateTime), entry.Sentence())
}
