package mcp

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/awp/awp/experiment"
	"github.com/awp/awp/workspace/table"
)

// societies are those of this folder, or else of the workspace's, if there is one.
func societies(w *ws) experiment.Manager {
	const folder = "societies"
	if _, err := os.Stat(folder); err != nil && w != nil {
		return experiment.Manager{Dir: filepath.Join(w.Root(), folder)}
	}
	return experiment.Manager{Dir: folder}
}

type inSociety struct {
	SocietyID string `json:"societyId"`
}

type inExperiment struct {
	inSociety
	ExperimentID string `json:"experimentId"`
}

type experimentSummary struct {
	ExperimentID       string    `json:"experimentId"`
	StartedAt          time.Time `json:"startedAt"`
	EndedAt            time.Time `json:"endedAt"`
	TotalCycles        int       `json:"totalCycles"`
	OverallSuccessRate float64   `json:"overallSuccessRate"`
	TotalTasks         int       `json:"totalTasks"`
	TotalTokens        int64     `json:"totalTokens"`
	CriteriaMetCount   int       `json:"criteriaMetCount"`
	CriteriaTotalCount int       `json:"criteriaTotalCount"`
	// CriteriaNotEvaluated are among the total, and neither met nor missed.
	CriteriaNotEvaluated int `json:"criteriaNotEvaluatedCount,omitempty"`
}

type experimentList struct {
	inSociety
	Experiments []experimentSummary `json:"experiments"`
}

func listExperiments(_ context.Context, w *ws, req inSociety) (experimentList, error) {
	list := experimentList{req, []experimentSummary{}}
	s, err := societies(w).Open(req.SocietyID)
	if err != nil {
		return list, err
	}
	results, err := s.Results()
	for _, r := range results {
		a := r.AggregateMetrics
		summary := experimentSummary{
			r.ExperimentID, r.StartedAt, r.EndedAt, r.TotalCycles, a.OverallSuccessRate, a.TotalTasks, a.TotalTokens,
			0, len(r.SuccessCriteriaResults), 0,
		}
		for _, c := range r.SuccessCriteriaResults {
			if c.Met {
				summary.CriteriaMetCount++
			} else if c.NotEvaluated != "" {
				summary.CriteriaNotEvaluated++
			}
		}
		list.Experiments = append(list.Experiments, summary)
	}
	return list, err
}

type showExperimentRequest struct {
	inExperiment
	CycleDetail bool `json:"cycleDetail,omitempty" jsonschema:"every task and tool call, which is long"`
}

type agentScore struct {
	Name         string  `json:"name"`
	OverallScore float64 `json:"overallScore"`
}

type cycleSummary struct {
	Cycle          int     `json:"cycle"`
	SuccessRate    float64 `json:"successRate"`
	TasksAttempted int     `json:"tasksAttempted"`
	TotalTokens    int64   `json:"totalTokens"`
	AntiPatterns   int     `json:"antiPatterns"`
}

// experimentView has fields that take the place of the result's.
type experimentView struct {
	experiment.Result
	SuccessCriteriaResults *struct{}                    `json:"successCriteriaResults,omitempty"`
	SuccessCriteria        []experiment.CriterionResult `json:"successCriteria"`
	FinalReputations       map[string]agentScore        `json:"finalReputations"`
	Cycles                 []experiment.Cycle           `json:"cycles,omitempty"`
	CycleSummary           []cycleSummary               `json:"cycleSummary,omitempty"`
}

func showExperiment(_ context.Context, w *ws, req showExperimentRequest) (experimentView, error) {
	r, err := societies(w).Result(req.SocietyID, req.ExperimentID)
	view := experimentView{Result: r, SuccessCriteria: r.SuccessCriteriaResults, FinalReputations: map[string]agentScore{}}
	for id, standing := range r.FinalReputations {
		view.FinalReputations[id] = agentScore{standing.AgentName, standing.OverallScore}
	}
	for _, c := range r.Cycles {
		if m := c.Metrics; req.CycleDetail {
			view.Cycles = append(view.Cycles, c)
		} else {
			view.CycleSummary = append(view.CycleSummary,
				cycleSummary{c.CycleNumber, m.SuccessRate, m.TasksAttempted, m.TotalTokens, len(m.AntiPatternsDetected)})
		}
	}
	return view, err
}

type compareRequest struct {
	SocietyA    string  `json:"societyA"`
	ExperimentA string  `json:"experimentA"`
	SocietyB    string  `json:"societyB"`
	ExperimentB string  `json:"experimentB"`
	Test        string  `json:"test,omitempty" jsonschema:"t-test or mann-whitney"`
	Alpha       float64 `json:"alpha,omitempty" jsonschema:"by default 0.05"`
}

func compareExperiments(_ context.Context, w *ws, req compareRequest) (experiment.Comparison, error) {
	a, err := societies(w).Result(req.SocietyA, req.ExperimentA)
	if err != nil {
		return experiment.Comparison{}, err
	}
	b, err := societies(w).Result(req.SocietyB, req.ExperimentB)
	if err != nil {
		return experiment.Comparison{}, err
	}
	test, err := experiment.TestNamed(req.Test)
	if err != nil {
		return experiment.Comparison{}, err
	} else if req.Alpha < 0 || req.Alpha >= 1 {
		return experiment.Comparison{}, invalidArguments(errors.New("alpha must be between 0 and 1"))
	}
	return experiment.Compare(a, b, test, cmp.Or(req.Alpha, 0.05)), nil
}

type metricRequest struct {
	inExperiment
	Metric string `json:"metric" jsonschema:"success-rate, total-tokens, tasks-attempted, tasks-succeeded, anti-patterns or avg-task-duration"`
}

type metricSeries struct {
	ExperimentID string           `json:"experimentId"`
	Metric       string           `json:"metric"`
	PerCycle     []float64        `json:"perCycle"`
	Stats        experiment.Stats `json:"stats"`
}

func byName(m experiment.Metrics) map[string]float64 {
	return map[string]float64{
		"success-rate": m.SuccessRate, "total-tokens": float64(m.TotalTokens), "tasks-attempted": float64(m.TasksAttempted),
		"tasks-succeeded": float64(m.TasksSucceeded), "anti-patterns": float64(len(m.AntiPatternsDetected)),
		"avg-task-duration": m.AvgTaskDurationMs,
	}
}

func experimentMetric(_ context.Context, w *ws, req metricRequest) (metricSeries, error) {
	if _, isKnown := byName(experiment.Metrics{})[req.Metric]; !isKnown {
		return metricSeries{}, invalidArguments(errors.New(
			"the metric must be success-rate, total-tokens, tasks-attempted, tasks-succeeded, anti-patterns or avg-task-duration"))
	}
	r, err := societies(w).Result(req.SocietyID, req.ExperimentID)
	values := r.PerCycle(func(c experiment.Cycle) float64 { return byName(c.Metrics)[req.Metric] })
	return metricSeries{r.ExperimentID, req.Metric, values, experiment.Describe(values)}, err
}

func experimentTools() []tool {
	all := []tool{
		define("experiment_list", "List a society's finished experiments.", table.Local, listExperiments),
		define("experiment_show", "Show an experiment's results.", table.Local, showExperiment),
		define("experiment_compare", "Test the differences between two experiments.", table.Local, compareExperiments),
		define("experiment_metrics", "Give one metric of an experiment, cycle by cycle.", table.Local, experimentMetric),
	}
	all[0].lists = []string{"experiments"}
	for i := range all {
		all[i].standalone = true
	}
	return all
}
