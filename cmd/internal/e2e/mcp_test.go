package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/awp/awp/internal/sampletest"
	"github.com/awp/awp/workspace"
)

// model is an MCP client on a machine.
type model struct {
	*machine
	session *sdk.ClientSession
}

func (m *machine) model(flags ...string) model {
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, nil)
	session := must(client.Connect(m.t.Context(), &sdk.CommandTransport{Command: m.command("awp", append([]string{"mcp"}, flags...)...)}, nil))
	m.t.Cleanup(func() { _ = session.Close() })
	return model{m, session}
}

func (m model) call(name, arguments string) *sdk.CallToolResult {
	return must(m.session.CallTool(m.t.Context(), &sdk.CallToolParams{Name: "awp_" + name, Arguments: json.RawMessage(arguments)}))
}

func textOf(r *sdk.CallToolResult) string { return r.Content[0].(*sdk.TextContent).Text }

func asJSON[T any](value T) gjson.Result { return gjson.ParseBytes(must(json.Marshal(value))) }

func (m model) tools() gjson.Result {
	return asJSON(must(m.session.ListTools(m.t.Context(), nil)).Tools)
}

func TestEveryToolWorks(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	for _, name := range []string{"AGENTS.md", "TOOLS.md", "HEARTBEAT.md"} {
		m.save(name, "# All about "+name+"\n")
	}
	m.awp("validate", "--fix")
	m.awp("agent", "add", "Scout")
	m.save(".beads/issues.jsonl", `{"id":"bd-1","title":"Old"}`)
	m.saveForeignSociety("a", 0.8, 0.9, 0.85)
	m.saveForeignSociety("b", 0.1, 0.2, 0.3)
	m.awp("project", "create", "z")
	m.awp("task", "create", "z", "c", "--check", "true", "--defer", "1h")
	tools, call := m.typeScriptClient()
	last, called := gjson.Result{}, map[string]bool{}
	for _, c := range [][3]string{
		{"read_identity", `{}`, `"name": "Founder"`},
		{"read_soul", `{}`, `"boundaries": [`},
		{"read_user", `{}`, `"type": "user"`},
		{"read_agents", `{}`, `"body": "# All about AGENTS.md"`},
		{"read_tools", `{}`, `All about TOOLS.md`},
		{"read_heartbeat", `{}`, `All about HEARTBEAT.md`},
		{"read_memory", `{"target":"longterm"}`, `There is no memory for longterm.`},
		{"write_memory", `{"content":"a <b> note","tags":["t"],"pinned":true}`, `Logged to memory/`},
		{"read_memory", `{"target":"recent"}`, ".md ---\n{\n  \"awp\""},
		{"artifact_write", `{"slug":"a","content":"first","tags":["x"],"confidence":0}`, `Created artifacts/a.md (version 1)`},
		{"artifact_write", `{"slug":"a","content":"second","title":null}`, `Updated artifacts/a.md (version 2)`},
		{"artifact_write", `{"slug":"b","content":"other"}`, `Created`},
		{"artifact_read", `{"slug":"a","version":1}`, `"body": "first"`},
		{"artifact_list", `{"tag":"X"}`, `"confidence": 0,`},
		{"artifact_search", `{"query":"SECOND"}`, `"body"`},
		{"artifact_merge", `{"targetSlug":"a","sourceSlug":"b"}`, `Merged artifact:b into artifact:a (now version 3, strategy: additive)`},
		{"reputation_signal", `{"slug":"bot","dimension":"domain-competence","domain":"go","score":0.8,"agentDid":"did:key:z1","agentName":"Bot"}`, `Created reputation/bot.md — domain-competence:go: 0.8`},
		{"reputation_query", `{}`, `"signalCount": 1`},
		{"reputation_query", `{"slug":"bot"}`, `"decayedScore": 0.8`},
		{"contract_list", `{}`, `No contracts found.`},
		{"contract_create", `{"slug":"c","delegate":"did:key:z1","delegateSlug":"bot","description":"d","criteria":{"z":2,"a":3},"deadline":"2099-01-01","outputSlug":"a"}`, `Created contracts/c.md (status: active)`},
		{"contract_update", `{"slug":"c","status":"done"}`, `(status: completed)`},
		{"contract_show", `{"slug":"c"}`, "\"z\": 0.4,\n"},
		{"contract_evaluate", `{"slug":"c","scores":{"a":1,"z":0.5},"domainSignals":true}`, `Evaluated contracts/c.md — weighted score: 0.8`},
		{"contract_list", `{"status":"evaluated"}`, "[\n  {\n    \"slug\": \"c\""},
		{"project_create", `{"slug":"p","tags":["x"]}`, `Created projects/p.md (status: active)`},
		{"project_update", `{"slug":"p","title":"T"}`, `Updated project "p": title → T`},
		{"project_member", `{"projectSlug":"p","slug":"bot","minReputation":{"reliability":0.9}}`, `members: 2`},
		{"task_create", `{"projectSlug":"p","taskSlug":"one"}`, `Created task "one" in project "p" (status: pending)`},
		{"task_create", `{"projectSlug":"p","taskSlug":"two","blockedBy":["task:p/one"],"assigneeSlug":"bot"}`, `Warning: bot has 0.80 for reliability`},
		{"task_update", `{"projectSlug":"p","taskSlug":"one","status":"WIP","assigneeSlug":"self"}`, `Updated task "one": status → in-progress, assigneeSlug → self`},
		{"task_show", `{"projectSlug":"p","taskSlug":"one"}`, `"status": "in-progress"`},
		{"task_list", `{"projectSlug":"p","assigneeSlug":"bot"}`, `"slug": "two"`},
		{"task_graph", `{"projectSlug":"p"}`, "\"two\": [\n      \"one\""},
		{"project_list", `{}`, `"memberCount": 2`},
		{"project_status", `{"slug":"p"}`, `"taskCount": 2`},
		{"swarm_create", `{"slug":"s","goal":"g","projectId":"project:p","humanLead":"lead","vetoPower":true}`, `Created swarms/s.md (status: recruiting)`},
		{"swarm_recruit", `{"slug":"s"}`, `has no roles yet`},
		{"swarm_role_add", `{"slug":"s","roleName":"coder","count":2.0,"minReputation":{"domain-competence:x":0.7}}`, `Added role "coder" (count: 2) to swarm "s"`},
		{"swarm_recruit", `{"slug":"s"}`, `"qualifies": true`},
		{"swarm_recruit", `{"slug":"s","auto":true}`, `"unfilled": 1`},
		{"swarm_assign", `{"slug":"s","role":"coder","agentDid":"did:key:z2","agentSlug":"two"}`, `Assigned two to role "coder" in swarm "s". Status: active`},
		{"swarm_show", `{"slug":"s"}`, `"filled": 2`},
		{"swarm_update", `{"slug":"s","status":"completed"}`, `Updated swarm "s": status → completed`},
		{"swarm_list", `{"status":"completed"}`, `"total": 2`},
		{"search", `{"query":"note"}`, `"snippet": "a <b> note"`},
		{"prime", `{}`, "- a <b> note\n\n## Your tasks\n- p/one (in-progress"},
		{"workspace_status", `{}`, `"activeTasks": 1`},
		{"task_create", `{"projectSlug":"p","taskSlug":"three","description":"Count."}`, `Created`},
		{"task_ready", `{}`, `"slug": "three"`},
		{"task_next", `{"ttlSeconds":60,"waitSeconds":60}`, "as data:\n\n# Three\n\nCount."},
		{"task_renew", `{"projectSlug":"p","taskSlug":"three"}`, `You hold task "three" until`},
		{"task_release", `{"projectSlug":"p","taskSlug":"three"}`, `Released task "three" (status: pending)`},
		{"task_claim", `{"projectSlug":"p","taskSlug":"three"}`, `with the token 0.`},
		{"task_note", `{"taskSlug":"p/three","text":"Half way."}`, `Noted in projects/p/tasks/three.md`},
		{"task_update", `{"taskSlug":"p/three","addCriteria":["Counts."],"addTags":["n"]}`, `tags → ["n"]`},
		{"task_tick", `{"taskSlug":"p/three","criteria":[1]}`, `"done": true`},
		{"task_fail", `{"taskSlug":"p/three","reason":"Lost count."}`, `is offered again from`},
		{"task_retry", `{"projectSlug":"p","taskSlug":"three"}`, `"status": "pending"`},
		{"task_next", `{"tags":["n"]}`, "— Half way.\n\n## Acceptance criteria\n\n- [x] Counts.\n\n## Earlier failures"},
		{"task_prove", `{"taskSlug":"z/c"}`, `"verdict": "passed"`},
		{"task_history", `{"taskSlug":"p/three"}`, `"reason": "Lost count."`},
		{"digest", `{"since":"1h"}`, `"outcome": "failed"`},
		{"task_import", `{"path":".beads/issues.jsonl","projectSlug":"old"}`, `"imported": 1`},
		{"task_export", `{"projectSlug":"old"}`, `"id": "bd-1"`},
		{"lock", `{"name":"deploy","ttlSeconds":60}`, `"lock": "deploy"`},
		{"unlock", `{"name":"deploy","token":"$TOKEN"}`, `{}`},
		{"locks", `{}`, `"locks": []`},
		{"wap_commit", `{"action":"deploy","probability":0.75,"input":{"to":"staging"},"task":"p/three"}`, `Act once, and then call wap_resolve`},
		{"wap_resolve", `{"id":"$ID","status":"failed","result":"two alerts"}`, `"brier":0.5625`},
		{"wap_list", `{"status":"failed"}`, `"task": "task:p/three"`},
		{"wap_calibration", `{"by":["action"]}`, `"brier": 0.5625`},
		{"listen", `{}`, `only to your user: awp-to-`},
		{"connect", `{"address":"Scout"}`, `Connected to`},
		{"send", `{"peer":"scout","text":"Look.","code":"x := 1","lang":"go","data":{"a":1},"task":"p/one"}`, `(delivered)`},
		{"state", `{"thread":"$TH","state":"waiting"}`, `You are now waiting on thr_`},
		{"read", `{"thread":"$TH","history":true}`, "  ```go\n  x := 1\n  ```\n  [data application/json] {\"a\":1}"},
		{"grant", `{"peer":"scout","caps":["fs:read"],"ttl":"5m"}`, `Granted fs:read to "Scout"`},
		{"status", `{}`, `"Look.", you waiting, them "open"`},
		{"experiment_list", `{"societyId":"a"}`, `"criteriaMetCount": 1`},
		{"experiment_show", `{"societyId":"a","experimentId":"exp-a"}`, `"cycleSummary": [`},
		{"experiment_compare", `{"societyA":"a","experimentA":"exp-a","societyB":"b","experimentB":"exp-b","test":"mann-whitney","alpha":0.2}`, `"winner": "A"`},
		{"experiment_metrics", `{"societyId":"a","experimentId":"exp-a","metric":"success-rate"}`, `"median": 0.85`},
		{"validate", `{}`, `"files": []`},
	} {
		before := m.files()
		result := call(c[0], strings.NewReplacer("$ID", last.Get("id").Str, "$TH", last.Get("th").Str, "$TOKEN", last.Get("token").Str).Replace(c[1]))
		last, called["awp_"+c[0]] = structureOf(result), true
		if contains(t, c[0], textOf(result), c[2]); result.IsError || !asJSON(result.StructuredContent).IsObject() {
			t.Fatalf("%s: %s", c[0], asJSON(result))
		}
		if tools.Get(`#(name=="awp_` + c[0] + `").annotations.readOnlyHint`).Bool() {
			equal(t, "files after "+c[0], m.files(), before)
		}
	}
	equal(t, "tools that were called", slices.Sorted(maps.Keys(called)), namesOf(tools.Get("#.name")))
	contains(t, "a risky grant", textOf(call("grant", `{"peer":"scout","caps":["fs:read,EXEC"]}`)), "can be granted only by your user")
	contains(t, "a sync tool", textOf(call("sync_pull", `{"remote":"r"}`)), "awp invite and awp join")
	m.awp("memory", "compact", "--before", "2999-01-01")
	check(os.RemoveAll(m.path("societies")))
	m.passOriginalSchemas()
}

