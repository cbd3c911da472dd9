package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/wap"
)

// CalibrationRequest is the request of [Workspace.Calibration].
type CalibrationRequest struct {
	AttemptsRequest
	// By holds some of "agent", "model" and "action". By default there is a group for each agent, each model and each action.
	By []string `json:"by,omitempty"`
}

// CalibrationGroup is the calibration of one agent, model or action.
type CalibrationGroup struct {
	By string `json:"by"`
	// Key is an agent's DID, or else the same as Name.
	Key  string `json:"key"`
	Name string `json:"name"`
	wap.Calibration
	// Unresolved counts its attempts that are open, redacted or without an observed value, which could hide failures.
	Unresolved int `json:"unresolved"`
}

// CalibrationResult is its result.
type CalibrationResult struct {
	Groups []CalibrationGroup `json:"groups"`
}

var (
	groupings            = protocol.Choice{Name: "grouping", Values: []string{"agent", "model", "action"}}
	calibrationOperation = query("wap.calibration", (*desk).calibration)
)

// Calibration measures the binary predictions that actors stated themselves against what happened.
func (w *Workspace) Calibration(ctx context.Context, req CalibrationRequest) (CalibrationResult, error) {
	return calibrationOperation.call(ctx, w, req)
}

func (d *desk) calibration(req CalibrationRequest) (result CalibrationResult, err error) {
	for i := range req.By {
		if err := tidy(&req.By[i], groupings.Parse); err != nil {
			return result, err
		}
	}
	type group struct{ by, key string }
	forecasts, unresolved := map[group][]wap.Forecast{}, map[group]int{}
	err = d.attempts(req.AttemptsRequest, func(a attempt, b Attempt, _ bool) {
		if b.Problem == "" && !slices.ContainsFunc(b.Predictions, func(p wap.Prediction) bool { return p.Kind == wap.Binary && p.Source == "" }) {
			return
		}
		e, _ := wap.As[wap.Experience](a.last())
		for _, g := range []group{{"agent", b.Actor}, {"model", b.Model}, {"action", b.Action}} {
			if g.key != "" && (len(req.By) == 0 || slices.Contains(req.By, g.by)) {
				if forecasts[g] = append(forecasts[g], e.Body.Forecasts()...); len(e.Body.Forecasts()) == 0 {
					unresolved[g]++
				}
			}
		}
	})
	for g, all := range forecasts {
		result.Groups = append(result.Groups, CalibrationGroup{g.by, g.key, cmp.Or(nameIn(d.roster, g.key), g.key), wap.Calibrate(all), unresolved[g]})
	}
	slices.SortFunc(result.Groups, func(a, b CalibrationGroup) int {
		return cmp.Or(slices.Index(groupings.Values, a.By)-slices.Index(groupings.Values, b.By), strings.Compare(a.Name, b.Name), strings.Compare(a.Key, b.Key))
	})
	return result, err
}

// fewestForecasts is how many one signal rests on, at least. With fewer, chance would decide it.
const fewestForecasts = 100

// HygieneResult is the result of [Workspace.SignalCalibration].
type HygieneResult struct {
	Signals []HygieneSignal `json:"signals"`
}

// HygieneSignal is what came of one agent's forecasts.
type HygieneSignal struct {
	Agent string `json:"agent"`
	Name  string `json:"name"`
	// Forecasts counts those that no earlier signal of the acting agent's rests on.
	Forecasts int `json:"forecasts"`
	// Skipped says why there is no signal. Otherwise Path is the profile's.
	Skipped  string  `json:"skipped,omitempty"`
	Path     string  `json:"path,omitempty"`
	Score    float64 `json:"score"`
	Evidence string  `json:"evidence,omitempty"`
}

const hygieneDimension = "epistemic-hygiene"

