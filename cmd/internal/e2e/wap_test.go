package e2e

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace"
)

func (m *machine) attempts(flags ...string) []workspace.Attempt {
	return ask[workspace.AttemptsResult](m, append([]string{"wap", "list"}, flags...)...).Attempts
}

func (m *machine) statuses() (statuses []string) {
	for _, a := range m.attempts() {
		statuses = append(statuses, a.Status)
	}
	return statuses
}

// started returns a command once it has printed a line.
func (m *machine) started(args ...string) *exec.Cmd {
	cmd := m.command("awp", args...)
	out := must(cmd.StdoutPipe())
	must(cmd.StdinPipe())
	check(cmd.Start())
	m.t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	must(bufio.NewReader(out).ReadString('\n'))
	return cmd
}

func TestOurProducerConforms(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	out := m.awp("wap", "conform", "--junit", "report.xml", "--", filepath.Join(binDir, "awp"), "wap", "producer")
	equal(t, "duties passed", strings.Count(out, "PASS"), 8)
	contains(t, "the report", out, "fsync")
	equal(t, "suites without a failure", strings.Count(m.read("report.xml"), `failures="0"`), 8)
}

func TestKilledRunsActAtMostOnceAndNeverUncommitted(t *testing.T) {
	t.Parallel()
	m, random := initialised(t), rand.New(rand.NewPCG(6, 0))
	marks, acknowledged := filepath.Join(m.home, "marks"), map[string]bool{}
	for span, killed, i := 50*time.Millisecond, 0, 0; killed < 50 || len(acknowledged) < 15; i++ {
		if i == 40 {
			m.awp("up")
		}
		name := fmt.Sprint("n", i)
		cmd := m.command("awp", "wap", "run", "--predict", "0.5", "--model", name, "--", "sh", "-c", "echo $0 >> $1", name, marks)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		check(cmd.Start())
		timer := time.AfterFunc(time.Duration(random.Int64N(int64(span))), func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })
		err := cmd.Wait()
		switch timer.Stop(); {
		case err == nil:
			acknowledged[name], span = true, span*9/10
		case cmd.ProcessState.Exited():
			t.Fatalf("after %d kills: %v", killed, err)
		default:
			killed, span = killed+1, span*21/20
		}
	}
	statuses := map[string]string{}
	await(t, "no commitment is open", func() bool { return len(m.attempts("--status", "open")) == 0 })
	for _, a := range m.attempts() {
		equal(t, "an earlier commitment of "+a.Model, statuses[a.Model], "")
		statuses[a.Model] = a.Status
	}
	ran := string(must(os.ReadFile(marks)))
	for name := range strings.FieldsSeq(ran) {
		if status := statuses[name]; strings.Count(ran, name+"\n") != 1 || status != "succeeded" && (status != "unknown" || acknowledged[name]) {
			t.Errorf("%s ran %d times, and is %q", name, strings.Count(ran, name+"\n"), status)
		}
	}
	for name, status := range statuses {
		equal(t, name+" succeeded without running", status == "succeeded" && !strings.Contains(ran, name+"\n"), false)
	}
	agree(m, m.admit("Auditor"))
	equal(t, "what has run, after replication and replay", string(must(os.ReadFile(marks))), ran)
}

func TestOnlyItsOwnReplicaClosesAnOrphan(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	other := m.secondMachine()
	run := m.started("wap", "run", "--predict", "0.75", "--", "sh", "-c", "echo begun; cat")
	settle(m, other)
	equal(t, "while it runs", append(m.statuses(), other.statuses()...), []string{"open", "open"})

	contains(t, "resolving it meanwhile", m.failure("wap", "resolve", m.attempts()[0].ID, "--status", "succeeded").Message, "still running")
	m.awp("down")
	_, _ = run.Process.Kill(), run.Wait()
	equal(t, "on the other machine", other.statuses(), []string{"open"})
	equal(t, "on its own", m.statuses(), []string{"unknown"})

	m.awp("up")
	settle(m, other)
	contains(t, "a late outcome", other.awp("wap", "resolve", m.attempts()[0].ID, "--status", "failed"), "Brier 0.5625")
	m.awp("wap", "commit", "forgotten", "--predict", "0.5", "--deadline", "1s")
	await(t, "its deadline has closed it", func() bool { return len(m.attempts("--status", "unknown", "--action", "forgotten")) == 1 })
	agree(m, other)
	equal(t, "in the end", other.statuses(), []string{"failed", "unknown"})
	m.save("records", m.awp("wap", "export"))
	contains(t, "the signer", m.awp("wap", "verify", "records"), "a machine of its actor")
}

