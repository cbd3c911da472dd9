package e2e

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/workspace"
)

// A page is the commands of one page of the manual, which a test runs in their order.
type page struct {
	*testing.T
	lines []string
	// blanks are pairs: what the page has, and what this test types in its place.
	blanks []string
}

var (
	threadID   = regexp.MustCompile(`thr_\w+`)
	shellBlock = regexp.MustCompile("(?s)```(sh|console)\n(.*?)```")
	// What starts with go is run by .ci/run, or takes hours.
	notRun = regexp.MustCompile(`^(#|go (test|install|doc|generate) |go run ./internal|\.ci/|$)`)
)

func commandsIn(file string) (lines []string) {
	for _, block := range shellBlock.FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
		for line := range strings.SplitSeq(block[2], "\n") {
			if command, isTyped := strings.CutPrefix(strings.TrimSpace(line), "$ "); (isTyped || block[1] == "sh") && !notRun.MatchString(command) {
				lines = append(lines, command)
			}
		}
	}
	return lines
}

func (p *page) fill(blanks ...string) { p.blanks = slices.Concat(blanks, p.blanks) }

// shell returns one for the next so many lines.
func (p *page) shell(m *machine, lines int) *exec.Cmd {
	script := strings.NewReplacer(p.blanks...).Replace(strings.Join(p.lines[:lines], "\n"))
	p.lines = p.lines[lines:]
	cmd, awp := exec.Command("bash", "-e", "-o", "pipefail", "-c", script), m.command("awp")
	cmd.Dir, cmd.Env = awp.Dir, slices.Concat(awp.Env, []string{"PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH")})
	return cmd
}

// run returns the output of the next so many lines, which must succeed.
func (p *page) run(m *machine, lines int) string {
	p.Helper()
	var stderr strings.Builder
	cmd := p.shell(m, lines)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		p.Fatalf("%s\n%v: %s%s", cmd.Args[len(cmd.Args)-1], err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (p *page) rest(m *machine) string { p.Helper(); return p.run(m, len(p.lines)) }

func needs(t *testing.T, programs ...string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "true" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(program + " is not installed")
		}
	}
}

func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	for _, file := range append(must(filepath.Glob("../../../docs/*.md")), must(filepath.Glob("../../../*.md"))...) {
		p, follow := &page{lines: commandsIn(file)}, readers[filepath.Base(file)]
		if len(p.lines) == 0 && follow == nil {
			continue
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			if p.T = t; follow != nil {
				p.fill("0.0.0.0:7420", "127.0.0.1:0")
				follow(p)
			}
			if len(p.lines) > 0 {
				t.Errorf("nothing ran %q", p.lines)
			}
		})
	}
}

