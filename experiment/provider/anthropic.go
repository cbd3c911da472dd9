package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/awp/awp/experiment"
)

// longestReply, in tokens, includes thinking. The SDK asks some models for no more without streaming.
const longestReply = 8192

type claude struct {
	client anthropic.Client
	model  string
}

// Anthropic returns a model of the messages API, by default claude-sonnet-4-6. It reads ANTHROPIC_API_KEY and ANTHROPIC_BASE_URL.
func Anthropic(model string) (experiment.Model, error) {
	key, err := keyIn("ANTHROPIC_API_KEY")
	if err != nil {
		return nil, err
	}
	return claude{anthropic.NewClient(option.WithAPIKey(key), option.WithMaxRetries(retries)), cmp.Or(model, anthropic.ModelClaudeSonnet4_6)}, nil
}

func (m claude) Name() string { return m.model }

func (m claude) Reply(ctx context.Context, p experiment.Prompt) (reply experiment.Reply, err error) {
	params := anthropic.MessageNewParams{
		Model: m.model, MaxTokens: longestReply, System: []anthropic.TextBlockParam{{Text: p.System}},
		Messages: []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(p.Request))},
	}
	for _, t := range p.Tools {
		tool := &anthropic.ToolParam{Name: t.Name, Description: anthropic.String(t.Description)}
		if err := json.Unmarshal(t.Parameters, &tool.InputSchema); err != nil {
			return reply, err
		}
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: tool})
	}
	for _, turn := range p.Turns {
		var said, results []anthropic.ContentBlockParamUnion
		if strings.TrimSpace(turn.Text) != "" {
			said = append(said, anthropic.NewTextBlock(turn.Text))
		}
		for i, call := range turn.Calls {
			said = append(said, anthropic.NewToolUseBlock(call.ID, asObject(call.Arguments), call.Name))
			results = append(results, anthropic.NewToolResultBlock(call.ID, turn.Results[i].Content, turn.Results[i].IsError))
		}
		if turn.Verbatim != "" {
			var whole anthropic.Message
			if err := json.Unmarshal([]byte(turn.Verbatim), &whole); err != nil {
				return reply, err
			}
			said = whole.ToParam().OfAssistant.Content
		}
		params.Messages = append(params.Messages, anthropic.NewAssistantMessage(said...), anthropic.NewUserMessage(results...))
	}
	message, err := m.client.Messages.New(ctx, params)
	if failure, isAPIs := errors.AsType[*anthropic.Error](err); isAPIs {
		return reply, classified(fmt.Errorf("%d %s", failure.StatusCode, failure.RawJSON()), failure.StatusCode, "ANTHROPIC")
	} else if err != nil {
		return reply, classified(err, 0, "ANTHROPIC")
	}
	return replyOf(message)
}

// replyOf fails for a reply that is not whole, whose last call may lack some of its arguments.
func replyOf(message *anthropic.Message) (reply experiment.Reply, err error) {
	used := message.Usage
	reply.Tokens = experiment.Tokens{
		Input: used.InputTokens + used.CacheCreationInputTokens + used.CacheReadInputTokens, Output: used.OutputTokens,
	}
	switch message.StopReason {
	case anthropic.StopReasonEndTurn, anthropic.StopReasonToolUse, anthropic.StopReasonStopSequence, "":
	case anthropic.StopReasonRefusal:
		return reply, errRefused
	default:
		return reply, cutOff(string(message.StopReason))
	}
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			reply.Text += block.Text
		case "tool_use":
			reply.Calls = append(reply.Calls, experiment.Call{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		case "thinking", "redacted_thinking":
			reply.Verbatim = message.RawJSON()
		}
	}
	return reply, nil
}
