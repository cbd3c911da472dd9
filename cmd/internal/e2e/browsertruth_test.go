package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace"
)

// clash gives two machines a conflict in each of some new artifacts.
func clash(hub, member *machine, slugs ...string) {
	for _, slug := range slugs {
		must(hub.handle().WriteArtifact(hub.t.Context(), workspace.ArtifactRequest{Slug: slug, Title: slug, Content: new("The limit is ten.\n")}))
	}
	settle(hub, member)
	member.awp("down")
	for i, m := range []*machine{member, hub} {
		for _, slug := range slugs {
			m.replace("artifacts/"+slug+".md", "is ten", []string{"is twenty", "is thirty"}[i])
		}
		m.awp("artifact", "list")
	}
	member.awp("up")
	settle(hub, member)
	equal(hub.t, "the conflicts", len(hub.openConflicts()), len(slugs))
}

// agreesOnHealth waits until the page and awp status both say so, and the page has each of its warnings.
func (b browser) agreesOnHealth(want string) {
	b.t.Helper()
	await(b.t, "the page and the status are "+want, func() bool {
		status := ask[workspace.Status](b.machine, "status")
		lacks := func(warning string) bool {
			return !strings.HasPrefix(warning, "open conflicts") && !strings.Contains(strings.ToLower(b.text("#needs")), strings.ToLower(warning))
		}
		return status.Health.Status == want && b.text("#health") == want && !slices.ContainsFunc(status.Health.Warnings, lacks) &&
			len(b.texts(`[data-need="conflict"]`)) == status.Conflicts && len(b.texts(`[data-need="file"]`)) == len(status.Problems)
	})
}

func TestAPageIsHealthyAndLiveOnlyWhileItIs(t *testing.T) {
	t.Parallel()
	program := findBrowser(t)
	hub := initialised(t).withTasks("t")
	m := hub.admit("Builder")
	b := m.dashboard().openIn(program)
	b.mayFail.Store(true)
	b.agreesOnHealth("healthy")
	b.sees(".pulse", "Live")

	clash(hub, m, "limits")
	b.agreesOnHealth("warnings")
	m.awp("resolve", "artifacts/limits.md", "--keep", "current")
	b.agreesOnHealth("healthy")

	good := m.read("projects/p/tasks/t.md")
	m.save("projects/p/tasks/t.md", good+"<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n")
	b.agreesOnHealth("warnings")
	b.sees(`[data-need="file"]`, "projects/p/tasks/t.md")
	contains(t, "the question", b.press(`[data-need="file"] button`), "Replace what was saved")
	contains(t, "the answer", b.press(`#question [value="yes"]`), "is restored")
	equal(t, "the held file", m.read("projects/p/tasks/t.md"), good)
	m.rm("SOUL.md", "IDENTITY.md")
	await(t, "both files are listed", func() bool { return len(b.texts(`[data-need="file"]`)) == 2 })
	for _, name := range []string{"IDENTITY.md", "SOUL.md"} {
		row := fmt.Sprintf(`[id="need-file-%s"]`, name)
		contains(t, "a damaged file's row", b.text(row), name+" is missing")
		contains(t, "its action", b.press(row+" button"), name+" is restored")
	}
	b.agreesOnHealth("healthy")

	hub.awp("down")
	b.sees(".pulse", "No hub")
	b.agreesOnHealth("warnings")
	hub.awp("up")
	b.sees(".pulse", "Live")

	m.awp("down")
	b.sees(".pulse", "No daemon")
	equal(t, "its health, and its actions", []string{b.text("#health"), b.text(`form[method="post"]`)}, []string{"unknown", ""})
	contains(t, "the swarm then", b.get("/swarm"), "<strong>?<small>")
	m.awp("up")
	b.sees(".pulse", "Live")

	signal(b.process.Process.Pid, syscall.SIGKILL)
	b.sees(".pulse", "Not connected")
	equal(t, "its health then", b.text("#health"), "unknown")
}