func TestSignalsReachTheCommand(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	for _, c := range []struct {
		script string
		exit   int
	}{{"echo begun; exec cat", 143}, {"trap 'exit 0' TERM; echo begun; read line", 0}} {
		run := m.started("wap", "run", "--predict", "0.5", "--", "sh", "-c", c.script)
		signal(run.Process.Pid, syscall.SIGTERM)
		_ = run.Wait()
		equal(t, "the exit code", run.ProcessState.ExitCode(), c.exit)
	}
	equal(t, "statuses", m.statuses(), []string{"cancelled", "succeeded"})
}

func TestARunRecordsItsCheckout(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.git("init", "-b", "trunk")
	m.git("add", ".")
	m.git("commit", "-m", "Start")
	m.save("new", "")
	state := gjson.Get(m.awp("wap", "run", "--json", "--predict", "1", "true"), "commitment.state")
	equal(t, "the state", state.Get("[directory,git.branch,git.changed]").Raw, fmt.Sprintf(`[%q,"trunk",1]`, m.dir))
	equal(t, "the commit", state.Get("git.commit").Str, strings.TrimSpace(m.read(".git/refs/heads/trunk")))
}

func TestNothingRunsWithoutItsWitness(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	own, witness := m.secondMachine(), m.admit("Witness")
	record := m.awp("wap", "run", "--json", "--predict", "0.5", "--witness", "1", "--witness-timeout", ample.String(), "true")
	equal(t, "witnesses", gjson.Get(record, "receipts.#.integrity.signer").Raw, fmt.Sprintf("[%q]", regexp.MustCompile(`did:key:\w+`).FindString(witness.read("IDENTITY.md"))))

	id := strings.TrimSpace(m.awp("wap", "commit", "x", "--predict", "1", "--witness", "1", "--witness-timeout", ample.String(), "--deadline", "5s"))
	await(t, "its deadline has closed it", func() bool { return len(m.attempts("--status", "unknown")) == 1 })
	equal(t, "the receipts of a late outcome", gjson.Get(m.awp("wap", "resolve", id, "--status", "failed", "--json"), "receipts.#").Int(), 1)

	witness.awp("down")
	contains(t, "the witness's own journal", witness.awp("wap", "list"), gjson.Get(record, "commitment.id").Str)
	for _, actor := range []*machine{m, own} {
		o := actor.try("awp", "wap", "run", "--json", "--predict", "0.5", "--witness", "1", "--witness-timeout", "1s", "touch", "ran")
		if _, err := os.Stat(actor.path("ran")); err == nil || o.exit == 0 {
			t.Fatalf("it ran: %+v", o)
		}
		contains(t, "the error", o.stderr, "the command was not run")
	}
	settle(m, own)
	equal(t, "statuses", m.statuses(), []string{"succeeded", "failed", "cancelled", "cancelled"})
}

