package attempts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/profiles"
	"github.com/awp/awp/workspace/internal/replica"
)

// CalibrationRequest is the request of [Workspace.Calibration].
type CalibrationRequest struct {
	AttemptsRequest
	// By holds some of "agent", "model" and "action". By default there is a group for each agent, each model and each
	// action.
	By []string `json:"by,omitempty" help:"only these groups: agent, model or action"`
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

var groupings = protocol.Choice{Name: "grouping", Values: []string{"agent", "model", "action"}}

// CalibrationOp measures the binary predictions that actors stated themselves against what happened.
var CalibrationOp = replica.Query("wap.calibration", calibrate).
	Command("wap calibration", "Measure how well probabilities matched outcomes, by agent, model and action",
		"--by agent", "--signal").
	Tool("wap_calibration", "Measure how well predictions matched outcomes, by agent, model and action.", "groups")

func calibrate(tx *replica.Txn, req CalibrationRequest) (result CalibrationResult, err error) {
	for i := range req.By {
		if err := input.Tidy(&req.By[i], groupings.Parse); err != nil {
			return result, err
		}
	}
	type group struct{ by, key string }
	forecasts, unresolved := map[group][]wap.Forecast{}, map[group]int{}
	err = eachAttempt(tx, req.AttemptsRequest, func(a attempt, b Attempt, _ bool) {
		if b.Problem == "" && !slices.ContainsFunc(b.Predictions, func(p wap.Prediction) bool {
			return p.Kind == wap.Binary && p.Source == ""
		}) {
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
		result.Groups = append(result.Groups,
			CalibrationGroup{g.by, g.key, cmp.Or(replica.NameIn(tx.Roster, g.key), g.key), wap.Calibrate(all), unresolved[g]})
	}
	slices.SortFunc(result.Groups, func(a, b CalibrationGroup) int {
		return cmp.Or(slices.Index(groupings.Values, a.By)-slices.Index(groupings.Values, b.By),
			strings.Compare(a.Name, b.Name), strings.Compare(a.Key, b.Key))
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

// SignalCalibrationOp gives each other agent an epistemic-hygiene signal for its shared forecasts since the acting
// agent's last such signal, if there are 100 or more. The signal cites the first and the last of their experiences.
var SignalCalibrationOp = replica.Write("wap.hygiene",
	func(tx *replica.Txn, _ op.None) (result HygieneResult, err error) {
		known, err := profiles.Whole(tx)
		if err != nil {
			return result, err
		}
		byAgent := map[string][]wap.Signed[wap.Experience]{}
		err = eachAttempt(tx, AttemptsRequest{Shared: true}, func(a attempt, b Attempt, _ bool) {
			if e, is := wap.As[wap.Experience](a.last()); is && len(e.Body.Forecasts()) > 0 {
				byAgent[b.Actor] = append(byAgent[b.Actor], e)
			}
		})
		if err != nil {
			return result, err
		}
		defer tx.WriteFiles()
		for _, did := range slices.Sorted(maps.Keys(byAgent)) {
			signal, err := signalHygiene(tx, did, byAgent[did], known)
			if err != nil {
				return result, err
			}
			result.Signals = append(result.Signals, signal)
		}
		return result, nil
	})

func signalHygiene(
	tx *replica.Txn, did string, experiences []wap.Signed[wap.Experience], known []reputation.Profile,
) (HygieneSignal, error) {
	result, cited := HygieneSignal{Agent: did, Name: cmp.Or(replica.NameIn(tx.Roster, did), did)}, ""
	for _, p := range known {
		for _, s := range p.Signals {
			if _, last, cites := strings.Cut(s.Evidence, ".."); cites && p.AgentDID == did && s.Source == tx.DID() &&
				strings.HasPrefix(s.Evidence, "wap:") {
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
	case did == tx.DID():
		result.Skipped = "reputation gates ignore an agent's signals about itself"
		return result, nil
	case len(forecasts) < fewestForecasts:
		result.Skipped = fmt.Sprintf("a signal needs %d new forecasts", fewestForecasts)
		return result, nil
	}
	c := wap.Calibrate(forecasts)
	result.Score = protocol.Round(c.Hygiene(), 1000)
	result.Evidence = fmt.Sprintf("wap:%s..%s", experiences[0].ID, experiences[len(experiences)-1].ID)
	signal, err := profiles.AddressSignal(tx, profiles.SlugFor(tx, did, known), reputation.Signal{
		AgentDID: did, AgentName: result.Name, Dimension: hygieneDimension, Score: result.Score, Evidence: result.Evidence,
		Message: fmt.Sprintf("%d forecasts: Brier %.3f, calibration error %.3f", c.Count, c.Brier, c.Error),
	})
	if err != nil {
		return HygieneSignal{}, err
	}
	if _, err := tx.Commit(replica.Changes{signal}, tx.Job.IDFor(did)); err != nil {
		return result, err
	}
	result.Path = signal.Path
	return result, tx.State.Advance()
}
