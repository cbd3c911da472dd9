package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"github.com/tidwall/sjson"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

// A Caller has come over HTTP.
type Caller struct {
	// Workspace acts as its agent.
	Workspace  workspace.Workspace
	IsReadOnly bool
	// Key, if set, makes a write happen once.
	Key string
}

// ErrReadOnly refuses a write.
var ErrReadOnly = &workspace.Error{
	Code: workspace.CodeForbidden, Message: "this token is read-only; to get a token that can write, run awp token create without --read-only",
}

// Remote offers the tools that a [Caller] may have, to a program and to an MCP client.
type Remote struct {
	server    *server
	endpoints map[manner]http.Handler
}

// A manner is how a request is answered. Only progress needs a stream, and clients see sooner that a plain answer is lost.
type manner struct{ isReadOnly, streams bool }

// NewRemote returns one. Its own caller bounds the bodies of requests.
func NewRemote(version string) *Remote {
	r := &Remote{newServer(Options{Version: version, Tools: remote}), map[manner]http.Handler{}}
	for _, isReadOnly := range []bool{false, true} {
		endpoint := r.server.endpoint(slices.DeleteFunc(slices.Clone(r.server.listed), func(t *tool) bool {
			return isReadOnly && t.traits.Has(table.Writes)
		}))
		for _, streams := range []bool{false, true} {
			// Without sessions a client outlasts a restart. A token keeps out the web pages that the check of the host name is for.
			r.endpoints[manner{isReadOnly, streams}] = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return endpoint },
				&sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: !streams, DisableLocalhostProtection: true, MaxRequestBodyBytes: -1})
		}
	}
	return r
}

// A visit is a caller's request. It has that request's context, which the SDK does not pass on.
type visit struct {
	Caller
	ctx context.Context
}

type (
	visitKey   struct{}
	programKey struct{}
)

// isProgram reports whether a call has come to a route, and so not from a model.
func isProgram(ctx context.Context) bool { return ctx.Value(programKey{}) != nil }

// ServeMCP answers one request of MCP's Streamable HTTP, whose body has been read.
func (r *Remote) ServeMCP(w http.ResponseWriter, req *http.Request, body []byte, c Caller) {
	req = req.WithContext(context.WithValue(req.Context(), visitKey{}, visit{c, req.Context()}))
	req.Body = io.NopCloser(bytes.NewReader(body))
	r.endpoints[manner{c.IsReadOnly, gjson.GetBytes(body, "params._meta.progressToken").Exists()}].ServeHTTP(w, req)
}

// callVisited is [server.call] for a remote client.
func (s *server) callVisited(ctx context.Context, t *tool, arguments json.RawMessage) (*sdk.CallToolResult, error) {
	v, isKnown := ctx.Value(visitKey{}).(visit)
	if !isKnown {
		return nil, errors.New("the server does not know who made this call")
	}
	call, err := s.accept(t, arguments)
	if err != nil {
		return nil, err
	}
	answer, err := call.runFor(v.ctx, v.Caller, prefix+t.name, func(r reply, e extent) ([]byte, error) {
		return json.Marshal(t.bounded(r, e))
	})
	result := &sdk.CallToolResult{}
	if err == nil {
		err = json.Unmarshal(answer, result)
	}
	return result, err
}

func (c call) runFor(ctx context.Context, caller Caller, route string, render func(reply, extent) ([]byte, error)) ([]byte, error) {
	writes := c.tool.traits.Has(table.Writes)
	if caller.IsReadOnly && writes {
		return nil, ErrReadOnly
	}
	run := func(ctx context.Context) ([]byte, error) {
		r, err := c.run(ctx, &caller.Workspace)
		if err != nil {
			return nil, err
		}
		return render(r, c.extent)
	}
	if ctx = table.Remotely(ctx); caller.Key == "" || !writes {
		return run(ctx)
	}
	request := pretty.Ugly(pretty.PrettyOptions(c.arguments, &pretty.Options{SortKeys: true})) // spaces and order do not count
	return table.Once(ctx, &caller.Workspace, caller.Key, append([]byte(route), request...), run)
}

// A Route is a tool as a program calls it.
type Route struct {
	Name, Description string
	Writes, IsPaged   bool
	Parameters        *jsonschema.Schema
	Result            reflect.Type
}

// PageLength is how many items a program gets of a list, unless it gives a limit.
const PageLength = 1000

// More is what a result has if its lists go on.
type More = more

// Routes returns all that there are.
func (r *Remote) Routes() (routes []Route) {
	for _, t := range r.server.listed {
		schema := *t.schema
		schema.Properties = maps.Clone(schema.Properties)
		for _, name := range slices.Concat(seldom[remote], []string{"resume"}) {
			delete(schema.Properties, name)
		}
		schema.PropertyOrder = slices.DeleteFunc(slices.Clone(schema.PropertyOrder), func(name string) bool {
			return schema.Properties[name] == nil
		})
		routes = append(routes, Route{t.name, t.description, t.traits.Has(table.Writes), len(t.lists) > 0, &schema, t.result})
	}
	return routes
}

// Writes reports whether a tool does, by its name with or without the prefix. It fails for one that is not offered.
func (r *Remote) Writes(name string) (bool, error) {
	t, err := r.server.find(name)
	return err == nil && t.traits.Has(table.Writes), err
}

// Call returns a tool's result as a program wants it: never cut, and with no text beside it.
func (r *Remote) Call(ctx context.Context, c Caller, name string, arguments json.RawMessage) ([]byte, error) {
	t, err := r.server.find(name)
	if err != nil {
		return nil, err
	}
	call, err := r.server.accept(t, arguments)
	if err != nil {
		return nil, err
	}
	for name := range gjson.ParseBytes(call.arguments).Map() { // a model reads a notice, but a program would lose its text
		if t.schema.Properties[name] == nil && name != wholeParameter {
			return nil, invalidArguments(fmt.Errorf("the tool has no parameter %.60q; GET /v1/openapi.json lists its parameters", name))
		}
	}
	return call.runFor(context.WithValue(ctx, programKey{}, true), c, t.name, func(r reply, e extent) ([]byte, error) {
		if !e.Whole {
			e.Limit = cmp.Or(e.Limit, PageLength)
		}
		if r = r.page(t.lists, e); len(r.notices) == 0 || t.isSigned || gjson.GetBytes(r.object, "notices").Exists() {
			return r.object, nil
		}
		return sjson.SetBytes(r.object, "notices", r.notices)
	})
}
