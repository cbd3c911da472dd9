package experiment

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/awp/awp/internal/lazy"
)

// A metric is a number for a run's first cycles, or for one of them.
type metric struct {
	// of measures the cycles from one index up to another.
	of func(r Result, from, to int) float64
	// isCeiling is set if its threshold is the most that it may be.
	isCeiling bool
}

func movements(cycles []Cycle) (sizes []float64) {
	for _, c := range cycles {
		for _, change := range c.ReputationChanges {
			sizes = append(sizes, math.Abs(change.Delta))
		}
	}
	return sizes
}

var (
	successRate = metric{of: func(r Result, from, to int) float64 { return aggregate(r.Cycles[from:to]).OverallSuccessRate }}
	metrics     = map[string]metric{
		"success-rate": successRate, "goal-completion-rate": successRate,
		"trust-stability": {of: func(r Result, from, to int) float64 {
			if sizes := movements(r.Cycles[from:to]); len(r.Cycles) >= 2 && len(sizes) > 0 {
				return max(0, 1-stat.PopVariance(sizes, nil))
			}
			return 1
		}},
		"tasks-completed per cycle": {of: func(r Result, from, to int) float64 {
			return float64(aggregate(r.Cycles[from:to]).TotalSuccesses) / float64(to-from)
		}},
		"avg(task-completion-time)": {isCeiling: true, of: func(r Result, from, to int) float64 {
			a := aggregate(r.Cycles[from:to])
			return ratio(a.TotalDurationMs, float64(a.TotalTasks))
		}},
		"gini-coefficient(task-distribution)": {isCeiling: true, of: gini},
	}
	averagePattern = lazy.Regexp(`^avg\((reliability|epistemic-hygiene|coordination)\)( across agents)?$`)
)

func gini(r Result, from, to int) float64 {
	loads, apart := map[string]float64{}, 0.0
	for _, c := range r.Cycles[from:to] {
		for _, t := range c.TasksExecuted {
			loads[t.AgentID]++
		}
	}
	for a := range r.FinalReputations {
		for b := range r.FinalReputations {
			apart += math.Abs(loads[a] - loads[b])
		}
	}
	return ratio(apart, float64(2*len(r.FinalReputations)*aggregate(r.Cycles[from:to]).TotalTasks))
}

// averageOf measures a dimension at the end of the cycles, by taking the later changes back.
func averageOf(dimension string) metric {
	return metric{of: func(r Result, _, to int) (sum float64) {
		for _, id := range slices.Sorted(maps.Keys(r.FinalReputations)) {
			sum += r.FinalReputations[id].Dimensions[dimension].Score
		}
		for _, c := range r.Cycles[to:] {
			for _, change := range c.ReputationChanges {
				if change.Dimension == dimension {
					sum -= change.Delta
				}
			}
		}
		return ratio(sum, float64(len(r.FinalReputations)))
	}}
}

// measure knows a criterion by its metric's text, or else by its id.
func (c Criterion) measure() (metric, bool) {
	for _, name := range []string{c.Metric, c.ID} {
		name = strings.Join(strings.Fields(strings.ToLower(name)), " ")
		if match := averagePattern().FindStringSubmatch(name); match != nil {
			return averageOf(match[1]), true
		} else if m, isKnown := metrics[name]; isKnown {
			return m, true
		}
	}
	return metric{}, false
}

// judge goes by the threshold or, without one, by the slope over the cycles.
func (c Criterion) judge(r Result) CriterionResult {
	result := CriterionResult{CriterionID: c.ID, Threshold: *cmp.Or(c.Threshold, new(0.0))}
	m, isKnown := c.measure()
	direction := strings.ToLower(c.Direction)
	switch {
	case !isKnown:
		result.NotEvaluated = "awp has no measure of its metric"
	case c.Threshold != nil:
		result.ActualValue = m.of(r, 0, len(r.Cycles))
		result.Met = m.isCeiling && result.ActualValue <= result.Threshold || !m.isCeiling && result.ActualValue >= result.Threshold
	case !slices.Contains([]string{"increasing", "decreasing", "stable"}, direction):
		result.NotEvaluated = "it has neither a threshold nor a direction"
	case len(r.Cycles) < 2:
		result.NotEvaluated = "a direction takes two cycles"
	default:
		xs, ys := make([]float64, len(r.Cycles)), make([]float64, len(r.Cycles))
		for i := range xs {
			xs[i], ys[i] = float64(i), m.of(r, i, i+1)
		}
		_, slope := stat.LinearRegression(xs, ys, nil, false)
		const noise, steady = 1e-9, 0.05
		result.ActualValue = slope
		result.Met = map[string]bool{"increasing": slope > noise, "decreasing": slope < -noise, "stable": math.Abs(slope) <= steady*math.Abs(stat.Mean(ys, nil))+noise}[direction]
	}
	return result
}
