package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/experiment"
	"github.com/awp/awp/internal/sampletest"
	"github.com/awp/awp/workspace"
)

const exampleManifesto = "../../../experiment/examples/workshop.md"

// society makes one under MANIFESTO.md, and returns its id and the machine that is its folder.
func (m *machine) society(manifesto string, agents int) (string, *machine) {
	m.save("MANIFESTO.md", string(must(os.ReadFile(manifesto))))
	s := ask[experiment.Society](m, "experiment", "society", "create", "--manifesto", "MANIFESTO.md", "--agents", fmt.Sprint(agents), "--seed", "42")
	return s.ID, machineAt(m.t, m.path(s.Path))
}

func runOf(society string, cycles int, flags ...string) []string {
	return append([]string{"experiment", "run", "--society", society, "--cycles", fmt.Sprint(cycles), "--manifesto", "MANIFESTO.md"}, flags...)
}

func (m *machine) passAudit() {
	m.t.Helper()
	m.awp("validate")
	m.run("awp-replay", "verify")
}

func TestExperimentsRunOnBothAPIsThroughTheirFaults(t *testing.T) {
	t.Parallel()
	for provider, flags := range map[string][]string{"openai": nil, "anthropic": {"--provider", "anthropic"}} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			id, society := m.society(exampleManifesto, 3)
			before := tree(m.dir)
			refusal := m.try("awp", runOf(id, 5, flags...)...)
			contains(t, "with no key", refusal.stderr, strings.ToUpper(provider)+"_API_KEY is not set")
			equal(t, "its exit code and its lines", []int{refusal.exit, strings.Count(refusal.stderr, "\n")}, []int{1, 1})
			equal(t, "the files after it", tree(m.dir), before)

			server := m.withModels(map[string]string{
				"cycle-0-task-0-forecast-1": "429", "cycle-0-task-1-turn-02": "500", "cycle-1-task-0-turn-03": "malformed",
				"cycle-2-task-0-turn-01": "empty", "cycle-3-task-0-turn-04": "timeout",
			})
			m.env = append(m.env, "AWP_MODEL_TIMEOUT=5s")
			contains(t, "the run", m.awp(runOf(id, 5, flags...)...), "86.7% (13 of 15)", "model-judged", "delivers: not met")
			contains(t, "the list", m.awp("experiment", "list"), id)
			contains(t, "the society", m.awp("experiment", "show", id), "86.7%", "agent-03")

			result := must(experiment.Manager{Dir: m.path("societies")}.Result(id, ""))
			first := func(cycle int) experiment.Task { return result.Cycles[cycle].TasksExecuted[0] }
			contains(t, "the malformed call", first(1).Result.ToolCalls[2].Error, "do not fit")
			contains(t, "the empty reply", first(2).Result.Error, "without writing")
			contains(t, "the timeout", first(3).Result.Error, "did not answer within 5s")
			contains(t, "what the next cycle sees", string(first(1).Result.ToolCalls[0].Result), "cycle-0-task-1", "cycle-0-task-2")
			equal(t, "tokens, of all calls but the three that got no reply, and of one probe", result.AggregateMetrics.TotalTokens, int64(100*(len(server.calls())-3+1)))
			equal(t, "the judgement", first(0).Evaluation.Method, "model-judged")
			contains(t, "its contract", society.read("contracts/cycle-0-task-0.md"), "status: evaluated")
			attempts := asJSON(ask[workspace.AttemptsResult](society, "wap", "list"))
			equal(t, "experiences, and those that failed", []int64{attempts.Get("attempts.#").Int(), attempts.Get(`attempts.#(status=="failed")#|#`).Int()}, []int64{15, 2})
			equal(t, "members", len(ask[workspace.MembersResult](society, "members").Members), 4)
			society.passAudit()
			equal(t, "where the key is, which the model has repeated", society.storedTraces(modelKey), nil)
		})
	}
}

func TestTheOriginalManifestosRun(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.withModels(nil)
	for _, name := range []string{"baseline", "market-dynamics", "monastic"} {
		id, society := m.society(sampletest.Path(t, "original/manifestos/"+name+".md"), 2)
		contains(t, name, m.awp("manifesto", "validate", "MANIFESTO.md"), "is valid")
		result := ask[experiment.Result](m, "experiment", "cycle", "--society", id, "--manifesto", "MANIFESTO.md")
		equal(t, name+"'s successes", result.AggregateMetrics.TotalSuccesses, 2)
		society.passAudit()
	}
}

var (
	timings = regexp.MustCompile(`"(\w*[dD]urationMs|\w+edAt|lastSignal|experimentId|societyId|agentDid)":("[^"]*"|[\d.e]+)`)
	digits  = regexp.MustCompile(`(\.\d{4})\d+`) // reputation decays by the millisecond
)

