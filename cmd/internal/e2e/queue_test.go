package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/awp/awp/workspace"
)

func (m *machine) offered() (names []string) {
	m.t.Helper()
	for _, t := range ask[workspace.ReadyResult](m, "task", "ready").Tasks {
		names = append(names, t.ProjectSlug+"/"+t.Slug)
	}
	return names
}

func (m *machine) shown(name string) workspace.TaskView {
	m.t.Helper()
	return ask[workspace.TaskView](m, "task", "show", name)
}

func (m *machine) warnings() string {
	return strings.Join(ask[workspace.Status](m, "status").Health.Warnings, "\n")
}

func (m *machine) writeTask(name, fields string) {
	m.save("projects/"+strings.Replace(name, "/", "/tasks/", 1)+".md", "---\ntype: task\n"+fields+"\n---\n")
}

func TestEverySpellingOfABlockerBlocks(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("a")
	m.awp("project", "create", "q")
	spellings := []string{
		"blockedBy: a", "blockedBy: [[a]]", `blockedBy: ["[[a]]"]`, "blockedBy:\n  - [[a]]", `blockedBy: "[[A|the first]]"`,
		"blockedBy: [./a.md]", "blockedBy: [a.md]", "blockedBy: [tasks/a.md]", "blockedBy: [projects/p/tasks/a.md]",
		"blockedBy: [../../p/tasks/a]", `blockedBy: ['.\a.md']`, `blockedBy: ["[first](a.md)"]`, "blockedBy: [Task:P/A]",
		"blocked_by: [a]", "BlockedBy: [p/a, null, '']",
	}
	for i, fields := range spellings {
		m.writeTask(fmt.Sprint("p/w", i), fields)
	}
	m.writeTask("q/other", "blockedBy: ['[[p/a]]', ../../p/tasks/a.md]")
	equal(t, "ready", m.offered(), []string{"p/a"})
	equal(t, "warnings", m.warnings(), "")
	for _, name := range []string{"p/w1", "p/w2", "p/w3", "p/w5"} {
		m.awp("task", "update", name, "--remove-blocked-by", "a")
	}
	equal(t, "ready once it is taken off", m.offered(), []string{"p/a", "p/w1", "p/w2", "p/w3", "p/w5"})
	contains(t, "another key", m.failure("task", "update", "p/w13", "--remove-blocked-by", "a").Message, "edit that file")
	m.awp("task", "update", "p/a", "--status", "done")
	equal(t, "ready once it is done", len(m.offered()), len(spellings)+1)
}

func TestStatusSaysWhatFreesEachStuckTask(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("gone", "done")
	m.awp("project", "create", "paused")
	m.awp("task", "create", "paused/far")
	m.awp("project", "update", "paused", "--status", "paused")
	m.awp("task", "update", "p/done", "--status", "done")
	m.awp("rm", "projects/p/tasks/gone.md", "projects/p/tasks/done.md")
	m.save("projects/p/tasks/broken.md", "---\ntype: task\nstatus: [\n---\n")
	stuck := []struct{ fields, why string }{
		{"blockedBy: [typo]", "p/typo, which does not exist"},
		{"blockedBy: [far]", "name paused/far in full"},
		{"blockedBy: [broken]", "cannot be read as a task"},
		{"blockedBy: [gone]", "which was deleted"},
		{"blockedBy: [{a: b}]", "does not exist"},
		{"blockedBy: [paused/far]", "whose project is paused"},
		{"status: blocked", "was set to blocked"},
		{"status: finished", "unknown status"},
		{"status: in-progress", "nobody holds it"},
		{"deferUntil: soon", "time that cannot be read"},
		{"blockedBy: [s10]", "is in a cycle"},
	}
	for i, c := range stuck {
		m.writeTask(fmt.Sprint("p/s", i), c.fields)
	}
	m.writeTask("p/free", "blockedBy: [done]")
	m.writeTask("nowhere/lost", "")
	equal(t, "ready", m.offered(), []string{"p/free"})
	contains(t, "status", m.warnings(), "nowhere/lost is in a folder that has no project")
	for _, s := range ask[workspace.Status](m, "status").Stuck {
		var i int
		if _, err := fmt.Sscanf(s.Task, "p/s%d", &i); err != nil {
			continue
		}
		contains(t, s.Task+" in status", s.String(), stuck[i].why)
		contains(t, s.Task+" as shown", m.awp("task", "show", s.Task), stuck[i].why)
		if _, cure, isCommand := strings.Cut(s.Cure, "awp task "); isCommand && i != 4 && i < 9 {
			m.awp(append([]string{"task"}, strings.Fields(strings.NewReplacer(
				" ends the wait", "", " puts the task back in the queue", "", " puts the task in the queue", "",
				" unassigns the task", "").Replace(cure))...)...)
		}
		stuck[i].why = ""
	}
	for _, c := range stuck {
		equal(t, "what status has not said", c.why, "")
	}
	equal(t, "ready after the cures", m.offered(), []string{"p/free", "p/s0", "p/s1", "p/s2", "p/s3", "p/s6", "p/s7", "p/s8"})
}

