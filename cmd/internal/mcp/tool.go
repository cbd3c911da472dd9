package mcp

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

type tool struct {
	name, description string
	traits            table.Traits
	// standalone marks one that gets a nil workspace if there is none.
	standalone bool
	// isGateway marks one that calls another, and isSigned one whose result is a record that nothing may be added to.
	isGateway, isSigned bool
	// request is the type of its parameters, and required are those that only the tool needs.
	request, result reflect.Type
	required        []string
	// number names a whole parameter that the listing calls a number, as the protocol's own tool does.
	number   string
	schema   *jsonschema.Schema
	resolved *jsonschema.Resolved
	work     work[any, any]
	// Its text is made from its request and result, or else from each page. Both may be nil.
	say      func(request, result any) string
	pageText func(page json.RawMessage) string
	// lists are the paths in the result of the arrays that are cut into pages.
	lists []string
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
	t.request, t.result = entry.Request, entry.Result
	t.work = func(ctx context.Context, w *workspace.Workspace, request any) (any, error) {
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
	t.request, t.result = reflect.TypeFor[In](), reflect.TypeFor[Out]()
	t.work = func(ctx context.Context, w *workspace.Workspace, request any) (any, error) {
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

func (t *tool) run(ctx context.Context, w *workspace.Workspace, arguments []byte) (r reply, err error) {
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
	if r.object, err = encode(result); err != nil || t.say == nil {
		r.text = t.pageText
		return r, err
	}
	if text := t.say(request.Elem().Interface(), result); text != "" {
		r.text = func(json.RawMessage) string { return text }
		if t.traits.Has(table.Writes) && !t.isSigned && !gjson.GetBytes(r.object, "text").Exists() {
			r.summary, _, _ = strings.Cut(text, "\n\n")
		}
	}
	return r, nil
}
