package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/awp/awp/workspace"
)

func TestATaskIsMadeAndKeptInABrowser(t *testing.T) {
	hub, builder, b := watchedPair(t, "first")
	b.mayFail.Store(true)
	b.open("/projects/p")
	b.do(chromedp.Click("#creating summary"))
	b.fill("#create", "title", "Mend the café: now", "priority", "high", "tags", "a, b", "blockedBy", "first", "body", "One.\n\nTwo.")
	contains(t, "a new task", b.press("#create button"), "as p/mend-the-cafe-now")
	const slug = "mend-the-cafe-now"
	settle(hub, builder)
	made := builder.task(slug)
	equal(t, "its fields", fmt.Sprint(made.Title, " ", made.Priority, made.Tags, made.BlockedBy), "Mend the café: now high[a b] [task:p/first]")

	b.open("/projects/p/tasks/" + slug)
	b.do(chromedp.Click("#editing summary"))
	b.fill("#edit", "assignee", builder.did(), "blockedBy", "", "body", strings.Replace(made.Body, "Two.", "Three.", 1))
	builder.awp("task", "update", "p", slug, "--priority", "low")
	builder.awp("task", "note", "p", slug, "A note from afar.")
	b.sees("#text", "A note from afar.")
	contains(t, "an edit of what has changed", b.press("#edit button"), "changed")
	contains(t, "the same, sent again", b.press("#edit button"), "is saved")
	b.isCurrent()
	b.fill("#note", "text", "The key is "+githubToken)
	contains(t, "a note with a secret", b.press("#note button"), "Nothing was shared")
	b.fill("#note", "text", "Mind the step.")
	contains(t, "a note", b.press("#note button"), "is added")
	agree(hub, builder)
	edited := builder.task(slug)
	equal(t, "its fields then", fmt.Sprint(edited.Priority, " ", edited.Assignee, edited.BlockedBy), "low "+builder.did()+"[]")
	contains(t, "its text", edited.Body, "One.\n\nThree.", "A note from afar.", "Mind the step.")

	builder.writeTask("p/code", "title: Code\ntags: ['x, y', z]")
	builder.save("projects/p/tasks/code.md", builder.read("projects/p/tasks/code.md")+"\n    make all\n\nThen rest.\n")
	settle(builder, hub)
	edit := func(fields ...string) {
		b.open("/projects/p/tasks/code")
		b.do(chromedp.Click("#editing summary"))
		b.fill("#edit", fields...)
	}
	before := hub.read("projects/p/tasks/code.md")
	for _, fields := range [][]string{{"title", "Other", "body", githubToken}, {"title", githubToken, "body", "Other"}} {
		edit(fields...)
		contains(t, "an edit with a secret", b.press("#edit button"), "Nothing was shared")
		equal(t, "the file then", hub.read("projects/p/tasks/code.md"), before)
	}
	edit("tags", "x, y, z, w", "body", "    make test\n\nThen rest.")
	contains(t, "an edit of an indented line", b.press("#edit button"), "is saved")
	equal(t, "its tags", hub.task("code").Tags, []string{"x, y", "z", "w"})
	edit("body", "    make test\n\nThen go home.")
	settle(hub, builder)
	builder.replace("projects/p/tasks/code.md", "Then rest.", "Then deploy.")
	b.sees("#text", "Then deploy.")
	b.press("#edit button")
	contains(t, "an edit of a line that another has changed", b.press("#edit button"), "the same lines")
	contains(t, "its text", hub.read("projects/p/tasks/code.md"), "---\n\n    make test\n\nThen deploy.\n")
	equal(t, "the conflicts", len(hub.openConflicts()), 0)

	reader := hub.admit("Wall", "--role", "reader").dashboard()
	equal(t, "that a reader is offered an action", strings.Contains(reader.get("/projects/p/tasks/first"), `method="post"`), false)
	status, _ := reader.send("/projects/p/tasks/first", b.formOn("/projects/p", "/projects/p/tasks/first", "status", "cancelled"), "Origin", reader.origin)
	equal(t, "a reader's action", status, 403)
}

