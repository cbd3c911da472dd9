package experimentcli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/experiment"
)

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func (l *lab) printResult(s experiment.Society, r experiment.Result) {
	total := r.AggregateMetrics
	l.c.Fields("Experiment", r.ExperimentID, "File", filepath.Join(s.Path, "metrics", r.ExperimentID+".json"),
		"Cycles", strconv.Itoa(r.TotalCycles),
		"Success rate", fmt.Sprintf("%s (%d of %d)",
			percent(total.OverallSuccessRate), total.TotalSuccesses, total.TotalTasks), "Tokens", fmt.Sprint(total.TotalTokens),
		"Models", strings.Join(r.Models, ", "))
	l.c.Line("")
	console.Listing(l.c, slices.Sorted(maps.Keys(r.FinalReputations)), "No agents.",
		"AGENT OVERALL RELIABILITY HYGIENE COORDINATION", func(id string) []string {
			row := []string{id, fmt.Sprintf("%.3f", r.FinalReputations[id].OverallScore)}
			for _, name := range []string{"reliability", "epistemic-hygiene", "coordination"} {
				row = append(row, fmt.Sprintf("%.3f", r.FinalReputations[id].Dimensions[name].Score))
			}
			return row
		})
	var criteria []string
	for _, c := range r.SuccessCriteriaResults {
		verdict := fmt.Sprintf("%s, at %.4g", map[bool]string{true: "met", false: "not met"}[c.Met], c.ActualValue)
		if c.NotEvaluated != "" {
			verdict = "not evaluated, as " + c.NotEvaluated
		}
		criteria = append(criteria, c.CriterionID+": "+verdict)
	}
	l.c.List("Success criteria:", criteria)
	l.c.List("Anti-patterns that were not evaluated:", r.AntiPatternsNotEvaluated)
	l.c.Body(r.Scoring)
}

func (l *lab) showCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show SOCIETY", Short: "Describe a society and its results", Args: cobra.ExactArgs(1),
		Example: "  awp experiment show manifesto-x-123",
		RunE: console.Action(func(_ context.Context, args []string) error {
			s, err := l.Open(args[0])
			if err != nil {
				return err
			}
			results, err := s.Results()
			return console.Respond(l.c, struct {
				experiment.Society
				Results []experiment.Result `json:"results"`
			}{s, append([]experiment.Result{}, results...)}, err, func() {
				l.c.Fields("Society", s.ID, "Manifesto", s.ManifestoID, "Status", string(s.Status),
					"Agents", strconv.Itoa(len(s.Agents)),
					"Cycles", strconv.Itoa(s.CurrentCycle), "Unfinished", s.UnfinishedRun)
				l.c.Line("")
				console.Listing(l.c, results, "No results yet; run awp experiment run first.", "EXPERIMENT CYCLES SUCCESS TOKENS",
					func(r experiment.Result) []string {
						return []string{
							r.ExperimentID, strconv.Itoa(r.TotalCycles), percent(r.AggregateMetrics.OverallSuccessRate),
							fmt.Sprint(r.AggregateMetrics.TotalTokens),
						}
					})
				if len(results) > 0 {
					l.c.Line("")
					l.printResult(s, results[len(results)-1])
				}
			})
		}),
	}
}

func (l *lab) resultNamed(name string) (experiment.Result, error) {
	society, id, isPair := strings.Cut(name, ":")
	if !isPair && strings.HasSuffix(strings.ToLower(name), ".json") {
		return experiment.ReadResult(name)
	}
	return l.Result(society, id)
}

type total struct {
	Metric string  `json:"metric"`
	A      float64 `json:"a"`
	B      float64 `json:"b"`
}

func totalsOf(a, b experiment.Result) (totals []total) {
	stability := func(r experiment.Result) float64 {
		var squares []float64
		for _, c := range r.Cycles {
			for _, change := range c.ReputationChanges {
				squares = append(squares, change.Delta*change.Delta)
			}
		}
		return max(0, 1-experiment.Describe(squares).Mean)
	}
	x, y := a.AggregateMetrics, b.AggregateMetrics
	return []total{
		{"Success Rate", x.OverallSuccessRate, y.OverallSuccessRate},
		{"Total Tasks", float64(x.TotalTasks), float64(y.TotalTasks)},
		{"Total Tokens", float64(x.TotalTokens), float64(y.TotalTokens)},
		{"Duration (ms)", x.TotalDurationMs, y.TotalDurationMs},
		{"Trust Stability", stability(a), stability(b)},
		{"Mean Reputation", experiment.Describe(a.FinalScores()).Mean, experiment.Describe(b.FinalScores()).Mean},
		{"Cycles", float64(a.TotalCycles), float64(b.TotalCycles)},
	}
}

