package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/awp/awp/workspace"
)

// A site is a running dashboard, and a client that has used its token.
type site struct {
	// URL is what it printed. Its pages are under root, which starts with origin.
	URL, origin, root string
	t                 testing.TB
	machine           *machine
	client            *http.Client
	process           *exec.Cmd
}

func (m *machine) dashboard(flags ...string) site {
	s := site{t: m.t, machine: m, client: &http.Client{Jar: must(cookiejar.New(nil))}, process: m.command("awp", append([]string{"web", "--port", "0", "--json"}, flags...)...)}
	out := must(s.process.StdoutPipe())
	check(s.process.Start())
	m.t.Cleanup(func() { _, _ = s.process.Process.Kill(), s.process.Wait() })
	check(json.NewDecoder(out).Decode(&s))
	s.origin, _, _ = strings.Cut(s.URL, "/?")
	res := must(s.client.Get(s.URL))
	check(res.Body.Close())
	s.root = strings.TrimSuffix(res.Request.URL.String(), "/")
	return s
}

// send posts a form if there is one. Headers are pairs of a name and a value.
func (s site) send(path string, form url.Values, headers ...string) (status int, body string) {
	req := must(http.NewRequest(map[bool]string{true: http.MethodGet, false: http.MethodPost}[form == nil], s.root+path, strings.NewReader(form.Encode())))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = req.Header.Get("Host")
	res := must(s.client.Do(req))
	defer res.Body.Close()
	// Without their root, its links are as this takes them.
	return res.StatusCode, strings.ReplaceAll(string(must(io.ReadAll(res.Body))), `="`+must(url.Parse(s.root)).Path+"/", `="/`)
}

func (s site) get(path string) string {
	s.t.Helper()
	status, body := s.send(path, nil)
	if status != http.StatusOK {
		s.t.Fatalf("%s: %d\n%s", path, status, body)
	}
	return body
}

// formOn returns the hidden fields of a page's form for an action, and some pairs of a name and a value.
func (s site) formOn(page, action string, pairs ...string) url.Values {
	s.t.Helper()
	_, rest, isThere := strings.Cut(s.get(page), `method="post" action="`+action+`">`)
	if !isThere {
		s.t.Fatalf("%s has no form for %s", page, action)
	}
	form, _, _ := strings.Cut(rest, "</form>")
	fields := url.Values{}
	for _, match := range regexp.MustCompile(`type="hidden" name="([^"]+)" value="([^"]*)"`).FindAllStringSubmatch(form, -1) {
		fields.Add(match[1], html.UnescapeString(match[2]))
	}
	for pair := range slices.Chunk(pairs, 2) {
		fields.Set(pair[0], pair[1])
	}
	return fields
}

func (s site) awaitText(path, text string, isThere bool) {
	s.t.Helper()
	await(s.t, fmt.Sprint(path, " has ", text, ": ", isThere), func() bool { _, body := s.send(path, nil); return strings.Contains(body, text) == isThere })
}

