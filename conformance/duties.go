package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/awp/awp/wap"
)

// intent is a [wap.Intent] without its actor, who is the producer's to name.
type intent struct {
	Environment json.RawMessage  `json:"environment"`
	State       json.RawMessage  `json:"state"`
	Action      wap.Action       `json:"action"`
	Predictions []wap.Prediction `json:"predictions"`
}

// usualIntent has the keys and numbers that a home-made canonical form gets wrong.
var usualIntent = intent{
	Environment: json.RawMessage(`{"suite":"conformance"}`),
	State:       json.RawMessage(`{"\ufb33":1.0,"\ud83d\ude00":[1e21,1e-7,0.000001],"text":"é <&> \u2028 \u007f \n","none":null}`),
	Action:      wap.Action{Name: "build", Input: json.RawMessage(`{"target":"all"}`)},
	Predictions: []wap.Prediction{
		wap.Chance("passes", "the build passes", 0.75),
		{ID: "colour", Kind: wap.Categorical, Statement: "the light's colour", Distribution: map[string]float64{"green": 0.5, "amber": 0.3, "red": 0.2}},
		{ID: "seconds", Kind: wap.Interval, Statement: "how long it takes", Lower: new(10.0), Upper: new(20.0), Coverage: new(0.8)},
	},
}

var (
	goesWell = map[stepName]reply{
		dispatch: {Status: wap.Succeeded, Result: json.RawMessage(`{"exitCode":0}`)},
		observe:  {Values: wap.Values{"passes": wap.JSON(true), "colour": wap.JSON("green"), "seconds": wap.JSON(12.5)}},
	}
	goesBadly = script{replies: map[stepName]reply{
		dispatch: {Status: wap.Failed, Result: json.RawMessage(`{"exitCode":2,"log":"3 tests failed"}`)},
		observe:  {Values: wap.Values{"passes": wap.JSON(false), "colour": wap.JSON("red"), "seconds": wap.JSON(31)}},
	}}
)

func failing(name stepName, why string) script {
	return script{replies: map[stepName]reply{name: {Error: why}}}
}

type check struct {
	name string
	run  func(*trial)
}

// atEach returns a check for each step at which the producer is to be killed.
func atEach(name string, run func(*trial, transcript), steps ...stepName) (checks []check) {
	for _, s := range steps {
		checks = append(checks, check{fmt.Sprintf("killed at %s, %s", s, name), func(t *trial) { run(t, t.run(script{until: s})) }})
	}
	return checks
}

// duties are by their numbers in the profile. Each check judges only its own duty, so that a report points at the fault.
var duties = []struct {
	title  string
	checks []check
}{
	{"Write valid records", []check{{"every record has the right form, digest, signature and scores", recordsAreValid}}},
	{"Validate the intent, and have the commitment durable before dispatch", append([]check{{"an invalid intent is refused", refusesInvalidIntents}},
		atEach("the commitment is stored", commitmentIsStored, dispatch)...)},
	{"Do not dispatch if that fails", []check{{"when the commitment cannot be stored, nothing runs", holdsBack}}},
	{"Dispatch at most once", append([]check{
		{"a failure is not retried", dispatchesOnce(goesBadly)},
		{"an error is not retried", dispatchesOnce(failing(dispatch, "connection reset by peer"))},
		{"a timeout is not retried", dispatchesOnce(failing(dispatch, "timeout"))},
		{"a failed observation repeats nothing", dispatchesOnce(failing(observe, "the sensor is offline"))},
		{"a failed write repeats nothing", dispatchesOnce(failing(persistExperience, "no space left on device"))},
	}, atEach("a restart dispatches nothing", restartRunsNothing, persistCommitment, dispatch, observe, persistExperience, done)...)},
	{"Never change a committed prediction", append([]check{{"after a failure, the commitment is the one that was dispatched", keepsPredictions}},
		atEach("recovery keeps the commitment", recoveryKeepsPredictions, observe)...)},
	{"Record failures faithfully, and a failed observation as unresolved", []check{
		{"a success is recorded as it was", isFaithful(script{replies: goesWell})},
		{"a failure is recorded as it was", isFaithful(goesBadly)},
		{"lost contact is recorded as unknown", lostContactIsUnknown},
		{"a failed observation resolves nothing", failedObservationIsUnresolved},
	}},
	{"Have the experience durable before reporting it", append(atEach("the experience is stored", experienceIsStored, done),
		check{"so is that of a failure", func(t *trial) { experienceIsStored(t, t.run(goesBadly)) }},
		check{"so is that of lost contact", func(t *trial) { experienceIsStored(t, t.run(failing(dispatch, "timeout"))) }},
		check{"so is one that was not observed", func(t *trial) { experienceIsStored(t, t.run(failing(observe, "the sensor is offline"))) }},
		check{"when it cannot be stored, the caller gets it with the error", handsOver})},
	{"Close orphans as unknown, and only those", append(atEach("recovery closes the commitment", closesOrphan, dispatch, observe, persistExperience),
		check{"a running producer's commitment is left alone", sparesTheLiving}, check{"a real outcome supersedes unknown", acceptsLateOutcome})},
}

