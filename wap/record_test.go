package wap_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/awp/awp/internal/sampletest"
	"github.com/awp/awp/wap"
)

var actorKey, witnessKey = ed25519.NewKeyFromSeed(make([]byte, 32)), ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, 32))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func keep[T wap.Body](context.Context, wap.Signed[T]) error { return nil }

// fullAttempt has every field that a record can.
func fullAttempt() wap.Attempt {
	return wap.Attempt{
		Intent: wap.Intent{
			Actor: wap.Actor{Model: "m"}, Environment: wap.JSON("ci"), State: json.RawMessage(`{"files":[1,true,null]}`), Task: "task:p/t",
			Action: wap.Action{Name: "build", Input: wap.JSON("all")}, Sequence: &wap.Link{ID: "s", Previous: "sha256:" + strings.Repeat("0", 64)},
			Predictions: []wap.Prediction{
				wap.Chance("passes", "it passes", 0.75),
				{ID: "colour", Kind: wap.Categorical, Statement: "its colour", Distribution: map[string]float64{"green": 0.5, "amber": 0.3, "red": 0.2}},
				{ID: "seconds", Kind: wap.Interval, Statement: "its time", Lower: new(10.0), Upper: new(20.0), Coverage: new(0.75)},
				wap.Chance("quiet", "nobody is paged", 0.5),
			},
		},
		Key: actorKey, PersistCommitment: keep[wap.Commitment], PersistExperience: keep[wap.Experience],
		Witness: func(_ context.Context, c wap.Signed[wap.Commitment]) ([]wap.Signed[wap.Receipt], error) {
			receipt, err := wap.Sign(wap.Receipt{Commitment: c.Integrity.Digest, WitnessedAt: c.Body.CommittedAt}, witnessKey)
			return []wap.Signed[wap.Receipt]{receipt}, err
		},
		Execute: func(context.Context, wap.Signed[wap.Commitment]) (wap.Outcome, error) {
			return wap.Outcome{Status: wap.Failed, Result: wap.JSON(2)}, nil
		},
		Observe: func(context.Context, wap.Execution) (wap.Values, error) {
			return wap.Values{"passes": wap.JSON(false), "colour": wap.JSON("red"), "seconds": wap.JSON(23)}, nil
		},
	}
}

func TestScores(t *testing.T) {
	scores := must(wap.Execute(t.Context(), fullAttempt())).Body.Scores
	// 0.75²; 0.5² + 0.3² + 0.8²; a width of 10, and 2/0.25 for each of 3 outside it
	if *scores[0].Brier != 0.5625 || math.Abs(*scores[1].Brier-0.98) > 1e-12 || *scores[2].IntervalScore != 34 || scores[3] != (wap.Score{Prediction: "quiet"}) {
		t.Errorf("got %s", wap.JSON(scores))
	}
}

func TestCanonicalFormIsRFC8785(t *testing.T) {
	dir := sampletest.Path(t, "jcs")
	cases := map[string]string{}
	for _, file := range must(os.ReadDir(filepath.Join(dir, "input"))) {
		cases[string(must(os.ReadFile(filepath.Join(dir, "input", file.Name()))))] = string(must(os.ReadFile(filepath.Join(dir, "output", file.Name()))))
	}
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(dir, "es6-number-samples.csv"))))) {
		bits, text, _ := strings.Cut(strings.TrimSpace(line), ",")
		cases[strconv.FormatFloat(math.Float64frombits(must(strconv.ParseUint(bits, 16, 64))), 'e', 20, 64)] = text
	}
	for input, want := range cases {
		if got, err := wap.Canonical([]byte(input)); string(got) != want {
			t.Errorf("%s gave %s, %v; want %s", input, got, err, want)
		}
	}
	if len(cases) != 13 {
		t.Errorf("%d cases", len(cases))
	}
}

// eachField visits every value within some JSON, by its path.
func eachField(value gjson.Result, prefix string, visit func(string, gjson.Result)) {
	if value.Type == gjson.JSON {
		value.ForEach(func(key, field gjson.Result) bool {
			visit(prefix+key.String(), field)
			eachField(field, prefix+key.String()+".", visit)
			return true
		})
	}
}

func TestAnyChangeFailsVerification(t *testing.T) {
	e := must(wap.Execute(t.Context(), fullAttempt()))
	sequence := must(wap.Sign(wap.Sequence{Name: "s", Goal: "g", Experiences: []string{e.Integrity.Digest}, Outcome: wap.JSON("failed")}, actorKey))
	changes := 0
	for _, r := range []wap.Record{e.Record, e.Body.Commitment.Record, e.Body.Receipts[0].Record, sequence.Record} {
		if canonical := must(wap.Canonical(r.Bytes())); string(canonical) != string(r.Bytes()) {
			t.Errorf("a new %s is not canonical: %s", r.Type, r.Bytes())
		}
		if v := wap.Verify(r.Bytes(), nil); len(v) != 1 || v[0].Problem != "" {
			t.Fatalf("an unchanged %s: %+v", r.Type, v)
		}
		eachField(gjson.ParseBytes(r.Bytes()), "", func(path string, field gjson.Result) {
			other := map[gjson.Type]string{gjson.String: strconv.Quote(field.Str + "A"), gjson.Number: fmt.Sprint(field.Num + 1e-12), gjson.False: "true"}[field.Type]
			variants := [][]byte{must(sjson.DeleteBytes(r.Bytes(), path)), must(sjson.SetRawBytes(r.Bytes(), path, []byte(cmp.Or(other, "false"))))}
			if field.IsObject() {
				variants = append(variants, must(sjson.SetBytes(r.Bytes(), path+".added", 1)))
			}
			for _, changed := range variants {
				if changes++; wap.Verify(changed, nil)[0].Problem == "" {
					t.Errorf("a change to %s of a %s passed: %s", path, r.Type, changed)
				}
			}
		})
	}
	if changes < 300 {
		t.Errorf("only %d changes", changes)
	}
}

