package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace"
)

// A scene is a swarm of three that has done some of everything.
type scene struct {
	hub, builder, scout *machine
	// prefix starts every text that its members write.
	prefix string
	random *rand.Rand
}

func (m *machine) handle() *workspace.Workspace { return must(workspace.At(m.dir)) }

func (m *machine) did() string { return must(m.handle().Identity(m.t.Context())).DID.String() }

func sceneAt(hub *machine, prefix string) scene {
	hub.awp("init", "--name", "Harbour", "--agent-name", "Planner")
	hub.save("IDENTITY.md", strings.Replace(hub.read("IDENTITY.md"), "creature: AI assistant", fmt.Sprintf("creature: %q", prefix+"Release coordinator"), 1))
	hub.save("IDENTITY.md", regexp.MustCompile(`(?m)^emoji:.*\n`).ReplaceAllString(hub.read("IDENTITY.md"), "")) // a bare machine has no font for it
	s := scene{hub, hub.admit("Builder"), hub.admit(fmt.Sprintf("%.30sScout", prefix)), prefix, rand.New(rand.NewPCG(3, 4))}
	s.plan()
	s.toil()
	s.learn()
	s.rate()
	s.predict()
	s.talk()
	s.clash()
	return s
}

func (s scene) plan() {
	w, ctx := s.hub.handle(), s.hub.t.Context()
	inDays := func(n int) string { return time.Now().AddDate(0, 0, n).Format(time.DateOnly) }
	for _, p := range [][2]string{{"launch", "Payments launch"}, {"docs", "Operator handbook"}, {"migration", "Ledger migration"}} {
		must(w.CreateProject(ctx, workspace.ProjectRequest{Slug: p[0], Title: s.prefix + p[1], Deadline: inDays(9), Tags: []string{"q1"}}))
	}
	for _, row := range []string{
		"launch|survey|Survey the providers|high|completed|", "launch|schema|Design the schema|high|completed|survey", "launch|threats|Write the threat model|medium|review|survey",
		"launch|api|Build the payments API|critical|pending|schema", "launch|sandbox|Get sandbox keys|high|blocked|survey", "launch|refunds|Handle refunds|medium|pending|api",
		"launch|load|Run the load test|medium|pending|api,sandbox", "launch|ship|Ship to production|high|pending|refunds,load,threats", "launch|pricing|Draft the pricing page|low|pending|",
		"docs|outline|Outline the chapters|medium|completed|", "docs|backups|Describe backups|medium|completed|outline", "docs|alerts|Describe the alerts|medium|in-progress|outline",
		"migration|count|Count the old rows|low|completed|", "migration|copy|Copy the accounts|high|in-progress|", "migration|compare|Compare the totals|high|pending|", "migration|retire|Retire the old store|low|pending|",
	} {
		f := strings.Split(row, "|")
		req := workspace.TaskRequest{ProjectSlug: f[0], TaskSlug: f[1], Title: s.prefix + f[2], Priority: f[3], Description: s.prefix + f[2] + ", and note what was learned in an artifact."}
		if f[5] != "" {
			req.BlockedBy = strings.Split(f[5], ",")
		}
		if f[4] != "pending" {
			req.AssigneeSlug, req.Deadline = []string{"builder", "scout"}[len(f[1])%2], inDays(len(f[2])-18)
		}
		must(w.CreateTask(ctx, req))
		must(w.UpdateTask(ctx, workspace.TaskUpdate{ProjectSlug: f[0], TaskSlug: f[1], Status: &f[4]}))
	}
	settle(s.hub, s.builder, s.scout)
	s.builder.awp("task", "claim", "launch", "api", "--timeout", ample.String())
	s.scout.awp("task", "claim", "launch", "pricing", "--timeout", ample.String())
}

// toil gives a task a failed attempt, a note, a child and a check.
func (s scene) toil() {
	s.scout.awp("task", "claim", "migration", "compare")
	s.scout.awp("task", "fail", "migration", "compare", "--reason", s.prefix+"The totals differ by 12.")
	s.scout.awp("task", "note", "migration", "compare", s.prefix+"Look at the rounding first.")
	s.scout.awp("task", "create", "migration", "sum", "--title", s.prefix+"Sum by currency", "--parent", "compare")
	settle(s.scout, s.hub)
	s.hub.awp("task", "update", "migration", "compare", "--check", "make totals # "+s.prefix)
}

func (s scene) learn() {
	ctx := s.hub.t.Context()
	body := s.prefix + "\n\n# Payment providers\n\n" + s.prefix + "Three providers meet our needs; see [the comparison](https://example.com/providers).\n\n" +
		"| provider | fee | settles in |\n|---|--:|---|\n| North | 1.4% | 2 days |\n| South | 1.9% | 1 day |\n\n- Webhooks are retried for a day.\n- Refunds keep their fee.\n\n```sh\nmake sandbox\n```\n"
	for i, title := range []string{"Refund rules", "Ledger invariants", "Load test plan", "Payment providers"} {
		must(s.scout.handle().WriteArtifact(ctx, workspace.ArtifactRequest{
			Slug: strings.ToLower(strings.Fields(title)[i/3]), Title: s.prefix + title, Content: &body, Confidence: new(0.4 + 0.15*float64(i)), Tags: &[]string{"payments", s.prefix + "research"}, Message: s.prefix + "First draft",
		}))
	}
	settle(s.scout, s.builder)
	must(s.builder.handle().CommitArtifact(ctx, workspace.ArtifactRequest{
		Slug: "providers", Content: new(strings.Replace(body, "for a day", "for three days", 1)), Confidence: new(0.9), Message: s.prefix + "Checked the retries against the sandbox",
	}))
	s.builder.awp("memory", "log", "--shared", s.prefix+"The sandbox resets at midnight.")
	s.hub.save("notes/plan.md", "# The plan\n\n"+s.prefix+"Start with the providers: see [their fees](../artifacts/providers.md) and [[refund]].\n")
	s.hub.awp("add", "notes", "--shared")
	s.hub.save("MEMORY.md", "# What lasts\n\n- "+s.prefix+"Deploys need a second review.\n- The ledger is the source of truth, never a provider's report.\n")
	s.hub.save("memory/"+time.Now().AddDate(0, 0, -1).Format(time.DateOnly)+".md", "- **09:10** — Agreed the launch date. [planning]\n- **16:45** — The sandbox keys are still not here.\n")
	for i, entry := range []string{"North is the cheaper provider, but settles later.", "Gave the payments API to Builder.", "Refunds must never exceed the charge."} {
		must(s.hub.handle().LogMemory(ctx, workspace.LogRequest{Content: s.prefix + entry, Tags: []string{"payments"}, Pinned: i == 2}))
	}
}

