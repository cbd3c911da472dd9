package e2e

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/awp/awp/cmd/internal/mcp"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

// tour calls every route. $NAME is that member of the last result which had one.
const tour = `
task_list {}
prime {}
read_identity {}
read_soul {}
read_user {}
read_agents {}
read_tools {}
read_heartbeat {}
write_memory {"content":"A plan of mine."}
write_memory {"content":"A plan of ours.","shared":true}
read_memory {}
search {"query":"plan"}
artifact_write {"slug":"a","content":"One plan."}
artifact_write {"slug":"b","content":"Two."}
artifact_merge {"targetSlug":"a","sourceSlug":"b"}
artifact_read {"slug":"a"}
artifact_list {}
artifact_search {"query":"plan"}
reputation_signal {"slug":"carol","agentDid":"$carol","agentName":"Carol","dimension":"reliability","score":0.9}
reputation_query {"slug":"carol"}
reputation_query {}
contract_create {"slug":"c","delegate":"$carol","delegateSlug":"carol","description":"Write it.","criteria":{"quality":1}}
contract_update {"slug":"c","status":"completed"}
contract_evaluate {"slug":"c","scores":{"quality":0.8}}
contract_list {}
contract_show {"slug":"c"}
project_create {"slug":"p"}
project_update {"slug":"p","title":"Plan"}
project_member {"projectSlug":"p","slug":"carol","did":"$carol","role":"worker"}
task_create {"projectSlug":"p","taskSlug":"one","criteria":["It works."]}
task_ready {}
task_next {}
task_renew {"projectSlug":"p","taskSlug":"one","token":"$token"}
task_note {"projectSlug":"p","taskSlug":"one","text":"Half done."}
task_tick {"projectSlug":"p","taskSlug":"one","criteria":[1]}
task_release {"projectSlug":"p","taskSlug":"one","token":"$token"}
task_claim {"projectSlug":"p","taskSlug":"one"}
task_fail {"projectSlug":"p","taskSlug":"one","token":"$token","reason":"No luck."}
task_retry {"projectSlug":"p","taskSlug":"one"}
task_update {"projectSlug":"p","taskSlug":"one","status":"completed"}
task_show {"projectSlug":"p","taskSlug":"one"}
task_history {"projectSlug":"p","taskSlug":"one"}
task_list {}
task_graph {"projectSlug":"p"}
task_export {"projectSlug":"p"}
project_list {}
project_status {"slug":"p"}
lock {"name":"deploy"}
locks {}
unlock {"name":"deploy","token":"$token"}
swarm_create {"slug":"s","name":"S","goal":"Go."}
swarm_update {"slug":"s","goal":"Go on."}
swarm_role_add {"slug":"s","roleName":"r","count":2}
swarm_recruit {"slug":"s"}
swarm_assign {"slug":"s","role":"r","agentSlug":"carol"}
swarm_list {}
swarm_show {"slug":"s"}
wap_commit {"action":"try","probability":0.5}
wap_resolve {"id":"$id","status":"succeeded"}
wap_list {}
wap_calibration {}
send {"peer":"Carol","text":"Hello."}
state {"thread":"$thread","state":"waiting"}
read {"history":true}
status {}
digest {}
workspace_status {}`

func (m *machine) takeTour(carol string, visit func(step int, tool, arguments string) gjson.Result) {
	known := map[string]string{"carol": carol}
	for step, line := range strings.Split(strings.TrimSpace(tour), "\n") {
		tool, arguments, _ := strings.Cut(os.Expand(line, func(name string) string { return known[name] }), " ")
		for name, value := range visit(step, tool, arguments).Map() {
			known[name] = value.String()
		}
	}
}

func (m *machine) eventCount() uint64 {
	return must(must(workspace.At(m.dir)).Status(m.t.Context())).Journal.Events
}

// withSecrets gives an agent something in each private place, all of which have a marker.
func (m *machine) withSecrets(agent, folder, marker string) {
	m.awp("memory", "log", "A plan: "+marker, "--pin", "--as", agent)
	m.awp("send", "Carol", "A plan: "+marker, "--as", agent)
	m.awp("wap", "run", "--as", agent, "--private", "--predict", "0.5", "--", "echo", marker)
	for _, name := range []string{"USER.md", "AGENTS.md", "TOOLS.md", "HEARTBEAT.md"} {
		m.save(folder+name, "# A plan\n\n"+marker+"\n")
	}
	m.save(folder+"memory/"+marker+".md", "A plan.\n")
	m.save(folder+"memory/"+marker+" (conflicted copy 2026-01-01).md", "A plan.\n")
}

