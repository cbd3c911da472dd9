package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
)

// A team is a hub, a second machine of its agent, and another agent's. All three have the project p.
type team struct {
	t         *testing.T
	hub, a, b *machine
	daemons   bool
}

// bothWays runs a test with daemons on a and b, and without. The hub always has one.
func bothWays(t *testing.T, test func(t *testing.T, tm team)) {
	t.Parallel()
	for name, daemons := range map[string]bool{"with a daemon": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hub := initialised(t)
			hub.awp("project", "create", "p")
			tm := team{t, hub, hub.secondMachine(), hub.admit("builder"), daemons}
			if !daemons {
				tm.a.awp("down")
				tm.b.awp("down")
			}
			test(t, tm)
		})
	}
}

// pass takes one machine's changes to the others.
func (tm team) pass(from *machine) {
	tm.t.Helper()
	from.awp("sync", "--timeout", ample.String())
	for _, m := range []*machine{tm.hub, tm.a, tm.b} {
		if m != from {
			m.awp("sync", "--timeout", ample.String())
		}
	}
}

// apart has b work offline, and a meanwhile.
func (tm team) apart(onA, onB func()) {
	tm.t.Helper()
	tm.b.awp("down")
	onB()
	tm.b.awp("status")
	onA()
	tm.a.awp("sync")
	if tm.daemons {
		tm.b.awp("up")
	}
	tm.pass(tm.b)
}

func (tm team) hasEverywhere(path, want string) {
	tm.t.Helper()
	for _, m := range []*machine{tm.hub, tm.a, tm.b} {
		equal(tm.t, path, m.read(path), want)
	}
}

func (m *machine) openConflicts() []workspace.Conflict {
	return ask[workspace.ConflictsResult](m, "conflicts").Conflicts
}

func (m *machine) problems() map[string]projection.Condition {
	found := map[string]projection.Condition{}
	for _, f := range ask[workspace.Status](m, "status").Problems {
		found[f.Path] = f.Condition
	}
	return found
}

type conditions = map[string]projection.Condition

func (m *machine) rm(names ...string) {
	for _, name := range names {
		check(os.RemoveAll(m.path(name)))
	}
}

func taskFile(slug string) string { return "projects/p/tasks/" + slug + ".md" }

func artifactWith(body string) string { return "---\ntype: knowledge-artifact\n---\n" + body }

