package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace"
)

func (m *machine) mv(from, to string) { check(os.Rename(m.path(from), m.path(to))) }

func (m *machine) has(name string) bool {
	_, err := os.Lstat(m.path(name))
	return err == nil
}

func (m *machine) ready() (slugs string) {
	for _, task := range ask[workspace.ReadyResult](m, "task", "ready").Tasks {
		slugs += " " + task.ProjectSlug + "/" + task.Slug
	}
	return strings.TrimSpace(slugs)
}

func TestAMovedTaskIsOneTask(t *testing.T) {
	bothWays(t, func(t *testing.T, tm team) {
		a, b := tm.a, tm.b
		a.awp("task", "create", "p", "old")
		a.awp("task", "create", "p", "after", "--blocked-by", "old")
		tm.pass(a)
		token := ask[workspace.ClaimResult](b, "task", "claim", "p", "old").Token
		tm.pass(b)
		read := b.read(taskFile("old"))
		tm.apart(func() { a.mv(taskFile("old"), taskFile("new")) }, func() {
			b.save(taskFile("old"), read+"\nTyped meanwhile.\n")
			b.awp("task", "create", "p", "late", "--blocked-by", "old")
		})
		equal(t, "the old file", b.has(taskFile("old")), false)
		contains(t, "the new file", b.read(taskFile("new")), "id: 'task:p/new'", "Typed meanwhile.")
		contains(t, "its dependant", b.read(taskFile("after")), "task:p/new")
		equal(t, "ready tasks", a.ready(), "")
		equal(t, "a second claim", a.failure("task", "claim", "p", "new").Code, workspace.CodeHeld)
		equal(t, "a renewal by the old name", ask[workspace.ClaimResult](b, "task", "renew", "p", "old", "--token", token).Slug, "new")

		b.save(taskFile("old"), read+"\nSaved to the old path.\n")
		tm.pass(b)
		equal(t, "the old file, after a stale save", b.has(taskFile("old")), false)
		contains(t, "the new file", a.read(taskFile("new")), "Typed meanwhile.", "Saved to the old path.")
		contains(t, "its log", a.run("awp-replay", "log", "--path", taskFile("new")), "created "+taskFile("old"), "claimed", "moved")
		contains(t, "its blame", a.run("awp-replay", "blame", taskFile("new")), "builder")

		a.awp("task", "create", "p", "old")
		equal(t, "a new task of the old name", ask[workspace.ClaimResult](a, "task", "next").Slug, "old")
		b.awp("task", "update", "p", "new", "--status", "done", "--token", token)
		tm.pass(b)
		equal(t, "conflicts", len(a.openConflicts()), 0)
		contains(t, "ready tasks", a.ready(), "p/after")
		agree(tm.hub, a, b)
	})
}

func TestMv(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("project", "create", "p")
	m.awp("project", "create", "other")
	m.awp("artifact", "create", "report")
	m.awp("task", "create", "p", "one", "--output-artifact", "report")
	m.awp("task", "create", "p", "two")
	m.replace(taskFile("two"), "blockedBy: []", "blockedBy: [one] # first")
	m.awp("task", "create", "other", "three", "--blocked-by", "p/two")
	m.save("notes/a.txt", "a note\n")
	m.awp("add", "notes")

	m.awp("mv", "artifacts/report.md", "artifacts/summary.md")
	equal(t, "a project's moves", len(ask[workspace.MoveResult](m, "mv", "projects/p.md", "projects/q.md").Moved), 3)
	m.awp("mv", "notes", "papers")
	m.mv("papers/a.txt", "papers/b.txt")
	equal(t, "problems", m.problems(), conditions{})
	equal(t, "ready tasks", m.ready(), "q/one")
	contains(t, "a task", m.read("projects/q/tasks/one.md"), "id: 'task:q/one'", "projectId: 'project:q'", "outputArtifact: summary")
	contains(t, "a task elsewhere", m.read("projects/other/tasks/three.md"), "task:q/two")
	contains(t, "the project", m.read("projects/q.md"), "id: 'project:q'", "taskCount: 2")
	equal(t, "the old folder", m.has("projects/p"), false)
	equal(t, "rebuilt files", m.rebuilt(), m.files())
	equal(t, "the validator's warnings", strings.Contains(m.awp("validate"), "WARN"), false)

	for _, refused := range []struct {
		from, to string
		code     workspace.Code
	}{
		{"projects/q/tasks/one.md", "projects/q/tasks/two.md", workspace.CodeExists},
		{"projects/q/tasks/one.md", "artifacts", workspace.CodeInvalid},
		{"projects/q/tasks/one.md", "projects/q/tasks/No Slug.md", workspace.CodeInvalid},
		{"artifacts/summary.md", "memory/summary.md", workspace.CodeInvalid},
		{"SOUL.md", "memory/soul.md", workspace.CodeInvalid},
		{"papers/b.txt", ".git/config", workspace.CodeInvalid},
		{"absent.md", "other.md", workspace.CodeNotFound},
	} {
		equal(t, refused.from+" to "+refused.to, m.failure("mv", refused.from, refused.to).Code, refused.code)
	}
}