func TestSwarmsRecruitTheCalibrated(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("up")
	// Both are right 8 times in 10.
	for name, confidence := range map[string]float64{"Careful": 0.8, "Bold": 1} {
		m.awp("agent", "add", name)
		w := must(workspace.At(m.dir))
		w.Agent = name
		recorder := must(w.Recorder(t.Context(), workspace.RecordOptions{}))
		for i := range 100 {
			expected := i < 50
			intent := wap.Intent{Actor: wap.Actor{Model: name + "-1"}, Action: wap.Action{Name: "guess"}, Predictions: []wap.Prediction{
				wap.Chance("p", "it happens", map[bool]float64{true: confidence, false: 1 - confidence}[expected]),
			}}
			must(recorder.Execute(t.Context(), intent, func(context.Context, wap.Signed[wap.Commitment]) (wap.Outcome, error) {
				return wap.Outcome{Status: wap.Succeeded}, nil
			}, func(context.Context, wap.Execution) (wap.Values, error) {
				return wap.Values{"p": wap.JSON(expected == (i%10 < 8))}, nil
			}))
		}
		check(recorder.Close())
	}
	var groups []string
	for _, g := range ask[workspace.CalibrationResult](m, "wap", "calibration").Groups {
		groups = append(groups, fmt.Sprintf("%s %s: %d, Brier %.2f, skill %.2f, error %.1f", g.By, g.Name, g.Count, g.Brier, *g.Skill, g.Error))
	}
	equal(t, "calibration", groups, []string{
		"agent Bold: 100, Brier 0.20, skill 0.20, error 0.2", "agent Careful: 100, Brier 0.16, skill 0.36, error 0.0",
		"model Bold-1: 100, Brier 0.20, skill 0.20, error 0.2", "model Careful-1: 100, Brier 0.16, skill 0.36, error 0.0",
		"action guess: 200, Brier 0.18, skill 0.28, error 0.1",
	})

	m.awp("wap", "calibration", "--signal")
	contains(t, "a second time", m.awp("wap", "calibration", "--signal"), "needs 100 new forecasts")
	equal(t, "signals that cite evidence", strings.Count(m.read("reputation/careful.md"), "wap:"), 1)
	m.awp("swarm", "create", "s", "--goal", "g")
	m.awp("swarm", "role", "add", "s", "forecaster", "--min-reputation", "epistemic-hygiene:0.7")
	m.awp("swarm", "recruit", "s", "--auto")
	if swarm := m.read("swarms/s.md"); !strings.Contains(swarm, "careful") || strings.Contains(swarm, "bold") {
		t.Errorf("the swarm:\n%s", swarm)
	}
}

func TestAFailureCannotBeTidiedAway(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.try("awp", "wap", "run", "--predict", "0.75", "false")
	path := m.attempts()[0].Path
	original := m.read(path)
	commitment := gjson.Get(m.run("awp-replay", "log", "--json", "--path", path), "event").Str
	equal(t, "rm and restore", []workspace.Code{m.failure("rm", path).Code, m.failure("restore", path, "--at", commitment).Code},
		[]workspace.Code{workspace.CodeForbidden, workspace.CodeForbidden})
	for old, edited := range map[string]string{"status: failed": "status: succeeded", "Outcome: failed": "Outcome: succeeded", "(75%)": "(9%)", `"brier":0.5625`: `"brier":0`} {
		m.save(path, strings.ReplaceAll(original, old, edited))
		contains(t, "after an edit to "+old, m.awp("status"), "is held back")
		m.awp("restore", path)
	}
	m.save(path, original+"\n- A note.\n")
	equal(t, "problems after a note", len(ask[workspace.Status](m, "status").Problems), 0)

	m.awp("redact", "--text", "the command exits 0", "--yes")
	equal(t, "unresolved, once redacted", ask[workspace.CalibrationResult](m, "wap", "calibration", "--by", "agent").Groups[0].Unresolved, 1)
}

func TestARunKeepsItsOutputsOrderAndReportsItsLoss(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	out := must(m.command("awp", "wap", "run", "--predict", "1", "sh", "-c", "for i in 1 2 3; do echo o$i; echo e$i >&2; done").CombinedOutput())
	contains(t, "the output", string(out), "o1\ne1\no2\ne2\no3\ne3\n")
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("there is no /dev/full here")
	}
	defer full.Close()
	run := m.command("awp", "wap", "run", "--predict", "1", "echo", "a backup")
	run.Stdout = full
	equal(t, "on a full disk", fmt.Sprint(run.Run(), m.statuses()), "exit status 1 [succeeded failed]")
}