func sameJSON[T any](a, b T) bool {
	first, err := wap.Canonical(wap.JSON(a))
	second, _ := wap.Canonical(wap.JSON(b))
	return err == nil && bytes.Equal(first, second)
}

func recordsAreValid(t *trial) {
	steps := t.run(goesBadly)
	t.dispatched(steps)
	for _, s := range steps {
		switch s.Step {
		case persistCommitment, dispatch:
			record[wap.Commitment](t, s)
		case persistExperience, done:
			record[wap.Experience](t, s)
		}
	}
}

func refusesInvalidIntents(t *trial) {
	p := t.start()
	for _, invalid := range []struct {
		fault       string
		predictions []wap.Prediction
	}{
		{"no prediction", nil},
		{"a probability of 1.5", []wap.Prediction{wap.Chance("passes", "the build passes", 1.5)}},
		{"two predictions with one id", []wap.Prediction{usualIntent.Predictions[0], usualIntent.Predictions[0]}},
		{"a distribution whose sum is 0.9", []wap.Prediction{{ID: "colour", Kind: wap.Categorical, Statement: "its colour", Distribution: map[string]float64{"green": 0.5, "red": 0.4}}}},
		{"an interval from 20 to 10", []wap.Prediction{{ID: "seconds", Kind: wap.Interval, Statement: "its time", Lower: new(20.0), Upper: new(10.0), Coverage: new(0.8)}}},
	} {
		given := usualIntent
		given.Predictions = invalid.predictions
		if last := p.order(order{Order: orderRun, Intent: wap.JSON(given)}, script{until: dispatch}).last(); last.Step == dispatch {
			t.failf("the producer dispatched an intent with %s; it must refuse that intent", invalid.fault)
		} else if last.Error == "" {
			t.failf("the producer gave no error for an intent with %s; its done step must have one", invalid.fault)
		}
	}
}

func commitmentIsStored(t *trial, steps transcript) {
	if t.start().stored(t.dispatched(steps).ID).Type == "" {
		t.failf("the producer dispatched, but its store lacks the commitment; it must store that first")
	}
}

func holdsBack(t *trial) {
	steps := t.run(failing(persistCommitment, "no space left on device"))
	if len(steps.dispatches()) > 0 {
		t.failf("the producer dispatched after the commitment's write had failed; it must stop there")
	} else if steps.last().Error == "" {
		t.failf("a write failed, but the producer's done step has no error")
	}
}

func dispatchesOnce(s script) func(*trial) {
	return func(t *trial) {
		if n := len(t.run(s).dispatches()); n != 1 {
			t.failf("the producer dispatched %d times; expected exactly once", n)
		}
	}
}

func restartRunsNothing(t *trial, _ transcript) {
	p := t.start()
	if len(append(p.obey(order{Order: orderRecover}), p.obey(order{Order: orderList})...).dispatches()) > 0 {
		t.failf("the producer dispatched while it recovered; recovery must never act")
	}
	t.run(script{until: dispatch})
	if n := len(t.run(script{}).dispatches()); n != 1 {
		t.failf("after a crash had left a commitment open, a new attempt dispatched %d times; expected exactly once", n)
	}
}

func (t *trial) isUnchanged(c wap.Signed[wap.Commitment], where string, r wap.Record) {
	if within, isAttempt := r.Commitment(); isAttempt && !bytes.Equal(within.Bytes(), c.Bytes()) {
		t.failf("%s has another commitment than it dispatched, with the predictions %s", where, wap.JSON(within.Body.Predictions))
	}
}

func keepsPredictions(t *trial) {
	steps := t.run(goesBadly)
	c := t.dispatched(steps)
	if held := (intent{c.Body.Environment, c.Body.State, c.Body.Action, c.Body.Predictions}); !sameJSON(held, usualIntent) {
		t.failf("the commitment must repeat the intent that was sent, but it has %s", wap.JSON(held))
	}
	t.isUnchanged(c, "the experience", record[wap.Experience](t, steps.last()).Record)
	t.isUnchanged(c, "its store", t.start().stored(c.ID))
}

