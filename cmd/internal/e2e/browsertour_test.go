package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/awp/awp/workspace"
)

// A stop is one page of a scene, with some of what it shows.
type stop struct {
	name, path string
	shows      []string
}

func (s site) tour() []stop {
	link := func(on, pattern string) string {
		return regexp.MustCompile(`href="(` + pattern + `)"`).FindStringSubmatch(s.get(on))[1]
	}
	threads := regexp.MustCompile(`href="(/threads/[^"]+)"`).FindAllStringSubmatch(s.get("/threads"), -1) // the latest first
	past := link("/journal?path=projects/launch/tasks/ship.md", `/at/\w+/`)
	builder := regexp.MustCompile(`value="(did:key:\w+)">Builder`).FindStringSubmatch(s.get("/revert"))[1]
	return []stop{
		{"overview", "/", []string{"Planner", "Release coordinator", "is past deadline", "held by Builder", "5 / 17", "Scout wrote: Which regions"}},
		{"projects", "/projects", []string{"Payments launch", "2 of 9 completed"}},
		{"board", "/projects/launch", []string{"critical path, of 3 open tasks", "held by Builder", "waits for 3"}},
		{"task", "/projects/launch/tasks/ship", []string{"Ship to production", "Run the load test"}},
		{"attempts", "/projects/migration/tasks/compare", []string{"The totals differ by 12", "Sum by currency", "make totals", "Look at the rounding first"}},
		{"contracts", "/contracts", []string{"builder-survey", "0.85"}},
		{"contract", "/contracts/builder-survey", []string{"accuracy", "0.85"}},
		{"evaluation", "/contracts/builder-review", []string{"This is final"}},
		{"threads", "/threads", []string{"Run the payment tests", "done"}},
		{"thread", threads[1][1], []string{"send me the log", "test.log", "Nothing is left to do"}},
		{"question", threads[0][1], []string{"Which regions"}},
		{"artifacts", "/artifacts", []string{"Ledger invariants", "0.55"}},
		{"artifact", "/artifacts/providers?to=2", []string{"+- Webhooks are retried for three days", "Checked the retries", "settles in"}},
		{"memory", "/memory", []string{"Agreed the launch date", "pinned", "Deploys need a second review"}},
		{"team", "/memory?of=team", []string{"Builder", "The sandbox resets at midnight"}},
		{"files", "/files/", []string{"artifacts/", "notes/", "MEMORY.md"}},
		{"file", "/files/notes/plan.md", []string{"shared", "Start with the providers"}},
		{"search", "/search?q=refunds", []string{"Handle refunds", "Refunds must never exceed", "Refund rules"}},
		{"reputation", "/reputation", []string{"Builder", "epistemic-hygiene"}},
		{"profile", "/reputation/builder", []string{"From the weekly review", "payments"}},
		{"experiences", "/experiences", []string{"Forecasts30", "port-parser", "it exits 0"}},
		{"experiments", "/experiments", []string{"exp-careful"}},
		{"run", "/experiments/careful/exp-careful", []string{"Success rate, by cycle", "trust-stability"}},
		{"comparison", "/experiments/compare?a=careful/exp-careful&b=swift/exp-swift", []string{"0.0028", "significant"}},
		{"swarm", "/swarm", []string{"3 / 3", "Launch team", "1 / 3"}},
		{"journal", "/journal", []string{"Builder", "edited artifacts/refund.md"}},
		{"event", link("/journal?path=artifacts/providers.md", `/journal/\w+`), []string{"Signed by", "for three days", "Had reached its replica"}},
		{"conflicts", "/conflicts", []string{"within 30 days", "except in the EU"}},
		{"revert", "/revert?since=1h&path=artifacts&agent=" + builder, []string{"Apply this revert", "-- Webhooks are retried for three days"}},
		{"past", past + "projects/launch", []string{"2 of 8 completed"}},
	}
}

func (s scene) dashboard() site {
	s.hub.saveForeignSociety("careful", 0.8, 0.9, 0.85, 0.95, 0.7)
	s.hub.saveForeignSociety("swift", 0.6, 0.65, 0.7, 0.5, 0.55)
	await(s.hub.t, "the hub has heard of all three", func() bool { return strings.Count(s.hub.awp("members", "--json"), `"online": true`) == 3 })
	return s.hub.dashboard()
}

// cutOff returns the elements that reach past the window's sides, or that hide a part of what is in them.
func (b browser) cutOff() []string {
	return evaluate[[]string](b, `[...document.querySelectorAll("html, #page *:not(svg *, input, option, .unseen, thead, thead *)")].filter(e => {
		const box = e.getBoundingClientRect(), hides = e.scrollWidth > e.clientWidth + 1 && (e.matches("html") || getComputedStyle(e).overflowX != "visible");
		return e.checkVisibility() && (hides || box.left < 0 || box.right > innerWidth + 1);
	}).map(e => e.outerHTML.slice(0, 120))`)
}

