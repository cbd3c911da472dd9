package e2e

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"

	"github.com/awp/awp/workspace"
)

func TestLinksAndHitsLeadToTheirText(t *testing.T) {
	hub, builder, b := watchedPair(t, "t")
	padding := strings.Repeat("A line of padding.\n\n", 200)
	hub.save("notes/Road map.md", "# The road\n\n"+padding+"The **café** opens in spring.\n")
	hub.save("notes/deep/build.sh", padding+"make gizmo\n")
	hub.save("notes/photo.png", "\x89PNG\r\n\x1a\n\x00"+padding)
	hub.awp("add", "notes", "--shared")
	hub.save("projects/p/tasks/t.md", hub.read("projects/p/tasks/t.md")+padding+"Ask the harbourmaster.\n")
	settle(hub, builder)
	builder.save("artifacts/index.md", "---\ntype: knowledge-artifact\ntitle: Index\n---\n"+
		"[1](../notes/Road%20map.md#top) [[road map]] [[t|the task]] [4](../projects/p.md) [5](/notes/deep/build.sh) [6](../notes/deep/) [[notes/Road map]] [[p/t]] [[t\\|it]]\n\n"+
		"&#xFDD0; [Elsewhere](https://example.com/okapi)\n\n"+padding+"Zebras cross here.\n")
	builder.awp("memory", "log", "--shared", "The quokka is our mascot.")
	for n := range 50 {
		must(builder.handle().LogMemory(t.Context(), workspace.LogRequest{Content: fmt.Sprint("Later entry ", n), Shared: true}))
	}
	settle(builder, hub)
	for i, want := range []string{"The road", "The road", "harbourmaster", "0 of 1 completed", "make gizmo", "build.sh", "The road", "harbourmaster", "harbourmaster"} {
		b.open("/artifacts/index")
		b.leaveBy(fmt.Sprintf(".prose a:nth-of-type(%d)", i+1))
		contains(t, fmt.Sprint("link ", i+1), b.text("main"), want)
	}
	for path, content := range hub.rebuilt() {
		address := (&url.URL{Path: path}).EscapedPath()
		b.get("/files/" + address)
		equal(t, "the bytes of "+path, b.get("/raw/"+address), content)
	}

	for query, word := range map[string]string{"cafe": "café", "gizmo": "gizmo", "harbourmaster": "harbourmaster", "zebra": "Zebras", "quokka": "quokka", "okapi": "okapi"} {
		b.open("/search?q=" + query)
		equal(t, "the hits for "+query, len(b.texts("main ol a")), ask[workspace.SearchResult](hub, "search", query).Total)
		b.leaveBy("main ol a")
		inSight := b.each("main mark", `(box => box.top > 0 && box.bottom < innerHeight)(e.getBoundingClientRect()) && e.textContent`)
		equal(t, "what is marked and in sight, for "+query, inSight, []string{word})
	}

	b.open("/journal") // and not a file that is about to go
	good := hub.read("artifacts/index.md")
	hub.save("artifacts/index.md", "---\ntitle: [held\n---\n")
	hub.awp("status")
	hub.save("artifacts/index.md", good)
	builder.awp("mv", "artifacts/index.md", "artifacts/contents.md")
	builder.awp("task", "update", "p", "t", "--priority", "high")
	hub.awp("rm", "notes/deep/build.sh")
	settle(builder, hub)
	for _, path := range []string{"artifacts/contents.md", "artifacts/index.md", "artifacts", "notes/", "./notes/deep", "notes/deep/build.sh", "projects/p", "projects/p/tasks/t.md"} {
		var logged []string
		for line := range strings.Lines(hub.run("awp-replay", "log", "--json", "--path", path)) {
			logged = append(logged, "event-"+gjson.Get(line, "event").Str+" "+gjson.Get(line, "kind").Str)
		}
		b.open("/journal?path=" + path)
		equal(t, "the events of "+path, slices.Sorted(slices.Values(b.each("tbody tr", `e.id + " " + e.cells[2].textContent.trim()`))), slices.Sorted(slices.Values(logged)))
		equal(t, "that it has any", len(logged) > 0, true)
	}
	contains(t, "a removed file's page", b.get("/files/notes/deep/build.sh"), "removed notes/deep/build.sh")
}

