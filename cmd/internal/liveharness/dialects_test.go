package liveharness

import (
	"crypto/rand"
	"fmt"
	"strings"
)

// A dialect returns the events in which a vendor's API streams a step.
type dialect func(step) []string

func dialectOf(path string) dialect {
	for suffix, d := range map[string]dialect{
		"/messages": messages, "/responses": responses, "/chat/completions": completions, ":streamGenerateContent": contents,
	} {
		if strings.HasSuffix(path, suffix) {
			return d
		}
	}
	return nil
}

func messages(s step) []string {
	block, delta, reason := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(s.text)+`}`, "end_turn"
	if s.tool.name != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s","name":%q,"input":{}}`, rand.Text(), s.tool.name)
		delta, reason = `{"type":"input_json_delta","partial_json":`+quote(s.arguments)+`}`, "tool_use"
	}
	return []string{
		`{"type":"message_start","message":{"id":"msg_` + rand.Text() + `","type":"message","role":"assistant",` +
			`"model":"scripted","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":` + block + `}`,
		`{"type":"content_block_delta","index":0,"delta":` + delta + `}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"` + reason + `"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`,
	}
}

func responses(s step) []string {
	id := rand.Text()
	item := `{"type":"message","role":"assistant","content":[{"type":"output_text","text":` + quote(s.text) + `}]}`
	if s.tool.name == codexScript {
		item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":"call_%s","name":%q,"input":%s}`,
			id, s.tool.name, quote(s.arguments))
	} else if s.tool.name != "" {
		item = fmt.Sprintf(`{"type":"function_call","call_id":"call_%s","name":%q,"arguments":%s}`,
			id, s.tool.name, quote(s.arguments))
	}
	if s.tool.namespace != "" {
		item = fmt.Sprintf(`{"namespace":%q,%s`, s.tool.namespace, item[1:])
	}
	return []string{
		`{"type":"response.created","response":{"id":"resp_` + id + `"}}`,
		`{"type":"response.output_item.done","output_index":0,"item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"resp_` + id +
			`","usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}}`,
	}
}

func completions(s step) []string {
	id := rand.Text()
	delta, reason := `{"role":"assistant","content":`+quote(s.text)+`}`, `"stop"`
	if s.tool.name != "" {
		delta, reason = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"index":0,"id":"call_%s","type":"function",`+
			`"function":{"name":%q,"arguments":%s}}]}`, id, s.tool.name, quote(s.arguments)), `"tool_calls"`
	}
	const chunk = `{"id":%q,"object":"chat.completion.chunk","created":1,"model":"scripted",` +
		`"choices":[{"index":0,"delta":%s,"finish_reason":%s}],"usage":{"prompt_tokens":1,"completion_tokens":1}}`
	return []string{fmt.Sprintf(chunk, id, delta, "null"), fmt.Sprintf(chunk, id, "{}", reason), "[DONE]"}
}

func contents(s step) []string {
	part := `{"text":` + quote(s.text) + `}`
	if s.tool.name != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, s.tool.name, s.arguments)
	}
	return []string{`{"candidates":[{"index":0,"finishReason":"STOP","content":{"role":"model","parts":[` + part +
		`]}}],"usageMetadata":{"promptTokenCount":1,"candidatesTokenCount":1,"totalTokenCount":2}}`}
}