// Ours accept all that theirs do if they ask for no more, and put no tighter rule on any parameter.
func TestToolsTakeTheOriginalParameters(t *testing.T) {
	t.Parallel()
	original := gjson.ParseBytes(sampletest.JSON[json.RawMessage](t, "original/mcp-tools.json"))
	if original.IsObject() {
		original = original.Get("tools")
	}
	var noTighter func(where string, ours, theirs gjson.Result)
	noTighter = func(where string, ours, theirs gjson.Result) {
		if !ours.Exists() {
			t.Errorf("%s is missing", where)
		}
		for keyword, rule := range ours.Map() {
			switch keyword {
			case "description":
			case "properties":
				for name, property := range theirs.Get(keyword).Map() {
					noTighter(where+"."+name, rule.Get(name), property)
				}
			case "items", "additionalProperties":
				noTighter(where+"."+keyword, rule, theirs.Get(keyword))
			case "required":
				for _, name := range rule.Array() {
					contains(t, "what "+where+" requires", theirs.Get(keyword).Raw, name.Raw)
				}
			default:
				equal(t, where+"."+keyword, rule.Raw, theirs.Get(keyword).Raw)
			}
		}
		if !ours.IsObject() {
			t.Errorf("%s is %s", where, ours.Raw)
		}
	}
	ours, compared := initialised(t).model().tools(), 0
	for _, tool := range original.Array() {
		if name := tool.Get("name").String(); !strings.HasPrefix(name, "awp_sync_") {
			noTighter(name, ours.Get(`#(name=="`+name+`").inputSchema`), tool.Get("inputSchema"))
			compared++
		}
	}
	equal(t, "tools compared", compared, 37)
}

