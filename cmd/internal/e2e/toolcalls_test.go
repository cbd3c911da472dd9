package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

func structureOf(r *sdk.CallToolResult) gjson.Result { return asJSON(r.StructuredContent) }

func namesOf(list gjson.Result) (names []string) {
	for _, name := range list.Array() {
		names = append(names, name.Str)
	}
	return slices.Sorted(slices.Values(names))
}

func TestArgumentsWithOneMeaningAreTaken(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("a", "b", "c", "7").model()
	for _, c := range []struct{ tool, arguments, path, want string }{
		{"task_list", `{}`, "tasks.#", "4"},
		{"task_list", `{"limit":"3"}`, "tasks.#", "3"},
		{"task_list", `{"limit":3.0,"offset":" 2.0 "}`, "tasks.#", "2"},
		{"task_list", `{"limit":null,"offset":"","status":null}`, "tasks.#", "4"},
		{"task_list", `"{\"limit\":1}"`, "tasks.#", "1"},
		{"task_list", `{"whole":"true"}`, "tasks.#", "4"},
		{"task_update", `{"projectSlug":"p","taskSlug":"a","blockedBy":"null"}`, "blockedBy.#", "0"},
		{"task_show", `{"project_slug":"p","task_slug":7}`, "slug", "7"},
		{"artifact_write", `{"slug":"x","content":"[1]","tags":"[\"a\",\"b\"]","confidence":"0.5"}`, "version", "1"},
		{"artifact_list", `{}`, "artifacts.0.[tags,confidence]", `[["a","b"],0.5]`},
		{"artifact_read", `{"slug":"x","version":"1"}`, "body", "[1]"},
		{"write_memory", `{"content":"keep this","tags":"one","pinned":"True"}`, "error", ""},
		{"read_memory", `{}`, "files.0.frontmatter.entries.0.[tags,pinned]", `[["one"],true]`},
	} {
		result := m.call(c.tool, c.arguments)
		if got := structureOf(result).Get(c.path).String(); result.IsError || got != c.want {
			t.Errorf("%s %s: %s is %s, and not %s:\n%s", c.tool, c.arguments, c.path, got, c.want, structureOf(result))
		}
	}
	id := structureOf(m.call("wap_commit", `{"action":"a","expect":"it rains","probability":0.75}`)).Get("id").Str
	contains(t, "an observation", textOf(m.call("wap_resolve", `{"id":"`+id+`","status":"failed","observed":"true"}`)), `"brier":0.0625`)
	before := m.files()
	for _, c := range [][3]string{
		{"task_list", `{"limit":"3.5"}`, "limit"},
		{"task_list", `{"limit":"three"}`, "limit"},
		{"task_list", `{"limit":-1}`, "limit"},
		{"write_memory", `{"content":"x","tags":"a,b"}`, "tags"},
		{"write_memory", `{"content":"x","tags":"[\"a\""}`, "tags"},
		{"write_memory", `{"content":"x","pinned":"maybe"}`, "pinned"},
		{"write_memory", `{"content":["x","y"]}`, "content"},
	} {
		result := m.call(c[0], c[1])
		equal(t, c[1], structureOf(result).Get("error.code").Str, "invalid")
		contains(t, "the refusal of "+c[1], textOf(result), c[2])
	}
	equal(t, "files after the refusals", m.files(), before)
}

// Claude Code shows the model nothing else.
func TestTheStructureSaysAllThatTheTextDoes(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("a", "b").model()
	m.awp("task", "create", "p", "late", "--blocked-by", "a")
	contains(t, "a warning", structureOf(m.call("task_claim", `{"projectSlug":"p","taskSlug":"late"}`)).Raw, "waits for")
	contains(t, "a notice", structureOf(m.call("task_list", `{"sessionId":"x"}`)).Raw, "sessionId", "was not used")
	contains(t, "how to page", structureOf(m.call("task_list", `{"limit":1}`)).Raw, "call again with offset 1")
}

func TestEveryReplyIsBoundedAndCanBeResumed(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks()
	var lines strings.Builder
	for i := range 6000 {
		fmt.Fprintf(&lines, "\"Zeile\" <%d> 界\n", i)
	}
	long := lines.String() + "The end."
	for _, name := range []string{"TOOLS.md", "MEMORY.md", "long.txt"} {
		m.save(name, long)
	}
	m.awp("artifact", "create", "long", "--file", "long.txt")
	m.awp("task", "create", "p", "long")
	m.save("projects/p/tasks/long.md", m.read("projects/p/tasks/long.md")+long)
	client := m.model()
	bounded := func(tool, arguments string) gjson.Result {
		reply := asJSON(client.call(tool, arguments))
		if len(reply.Raw) > 40_000 {
			t.Fatalf("%s %.80s gave %d bytes", tool, arguments, len(reply.Raw))
		}
		return reply.Get("structuredContent")
	}
	for tool, c := range map[string]struct{ arguments, path string }{
		"artifact_read": {`"slug":"long"`, "body"},
		"read_tools":    {`"whole":false`, "body"},
		"read_memory":   {`"target":"longterm"`, "files.0.body"},
		"task_show":     {`"projectSlug":"p","taskSlug":"long"`, "body"},
	} {
		var text strings.Builder
		for resume, goesOn := int64(0), true; goesOn; goesOn = resume > 0 {
			part := bounded(tool, fmt.Sprintf(`{%s,"resume":%d}`, c.arguments, resume))
			contains(t, tool+"'s hint", part.Get("cut.hint").Str, "part")
			text.WriteString(part.Get(c.path).Str)
			resume = part.Get("cut.resume").Int()
		}
		equal(t, "the parts of "+tool+" are the whole", strings.HasSuffix(strings.TrimSpace(text.String()), long), true)
	}
	equal(t, "a program's read", structureOf(client.call("artifact_read", `{"slug":"long","whole":true}`)).Get("body").Str, long)
	contains(t, "a long claim", bounded("task_next", `{}`).Raw, `"token"`, "Do not call again")
	contains(t, "a long error", bounded("artifact_read", asJSON(map[string]string{"slug": long}).Raw).Raw, "error")
	m.awp("task", "create", "p", "titled", "--title", strings.Repeat("界<", 25_000))
	for _, tool := range []string{"prime", "task_list", "task_ready", "workspace_status", "artifact_list", "validate"} {
		equal(t, tool+" fails", bounded(tool, `{}`).Get("error").Exists(), false)
	}
	client = m.model("--tools", "daily")
	contains(t, "a model's limit", bounded("task_list", `{"limit":2}`).Raw, "call again with offset 1")
	contains(t, "a long item", bounded("task_list", `{"limit":2,"offset":1}`).Raw, "call again with resume")
	equal(t, "a limit that fits", bounded("search", `{"query":"Zeile","limit":1}`).Get("results.#").Int(), 1)
}

