package harness

import (
	"strings"
	"testing"
)

// An entry is added to a user's settings once, or not at all. Dropping it again leaves what they had, but for spaces.
func FuzzSettings(f *testing.F) {
	for _, text := range []string{
		"{}", "{\r\n\t// mine\r\n\t\"mcpServers\": {\"other\": {\"command\": \"x\"},}, /* end */\r\n}", `{"version": 1, "hooks": {"Stop": [{"hooks": []}]}, "mcp": {}}`,
		`{"mcpServers": {"awp": {"command": "/old/awp", "args": ["mcp", "--harness", "some"]}}}`,
		"model = 'x' # mine\n[mcp_servers.other]\ncommand = \"x\"", "[mcp_servers.awp]\ncommand = '/old/awp'\nargs = [\n  'mcp', '--harness', 'some', # mine\n]\n",
	} {
		f.Add(text)
	}
	var entries []entry
	for _, h := range known(f.TempDir()) {
		for _, p := range h.pieces {
			if s, isSettings := p.(settings); isSettings {
				entries = append(entries, s.entries...)
			}
		}
	}
	r := registration{harness: "some", bin: "/new/awp", earlierBins: []string{"/old/awp"}}
	f.Fuzz(func(t *testing.T, text string) {
		for _, e := range entries {
			added, err := e.add(text, r)
			if err != nil {
				continue
			}
			if again, err := e.add(added, r); err != nil || again != added || !strings.Contains(added, r.bin) {
				t.Fatalf("%T gave %q, and then %q, %v", e, added, again, err)
			}
			if without, err := e.drop(text, text, r); err != nil || without != text {
				continue // it had the entry
			}
			versioned := parseJSON(text) // the version stays where the user has hooks
			versioned.put(versionPath, 1)
			if dropped, err := e.drop(added, text, r); err != nil || squeeze(dropped) != squeeze(text) && squeeze(dropped) != squeeze(versioned.text) {
				t.Fatalf("%T gave %q, and then %q, %v", e, added, dropped, err)
			}
		}
	})
}
