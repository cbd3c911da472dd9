package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace"
)

func TestCopiesAndBackupsConverge(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	member := hub.secondMachine()
	member.awp("memory", "log", "first")
	member.awp("down")
	copied, backup := newMachine(t).copyFrom(member.dir), newMachine(t).copyFrom(member.dir)
	copied.awp("memory", "log", "in the copy")
	member.awp("memory", "log", "after the backup")
	settle(member)

	check(os.RemoveAll(member.dir))
	member.copyFrom(backup.dir).awp("memory", "log", "after the restore")
	agree(member, copied, hub)
	equal(t, "entries", hub.entries(), map[string]int{"first": 1, "in the copy": 1, "after the backup": 1, "after the restore": 1})
	equal(t, "files", member.files(), copied.files())
}

func TestARestoredHubServesOnlyWhenTold(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("t")
	member, listen := hub.secondMachine(), ask[workspace.Status](hub, "status").Hub.Listen
	hub.awp("down")
	restored := newMachine(t).copyFrom(hub.dir)
	hub.awp("up")
	member.awp("memory", "log", "after the backup")
	member.claim("t")
	equal(t, "beside its original", ask[workspace.UpResult](restored, "up").Hub.Mode, workspace.Client)
	equal(t, "a second arbiter", restored.failure("up", "--listen", freeAddress()).Code, workspace.CodeBusy)

	restored.awp("down")
	hub.awp("down")
	fresh := newMachine(t).copyFrom(restored.dir)
	fresh.awp("up", "--listen", listen)
	agree(member, fresh)
	equal(t, "entries", fresh.entries(), map[string]int{"after the backup": 1})
	equal(t, "a second claim", fresh.failure("task", "claim", "p", "t").Code, workspace.CodeHeld)
}

// A machine that is rolled back to a snapshot cannot tell, and so signs a second event at one place in its feed.
func TestAForkedFeedConverges(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	member := hub.secondMachine()
	member.awp("down")
	member.awp("memory", "log", "trunk")
	store, snapshot := member.path(".awp/replica/journal"), t.TempDir()
	check(os.CopyFS(snapshot, os.DirFS(store)))
	files := member.files()
	lost := ask[workspace.LogResult](member, "memory", "log", "one branch").Event
	settle(member)

	check(os.RemoveAll(store))
	check(os.CopyFS(store, os.DirFS(snapshot)))
	for path, content := range files {
		member.save(path, content)
	}
	kept := ask[workspace.LogResult](member, "memory", "log", "the other branch").Event
	settle(member)
	member.awp("memory", "log", "afterwards")
	agree(member, hub)
	equal(t, "entries", hub.entries(), map[string]int{"trunk": 1, "one branch": 1, "the other branch": 1, "afterwards": 1})
	equal(t, "files", member.files(), hub.files())

	contains(t, "the audit", hub.run("awp-replay", "verify"), "Forks", kept.Short()+" is a second event")
	opened := must(journal.Open(store, journal.Options{Journal: ask[workspace.Status](hub, "status").Journal.ID, ReadOnly: true}))
	defer opened.Close()
	place := func(h journal.Hash) string { return fmt.Sprint(must(opened.Get(h)).Feed, must(opened.Get(h)).Seq) }
	equal(t, "the two branches' places", place(kept), place(lost))
}

func TestAnOldBranchUndoesNothing(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("old")
	member := hub.admit("Other")
	hub.git("init", "-b", "main")
	hub.git("add", "--all")
	hub.git("commit", "-m", "early")
	hub.git("branch", "early")
	hub.claim("old")
	hub.awp("task", "update", "p", "old", "--status", "done")
	hub.awp("task", "create", "p", "new")
	hub.awp("artifact", "create", "notes")
	hub.git("add", "--all")
	hub.git("commit", "-m", "late")
	settle(hub, member)
	before := member.shared()

	hub.git("checkout", "early")
	contains(t, "the old file", hub.read("projects/p/tasks/old.md"), "status: pending")
	settle(hub, member)
	equal(t, "the other's files", member.shared(), before)
	equal(t, "the next task, while the only open one is missing", hub.failure("task", "next").Code, workspace.CodeNoneReady)
	hub.awp("restore")
	equal(t, "the next task", ask[workspace.ClaimResult](hub, "task", "next").Slug, "new")
	equal(t, "the one after it", hub.failure("task", "next").Code, workspace.CodeNoneReady)
	agree(hub, member)
	equal(t, "the old task", member.task("old").Status, "completed")
}