var hygieneOperation = query("wap.hygiene", func(d *desk, _ none) (result HygieneResult, err error) {
	known, err := d.wholeProfiles()
	byAgent := map[string][]wap.Signed[wap.Experience]{}
	err = cmp.Or(err, d.attempts(AttemptsRequest{Shared: true}, func(a attempt, b Attempt, _ bool) {
		if e, is := wap.As[wap.Experience](a.last()); is && len(e.Body.Forecasts()) > 0 {
			byAgent[b.Actor] = append(byAgent[b.Actor], e)
		}
	}))
	for _, did := range slices.Sorted(maps.Keys(byAgent)) {
		if err == nil {
			var signal HygieneSignal
			signal, err = d.signalHygiene(did, byAgent[did], known)
			result.Signals = append(result.Signals, signal)
		}
	}
	findings, writeErr := d.directory.Write()
	d.warnUnwritten(findings, writeErr)
	return result, err
})

// SignalCalibration gives each other agent an epistemic-hygiene signal for its shared forecasts since the acting
// agent's last such signal, if there are 100 or more. The signal cites the first and the last of their experiences.
func (w *Workspace) SignalCalibration(ctx context.Context) (HygieneResult, error) {
	return hygieneOperation.call(ctx, w, none{})
}

func (d *desk) signalHygiene(did string, experiences []wap.Signed[wap.Experience], known []reputation.Profile) (HygieneSignal, error) {
	result, cited := HygieneSignal{Agent: did, Name: cmp.Or(nameIn(d.roster, did), did)}, ""
	for _, p := range known {
		for _, s := range p.Signals {
			if _, last, cites := strings.Cut(s.Evidence, ".."); cites && p.AgentDID == did && s.Source == d.did() && strings.HasPrefix(s.Evidence, "wap:") {
				cited = max(cited, last)
			}
		}
	}
	experiences = slices.DeleteFunc(experiences, func(e wap.Signed[wap.Experience]) bool { return e.ID <= cited })
	slices.SortFunc(experiences, func(a, b wap.Signed[wap.Experience]) int { return strings.Compare(a.ID, b.ID) })
	var forecasts []wap.Forecast
	for _, e := range experiences {
		forecasts = append(forecasts, e.Body.Forecasts()...)
	}
	switch result.Forecasts = len(forecasts); {
	case did == d.did():
		result.Skipped = "gates ignore an agent's signals about itself"
		return result, nil
	case len(forecasts) < fewestForecasts:
		result.Skipped = fmt.Sprintf("a signal needs %d new forecasts", fewestForecasts)
		return result, nil
	}
	c := wap.Calibrate(forecasts)
	result.Score, result.Evidence = protocol.Round(c.Hygiene(), 1000), fmt.Sprintf("wap:%s..%s", experiences[0].ID, experiences[len(experiences)-1].ID)
	signal, err := d.address(d.profileSlug(did, known), reputation.Signal{
		AgentDID: did, AgentName: result.Name, Dimension: hygieneDimension, Score: result.Score, Evidence: result.Evidence,
		Message: fmt.Sprintf("%d forecasts: Brier %.3f, calibration error %.3f", c.Count, c.Brier, c.Error),
	})
	if result.Path = signal.Path; err == nil {
		_, err = d.commit(changes{signal}, d.idFor(did))
	}
	return result, cmp.Or(err, d.state.Advance())
}

// profileSlug returns that of an agent's profile, or names a new one after its folder or, failing that, its DID.
func (d *desk) profileSlug(did string, known []reputation.Profile) string {
	if i := slices.IndexFunc(known, func(p reputation.Profile) bool { return p.AgentDID == did }); i >= 0 {
		return known[i].Slug
	}
	key, _ := keys.ParseDID(did)
	slug := d.slugOf(key)
	if protocol.CheckSlug("", slug) != nil || slices.ContainsFunc(known, func(p reputation.Profile) bool { return p.Slug == slug }) {
		slug = "agent-" + journal.Hash(blake3.Sum256([]byte(did))).Short()
	}
	return slug
}
