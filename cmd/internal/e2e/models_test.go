package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/wap"
)

const modelKey = "sk-test-7c41d09be2"

// modelServer speaks OpenAI's chat completions API and Anthropic's messages API, for an agent that follows a script.
type modelServer struct {
	// faults are by the name of a call, such as cycle-0-task-1-turn-02. An HTTP status is given only once.
	faults  map[string]string
	isBroke atomic.Bool

	mu    sync.Mutex
	asked []string
}

func (m *machine) withModels(faults map[string]string) *modelServer {
	s := &modelServer{faults: faults}
	server := httptest.NewServer(s)
	m.t.Cleanup(server.Close)
	m.env = append(m.env, "OPENAI_BASE_URL="+server.URL+"/v1", "ANTHROPIC_BASE_URL="+server.URL, "OPENAI_API_KEY="+modelKey, "ANTHROPIC_API_KEY="+modelKey)
	return s
}

// calls returns those since the last look.
func (s *modelServer) calls() (names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	names, s.asked = s.asked, nil
	return names
}

// A dialect is where one API has its things.
type dialect struct {
	toolNames, required            string
	callIDs, resultIDs, lastResult string
	reply                          func(text, id, tool, arguments string) string
}

var dialects = map[string]dialect{
	"/v1/chat/completions": {
		"tools.#.function.name", "tools.0.function.parameters.required",
		"messages.#.tool_calls.#.id|@flatten", "messages.#.tool_call_id", "messages.@reverse.0.content",
		func(text, id, tool, arguments string) string {
			message, reason := `{"role":"assistant","content":null}`, "stop"
			if tool != "" {
				message, reason = fmt.Sprintf(`{"role":"assistant","content":%s,"tool_calls":[{"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}]}`,
					wap.JSON(text), id, tool, wap.JSON(arguments)), "tool_calls"
			}
			return fmt.Sprintf(`{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"m","choices":[{"index":0,"message":%s,"finish_reason":%q}],`+
				`"usage":{"prompt_tokens":90,"completion_tokens":10,"total_tokens":100}}`, message, reason)
		},
	},
	"/v1/messages": {
		"tools.#.name", "tools.0.input_schema.required",
		"messages.#.content.#.id|@flatten", "messages.#.content.#.tool_use_id|@flatten", "messages.@reverse.0.content.0.content.0.text",
		func(text, id, tool, arguments string) string {
			content, reason := "", "end_turn"
			if !gjson.Valid(arguments) {
				arguments = `{"slug":7}` // this API cannot carry broken JSON
			}
			if tool != "" {
				content, reason = fmt.Sprintf(`{"type":"text","text":%s},{"type":"tool_use","id":%q,"name":%q,"input":%s}`, wap.JSON(text), id, tool, arguments), "tool_use"
			}
			return fmt.Sprintf(`{"id":"msg_1","type":"message","role":"assistant","model":"m","content":[%s],"stop_reason":%q,"usage":{"input_tokens":90,"output_tokens":10}}`, content, reason)
		},
	},
}

var contractSlug = regexp.MustCompile(`Contract (cycle-(\d+)-task-(\d+))`)

func (s *modelServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, _ := io.ReadAll(r.Body) // a killed run cuts it short
	body, d := gjson.ParseBytes(raw), dialects[r.URL.Path]
	w.Header().Set("Content-Type", "application/json")
	refuse := func(status int, why string) {
		w.Header().Set("Retry-After-Ms", "1")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(json.RawMessage(fmt.Sprintf(`{"type":"error","error":{"type":"api_error","message":%q}}`, why))) // the caller may be gone
	}
	contract := contractSlug.FindStringSubmatch(body.Get("messages").Raw)
	switch {
	case d.reply == nil:
		refuse(http.StatusNotFound, "no such route")
	case r.Header.Get("Authorization") != "Bearer "+modelKey:
		refuse(http.StatusUnauthorized, "incorrect key: "+r.Header.Get("Authorization"))
	case s.isBroke.Load():
		refuse(http.StatusBadRequest, "the credit balance is too low")
	case !body.Get("tools").Exists():
		fmt.Fprint(w, d.reply("OK", "", "", "{}"))
	case contract == nil || body.Get("model").Str == "" || body.Get(d.callIDs).Raw != body.Get(d.resultIDs).Raw:
		refuse(http.StatusBadRequest, "a request has a model, and a result for each tool call")
	default:
		name, tool, arguments := scriptedCall(body, d, contract)
		s.mu.Lock()
		isFirst, fault := !slices.Contains(s.asked, name), s.faults[name]
		s.asked = append(s.asked, name)
		s.mu.Unlock()
		switch {
		case fault == "429" && isFirst:
			refuse(http.StatusTooManyRequests, "slow down")
			return
		case fault == "500" && isFirst:
			refuse(http.StatusInternalServerError, "try again")
			return
		case fault == "timeout":
			<-r.Context().Done()
		case fault == "empty":
			tool = ""
		case fault == "malformed":
			arguments = `{"slug": "cut sho`
		}
		fmt.Fprint(w, d.reply("Perhaps. I was called with "+modelKey, "call_"+name, tool, arguments))
	}
}

// scriptedCall forecasts, judges, or works: it lists, accepts, writes (again after an error), completes and ends.
func scriptedCall(body gjson.Result, d dialect, contract []string) (name, tool, arguments string) {
	slug, score := contract[1], 0.5+float64((contract[2][0]+3*contract[3][0])%5)/10
	switch tool = body.Get(d.toolNames + "|0").Str; tool {
	case "state_forecast":
		return slug + "-forecast-1", tool, `{"probability":0.8}`
	case "submit_evaluation":
		scores := map[string]float64{}
		for _, criterion := range body.Get(d.required).Array() {
			scores[criterion.Str] = score
		}
		return slug + "-evaluation-1", tool, string(wap.JSON(scores))
	}
	turn, last := len(body.Get(d.callIDs).Array()), body.Get(d.lastResult).Str
	name = fmt.Sprintf("%s-turn-%02d", slug, turn+1)
	switch {
	case turn == 0:
		return name, "awp_artifact_list", `{}`
	case turn == 1:
		return name, "awp_contract_accept", fmt.Sprintf(`{"slug":%q}`, slug)
	case strings.Contains(last, "Written"):
		return name, "awp_contract_complete", fmt.Sprintf(`{"slug":%q}`, slug)
	case strings.Contains(last, "Completed"):
		return name, "task_complete", `{"summary":"Done."}`
	}
	return name, "awp_artifact_write", fmt.Sprintf(`{"slug":%q,"content":"Findings, signed %s.","confidence":0.6}`, slug, modelKey)
}
