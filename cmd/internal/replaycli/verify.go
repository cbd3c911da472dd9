package replaycli

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

func verifyCommand(c *console.Console) *cobra.Command {
	var id *string
	var checkpoints []string
	cmd := &cobra.Command{
		Use: "verify", Short: "Check every signature, hash, parent, clock and permission", Args: cobra.NoArgs,
		Example: "  awp-replay verify -w ~/agents/team\n  awp-replay verify --bundle team.awp --checkpoint last-week.json",
		RunE: afterAudit(c, func(_ context.Context, a audited, _ []string) error {
			if id != nil {
				if err := a.Pin(*id); err != nil {
					return console.Invalid(err)
				}
			}
			for _, file := range checkpoints {
				checkpoint, err := readCheckpoint(file)
				if err != nil {
					return err
				}
				if err := a.Hold(checkpoint); err != nil {
					return err
				}
			}
			report, err := a.Report()
			result := struct {
				audit.Report
				Error *workspace.Error `json:"error,omitempty"`
			}{report, a.failure()}
			return console.Respond(c, result, err, func() { printReport(c, report, id != nil, len(checkpoints) > 0) })
		}),
	}
	console.OptionalText(cmd, &id, "journal",
		"", "fail unless the journal has this `ID`; this detects a forger who has made a whole new history")
	cmd.Flags().StringArrayVar(&checkpoints, "checkpoint", nil,
		"fail unless the history has every event that the checkpoint in `FILE` covers; repeat it for more")
	return cmd
}

func readCheckpoint(file string) (checkpoint journal.Checkpoint, err error) {
	text, err := console.TextFrom(file, 1<<20)
	if err == nil && (json.Unmarshal([]byte(text), &checkpoint) != nil || len(checkpoint.Heads) == 0) {
		err = console.Invalid(fmt.Errorf("%s is not a complete checkpoint; save the whole output of awp-replay checkpoint, as UTF-8",
			file))
	}
	return checkpoint, err
}

func printReport(c *console.Console, r audit.Report, pinned, held bool) {
	c.Line("Journal %s", r.Journal)
	for _, m := range r.Members {
		if m.Role == authority.Owner && !m.Removed {
			c.Line("Owner   %s (%s)", m.Key, m.Name)
		}
	}
	c.Line("Verified %s by %s, which produce %s.",
		console.Count(r.Events, "event"), console.Count(len(r.Members), "member"), console.Count(r.Files, "file"))
	if r.Sealed > 0 {
		c.Line("Sealed (encrypted), so this audit verified them only by hash: %s.", console.Count(r.Sealed, "part"))
	}
	c.Line("")
	console.Listing(c, r.Members, "No member could be verified.", "MEMBER ROLE EVENTS VOID SEALED LAST",
		func(m audit.MemberSummary) []string {
			role, last := m.Role.String(), ""
			if m.Removed {
				role += ", removed"
			}
			if !m.Last.IsZero() {
				last = m.Last.Local().Format(time.DateTime)
			}
			return []string{signer(m.Name, m.Key), role, fmt.Sprint(m.Events), fmt.Sprint(m.Void), fmt.Sprint(m.Sealed), last}
		})
	c.Line("")
	c.PrintVoid(r.Void)
	console.ListOf(c, "Forks in a member's sequence of events (both branches are applied):", r.Forks, func(f audit.Fork) string {
		return fmt.Sprintf("%s is a second event with the number %d from %s", f.Event.Short(), f.Sequence, f.Author)
	})
	console.ListOf(c, "Redactions:", r.Redactions, func(x audit.Redaction) string {
		return fmt.Sprintf("%s by %s at %s: %s in %s", x.Event.Short(), signer(x.Agent, x.Author),
			x.Time.Local().Format(time.DateTime), console.Count(x.Bytes, "byte"), console.Count(len(x.Masked), "event"))
	})
	console.ListOf(c, "Incomplete events, which have no effect because their parts never arrived:", r.Incomplete,
		func(i audit.Incomplete) string {
			return fmt.Sprintf("%s by %s", i.Event.Short(), signer(i.Agent, i.Author))
		})
	console.ListOf(c, "Files that differ from the replay (normal for a save that is not yet journaled):", r.Differing,
		func(d audit.Difference) string { return d.Path + " is " + d.How })
	c.List("Kinds of event that only a newer release can apply:", r.UnknownKinds)
	console.ListOf(c, "Faults:", r.Faults, audit.Fault.String)
	switch {
	case r.Unverified > 0:
		c.Line("%s could not be verified: the faulty events, and the events that follow them.", console.Count(r.Unverified, "event"))
	case r.Intact && len(r.Incomplete) > 0 && len(r.Redactions) == 0:
		c.Line("Nothing is altered or missing, except for the parts of the incomplete events.")
	case r.Intact && len(r.Redactions) > 0:
		c.Line("Nothing is altered or missing, except for the redactions. " +
			"What remains of a redacted part cannot be checked against the original, so you must trust whoever redacted it.")
		if held {
			c.Line("No event before the checkpoint was cut, or replaced in any other way.")
		}
	case r.Intact && held:
		c.Line("Nothing is altered or missing, and nothing before the checkpoint was cut or replaced.")
	case r.Intact && pinned:
		c.Line("Nothing is altered or missing, and this is the journal that you asked for. " +
			"To check that its newest events were not cut off, use --checkpoint.")
	case r.Intact:
		c.Line("Nothing is altered or missing. To check that this is the journal you mean, " +
			"and that its newest events were not cut off, use --checkpoint.")
	}
}
