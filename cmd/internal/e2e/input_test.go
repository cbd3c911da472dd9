package e2e

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/awp/awp/workspace"
)

func TestTaskUpdateChangesOnlyItsLines(t *testing.T) {
	t.Parallel()
	const task = `---
# Do not close before the audit.
type: "task"
custom: {owner: ops, 'cost': 1.10}
status:   To Do   # triaged on Monday
priority: 'HIGH'
created: 2026-01-05
deadline: 2026-02-15T09:00:00+01:00
blockedBy: [other]

notes: >
  status: is not a key here
---
status: nor here

---
No final line end.`
	m := initialised(t)
	m.awp("project", "create", "p")
	for name, form := range map[string]func(string) string{
		"plain": func(s string) string { return s },
		"crlf":  strings.NewReplacer("\n", "\r\n").Replace,
		"bom":   func(s string) string { return "\ufeff" + s },
	} {
		path := "projects/p/tasks/" + name + ".md"
		m.save(path, form(task))
		read := ask[workspace.TaskView](m, "task", "show", "p", name)
		equal(t, "as read", []string{read.Status, read.Priority, read.Deadline}, []string{"pending", "high", "2026-02-15T08:00:00.000Z"})

		m.awp("task", "update", "p", name, "--status", "Done", "--priority", "high", "--assignee-slug", "bot", "--add-blocked-by", "task:p/other")
		want := strings.NewReplacer("status:   To Do ", "status: completed ", "a key here\n", "a key here\nassigneeSlug: bot\n").Replace(task)
		equal(t, name, m.read(path), form(want))
	}
	contains(t, "the project", m.read("projects/p.md"), "taskCount: 3\ncompletedCount: 3\n")
}

func TestTextComesBackAsTyped(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("up")
	m.awp("project", "create", "p")
	for i, text := range []string{"a: b # c", "no", "1.10", "---", "one\n---\ntwo", "null", "2026-01-01", "'q\" \\n", "*x &y", "- [a]", "读书 🦋"} {
		slug := fmt.Sprint("s", i)
		m.awp("artifact", "create", slug, "--title="+text, "--tag="+text)
		m.awp("artifact", "commit", slug, "--message="+text)
		a := ask[workspace.ArtifactView](m, "artifact", "show", slug)
		m.awp("task", "create", "p", slug, "--tag="+text)
		m.awp("task", "update", "p", slug, "--title="+text)
		task := ask[workspace.TaskView](m, "task", "show", "p", slug)
		m.awp("memory", "log", "--tag", slug+".", "--", text)
		entries := ask[workspace.MemoryMatches](m, "memory", "search", slug+".").Matches
		equal(t, "entries", len(entries), 1)
		m.awp("reputation", "signal", slug, "--dimension="+text, "--score=1", "--agent-did=did:key:z1", "--agent-name="+text)
		profile := ask[workspace.ProfileView](m, "reputation", "query", slug)
		for _, got := range []string{a.Title, a.Tags[0], a.Provenance[1].Message, task.Title, task.Tags[0], entries[0].Content, profile.AgentName, profile.Signals[0].Dimension} {
			equal(t, "text", got, text)
		}
		equal(t, "the rating under that name", profile.Dimensions[text].SampleSize, 1)
	}
	m.awp("validate")
	m.passOriginalSchemas()
}

func TestDatesAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("project", "create", "p")
	for _, date := range []string{"2026-04-13", "2026/4/13", "April 13th, 2026", "13 apr 2026", "13/04/2026", "4/13/2026", "2026-04-13 02:00 +02:00"} {
		equal(t, date, ask[workspace.ProjectResult](m, "project", "update", "p", "--deadline", date).Deadline, "2026-04-13T00:00:00.000Z")
		m.awp("project", "update", "p", "--deadline", "")
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	m := initialised(t).model()
	m.awp("init", "--with-examples")
	m.awp("validate")
	var bomb strings.Builder
	bomb.WriteString("---\ntype: knowledge-artifact\na0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 12; i++ {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	huge := strings.Repeat("x", 16<<20+1)
	m.save("artifacts/bomb.md", bomb.String()+"---\n")
	m.save("artifacts/huge.md", "---\ntype: knowledge-artifact\n---\n"+huge)
	m.save("huge.txt", huge)
	events, files := ask[workspace.Status](m.machine, "status").Journal.Events, m.files()

	for _, c := range []struct{ command, tool, arguments, message string }{
		{"artifact create ../x", "artifact_write", `{"slug":"../x","content":""}`, `"../x" cannot be the artifact's slug`},
		{"artifact show ../IDENTITY", "artifact_read", `{"slug":"../IDENTITY"}`, "cannot be the artifact's slug"},
		{"task create ../.. t", "task_create", `{"projectSlug":"../..","taskSlug":"t"}`, "cannot be the project's slug"},
		{"task create example ../t", "task_create", `{"projectSlug":"example","taskSlug":"../t"}`, "cannot be the task's slug"},
		{"task list ..", "task_list", `{"projectSlug":".."}`, "cannot be the project's slug"},
		{"project create " + strings.Repeat("a", 101), "project_create", `{"slug":"` + strings.Repeat("a", 101) + `"}`, "limit of 100"},
		{"contract create c --delegate d --delegate-slug ../x --description d", "contract_create", `{"slug":"c","delegate":"d","delegateSlug":"../x","description":"d"}`, "delegate's slug"},
		{"reputation signal example-helper --dimension d --score 1.5", "reputation_signal", `{"slug":"example-helper","dimension":"d","score":1.5}`, "from 0 to 1"},
		{"reputation signal example-helper --dimension d --score NaN", "", "", "NaN; give a number from 0 to 1"},
		{"reputation signal example-helper --dimension domain-competence --score 1", "reputation_signal", `{"slug":"example-helper","dimension":"domain-competence","score":1}`, "a domain is needed"},
		{"reputation signal stranger --dimension d --score 1", "reputation_signal", `{"slug":"stranger","dimension":"d","score":1}`, "give the agent's DID and name"},
		{"artifact commit example-notes --confidence NaN", "", "", "from 0 to 1"},
		{"contract evaluate example-review --accuracy 1", "contract_evaluate", `{"slug":"example-review","scores":{"accuracy":1}}`, "completeness has no score"},
		{"task update example introduce-yourself --status banana", "task_update", `{"projectSlug":"example","taskSlug":"introduce-yourself","status":"banana"}`, "use one of pending"},
		{"task create example t --deadline 04/05/2026", "task_create", `{"projectSlug":"example","taskSlug":"t","deadline":"04/05/2026"}`, "could be 2026-04-05 or 2026-05-04"},
		{"task create example introduce-yourself", "task_create", `{"projectSlug":"example","taskSlug":"introduce-yourself"}`, "already exists"},
		{"project create example", "project_create", `{"slug":"example"}`, "already exists"},
		{"artifact merge example-notes example-notes", "artifact_merge", `{"targetSlug":"example-notes","sourceSlug":"example-notes"}`, "into itself"},
		{"artifact commit example-notes --file huge.txt", "artifact_write", `{"slug":"example-notes","content":"` + huge + `"}`, "limit of 16 MiB"},
		{"artifact create new --file huge.txt", "artifact_write", `{"slug":"new","content":"` + huge + `"}`, "limit of 16 MiB"},
		{"artifact commit huge", "artifact_write", `{"slug":"huge","content":""}`, "limit of 16 MiB"},
		{"artifact create bomb", "artifact_write", `{"slug":"bomb","content":""}`, "aliases expand past the limit"},
	} {
		o := m.try("awp", strings.Fields(c.command)...)
		contains(t, c.command, o.stderr, c.message)
		equal(t, c.command+": exit, lines and output", []int{o.exit, strings.Count(o.stderr, "\n"), len(o.stdout)}, []int{1, 1, 0})
		if c.tool != "" {
			result := m.call(c.tool, c.arguments)
			equal(t, c.tool, fmt.Sprintf("%v awp: %s\n", result.IsError, textOf(result)), "true "+o.stderr)
		}
	}
	equal(t, "events", ask[workspace.Status](m.machine, "status").Journal.Events, events)
	equal(t, "no file changed", maps.Equal(m.files(), files), true)
}

func TestWhatIsMissingIsNotInvented(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("project", "create", "p")
	for _, command := range []string{"task show p", "project show", "artifact show", "contract show", "swarm show"} {
		equal(t, command, m.failure(append(strings.Fields(command), "nope")...).Code, workspace.CodeNotFound)
	}
}

func TestFlagsThatAreEmptyOrGivenTwice(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	equal(t, "an empty role", m.failure("agent", "add", "bo", "--role", "").Code, workspace.CodeInvalid)
	m.save("body.txt", "The last one.")
	m.awp("artifact", "create", "x", "--file", "nope", "--file", m.path("body.txt"))
	contains(t, "the artifact", m.read("artifacts/x.md"), "The last one.")
}