func TestTheDashboardIsOnlyForItsUser(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("t")
	m.awp("memory", "log", "A private thought.")
	s := m.dashboard("--allow-host", "wall.example")
	_, token, _ := strings.Cut(s.URL, "token=")
	contains(t, "its address", s.URL, "http://127.0.0.1:")
	port := must(url.Parse(s.URL)).Port()
	cookie, move := s.client.Jar.Cookies(must(url.Parse(s.root + "/")))[0].String(), s.formOn("/projects/p", "/projects/p/tasks/t", "status", "completed")
	stranger := site{root: s.root, t: t, client: http.DefaultClient}
	for _, c := range []struct {
		what, path string
		form       url.Values
		headers    []string
		want       int
	}{
		{"no token", "/memory", nil, nil, 401},
		{"no token, for the stream", "/live", nil, nil, 401},
		{"no token, for an action", "/projects/p/tasks/t", move, []string{"Origin", s.origin}, 401},
		{"a wrong one", "/memory?token=" + strings.ToLower(token), nil, nil, 401},
		{"a wrong cookie", "/memory", nil, []string{"Cookie", cookie + "x"}, 401},
		{"another host", "/memory", nil, []string{"Cookie", cookie, "Host", "rebound.example:" + port}, 403},
		{"another origin", "/projects/p/tasks/t", move, []string{"Cookie", cookie, "Origin", "http://127.0.0.1:1"}, 403},
		{"a hidden origin", "/projects/p/tasks/t", move, []string{"Cookie", cookie, "Origin", "null"}, 403},
		{"no origin", "/projects/p/tasks/t", move, []string{"Cookie", cookie}, 403},
		{"another site's script tag", "/memory", nil, []string{"Cookie", cookie, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "script"}, 403},
		{"localhost", "/memory", nil, []string{"Cookie", cookie, "Host", "localhost:" + port}, 200},
		{"an allowed host", "/memory", nil, []string{"Cookie", cookie, "Host", "Wall.example:" + port}, 200},
	} {
		status, body := stranger.send(c.path, c.form, c.headers...)
		equal(t, c.what, fmt.Sprint(status, strings.Contains(body, "private thought")), fmt.Sprint(c.want, c.want == 200))
	}
	for _, path := range []string{"/", "/memory", "/projects/p/tasks/t"} {
		equal(t, "the cookies for another port's "+path, len(s.client.Jar.Cookies(must(url.Parse("http://127.0.0.1:1"+path)))), 0)
		status, body := site{root: s.origin, client: http.DefaultClient}.send(path, nil, "Cookie", cookie)
		equal(t, "the cookie alone, at "+path, fmt.Sprint(status, strings.Contains(body, strings.TrimPrefix(s.root, s.origin))), "401 false")
	}
	status, _ := site{root: s.origin, client: http.DefaultClient}.send("/projects/p/tasks/t", move, "Cookie", cookie, "Origin", s.origin)
	equal(t, "an action with the cookie alone", status, http.StatusUnauthorized)
	contains(t, "a page by its token", site{root: s.origin, t: t, client: &http.Client{Jar: must(cookiejar.New(nil))}}.get("/memory?token="+token), "private thought")
	equal(t, "the task after them", m.task("t").Status, "pending")

	res := must(s.client.Get(s.URL))
	check(res.Body.Close())
	equal(t, "where the token leads", res.Request.URL.String(), s.root+"/")
	contains(t, "the policy", res.Header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "img-src 'self';", "frame-ancestors 'none'")
	_, page := s.send("/projects/p/tasks/t", move, "Origin", s.origin, "Sec-Fetch-Mode", "navigate", "Referer", s.root+"/projects")
	contains(t, "the page after a plain form", page, "<h1>Projects</h1>")
	equal(t, "the task after that", m.task("t").Status, "completed")
	status, refusal := s.send("/projects/p/tasks/t", s.formOn("/projects/p", "/projects/p/tasks/t", "status", "flying"), "Origin", s.origin)
	contains(t, "a bad status", fmt.Sprint(status, refusal), "400", "in-progress")
	contains(t, "its port, taken", m.failure("dashboard", "--port", port).Message, "choose another")

	stream := must(s.client.Get(s.root + "/live"))
	defer stream.Body.Close()
	must(bufio.NewReader(stream.Body).ReadString('\n'))
	signal(s.process.Process.Pid, syscall.SIGINT)
	equal(t, "its end, with a page open", s.process.Wait(), nil)
}

func TestEmptyPagesSayHowToStart(t *testing.T) {
	t.Parallel()
	s := initialised(t).dashboard()
	for path, command := range map[string]string{
		"/": "task next", "/projects": "project create", "/contracts": "contract create", "/threads": "send", "/artifacts": "artifact create", "/memory": "memory log",
		"/reputation": "reputation signal", "/experiences": "wap run", "/experiments": "experiment society create", "/swarm": "swarm create", "/conflicts": "conflicts", "/search?q=x": "search",
	} {
		contains(t, path, s.get(path), "<code>awp "+command)
	}
	for _, path := range []string{"/nowhere", "/projects/p", "/artifacts/a", "/journal/ffff0000", "/at/zz/", "/threads/t", "/experiments/a/b"} {
		status, _ := s.send(path, nil)
		equal(t, path, status, http.StatusNotFound)
	}
}

// walk follows a list's pages, and returns what a pattern finds on them, and how many there are.
func (s site) walk(path, pattern string) (found []string, pages int) {
	for next := regexp.MustCompile(`href="([^"]+)" rel="next"`); ; {
		page := s.get(path)
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
			found = append(found, match[1])
		}
		link := next.FindStringSubmatch(page)
		if pages++; link == nil {
			return slices.Sorted(slices.Values(found)), pages
		}
		path = html.UnescapeString(link[1])
	}
}

