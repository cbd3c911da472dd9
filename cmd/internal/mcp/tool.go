package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

type traits uint8

const (
	readOnly traits = 1 << iota
	// replaces marks a write that can take text out of a file. The journal keeps it.
	replaces
	core
	// letters marks a tool that reaches other agents, and needs no workspace of its own.
	letters
	// standalone marks one that gets a nil workspace if there is none.
	standalone
)

type tool struct {
	name, description string
	traits            traits
	schema            *jsonschema.Schema
	run               func(ctx context.Context, w *workspace.Workspace, arguments []byte) (reply, error)
	// lists are the paths in the result of the arrays that are cut into pages.
	lists []string
}

// reply is a result as an object, and the text that goes with it. Without one, that is the object again.
type reply struct {
	object json.RawMessage
	text   func(object json.RawMessage) string
}

// An operation is a method of a workspace.
type operation[In, Out any] = func(*workspace.Workspace, context.Context, In) (Out, error)

// define returns a tool whose parameters are an operation's request. Its text is say's, or else the result as JSON.
func define[In, Out any](name, description string, t traits, op operation[In, Out], say func(In, Out) string) tool {
	return tool{name: name, description: description, traits: t, schema: schemaOf[In](), run: func(ctx context.Context, w *workspace.Workspace, arguments []byte) (r reply, err error) {
		var in In
		if err := json.Unmarshal(arguments, &in); err != nil {
			return r, invalidArguments(err)
		}
		out, err := op(w, ctx, in)
		if err != nil {
			return r, err
		}
		if say != nil {
			if text := say(in, out); text != "" {
				r.text = func(json.RawMessage) string { return text }
			}
		}
		r.object, err = encode(out)
		return r, err
	}}
}

// plain adapts an operation that has no request.
func plain[Out any](op func(*workspace.Workspace, context.Context) (Out, error)) operation[struct{}, Out] {
	return func(w *workspace.Workspace, ctx context.Context, _ struct{}) (Out, error) { return op(w, ctx) }
}

func encode[T any](value T) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}

func indented(object json.RawMessage) string {
	var out bytes.Buffer
	_ = json.Indent(&out, object, "", "  ") // it was encoded here
	return out.String()
}

func schemaOf[In any]() *jsonschema.Schema {
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage]():   {},
		reflect.TypeFor[reputation.Scores](): {Type: "object", AdditionalProperties: &jsonschema.Schema{Type: "number"}},
	}})
	if err != nil {
		panic(err)
	}
	// Some clients cannot read a list of types, or an object without properties.
	if schema.AdditionalProperties = nil; schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	return withSingleTypes(schema)
}

func withSingleTypes(schema *jsonschema.Schema) *jsonschema.Schema {
	if len(schema.Types) > 0 {
		schema.Type, schema.Types = schema.Types[len(schema.Types)-1], nil
	}
	for _, property := range schema.Properties {
		withSingleTypes(property)
	}
	if schema.Items != nil {
		withSingleTypes(schema.Items)
	}
	return schema
}

func (t tool) listing() *sdk.Tool {
	hints := &sdk.ToolAnnotations{ReadOnlyHint: t.traits&readOnly != 0, OpenWorldHint: new(t.traits&letters != 0)}
	if !hints.ReadOnlyHint {
		hints.DestructiveHint = new(t.traits&replaces != 0)
	}
	return &sdk.Tool{Name: prefix + t.name, Description: t.description, InputSchema: t.schema, Annotations: hints}
}

func (t tool) handler(open func() (*workspace.Workspace, error)) sdk.ToolHandler {
	resolved, err := t.schema.Resolve(nil)
	if err != nil {
		panic(err)
	}
	return func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		result, err := t.call(ctx, open, resolved, req.Params.Arguments)
		if err != nil {
			return failure(workspace.ErrorOf(err)), nil
		}
		return result, nil
	}
}

func (t tool) call(ctx context.Context, open func() (*workspace.Workspace, error), schema *jsonschema.Resolved, arguments []byte) (*sdk.CallToolResult, error) {
	if len(arguments) == 0 {
		arguments = []byte("{}")
	}
	given := map[string]any{}
	if err := json.Unmarshal(arguments, &given); err != nil {
		return nil, invalidArguments(err)
	}
	maps.DeleteFunc(given, func(_ string, value any) bool { return value == nil }) // models send null for what they leave out
	var p page
	if err := schema.Validate(given); err != nil {
		return nil, invalidArguments(err)
	} else if err := json.Unmarshal(arguments, &p); len(t.lists) > 0 && (err != nil || p.Offset < 0 || p.Limit < 0) {
		return nil, invalidArguments(errors.New("offset and limit are whole numbers from 0 up"))
	}
	var notices []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if t.schema.Properties[name] != nil {
			continue
		} else if meant := t.misspelt(name); meant != "" && (given[meant] == nil || strings.EqualFold(name, meant)) { // which JSON would take for it
			return nil, invalidArguments(fmt.Errorf("it has no parameter %.60q; did you mean %s?", name, meant))
		}
		notices = append(notices, fmt.Sprintf("The parameter %.60q is unknown, and was not used.", name))
	}
	w, err := open()
	if err == nil {
		w.Notify = func(notice string) { notices = append(notices, notice) }
	} else if w = nil; t.traits&standalone == 0 {
		return nil, err
	}
	r, err := t.run(ctx, w, arguments)
	if err != nil {
		return nil, err
	}
	const mostNotices = 5
	return p.cut(r, t.lists, notices[:min(len(notices), mostNotices)]), nil
}

// misspelt returns the parameter that an unknown name seems to stand for, or "". Other names pass, as some clients add their own.
func (t tool) misspelt(name string) string {
	known := slices.Sorted(maps.Keys(t.schema.Properties))
	for _, parameter := range known {
		if len(name) > 3 && strings.HasPrefix(strings.ToLower(parameter), strings.ToLower(name)) {
			return parameter
		}
	}
	return protocol.Nearest(name, known)
}

func invalidArguments(err error) error {
	cause := strings.NewReplacer("validating root: ", "", "<invalid reflect.Value>", "null").Replace(err.Error())
	return &workspace.Error{Code: workspace.CodeInvalid, Message: fmt.Sprintf("the arguments do not fit the tool: %.300s", cause)}
}

func failure(err *workspace.Error) *sdk.CallToolResult {
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: err.Message}}, StructuredContent: struct {
		Error *workspace.Error `json:"error"`
	}{err}}
}

// receipt returns a sentence, and below it the warnings of a write.
func receipt(r workspace.Receipt, format string, args ...any) string {
	return strings.Join(append([]string{fmt.Sprintf(format, args...)}, r.Warnings...), "\nWarning: ")
}