func TestTheFirstPageSaysWhatNeedsAPerson(t *testing.T) {
	hub, builder, b := watchedPair(t, "abandoned", "done", "flaky")
	hub.awp("task", "create", "p", "broken", "--max-attempts", "1")
	hub.awp("task", "create", "p", "proved", "--check", "true")
	hub.awp("task", "create", "p", "part", "--parent", "proved")
	hub.awp("task", "update", "p", "part", "--status", "cancelled")
	hub.claim("proved")
	hub.awp("task", "prove", "p", "proved")
	settle(hub, builder)
	for _, slug := range []string{"abandoned", "broken", "done", "flaky"} {
		builder.claim(slug)
	}
	builder.awp("task", "update", "p", "done", "--status", "completed")
	builder.awp("task", "fail", "p", "broken", "The disk is full.")
	builder.awp("task", "fail", "p", "flaky", "It timed out.", "--backoff", "1h")
	settle(builder, hub)
	builder.awp("down")
	b.sees(`[data-need="silent"]`, "Builder, who is offline")
	b.isCurrent()
	equal(t, "the needs", slices.Sorted(slices.Values(b.each("[data-need]", "e.id"))),
		[]string{"need-failed-task:p/flaky", "need-silent-task:p/abandoned", "need-stuck-task:p/broken"})
	digest := ask[workspace.Digest](hub, "digest")
	contains(t, "the digest", b.text("#digest"), fmt.Sprintf("%d done%d failed%d got stuck", len(digest.Done), len(digest.Failed), len(digest.Blocked)),
		"3 done2 failed", "The disk is full.")

	contains(t, "the question", b.press(`[data-need="silent"] button`), "Builder holds")
	contains(t, "a lease", b.press(`#question [value="yes"]`), "is released")
	for _, kind := range []string{"stuck", "failed"} {
		b.isCurrent()
		contains(t, kind, b.press(`[data-need="`+kind+`"] button`), "in the queue again")
	}
	b.sees("#needs", "Nothing.")
	equal(t, "what is ready", slices.Sorted(slices.Values(hub.offered())), []string{"p/abandoned", "p/broken", "p/flaky"})

	b.press(`[value="seen"]`)
	b.sees("#digest", "0 done0 failed")
	hub.claim("broken")
	hub.awp("task", "update", "p", "broken", "--status", "completed")
	b.sees("#digest", "1 done0 failed")
	contains(t, "the next visit", hub.dashboard().get("/"), "Since your last visit")

	b.open("/projects/p/tasks/broken")
	var outcomes []string
	for _, a := range slices.Backward(ask[workspace.TaskHistory](hub, "task", "history", "p/broken").Attempts) {
		outcomes = append(outcomes, fmt.Sprint(a.Name, ",", a.Outcome, ",", a.Reason))
	}
	equal(t, "the attempts", b.each("#attempts tbody tr", "[...e.cells].slice(1).map(cell => cell.textContent)"), outcomes)
	b.open("/projects/p/tasks/proved")
	contains(t, "the children", b.text("#children"), "Part cancelled")
	equal(t, "the proof", b.texts("#proof li .status"), []string{string(hub.task("proved").Proofs[0].Verdict)})
}

func TestAnAgentIsExaminedAndRevertedInABrowser(t *testing.T) {
	hub, builder, b := watchedPair(t, "t")
	b.mayFail.Store(true)
	const file = "projects/p/tasks/t.md"
	hub.awp("memory", "log", "--shared", "A freeze is planned.")
	settle(hub, builder)
	builder.awp("down")
	hub.awp("memory", "log", "--shared", "The freeze has begun.")
	rash := ask[workspace.TaskResult](builder, "task", "update", "p", "t", "--title", "Deploy at once").Event
	builder.awp("up")
	settle(builder, hub)

	b.open("/journal/" + rash.String() + "?knew=freeze")
	knew := gjson.Parse(hub.run("awp-replay", "knew", rash.String(), "--search", "freeze", "--json"))
	for side, text := range map[string]string{"arrived": "is planned", "elsewhere": "has begun"} {
		equal(t, "what had "+side, b.texts("#"+side+" li p"), []string{knew.Get(side + ".passages.0.text").Str})
		contains(t, side, b.text("#"+side), text, "Events: ")
	}

	b.open("/swarm")
	b.leaveBy(fmt.Sprintf(`[href$=%q]`, strings.TrimPrefix(builder.did(), "did:key:")) + `[href*="revert"]`)
	b.fill("#choice", "since", "1h", "path", "projects")
	b.leaveBy("#choice button")
	plan := ask[workspace.RevertResult](hub, "revert", "--agent", "Builder", "--since", "1h", "--path", "projects")
	contains(t, "the command's diff", plan.Files[0].Diff, b.text(".diff"), "-title: Deploy at once")
	builder.awp("task", "update", "p", "t", "--priority", "critical")
	settle(builder, hub)
	contains(t, "a plan that has changed", b.press("#apply button"), "changed")
	contains(t, "the file", hub.read(file), "Deploy at once")
	b.sees(".diff", "-priority: critical")
	contains(t, "the plan that it now shows", b.press("#apply button"), "Taken back. Events: 2.")
	agree(hub, builder)
	equal(t, "the task", []string{builder.task("t").Title, builder.task("t").Priority}, []string{"T", "medium"})
}

func TestABoardOfTenThousandTasks(t *testing.T) {
	t.Parallel()
	program := findBrowser(t)
	m := initialised(t).withTasks()
	for n := range 10_000 {
		m.writeTask(fmt.Sprint("p/t", n), fmt.Sprintf("title: Job %d\nstatus: %s\ntags: [g%d]\npriority: %s", n,
			[]string{"pending", "completed"}[n%2], n%250, []string{"low", "medium", "high"}[n%3]))
	}
	m.awp("up")
	b := m.dashboard().openIn(program)
	b.open("/projects/p")
	equal(t, "its columns", b.texts("#column-pending h2 span, #column-completed h2 span"), []string{"5,000", "5,000"})
	equal(t, "its cards", len(b.texts("article")), 20)

	b.fill("#filter", "tag", "g8")
	b.leaveBy("#filter button")
	shown := b.each("article", "e.id")
	for len(b.texts(`[rel="next"]`)) > 0 {
		b.leaveBy(`[rel="next"]`)
		shown = append(shown, b.each("article", "e.id")...)
	}
	var listed []string
	for _, task := range ask[workspace.TasksResult](m, "task", "list", "p", "--tag", "g8").Tasks {
		listed = append(listed, task.ID())
	}
	equal(t, "a tag's tasks", slices.Sorted(slices.Values(shown)), slices.Sorted(slices.Values(listed)))
	equal(t, "how many", len(shown), 40)

	b.open("/projects/p?text=job+9998")
	contains(t, "a move", b.act(chromedp.DragAndDrop("article .facts", "#column-review h2")), "is now review")
	b.sees("#column-review", "Job 9998")
	equal(t, "the task", m.task("t9998").Status, "review")
}
