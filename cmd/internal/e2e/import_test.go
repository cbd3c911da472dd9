package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/workspace"
)

// imported returns a line for each task of the project p.
func (m *machine) imported() (lines []string) {
	for _, t := range ask[workspace.TasksResult](m, "task", "list", "p").Tasks {
		lines = append(lines, strings.ReplaceAll(fmt.Sprint(t.Slug, "=", t.ExternalID, " ", t.Status, " ", t.Priority, " ",
			t.Tags, t.BlockedBy, " ^", t.Parent, " <", t.DiscoveredFrom), "task:p/", ""))
	}
	return lines
}

const beadsExport = "\ufeff" + `{"id":"ab-e0","title":"Epic: \"all\" of it","issue_type":"epic","status":"open","priority":0}
{"_type":"issue","id":"ab-e0.1","title":"Child","status":"closed","close_reason":"Shipped.\nTwice.","priority":1,"labels":["ui"],"created_at":"2025-03-01T10:00:00.123456789-08:00","dependencies":[{"issue_id":"ab-e0.1","depends_on_id":"ab-e0","type":"parent-child"}]}
{"id":"ab-e0-1","title":"Namesake","description":"---\nText.","design":"A plan.","acceptance_criteria":"- [x] One\n- Two\n  and a half","notes":"A note.","assignee":"crew/max","weight":3,"comments":[{"id":7,"author":"crew/max","text":"Seen.","created_at":"2025-03-02T00:00:00Z"}],"dependencies":[{"depends_on_id":"ab-e0.1","type":"blocks"},{"depends_on_id":"ab-e0","type":"parent-child"},{"depends_on_id":"ab-e0","type":"blocks"},{"depends_on_id":"ab-dead","type":"blocks"},{"depends_on_id":"zz-9","type":"related"}]}

{"id":"ab-dead","status":"tombstone"}
{"id":"ZZ-9","title":"Old","status":"open","updated_at":"2025-01-01T00:00:00Z"}
{"id":"ZZ-9","title":"Found","status":"hooked","priority":4,"updated_at":"2025-01-02T00:00:00Z","dependencies":[{"depends_on_id":"ab-e0.1","type":"discovered-from"}]}
{"id":"zz-10","title":"Later","status":"deferred","defer_until":"2999-01-01T00:00:00Z","due_at":"whenever"}
{"id":"zz-11","title":"Pinned","status":"pinned"}
{"id":"zz-12","title":"Hello","issue_type":"message"}
{"id":"zz-13","title":"Key","description":"ghp_` + `Zq8kPm3xVn7RtYw2LcBd5HfJg9SaEu4NoKi6"}
{"_type":"memory","key":"k","value":"v"}
<<<<<<< HEAD
`

