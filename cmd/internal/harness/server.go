package harness

import "slices"

// jsonServer is the MCP server's entry in a JSON file.
type jsonServer struct {
	// container is the member that holds the servers.
	container string
	// These say where, in the entry, the binary's path is, and the array with its arguments.
	binary jsonPath
	args   string
	value  func(bin string, args []string) server
}

type server struct {
	Type string `json:"type,omitempty"`
	// Command is the binary, or the whole command line.
	Command any      `json:"command"`
	Args    []string `json:"args,omitempty"`
	Tools   []string `json:"tools,omitempty"`
	Enabled bool     `json:"enabled,omitempty"`
	// Exposure says whether the model is shown the tools, or has to search for them.
	Exposure string `json:"exposure,omitempty"`
}

var (
	plainServer = jsonServer{"mcpServers", jsonPath{"command"}, "args", func(bin string, args []string) server {
		return server{Command: bin, Args: args}
	}}
	copilotServer = jsonServer{"mcpServers", jsonPath{"command"}, "args", func(bin string, args []string) server {
		return server{Type: "local", Command: bin, Args: args, Tools: []string{"*"}}
	}}
	piServer = jsonServer{"mcpServers", jsonPath{"command"}, "args", func(bin string, args []string) server {
		return server{Command: bin, Args: args, Exposure: "direct"}
	}}
	opencodeServer = jsonServer{"mcp", jsonPath{"command", "0"}, "command", func(bin string, args []string) server {
		return server{Type: "local", Command: append([]string{bin}, args...), Enabled: true}
	}}
)

func (jsonServer) part() Part { return MCP }

func (s jsonServer) path() jsonPath { return jsonPath{s.container, "awp"} }

func (s jsonServer) argv(d *jsonDoc) []string {
	return slices.Concat(d.words(s.path().child("command")), d.words(s.path().child("args")))
}

func (s jsonServer) add(text string, r registration) (string, error) {
	d := parseJSON(text)
	switch {
	case d.find(s.path()) == nil:
		d.put(s.path(), s.value(r.bin, r.serverArgs()))
	case r.isServer(s.argv(d)):
		d.setString(s.path().child(s.binary...), r.bin)
		for _, arg := range lackingArgs(s.argv(d)) {
			d.push(s.path().child(s.args), arg)
		}
	default:
		return "", errForeignServer
	}
	return d.text, d.err
}

func (s jsonServer) drop(text, before string, r registration) (string, error) {
	d := parseJSON(text)
	if r.isServer(s.argv(d)) {
		d.delete(s.path())
		d.prune(jsonPath{s.container}, parseJSON(before))
	}
	return d.text, d.err
}
