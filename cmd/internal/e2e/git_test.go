package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
)

func (m *machine) commit(tag string) {
	m.t.Helper()
	m.git("add", "--all")
	m.git("commit", "--allow-empty", "-m", tag)
	m.git("tag", tag)
}

// saveByRename saves as many editors do, by way of a new file.
func (m *machine) saveByRename(name, content string) {
	m.save(".new", content)
	m.mv(".new", name)
}

func (m *machine) clone() *machine {
	clone := newMachine(m.t)
	clone.git("clone", m.dir, ".")
	return clone
}

func TestCheckoutsAreNoEdits(t *testing.T) {
	const old, current = "Old rules.\n", "Old rules.\nNew rules.\n"
	bothWays(t, func(t *testing.T, tm team) {
		a, hub := tm.a, tm.hub
		a.git("init", "--initial-branch", "main")
		a.save("AGENTS.md", old)
		a.awp("sync")
		a.commit("old")
		a.saveByRename("AGENTS.md", current)
		a.save("artifacts/later.md", artifactWith("Later.\n"))
		a.commit("new")
		tm.pass(a)
		isUnspread := func(what string, want conditions) {
			t.Helper()
			a.awp("sync")
			equal(t, "problems after "+what, a.problems(), want)
			hub.awp("sync")
			equal(t, "the other machine after "+what, []any{hub.read("AGENTS.md"), hub.has("artifacts/later.md")}, []any{current, true})
		}

		a.git("checkout", "old")
		isUnspread("a checkout", conditions{"AGENTS.md": projection.Held, "artifacts/later.md": projection.Missing})
		a.git("checkout", "main")
		isUnspread("the way back", conditions{})
		a.git("checkout", "old", "--", "AGENTS.md")
		isUnspread("a checkout of one file", conditions{"AGENTS.md": projection.Held})
		a.awp("restore")
		a.git("reset", "--hard", "old")
		isUnspread("a reset", conditions{"AGENTS.md": projection.Held, "artifacts/later.md": projection.Missing})
		a.git("reset", "--hard", "new")

		a.save("AGENTS.md", current+"Not committed.\n")
		tm.pass(a)
		a.git("stash")
		tm.pass(a)
		equal(t, "problems after a stash", a.problems(), conditions{"AGENTS.md": projection.Held})
		equal(t, "the other machine after a stash", hub.read("AGENTS.md"), current+"Not committed.\n")
		a.awp("add", "AGENTS.md")
		isUnspread("awp add", conditions{})

		a.save("AGENTS.md", current+"Committed.\n")
		a.awp("sync")
		a.commit("newer")
		a.git("checkout", "old")
		hub.awp("sync")
		hub.save("AGENTS.md", current+"Committed.\nFrom elsewhere.\n")
		tm.pass(hub)
		a.git("checkout", "--force", "main")
		tm.pass(a)
		equal(t, "the other machine, once git is back at a commit that it has passed", hub.read("AGENTS.md"), current+"Committed.\nFrom elsewhere.\n")
		a.awp("restore")

		a.git("checkout", "--force", "old")
		a.awp("status")
		a.save("AGENTS.md", "Typed on top.\n"+old)
		tm.pass(a)
		equal(t, "an edit of what was checked out", hub.read("AGENTS.md"), "Typed on top.\n"+current+"Committed.\nFrom elsewhere.\n")
	})
}

func TestWhatAPullBringsIsAnEdit(t *testing.T) {
	bothWays(t, func(t *testing.T, tm team) {
		a := tm.a
		a.git("init", "--initial-branch", "main")
		a.awp("task", "create", "p", "renamed")
		a.save("artifacts/edited.md", artifactWith("One.\n"))
		a.save("artifacts/removed.md", artifactWith("Not for long.\n"))
		a.awp("sync")
		a.commit("first")
		other := a.clone()
		other.replace("artifacts/edited.md", "One.\n", "One.\nPulled.\n")
		other.save("artifacts/added.md", artifactWith("New.\n"))
		other.rm("artifacts/removed.md")
		other.mv(taskFile("renamed"), taskFile("t"))
		other.commit("second")

		a.git("pull", other.dir, "main")
		tm.pass(a)
		equal(t, "problems", a.problems(), conditions{})
		tm.hasEverywhere("artifacts/edited.md", artifactWith("One.\nPulled.\n"))
		tm.hasEverywhere("artifacts/added.md", artifactWith("New.\n"))
		equal(t, "the removed file", tm.b.has("artifacts/removed.md"), false)
		equal(t, "ready tasks", tm.b.ready(), "p/t")
	})
}