func TestImportFromBeads(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.save(".beads/issues.jsonl", strings.ReplaceAll(beadsExport, "}\n", "}\r\n"))
	before := m.files()
	contains(t, "a dry run", m.awp("task", "import", ".", "--project", "p", "--dry-run"), "Would import 6 tasks")
	equal(t, "files after it", m.files(), before)
	contains(t, "the report", m.awp("task", "import", ".beads/issues.jsonl", "--project", "p"), "Imported 6 tasks",
		"its blocker, ab-dead", "does not wait for ab-e0", "zz-13: it is left out", "line 13", "zz-10: its due_at", "ZZ-9: several lines",
		"deleted items, which are left out: 1", `"message"`, `"memory"`, `"weight"`, `"related"`, `"pinned"`, "assignees")
	want := []string{
		"ab-e0-1--2=ab-e0-1 pending medium [] [ab-e0-1] ^ab-e0 <",
		"ab-e0-1=ab-e0.1 completed high [ui] [] ^ab-e0 <",
		"ab-e0=ab-e0 pending critical [epic] [] ^ <",
		"zz-10=zz-10 pending medium [] [] ^ <",
		"zz-11=zz-11 blocked medium [] [] ^ <",
		"zz-9=ZZ-9 in-progress low [] [] ^ <ab-e0-1",
	}
	equal(t, "tasks", m.imported(), want)
	equal(t, "ready", m.offered(), []string{"p/ab-e0-1--2"})
	task := m.shown("p/ab-e0-1--2")
	contains(t, "a body", task.Body, "---\nText.", "A plan.", "assignee: crew/max", "related: zz-9")
	equal(t, "its handover", asJSON(task.Handover).Get("[criteria,notes.#.[by,text],before.0.summary]").Raw,
		`[[{"text":"One","done":true},{"text":"Two and a half","done":false}],[["A note."],["crew/max","Seen."]],"Shipped.\nTwice."]`)
	contains(t, "a time", m.read("projects/p/tasks/ab-e0-1.md"), "2025-03-01T18:00:00.123Z")
	m.awp("validate")

	other := initialised(t)
	m.awp("task", "export", "p", "--out", other.path("issues.jsonl"))
	other.awp("task", "import", "issues.jsonl", "--project", "p")
	contains(t, "texts after a round trip", other.awp("task", "export"), `---\nText.\n\n## Design\n\nA plan.`, "Seen.", "A note.")
	for _, path := range []string{"id", "title", "status", "priority", "labels", "dependencies", "acceptance_criteria", "close_reason"} {
		sorted := func(m *machine) []string {
			var values []string
			for _, item := range asJSON(ask[workspace.ExportTasksResult](m, "task", "export")).Get("items").Array() {
				values = append(values, item.Get("[id,"+path+"]").Raw)
			}
			return slices.Sorted(slices.Values(values))
		}
		equal(t, path+" after a round trip", sorted(other), sorted(m))
	}

	m.awp("task", "update", "p/ab-e0-1--2", "--status", "done")
	m.awp("rm", "projects/p/tasks/zz-10.md")
	m.awp("mv", "projects/p/tasks/zz-11.md", "projects/p/tasks/renamed.md")
	events := ask[workspace.Status](m, "status").Journal.Events
	again := ask[workspace.ImportTasksResult](m, "task", "import", ".beads", "--project", "p")
	equal(t, "a second run", []int{again.Imported, again.Known}, []int{0, 6})
	equal(t, "events", ask[workspace.Status](m, "status").Journal.Events, events)
	m.save(".more.jsonl", `{"id":"new","dependencies":[{"depends_on_id":"zz-11","type":"blocks"}]}`)
	m.awp("task", "import", ".more.jsonl", "--project", "p")
	equal(t, "a later item's blockers", m.shown("p/new").BlockedBy, []string{"task:p/renamed"})
	m.passOriginalSchemas()
}

func TestImportFromBacklogMD(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	for name, text := range map[string]string{
		"tasks/back-1 - New.md": "---\r\nid: BACK-1\r\ntitle: 'New: style'\r\nstatus: To Do\r\nassignee:\r\n  - '@codex'\r\n" +
			"labels: [cli]\r\ntype: bug\r\npriority: High\r\ndependencies: [task-002, task-99]\r\ncreated_date: '2025-06-03 14:20'\r\n" +
			"ordinal: 1000\r\n---\r\n\r\n## Description\r\n\r\n<!-- SECTION:DESCRIPTION:BEGIN -->\r\nWhy.\r\n\r\n## Final Summary\r\nNot one.\r\n" +
			"<!-- SECTION:DESCRIPTION:END -->\r\n\r\n## Acceptance Criteria\r\n<!-- AC:BEGIN -->\r\n- [x] #1 First\r\n- [ ] #2 Second\r\n" +
			"<!-- AC:END -->\r\n\r\n## Definition of Done\r\n<!-- DOD:BEGIN -->\r\n- [ ] #1 Lint\r\n<!-- DOD:END -->\r\n\r\n" +
			"<!-- COMMENTS:BEGIN -->\r\nA comment.\r\n<!-- COMMENTS:END -->\r\n",
		"completed/task-2 - Old.md": "---\nid: task-2\ntitle: Old\nstatus: Done\nassignee: @claude\ncreated_date: 2025-06-03\n---\n" +
			"## Description\nOld text.\n## Implementation Notes\nHow.\n## Final Summary\nIt is done.\n",
		"tasks/back-1.1 - Sub.md":            "---\nid: back-1.1\nstatus: In Progress\nparent_task_id: task-1\n---\n",
		"tasks/back-3 - Custom.md":           "---\nid: back-3\ntitle: Custom\nstatus: Waiting for QA\n---\n",
		"tasks/back-4 - Broken.md":           "---\nid: back-4\ntitle: a: b: [\n---\n",
		"drafts/draft-2 - Idea.md":           "---\nid: draft-2\ntitle: Idea\nstatus: To Do\n---\n",
		"archive/tasks/task-2 - Dropped.md":  "---\nid: task-2\ntitle: Dropped\nstatus: To Do\n---\n",
		"tasks/readme.md":                    "# Tasks\n",
		"docs/doc-1 - Guide.md":              "---\nid: doc-1\n---\n",
		"archive/milestones/m-1 - Launch.md": "---\nid: m-1\n---\n",
	} {
		m.save("repo/backlog/"+name, text)
	}
	contains(t, "the report", m.awp("task", "import", "repo", "--project", "p"),
		"task-99", "back-4 - Broken.md", `"Waiting for QA"`, `"ordinal"`, "several files have this id")
	equal(t, "tasks", m.imported(), []string{
		"back-1-1=back-1.1 in-progress medium [] [] ^back-1 <",
		"back-1=BACK-1 pending high [cli bug] [task-2] ^ <",
		"back-3=back-3 blocked medium [] [] ^ <",
		"draft-2=draft-2 blocked medium [] [] ^ <",
		"task-2-2=task-2 (2) cancelled medium [] [] ^ <",
		"task-2=task-2 completed medium [] [] ^ <",
	})
	task := m.shown("p/back-1")
	contains(t, "a body", task.Body, "Why.\n\n## Final Summary\nNot one.", "## Definition of Done", "assignee: @codex")
	equal(t, "its handover", asJSON(task.Handover).Get("[criteria,notes.#.text,before.0.summary]").Raw,
		`[[{"text":"First","done":true},{"text":"Second","done":false}],["A comment."],"It is done."]`)
	before := m.files()
	equal(t, "a second run", ask[workspace.ImportTasksResult](m, "task", "import", "repo/backlog", "--project", "p").Known, 6)
	equal(t, "files", m.files(), before)
}