func numbered(format string, n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestStaleSaves(t *testing.T) {
	bothWays(t, func(t *testing.T, tm team) {
		a, b := tm.a, tm.b
		a.awp("task", "create", "p", "t")
		a.save("artifacts/log.md", artifactWith("# Log\n\n2026-12-01 planner: started\n"))
		a.save("MEMORY.md", numbered("- fact %d\n", 200))
		tm.pass(a)
		task, log := a.read(taskFile("t")), a.read("artifacts/log.md")
		b.awp("task", "claim", "p", "t")
		b.awp("task", "update", "p", "t", "--status", "completed")
		b.save("artifacts/log.md", log+"2026-12-02 builder: ran the tests\n")
		tm.pass(b)

		completed := a.read(taskFile("t"))
		a.save(taskFile("t"), task+"\nA note.\n")
		a.save("artifacts/log.md", log+"2026-12-02 planner: ran the tests\n")
		a.rm("MEMORY.md")
		a.save("MEMORY.md", "- new\n")
		tm.pass(a)
		tm.hasEverywhere(taskFile("t"), completed+"\nA note.\n")
		equal(t, "the next task", b.failure("task", "next").Code, workspace.CodeNoneReady)
		tm.hasEverywhere("artifacts/log.md", log+"2026-12-02 builder: ran the tests\n2026-12-02 planner: ran the tests\n")
		equal(t, "memory", tm.hub.read("MEMORY.md"), numbered("- fact %d\n", 200)+"- new\n")
		equal(t, "conflicts", len(b.openConflicts()), 0)
	})
}

func TestWholeBodiesFromOneVersion(t *testing.T) {
	bothWays(t, func(t *testing.T, tm team) {
		a, b := tm.a, tm.b
		commit := func(m *machine, body string, flags ...string) workspace.ArtifactResult {
			t.Helper()
			check(os.WriteFile(m.home+"/body", []byte(body), 0o666))
			result := ask[workspace.ArtifactResult](m, append([]string{"artifact", "commit", "x", "--file", m.home + "/body"}, flags...)...)
			tm.pass(m)
			return result
		}
		has := func(want string) {
			t.Helper()
			equal(t, "body", ask[workspace.ArtifactView](tm.hub, "artifact", "show", "x").Body+"\n", want)
		}
		const first = "# X\n\nThe start.\n"
		a.awp("artifact", "create", "x")
		commit(a, first)
		commit(b, first+"Line from B.\n")
		contains(t, "the warning", fmt.Sprint(commit(a, first+"Line from A.\n").Warnings), "earlier version")
		has(first + "Line from B.\nLine from A.\n")
		commit(a, first+"Line from A.\nMore from the same file.\n")
		has(first + "Line from B.\nLine from A.\nMore from the same file.\n")

		commit(a, first+"Only this.\n", "--base-version", "5")
		has(first + "Only this.\n")
		commit(b, "# Y\n\nThe start.\n", "--base-version", "2")
		commit(b, "Appended.", "--append")
		has("# Y\n\nThe start.\nOnly this.\nAppended.\n")
		equal(t, "an unknown base", a.failure("artifact", "commit", "x", "--file", a.home+"/body", "--base-version", "99").Code, workspace.CodeNotFound)
		equal(t, "version 3", ask[workspace.ArtifactView](a, "artifact", "show", "x", "--version", "3").Body+"\n", first+"Line from B.\n")
		equal(t, "conflicts", len(b.openConflicts()), 0)
	})
}

func TestMovedAndFormattedTextTakesEditsAlong(t *testing.T) {
	const (
		server, client = "## Server\n\nIt listens on port 80\n", "## Client\n\nIt retries.\nIt logs.\nIt waits.\n"
		typed          = "---\ntype: knowledge-artifact\ntitle: 'Plan'\n---\n# Plan\n* alpha\n* beta\n* gamma\n\n|k|v|\n|-|-|\n|a|1|\n"
		// As prettier writes it.
		formatted = "---\ntype: knowledge-artifact\ntitle: \"Plan\"\n---\n\n# Plan\n\n- alpha\n- beta\n- gamma\n\n| k   | v   |\n| --- | --- |\n| a   | 1   |\n"
	)
	bothWays(t, func(t *testing.T, tm team) {
		a, b := tm.a, tm.b
		a.save("artifacts/moved.md", artifactWith(server+"\n"+client))
		a.save("artifacts/plan.md", typed)
		tm.pass(a)
		tm.apart(func() {
			a.save("artifacts/moved.md", artifactWith(client+"\n"+server))
			a.save("artifacts/plan.md", formatted)
		}, func() {
			b.replace("artifacts/moved.md", "port 80\n", "port 80\nand needs TLS\n")
			b.replace("artifacts/plan.md", "* beta", "* delta")
		})
		tm.hasEverywhere("artifacts/moved.md", artifactWith(client+"\n"+server+"and needs TLS\n"))
		tm.hasEverywhere("artifacts/plan.md", strings.Replace(formatted, "beta", "delta", 1))
		equal(t, "conflicts", len(b.openConflicts()), 0)
	})
}

func TestTakingSomethingBackIsAnEdit(t *testing.T) {
	bothWays(t, func(t *testing.T, tm team) {
		a, b := tm.a, tm.b
		a.awp("task", "create", "p", "t")
		a.save("artifacts/list.md", artifactWith("- [ ] call\n"))
		a.save("artifacts/end.md", artifactWith("first\nBob and Alice\n"))
		tm.pass(a)
		task := a.read(taskFile("t"))
		a.awp("task", "update", "p", "t", "--priority", "high")
		b.replace("artifacts/list.md", "[ ]", "[x]")
		tm.pass(b)

		a.replace(taskFile("t"), "high", "medium")
		a.replace("artifacts/list.md", "[x]", "[ ]")
		a.replace("artifacts/end.md", " and Alice\n", "")
		tm.pass(a)
		equal(t, "problems", a.problems(), conditions{})
		tm.hasEverywhere(taskFile("t"), task)
		tm.hasEverywhere("artifacts/list.md", artifactWith("- [ ] call\n"))
		tm.hasEverywhere("artifacts/end.md", artifactWith("first\nBob"))
		conflicts := b.openConflicts()
		equal(t, "conflicts, which only another's work makes", len(conflicts), 1)
		equal(t, "its text", conflicts[0].Passages[0].Other, "- [x] call\n")
	})
}

func TestWholeBodiesOverMCP(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	one, other := m.model(), m.model()
	one.call("artifact_write", `{"slug":"x","content":"The start."}`)
	one.call("artifact_write", `{"slug":"x","content":"The start.\nA line from one."}`)
	contains(t, "the reply", textOf(other.call("artifact_write", `{"slug":"x","content":"The start.\nA line from another."}`)), "earlier version")
	one.call("artifact_write", `{"slug":"x","content":"The end.","append":true}`)
	one.call("artifact_write", `{"slug":"x","content":"A new start.","baseVersion":1}`)
	equal(t, "body", ask[workspace.ArtifactView](m, "artifact", "show", "x").Body, "A new start.\nA line from one.\nA line from another.\nThe end.")
}