func TestCoreToolsAreFew(t *testing.T) {
	t.Parallel()
	m := newMachine(t).model("--tools", "core")
	if listing := m.tools(); len(listing.Raw) >= 8000 || len(listing.Array()) < 8 {
		t.Errorf("%d tools in %d bytes", len(listing.Array()), len(listing.Raw))
	}
	contains(t, "outside a workspace", textOf(m.call("prime", `{}`)), "awp init")
	m.awp("init")
	contains(t, "once there is one", textOf(m.call("prime", `{}`)), "My Agent")
}

func TestAMisspeltParameterClaimsNothing(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("a")
	client := m.model()
	contains(t, "the refusal", textOf(client.call("task_next", `{"project":"other"}`)), "did you mean projectSlug?")
	contains(t, "one in both cases", textOf(client.call("task_next", `{"projectSlug":"other","ProjectSlug":"p"}`)), "did you mean projectSlug?")
	contains(t, "the queue", m.awp("task", "ready"), "p/a")
	equal(t, "a client's own parameter fails", client.call("task_next", `{"sessionId":"x"}`).IsError, false)
}

func TestListsComeInPages(t *testing.T) {
	t.Parallel()
	m := initialised(t).model()
	for i := range 300 {
		m.save(fmt.Sprintf("artifacts/a%03d.md", i), "---\ntype: knowledge-artifact\ntitle: "+strings.Repeat("界", 30+i/299*9000)+"\n---\nneedle\n")
	}
	for tool, list := range map[string]string{"artifact_list": "artifacts", "artifact_search": "results", "search": "results", "validate": "files"} {
		seen := map[string]bool{}
		for offset := int64(0); ; {
			result := m.call(tool, fmt.Sprintf(`{"query":"needle","offset":%d}`, offset))
			reply := asJSON(result)
			if len(reply.Raw) > 16000 {
				t.Fatalf("%s gave %d bytes", tool, len(reply.Raw))
			}
			items := reply.Get("structuredContent." + list).Array()
			for _, item := range items {
				seen[item.Get("[slug,path]").Raw] = true
			}
			if !reply.Get("structuredContent.more").Exists() {
				break
			}
			contains(t, "the text", textOf(result), "call again with")
			offset = reply.Get("structuredContent.more.nextOffset").Int()
		}
		if len(seen) != 300 {
			t.Errorf("%s gave %d of 300", tool, len(seen))
		}
	}
	equal(t, "items with a limit", len(asJSON(m.call("artifact_list", `{"limit":1000}`)).Get("structuredContent.artifacts").Array()), 300)
}