func TestDashboardListsComeInPages(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks()
	s := m.dashboard()
	var all []string
	for n := range 60 {
		slug := fmt.Sprintf("n%02d", n)
		all = append(all, slug)
		m.save("artifacts/"+slug+".md", "---\ntype: knowledge-artifact\n---\nA common word.\n")
		m.save("projects/p/tasks/"+slug+".md", "---\ntype: task\nstatus: pending\n---\n")
		must(m.handle().LogMemory(t.Context(), workspace.LogRequest{Content: "entry-" + slug}))
	}
	m.awp("sync")
	m.awp("memory", "log", "The last.")
	s.awaitText("/memory", "The last.", true)
	for path, c := range map[string]struct {
		pattern string
		pages   int
	}{
		"/artifacts": {`href="artifacts/(\w+)"`, 3}, "/projects/p": {`id="task:p/(\w+)"`, 6}, "/memory": {`entry-(\w+)`, 2}, "/search?q=common": {`href="/artifacts/(\w+)\?`, 3},
		"/journal?kind=memory": {`entry-(\w+)`, 2}, "/journal?path=artifacts": {`artifacts/(n\d+)\.md`, 2},
	} {
		found, pages := s.walk(path, c.pattern)
		equal(t, path, found, all)
		equal(t, "the pages of "+path, pages, c.pages)
	}
	one, _ := s.walk("/journal?path=artifacts/n07.md", `artifacts/(n\d+)\.md</bdi>`)
	equal(t, "one file's events", one, []string{"n07"})
	contains(t, "past the last page", s.get("/artifacts?page=99999999999999999"), "51–60 of 60")
}

func TestTheDashboardFollowsEveryKindOfChange(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("agent", "add", "Other")
	m.awp("memory", "log", "Only the founder's.")
	m.awp("memory", "log", "Only the other's.", "--as", "other")
	s, others := m.dashboard(), m.dashboard("--as", "other")
	whose := func(s site) []string { found, _ := s.walk("/memory", `Only the (\w+)`); return found }
	equal(t, "whose memory each shows", [][]string{whose(s), whose(others)}, [][]string{{"founder"}, {"other"}})

	past := "/at/" + ask[workspace.ArtifactResult](m, "artifact", "create", "key", "--title", "Holds "+leak).Event.Short()
	m.save("artifacts/key.md", m.read("artifacts/key.md")+"Typed by hand.\n")
	s.awaitText("/artifacts/key", "Typed by hand.", true)
	then := s.get(past + "/artifacts/key")
	equal(t, "the secret and the later line, in the past", []bool{strings.Contains(then, leak), strings.Contains(then, "Typed by hand")}, []bool{true, false})
	contains(t, "the start of the journal", s.get("/travel?number=1"), "As of", "founded")

	m.awp("redact", "--text", leak, "--yes")
	for _, path := range []string{"/artifacts", past + "/artifacts/key", "/search?q=holds", "/journal"} {
		s.awaitText(path, leak, false)
		s.get(path)
	}

	m.awp("down")
	s.awaitText("/artifacts", "No daemon", true)
	m.awp("rm", "artifacts/key.md")
	m.awp("up")
	s.awaitText("/artifacts", "No knowledge", true)
	m.awp("artifact", "create", "brief")
	s.awaitText("/search?q=brief", "1 found", true)
	m.awp("rm", "artifacts/brief.md")
	s.awaitText("/search?q=brief", "0 found", true)
}

func TestAPlainFormIsToldOfWarningsAndRefusals(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("held", "free")
	m.awp("agent", "add", "Other")
	m.claim("held", "--as", "other")
	m.save("projects/p/tasks/Upper.md", "---\ntype: task\n---\n")
	m.save("projects/ghost/tasks/lost.md", "---\ntype: task\n---\n")
	s := m.dashboard()
	move := func(task, status string, more ...string) string {
		action := "/projects/p/tasks/" + task
		form := s.formOn("/projects/p", action, append(more, "status", status)...)
		code, body := s.send(action, form, "Origin", s.origin, "Referer", s.root+"/projects/p", "Sec-Fetch-Mode", "navigate")
		return fmt.Sprint(code, body)
	}
	contains(t, "a move", move("free", "completed"), "200<!doctype", `data-column="completed"`)
	contains(t, "a move of another's", move("held", "review"), "200<!doctype", "Other holds", `name="confirmed"`)
	equal(t, "the task, before the answer", m.task("held").Status, "in-progress")
	contains(t, "that move, confirmed", move("held", "review", "confirmed", "yes"), "200<!doctype", "Warning: the task is held")
	contains(t, "a refusal", move("free", "odd"), "400<!doctype")
	s.awaitText("/", "1<small> / 3</small>", true)
	contains(t, "its events", s.get("/journal?path=projects/p/tasks/upper.md"), "added projects/p/tasks/Upper.md")
}