func TestEveryRouteKeepsToItsToken(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("agent", "add", "Bob")
	carol := ask[workspace.Member](m, "agent", "add", "Carol").Agent.String()
	m.withSecrets("Founder", "", "zebrafounder")
	m.withSecrets("Bob", "agents/bob/", "zebrabob")
	founder := m.api()
	bob, readOnly := founder.as(m.token("--as", "Bob")), founder.as(m.token("--read-only"))
	m.awp("status")

	document := bob.send(http.MethodGet, "/v1/openapi.json", "")
	compiler := jsonschema.NewCompiler()
	check(compiler.AddResource("api.json", must(jsonschema.UnmarshalJSON(strings.NewReader(document.Raw)))))
	unvisited := document.Get("paths").Map()
	hides := func(what, text, marker string) {
		if strings.Contains(text, marker) {
			t.Errorf("%s shows another agent's: %s", what, text)
		}
	}
	m.takeTour(carol, func(step int, tool, arguments string) gjson.Result {
		route := document.Get("paths./v1/" + tool + ".post")
		delete(unvisited, "/v1/"+tool)
		for _, token := range []string{"", bob.token + "A"} {
			equal(t, tool+" without a valid token", bob.as(token).post(tool, arguments).refusal(), "Unauthorized: unauthorized")
			equal(t, tool+" through MCP without one", bob.as(token).mcp(tool, arguments).refusal(), "Unauthorized: unauthorized")
		}
		before, key := m.eventCount(), []string{"Idempotency-Key", fmt.Sprint(step)}
		if route.Get("tags.0").Str == "write" {
			equal(t, tool+", read-only", readOnly.post(tool, arguments).refusal(), "Forbidden: forbidden")
			equal(t, tool+" through MCP, read-only", readOnly.mcp(tool, arguments).refusal(), "Forbidden: forbidden")
		} else {
			hides(tool, readOnly.call(tool, arguments).Raw+readOnly.mcp(tool, arguments).Raw, "zebrabob")
			hides(tool+" through MCP", bob.mcp(tool, arguments).Raw, "zebrafounder")
		}
		if tool != "read" && tool != "status" && tool != "state" { // which follow a letter, whose receipt may be on its way
			equal(t, "the events after a read-only "+tool, m.eventCount(), before)
		}
		result := bob.call(tool, arguments, key...)
		hides(tool, result.Raw, "zebrafounder")
		if route.Get("tags.0").Str == "write" {
			equal(t, tool+" again", bob.call(tool, arguments, key...).Raw, result.Raw)
		}
		schema := must(compiler.Compile("api.json" + route.Get("responses.200.content.application/json.schema.$ref").Str))
		if err := schema.Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(result.Raw)))); err != nil {
			t.Errorf("%s does not answer as the document says: %v\n%s", tool, err, result.Raw)
		}
		return result
	})
	equal(t, "the other routes", slices.Sorted(maps.Keys(unvisited)), []string{"/v1/events"})
	for _, path := range []string{"/v1/events", "/v1/openapi.json", "/mcp", "/"} {
		equal(t, path, bob.as("").send(http.MethodGet, path, "").refusal(), "Unauthorized: unauthorized")
	}

	contains(t, "its own memory", bob.call("search", `{"query":"plan"}`).Raw+bob.call("workspace_status", "").Raw, "A plan: zebrabob", "zebrabob (conflicted")
	hides("a memory's path", founder.post("read_memory", `{"target":"../agents/bob/USER"}`).Raw+founder.post("read_memory", `{"target":"agents/bob/memory/zebrabob"}`).Get("files").Raw, "zebrabob")
	hides("the feed", fmt.Sprint(bob.feed("").through(lastCursor(m.watched("--as", "Bob")))), "zebrafounder")
	hides("the feed", fmt.Sprint(founder.feed("").through(lastCursor(m.watched()))), "zebrabob")
	contains(t, "its own feed", fmt.Sprint(m.watched()), "memory/zebrafounder.md")

	for _, tool := range []string{"task_import", "validate", "listen", "connect", "grant", "experiment_list", "invite", "redact"} {
		equal(t, tool, bob.post(tool, "{}").refusal(), "Not Found: not-found")
		equal(t, tool+" through MCP", bob.mcp(tool, "{}").Get("result.structuredContent.error.code").Str, "not-found")
	}
	address := ask[workspace.UpResult](m, "up", "--as", "Carol").Addresses[0]
	for _, arguments := range []string{
		`{"peer":"Carol","files":["` + m.path("USER.md") + `"]}`, `{"peer":"` + address + `","text":"Hello."}`,
		`{"peer":"Carol","data":{"cmd":["true"]},"data_mime":"application/vnd.awp.exec+json"}`,
	} {
		equal(t, arguments, bob.post("send", arguments).refusal(), "Forbidden: forbidden")
	}
	long := strings.Repeat("word ", 20_000) + "end"
	bob.call("send", `{"peer":"Founder","text":"`+long+`"}`)
	equal(t, "a long letter", founder.call("read", `{"peer":"Bob","wait_seconds":60}`).Get("events.0.msg.parts.0.text").Str == long, true)
	hides("status", readOnly.call("status", "").Raw, "awp-to-")
}