func TestAnActionHappensOnceAndOnWhatWasSeen(t *testing.T) {
	hub, builder, b := watchedPair(t)
	b.mayFail.Store(true)
	clash(hub, builder, "a", "b", "c", "d")
	b.open("/conflicts")
	equal(t, "the conflicts on the page", len(b.texts(".sides")), 4)
	at := evaluate[[]float64](b, `(box => [box.x + 5, box.y + 5])(document.querySelector('[value="other"]').getBoundingClientRect())`)
	contains(t, "the first click", b.act(chromedp.MouseClickXY(at[0], at[1])), "is resolved")
	await(t, "the next conflict has moved up", func() bool { return len(b.texts(".sides")) == 3 })
	equal(t, "what is now under the pointer", evaluate[string](b, fmt.Sprintf("document.elementFromPoint(%f, %f).value", at[0], at[1])), "other")
	b.do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))
	equal(t, "that the second click sent anything", evaluate[int](b, "sending.size"), 0)
	equal(t, "the conflicts after a double click", len(hub.openConflicts()), 3)

	form := b.formOn("/conflicts", "/conflicts", "keep", "both")
	for range 2 {
		status, _ := b.send("/conflicts", form, "Origin", b.origin)
		equal(t, "a form, sent twice", []int{status, len(hub.openConflicts())}, []int{http.StatusOK, 2})
	}

	c := hub.openConflicts()[0]
	panel := fmt.Sprintf("[id=%q] ", "conflict-"+c.ID)
	edit := func(old, fresh string) {
		settle(hub, builder)
		builder.replace(c.Path, old, fresh)
		settle(builder, hub)
	}
	edit(strings.TrimSpace(c.Passages[0].Current), "The limit is forty.")
	b.sees(panel+`[data-line="added"]`, "The limit is forty.")
	c = hub.openConflicts()[0]
	equal(t, "its sides", b.texts(panel+"pre"), []string{c.Passages[0].Current, c.Passages[0].Other})

	b.freeze()
	edit("forty", "fifty")
	contains(t, "a click on what has changed", b.press(panel+`[value="other"]`), "changed")
	contains(t, "the file", hub.read(c.Path), "The limit is fifty.")
	b.sees(panel, "The limit is fifty.")
	contains(t, "a click on what it now shows", b.press(panel+`[value="both"]`), "is resolved")
	agree(hub, builder)
	contains(t, "the file then", builder.read(c.Path), "The limit is fifty.", c.Passages[0].Other)
}

func TestTheBoardAsksBeforeItMovesAnothersTask(t *testing.T) {
	hub, builder, b := watchedPair(t, "held", "a")
	b.mayFail.Store(true)
	for _, link := range [][2]string{{"b", "a"}, {"c", "b"}, {"d", "c"}, {"x", "held"}, {"y", "x"}} {
		hub.awp("task", "create", "p", link[0], "--blocked-by", link[1])
	}
	for _, slug := range []string{"a", "b"} {
		hub.awp("task", "update", "p", slug, "--status", "completed")
	}
	settle(hub, builder)
	builder.claim("held")
	settle(builder, hub)
	b.open("/projects/p")
	path := b.each(".node.critical", `"task:p/" + e.parentNode.getAttribute("href").split("/").pop()`)
	equal(t, "the critical path", path, []string{"task:p/held", "task:p/x", "task:p/y"})
	equal(t, "that of the command", ask[workspace.GraphResult](hub, "task", "graph", "p").OpenPath, path)

	drag := chromedp.DragAndDrop(`[id="task:p/held"] .facts`, "#column-review h2")
	contains(t, "the question", b.act(drag), "Builder holds", "Move it to review")
	b.do(chromedp.Click(`#question [value="no"]`))
	await(t, "the page is ready again", func() bool { return evaluate[int](b, "sending.size") == 0 })
	equal(t, "the task, left alone", hub.task("held").Status, "in-progress")
	b.act(drag)
	contains(t, "the answer", b.press(`#question [value="yes"]`), "is now review")

	b.sees("#column-review", "Held")
	b.freeze()
	builder.awp("task", "update", "p", "d", "--status", "cancelled")
	settle(builder, hub)
	contains(t, "a move of what has changed", b.act(chromedp.DragAndDrop(`[id="task:p/d"] .facts`, "#column-review h2")), "changed")
	agree(hub, builder)
	equal(t, "the tasks", []string{builder.task("held").Status, builder.task("d").Status}, []string{"review", "cancelled"})

	b.isCurrent()
	b.each(`:is([id="task:p/x"], [id="task:p/y"]) [value="blocked"]`, "e.form.requestSubmit(e)")
	await(t, "two moves at once are made", func() bool { return len(b.texts("#column-blocked article")) == 2 })
}