func TestCleaningTakesNoJournal(t *testing.T) {
	bothWays(t, func(t *testing.T, tm team) {
		a := tm.a
		before := ask[workspace.Status](a, "status")
		a.git("init")
		a.awp("status") // which takes the replica into git's folder
		a.commit("first")
		for _, clean := range [][]string{{"clean", "-fd"}, {"stash", "--include-untracked"}, {"stash", "--all"}, {"clean", "-ffdx"}} {
			a.save("artifacts/untracked.md", artifactWith("Untracked.\n"))
			a.awp("sync")
			a.git(clean...)
			tm.pass(a)
			after := ask[workspace.Status](a, "status")
			equal(t, "the journal and the key", []any{after.Journal.ID, after.Workspace.DID, after.Daemon}, []any{before.Journal.ID, before.Workspace.DID, before.Daemon})
			equal(t, "the file after git "+strings.Join(clean, " "), a.problems()["artifacts/untracked.md"], projection.Missing)
			equal(t, "the file elsewhere", tm.b.has("artifacts/untracked.md"), true)
			if clean[0] == "stash" {
				a.git("stash", "pop")
			} else {
				a.awp("restore")
			}
			equal(t, "problems afterwards", a.problems(), conditions{})
		}
		a.rm("artifacts/untracked.md")
		tm.pass(a)
		equal(t, "the file elsewhere, after rm", tm.b.has("artifacts/untracked.md"), false)
		agree(tm.hub, a, tm.b)
	})
}

func TestTheJournalFollowsAWorkspaceInAndOutOfGit(t *testing.T) {
	t.Parallel()
	repo := newMachine(t)
	repo.git("init")
	m := machineAt(t, repo.path("first"))
	m.awp("init")
	m.awp("memory", "log", "kept")
	want := ask[workspace.Status](m, "status").Journal
	equal(t, "a key where git clean reaches", m.has(".awp/private-key.pem"), false)
	for _, to := range []string{repo.path("second"), t.TempDir() + "/outside"} {
		check(os.Rename(m.dir, to))
		m = machineAt(t, to)
		equal(t, "the journal in "+to, ask[workspace.Status](m, "status").Journal, want)
	}
	repo.rm(".git")
	m.run("awp-replay", "verify")
}

func TestACloneSaysThatItHasNotJoined(t *testing.T) {
	t.Parallel()
	origin := newMachine(t)
	origin.git("init")
	origin.awp("init")
	origin.awp("project", "create", "p")
	origin.awp("task", "create", "p", "t")
	origin.commit("alone")
	early := origin.clone()
	equal(t, "the tasks of a workspace that has no swarm yet", early.ready(), "p/t")
	equal(t, "a claim of one", early.failure("task", "next").Code, workspace.CodeNotJoined)

	token := origin.invite("--self")
	origin.commit("shared")
	joiner, loner := origin.clone(), origin.clone()
	for _, command := range [][]string{{"task", "next"}, {"task", "claim", "p", "t"}, {"up"}, {"memory", "log", "x"}} {
		refusal := joiner.failure(command...)
		equal(t, command[0], refusal.Code, workspace.CodeNotJoined)
		contains(t, "the cure", refusal.Message, "awp join", "awp init")
	}
	joiner.join(token).awp("task", "next")
	equal(t, "the origin's claim", origin.failure("task", "claim", "p", "t").Code, workspace.CodeHeld)
	for _, m := range []*machine{early, loner} {
		contains(t, "init", m.try("awp", "init").stderr, "separate journal")
		m.awp("task", "next")
	}
}

func TestAPullThatLagsUndoesNothing(t *testing.T) {
	t.Parallel()
	a := newMachine(t)
	a.git("init", "--initial-branch", "main")
	a.awp("init")
	a.withTasks("heard", "unheard").save("artifacts/notes.md", artifactWith("One.\n"))
	token := a.invite("--self")
	a.commit("first")
	b := a.clone().join(token)
	b.awp("down")
	for _, slug := range []string{"heard", "unheard"} {
		a.awp("task", "update", "p", slug, "--status", "review")
		a.commit(slug)
		if a.awp("task", "update", "p", slug, "--status", "done"); slug == "heard" {
			b.awp("sync")
		}
	}
	b.git("checkout", "--", ".")
	b.git("pull", "--ff-only")
	settle(b, a)
	equal(t, "the tasks", []string{a.task("heard").Status, a.task("unheard").Status}, []string{"completed", "completed"})

	a.replace("artifacts/notes.md", "One.", "Two.")
	a.commit("changed")
	for _, want := range []string{"Two.\n", "One.\n"} { // the second is a revert that never passed through awp
		b.git("checkout", "--", ".")
		b.git("pull", "--ff-only")
		settle(b, a)
		equal(t, "the notes", b.read("artifacts/notes.md"), artifactWith(want))
		if want == "Two.\n" {
			other := a.clone()
			other.replace("artifacts/notes.md", "Two.", "One.")
			other.commit("reverted")
			b.git("remote", "set-url", "origin", other.dir)
		}
	}
	equal(t, "the notes elsewhere", a.read("artifacts/notes.md"), artifactWith("One.\n"))
}

