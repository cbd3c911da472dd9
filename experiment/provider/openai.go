package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/awp/awp/experiment"
)

type openAI struct {
	client openai.Client
	model  string
	// unreasoning is set for a model that, in this API, takes tools only with its reasoning off.
	unreasoning *atomic.Bool
}

// OpenAI returns a model of the chat completions API, by default gpt-6-luna. It reads OPENAI_API_KEY and OPENAI_BASE_URL.
func OpenAI(model string) (experiment.Model, error) {
	key, err := keyIn("OPENAI_API_KEY")
	client := openai.NewClient(option.WithAPIKey(key), option.WithMaxRetries(retries))
	m := openAI{client, cmp.Or(model, openai.ChatModelGPT6Luna), new(atomic.Bool)}
	m.unreasoning.Store(m.model == openai.ChatModelGPT6Luna)
	return m, err
}

func (m openAI) complete(ctx context.Context, params openai.ChatCompletionNewParams) (*openai.ChatCompletion, error) {
	if m.unreasoning.Load() {
		params.ReasoningEffort = openai.ReasoningEffortNone
	}
	completion, err := m.client.Chat.Completions.New(ctx, params)
	if failure, is := errors.AsType[*openai.Error](err); is && failure.Param == "reasoning_effort" &&
		params.ReasoningEffort == "" {
		m.unreasoning.Store(true)
		return m.complete(ctx, params)
	}
	return completion, err
}

func (m openAI) Name() string { return m.model }

func (m openAI) Reply(ctx context.Context, p experiment.Prompt) (reply experiment.Reply, err error) {
	params := openai.ChatCompletionNewParams{Model: m.model, Messages: []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(p.System), openai.UserMessage(p.Request)}}
	for _, t := range p.Tools {
		definition := openai.FunctionDefinitionParam{Name: t.Name, Description: openai.String(t.Description)}
		if err := json.Unmarshal(t.Parameters, &definition.Parameters); err != nil {
			return reply, err
		}
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(definition))
	}
	for _, turn := range p.Turns {
		said := &openai.ChatCompletionAssistantMessageParam{}
		if params.Messages = append(params.Messages, openai.ChatCompletionMessageParamUnion{OfAssistant: said}); turn.Text != "" {
			said.Content.OfString = openai.String(turn.Text)
		}
		for i, call := range turn.Calls {
			said.ToolCalls = append(said.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
				ID: call.ID, Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: string(asObject(call.Arguments))},
			}})
			params.Messages = append(params.Messages, openai.ToolMessage(turn.Results[i].Content, call.ID))
		}
	}
	completion, err := m.complete(ctx, params)
	if failure, isAPIs := errors.AsType[*openai.Error](err); isAPIs {
		return reply, classified(fmt.Errorf("%d %s", failure.StatusCode, failure.RawJSON()), failure.StatusCode, "OPENAI")
	} else if err != nil {
		return reply, classified(err, 0, "OPENAI")
	}
	reply.Tokens = experiment.Tokens{Input: completion.Usage.PromptTokens, Output: completion.Usage.CompletionTokens}
	if len(completion.Choices) == 0 {
		return reply, fmt.Errorf("the answer has no choices: %s", completion.RawJSON())
	}
	message, reason := completion.Choices[0].Message, completion.Choices[0].FinishReason
	if message.Refusal != "" {
		return reply, fmt.Errorf("%w: %s", errRefused, message.Refusal)
	} else if reason == "length" || reason == "content_filter" {
		return reply, cutOff(reason)
	}
	reply.Text = message.Content
	for _, call := range message.ToolCalls {
		reply.Calls = append(reply.Calls, experiment.Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	return reply, nil
}