func TestPagesHaveTheCommandsFigures(t *testing.T) {
	hub, builder, b := watchedPair(t)
	predict := func(m *machine, name string, chance float64, status wap.Status) {
		intent := wap.Intent{Action: wap.Action{Name: name, Input: wap.JSON("")}, Predictions: []wap.Prediction{wap.Chance(workspace.Succeeds, "it passes", chance)}}
		c := must(m.handle().CommitPrediction(t.Context(), workspace.CommitRequest{Setting: workspace.Setting{Sequence: "fix"}, Intent: intent}))
		must(m.handle().ResolveCommitment(t.Context(), workspace.ResolveCommitmentRequest{ID: c.ID, Status: status}))
	}
	predict(hub, "doubted", 0.1, wap.Succeeded)
	predict(hub, "hoped", 0.9, wap.Failed)
	predict(hub, "feared", 0.1, wap.Failed)
	predict(builder, "trusted", 0.9, wap.Succeeded)
	settle(builder, hub)
	b.open("/experiences")
	green := b.each(`.steps [title="trusted"]`, "getComputedStyle(e).color")[0]
	for _, a := range hub.attempts() {
		isGreen := b.each(fmt.Sprintf(".steps [title=%q]", a.Action), "getComputedStyle(e).color")[0] == green
		equal(t, "that "+a.Action+" is green", isGreen, *a.Scores[0].Brier < 0.25)
	}
	equal(t, "what is green in the table", len(slices.DeleteFunc(b.each("td .status", "getComputedStyle(e).color"), func(c string) bool { return c != green })), 2)
	equal(t, "the sequences", b.each(".steps", `[...e.children].map(step => step.title)`), []string{"trusted", "doubted,hoped,feared"})

	var history []string
	for i, score := range []string{"0.625", "0.125", "0.985", "0.3"} {
		m := []*machine{hub, builder}[i%2]
		m.awp("reputation", "signal", "b", "--dimension", "reliability", "--score", score, "--agent-did", "did:key:z1", "--agent-name", "B")
		settle(hub, builder)
		_, row, _ := strings.Cut(hub.awp("reputation", "query", "b"), "reliability")
		figures := strings.Fields(row)[:3]
		history = append(history, fmt.Sprintf("#%d: %s", i+1, figures[0]))
		b.open("/reputation/b")
		equal(t, "the rating", b.texts(`[data-label="now"], [data-label="confidence"], [data-label="signals"]`), figures)
	}
	equal(t, "its history", b.texts(".chart circle title"), history)

	filler := strings.Repeat("Words that stay. ", 400)
	hub.save("artifacts/long.md", "---\ntype: knowledge-artifact\ntitle: Long\nversion: 1\n---\n"+filler+"It is early. "+filler+"\n")
	hub.awp("artifact", "commit", "long")
	settle(hub, builder)
	builder.replace("artifacts/long.md", "It is early.", "It is late.")
	commit := ask[workspace.ArtifactResult](builder, "artifact", "commit", "long")
	settle(builder, hub)
	b.open(fmt.Sprint("/artifacts/long?to=", commit.Version))
	equal(t, "the change in a long line", b.texts(".diff mark"), []string{"early", "late"})
}
