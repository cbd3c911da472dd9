package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace"
)

func calibrationCommand(c *console.Console) *cobra.Command {
	var signal bool
	cmd := console.Handled(c, "wap calibration", func(ctx context.Context, w *ws, req workspace.CalibrationRequest) error {
		if !signal {
			r, err := w.Calibration(ctx, req)
			return console.Respond(c, r, err, func() { printCalibration(c, r) })
		}
		r, err := w.SignalCalibration(ctx)
		return console.Respond(c, r, err, func() {
			console.Listing(c, r.Signals, "No shared forecasts yet.", "AGENT FORECASTS SIGNAL",
				func(s workspace.HygieneSignal) []string {
					return []string{s.Name, strconv.Itoa(s.Forecasts), cmp.Or(s.Skipped, fmt.Sprintf("%v in %s", s.Score, s.Path))}
				})
		})
	})
	cmd.Flags().BoolVar(&signal, "signal", false,
		"give each other agent an epistemic-hygiene signal for its new forecasts")
	// A signal rests on all of them.
	for _, filter := range []string{"by", "status", "agent", "action", "sequence", "task"} {
		cmd.MarkFlagsMutuallyExclusive("signal", filter)
	}
	return cmd
}

func printCalibration(c *console.Console, r workspace.CalibrationResult) {
	console.Listing(c, r.Groups, "No forecasts yet; make one with awp wap run.",
		"BY NAME FORECASTS BRIER SKILL ERROR OVERCONFIDENCE UNRESOLVED", func(g workspace.CalibrationGroup) []string {
			row := []string{g.By, g.Name, strconv.Itoa(g.Count), "", "", "", "", strconv.Itoa(g.Unresolved)}
			if g.Count > 0 {
				row[3], row[5], row[6] = fmt.Sprintf("%.4f", g.Brier), fmt.Sprintf("%.2f", g.Error), fmt.Sprintf("%+.2f",
					g.Overconfidence)
			}
			if g.Skill != nil {
				row[4] = fmt.Sprintf("%+.2f", *g.Skill)
			}
			return row
		})
	for _, g := range r.Groups {
		if g.By == r.Groups[0].By && g.Count > 0 {
			c.Line("")
			c.Heading("Reliability of " + g.Name)
			console.Listing(c, g.Reliability, "", "SAID HAPPENED FORECASTS", func(b wap.Bin) []string {
				return []string{
					fmt.Sprintf("%.0f%%", 100*b.Probability), fmt.Sprintf("%.0f%%", 100*b.Frequency), strconv.Itoa(b.Count),
				}
			})
		}
	}
}