func TestAThreadIsReadAndAnsweredInABrowser(t *testing.T) {
	hub, builder, b := watchedPair(t)
	b.mayFail.Store(true)
	long, page := strings.Repeat("Many words. ", 2000)+"Shall I go on?", "<script>hit=1</script>"
	builder.save("report.html", page)
	thread := builder.send("founder", "--file", "report.html", long).Thread
	settle(builder, hub)
	b.sees(`[data-need="letter"]`, "Builder wrote: Many words.")
	b.sees("nav", "Threads 1")
	b.leaveBy(`[data-need="letter"] a`)
	await(t, "the reply has the focus", func() bool { return evaluate[string](b, "document.activeElement.id") == "answer" })
	equal(t, "the letter", strings.TrimSpace(b.text(".letters .prose")), long)
	b.leaveBy(`.letters a[href*="attachments"]`)
	equal(t, "its attachment", evaluate[[]string](b, "[document.contentType, document.body.textContent]"), []string{"text/plain", page})
	b.do(chromedp.NavigateBack())

	b.do(chromedp.SendKeys("#reply textarea", "Yes, go on."))
	builder.send("-t", thread, "Wait: it costs more.")
	b.sees(".letters", "it costs more")
	equal(t, "what has the focus", evaluate[string](b, "document.activeElement.value"), "Yes, go on.")
	send := []chromedp.Action[chromedp.Void]{chromedp.Focus("#reply button"), chromedp.KeyEvent(kb.Enter)}
	contains(t, "a reply that was begun before that", b.act(send...), "has changed")
	contains(t, "the same, sent again", b.act(send...), "Your reply is")
	b.sees(".letters", "Yes, go on.")
	equal(t, "the focus, and the field", evaluate[[]string](b, "[document.activeElement.textContent, reply.elements.text.value]"), []string{"Send", ""})
	settle(hub, builder)
	equal(t, "the letters that the agent has not read", ask[workspace.Status](hub, "status").Unread, 2)
	equal(t, "the thread", builder.story(thread), []string{"out " + long, "out Wait: it costs more.", "in Yes, go on."})
	b.open("/")
	b.sees("#needs", "Nothing.")
}

func TestTheFocusOutlivesUpdatesAndActions(t *testing.T) {
	hub, builder, b := watchedPair(t, "a", "b", "c")
	focus := func() string {
		return evaluate[string](b, `document.activeElement.closest("[id]")?.id + " " + document.activeElement.nodeName`)
	}
	b.open("/projects/p?text=a")
	b.fill("#filter", "tag", "half typed")
	builder.awp("task", "create", "p", "another")
	b.sees("#filter", "2 of 4 match")
	equal(t, "what was typed", b.each(`#filter [name="tag"]`, "e.value"), []string{"half typed"})

	b.open("/projects/p")
	b.do(chromedp.Focus(`[id="task:p/b"] a`))
	builder.awp("task", "create", "p", "first", "--priority", "critical")
	builder.awp("task", "update", "p", "b", "--status", "review")
	b.sees("#column-review", "B")
	equal(t, "after its card has been moved", focus(), "task:p/b A")
	b.isCurrent()
	b.act(chromedp.Focus(`[id="task:p/c"] summary`), chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	b.sees("#column-in-progress", "C")
	equal(t, "after it has moved a card", focus(), "task:p/c SUMMARY")

	clash(hub, builder, "one", "two")
	b.open("/conflicts")
	b.act(chromedp.Focus(`[value="current"]`), chromedp.KeyEvent(kb.Enter))
	await(t, "one conflict is left", func() bool { return len(b.texts(".sides")) == 1 })
	equal(t, "after its conflict has gone", focus(), "conflict-"+hub.openConflicts()[0].ID+" SECTION")
}
