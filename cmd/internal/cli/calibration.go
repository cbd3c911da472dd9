package cli

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace"
)

func (c *console) calibrationCommand() *cobra.Command {
	var req workspace.CalibrationRequest
	var signal bool
	measure := operate(c, (*ws).Calibration, with(&req), c.printCalibration)
	cmd := &cobra.Command{
		Use: "calibration", Short: "Measure how well probabilities matched outcomes, by agent, model and action", Args: cobra.NoArgs,
		Example: "  awp wap calibration --by agent\n  awp wap calibration --signal",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !signal {
				return measure(cmd, args)
			}
			return report(c, (*ws).SignalCalibration, func(r workspace.HygieneResult) {
				listing(c, r.Signals, "No shared forecasts yet.", "AGENT FORECASTS SIGNAL", func(s workspace.HygieneSignal) []string {
					return []string{s.Name, strconv.Itoa(s.Forecasts), cmp.Or(s.Skipped, fmt.Sprintf("%v in %s", s.Score, s.Path))}
				})
			})(cmd, args)
		},
	}
	attemptFlags(cmd, &req.AttemptsRequest)
	listFlag(cmd, &req.By, "by", "", "only these `GROUPS`: agent, model or action")
	cmd.Flags().BoolVar(&signal, "signal", false, "give each other agent an epistemic-hygiene signal for its new forecasts")
	for _, filter := range []string{"by", "status", "agent", "action", "sequence", "task"} { // a signal rests on all of them
		cmd.MarkFlagsMutuallyExclusive("signal", filter)
	}
	return cmd
}

func (c *console) printCalibration(r workspace.CalibrationResult) {
	listing(c, r.Groups, "No forecasts yet; awp wap run makes one.", "BY NAME FORECASTS BRIER SKILL ERROR OVERCONFIDENCE UNRESOLVED", func(g workspace.CalibrationGroup) []string {
		row := []string{g.By, g.Name, strconv.Itoa(g.Count), "", "", "", "", strconv.Itoa(g.Unresolved)}
		if g.Count > 0 {
			row[3], row[5], row[6] = fmt.Sprintf("%.4f", g.Brier), fmt.Sprintf("%.2f", g.Error), fmt.Sprintf("%+.2f", g.Overconfidence)
		}
		if g.Skill != nil {
			row[4] = fmt.Sprintf("%+.2f", *g.Skill)
		}
		return row
	})
	for _, g := range r.Groups {
		if g.By == r.Groups[0].By && g.Count > 0 {
			c.line("")
			c.heading("Reliability of " + g.Name)
			listing(c, g.Reliability, "", "SAID HAPPENED FORECASTS", func(b wap.Bin) []string {
				return []string{fmt.Sprintf("%.0f%%", 100*b.Probability), fmt.Sprintf("%.0f%%", 100*b.Frequency), strconv.Itoa(b.Count)}
			})
		}
	}
}
