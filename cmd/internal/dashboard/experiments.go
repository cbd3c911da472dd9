package dashboard

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/awp/awp/experiment"
)

// societies are those in the workspace's folder of that name or, if it is a society itself, those beside it.
func (v *visit) societies() experiment.Manager {
	if _, err := os.Stat(filepath.Join(v.w.Root(), "society.json")); err == nil {
		return experiment.Manager{Dir: filepath.Dir(v.w.Root())}
	}
	return experiment.Manager{Dir: filepath.Join(v.w.Root(), "societies")}
}

type society struct {
	experiment.Society
	Runs    []experiment.Result
	Failure error
}

func societyList(v *visit) (view, error) {
	all, unreadable := v.societies().List()
	slices.Reverse(all)
	page := pageOf(v, "page", all, 8)
	shown := paged[society]{pager: page.pager}
	for _, s := range page.Items {
		runs, err := s.Results()
		slices.Reverse(runs)
		shown.Items = append(shown.Items, society{s, runs, err})
	}
	return view{template: "societies", Data: struct {
		Societies paged[society]
		Failure   error
	}{shown, unreadable}}, nil
}

// cycleCharts has a line for each run, which start together.
func cycleCharts(names []string, runs ...experiment.Result) (charts []*chart) {
	areJudged := !slices.ContainsFunc(runs, func(r experiment.Result) bool { return r.Scoring == "" })
	byCycle := axis{label: func(x float64) string { return strconv.Itoa(int(x)) }}
	for _, m := range []struct {
		title   string
		y       axis
		applies bool
		measure func(experiment.Cycle) float64
	}{
		{"Success rate", shares, true, func(c experiment.Cycle) float64 { return c.Metrics.SuccessRate }},
		{"Mean score of a task (model-judged; 0 if it has none)", scores, areJudged, meanJudgement},
		{"Tokens", counts, true, func(c experiment.Cycle) float64 { return float64(c.Metrics.TotalTokens) }},
		{"Anti-patterns detected", counts, true, func(c experiment.Cycle) float64 { return float64(len(c.Metrics.AntiPatternsDetected)) }},
	} {
		lines := make([]series, len(runs))
		for i, run := range runs {
			lines[i].Name = names[i]
			for n, value := range run.PerCycle(m.measure) {
				lines[i].values = append(lines[i].values, point{float64(n + 1), value})
			}
		}
		if c := lineChart(m.title+", by cycle", byCycle, m.y, lines...); c != nil && m.applies {
			charts = append(charts, c)
		}
	}
	return charts
}

func meanJudgement(c experiment.Cycle) (sum float64) {
	for _, t := range c.TasksExecuted {
		if t.Evaluation != nil && t.Evaluation.WeightedScore != nil {
			sum += *t.Evaluation.WeightedScore
		}
	}
	return sum / float64(max(len(c.TasksExecuted), 1))
}

func runPage(v *visit) (view, error) {
	run, err := v.societies().Result(v.r.PathValue("society"), v.r.PathValue("run"))
	return view{template: "run", Title: run.ExperimentID, Data: struct {
		Run    experiment.Result
		Charts []*chart
	}{run, cycleCharts([]string{""}, run)}}, err
}

func comparisonPage(v *visit) (view, error) {
	var runs [2]experiment.Result
	test, err := experiment.TestNamed(v.Param("test"))
	for i, side := range []string{"a", "b"} {
		id, run, _ := strings.Cut(v.Param(side), "/")
		var failure error
		runs[i], failure = v.societies().Result(id, run)
		err = cmp.Or(err, failure)
	}
	if err != nil {
		return view{}, err
	}
	return view{template: "comparison", Title: "Comparison", Data: struct {
		experiment.Comparison
		Charts []*chart
	}{experiment.Compare(runs[0], runs[1], test, 0.05), cycleCharts([]string{"A: " + runs[0].ManifestoID, "B: " + runs[1].ManifestoID}, runs[:]...)}}, nil
}