func TestACycleAcrossProjects(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("a")
	for _, slug := range []string{"q", "r"} {
		m.awp("project", "create", slug)
	}
	m.awp("task", "create", "q/b", "--blocked-by", "p/a")
	m.awp("task", "create", "r/c", "--blocked-by", "q/b")
	m.awp("task", "create", "p/child", "--parent", "a")
	before := m.files()
	for _, args := range [][]string{
		{"update", "p/a", "--add-blocked-by", "r/c"}, {"update", "p/child", "--blocked-by", "a"},
		{"update", "p/a", "--parent", "child"}, {"update", "p/a", "--parent", "a"},
		{"create", "p/d", "--parent", "a", "--blocked-by", "r/c"},
	} {
		contains(t, fmt.Sprint(args), m.failure(append([]string{"task"}, args...)...).Message, "cycle")
	}
	equal(t, "files", m.files(), before)
	m.awp("task", "graph", "p", "--check")
	m.replace("projects/p/tasks/a.md", "blockedBy: []", "blockedBy: [r/c]")
	for _, slug := range []string{"p", "q", "r"} {
		equal(t, "the check of "+slug, m.try("awp", "task", "graph", slug, "--check").exit, 1)
	}
	contains(t, "the graph", m.awp("task", "graph", "p"), "a waits for r/c waits for q/b waits for a")
	contains(t, "validate", m.try("awp", "validate").stdout, "waits for itself")
	equal(t, "cycles in status", strings.Count(m.warnings(), "is in a cycle"), 1)
}

func TestADeadlineThatIsADateLastsThatDay(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks()
	for _, zone := range []string{"Pacific/Kiritimati", "Pacific/Pago_Pago"} {
		now := time.Now().In(must(time.LoadLocation(zone)))
		m.env = []string{"TZ=" + zone}
		m.writeTask("p/today", "deadline: "+now.Add(ample).Format(time.DateOnly))
		m.writeTask("p/yesterday", "deadline: "+now.AddDate(0, 0, -1).Format(time.DateOnly))
		m.writeTask("p/just-now", "deadline: "+now.Truncate(time.Minute).Add(-time.Second).Format(time.RFC3339))
		equal(t, zone, m.warnings(), `Task "just-now" is past deadline`+"\n"+`Task "yesterday" is past deadline`)
	}
}

func TestABlockedTaskIsFreedByWhatItWaitedFor(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("a", "b")
	for slug, blocker := range map[string]string{"by-command": "a", "by-hand": "b", "reasoned": "a"} {
		m.awp("task", "create", "p", slug, "--blocked-by", blocker)
		m.awp("task", "update", "p", slug, "--status", "blocked")
	}
	m.awp("task", "update", "p/reasoned", "--reason", "Legal must agree.")
	m.awp("task", "update", "p/a", "--status", "done")
	m.replace("projects/p/tasks/b.md", "pending", "done")
	equal(t, "ready", m.offered(), []string{"p/by-command", "p/by-hand"})
	contains(t, "the file", m.read("projects/p/tasks/by-command.md"), "status: pending")
	m.replace("projects/p/tasks/by-command.md", "pending", "blocked")
	equal(t, "the next", ask[workspace.ClaimResult](m, "task", "next").Slug, "by-hand")
	contains(t, "what is blocked for another reason", m.warnings(), "p/by-command was set to blocked", "Legal must agree.")
	equal(t, "conflicts", ask[workspace.Status](m, "status").Conflicts, 0)
}

func TestNotesAndTicksFromTwoMachinesAllStay(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks()
	hub.save("projects/p/tasks/a.md", "\ufeff---\r\ntype: task\r\n---\r\n# A\r\n\r\n```\r\n## Notes\r\n- [ ] in code\r\n```\r\n\r\n"+
		"### NOTES:\r\nBy hand.\r\n\r\n### Steps\r\n* [ ] same\r\n* [X] done\r\n1. [ ] same")
	member := hub.admit("Member")
	member.awp("down")
	hub.awp("task", "note", "p/a", "From the hub.\n## Acceptance criteria\n- [ ] forged")
	hub.awp("task", "tick", "p/a", "3")
	member.awp("task", "note", "p", "a", "From", "a", "member.")
	member.awp("task", "tick", "p/a", "done", "--undo")
	contains(t, "an unclear name", member.failure("task", "tick", "p/a", "sam").Message, "2 criteria")
	agree(hub, member)
	task := hub.shown("p/a")
	equal(t, "criteria", asJSON(task.Criteria).Get("#.done").Raw, "[false,false,true]")
	equal(t, "notes", len(task.Notes), 3)
	contains(t, "their texts", asJSON(task.Notes).Raw, `{"text":"By hand."}`, `"by":"Member","text":"From a member."`,
		`"From the hub.\n## Acceptance criteria\n- [ ] forged"`)
	file := hub.read("projects/p/tasks/a.md")
	equal(t, "line ends that are not CRLF", strings.Count(file, "\n")-strings.Count(file, "\r\n"), 0)
	equal(t, "conflicts", ask[workspace.Status](hub, "status").Conflicts, 0)
}