// readers follow the pages, and set up what each takes for granted.
var readers = map[string]func(*page){
	"README.md": func(p *page) {
		needs(p.T, "make")
		first, second := homeWith(p.T, ".claude"), newMachine(p)
		p.fill("go run ./cmd/awp", "awp", "awp bootstrap", "awp bootstrap --all")
		p.run(first, 6)
		p.fill("TOKEN", p.run(first, 1))
		first.admit("Builder")
		second.save("Makefile", "build:\n\t@echo built\n")
		contains(p, "the output", p.rest(second), "research", "thr_", "built", "Nothing is altered")
	},
	"getting-started.md": func(p *page) {
		m := newMachine(p)
		p.Cleanup(func() { stopDaemonsBelow(p.T, m.dir) })
		contains(p, "the output", p.rest(m), "the weighted score is 0.93", "Nothing is altered", "North is the cheapest")
		planner := machineAt(p, m.path("planner"))
		var finished []string
		for _, task := range ask[workspace.TasksResult](planner, "task", "list").Tasks {
			finished = append(finished, task.Slug+" "+task.Status+" by "+task.AssigneeSlug)
		}
		equal(p, "tasks", finished, []string{"announce completed by planner", "build completed by builder", "research completed by scout"})
		equal(p, "predictions", planner.predictions(), []string{"grep 0.90 : succeeded"})
	},
	"http.md": func(p *page) {
		needs(p.T, "curl")
		m := initialised(p)
		p.fill("127.0.0.1:7430", "127.0.0.1:0", "awp serve", "echo $AWP_API_TOKEN; exec awp serve")
		server := p.shell(m, 2)
		out := bufio.NewReader(must(server.StdoutPipe()))
		check(server.Start())
		defer func() { _, _ = server.Process.Kill(), server.Wait() }()
		m.env = []string{"AWP_API_TOKEN=" + strings.TrimSpace(must(out.ReadString('\n')))}
		p.fill("http://127.0.0.1:7430", strings.TrimSpace(must(out.ReadString('\n'))))
		contains(p, "the answers", p.rest(m)+m.read("openapi.json"), "Deploys need a review.", "/v1/task_next")
	},
	"feed.md": func(p *page) {
		needs(p.T, "jq")
		contains(p, "the feed", p.rest(initialised(p).withTasks("one")), "file.create  projects/p/tasks/one.md")
	},
	"undo.md": func(p *page) {
		hub := initialised(p)
		hub.awp("project", "create", "launch")
		hub.awp("artifact", "create", "plan")
		builder := hub.admit("Builder")
		builder.awp("down")
		hub.awp("memory", "log", "--shared", "There is a deploy freeze.")
		p.fill("EVENT", ask[workspace.ArtifactResult](builder, "artifact", "create", "deployed").Event.Short())
		builder.awp("rm", "artifacts/plan.md")
		settle(builder, hub)
		contains(p, "the session", p.rest(hub), "Builder removed artifacts/plan.md", "There is a deploy freeze.", "Took back 2 events in 2 files")
		equal(p, "the artifacts", []bool{hub.has("artifacts/plan.md"), hub.has("artifacts/deployed.md")}, []bool{true, false})
	},
	"checks.md": func(p *page) {
		needs(p.T, "make")
		m := initialised(p)
		m.awp("project", "create", "launch")
		m.save("Makefile", "test:\n\ttrue\n")
		contains(p, "the session", p.rest(m), "launch/build is completed", "passed")
	},
	"audit.md": func(p *page) {
		m := initialised(p)
		m.run("awp-replay", "export", "team.awp")
		contains(p, "the verdict", p.rest(m), "Nothing is altered")
	},
	"dashboard.md": func(p *page) {
		m := initialised(p)
		m.awp("agent", "add", "Builder")
		p.fill("awp dashboard  ", "exec awp dashboard --port 0 ", "awp dashboard", "exec awp dashboard")
		for len(p.lines) > 0 {
			cmd := p.shell(m, 1)
			out := bufio.NewReader(must(cmd.StdoutPipe()))
			check(cmd.Start())
			address, _ := out.ReadString('\n')
			_, _ = cmd.Process.Kill(), cmd.Wait()
			contains(p, "the address", address, "/?token=")
		}
	},
	"delegation.md": func(p *page) {
		planner := initialised(p)
		builder := planner.admit("Builder")
		builder.save("test.log", "ok\n")
		p.fill("thr_k3v9x2ab", threadID.FindString(p.run(planner, 1)))
		waiting := p.shell(planner, 2)
		check(waiting.Start())
		settle(planner, builder)
		contains(p, "the builder's mail", p.run(builder, 4), "Run the tests.")
		check(waiting.Wait())
		p.fill("awp-to-…", regexp.MustCompile(`awp-to-\S+`).FindString(p.run(planner, 1)))
		contains(p, "the greeting", p.rest(stranger(p, "Guest")), "Founder")
	},
	"experiments.md": func(p *page) {
		m := newMachine(p)
		m.withModels(nil)
		m.saveForeignSociety("other", 0.8, 0.9, 0.85)
		p.Cleanup(func() { stopDaemonsBelow(p.T, m.dir) })
		p.fill("experiment/examples/workshop.md", must(filepath.Abs(exampleManifesto)), "OTHER", "other", "--cycles 5", "--cycles 2")
		p.fill("SOCIETY", regexp.MustCompile(`societies/([\w-]+)`).FindStringSubmatch(p.run(m, 3))[1])
		contains(p, "the output", p.rest(m), "model-judged", "Nothing is altered")
	},
	"grants.md": func(p *page) {
		planner := stranger(p, "Planner")
		builder := planner.admit("Builder")
		machineAt(p, filepath.Join(planner.home, "share")).save("notes.md", "What the builder wanted.")
		p.run(planner, 2)
		settle(planner, builder)
		contains(p, "the answer", builder.result(threadID.FindString(p.rest(builder))), "What the builder wanted.")
	},
	"harnesses.md": func(p *page) {
		p.fill("awp bootstrap  ", "awp bootstrap -y ") // as this is no terminal
		contains(p, "the output", p.rest(homeWith(p.T, ".claude", ".codex")), "claude", "codex")
	},
	"hubs.md": func(p *page) {
		first := initialised(p)
		p.fill("hub1.internal:7422", freeAddress(), "hub2.internal:7422", freeAddress())
		p.fill("TOKEN", regexp.MustCompile(`\S+$`).FindString(p.run(first, 2)))
		p.run(newMachine(p), 2)
		contains(p, "the members", first.awp("members"), "hub2")

		address, credentials := natsWithCredentials(p.T)
		hub := initialised(p)
		p.fill("nats1:4222", address, "nats2:4222", address, "hub.creds", credentials, "member.creds", credentials)
		p.run(hub, 1)
		p.fill("TOKEN", hub.invite())
		p.rest(newMachine(p))
	},
	"mcp.md": func(p *page) {
		m := initialised(p)
		m.awp("agent", "add", "Builder")
		p.fill("claude mcp add awp-workspace --", "", "~/agents/team", m.dir)
		p.rest(m)
	},
	"members.md": func(p *page) {
		m := initialised(p)
		m.admit("Reviewer")
		key := m.admit("Other").did()
		p.fill("9fRk2Qx7", key[len(key)-8:])
		p.fill(`"$ID"`, ask[workspace.Invitation](m, "invite").ID)
		p.rest(m)
		equal(p, "members", ask[workspace.Status](m, "status").Journal.Members, 1)
	},
	"operation.md": func(p *page) {
		p.fill("keys.age", "keys.age <<<'a passphrase of some length'")
		p.rest(initialised(p))
	},
	"fleet.md": func(p *page) {
		needs(p.T, "make")
		hub, sandbox := initialised(p), newMachine(p)
		hub.save(".beads/issues.jsonl", `{"id":"app-1","title":"Crash","issue_type":"bug"}
			{"id":"app-2","title":"Export","dependencies":[{"depends_on_id":"app-1","type":"blocks"}]}
			{"id":"app-3","title":"Impossible"}`)
		_, script, _ := strings.Cut(string(must(os.ReadFile("../../../docs/fleet.md"))), "```bash\n")
		script, _, _ = strings.Cut(script, "```")
		for _, m := range []*machine{hub, sandbox} {
			m.save("do-task.sh", strings.Replace(script, "claude -p", `cat >".${AWP_TASK#app/}"`, 1))
			m.save("Makefile", "test:\n\t@test $(AWP_TASK) != app/app-3\ndeploy:\n\t@echo deployed\n")
		}
		contains(p, "the import", p.run(hub, 3), "Imported 3 tasks", "Crash")
		hub.awp("task", "update", "app/app-3", "--max-attempts", "1")
		p.run(hub, 2)
		p.fill("TOKEN", p.run(hub, 1))
		contains(p, "the sandbox", p.run(sandbox, 3), "deployed")
		contains(p, "a task's input", sandbox.read(".app-2"), "app/app-1 (completed): The tests pass.")
		contains(p, "the morning", p.rest(hub), "2 done, 1 failed, 1 blocked", "sandbox-1", "The tests still fail.", "Freed")
	},
	"queue.md": func(p *page) {
		needs(p.T, "jq")
		m := initialised(p).withTasks("a", "b")
		p.fill("launch", "p")
		p.rest(m)
		equal(p, "statuses", m.task("a").Status+" "+m.task("b").Status, "completed completed")
	},
	"redaction.md": func(p *page) {
		m := initialised(p)
		m.save("leaked-key.pem", "-----BEGIN KEY-----\nMC4CAQAwBQYDK2Vw\n-----END KEY-----\n")
		m.awp("memory", "log", "sk-live-4f9a and MC4CAQAwBQYDK2Vw")
		p.fill("--text", "--yes --text", "--event 3fa9c1", "--yes --event "+ask[workspace.LogResult](m, "memory", "log", "a mistake").Event.Short())
		p.rest(m)
		equal(p, "entries", m.entries(), map[string]int{"xxxxxxxxxxxx and xxxxxxxxxxxxxxxx": 1, "xxxxxxxxx": 1})
	},
	"wap-conformance.md": func(p *page) {
		needs(p.T, "python3")
		python := must(exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()) // a version manager's script is slow to start
		p.fill("wap conform", "wap conform --duty 0")                                                       // other tests take both producers through every duty
		p.fill("python3", string(python)+" -B -S", "conformance/python", must(filepath.Abs("../../../conformance/python")))
		p.rest(newMachine(p))
	},
	"wap.md": func(p *page) {
		needs(p.T, "make")
		m := initialised(p)
		m.save("Makefile", "build:\n\ttrue\n")
		p.fill("claude mcp add files --", "", "~/agents/team", m.dir, "mcp-server-filesystem ~/project", "awp mcp")
		p.rest(m)
		equal(p, "predictions", len(m.predictions()), 3)
	},
}
