package hook

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Input is the JSON that a harness gives a hook. All of it is optional.
type Input struct{ fields gjson.Result }

// ReadInput takes one value, as some harnesses leave stdin open, and gives up after a second.
func ReadInput(from io.Reader) Input {
	const largest = 32 << 20 // it holds a tool's whole output
	read := make(chan json.RawMessage, 1)
	go func() {
		var value json.RawMessage
		_ = json.NewDecoder(io.LimitReader(from, largest)).Decode(&value)
		read <- value
	}()
	select {
	case value := <-read:
		return Input{gjson.ParseBytes(value)}
	case <-time.After(time.Second):
		return Input{}
	}
}

// Dir returns the session's folder, or "". A harness may run its hooks in another.
func (in Input) Dir() string {
	return cmp.Or(in.fields.Get("cwd").Str, in.fields.Get("workspace_roots.0").Str)
}

// reachesModel reports whether what the hook prints is shown to the session's own model, for which letters are meant.
func (in Input) reachesModel(format string) bool {
	if format != "gemini" {
		return in.fields.Get("agent_id").Str == "" && in.fields.Get("parentAgentId").Str == ""
	} else if in.fields.Get("tool_response.error").Type != gjson.Null { // it drops what is added to a failure
		return false
	}
	// It does not mark a subagent's input, but the transcript is then that of a parent who waits.
	const starter = "invoke_agent"
	if tool := in.fields.Get("tool_name").Str; tool == "" || tool == starter {
		return true
	}
	step := in.lastInTranscript(func(line gjson.Result) bool { return line.Get("type").Str == "gemini" })
	return !step.Get(`toolCalls.#(name=="` + starter + `")#|#(status=="scheduled")`).Exists()
}

func (in Input) eventName() string { return in.fields.Get("hook_event_name").Str }

// mayStop reports whether a stop hook has already kept the model going, or the user has ended its turn.
func (in Input) mayStop() bool {
	return in.fields.Get("stop_hook_active").Bool() || in.fields.Get("loop_count").Int() > 0 || in.fields.Get("status").Str == "aborted"
}

func (in Input) model() string {
	given := in.fields.Get("model")
	if name := cmp.Or(in.fields.Get("model_id").Str, given.Str, given.Get("id").Str, given.Get("name").Str, given.Get("display_name").Str); name != "" {
		return name
	}
	return in.lastInTranscript(func(line gjson.Result) bool {
		name := line.Get("message.model").Str
		return name != "" && !strings.HasPrefix(name, "<") && line.Get("type").Str == "assistant"
	}).Get("message.model").Str
}

// lastInTranscript returns the last line that matches, if that is near the end.
func (in Input) lastInTranscript(matches func(line gjson.Result) bool) (none gjson.Result) {
	path := in.fields.Get("transcript_path").Str
	const tail = 256 << 10
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return none
	}
	f, err := os.Open(path)
	if err != nil {
		return none
	}
	defer f.Close()
	data, _ := io.ReadAll(io.NewSectionReader(f, max(info.Size()-tail, 0), tail))
	for _, line := range slices.Backward(bytes.Split(data, []byte("\n"))) {
		if parsed := gjson.ParseBytes(line); matches(parsed) {
			return parsed
		}
	}
	return none
}
