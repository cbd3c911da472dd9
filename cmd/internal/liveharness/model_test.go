package liveharness

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// A request is one in which a harness asks the model for its next step.
type request struct {
	body  gjson.Result
	reply chan<- step
}

// A step calls a tool or, if it names none, ends the turn with a text.
type step struct {
	tool      tool
	arguments string
	text      string
}

// A tool is one that a request offers.
type tool struct {
	name, namespace string
}

// scriptedModel hands the test each request that offers this tool. It answers the rest, such as for a title, itself.
func scriptedModel(t *testing.T, mainTool string) (url string, requests <-chan request) {
	asked := make(chan request)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		body, speak := gjson.ParseBytes(data), dialectOf(r.URL.Path)
		if speak == nil {
			_, _ = io.WriteString(w, `{"input_tokens":1,"totalTokens":1,"data":[],"models":[]}`)
			return
		}
		next := step{text: "Nothing to add."}
		if offered(body, mainTool).name != "" {
			reply := make(chan step, 1)
			select {
			case asked <- request{body, reply}:
			case <-t.Context().Done():
				return
			}
			select {
			case next = <-reply:
			case <-t.Context().Done():
				return
			}
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range speak(next) {
			if kind := gjson.Get(event, "type").Str; kind != "" {
				_, _ = fmt.Fprintf(w, "event: %s\n", kind)
			}
			_, _ = fmt.Fprintf(w, "data: %s\n\n", event)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, asked
}

func offeredTools(body gjson.Result) (tools []tool) {
	for _, entry := range body.Get(`[tools,input.#(type=="additional_tools").tools].@flatten`).Array() {
		for _, name := range entry.Get("[name,function.name,functionDeclarations.#.name].@flatten").Array() {
			tools = append(tools, tool{name: name.Str})
		}
		for _, name := range entry.Get("tools.#.name").Array() {
			tools = append(tools, tool{name.Str, entry.Get("name").Str})
		}
	}
	return tools
}

// offered finds a tool by its name, to which a harness may have added a prefix.
func offered(body gjson.Result, name string) tool {
	for _, t := range offeredTools(body) {
		if t.name == name || strings.HasPrefix(name, "awp_") && strings.HasSuffix(t.name, name) {
			return t
		}
	}
	return tool{}
}

// textIn returns every text of a value, one on each line.
func textIn(value gjson.Result) string {
	if value.Type != gjson.JSON {
		return value.String() + "\n"
	}
	var text strings.Builder
	value.ForEach(func(_, member gjson.Result) bool {
		text.WriteString(textIn(member))
		return true
	})
	return text.String()
}

func quote(text string) string { return string(must(json.Marshal(text))) }