// The baseline adopts the very files that the import has written.
func BenchmarkImport(b *testing.B) {
	var lines strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&lines, `{"id":"ab-%d","title":"Task %[1]d","description":%q,"status":"open","priority":%d,"labels":["x"],`+
			`"dependencies":[{"depends_on_id":"ab-%d","type":"blocks"}],"comments":[{"author":"a","text":"A comment."}]}`+"\n",
			i, strings.Repeat("Some words of its description. ", 15), i%5, i/2)
	}
	var r contest
	for b.Loop() {
		importer, adopter := initialised(b), initialised(b)
		importer.save("issues.jsonl", lines.String())
		r.work = append(r.work, timed(func() { importer.awp("task", "import", "issues.jsonl", "--project", "p") }))
		check(os.CopyFS(adopter.path("projects"), os.DirFS(importer.path("projects"))))
		r.baseline = append(r.baseline, timed(func() { adopter.awp("sync") }))
		equal(b, "adopted", len(ask[workspace.TasksResult](adopter, "task", "list").Tasks), 10_000)
	}
	r.report(b, "adoption")
}

func TestARepeatedImportLosesNothing(t *testing.T) {
	t.Parallel()
	hub := initialised(t)
	hub.awp("up")
	late := hub.admit("Late")
	late.awp("down")
	const waiter = `{"id":"x-2","title":"b","dependencies":[{"depends_on_id":"x-1","type":"blocks"}]}` + "\n"
	hub.save(".in/x.jsonl", waiter+`{"id":"x-1","title":"a"`)
	hub.awp("task", "import", ".in/x.jsonl", "--project", "x")
	equal(t, "ready behind a line that does not parse", hub.offered(), nil)
	for _, m := range []*machine{hub, late} {
		m.save(".in/x.jsonl", waiter+`{"id":"x-1","title":"a"}`)
	}
	hub.awp("task", "import", ".in/x.jsonl", "--project", "x")
	hub.awp("task", "update", "x/x-1", "--status", "completed")
	hub.awp("down")
	late.awp("task", "import", ".in/x.jsonl", "--project", "x")
	hub.awp("up")
	settle(late, hub)
	equal(t, "ready after an import that was cut off", late.offered(), []string{"x/x-2"})

	hub.awp("task", "create", "x", "own")
	hub.awp("task", "export", "x", "--out", ".in/back.jsonl")
	equal(t, "imported from its own export", ask[workspace.ImportTasksResult](hub, "task", "import", ".in/back.jsonl", "--project", "x").Imported, 0)

	hub.save(".in/backlog/archive/tasks/task-1 - old.md", "---\nid: task-1\ntitle: old\n---\n")
	hub.awp("task", "import", ".in/backlog", "--project", "b")
	hub.save(".in/backlog/tasks/task-1 - new.md", "---\nid: task-1\ntitle: new\n---\n")
	hub.awp("task", "import", ".in/backlog", "--project", "b")
	equal(t, "titles", []string{hub.shown("b/task-1").Title, hub.shown("b/task-1-2").Title}, []string{"old", "new"})
}
