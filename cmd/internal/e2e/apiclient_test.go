package e2e

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/workspace"
)

// An apiClient calls awp serve with one token.
type apiClient struct {
	t          testing.TB
	url, token string
	process    *exec.Cmd
	http       *http.Client
}

func (m *machine) token(flags ...string) string {
	return strings.TrimSuffix(m.awp(append([]string{"token", "create"}, flags...)...), "\n")
}

// api starts a server, and returns a client with a token of the first agent's.
func (m *machine) api(flags ...string) apiClient {
	c := apiClient{t: m.t, token: m.token(), http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 512}}}
	c.process = m.command("awp", append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	out := must(c.process.StdoutPipe())
	check(c.process.Start())
	m.t.Cleanup(c.kill)
	c.url = strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n')))
	return c
}

func (c apiClient) kill() { _, _ = c.process.Process.Kill(), c.process.Wait() }

// restart kills the server, and starts another at its address.
func (c apiClient) restart(m *machine) apiClient {
	c.kill()
	return m.api("--listen", strings.TrimPrefix(c.url, "http://")).as(c.token)
}

func (c apiClient) as(token string) apiClient {
	c.token = token
	return c
}

// open takes headers as pairs of a name and a value.
func (c apiClient) open(method, path, body string, headers ...string) (*http.Response, error) {
	req := must(http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(body)))
	req.Header.Set("Content-Type", "application/json")
	if req.Header.Set("Accept", "application/json, text/event-stream"); c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	return c.http.Do(req)
}

type apiAnswer struct {
	status int
	gjson.Result
}

// refusal returns its status and its code.
func (a apiAnswer) refusal() string {
	return http.StatusText(a.status) + ": " + a.Get("error.code").Str
}

func (c apiClient) send(method, path, body string, headers ...string) apiAnswer {
	res := must(c.open(method, path, body, headers...))
	defer res.Body.Close()
	return apiAnswer{res.StatusCode, gjson.ParseBytes(must(io.ReadAll(res.Body)))}
}

func (c apiClient) post(tool, body string, headers ...string) apiAnswer {
	return c.send(http.MethodPost, "/v1/"+tool, body, headers...)
}

func (c apiClient) call(tool, body string, headers ...string) gjson.Result {
	c.t.Helper()
	a := c.post(tool, body, headers...)
	if a.status != http.StatusOK {
		c.t.Fatalf("%s %s: %d %s", tool, body, a.status, a.Raw)
	}
	return a.Result
}

func (c apiClient) mcp(tool, arguments string) apiAnswer {
	return c.send(http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"awp_`+tool+`","arguments":`+arguments+`}}`)
}

// An eventStream is an open feed.
type eventStream struct {
	t     testing.TB
	lines *bufio.Scanner
	io.Closer
}

func (c apiClient) feed(query string, headers ...string) eventStream {
	c.t.Helper()
	res := must(c.open(http.MethodGet, "/v1/events"+query, "", headers...))
	equal(c.t, "the feed", res.Status+" "+res.Header.Get("Content-Type"), "200 OK text/event-stream")
	return eventStream{c.t, bufio.NewScanner(res.Body), res.Body}
}

// next returns the data of an event, or "" at the end.
func (s eventStream) next() string {
	s.t.Helper()
	id := ""
	for s.lines.Scan() {
		if field, value, _ := strings.Cut(s.lines.Text(), ": "); field == "id" {
			id = value
		} else if cursor := gjson.Get(value, "cursor").Str; field == "data" && cursor != "" && cursor != id {
			s.t.Fatalf("%s has the id %q", value, id)
		} else if field == "data" {
			return value
		}
	}
	return ""
}

// through returns the changes up to the one with a cursor.
func (s eventStream) through(cursor string) (changes []workspace.Change) {
	s.t.Helper()
	for len(changes) == 0 || changes[len(changes)-1].Cursor < cursor {
		var c workspace.Change
		if data := s.next(); json.Unmarshal([]byte(data), &c) != nil || c.Cursor == "" {
			s.t.Fatalf("after %d changes the feed has %q", len(changes), data)
		}
		changes = append(changes, c)
	}
	return changes
}

// watched returns what awp watch has now.
func (m *machine) watched(flags ...string) (changes []workspace.Change) {
	m.t.Helper()
	for line := range strings.Lines(m.awp(append([]string{"watch", "--once", "--json"}, flags...)...)) {
		changes = append(changes, workspace.Change{})
		check(json.Unmarshal([]byte(line), &changes[len(changes)-1]))
	}
	return changes
}

func lastCursor(changes []workspace.Change) string { return changes[len(changes)-1].Cursor }