func TestReadingLettersMarksOnlyThoseThatFit(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("agent", "add", "Other")
	markup := strings.Repeat("<td>\"a\"</td><td>b</td>\n", 160)
	for i := range 4 {
		m.send("founder", "--as", "other", fmt.Sprint(markup, "end of ", i))
	}
	long := m.send("founder", "--as", "other", strings.Repeat(markup, 8)+"the very end")
	client, texts := m.model(), ""
	for !strings.HasSuffix(texts, "No new messages.") {
		reply := client.call("read", `{}`)
		equal(t, "it fits, and is not cut", len(asJSON(reply).Raw) <= 40_000 && !structureOf(reply).Get("cut").Exists(), true)
		texts += textOf(reply)
	}
	contains(t, "the letters", texts, "end of 0", "end of 1", "end of 2", "end of 3", "history and whole")
	equal(t, "frames that end", strings.Count(texts, " ends]"), strings.Count(texts, " begins]"))
	contains(t, "the whole", textOf(client.call("read", `{"thread":"`+long.Thread+`","history":true,"whole":true}`)), "the very end")
}

func TestAWaitingToolSendsProgress(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks()
	m.awp("agent", "add", "Other")
	for tool, c := range map[string]struct {
		arguments string
		ender     []string
	}{
		"task_next": {`{"waitSeconds":60}`, []string{"task", "create", "p", "awaited"}},
		"read":      {`{"wait_seconds":60}`, []string{"send", "founder", "awaited", "--as", "other"}},
	} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			end := make(chan func(), 1)
			end <- func() { m.try("awp", c.ender...) }
			close(end)
			client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
				ProgressNotificationHandler: func(context.Context, *sdk.ProgressNotificationClientRequest) {
					if once := <-end; once != nil {
						once()
					}
				},
			})
			session := must(client.Connect(t.Context(), &sdk.CommandTransport{Command: m.command("awp", "mcp")}, nil))
			defer session.Close()
			call := &sdk.CallToolParams{Name: "awp_" + tool, Arguments: json.RawMessage(c.arguments)}
			call.SetProgressToken("mine")
			contains(t, "the reply", textOf(must(session.CallTool(t.Context(), call))), "awaited")
		})
	}
}

func TestDailyToolsAreFewAndReachTheRest(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	all := m.model().tools()
	listing, call := m.typeScriptClient("--tools", "daily")
	if size := len(m.model("--tools", "daily").tools().Raw); size >= 12_000 {
		t.Errorf("the listing has %d bytes", size)
	}
	rest := structureOf(call("tools", `{}`)).Get("tools")
	equal(t, "listed and further tools",
		namesOf(gjson.Get("["+listing.Raw+","+rest.Raw+"]", "@flatten|#.name")),
		slices.Sorted(slices.Values(append(namesOf(all.Get("#.name")), "awp_call", "awp_call_outside", "awp_tools"))))
	contains(t, "a tool's parameters", structureOf(call("tools", `{"tool":"project_create"}`)).Raw, `"required":["slug"]`)
	contains(t, "a direct call", textOf(call("project_create", `{"slug":"p"}`)), "call it with awp_call")
	contains(t, "a call through the gateway",
		textOf(call("call", `{"tool":"awp_project_create","arguments":"{\"slug\":\"p\",\"tags\":\"x\"}"}`)), "Created projects/p.md")
	contains(t, "misplaced parameters", textOf(call("call", `{"tool":"project_list","status":"done"}`)), "in arguments")
	contains(t, "an outward tool", textOf(call("call", `{"tool":"listen"}`)), "call it with awp_call_outside")
	contains(t, "the same, rightly", textOf(call("call_outside", `{"tool":"listen"}`)), "awp-to-")

	equal(t, "tools that a harness asks about",
		namesOf(all.Get(`[#(annotations.openWorldHint==true)#.name,#(annotations.destructiveHint==true)#.name].@flatten`)),
		[]string{"awp_connect", "awp_grant", "awp_listen", "awp_send", "awp_state"})
}