func (l *lab) compareCommand() *cobra.Command {
	var filter, test string
	var statistical bool
	cmd := &cobra.Command{
		Use: "compare A B", Short: "Compare two results, each a SOCIETY, a SOCIETY:EXPERIMENT or a .json file",
		Args:    cobra.ExactArgs(2),
		Example: "  awp experiment compare manifesto-x-123 manifesto-y-456 --statistical",
		RunE: console.Action(func(_ context.Context, args []string) error {
			a, err := l.resultNamed(args[0])
			if err != nil {
				return err
			}
			b, err := l.resultNamed(args[1])
			if err != nil {
				return err
			}
			method, err := experiment.TestNamed(test)
			if err != nil {
				return err
			}
			isOut := func(metric string) bool {
				return !strings.Contains(strings.ToLower(metric), strings.ToLower(strings.ReplaceAll(filter, "-", " "))) &&
					!strings.Contains(strings.ToLower(metric), strings.ToLower(filter))
			}
			result := struct {
				Totals     []total                `json:"totals"`
				Comparison *experiment.Comparison `json:"comparison,omitempty"`
			}{Totals: slices.DeleteFunc(totalsOf(a, b), func(t total) bool { return isOut(t.Metric) })}
			if statistical || min(a.TotalCycles, b.TotalCycles) >= 3 {
				result.Comparison = new(experiment.Compare(a, b, method, 0.05))
			}
			tested := slices.DeleteFunc(slices.Clone(cmp.Or(result.Comparison, new(experiment.Comparison)).Metrics),
				func(m experiment.MetricComparison) bool { return isOut(m.Metric) })
			if result.Comparison != nil {
				result.Comparison.Metrics = tested
			}
			if len(result.Totals)+len(tested) == 0 {
				return console.Invalid(fmt.Errorf("no metric matches %q; try success, tokens, trust or reputation", filter))
			}
			return console.Respond(l.c, result, nil, func() {
				l.c.Fields("A", captionOf(a), "B", captionOf(b))
				l.c.Line("")
				console.Listing(l.c, result.Totals, "", "METRIC A B", func(t total) []string {
					return []string{t.Metric, figure(t.A), figure(t.B)}
				})
				if len(tested) > 0 {
					l.printTests(tested, result.Comparison)
				}
			})
		}),
	}
	cmd.Flags().StringVar(&filter, "metric", "", "only the metrics whose names have this `TEXT`")
	cmd.Flags().BoolVar(&statistical, "statistical", false, "test the differences even with fewer than 3 cycles")
	cmd.Flags().StringVar(&test, "test", "t-test", "t-test or mann-whitney")
	return cmd
}

func captionOf(r experiment.Result) string {
	return r.ExperimentID + " (" + strings.Join(append([]string{r.ManifestoID}, r.Models...), ", ") + ")"
}

func figure(value float64) string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.4f", value), "0"), ".")
}

func (l *lab) printTests(tested []experiment.MetricComparison, c *experiment.Comparison) {
	l.c.Line("")
	l.c.Heading(tested[0].Test.TestName + ", at significance level 0.05, with no correction for making five comparisons")
	console.Listing(l.c, tested, "", "METRIC A B P EFFECT", func(m experiment.MetricComparison) []string {
		row := []string{m.Metric, figure(m.A.Mean), figure(m.B.Mean), fmt.Sprintf("%.4f", m.Test.PValue), m.Test.EffectLabel}
		if m.Test.Undefined != "" {
			row[3], row[4] = "", "undefined, as "+m.Test.Undefined
		} else if m.Test.Significant {
			row[4] += ", significant"
		}
		return row
	})
	l.c.Line("Winner: %s, by %d significant differences to %d.",
		c.Summary.Winner, max(c.Summary.WinCount.A, c.Summary.WinCount.B), min(c.Summary.WinCount.A, c.Summary.WinCount.B))
	if slices.ContainsFunc(tested, func(m experiment.MetricComparison) bool {
		return m.Test.Undefined != "" && m.A.Mean != m.B.Mean
	}) {
		l.c.Line("This count leaves out a difference that this test cannot evaluate; try --test mann-whitney.")
	}
}