func metricsOf(r experiment.Result) string {
	return digits.ReplaceAllString(timings.ReplaceAllString(asJSON(r).Raw, ""), "$1")
}

func TestAKilledRunResumesToTheSameMetrics(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	server := m.withModels(map[string]string{"cycle-0-task-2-turn-02": "empty"})
	unbroken, _ := m.society(exampleManifesto, 3)
	want := ask[experiment.Result](m, runOf(unbroken, 3)...)

	id, society := m.society(exampleManifesto, 3)
	has := func(pattern string) []string { return must(filepath.Glob(society.path(pattern))) }
	var finished []string
	noRepeats := func() {
		for _, name := range server.calls() {
			equal(t, "that "+name+" had finished before", slices.Contains(finished, name), false)
		}
		for _, file := range has("agents/*/calls/*/*.json") {
			finished = append(finished, strings.TrimSuffix(filepath.Base(file), ".json"))
		}
	}
	server.calls()
	for _, moment := range []string{
		"contracts/cycle-0-task-0.md", "agents/*/calls/*/cycle-0-task-1-forecast-1.json", "agents/*/calls/*/cycle-0-task-0-turn-03.json",
		"artifacts/cycle-0-task-0.md", "agents/*/calls/*/cycle-0-task-1-evaluation-1.json", "runs/*/cycle-0.json", "artifacts/cycle-1-task-1.md",
	} {
		run := m.command("awp", runOf(id, 3)...)
		check(run.Start())
		await(t, moment, func() bool { return len(has(moment)) > 0 })
		check(run.Process.Kill())
		equal(t, "that it ended by itself", run.Wait() == nil, false)
		noRepeats()
	}
	got := ask[experiment.Result](m, runOf(id, 3)...)
	noRepeats()
	equal(t, "the result", strings.Split(metricsOf(got), ","), strings.Split(metricsOf(want), ","))
	equal(t, "the files that the journal gives", society.rebuilt(), society.files())
	society.passAudit()
}

func TestARunStopsAndGoesOn(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	server := m.withModels(nil)
	id, _ := m.society(exampleManifesto, 1)
	contains(t, "past its budget", m.failure(runOf(id, 500, "--token-budget", "250")...).Message, "300 of 250")
	contains(t, "with the same one", m.failure(runOf(id, 1, "--token-budget", "250")...).Message, "300 of 250")

	wrong := *m
	wrong.env = append(slices.Clone(m.env), "OPENAI_API_KEY=sk-wrong-5d1e77a0")
	message := wrong.failure(runOf(id, 1)...).Message
	contains(t, "with a wrong key", message, "401", "check OPENAI_API_KEY")
	equal(t, "that it shows the key", strings.Contains(message, "5d1e77a0"), false)

	server.isBroke.Store(true)
	contains(t, "with no credit", m.failure(runOf(id, 1)...).Message, "cannot be used", "credit balance")
	server.isBroke.Store(false)
	contains(t, "with another provider", m.failure(runOf(id, 1, "--provider", "anthropic")...).Message, "has used gpt-6-luna")

	m.awp("society", "pause", id)
	contains(t, "paused", m.failure(runOf(id, 1)...).Message, "awp society resume")
	m.awp("society", "resume", id)
	equal(t, "the run's tokens", ask[experiment.Result](m, runOf(id, 1)...).AggregateMetrics.TotalTokens, 700)
	equal(t, "its calls", len(server.calls()), 7)
	equal(t, "the next run's cycle", ask[experiment.Result](m, runOf(id, 1)...).Cycles[0].CycleNumber, 1)
	m.awp("society", "archive", id)
	contains(t, "archived", m.failure(runOf(id, 1)...).Message, "archived")
}