func TestSplitTakesFilesAsTheyAreSaved(t *testing.T) {
	record := must(wap.Execute(t.Context(), fullAttempt())).Bytes()
	var indented bytes.Buffer
	_ = json.Indent(&indented, record, "", "  ")
	// A record, an indented one, and a torn one.
	for format, want := range map[string]string{
		"R\nR": "[true true]", "\ufeffR\r\n\r\nR\r\n": "[true true]", "[R,\nR]": "[true true]", "I\nI": "[true true]", "T\nR\n": "[false true]",
	} {
		var valid []bool
		file := strings.NewReplacer("R", string(record), "I", indented.String(), "T", string(record[:200])).Replace(format)
		for _, v := range wap.Verify([]byte(file), nil) {
			valid = append(valid, v.Problem == "")
		}
		if fmt.Sprint(valid) != want {
			t.Errorf("%q: %v", format, valid)
		}
	}
}

func TestExecuteRunsNothingWithoutItsWitnesses(t *testing.T) {
	a, absent := fullAttempt(), errors.New("nobody answered")
	a.Witness = func(context.Context, wap.Signed[wap.Commitment]) ([]wap.Signed[wap.Receipt], error) {
		return nil, absent
	}
	a.Execute = func(context.Context, wap.Signed[wap.Commitment]) (wap.Outcome, error) { panic("dispatched") }
	if e, err := wap.Execute(t.Context(), a); !errors.Is(err, wap.ErrNotDispatched) || !errors.Is(err, absent) || e.Body.Execution.Status != wap.Cancelled {
		t.Errorf("%s, %v", e.Bytes(), err)
	}
}

// Sign leaves this to its encoder.
func TestDuplicateNamesAreNotSigned(t *testing.T) {
	for _, state := range []string{`{"a":1,"a":2}`, `[{"b":{"a":1,"\u0061":2}}]`} {
		intent := fullAttempt().Intent
		intent.State = json.RawMessage(state)
		if _, err := wap.Commit(intent, actorKey); err == nil || !strings.Contains(err.Error(), "duplicate") {
			t.Errorf("%s: %v", state, err)
		}
	}
}

func TestAResultThatNoRecordCanHoldStillGetsOne(t *testing.T) {
	for _, result := range []string{`{"a":1,"a":2}`, `9007199254740993`, "\"\xff\"", `{`, strings.Repeat("[", 70) + strings.Repeat("]", 70), strconv.Quote(strings.Repeat("x", 3<<20))} {
		a := fullAttempt()
		a.Execute = func(context.Context, wap.Signed[wap.Commitment]) (wap.Outcome, error) {
			return wap.Outcome{Status: wap.Succeeded, Result: json.RawMessage(result)}, nil
		}
		e := must(wap.Execute(t.Context(), a))
		if size := gjson.GetBytes(must(wap.Parse(e.Bytes())).Bytes(), "execution.result.size").Int(); int(size) != len(result) {
			t.Errorf("%.40s: %.200s", result, e.Body.Execution.Result)
		}
	}
}

func TestCalibrationOfKnownHistories(t *testing.T) {
	history := func(probability float64, happened, of int) (forecasts []wap.Forecast) {
		for i := range of {
			forecasts = append(forecasts, wap.Forecast{Probability: probability, Happened: i < happened})
		}
		return forecasts
	}
	for want, forecasts := range map[string][]wap.Forecast{
		"Brier 0.1600, skill 0.36, error 0.00, over 0.00":  append(history(0.8, 8, 10), history(0.2, 2, 10)...),
		"Brier 0.2000, skill 0.20, error 0.20, over 0.20":  append(history(1, 8, 10), history(0, 2, 10)...),
		"Brier 0.2000, skill 0.20, error 0.20, over -0.20": append(history(0.6, 8, 10), history(0.4, 2, 10)...),
	} {
		c := wap.Calibrate(forecasts)
		if got := fmt.Sprintf("Brier %.4f, skill %.2f, error %.2f, over %.2f", c.Brier, *c.Skill, c.Error, c.Overconfidence+1e-9); got != want || len(c.Reliability) != 2 {
			t.Errorf("got %s, %v; want %s", got, c.Reliability, want)
		}
	}
}

// A signal rests on 100 forecasts, and the manual suggests a gate of 0.7.
func TestHygieneTellsThemApartDespiteChance(t *testing.T) {
	random, passed := rand.New(rand.NewPCG(6, 0)), map[string]int{}
	for range 200 {
		var calibrated, overconfident []wap.Forecast
		for range 100 {
			chance := 0.5 + 0.4*random.Float64()
			happened := random.Float64() < chance
			calibrated, overconfident = append(calibrated, wap.Forecast{Probability: chance, Happened: happened}), append(overconfident, wap.Forecast{Probability: 0.95, Happened: happened})
		}
		for name, forecasts := range map[string][]wap.Forecast{"calibrated": calibrated, "overconfident": overconfident} {
			if wap.Calibrate(forecasts).Hygiene() >= 0.7 {
				passed[name]++
			}
		}
	}
	if passed["calibrated"] < 190 || passed["overconfident"] > 10 {
		t.Errorf("of 200, these passed: %v", passed)
	}
}