func TestCopiesAreHeld(t *testing.T) {
	bothWays(t, func(t *testing.T, tm team) {
		a := tm.a
		a.awp("task", "create", "p", "u")
		a.save("memory/conflict-resolution.md", "```\n<<<<<<< HEAD\n=======\n>>>>>>> b\n```\n")
		tm.pass(a)
		task, want := a.read(taskFile("u")), conditions{}
		for name, content := range map[string]string{
			taskFile("u (conflicted copy 2026-12-29)"):          task,
			taskFile("u.sync-conflict-20261229-101500-ABCDEFG"): "---\ntype: task\n---\n",
			taskFile("u_REMOTE_4711"):                           "---\ntype: task\n---\n",
			taskFile("copy"):                                    task + "More.\n",
			"memory/x (Bob's conflicted copy 2026-12-29).md":    "a note\n",
			taskFile("u"): task + "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n",
		} {
			a.save(name, content)
			want[name] = projection.Held
		}
		tm.pass(a)
		equal(t, "problems", a.problems(), want)
		equal(t, "ready tasks", tm.b.ready(), "p/u")
		equal(t, "the task elsewhere", tm.b.read(taskFile("u")), task)

		a.awp("restore")
		a.replace(taskFile("copy"), "task:p/u", "task:p/copy")
		tm.pass(a)
		equal(t, "ready tasks once a copy has its own id", tm.b.ready(), "p/copy p/u")
	})
}

func TestDeletionsByHand(t *testing.T) {
	bothWays(t, func(t *testing.T, tm team) {
		a, b := tm.a, tm.b
		a.awp("task", "create", "p", "gone")
		a.awp("task", "create", "p", "after", "--blocked-by", "gone")
		var many []string
		for _, letter := range "abcdefg" {
			many = append(many, "projects/many/tasks/"+string(letter)+".md")
			a.save(many[len(many)-1], "---\ntype: task\n---\n"+string(letter)+"\n")
		}
		tm.pass(a)
		task := a.read(taskFile("gone"))

		a.rm(taskFile("gone"), "SOUL.md")
		equal(t, "the next task", a.failure("task", "next").Code, workspace.CodeNoneReady)
		equal(t, "a claim by name", a.failure("task", "claim", "p", "gone").Code, workspace.CodeNotFound)
		tm.pass(a)
		equal(t, "the file on each", []bool{a.has(taskFile("gone")), b.has(taskFile("gone")), tm.hub.has("SOUL.md")}, []bool{false, false, true})
		contains(t, "why no task is ready", b.failure("task", "next").Message, "deleted")
		contains(t, "status", b.awp("status"), "p/after waits for p/gone, which was deleted")
		b.awp("restore", taskFile("gone"))
		tm.pass(b)
		tm.hasEverywhere(taskFile("gone"), task)

		a.awp("project", "create", "many")
		a.rm(many...)
		tm.pass(a)
		equal(t, "problems", len(a.problems()), len(many)+1)
		equal(t, "ready tasks", a.ready(), "p/gone")
		equal(t, "files elsewhere", len(must(filepath.Glob(b.path("projects/many/tasks/*")))), len(many))
		a.awp("restore")
		agree(tm.hub, a, b)
	})
}

