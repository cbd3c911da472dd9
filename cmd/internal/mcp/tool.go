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

	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/workspace/table"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

type tool struct {
	name, description string
	traits            table.Traits
	// standalone marks one that gets a nil workspace if there is none.
	standalone bool
	// request is the type of its parameters, and required are those that only the tool needs.
	request  reflect.Type
	required []string
	schema   *jsonschema.Schema
	work     work[any, any]
	// Its text is made from its request and result, or else from each page. Both may be nil.
	say      func(request, result any) string
	pageText func(page json.RawMessage) string
	// lists are the paths in the result of the arrays that are cut into pages.
	lists []string
}

// reply is a result as an object, and the text that goes with it. Without one, that is the object again.
type reply struct {
	object json.RawMessage
	text   func(object json.RawMessage) string
}

// work does what a tool is called for.
type work[In, Out any] = func(context.Context, *workspace.Workspace, In) (Out, error)

// fromTable returns the table's tool with a name. Its text is its result as JSON.
func fromTable(name string) tool {
	at := slices.IndexFunc(table.Entries(), func(e *table.Entry) bool { return e.Tool.Name == name })
	if at < 0 {
		panic(name + " is no tool of the table")
	}
	entry := table.Entries()[at]
	t := tool{name: name, description: entry.Tool.Description, traits: entry.Traits, lists: entry.Tool.Paged}
	t.request, t.work = entry.Request, func(ctx context.Context, w *workspace.Workspace, request any) (any, error) {
		return table.Call(ctx, w, entry, request)
	}
	return t
}

// worded is [fromTable] for a tool whose text is say's, unless that is empty.
func worded[In, Out any](name string, say func(In, Out) string) tool {
	return withText(fromTable(name), say)
}

// adapted is [worded] for a tool whose parameters or result are not its operation's. say may be nil.
func adapted[In, Out any](name string, do work[In, Out], say func(In, Out) string) tool {
	return withText(withWork(fromTable(name), do), say)
}

// define returns a tool that is not one operation of the table.
func define[In, Out any](name, description string, t table.Traits, do work[In, Out]) tool {
	return withWork(tool{name: name, description: description, traits: t}, do)
}

func withWork[In, Out any](t tool, do work[In, Out]) tool {
	t.request, t.work = reflect.TypeFor[In](), func(
		ctx context.Context, w *workspace.Workspace, request any,
	) (any, error) {
		return do(ctx, w, request.(In))
	}
	return t
}

func withText[In, Out any](t tool, say func(In, Out) string) tool {
	if say != nil {
		t.say = func(request, result any) string { return say(request.(In), result.(Out)) }
	}
	return t
}

func (t tool) run(ctx context.Context, w *workspace.Workspace, arguments []byte) (r reply, err error) {
	request := reflect.New(t.request)
	if err := json.Unmarshal(arguments, request.Interface()); err != nil {
		return r, invalidArguments(err)
	} else if t.traits.Has(table.Letters) {
		_, _ = daemon.Brief(ctx, w) // without one nothing arrives meanwhile, but letters still work
	}
	result, err := t.work(ctx, w, request.Elem().Interface())
	if err != nil {
		return r, err
	}
	if r.text = t.pageText; t.say != nil {
		if text := t.say(request.Elem().Interface(), result); text != "" {
			r.text = func(json.RawMessage) string { return text }
		}
	}
	r.object, err = encode(result)
	return r, err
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

func (t tool) parameters() *jsonschema.Schema {
	schema, err := jsonschema.ForType(t.request, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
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
	if schema.Required = append(schema.Required, t.required...); len(t.lists) > 0 {
		schema.Properties["offset"] = &jsonschema.Schema{Type: "integer"}
		schema.Properties["limit"] = &jsonschema.Schema{Type: "integer", Description: "items; by default what fits in 16 KB"}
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
	hints := &sdk.ToolAnnotations{
		ReadOnlyHint: !t.traits.Has(table.Writes), OpenWorldHint: new(t.traits.Has(table.Letters)),
	}
	if !hints.ReadOnlyHint {
		hints.DestructiveHint = new(t.traits.Has(table.Replaces))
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

func (t tool) call(
	ctx context.Context, open func() (*workspace.Workspace, error), schema *jsonschema.Resolved, arguments []byte,
) (*sdk.CallToolResult, error) {
	if len(arguments) == 0 {
		arguments = []byte("{}")
	}
	given := map[string]any{}
	if err := json.Unmarshal(arguments, &given); err != nil {
		return nil, invalidArguments(err)
	}
	// models send null for what they leave out
	maps.DeleteFunc(given, func(_ string, value any) bool { return value == nil })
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
		} else if meant := t.misspelt(name); meant != "" && (given[meant] == nil || strings.EqualFold(name, meant)) {
			// which JSON would take for it
			return nil, invalidArguments(fmt.Errorf("it has no parameter %.60q; did you mean %s?", name, meant))
		}
		notices = append(notices, fmt.Sprintf("The parameter %.60q is unknown, and was not used.", name))
	}
	w, err := open()
	if err == nil {
		w.Notify = func(notice string) { notices = append(notices, notice) }
	} else if w = nil; !t.standalone {
		return nil, err
	}
	r, err := t.run(ctx, w, arguments)
	if err != nil {
		return nil, err
	}
	const mostNotices = 5
	return p.cut(r, t.lists, notices[:min(len(notices), mostNotices)]), nil
}

// misspelt returns the parameter that an unknown name seems to stand for, or "". Other names pass, as some clients add
// their own.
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
	return &workspace.Error{
		Code: workspace.CodeInvalid, Message: fmt.Sprintf("the arguments do not fit the tool: %.300s", cause),
	}
}

func failure(err *workspace.Error) *sdk.CallToolResult {
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{
		&sdk.TextContent{Text: err.Message},
	}, StructuredContent: struct {
		Error *workspace.Error `json:"error"`
	}{err}}
}

// receipt returns a sentence, and below it the warnings of a write.
func receipt(r workspace.Receipt, format string, args ...any) string {
	return strings.Join(append([]string{fmt.Sprintf(format, args...)}, r.Warnings...), "\nWarning: ")
}
