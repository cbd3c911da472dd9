package e2e

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/awp/awp/workspace"
)

// logRounds runs five rounds of 20 processes at once, spread over the machines, and returns what they logged.
func logRounds(t *testing.T, machines ...*machine) map[string]int {
	want := map[string]int{}
	for round := range 5 {
		var processes sync.WaitGroup
		for i := range 20 {
			text := fmt.Sprintf("round %d entry %d", round, i)
			want[text] = 1
			processes.Go(func() {
				if o := machines[i%len(machines)].try("awp", "memory", "log", text); o.exit != 0 {
					t.Errorf("%s: exit %d: %s", text, o.exit, o.stderr)
				}
			})
		}
		processes.Wait()
	}
	return want
}

func TestConcurrentLogsAllStay(t *testing.T) {
	t.Parallel()
	for name, withDaemon := range map[string]bool{"with a daemon": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			m := initialised(t)
			if withDaemon {
				m.awp("up")
			}
			want := logRounds(t, m)
			equal(t, "entries", m.entries(), want)
			equal(t, "entries in the frontmatter", len(ask[workspace.MemoryMatches](m, "memory", "search", "entry").Matches), 100)
			equal(t, "rebuilt files", m.rebuilt(), m.files())
			equal(t, "a daemon runs", ask[workspace.Status](m, "status").Daemon != nil, withDaemon)
		})
	}
}

func TestConcurrentLogsOnThreeReplicas(t *testing.T) {
	t.Parallel()
	a := initialised(t)
	b, offline := a.secondMachine(), a.secondMachine()
	offline.awp("down")
	want := logRounds(t, a, b, offline)
	if got := len(offline.entries()); got != 30 {
		t.Fatalf("the offline replica has %d entries, and made 30", got)
	}
	offline.awp("up")
	settle(a, b, offline)
	equal(t, "entries", a.entries(), want)
	equal(t, "the second's files", b.files(), a.files())
	equal(t, "the third's files", offline.files(), a.files())
	equal(t, "conflicts", ask[workspace.Status](offline, "status").Conflicts, 0)
}

func TestConcurrentSignalsAndTasksAllStay(t *testing.T) {
	t.Parallel()
	for name, withDaemon := range map[string]bool{"with a daemon": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			m := initialised(t)
			if m.awp("project", "create", "p"); withDaemon {
				m.awp("up")
			}
			var processes sync.WaitGroup
			var failures, winners atomic.Int32
			for i := range 20 {
				processes.Go(func() {
					signal := m.try("awp", "reputation", "signal", "bot", "--dimension", "d", "--score", "1", "--agent-did", "did:key:z1", "--agent-name", "Bot")
					failures.Add(int32(signal.exit + m.try("awp", "task", "create", "p", fmt.Sprint("t", i)).exit))
					winners.Add(int32(1 - m.try("awp", "task", "create", "p", "same").exit))
				})
			}
			processes.Wait()
			equal(t, "failures, and creators of one slug", []int32{failures.Load(), winners.Load()}, []int32{0, 1})
			equal(t, "signals", strings.Count(m.read("reputation/bot.md"), "- source:"), 20)
			contains(t, "the profile", m.read("reputation/bot.md"), "sampleSize: 20\n")
			contains(t, "the project", m.read("projects/p.md"), "taskCount: 21\n")
			equal(t, "rebuilt files", m.rebuilt(), m.files())
		})
	}
}

func TestEveryAreaMergesAcrossPartedReplicas(t *testing.T) {
	t.Parallel()
	a := initialised(t)
	a.awp("init", "--with-examples")
	a.awp("swarm", "create", "s")
	b := a.secondMachine()
	b.awp("down")
	for name, m := range map[string]*machine{"left": a, "right": b} {
		m.awp("reputation", "signal", "newcomer", "--dimension", "d", "--score", "1", "--agent-did", "did:key:z1", "--agent-name", "N", "--message", name)
		m.save("artifacts/example-notes.md", m.read("artifacts/example-notes.md")+"Added on the "+name+".\n")
		m.awp("artifact", "commit", "example-notes", "-m", name)
		m.awp("task", "create", "example", "twice", "--description", "Described on the "+name+".")
		m.awp("task", "create", "example", name)
		m.awp("task", "update", "example", name, "--status", "done")
		m.awp("project", "member", "add", "example", name, "--did", "did:key:"+name)
		m.awp("swarm", "role", "add", "s", name)
		m.awp("swarm", "assign", "s", name, "newcomer")
	}
	a.awp("task", "update", "example", "introduce-yourself", "--status", "review")
	b.awp("task", "update", "example", "introduce-yourself", "--priority", "high")
	a.awp("contract", "evaluate", "example-review", "--score", "completeness:1,accuracy:1,clarity:1,timeliness:1")
	b.awp("contract", "complete", "example-review")
	settle(a, b)

	equal(t, "files", b.files(), a.files())
	contains(t, "the profile", a.read("reputation/newcomer.md"), "sampleSize: 2\n", "message: left", "message: right")
	contains(t, "the artifact", a.read("artifacts/example-notes.md"), "version: 3\n", "message: left", "message: right", "Added on the left.", "Added on the right.")
	contains(t, "the project", a.read("projects/example.md"), "taskCount: 4\ncompletedCount: 2\n", "slug: left", "slug: right")
	contains(t, "the task", a.read("projects/example/tasks/introduce-yourself.md"), "status: review\npriority: high\n")
	contains(t, "the contract", a.read("contracts/example-review.md"), "status: evaluated")
	equal(t, "staffing", ask[workspace.SwarmView](a, "swarm", "show", "s").Staffing.Filled, 2)
	equal(t, "conflicts", ask[workspace.Status](b, "status").Conflicts, 1)
	b.awp("resolve", "projects/example/tasks/twice.md", "--keep", "both")
	contains(t, "the task that was created twice", b.read("projects/example/tasks/twice.md"), "Described on the left.", "Described on the right.")
	b.awp("validate")
}
