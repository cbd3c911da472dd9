package dashboard

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace"
)

type attempt struct {
	workspace.Attempt
	forecasts []wap.Forecast
}

// Who is its actor's name.
func (a *attempt) Who() string { return cmp.Or(a.Agent, shortened(a.Actor)) }

// Verdict says whether what it took to be likelier happened: "right", "wrong" or, if that cannot be said, "".
func (a *attempt) Verdict() (verdict string) {
	for _, f := range a.forecasts {
		if f.Probability != 0.5 && f.Probability > 0.5 != f.Happened {
			return "wrong"
		} else if f.Probability != 0.5 {
			verdict = "right"
		}
	}
	return verdict
}

// sequenceKey tells apart two agents' sequences of one name.
func (a *attempt) sequenceKey() string {
	if a.Sequence == "" {
		return ""
	}
	return a.Actor + " " + a.Sequence
}

func latestAttemptFirst(a, b *attempt) int {
	return cmp.Or(strings.Compare(b.ID, a.ID), strings.Compare(a.Path, b.Path))
}

// record is what the attempts add up to. The keys of byActor and of calibrations are DIDs, and "" for them all.
type record struct {
	byActor, bySequence map[string][]*attempt
	calibrations        map[string]wap.Calibration
	// sequences are their keys, the latest first.
	sequences []string
}

func recordOf(attempts []*attempt) record {
	r := record{
		byActor: groupBy(attempts, func(a *attempt) string { return a.Actor }), bySequence: groupBy(attempts, (*attempt).sequenceKey),
		calibrations: map[string]wap.Calibration{},
	}
	r.byActor[""] = attempts
	for actor, own := range r.byActor {
		var forecasts []wap.Forecast
		for _, a := range own {
			forecasts = append(forecasts, a.forecasts...)
		}
		r.calibrations[actor] = wap.Calibrate(forecasts)
	}
	for _, a := range attempts {
		if a.Sequence != "" && r.bySequence[a.sequenceKey()][0] == a {
			r.sequences = append(r.sequences, a.sequenceKey())
		}
	}
	return r
}

type sequence struct {
	Key, Name, Who string
	Count          int
	// Steps are its last attempts, in the order that they were made.
	Steps []*attempt
}

func experiencePage(v *visit) (view, error) {
	actor := v.Param("agent")
	chosen, tabs := v.byActor[actor], []tab{{"everyone", v.With("agent", ""), len(v.attempts.sorted), actor == ""}}
	actors := slices.SortedFunc(maps.Keys(v.byActor), func(a, b string) int { return cmp.Or(len(v.byActor[b])-len(v.byActor[a]), cmp.Compare(a, b)) })
	for _, did := range actors[min(1, len(actors)):min(len(actors), 13)] {
		tabs = append(tabs, tab{v.byActor[did][0].Who(), v.With("agent", did), len(v.byActor[did]), actor == did})
	}
	if name := v.Param("sequence"); name != "" {
		chosen = v.bySequence[name]
	}
	names := pageOf(v, "sequences", slices.DeleteFunc(slices.Clone(v.sequences), func(key string) bool {
		return actor != "" && !strings.HasPrefix(key, actor+" ")
	}), 6)
	sequences := paged[sequence]{pager: names.pager}
	for _, name := range names.Items {
		steps := slices.Clone(v.bySequence[name][:min(len(v.bySequence[name]), 8)])
		slices.Reverse(steps)
		sequences.Items = append(sequences.Items, sequence{name, steps[0].Sequence, steps[0].Who(), len(v.bySequence[name]), steps})
	}
	return view{template: "experiences", Data: struct {
		Tabs        []tab
		Calibration wap.Calibration
		Diagram     *chart
		Sequences   paged[sequence]
		Attempts    paged[*attempt]
	}{tabs, v.calibrations[actor], reliabilityDiagram(v.calibrations[actor]), sequences, pageOf(v, "page", chosen, 20)}}, nil
}