func TestWorkspacesInOneRepositoryKeepTheirOwnKeys(t *testing.T) {
	t.Parallel()
	repo := newMachine(t)
	repo.git("init")
	agentOf := func(folder string) string { return ask[workspace.Status](repo, "status", "-w", folder).Workspace.Agent }
	repo.awp("init", "x", "--agent-name", "X")
	repo.awp("init", "y", "--agent-name", "Y")
	repo.mv("x", "z")
	repo.mv("y", "x")
	equal(t, "after two moves", []string{agentOf("x"), agentOf("z")}, []string{"Y", "X"})

	repo.mv("x", "backup")
	repo.awp("init", "x", "--agent-name", "New")
	equal(t, "after a fresh start", []string{agentOf("x"), agentOf("backup")}, []string{"New", "Y"})
	check(os.CopyFS(repo.path("copy"), os.DirFS(repo.path("x"))))
	equal(t, "a copy", repo.failure("status", "-w", "copy").Code, workspace.CodeNotJoined)

	repo.git("clean", "-fdx")
	contains(t, "a folder that git took", repo.failure("status", "-w", "x").Message, "awp restore")
	check(os.Mkdir(repo.path("x"), 0o777))
	repo.awp("restore", "-w", "x")
	equal(t, "once it is restored", []any{agentOf("x"), repo.has("x/SOUL.md"), repo.has("x/.awp/workspace.json")}, []any{"New", true, true})
}

func (m *machine) staged() []string {
	m.git("add", "--all")
	return slices.DeleteFunc(gitrepo.Records(gitrepo.Run(m.dir, "ls-files", "-z")), func(path string) bool { return strings.Contains(path, ".awp/") })
}

func TestGitLeavesOutPrivateFiles(t *testing.T) {
	t.Parallel()
	repo := newMachine(t)
	repo.git("init")
	m := machineAt(t, repo.path("a [b]*"))
	for _, name := range []string{"MEMORY.md", "AGENTS.md"} {
		m.save(name, "# Tracked\n")
	}
	repo.commit("first")
	repo.save("memory/code.md", "Another folder's.\n")
	m.save("User.md", "# Private\n")
	contains(t, "what init says", m.try("awp", "init").stderr, "memory/", "USER.md", filepath.Join(".git", "info", "exclude"))
	equal(t, "what the next command says", m.try("awp", "memory", "log", "private").stderr, "")
	m.save("memory/state.json", "{}")
	m.awp("wap", "run", "--predict", "0.5", "--private", "--", "true")
	m.awp("wap", "run", "--predict", "0.5", "--", "true")
	equal(t, "staged", m.staged(), []string{"AGENTS.md", "IDENTITY.md", "MEMORY.md", "SOUL.md", m.attempts()[1].Path})
	contains(t, "staged in the repository", strings.Join(repo.staged(), " "), "memory/code.md")

	repo.save(".git/info/exclude", "")
	m.awp("status")
	contains(t, "staged once that is undone", strings.Join(m.staged(), " "), "User.md", "memory/state.json")

	late := initialised(t)
	late.awp("memory", "log", "private")
	late.awp("up")
	late.save("memory/cache.go", "package memory\n")
	late.git("init")
	await(t, "the daemon has noticed", func() bool { return strings.Contains(tree(late.path(".git/info"))["exclude"], "awp") })
	late.hook("inbox", "text", "")
	contains(t, "what the next command says", late.try("awp", "status").stderr, "git now leaves out")
	equal(t, "staged after a late git init", late.staged(), []string{"IDENTITY.md", "SOUL.md"})
}

func TestGitKeepsSeeingAProjectsOwnMemoryFolder(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.git("init")
	m.save("memory/cache.go", "package memory\n")
	m.commit("first")
	m.awp("init")
	m.awp("memory", "log", "private")
	m.save("memory/pool.go", "package memory\n")
	equal(t, "staged", m.staged(), []string{"IDENTITY.md", "SOUL.md", "memory/cache.go", "memory/pool.go"})
}

func TestAGitignoreThatOverrulesTheExclusionIsNamed(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.git("init")
	m.save(".gitignore", "*\n!*/\n!*.md\n")
	contains(t, "what init says", m.try("awp", "init").stderr, "git may stage the private", ".gitignore")
}