// saveForeignSociety writes one as the Node.js implementation does, with a success rate for each cycle.
func (m *machine) saveForeignSociety(id string, rates ...float64) {
	const stamp = `"2026-02-01T10:00:00.000Z"`
	var cycles []string
	for i, rate := range rates {
		cycles = append(cycles, fmt.Sprintf(`{"cycleNumber":%d,"startedAt":%s,"endedAt":%[2]s,"contractsCreated":["contract:c"],"tasksExecuted":[{"contractId":"contract:c","agentId":"agent-01",`+
			`"result":{"success":true,"toolCalls":[{"id":"1","name":"task_complete","arguments":{"summary":"s"},"result":"ok","durationMs":2}],"tokens":{"input":5,"output":5},"durationMs":9,"rawResponse":{}}}],`+
			`"reputationChanges":[{"agentId":"agent-01","dimension":"reliability","oldScore":0.5,"newScore":0.6,"delta":0.1}],`+
			`"metrics":{"tasksAttempted":1,"tasksSucceeded":1,"tasksFailed":0,"successRate":%v,"totalTokens":10,"totalDurationMs":9,"avgTaskDurationMs":9,"antiPatternsDetected":[]}}`, i, stamp, rate))
	}
	m.save("societies/"+id+"/society.json", fmt.Sprintf(`{"id":%q,"manifestoId":"manifesto:x","path":"societies/%[1]s","createdAt":%s,"status":"active","agents":["societies/%[1]s/agent-01"],"currentCycle":3}`, id, stamp))
	m.save("societies/"+id+"/metrics/exp-"+id+".json", fmt.Sprintf(`{"experimentId":"exp-%s","manifestoId":"manifesto:x","societyId":%[1]q,"startedAt":%s,"endedAt":%[2]s,"totalCycles":%d,"cycles":[%s],`+
		`"finalReputations":{"agent-01":{"agentDid":"did:awp:experiment:agent-01","agentName":"Agent 1","dimensions":{"reliability":{"score":0.6,"confidence":0.1,"sampleSize":1,"lastSignal":%[2]s}},"overallScore":0.6}},`+
		`"aggregateMetrics":{"totalTasks":3,"totalSuccesses":2,"totalFailures":1,"overallSuccessRate":0.625,"totalTokens":30,"totalDurationMs":27,"avgCycleDurationMs":9},`+
		`"successCriteriaResults":[{"criterionId":"trust-stability","met":true,"actualValue":1,"threshold":0.8}]}`, id, stamp, len(rates), strings.Join(cycles, ",")))
}

func TestTheOriginalsResultsOpen(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.saveForeignSociety("a", 0.8, 0.9, 0.85, 0.95, 0.7)
	m.saveForeignSociety("b", 0.6, 0.65, 0.7, 0.5, 0.55)
	contains(t, "shown", m.awp("experiment", "show", "a"), "exp-a", "62.5%", "trust-stability: met")
	for _, b := range []string{"b", "b:exp-b", "societies/b/metrics/exp-b.json"} {
		contains(t, "compared with "+b, m.awp("experiment", "compare", "a", b), "0.0028", "Winner: A", "undefined, as neither sample varies")
	}
	m.withModels(nil)
	m.save("MANIFESTO.md", string(must(os.ReadFile(exampleManifesto))))
	contains(t, "run", m.failure(runOf("a", 1)...).Message, "create a new society")
}

func TestExperimentCommandsNeedTheirProgram(t *testing.T) {
	t.Parallel()
	m := homeWith(t, "alone")
	check(os.Link(awpBinary(), m.path("alone/awp")))
	alone := must(filepath.Rel(binDir, m.path("alone/awp")))
	contains(t, "without it", m.try(alone, "experiment", "list").stderr, "go install", "cmd/awp-experiment")
	m.linkTo(filepath.Join(binDir, "awp-experiment"), "bin/awp-experiment")
	contains(t, "with it on PATH", m.run(alone, "experiment", "list"), "No societies")
}

func TestTheExperimentSkillsCommandsRun(t *testing.T) {
	t.Parallel()
	m := homeWith(t, ".clawdbot")
	m.awp("bootstrap", "--all")
	m.withModels(nil)
	skill := m.read(".clawdbot/skills/awp-experiment/SKILL.md")
	_, manifesto, _ := strings.Cut(skill, "```markdown\n")
	m.save("MANIFESTO", strings.TrimSuffix(manifesto, "```\n"))
	commands, id := regexp.MustCompile("`awp ([^`]+)`").FindAllStringSubmatch(skill, -1), ""
	for _, command := range commands {
		if out := m.awp(strings.Fields(strings.ReplaceAll(command[1], "SOCIETY", id))...); id == "" {
			id = regexp.MustCompile(`manifesto-first-\d+`).FindString(out)
		}
	}
	equal(t, "commands", len(commands), 8)
}

func TestManifestosAreShownComparedAndProofread(t *testing.T) {
	t.Parallel()
	m, text := newMachine(t), string(must(os.ReadFile(exampleManifesto)))
	m.save("a.md", text)
	m.save("b.md", strings.NewReplacer("taskBudgetPerCycle: 8", "taskBudgetPerCycl: 8", "threshold: 0.9", "treshold: 0.9", "> 30/day", "> 30 a day").Replace(text))
	contains(t, "shown", strings.Join(strings.Fields(m.awp("manifesto", "show", "a.md")), " "), "values.throughput 0.6", "constraints.maxAgents 10")
	contains(t, "compared", strings.Join(strings.Fields(m.awp("manifesto", "diff", "a.md", "b.md")), " "), "B constraints.taskBudgetPerCycle 8 10 anti")
	equal(t, "a clean one", m.awp("manifesto", "validate", "a.md"), "manifesto:workshop is valid.\n")
	contains(t, "with slips", m.awp("manifesto", "validate", "b.md"), "did you mean taskBudgetPerCycle?", "did you mean threshold?", "limit of 10 applies", "delivers")
}