func TestADaemonSendsADeletionUnasked(t *testing.T) {
	t.Parallel()
	a := initialised(t)
	a.save("memory/note.md", "a note\n")
	b := a.secondMachine()
	a.rm("memory/note.md")
	await(t, "the file is gone elsewhere", func() bool { return !b.has("memory/note.md") })
}

func TestARemovedMemberKeepsWhatItHadNotSent(t *testing.T) {
	bothWays(t, func(t *testing.T, tm team) {
		b := tm.b
		b.save("artifacts/known.md", artifactWith("sent\n"))
		tm.pass(b)
		b.awp("down")
		b.awp("artifact", "create", "unsent")
		b.replace("artifacts/known.md", "sent\n", "sent\nnot sent\n")
		b.awp("status")
		files := b.shared()

		tm.hub.awp("member", "remove", "builder")
		bundle := tm.hub.home + "/bundle.awp"
		tm.hub.run("awp-replay", "export", bundle)
		if tm.daemons {
			b.try("awp", "up") // which the hub refuses
		}
		b.run("awp-replay", "import", bundle)
		equal(t, "its files", b.shared(), files)
		equal(t, "problems", b.problems(), conditions{"artifacts/known.md": projection.Held, "artifacts/unsent.md": projection.Held})
		equal(t, "the artifact elsewhere", tm.hub.has("artifacts/unsent.md"), false)
	})
}

func TestAStaleSaveBringsBackATaskAsItWasDeleted(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("t")
	read := m.read(taskFile("t"))
	m.awp("task", "update", "p", "t", "--status", "done")
	m.awp("rm", taskFile("t"))
	m.save(taskFile("t"), read+"A note.\n")
	equal(t, "ready tasks", m.ready(), "")
	contains(t, "the task", m.read(taskFile("t")), "status: completed", "A note.")
}

func TestRenamesOntoNamesInUse(t *testing.T) {
	bothWays(t, func(t *testing.T, tm team) {
		a, b := tm.a, tm.b
		for _, slug := range []string{"one", "two", "reused", "over", "under"} {
			a.awp("task", "create", "p", slug)
		}
		a.claim("reused")
		tm.pass(a)
		tm.apart(func() { a.awp("task", "update", "p", "one", "--status", "done") }, func() {
			b.mv(taskFile("one"), taskFile("aside"))
			b.mv(taskFile("two"), taskFile("one"))
			b.mv(taskFile("aside"), taskFile("two"))
			b.mv(taskFile("reused"), taskFile("earlier"))
			b.save(taskFile("reused"), "---\ntype: task\nid: task:p/reused\ntitle: New\n---\n")
			b.mv(taskFile("over"), taskFile("under"))
		})
		states := map[string]string{}
		for _, task := range ask[workspace.TasksResult](a, "task", "list", "p").Tasks {
			states[task.Slug] = task.Title + " " + task.Status
		}
		equal(t, "tasks", states, map[string]string{
			"one": "Two pending", "two": "One completed", "earlier": "Reused in-progress", "reused": "New pending", "under": "Over pending",
		})
		contains(t, "what was replaced", a.openConflicts()[0].Passages[0].Other, "title: Under")
		agree(tm.hub, a, b)
	})
}

func TestAStaleSaveFollowsAMoveAfterARedaction(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks()
	m.awp("task", "create", "p", "old", "--description", "Sign in with swordfish99.")
	read := m.read(taskFile("old"))
	m.awp("mv", taskFile("old"), taskFile("new"))
	m.awp("redact", "--text", "swordfish99", "--yes")
	m.save(taskFile("old"), strings.Replace(read, "# Old", "# Reconcile the numbers of the third quarter, which is another heading altogether", 1))
	equal(t, "ready tasks", m.ready(), "p/new")
	contains(t, "the task", m.read(taskFile("new")), "Reconcile", "with xxxxxxxxxxx.")
	equal(t, "the secret on disk", strings.Contains(fmt.Sprint(tree(m.dir)), "swordfish99"), false)
}
