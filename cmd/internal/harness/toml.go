package harness

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlServer is the MCP server's table in a TOML file. No library writes TOML back with its comments, so the text is
// spliced, and the result is read again as a check.
type tomlServer struct{}

var (
	tomlSettings = settings{name: "config.toml", entries: []entry{tomlServer{}}}
	serverKey    = []string{"mcp_servers", "awp"}
)

func (tomlServer) part() Part { return MCP }

// readServer returns the command line of the server named awp, and whether there is such a server.
func readServer(text string) (argv []string, exists bool, err error) {
	var config map[string]any
	if err := toml.Unmarshal([]byte(text), &config); err != nil {
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		if located, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := located.Position()
			cause = fmt.Sprintf("line %d, column %d: %s", line, column, cause)
		}
		return nil, false, fmt.Errorf("not valid TOML (%s); fix the file", cause)
	}
	servers, _ := config[serverKey[0]].(map[string]any)
	value, exists := servers[serverKey[1]]
	server, _ := value.(map[string]any)
	args, _ := server["args"].([]any)
	for _, word := range append([]any{server["command"]}, args...) {
		argv = append(argv, fmt.Sprint(word))
	}
	return argv, exists, nil
}

var errInlineServers = errors.New("the file lists its MCP servers in a form that awp cannot edit; give each server a [mcp_servers.NAME] table")

func (tomlServer) add(text string, r registration) (string, error) {
	argv, exists, err := readServer(text)
	switch {
	case err != nil:
		return "", err
	case !exists:
		text = appendTable(text, r)
	case !r.isServer(argv):
		return "", errForeignServer
	default:
		for _, s := range slices.Backward(serverStatements(text)) { // so that the offsets hold
			if slices.Equal(s.key, []string{"command"}) && argv[0] != r.bin {
				text = text[:s.start] + s.spelledKey + " = " + encode(r.bin, "", "") + text[s.end:]
			} else if lacking := lackingArgs(argv); slices.Equal(s.key, []string{"args"}) && lacking != nil {
				text = text[:s.lastElementEnd] + ", " + tomlStrings(lacking) + text[s.lastElementEnd:]
			}
		}
	}
	if argv, _, err = readServer(text); err != nil || argv[0] != r.bin || lackingArgs(argv) != nil {
		return "", errInlineServers
	}
	return text, nil
}

func tomlStrings(words []string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, encode(word, "", "")) // JSON's strings are TOML's too
	}
	return strings.Join(quoted, ", ")
}

func appendTable(text string, r registration) string {
	table := fmt.Sprintf("[%s]\ncommand = %s\nargs = [%s]\n",
		strings.Join(serverKey, "."), encode(r.bin, "", ""), tomlStrings(r.serverArgs()))
	if text != "" {
		if table = "\n" + table; !strings.HasSuffix(text, "\n") {
			table = "\n" + table
		}
	}
	return text + strings.ReplaceAll(table, "\n", lineEnd(text))
}

func (tomlServer) drop(text, _ string, r registration) (string, error) {
	argv, _, err := readServer(text)
	if err != nil || !r.isServer(argv) {
		return text, err
	}
	for _, s := range slices.Backward(serverStatements(text)) {
		head := text[:lineStart(text, s.start)]
		_, tail, _ := strings.Cut(text[s.end:], "\n")
		if eol := lineEnd(text); s.isHeader && strings.HasSuffix(head, eol+eol) {
			head = strings.TrimSuffix(head, eol)
		}
		text = head + tail
	}
	if _, exists, err := readServer(text); err != nil || exists {
		return "", errInlineServers
	}
	return text, nil
}

// statement is a table's header, or a key with its value.
type statement struct {
	// key is relative to the server's.
	key        []string
	spelledKey string
	isHeader   bool
	start, end int
	// lastElementEnd is set if its value is an array.
	lastElementEnd int
}

// serverStatements returns those that define the server named awp, in a text that is valid.
func serverStatements(text string) (statements []statement) {
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		node := parser.Expression()
		s := statement{isHeader: node.Kind != unstable.KeyValue}
		var key []string
		for parts := node.Key(); parts.Next(); {
			part := parts.Node()
			if key = append(key, string(part.Data)); len(key) == 1 {
				s.start = int(part.Raw.Offset)
			}
			s.end = int(part.Raw.Offset + part.Raw.Length)
		}
		if s.spelledKey = text[s.start:s.end]; s.isHeader {
			table = key
		} else {
			key, s.end = slices.Concat(table, key), int(node.Raw.Offset+node.Raw.Length)
			for elements := node.Value().Children(); elements.Next(); {
				s.lastElementEnd = int(elements.Node().Raw.Offset + elements.Node().Raw.Length)
			}
		}
		if len(key) >= len(serverKey) && slices.Equal(key[:len(serverKey)], serverKey) {
			s.key = key[len(serverKey):]
			statements = append(statements, s)
		}
	}
	return statements
}
