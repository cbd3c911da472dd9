package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

func digestCommand(c *console.Console) *cobra.Command {
	ended := func(a workspace.EndedAttempt) string {
		what := fmt.Sprintf("%s %s (%.60s), by %s", a.Ended.Local().Format("Jan 2 15:04"), a.Task, a.Title, a.Name)
		if a.Outcome == workspace.TaskCancelled {
			what += ", cancelled"
		}
		return strings.TrimSuffix(what+": "+brief(a.Reason), ": ")
	}
	return console.Printed(c, "digest", func(d workspace.Digest) {
		c.Line("Since %s: %d done, %d failed, %d blocked, %d asked.",
			console.LocalTime(d.Since), len(d.Done), len(d.Failed), len(d.Blocked), len(d.Asked))
		console.ListOf(c, "Asked:", d.Asked, func(q workspace.Question) string {
			state := map[bool]string{false: "not answered", true: "answered"}[q.Answered]
			return fmt.Sprintf("%s %q in %s, %s: %q", q.At.Local().Format("Jan 2 15:04"), q.From, q.Thread, state, brief(q.Text))
		})
		console.ListOf(c, "Blocked:", d.Blocked, stuckLine)
		console.ListOf(c, "Failed:", d.Failed, ended)
		console.ListOf(c, "Done:", d.Done, ended)
	})
}

func stuckLine(s workspace.Stuck) string { return fmt.Sprintf("%s %s; %s", s.Task, s.Why, s.Cure) }

// brief returns the start of a text, as one line.
func brief(text string) string {
	const most = 160
	if runes := []rune(strings.Join(strings.Fields(text), " ")); len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return strings.Join(strings.Fields(text), " ")
}