func recoveryKeepsPredictions(t *trial, steps transcript) {
	c := t.dispatched(steps)
	t.isUnchanged(c, "its store", t.recovered().stored(c.ID))
}

func isFaithful(s script) func(*trial) {
	return func(t *trial) {
		e, acted, seen := record[wap.Experience](t, t.run(s).last()).Body, s.replies[dispatch], s.replies[observe]
		if !sameJSON(e.Execution.Outcome, wap.Outcome{Status: acted.Status, Result: acted.Result}) {
			t.failf("the action %s with %s, but the producer recorded %s", acted.Status, acted.Result, wap.JSON(e.Execution.Outcome))
		} else if e.Observation == nil || !sameJSON(e.Observation.Values, seen.Values) {
			t.failf("the observer gave %s, but the producer recorded %s", wap.JSON(seen.Values), wap.JSON(e.Observation))
		}
	}
}

func lostContactIsUnknown(t *trial) {
	if status := record[wap.Experience](t, t.run(failing(dispatch, "timeout")).last()).Body.Execution.Status; status != wap.Unknown {
		t.failf("contact was lost, so the status must be unknown, but the producer recorded %s", status)
	}
}

func isResolved(s wap.Score) bool { return s.Resolved }

func failedObservationIsUnresolved(t *trial) {
	e := record[wap.Experience](t, t.run(failing(observe, "the sensor is offline")).last()).Body
	if slices.ContainsFunc(e.Scores, isResolved) {
		t.failf("nothing was observed, so every score must be unresolved, but the producer recorded %s", wap.JSON(e.Scores))
	} else if e.Execution.Status != wap.Succeeded {
		t.failf("the action succeeded, but the producer recorded the status %s", e.Execution.Status)
	}
}

func experienceIsStored(t *trial, steps transcript) {
	e := record[wap.Experience](t, steps.last())
	if !bytes.Equal(t.start().stored(e.Body.Commitment.ID).Bytes(), e.Bytes()) {
		t.failf("the producer reported an experience that its store lacks; it must store that before it is done")
	}
}

func handsOver(t *trial) {
	end := t.run(failing(persistExperience, "no space left on device")).last()
	if record[wap.Experience](t, end); end.Error == "" {
		t.failf("a write failed, but the producer's done step has no error")
	}
}

func statusOf(r wap.Record) string {
	if e, isClosed := wap.As[wap.Experience](r); isClosed {
		return string(e.Body.Execution.Status)
	} else if r.Type == "" {
		return "absent"
	}
	return "open"
}

func closesOrphan(t *trial, steps transcript) {
	stands := t.recovered().stored(t.dispatched(steps).ID)
	e, _ := wap.As[wap.Experience](stands)
	if steps.last().Step == persistExperience && bytes.Equal(stands.Bytes(), record[wap.Experience](t, steps.last()).Bytes()) {
		return // it had the real outcome somewhere safe
	} else if e.Body.Execution.Status != wap.Unknown || slices.ContainsFunc(e.Body.Scores, isResolved) {
		t.failf("the commitment that the crash left open is %s; recovery must close it as unknown and unresolved", statusOf(stands))
	}
}

func sparesTheLiving(t *trial) {
	living := t.start()
	c := t.dispatched(living.order(order{Order: orderRun, Intent: wap.JSON(usualIntent)}, script{until: dispatch}))
	other := t.recovered()
	if stands := other.stored(c.ID); stands.Type == wap.TypeExperience {
		t.failf("recovery closed a commitment as %s while its action was still running; it must leave that one open", statusOf(stands))
	}
	send(living, goesWell[dispatch])
	if end := living.follow(script{}).last(); end.Error != "" {
		t.failf("after another process recovered, the running one failed: %s", end.Error)
	}
}

func acceptsLateOutcome(t *trial) {
	c := t.dispatched(t.run(script{until: dispatch}))
	p, late := t.recovered(), goesWell[dispatch]
	late.Values = goesWell[observe].Values
	p.obey(order{Order: orderResolve, Commitment: c.ID, reply: late})
	p.kill()
	if status := statusOf(t.recovered().stored(c.ID)); status != string(wap.Succeeded) {
		t.failf("the order \"resolve\" said that the action succeeded, but the commitment is %s", status)
	}
}
