package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

// A gateway reaches the tools that are not listed. There are two, so that a harness which asks its user before an
// open-world tool still does so.
const (
	innerGateway = "call"
	outerGateway = "call_outside"
)

func gatewayOf(t *tool) string {
	if t.traits.Has(table.Outward) {
		return outerGateway
	}
	return innerGateway
}

type catalogRequest struct {
	Tool string `json:"tool,omitempty"`
}

type catalog struct {
	Tools []catalogEntry `json:"tools"`
}

type catalogEntry struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	CallWith    string          `json:"callWith"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
}

type gatewayRequest struct {
	Tool      string                     `json:"tool"`
	Arguments map[string]json.RawMessage `json:"arguments,omitempty"`
}

func (s *server) gatewayTools() []tool {
	list := define("tools", "List the further tools, for artifacts, projects, locks, contracts, swarms and peers. "+
		"Name any tool to get all its parameters.", table.Reads, s.catalog)
	list.standalone = true
	gateway := func(name, description string, t table.Traits) tool {
		g := define[gatewayRequest, table.None](name, description, t, nil)
		g.isGateway = true
		return g
	}
	return []tool{
		list,
		gateway(innerGateway, "Call a tool that awp_tools lists.", table.Writes),
		gateway(outerGateway, "Call listen, connect or grant, which reach beyond the swarm.", table.Writes|table.Outward),
	}
}

func (s *server) catalog(_ context.Context, _ *ws, req catalogRequest) (c catalog, err error) {
	entry := func(t *tool) catalogEntry {
		return catalogEntry{Name: prefix + t.name, Description: t.description, CallWith: prefix + gatewayOf(t)}
	}
	if req.Tool == "" {
		for _, t := range s.unlisted {
			c.Tools = append(c.Tools, entry(t))
		}
		return c, nil
	}
	t, err := s.find(req.Tool)
	if err != nil {
		return c, err
	}
	c.Tools = append(c.Tools, entry(t))
	c.Tools[0].InputSchema, err = encode(t.schema)
	return c, err
}

// pass calls the tool that a gateway's arguments name.
func (s *server) pass(ctx context.Context, gateway *tool, arguments json.RawMessage) (*sdk.CallToolResult, error) {
	var req struct {
		Tool      string
		Arguments json.RawMessage // which keeps their order
	}
	arguments, unused, err := gateway.accept(arguments)
	if err != nil {
		return nil, err
	} else if len(unused) > 0 { // they were probably meant for the tool
		return nil, invalidArguments(fmt.Errorf("put the tool's parameters in arguments. %s", strings.Join(unused, " ")))
	} else if err := json.Unmarshal(arguments, &req); err != nil {
		return nil, invalidArguments(err)
	}
	t, err := s.find(req.Tool)
	switch {
	case err != nil:
		return nil, err
	case t.isGateway:
		return nil, invalidArguments(fmt.Errorf("%s%s cannot call a tool that itself calls other tools", prefix, gateway.name))
	case t.traits.Has(table.Outward) && !gateway.traits.Has(table.Outward):
		return nil, &workspace.Error{Code: workspace.CodeForbidden, Message: fmt.Sprintf(
			"%s%s reaches beyond the swarm; call it with %[1]s%[3]s", prefix, t.name, outerGateway)}
	}
	return s.call(ctx, t, req.Arguments)
}