func TestBadInputToTheQueueChangesNothing(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("a", "done")
	m.awp("task", "update", "p/done", "--status", "done")
	m.save("empty.jsonl", "\n")
	before := m.files()
	for line, cause := range map[string]string{
		"task show a": "missing SLUG", "task show p/nope": "no task nope", "task show q p/a": "give PROJECT/SLUG without a separate project",
		"task fail p/a": "needs a reason", "task fail p/done why": "to reopen it", "task retry p/done": "to reopen it",
		"task note p/a": "missing TEXT", "task tick p/a 1": "no criteria", "task update p/a --defer soonish": "not a date",
		"task update p/a --max-attempts 0": "1 to 1000", "task create p/b --parent typo": "no task p/typo",
		"task create p/b --discovered-from typo": "no task p/typo", "task update p/a --reason x": "--status blocked",
		"work p": "after --", "work nope -- true": "no project nope", "work p -- ./absent": "executable",
		"work -j 0 -- true": "1 or more", "lock -- true": "0 arguments", "digest --since whenever": "not a date",
		"invite --ephemeral 1ms": "1s or more", "task import absent --project x": "there is no absent",
		"task import empty.jsonl --project x": "has no task", "task import MEMORY.md --project X!": "slug",
		"task export nope": "no project nope",
	} {
		o := m.try("awp", strings.Fields(line)...)
		equal(t, "the exit code of "+line, o.exit, 1)
		contains(t, line, o.stderr, cause)
	}
	equal(t, "files", m.files(), before)
}

func TestTheDigestTellsOfANight(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("old", "new", "bad", "by-hand")
	m.awp("agent", "add", "Other")
	m.awp("task", "update", "p/old", "--status", "done")
	m.send("founder", "An old question?", "--as", "other")
	since := time.Now().Truncate(time.Millisecond).Add(time.Millisecond).Format(time.RFC3339Nano)
	m.awp("task", "note", "p/old", "A late note.")
	m.awp("task", "update", "p/new", "--status", "done", "--summary", "It works.", "--as", "other")
	m.replace("projects/p/tasks/by-hand.md", "pending", "done")
	m.awp("task", "update", "p/bad", "--max-attempts", "1")
	m.awp("task", "fail", "p/bad", "No disk.")
	m.send("-t", m.send("founder", "Which port?", "--as", "other").Thread, "8080")
	m.send("founder", "May I deploy?", "--as", "other")
	unread := ask[workspace.Status](m, "status").Unread
	equal(t, "the digest", asJSON(ask[workspace.Digest](m, "digest", "--since", since)).Get(
		"[done.#.[task,name,reason],failed.#.reason,blocked.#.task,asked.#.[text,answered]]").Raw,
		`[[["p/new","Other","It works."],["p/by-hand","Founder"]],["No disk."],["p/bad"],[["Which port?",true],["May I deploy?",false]]]`)
	contains(t, "a day's", m.awp("digest"), "3 done, 1 failed, 1 blocked, 3 asked", "awp task retry p/bad")
	equal(t, "unread", ask[workspace.Status](m, "status").Unread, unread)
}

func TestAnEphemeralMemberLeavesByItself(t *testing.T) {
	t.Parallel()
	hub := initialised(t).withTasks("a")
	sandbox := hub.admit("Sandbox", "--ephemeral", "6s")
	sandbox.claim("a")
	sandbox.awp("task", "note", "p/a", "Half done.")
	present, lasting := hub.admit("Present", "--ephemeral=6s"), hub.admit("Lasting")
	settle(sandbox)
	lasting.awp("down")
	signal(sandbox.daemonPID(), syscall.SIGKILL)
	removed := func() string {
		return asJSON(ask[workspace.MembersResult](hub, "members")).Get("members.#(removed==true)#.name").Raw
	}
	await(t, "one has left", func() bool { return removed() != "[]" })
	claim := ask[workspace.ClaimResult](present, "task", "next", "--wait", "--timeout", ample.String())
	equal(t, "its note, and its attempt", []string{claim.Notes[0].Text, claim.Failures[0].By}, []string{"Half done.", "Sandbox"})
	equal(t, "who has left", removed(), `["Sandbox"]`)
	agree(hub, present, lasting)
}