func (s scene) rate() {
	w, ctx := s.hub.handle(), s.hub.t.Context()
	for i, m := range []*machine{s.builder, s.scout} {
		name, did := []string{"Builder", "Scout"}[i], m.did()
		slug := strings.ToLower(name)
		for n := range 20 {
			req := workspace.SignalRequest{
				Slug: slug, AgentDID: did, AgentName: s.prefix + name, Message: s.prefix + "From the weekly review", Score: float64(35+2*n+s.random.IntN(25)-9*i*(n%4)) / 100,
				Dimension: []string{"reliability", "epistemic-hygiene", "coordination", "domain-competence"}[n%4], Domain: []string{"", "", "", "payments"}[n%4],
			}
			must(w.Signal(ctx, req))
		}
		for _, work := range []string{"survey", "review"} {
			must(w.CreateContract(ctx, workspace.ContractRequest{Slug: slug + "-" + work, Delegate: did, DelegateSlug: slug, Description: s.prefix + "A " + work + " of the payment providers, with sources.", OutputSlug: "providers"}))
		}
		must(w.EvaluateContract(ctx, workspace.EvaluateRequest{Slug: slug + "-survey", Scores: reputation.Scores{
			{Name: "completeness", Value: 0.9}, {Name: "accuracy", Value: 0.85 - 0.3*float64(i)}, {Name: "clarity", Value: 0.7}, {Name: "timeliness", Value: 1},
		}}))
	}
	must(w.AdvanceContract(ctx, workspace.AdvanceRequest{Slug: "builder-review", Status: "completed"}))
	must(w.CreateSwarm(ctx, workspace.SwarmRequest{Slug: "launch", Name: s.prefix + "Launch team", Goal: s.prefix + "Take payments by spring."}))
	for i, role := range []string{"engineer", "researcher"} {
		must(w.AddSwarmRole(ctx, workspace.RoleRequest{Slug: "launch", RoleName: role, Count: new(3 - 2*i)}))
		must(w.AssignSwarmRole(ctx, workspace.AssignRequest{Slug: "launch", Role: role, AgentSlug: []string{"builder", "scout"}[i]}))
	}
}

func (s scene) predict() {
	ctx := s.hub.t.Context()
	for n := range 30 {
		w, chance, status := []*machine{s.builder, s.scout}[n%2].handle(), []float64{0.2, 0.5, 0.7, 0.9, 0.9}[n%5], wap.Failed
		c := must(w.CommitPrediction(ctx, workspace.CommitRequest{Setting: workspace.Setting{Sequence: fmt.Sprintf("%.30s%s", s.prefix, []string{"fix-build", "tune-query", "flaky-test", "port-parser"}[n/8])}, Intent: wap.Intent{
			Action: wap.Action{Name: "make test", Input: wap.JSON("")}, Predictions: []wap.Prediction{wap.Chance(workspace.Succeeds, s.prefix+"it exits 0", chance)},
		}}))
		if s.random.Float64() < chance-0.1 {
			status = wap.Succeeded
		}
		must(w.ResolveCommitment(ctx, workspace.ResolveCommitmentRequest{ID: c.ID, Status: status}))
	}
}

func (s scene) talk() {
	thread := s.hub.send("builder", "--subject", s.prefix+"Run the payment tests", "--data", `{"branch":"payments"}`, s.prefix+"Run the tests on this branch, and **send me the log**.").Thread
	settle(s.hub, s.builder)
	s.builder.save("test.log", "ok\n")
	s.builder.send("-t", thread, "--file", "test.log", s.prefix+"All 42 pass. The slowest is `TestRefund`.")
	check(os.Remove(s.builder.path("test.log")))
	s.builder.awp("state", thread, "done", "--note", s.prefix+"Nothing is left to do.")
	settle(s.builder, s.hub, s.scout)
	s.scout.send("planner", s.prefix+"Which regions matter for pricing?")
}

func (s scene) clash() {
	settle(s.hub, s.builder, s.scout)
	s.scout.awp("down")
	const file = "artifacts/refund.md"
	for i, m := range []*machine{s.scout, s.builder} {
		m.save(file, strings.Replace(m.read(file), "Refunds keep their fee.", s.prefix+[]string{"Refunds return their fee within 30 days.", "Refunds keep their fee, except in the EU."}[i], 1))
		m.awp("artifact", "list")
	}
	s.scout.awp("up")
	settle(s.hub, s.builder, s.scout)
}