func TestATokenEnds(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("agent", "add", "Bob")
	c := m.api()
	brief, bob := c.as(m.token("--ttl", "1ms")), c.as(m.token("--as", "Bob", "--name", "ci"))
	equal(t, "an expired token", brief.post("prime", "").refusal(), "Unauthorized: unauthorized")
	listed := ask[workspace.TokensResult](m, "token", "list").Tokens
	equal(t, "the last token", []string{listed[2].Agent, listed[2].Name}, []string{"Bob", "ci"})
	check(fs.WalkDir(os.DirFS(m.dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if content, _ := fs.ReadFile(os.DirFS(m.dir), path); bytes.Contains(content, []byte(c.token)) || strings.Contains(path, c.token) {
			t.Errorf("%s has the token", path)
		}
		return err
	}))
	equal(t, "sharing it", c.post("write_memory", `{"shared":true,"content":"`+c.token+`"}`).refusal(), "Unprocessable Entity: secret")

	feed, bobs, waiting := c.feed("?after=now&kind=task"), bob.feed("?after=now&kind=task"), make(chan string)
	go func() { waiting <- c.post("task_next", `{"waitSeconds":600}`).refusal() }()
	m.awp("token", "revoke", listed[0].ID)
	equal(t, "a revoked token", c.post("prime", "").refusal(), "Unauthorized: unauthorized")
	equal(t, "its wait", <-waiting, "Unauthorized: unauthorized")
	contains(t, "its feed", feed.next()+"|"+feed.next()+"|", `"unauthorized"`, "||")
	equal(t, "revoking it again", m.failure("token", "revoke", c.token).Code, workspace.CodeNotFound)

	m.awp("member", "remove", "Bob")
	equal(t, "a removed agent's token", bob.post("task_list", "").refusal(), "Unauthorized: unauthorized")
	contains(t, "its feed", bobs.next(), `"unauthorized"`)
	equal(t, "the tokens that are left", len(ask[workspace.TokensResult](m, "token", "list").Tokens), 1)
}

func TestAKeyedWriteHappensOnce(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("agent", "add", "Bob")
	m.awp("up")
	c, key := m.api(), []string{"Idempotency-Key", "first"}
	answers := make([]string, 8)
	var all sync.WaitGroup
	for i := range answers {
		all.Go(func() { answers[i] = c.post("write_memory", `{"content":"Once.","tags":["a"]}`, key...).Raw })
	}
	all.Wait()
	signal(m.daemonPID(), syscall.SIGKILL)
	c = c.restart(m)
	answers = append(answers, c.call("write_memory", `{ "tags": ["a"], "content": "Once." }`, key...).Raw)
	equal(t, "different answers", len(slices.Compact(answers)), 1)
	equal(t, "the entries", len(m.watched("--kind", "memory")), 1)
	equal(t, "another body", c.post("write_memory", `{"content":"Twice."}`, key...).refusal(), "Unprocessable Entity: key-reused")
	equal(t, "another route", c.post("project_create", `{"slug":"p"}`, key...).refusal(), "Unprocessable Entity: key-reused")
	c.as(m.token("--as", "Bob")).call("project_create", `{"slug":"p"}`, key...)

	key[1] = "second"
	equal(t, "too early", c.post("task_next", "", key...).refusal(), "Conflict: none-ready")
	c.call("task_create", `{"projectSlug":"p","taskSlug":"t","description":"The word is swordfish."}`)
	contains(t, "a retry after a failure", c.call("task_next", "", key...).Raw, "swordfish")
	m.awp("redact", "--yes", "--text", "swordfish")
	equal(t, "a retry after a redaction", c.post("task_next", "", key...).refusal(), "Conflict: exists")
}