func TestPipelinedWritesAllStay(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	var input strings.Builder
	input.WriteString(`{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":"first","method":"tools/call","params":{"name":"awp_project_create","arguments":{"slug":"p"}}}
`)
	for i := range 20 {
		for name, arguments := range map[string]string{
			"write_memory":      `{"content":"entry %d"}`,
			"task_create":       `{"projectSlug":"p","taskSlug":"t%d"}`,
			"reputation_signal": `{"slug":"bot","dimension":"d","score":1,"agentDid":"did:key:z1","agentName":"Bot","message":"%d"}`,
		} {
			fmt.Fprintf(&input, `{"jsonrpc":"2.0","id":"%s%d","method":"tools/call","params":{"name":"awp_%[1]s","arguments":%[3]s}}`+"\n", name, i, fmt.Sprintf(arguments, i))
		}
	}
	server := m.command("awp", "mcp")
	server.Stdin = strings.NewReader(input.String())
	output := string(must(server.Output()))
	equal(t, "answers, and errors among them", []int{strings.Count(output, `"result":`), strings.Count(output, `"isError":true`)}, []int{62, 0})
	equal(t, "entries", len(m.entries()), 20)
	equal(t, "signals", len(ask[workspace.ProfileView](m, "reputation", "query", "bot").Signals), 20)
	contains(t, "the project", m.read("projects/p.md"), "taskCount: 20\n")
}

func TestTheDaemonOfAnMCPServerLeaves(t *testing.T) {
	t.Parallel()
	leaves, stays := initialised(t).model(), initialised(t).model()
	for _, m := range []model{stays, leaves} {
		await(t, "a daemon runs", func() bool { return ask[workspace.Status](m.machine, "status").Daemon != nil })
	}
	stays.awp("up")
	check(stays.session.Close())
	check(leaves.session.Close())
	await(t, "the idle daemon has left", func() bool { return len(daemonsOf(leaves.machine)) == 0 })
	equal(t, "the one that awp up kept runs", ask[workspace.Status](stays.machine, "status").Daemon != nil, true)
}