func TestTheDashboardInABrowser(t *testing.T) {
	t.Parallel()
	program := findBrowser(t)
	s := sceneAt(newMachine(t), "")
	b := s.dashboard().openIn(program)
	for _, page := range b.tour() {
		b.do(chromedp.Navigate(b.root + page.path))
		contains(t, page.name, b.text("main"), page.shows...)
		b.photograph(page.name)
		b.do(chromedp.EmulateViewport(390, 800))
		equal(t, "what is cut off of "+page.name+" on a phone", b.cutOff(), []string{})
		b.do(chromedp.EmulateViewport(1440, 900))
	}

	b.do(chromedp.Navigate(b.root+"/projects/launch"), chromedp.SendKeys(".top input", "half typed"))
	evaluate[bool](b, "window.isSamePage = true")
	s.builder.awp("task", "create", "launch", "invoices", "--title", "Send the invoices")
	b.sees("#column-pending", "Send the invoices")
	equal(t, "what has the focus", evaluate[string](b, "document.activeElement.value"), "half typed")

	const card = `[id="task:launch/invoices"]`
	b.do(chromedp.Focus(card+" summary"), chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.Enter))
	b.sees("#column-in-progress", "Send the invoices")
	b.sees("#outcome", "is now in-progress")
	b.do(chromedp.DragAndDrop(card+" .facts", "#column-review h2"))
	b.sees("#column-review", "Send the invoices")
	equal(t, "that it was never loaded again", evaluate[bool](b, "window.isSamePage === true"), true)

	b.do(chromedp.Navigate(b.root + "/contracts/builder-review"))
	for _, name := range []string{"completeness", "accuracy", "clarity", "timeliness"} {
		b.do(chromedp.SendKeys(`[name="score:`+name+`"]`, "0.6"))
	}
	b.do(chromedp.Click("#evaluation button.primary"))
	b.sees("h1", "evaluated")
	b.do(chromedp.Navigate(b.root+"/conflicts"), chromedp.Click(`[value="both"]`))
	b.sees("main", "There is no conflict")

	check(os.RemoveAll(s.hub.path("societies"))) // which no journal has
	agree(s.hub, s.builder)
	equal(t, "the task, on the other machine", ask[workspace.TaskView](s.builder, "task", "show", "launch", "invoices").Status, "review")
	contains(t, "the contract", s.builder.read("contracts/builder-review.md"), "accuracy: 0.6")
	contains(t, "the file", s.builder.read("artifacts/refund.md"), "within 30 days", "except in the EU")
}

func TestMembersTextDoesNothingInABrowser(t *testing.T) {
	t.Parallel()
	program := findBrowser(t)
	var fetched atomic.Int64
	trap := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	defer trap.Close()
	s := sceneAt(newMachine(t), `"><img src=x onerror=hit=1>'`)
	attack := fmt.Sprintf("<script>hit=1</script>\n\n<iframe src=%[1]s></iframe> ![remote](%[1]s/a.png) ![own](/live) ![][r] [a](javascript:hit=1) [b](JaVa&#83;cript:hit=1) "+
		"<javascript:hit=1> [c](data:text/html,x) [d](//example.com) [e](/conflicts \"t\\\" onmouseover=hit=1\")\n\n```\"onload=hit=1\nx\n```\n\n|a|\n|-:|\n|<style>*{}</style>|\n\n[r]: %[1]s/b.png\n", trap.URL)
	s.scout.save("artifacts/providers.md", s.scout.read("artifacts/providers.md")+attack)
	s.scout.awp("task", "create", "launch", "odd", "--description", attack)
	for _, thread := range ask[[]workspace.Thread](s.scout, "threads") {
		s.scout.send("-t", thread.Thread, attack)
	}
	s.scout.save("artifacts/a#b?c <i>.md", "---\ntype: knowledge-artifact\ntitle: Odd name\n---\nFound.\n")
	settle(s.scout, s.hub)

	b, shown := s.dashboard().openIn(program), 0
	opening := strings.TrimPrefix(b.root, b.origin) + "/open?" // which leads only to a file's page
	for _, page := range append(b.tour(), stop{path: "/projects/launch/tasks/odd"}, stop{path: "/search?q=%22%3E%3Cimg+src%3Dx%3E"}) {
		b.do(chromedp.Navigate(b.root + page.path))
		equal(t, "what is alive in "+page.path, evaluate[[]string](b, `[...document.querySelectorAll("#page *")].filter(e => window.hit ||
			e.matches("script, style, iframe, img:not(.brand > img), [style], [onerror], [onload], [onmouseover], .prose a:not([href^='http'], [href^='`+opening+`'])")).map(e => e.outerHTML)`), []string{})
		shown += min(strings.Count(b.text("main"), "<img src=x onerror=hit=1>"), 1)
	}
	if shown < 20 {
		t.Errorf("only %d pages show the text as it was written", shown)
	}
	b.do(chromedp.Navigate(b.root + "/artifacts/providers"))
	contains(t, "the body", b.text(".prose"), "<script>hit=1</script>", "image: remote", "javascript:hit=1")
	b.do(chromedp.Navigate(b.root + "/artifacts"))
	b.do(chromedp.Navigate(evaluate[string](b, `[...document.links].find(a => a.text == "Odd name").href`)))
	contains(t, "a file with an odd name", b.text(".prose"), "Found.")
	equal(t, "requests to another server", fetched.Load(), 0)
}
