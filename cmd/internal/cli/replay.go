package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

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
	cure := "If this copy is damaged, awp repair restores it."
	if strings.HasPrefix(faults[0].Problem, "unattested") {
		cure = "Then sync or import again."
	} else if a.workspace == nil {
		cure = "Do not rely on this bundle."
	}
	return &workspace.Error{Code: workspace.CodeCorrupt, Message: fmt.Sprintf("the history is not whole: %s. %s", faults[0], cure)}
}

func (a audited) path(arg string) string {
	if a.workspace != nil {
		return pathIn(a.workspace, arg)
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
	t, notTime := lastMoment(moment)
	if notTime == nil {
		return a.AsOfTime(t)
	} else if strings.Trim(strings.ToLower(moment), "0123456789abcdef") == "" {
		return view, err
	}
	return view, invalid(fmt.Errorf("%w; or give an event from awp-replay log, a time of day, or a duration like 2h", notTime))
}

// lastMoment reads a time, and includes all of its second, as a log prints no less.
func lastMoment(text string) (time.Time, error) {
	t, err := protocol.ParseMoment(text, time.Now())
	if t.Nanosecond() == 0 {
		t = t.Add(time.Second - time.Millisecond)
	}
	return t, err
}

const atUsage = "as of an event, or of a time like 14:00, '2026-04-30 14:00' or 2h: `WHEN`"

func (c *console) audit(ctx context.Context) (a audited, err error) {
	if c.bundle != nil {
		a.Replay, err = workspace.AuditBundle(ctx, *c.bundle, c.meter.show)
	} else if a.workspace, err = c.open(); err == nil {
		a.Replay, err = a.workspace.Audit(ctx)
	}
	return a, err
}

// afterAudit runs work on what could be verified, and then fails if anything could not.
func (c *console) afterAudit(work func(ctx context.Context, a audited, args []string) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) (err error) {
		a, err := c.audit(ctx)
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

func (c *console) rebuildCommand() *cobra.Command {
	var out, at string
	cmd := &cobra.Command{
		Use: "rebuild --out DIR", Short: "Write the files anew from the events alone, as they are or as they were", Args: cobra.NoArgs,
		Example: "  awp-replay rebuild --out /tmp/rebuilt --at 14:00",
		RunE: c.afterAudit(func(_ context.Context, a audited, _ []string) error {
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
			return respond(c, result, err, func() { c.line("Wrote %s to %s.", count(len(paths), "file"), out) })
		}),
	}
	cmd.Flags().StringVar(&out, "out", "", "a new or empty `DIR`")
	cmd.Flags().StringVar(&at, "at", "", atUsage)
	require(cmd, "out")
	return cmd
}

func (c *console) diffCommand() *cobra.Command {
	var within string
	cmd := &cobra.Command{
		Use: "diff A [B]", Short: "Compare the files as of two events or times; B is by default now", Args: cobra.RangeArgs(1, 2),
		Example: "  awp-replay diff 13:00 14:00 --path projects",
		RunE: c.afterAudit(func(_ context.Context, a audited, args []string) error {
			from, err := a.view(args[0])
			to, toErr := a.view(optional(args, 1))
			if err = cmp.Or(err, toErr); err != nil {
				return err
			}
			diffs, err := from.Diff(to, cmp.Or(a.path(within), "."))
			result := struct {
				Files []audit.FileDiff `json:"files"`
				Error *workspace.Error `json:"error,omitempty"`
			}{diffs, a.failure()}
			return respond(c, result, err, func() {
				if c.printDiffs(diffs); len(diffs) == 0 {
					c.notice("No file differs.")
				}
			})
		}),
	}
	cmd.Flags().StringVar(&within, "path", "", "only the file or folder at `PATH`")
	return cmd
}

func (c *console) printDiffs(diffs []audit.FileDiff) {
	for _, d := range diffs {
		if d.Diff == "" {
			c.line("%s is %s, and is empty or not text.", d.Path, d.How)
		}
		for line := range strings.Lines(d.Diff) {
			c.coloured(map[byte]color.Attribute{'+': color.FgGreen, '-': color.FgRed, '@': color.FgCyan}[line[0]], strings.TrimRight(line, "\r\n"), "")
		}
	}
}

func (c *console) blameCommand() *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use: "blame PATH", Short: "Print each line of a file with its signer and event", Args: cobra.ExactArgs(1),
		Example: "  awp-replay blame artifacts/plan.md",
		RunE: c.afterAudit(func(_ context.Context, a audited, args []string) error {
			view, err := a.view(at)
			if err != nil {
				return err
			}
			lines, err := a.Blame(view, a.path(args[0]))
			result := struct {
				Lines []audit.Line     `json:"lines"`
				Error *workspace.Error `json:"error,omitempty"`
			}{lines, a.failure()}
			return respond(c, result, err, func() {
				var rows [][]string
				for _, l := range lines {
					row := []string{l.Event.Short(), signer(l.Agent, l.Author), l.Time.Local().Format(time.DateTime)}
					if l.Redacted {
						row[1] += ", redacted"
					} else if l.Event == (journal.Hash{}) {
						row = []string{"(derived)", "", ""}
					}
					rows = append(rows, append(row, fmt.Sprintf("%4d %s", l.Number, l.Text)))
				}
				c.table(rows)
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