// The server may die when a write is durable, but its answer is not yet recorded.
func TestEveryWriteWhoseAnswerWasLostHappensOnce(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	carol := ask[workspace.Member](m, "agent", "add", "Carol").Agent.String()
	m.withSecrets("Founder", "", "zebra")
	m.awp("up")
	w, tools, errLost := must(workspace.At(m.dir)), mcp.NewRemote(""), errors.New("lost")
	own := func() (count int) {
		for page := range w.Watch(t.Context(), workspace.ChangesRequest{ChangeFilter: workspace.ChangeFilter{Agents: []string{"Founder"}}}) {
			if count += len(page.Changes); !page.More {
				break
			}
		}
		return count
	}
	m.takeTour(carol, func(step int, tool, arguments string) (result gjson.Result) {
		var seen []string
		for range 2 {
			_, err := table.Once(t.Context(), w, fmt.Sprint(step), nil, func(ctx context.Context) ([]byte, error) {
				answer, err := tools.Call(ctx, mcp.Caller{Workspace: *w}, tool, json.RawMessage(arguments))
				result = gjson.ParseBytes(answer)
				return nil, cmp.Or(err, errLost)
			})
			if !errors.Is(err, errLost) {
				t.Fatalf("%s, try %d: %v", tool, len(seen)+1, err)
			}
			seen = append(seen, fmt.Sprint(own(), " events ", result.Get("[id,event,token,thread,integrity]")))
		}
		equal(t, tool+" again", seen[1], seen[0])
		return result
	})
}

func TestTheAPIRefusesWhatIsPastItsLimits(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	c := m.api()
	for body, want := range map[string]string{
		`{"content":"` + strings.Repeat("a", 4<<20) + `"}`: "Request Entity Too Large: too-large",
		`{"content":`: "Bad Request: invalid", `["a"]`: "Bad Request: invalid", `{"contnet":"a"}`: "Bad Request: invalid",
		"{\"content\":\"\xff\"}": "Bad Request: invalid", "\ufeff" + `{"content":"a"}` + "\r\n": "OK: ",
		`{"content":"a","reasoning":"b"}`: "Bad Request: invalid",
	} {
		equal(t, body[:min(len(body), 20)], c.post("write_memory", body).refusal(), want)
	}
	equal(t, "a GET", c.send(http.MethodGet, "/v1/write_memory", "").refusal(), "Method Not Allowed: invalid")
	equal(t, "a misspelt filter", c.send(http.MethodGet, "/v1/events?kinds=task", "").refusal(), "Bad Request: invalid")
	equal(t, "an empty list", c.call("task_list", "").Get("tasks").Raw, "[]")

	var last eventStream
	for range 256 {
		last = c.feed("?after=now")
	}
	equal(t, "one feed more", c.send(http.MethodGet, "/v1/events", "").refusal(), "Too Many Requests: too-many")
	c.as(m.token()).feed("")
	check(last.Close())
	await(t, "a closed feed makes room", func() bool { return c.send(http.MethodGet, "/v1/events?after=x", "").status == http.StatusBadRequest })

	slow := m.api("--rate", "2")
	await(t, "the rate is limited", func() bool { return slow.send(http.MethodGet, "/", "").refusal() == "Too Many Requests: too-many" })
	slow.as(c.token).call("prime", "")
}

func TestTheAPIWantsTLSBeyondLoopback(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	for _, address := range []string{"0.0.0.0:0", ":0", "[::]:0"} {
		contains(t, address, m.failure("serve", "--listen", address).Message, "--tls-cert", "--behind-proxy")
	}
	lender := httptest.NewTLSServer(nil) // of a certificate, and a client that trusts it
	defer lender.Close()
	pair := lender.TLS.Certificates[0]
	both := filepath.Join(m.home, "tls.pem")
	check(os.WriteFile(both, slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})), 0o600))
	c := m.api("--tls-cert", both, "--tls-key", both)
	c.http = lender.Client()
	contains(t, "the URL and the answer", c.url+c.call("prime", "").Raw, "https://127.0.0.1:", "Founder")
}
