package provider_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/experiment"
	"github.com/awp/awp/experiment/provider"
)

// serving returns a provider's model, whose server gives answer's JSON. An answer that has an error is a refusal.
func serving(t *testing.T, open func(string) (experiment.Model, error), name string, answer func(gjson.Result) string) experiment.Model {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		text := answer(gjson.ParseBytes(body))
		if w.Header().Set("Content-Type", "application/json"); gjson.Get(text, "error").Exists() {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, text)
	}))
	t.Cleanup(server.Close)
	for _, vendor := range []string{"OPENAI", "ANTHROPIC"} {
		t.Setenv(vendor+"_BASE_URL", server.URL)
		t.Setenv(vendor+"_API_KEY", "made-up")
	}
	model, err := open(name)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func message(content, reason string) string {
	return fmt.Sprintf(`{"type":"message","role":"assistant","content":%s,"stop_reason":%q,"usage":{"input_tokens":9,"output_tokens":1}}`, content, reason)
}

func completion(reason string) string {
	return fmt.Sprintf(`{"choices":[{"message":{"content":"Half","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]},`+
		`"finish_reason":%q}],"usage":{"prompt_tokens":9,"completion_tokens":1}}`, reason)
}

func TestAReplyThatIsNotWholeFails(t *testing.T) {
	const half = `[{"type":"text","text":"Half"},{"type":"tool_use","id":"a","name":"f","input":{}}]`
	for _, c := range []struct {
		open          func(string) (experiment.Model, error)
		answer, cause string
	}{
		{provider.Anthropic, message(half, "max_tokens"), "cut off (max_tokens)"},
		{provider.Anthropic, message(half, "model_context_window_exceeded"), "cut off"},
		{provider.Anthropic, message(half, "pause_turn"), "cut off"},
		{provider.Anthropic, message(half, "refusal"), "refused"},
		{provider.OpenAI, completion("length"), "cut off (length)"},
		{provider.OpenAI, completion("content_filter"), "cut off"},
	} {
		reply, err := serving(t, c.open, "", func(gjson.Result) string { return c.answer }).Reply(t.Context(), experiment.Prompt{Request: "Go."})
		if err == nil || !strings.Contains(err.Error(), c.cause) || len(reply.Calls) > 0 || reply.Tokens != (experiment.Tokens{Input: 9, Output: 1}) {
			t.Errorf("%s gave %+v, %v", c.answer, reply, err)
		}
	}
}

func TestThinkingGoesBackAsItCame(t *testing.T) {
	const content = `[{"signature":"c2ln","thinking":"Hm.","type":"thinking"},{"text":"Looking.","type":"text"},` +
		`{"data":"b3BhcXVl","type":"redacted_thinking"},{"id":"a","input":{"x":1},"name":"f","type":"tool_use"}]`
	sent := make(chan string, 2)
	model := serving(t, provider.Anthropic, "", func(request gjson.Result) string {
		sent <- request.Get(`messages.1.content|@pretty:{"sortKeys":true}|@ugly`).Raw
		return message(content, "tool_use")
	})
	reply, err := model.Reply(t.Context(), experiment.Prompt{Request: "Go."})
	if <-sent; err != nil || reply.Text != "Looking." {
		t.Fatalf("%+v, %v", reply, err)
	}
	turn := experiment.Turn{Reply: reply, Results: []experiment.ToolResult{{Content: "Seen."}}}
	if _, err := model.Reply(t.Context(), experiment.Prompt{Request: "Go.", Turns: []experiment.Turn{turn}}); err != nil {
		t.Fatal(err)
	}
	if got := <-sent; got != content {
		t.Errorf("it got back %s", got)
	}
}

func TestReasoningIsOffOnlyWhereToolsNeedThat(t *testing.T) {
	for name, want := range map[string]string{"": "[none none]", "reasoner": "[ none none]", "local": "[ ]"} {
		var efforts []string
		model := serving(t, provider.OpenAI, name, func(request gjson.Result) string {
			effort := request.Get("reasoning_effort").Str
			if efforts = append(efforts, effort); name != "local" && effort != "none" {
				return `{"error":{"type":"invalid_request_error","param":"reasoning_effort","message":"not with tools"}}`
			}
			return completion("tool_calls")
		})
		for range 2 {
			if _, err := model.Reply(t.Context(), experiment.Prompt{Request: "Go."}); err != nil {
				t.Fatal(err)
			}
		}
		if got := fmt.Sprint(efforts); got != want {
			t.Errorf("%q was asked with %s", name, got)
		}
	}
}
