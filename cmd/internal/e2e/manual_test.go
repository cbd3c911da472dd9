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
	file  string
	// blanks are pairs: what the page has, and what this test types in its place.
	blanks []string
}

var (
	threadID   = regexp.MustCompile(`thr_\w+`)
	shellBlock = regexp.MustCompile("(?s)```(sh|console)\n(.*?)```")
	textBlock  = regexp.MustCompile("(?s)```text\n(.*?)```")
	// An event's id and time differ with each run.
	eventAndTime = regexp.MustCompile(`^[0-9a-f]{12}  \S+ \S+`)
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

// guide runs the whole page in one shell and an empty folder, as a newcomer would.
// The output must have each line that the page shows in a text block.
func (p *page) guide() (m *machine, out string) {
	p.Helper()
	m = newMachine(p)
	p.Cleanup(func() { stopDaemonsBelow(p.T, m.dir) })
	out = p.rest(m)
	for _, block := range textBlock.FindAllStringSubmatch(string(must(os.ReadFile(p.file))), -1) {
		for line := range strings.Lines(block[1]) {
			contains(p, "the output", out, strings.TrimSpace(eventAndTime.ReplaceAllString(line, "")))
		}
	}
	return m, out
}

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
		p, follow := &page{lines: commandsIn(file), file: file}, readers[filepath.Base(file)]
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
		m := newMachine(p)
		p.Cleanup(func() { stopDaemonsBelow(p.T, m.dir) })
		contains(p, "the five commands", p.run(m, 5), "Deploys need a review.", "Nothing is altered or missing.")
		p.fill("go run ./cmd/awp", "awp")
		p.rest(m)
	},
	"two-machines.md": func(p *page) {
		m, out := p.guide()
		contains(p, "the output", out, "Deploys need a review.", "Booked the release window.", "Drafted the release notes.",
			"Run make deploy.", "1 - Releases go out on Wednesday.", "Nothing is altered or missing.")
		for _, folder := range []string{"laptop", "server"} {
			equal(p, "the memory on the "+folder, m.read(folder+"/MEMORY.md"), "- Releases go out on Wednesday.\n")
		}
	},
	"fleet.md": func(p *page) {
		m, out := p.guide()
		contains(p, "the output", out, "Imported 3 tasks", "Fix the crash", "app/app-1 (completed): The tests pass.", "deployed",
			"2 done, 3 failed, 1 blocked, 0 asked", "by sandbox-1: The tests still fail.", "Freed")
		var tasks []string
		for _, task := range ask[workspace.TasksResult](machineAt(p, m.path("hub")), "task", "list").Tasks {
			tasks = append(tasks, strings.TrimSpace(task.Slug+" "+task.Status+" "+task.AssigneeSlug))
		}
		equal(p, "tasks", tasks, []string{"app-1 completed lead", "app-2 completed sandbox-1", "app-3 pending"})
	},
	"undo.md": func(p *page) {
		m, out := p.guide()
		contains(p, "the output", out, "Builder removed artifacts/plan.md", "Took back 2 events in 2 files", "launch/build is completed")
		_, notArrived, _ := strings.Cut(out, "Existed elsewhere, and had not yet arrived")
		contains(p, "what had not arrived", notArrived, "There is a deploy freeze.")
		has := func(slug string) bool { return m.has("lead/artifacts/" + slug + ".md") }
		equal(p, "the artifacts", []bool{has("plan"), has("deployed"), has("notes")}, []bool{true, false, true})
	},
	"wap-conformance.md": func(p *page) {
		needs(p.T, "python3")
		python := must(exec.Command("python3", "-c", "import sys; print(sys.executable, end='')").Output()) // a version manager's script is slow to start
		// Other tests take both producers through every duty.
		p.fill("conform -- ", "conform --duty 0 -- ", "conform --junit", "conform --duty 0 --junit")
		p.fill("python3", string(python)+" -B -S", "cp -r conformance", "cp -r "+must(filepath.Abs("../../../conformance")))
		contains(p, "the output", p.rest(newMachine(p)), "PASS 0. Write valid records", "FAIL 1.", "exit code 1", "26 of 26 vectors agree")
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

		p.fill("thr_k3v9x2ab", threadID.FindString(p.run(planner, 2)))
		settle(planner, builder)
		p.run(builder, 1)
		settle(builder, planner)
		contains(p, "the contract", planner.read("contracts/checkout.md"), "status: completed")
		contains(p, "the evaluation", p.run(planner, 2), "the weighted score is 0.93")

		p.fill("awp-to-…", regexp.MustCompile(`awp-to-\S+`).FindString(p.run(planner, 1)))
		contains(p, "the greeting", p.run(stranger(p, "Guest"), 1), "Founder")

		planner = stranger(p, "Planner")
		builder = planner.admit("Builder")
		machineAt(p, filepath.Join(planner.home, "share")).save("notes.md", "What the builder wanted.")
		p.run(planner, 2)
		settle(planner, builder)
		contains(p, "the answer", builder.result(threadID.FindString(p.rest(builder))), "What the builder wanted.")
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
	"formats.md": func(p *page) {
		m := initialised(p)
		contains(p, "the commit", p.rest(m), "version 2")
		contains(p, "the blame", m.run("awp-replay", "blame", "artifacts/providers.md"), "North is the cheapest")
	},
	"harnesses.md": func(p *page) {
		p.fill("awp bootstrap  ", "awp bootstrap -y ") // as this is no terminal
		contains(p, "the output", p.rest(homeWith(p.T, ".claude", ".codex")), "claude", "codex")
	},
	"http.md": func(p *page) {
		needs(p.T, "curl", "jq")
		m := initialised(p)
		p.fill("127.0.0.1:7430", "127.0.0.1:0", "awp serve", "echo $AWP_API_TOKEN; exec awp serve")
		server := p.shell(m, 2)
		out := bufio.NewReader(must(server.StdoutPipe()))
		check(server.Start())
		defer func() { _, _ = server.Process.Kill(), server.Wait() }()
		m.env = []string{"AWP_API_TOKEN=" + strings.TrimSpace(must(out.ReadString('\n')))}
		p.fill("http://127.0.0.1:7430", strings.TrimSpace(must(out.ReadString('\n'))))
		contains(p, "the answers", p.run(m, 4)+m.read("openapi.json"), "Deploys need a review.", "/v1/task_next")

		contains(p, "the feed", p.rest(initialised(p).withTasks("one")), "file.create  projects/p/tasks/one.md")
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
		p.run(newMachine(p), 1)

		p.fill("keys.age", "keys.age <<<'a passphrase of some length'")
		p.rest(initialised(p))
	},
	"queue.md": func(p *page) {
		needs(p.T, "jq", "make")
		m := initialised(p).withTasks("a", "b")
		p.fill("launch", "p")
		p.run(m, 4)
		equal(p, "statuses", m.task("a").Status+" "+m.task("b").Status, "completed completed")

		m.save("Makefile", "test:\n\ttrue\n")
		contains(p, "the check", p.rest(m), "p/build is completed", "passed")
	},
	"security.md": func(p *page) {
		m := initialised(p)
		m.save("leaked-key.pem", "-----BEGIN KEY-----\nMC4CAQAwBQYDK2Vw\n-----END KEY-----\n")
		m.awp("memory", "log", "sk-live-4f9a and MC4CAQAwBQYDK2Vw")
		p.fill("--text", "--yes --text", "--event 3fa9c1", "--yes --event "+ask[workspace.LogResult](m, "memory", "log", "a mistake").Event.Short())
		p.rest(m)
		equal(p, "entries", m.entries(), map[string]int{"xxxxxxxxxxxx and xxxxxxxxxxxxxxxx": 1, "xxxxxxxxx": 1})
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
