package replaycli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

// audited is a finished replay, of a workspace or, if that is nil, of a bundle.
type audited struct {
	*audit.Replay
	workspace *workspace.Workspace
}

// failure is nil if the journal is intact.
func (a audited) failure() *workspace.Error {
	faults := a.Faults()
	if len(faults) == 0 {
		return nil
	}
	cure := "If this copy is damaged, run awp repair to restore it."
	if strings.HasPrefix(faults[0].Problem, "unattested") {
		cure = "Then sync or import again."
	} else if a.workspace == nil {
		cure = "Do not rely on this bundle."
	}
	return &workspace.Error{
		Code: workspace.CodeCorrupt, Message: fmt.Sprintf("the history is incomplete or altered: %s. %s", faults[0], cure),
	}
}

func (a audited) path(arg string) string {
	if a.workspace != nil {
		return console.PathIn(a.workspace, arg)
	} else if arg == "" {
		return ""
	}
	return path.Clean(arg)
}

// view returns the files as of an event or a time or, for "", as they are now.
func (a audited) view(moment string) (audit.View, error) {
	if moment == "" || strings.EqualFold(moment, "now") {
		return a.View, nil
	}
	view, err := a.AsOfEvent(moment)
	if !errors.Is(err, journal.ErrNotFound) {
		return view, err
	}
	t, notTime := protocol.ParseLastMoment(moment, time.Now())
	if notTime == nil {
		return a.AsOfTime(t)
	} else if strings.Trim(strings.ToLower(moment), "0123456789abcdef") == "" {
		return view, err
	}
	return view, console.Invalid(
		fmt.Errorf("%w; or give an event from awp-replay log, a time of day, or a duration like 2h", notTime))
}

const atUsage = "the point in history, `WHEN`: an event, or a time like 14:00, '2026-04-30 14:00' or 2h"

func runAudit(ctx context.Context, c *console.Console) (a audited, err error) {
	if c.Bundle != nil {
		a.Replay, err = workspace.AuditBundle(ctx, *c.Bundle, c.Meter.Show)
	} else if a.workspace, err = c.Open(); err == nil {
		a.Replay, err = a.workspace.Audit(ctx)
	}
	return a, err
}

// afterAudit runs work on what could be verified, and then fails if anything could not.
func afterAudit(
	c *console.Console, work func(ctx context.Context, a audited, args []string) error,
) func(*cobra.Command, []string) error {
	return console.Action(func(ctx context.Context, args []string) (err error) {
		a, err := runAudit(ctx, c)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, a.Close()) }()
		if err := work(ctx, a, args); err != nil || a.failure() == nil {
			return err
		}
		return a.failure()
	})
}

func rebuildCommand(c *console.Console) *cobra.Command {
	var out, at string
	cmd := &cobra.Command{
		Use: "rebuild --out DIR", Short: "Rebuild the files from the events alone, as they are now or as they were earlier",
		Args:    cobra.NoArgs,
		Example: "  awp-replay rebuild --out /tmp/rebuilt --at 14:00",
		RunE: afterAudit(c, func(_ context.Context, a audited, _ []string) error {
			view, err := a.view(at)
			if err != nil {
				return err
			}
			paths, err := view.Rebuild(out)
			result := struct {
				Out   string           `json:"out"`
				Paths []string         `json:"paths"`
				Error *workspace.Error `json:"error,omitempty"`
			}{out, paths, a.failure()}
			return console.Respond(c, result, err, func() { c.Line("Wrote %s to %s.", console.Count(len(paths), "file"), out) })
		}),
	}
	cmd.Flags().StringVar(&out, "out", "", "a new or empty `DIR`")
	cmd.Flags().StringVar(&at, "at", "", atUsage)
	console.Require(cmd, "out")
	return cmd
}

func diffCommand(c *console.Console) *cobra.Command {
	var within string
	cmd := &cobra.Command{
		Use: "diff A [B]", Short: "Compare the files as of two events or times; B defaults to now",
		Args:    cobra.RangeArgs(1, 2),
		Example: "  awp-replay diff 13:00 14:00 --path projects",
		RunE: afterAudit(c, func(_ context.Context, a audited, args []string) error {
			from, err := a.view(args[0])
			if err != nil {
				return err
			}
			to, err := a.view(console.Optional(args, 1))
			if err != nil {
				return err
			}
			diffs, err := from.Diff(to, cmp.Or(a.path(within), "."))
			result := struct {
				Files []audit.FileDiff `json:"files"`
				Error *workspace.Error `json:"error,omitempty"`
			}{diffs, a.failure()}
			return console.Respond(c, result, err, func() {
				if printDiffs(c, diffs); len(diffs) == 0 {
					c.Notice("No file differs.")
				}
			})
		}),
	}
	cmd.Flags().StringVar(&within, "path", "", "only the file or folder at `PATH`")
	return cmd
}

func printDiffs(c *console.Console, diffs []audit.FileDiff) {
	for _, d := range diffs {
		if d.Diff == "" {
			c.Line("%s is %s, and is empty or not text.", d.Path, d.How)
		}
		c.Diff(d.Diff)
	}
}

func blameCommand(c *console.Console) *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use: "blame PATH", Short: "Print each line of a file with its signer and event", Args: cobra.ExactArgs(1),
		Example: "  awp-replay blame artifacts/plan.md",
		RunE: afterAudit(c, func(_ context.Context, a audited, args []string) error {
			view, err := a.view(at)
			if err != nil {
				return err
			}
			lines, err := a.Blame(view, a.path(args[0]))
			result := struct {
				Lines []audit.Line     `json:"lines"`
				Error *workspace.Error `json:"error,omitempty"`
			}{lines, a.failure()}
			return console.Respond(c, result, err, func() {
				var rows [][]string
				for _, l := range lines {
					row := []string{l.Event.Short(), signer(l.Agent, l.Author), l.Time.Local().Format(time.DateTime)}
					if l.SavedOn != "" {
						row[1] += ", saved by hand on " + l.SavedOn
					}
					if l.Redacted {
						row[1] += ", redacted"
					} else if l.Event == (journal.Hash{}) {
						row = []string{"(derived)", "", ""}
					}
					rows = append(rows, append(row, fmt.Sprintf("%4d %s", l.Number, l.Text)))
				}
				c.Table(rows)
			})
		}),
	}
	cmd.Flags().StringVar(&at, "at", "", atUsage)
	return cmd
}

// signer adds the end of the key, since a name is only its agent's own choice.
func signer(name string, key journal.Key) string {
	did := key.String()
	return fmt.Sprintf("%s (%s)", cmp.Or(name, "a stranger"), did[len(did)-8:])
}
