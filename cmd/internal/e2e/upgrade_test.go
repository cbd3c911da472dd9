package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
)

// format1Release is the commit of the first release.
const format1Release = "93f9edd"

// buildRelease returns the folder of a release's awp, which it builds from the repository's history.
func buildRelease(t *testing.T, commit string) string {
	source, bin := t.TempDir(), t.TempDir()
	unpack := exec.Command("sh", "-c", `git archive -o "$1/source.tar" "$0" && tar -xf "$1/source.tar" -C "$1"`, commit, source)
	unpack.Dir = "../../.."
	if out, err := unpack.CombinedOutput(); err != nil && os.Getenv("CI") != "true" {
		t.Skipf("this checkout lacks the commit %s: %s", commit, out)
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-gcflags=./...=-dwarf=false -N -l", "-o", bin, "./cmd/awp")
	build.Dir = source
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", commit, err, out)
	}
	return bin
}

func TestASwarmUpgradesOneMachineAtATime(t *testing.T) {
	t.Parallel()
	old := buildRelease(t, format1Release)
	machine1 := func() *machine {
		m := newMachine(t)
		m.bin = old
		return m
	}
	upgrade := func(m *machine) {
		m.bin = ""
		refusal := m.failure("artifact", "commit", "notes", "--append", "--file", "SOUL.md") // which it would take for the whole body
		contains(t, "a command for the old daemon", refusal.Message, "awp down and awp up")
		m.awp("down")
		m.awp("up")
	}
	hub := machine1()
	hub.git("init")
	hub.awp("init", "--agent-name", "Founder")
	hub.withTasks("held", "lost", "moved")
	hub.save("artifacts/notes.md", artifactWith("First.\n"))
	early, late := machine1().join(hub.invite(), "--name", "Early"), machine1().join(hub.invite(), "--name", "Late")
	token := ask[workspace.ClaimResult](late, "task", "claim", "p", "held").Token
	opened := hub.read("artifacts/notes.md")
	late.save("artifacts/notes.md", opened+"Before the upgrade.\n")
	settle(late, hub, early)
	hub.rm(taskFile("lost"))

	// A writer goes first. The others go on, and say that they are behind.
	upgrade(early)
	early.save("artifacts/notes.md", early.read("artifacts/notes.md")+"From the first to upgrade.\n")
	early.awp("mv", taskFile("moved"), taskFile("renamed"))
	settle(early, hub, late)
	contains(t, "the status of a machine that is behind", late.awp("status"), "need a newer release")
	late.awp("task", "update", "p", "moved", "--priority", "high")
	late.replace(taskFile("moved"), "# Moved\n", "# Moved\n\nTyped under the old name.\n")
	settle(late, hub, early)

	// Once an admin has, they stop.
	upgrade(hub)
	hub.save("artifacts/notes.md", opened+"From an editor that was open all along.\n")
	settle(hub, early)
	equal(t, "what was missing before", hub.problems(), conditions{taskFile("lost"): projection.Missing})
	await(t, "the last machine has heard", func() bool { return late.try("awp", "status").exit != 0 })
	files := late.files()
	for _, command := range [][]string{{"status"}, {"task", "next"}, {"memory", "log", "x"}, {"sync"}} {
		equal(t, "awp "+command[0]+" of format 1", late.failure(command...).Code, workspace.CodeNewerRelease)
	}
	equal(t, "its files", late.files(), files)
	late.save("artifacts/notes.md", late.read("artifacts/notes.md")+"Typed while it was stopped.\n")

	upgrade(late)
	late.awp("task", "update", "p", "held", "--status", "done", "--token", token)
	hub.awp("restore")
	agree(hub, early, late)
	equal(t, "the notes", len(strings.Split(early.read("artifacts/notes.md"), ".\n")), 6)
	contains(t, "the notes", early.read("artifacts/notes.md"), "First", "Before the upgrade", "first to upgrade", "open all along", "while it was stopped")
	contains(t, "the moved task", early.read(taskFile("renamed")), "priority: high", "Typed under the old name.")
	equal(t, "ready tasks", early.ready(), "p/renamed p/lost")
	equal(t, "conflicts and void events", ask[workspace.ConflictsResult](early, "conflicts"), workspace.ConflictsResult{Conflicts: []workspace.Conflict{}, Void: []projection.Void{}})

	for _, m := range []*machine{early, hub} { // the second keeps its journal in git's folder
		m.awp("down")
		m.bin = old
		equal(t, "format 1 in an upgraded folder", m.failure("status").Code, workspace.CodeNewerRelease)
	}
}

func TestALaterFormatIsNamedBeforeItIsRead(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.save("later.awp", "awp bundle 2\nof another shape")
	contains(t, "a bundle", m.try("awp-replay", "verify", "--bundle", "later.awp", "--json").stdout, string(workspace.CodeNewerRelease))
	m.save(".awp/replica/replica.json", `{"secrets": "of another shape", "home": 1, "format": 3}`)
	equal(t, "a replica", m.failure("status").Code, workspace.CodeNewerRelease)
}
