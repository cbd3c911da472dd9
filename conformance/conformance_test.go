package conformance_test

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/awp/awp/conformance"
	"github.com/awp/awp/wap"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// python returns the interpreter itself, as a version manager's script is slow to start.
func python(t *testing.T) string {
	t.Helper()
	path, err := exec.Command("python3", "-c", "import sys; print(sys.executable)").Output()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("python3 is not installed")
	}
	return strings.TrimSpace(string(path))
}

// example returns the command of a copy of the Python producer, with one passage replaced.
func example(t *testing.T, passage, replacement string) []string {
	dir, found := t.TempDir(), 0
	for _, name := range []string{"producer.py", "wap.py"} {
		source := string(must(os.ReadFile(filepath.Join("python", name))))
		if passage != "" {
			found, source = found+strings.Count(source, passage), strings.Replace(source, passage, replacement, 1)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if passage != "" && found != 1 {
		t.Fatalf("the example has %q %d times", passage, found)
	}
	return []string{python(t), "-S", filepath.Join(dir, "producer.py")}
}

func TestThePythonProducerPasses(t *testing.T) {
	t.Parallel()
	conformance.Test(t, conformance.Options{Command: example(t, "", "")})
}

func TestABrokenProducerFailsItsDuty(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		duty                          int
		passage, replacement, failure string
	}{
		{0, `key.encode("utf-16-be")`, `key`, "digest does not match"},
		{0, `(p["probability"] - value) ** 2`, `abs(p["probability"] - value)`, "its scores are not"},
		{1, `wap.check_predictions(order["intent"]["predictions"])`, ``, "dispatched an intent with no prediction"},
		{1, "        keep(commitment)\n", "", "its store lacks the commitment"},
		{2, `ask("persist-commitment", record=commitment)`, "try: ask('persist-commitment', record=commitment)\n        except Refused: pass", "dispatched after the commitment"},
		{3, `return "unknown", {"error": str(error)}, {}`, `return act(commitment)`, "was not done"},
		{3, `    try:` + "\n" + `        values =`, "    if outcome['status'] == 'failed': ask('dispatch', record=commitment)\n    try:\n        values =", "dispatched 2 times"},
		{3, `"unknown", {"error": "its producer died"}, {}`, `*act(commitment)`, "dispatched while it recovered"},
		{3, `def run(order):`, "def run(order):\n    [act(read(p.name)) for p in STORE.glob('*.commitment') if not p.with_suffix('.experience').exists()]", "after a crash had left a commitment open"},
		{6, "            keep(experience)\n", "            if experience['execution']['status'] == 'succeeded': keep(experience)\n", "store lacks"},
		{4, `    execution = {`, "    if status == 'failed':\n        commitment['predictions'][0]['probability'] = 0.1\n        commitment = wap.signed(commitment, KEY)\n    execution = {", "another commitment than it dispatched"},
		{5, `return outcome["status"],`, `return "succeeded",`, "the action failed"},
		{5, `values = {}`, `values = {"passes": True}`, "nothing was observed"},
		{6, "            keep(experience)\n", "", "its store lacks"},
		{6, `return {"record": experience, "error": str(error)}`, `return {"error": str(error)}`, "has no record"},
		{7, `STORE.glob("*.commitment")`, `[]`, "that the crash left open is open"},
		{7, `fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)`, ``, "while its action was still running"},
		{7, `def resolve(order):`, "def resolve(order):\n    return {}", "the commitment is unknown"},
	} {
		t.Run(fmt.Sprint(c.duty, " ", c.failure), func(t *testing.T) {
			t.Parallel()
			r := must(conformance.Run(t.Context(), conformance.Options{Command: example(t, c.passage, c.replacement), Duties: []int{c.duty}}))
			var junit struct {
				Failures []struct {
					Message string `xml:"message,attr"`
				} `xml:"testsuite>testcase>failure"`
			}
			err := xml.Unmarshal(r.JUnit(), &junit)
			if err != nil || r.Passed || r.Duties[0].Passed || r.Duties[0].Number != c.duty || !strings.Contains(fmt.Sprint(junit), c.failure) {
				t.Errorf("%v\n%s", err, r.JUnit())
			}
		})
	}
}

func TestWhatIsNoProducerIsToldWhy(t *testing.T) {
	t.Parallel()
	for script, want := range map[string]string{"echo hello": "belong on stderr", "echo no module >&2": "no module", "sleep 600": "must flush"} {
		o := conformance.Options{Command: []string{"sh", "-c", script}}
		if script == "sleep 600" {
			o.Patience = 50 * time.Millisecond
		}
		if _, err := conformance.Run(t.Context(), o); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

// The vectors are frozen: a release that disagrees with one has changed the profile.
func TestVectors(t *testing.T) {
	t.Parallel()
	var vectors []struct {
		Name, Text, Canonical string
		Valid                 bool
	}
	compiler := jsonschema.NewCompiler()
	if err := errors.Join(json.Unmarshal(must(os.ReadFile("vectors.json")), &vectors),
		compiler.AddResource("wap.json", must(jsonschema.UnmarshalJSON(strings.NewReader(wap.Schema()))))); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("wap.json")
	var refusedBySchema []string
	for _, v := range vectors {
		if r, err := wap.Parse([]byte(v.Text)); (err == nil) != v.Valid || string(r.Bytes()) != v.Canonical {
			t.Errorf("%s: %v: %s", v.Name, err, r.Bytes())
		}
		if schema.Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(v.Text)))) != nil {
			refusedBySchema = append(refusedBySchema, v.Name)
		}
	}
	if got := strings.Join(refusedBySchema, "; "); got != "a status that is none of the four; a probability of 1.5; no prediction; another profile" {
		t.Errorf("the schema refuses: %s", got)
	}
	out, err := exec.Command(python(t), "-B", "python/check_vectors.py", "vectors.json").CombinedOutput()
	if err != nil || string(out) != "26 of 26 vectors agree\n" {
		t.Errorf("%v: %s", err, out)
	}
}
