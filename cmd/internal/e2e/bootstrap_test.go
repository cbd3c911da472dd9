package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/awp/awp/cmd/internal/harness"
	"github.com/awp/awp/workspace"
)

var everyHarness = []string{".claude", ".config/opencode", ".codex", ".cursor", ".gemini", ".copilot", ".grok", ".pi"}

// homeWith returns a machine whose folder is its HOME and has these folders, and whose PATH is only ~/bin.
func homeWith(t *testing.T, folders ...string) *machine {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	m := &machine{t: t, dir: dir, home: dir, env: []string{"PATH=" + filepath.Join(dir, "bin")}}
	for _, folder := range folders {
		check(os.MkdirAll(m.path(folder), 0o777))
	}
	return m
}

// everything describes each file, folder and link.
func (m *machine) everything() map[string]string {
	all := map[string]string{}
	check(fs.WalkDir(os.DirFS(m.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		check(err)
		target, _ := os.Readlink(m.path(name))
		if all[name] = must(entry.Info()).Mode().String() + target; entry.Type().IsRegular() {
			all[name] += "\n" + m.read(name)
		}
		return nil
	}))
	return all
}

func (m *machine) replace(name, old, fresh string) {
	m.t.Helper()
	contains(m.t, name, m.read(name), old)
	m.save(name, strings.Replace(m.read(name), old, fresh, 1))
}

// linkTo makes a name for a program. A script written here could still be open in another test's child when it is run.
func (m *machine) linkTo(program, name string) string {
	check(os.MkdirAll(filepath.Dir(m.path(name)), 0o777))
	check(os.Symlink(must(exec.LookPath(program)), m.path(name)))
	return m.path(name)
}

func awpBinary() string { return must(filepath.EvalSymlinks(filepath.Join(binDir, "awp"))) }

func TestBootstrapGivesEachHarnessItsFiles(t *testing.T) {
	t.Parallel()
	m := homeWith(t, everyHarness...)
	before := m.everything()
	planned := m.awp("bootstrap", "--dry-run", "--json")
	equal(t, "home after a dry run", m.everything(), before)
	type outcomes []struct{ Changes []harness.Change }
	var plan outcomes
	check(json.Unmarshal([]byte(planned), &plan))
	equal(t, "changes", ask[outcomes](m, "bootstrap", "--all"), plan)

	for _, dir := range []string{".config/opencode", ".codex", ".cursor", ".gemini", ".copilot", ".grok", ".pi/agent"} {
		skill := m.read(dir + "/skills/awp/SKILL.md")
		contains(t, dir+"'s skill", skill, "`"+awpBinary()+"`")
		equal(t, "a placeholder is left", strings.Contains(skill, "CLAUDE_SKILL_DIR"), false)
		equal(t, "it opens with its name", strings.HasPrefix(skill, "---\nname: awp\n"), true)
	}
	contains(t, "the plugin's skill", m.read(".claude/skills/awp/skills/awp/SKILL.md"), "${CLAUDE_SKILL_DIR}/../../bin/awp")
	for _, id := range []string{"codex", "grok"} {
		equal(t, id, m.read("."+id+"/config.toml"), fmt.Sprintf("[mcp_servers.awp]\ncommand = %q\nargs = [\"mcp\", \"--harness\", %q, \"--tools\", \"daily\"]\n", awpBinary(), id))
	}
	for name, parts := range map[string][]string{
		".claude/skills/awp/.claude-plugin/plugin.json": {`"name":"awp"`},
		".claude/skills/awp/.mcp.json":                  {`{"command":"${CLAUDE_PLUGIN_ROOT}/bin/awp","args":["mcp","--harness","claude","--tools","daily"]}`},
		".claude/skills/awp/hooks/hooks.json":           {`"Stop":[{"hooks":[{"type":"command","command":"\"${CLAUDE_PLUGIN_ROOT}/bin/awp\" hook stop --format claude"`},
		".config/opencode/opencode.json":                {`"mcp":{"awp":{"type":"local","command":["BIN","mcp","--harness","opencode","--tools","daily"],"enabled":true}}`},
		".codex/hooks.json":                             {`"PostToolUse":[{"hooks":[{"type":"command","command":"BIN hook inbox --format codex","timeout":10}]}]`},
		".cursor/mcp.json":                              {`{"mcpServers":{"awp":{"command":"BIN","args":["mcp","--harness","cursor","--tools","daily"]}}}`},
		".cursor/hooks.json":                            {`{"version":1,"hooks":{"sessionStart":[{"command":"BIN hook session-start --format cursor","timeout":10}]`},
		".copilot/mcp-config.json":                      {`{"type":"local","command":"BIN","args":["mcp","--harness","copilot","--tools","daily"],"tools":["*"]}`},
		".copilot/hooks/awp.json":                       {`"version":1`, `"agentStop":[{"type":"command","bash":"BIN hook stop --format copilot","timeoutSec":10}]`},
		".pi/agent/mcp.json":                            {`"awp":{"command":"BIN","args":["mcp","--harness","pi","--tools","daily"],"exposure":"direct"}`},
		".gemini/settings.json": {
			`"awp":{"command":"BIN","args":["mcp","--harness","gemini","--tools","daily"]}`,
			`"AfterAgent":[{"hooks":[{"type":"command","command":"BIN hook stop --format gemini","timeout":10000}]}]`,
		},
	} {
		contains(t, name, strings.ReplaceAll(string(must(json.Marshal(json.RawMessage(m.read(name))))), awpBinary(), "BIN"), parts...)
	}

	installed := m.everything()
	equal(t, "harnesses that a second run leaves", strings.Count(m.awp("bootstrap", "-y"), "nothing to change"), len(everyHarness))
	m.awp("bootstrap", "--uninstall", "--dry-run")
	equal(t, "home after a second run", m.everything(), installed)
	m.awp("bootstrap", "--uninstall", "--harness", "claude,gemini")
	m.awp("bootstrap", "--uninstall", "--all")
	equal(t, "home after uninstalling", m.everything(), before)
}

// savedSettings each have the word "dark", which stands for a setting that the user changes.
var savedSettings = map[string]struct{ name, text string }{
	"comments":         {".gemini/settings.json", "// mine\n{\n    \"z\": \"dark\", /* why */\n    \"mcpServers\": {\n        \"b\": {\"url\": \"http://b\"} // last\n    }\n    // end\n}\n// bye"},
	"Windows":          {".gemini/settings.json", "\ufeff{\r\n\t\"z\": \"dark\"\r\n}\r\n"},
	"one line":         {".gemini/settings.json", `{"z":"dark","hooks":{"AfterTool":[{"hooks":[{"command":"mine"}]}]}}`},
	"empty containers": {".gemini/settings.json", "{\n  \"mcpServers\": {},\n  \"hooks\": {\n    \"AfterTool\": []\n  },\n  \"z\": \"dark\"\n}\n"},
	"trailing commas":  {".config/opencode/opencode.jsonc", "{\n  \"z\": \"dark\",\n  \"mcp\": {\n    \"b\": {},\n  },\n}\n"},
	"own hooks":        {".cursor/hooks.json", "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [\n      {\"command\": \"dark hook stop --format cursor\"}\n    ]\n  }\n}\n"},
	"TOML":             {".codex/config.toml", "# mine\nz = 'dark'\nnote = \"\"\"\n[mcp_servers.awp]\n\"\"\"\n\n[mcp_servers.b] # last\ncommand = \"b\"\n"},
	"TOML on Windows":  {".grok/config.toml", "\ufeff[ui]\r\nz = \"dark\"\r\n"},
}

func TestBootstrapKeepsTheUsersSettings(t *testing.T) {
	t.Parallel()
	for title, saved := range savedSettings {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			m := homeWith(t, filepath.Dir(saved.name))
			m.save("dotfiles/file", saved.text)
			check(os.Chmod(m.path("dotfiles/file"), 0o640))
			check(os.Symlink(must(filepath.Rel(filepath.Dir(saved.name), "dotfiles/file")), m.path(saved.name)))
			before := m.everything()

			m.awp("bootstrap", "--all")
			installed, text := m.everything(), m.read("dotfiles/file")
			contains(t, "the file", installed["dotfiles/file"], "-rw-r-----", awpBinary())
			equal(t, "what the file lost", unmatched(saved.text, text), "")
			equal(t, "its line ends are CRLF", strings.Count(text, "\r\n") == strings.Count(text, "\n") && strings.Contains(text, "\n"), strings.Contains(saved.text, "\r"))
			m.awp("bootstrap", "--all")
			equal(t, "home after a second run", m.everything(), installed)
			m.awp("bootstrap", "--all", "--uninstall")
			equal(t, "home after uninstalling", m.everything(), before)

			m.awp("bootstrap", "--all")
			m.replace(saved.name, "dark", "light")
			m.awp("bootstrap", "--all", "--uninstall")
			m.replace(saved.name, "light", "dark")
			equal(t, "home after an edit and uninstalling", m.everything(), before)
		})
	}
}

// unmatched returns the end of old that cannot be found, in order, among the bytes of fresh.
func unmatched(old, fresh string) string {
	for i := range len(fresh) {
		old = strings.TrimPrefix(old, fresh[i:i+1])
	}
	return old
}

func TestBootstrapFollowsAMovedBinaryAndKeepsLaterEdits(t *testing.T) {
	t.Parallel()
	m := homeWith(t, everyHarness...)
	moved := m.linkTo(awpBinary(), "it's my $bin/awp")
	m.save(".gemini/settings.json", "{\n  \"z\": 1\n}\n")
	before := m.everything()
	m.awp("bootstrap", "--all")
	m.replace(".gemini/settings.json", `"awp": {`, `"b": {}, "awp": {"trust": true,`)
	m.replace(".gemini/settings.json", "stop --format gemini", "stop --format gemini --as builder")
	m.save(".codex/config.toml", m.read(".codex/config.toml")+"\n[mcp_servers.awp.env]\nA = [\n  1,\n]\n\n# mine\n[ui]\nz = 1\n")
	m.save(".cursor/skills/mine/SKILL.md", "mine")

	m.awp("bootstrap", "--all", "--bin", moved)
	for name, text := range tree(m.dir) {
		if strings.Contains(text, awpBinary()) && !strings.HasPrefix(name, ".local/") {
			t.Errorf("%s still has the old path:\n%s", name, text)
		}
	}
	contains(t, "Gemini's settings", m.read(".gemini/settings.json"), `"trust": true`, "--as builder")
	equal(t, "stop hooks", strings.Count(m.read(".gemini/settings.json"), "hook stop"), 1)
	equal(t, "the plugin's launcher", string(must(exec.Command(m.path(".claude/skills/awp/bin/awp"), "version").Output())), m.awp("version"))
	var cursor struct {
		Hooks map[string][]struct{ Command string }
	}
	check(json.Unmarshal([]byte(m.read(".cursor/hooks.json")), &cursor))
	words := must(exec.Command("sh", "-c", "printf '%s|' "+cursor.Hooks["stop"][0].Command).Output())
	equal(t, "a hook's words", string(words), moved+"|hook|stop|--format|cursor|")

	m.awp("bootstrap", "--all", "--uninstall")
	equal(t, "Gemini's settings", m.read(".gemini/settings.json"), "{\n  \"z\": 1,\n  \"mcpServers\": {\n    \"b\": {}\n  }\n}\n")
	equal(t, "Codex's settings", m.read(".codex/config.toml"), "\n# mine\n[ui]\nz = 1\n")
	after := m.everything()
	for _, mine := range []string{".gemini/settings.json", ".codex/config.toml", ".cursor/skills", ".cursor/skills/mine", ".cursor/skills/mine/SKILL.md"} {
		before[mine] = after[mine]
	}
	equal(t, "the rest", after, before)
}

func TestUninstallNeedsNoLedger(t *testing.T) {
	t.Parallel()
	m := homeWith(t, everyHarness...)
	m.save(".gemini/settings.json", savedSettings["comments"].text)
	before := tree(m.dir)
	m.awp("bootstrap", "--all")
	check(os.RemoveAll(m.path(".local")))
	m.awp("bootstrap", "--all", "--uninstall")
	equal(t, "files", tree(m.dir), before)
	equal(t, "folders in Claude's skills", len(must(os.ReadDir(m.path(".claude/skills")))), 0)
}

func TestARefusedHarnessIsUntouchedAndStopsNoOther(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, text, cause string }{
		{".gemini/settings.json", "{\n  \"a\": 1\n  \"b\": 2\n}", "not valid JSON (line 3"},
		{".gemini/settings.json", "\xff\xfe{\x00}\x00", "save it as UTF-8"},
		{".gemini/settings.json", `{"hooks": {"AfterAgent": {}}}`, "hooks.AfterAgent is not an array"},
		{".cursor/mcp.json", `[]`, "is not an object"},
		{".cursor/mcp.json", `{"mcpServers": {"awp": {"command": "/other/awp", "args": ["mcp", "--harness", "cursor"]}}}`, "rename or remove"},
		{".codex/config.toml", "a = 1\nb =\n", "not valid TOML (line 2"},
		{".codex/config.toml", "mcp_servers = {b = {command = 'b'}}\n", "[mcp_servers.NAME]"},
		{".grok/config.toml", "[mcp_servers.awp]\nurl = 'https://example.com'\n", "rename or remove"},
		{".claude/skills/awp/SKILL.md", "mine", "move it away"},
		{".copilot/skills/awp/SKILL.md", "mine", "move it away"},
		{".config/opencode/plugins/awp.js", "mine", "move it away"},
	} {
		m := homeWith(t, ".pi")
		m.save(c.name, c.text)
		before := m.everything()
		o := m.try("awp", "bootstrap", "--all")
		equal(t, "exit code", o.exit, 1)
		contains(t, "the message", o.stderr, filepath.Dir(m.path(c.name)), c.cause)
		after := m.everything()
		contains(t, "pi's skill", after[".pi/agent/skills/awp/SKILL.md"], "name: awp")
		maps.DeleteFunc(after, func(name, _ string) bool {
			return strings.HasPrefix(name, ".pi/") || strings.HasPrefix(name, ".local")
		})
		equal(t, "the rest", after, before)
		m.try("awp", "bootstrap", "--all", "--uninstall")
		equal(t, "home after uninstalling", m.everything(), before)
	}
}

func TestBootstrapHonoursTheVendorsVariables(t *testing.T) {
	t.Parallel()
	m := homeWith(t, "data")
	m.env = append(m.env, "XDG_DATA_HOME="+m.path("data"))
	skills := map[string]string{
		"CLAUDE_CONFIG_DIR": "", "CODEX_HOME": "", "COPILOT_HOME": "", "GROK_HOME": "", "PI_CODING_AGENT_DIR": "",
		"XDG_CONFIG_HOME": "opencode", "GEMINI_CLI_HOME": ".gemini",
	}
	for variable, below := range skills {
		m.env = append(m.env, variable+"="+m.path(variable))
		check(os.MkdirAll(m.path(variable+"/"+below), 0o777))
	}
	m.awp("bootstrap", "--all")
	for variable, below := range skills {
		equal(t, "a skill under "+variable, len(tree(m.path(variable+"/"+below+"/skills/awp"))) > 0, true)
	}
	contains(t, "the ledger", m.read("data/awp-bootstrap/ledger.json"), awpBinary())
	equal(t, "folders in home", len(must(os.ReadDir(m.dir))), len(skills)+1)
}

func TestBootstrapListsAndChooses(t *testing.T) {
	t.Parallel()
	m := homeWith(t)
	equal(t, "with no harness", m.failure("bootstrap", "--all").Code, workspace.CodeNotFound)
	m.linkTo(awpBinary(), "bin/grok") // which has --version
	m.save(".cursor/mcp.json", "")
	before := m.everything()
	contains(t, "with no terminal", m.try("awp", "bootstrap").stderr, "--all", "cursor, grok")
	contains(t, "a wrong name", m.failure("bootstrap", "--harness", "grok,vim").Message, `"vim"`, "claude, opencode")
	contains(t, "an absent harness", m.failure("bootstrap", "--harness", "grok,codex").Message, "codex on PATH", m.path(".codex"))
	contains(t, "a wrong binary", m.failure("bootstrap", "--all", "--bin", "./none").Message, "--bin")

	m.awp("bootstrap", "--harness", "grok")
	cursor := harness.Status{ID: "cursor", Name: "Cursor", Gets: []harness.Part{"skill", "mcp", "hooks"}}
	grok := harness.Status{ID: "grok", Name: "grok", Exe: m.path("bin/grok"), Version: strings.TrimSpace(m.awp("--version")), Gets: []harness.Part{"skill", "mcp"}}
	grok.Installed.Skill, grok.Installed.MCP = true, true
	equal(t, "statuses", ask[[]harness.Status](m, "bootstrap"), []harness.Status{cursor, grok})
	equal(t, "the table", strings.Fields(m.awp("bootstrap", "--list")),
		strings.Fields("HARNESS VERSION SKILL MCP HOOKS cursor - no no no grok "+grok.Version+" yes yes -"))

	m.awp("bootstrap", "--all")
	m.awp("bootstrap", "--all", "--uninstall")
	equal(t, "home after uninstalling", m.everything(), before)
}

func TestBootstrapGivesAnEarlierInstallationTheDailyTools(t *testing.T) {
	t.Parallel()
	m := homeWith(t)
	earlier := map[string][2]string{
		".cursor/mcp.json": {`{"mcpServers": {"awp": {"command": "BIN", "args": ["mcp", "--harness", "cursor"@]}}}`, `,"--tools","daily"`},
		".config/opencode/opencode.json": {
			`{"mcp": {"awp": {"command": ["BIN", "mcp", "--harness", "opencode", "--as", "b"@]}}}`, `,"--tools","daily"`,
		},
		".codex/config.toml": {
			"[mcp_servers.awp]\nargs = [\n  'mcp', '--harness',\n  'codex'@, # mine\n]\ncommand = 'BIN'\n", `, "--tools", "daily"`,
		},
		".grok/config.toml":        {"[mcp_servers.awp]\ncommand = 'BIN'\nargs = ['mcp', '--harness', 'grok', '--tools=all']\n"},
		".copilot/mcp-config.json": {`{"mcpServers": {"awp": {"command": "BIN", "args": ["mcp", "--harness", "copilot", "--tools", "core"]}}}`},
	}
	for name, c := range earlier {
		m.save(name, strings.NewReplacer("BIN", awpBinary(), "@", "").Replace(c[0]))
	}
	m.awp("bootstrap", "--all")
	for name, c := range earlier {
		equal(t, name, m.read(name), strings.NewReplacer("BIN", awpBinary(), "@", c[1]).Replace(c[0]))
	}
	m.save(".grok/config.toml", "[mcp_servers]\nawp = {command = '"+awpBinary()+"', args = ['mcp', '--harness', 'grok']}\n")
	contains(t, "an inline table", m.try("awp", "bootstrap", "--all").stderr, "[mcp_servers.NAME]")
}

// .ci/harnesses runs these in the harnesses themselves.
func TestScriptedHooksRunAWPAndNeverThrow(t *testing.T) {
	t.Parallel()
	needs(t, "node")
	m := homeWith(t, ".config/opencode", ".pi")
	m.awp("bootstrap", "--all", "--bin", m.linkTo("sh", `my "bin"/awp`)) // so that the file hook is its command
	m.save("project/hook", `echo "$1" "$(cat)"`)
	m.save("opencode.mjs", m.read(".config/opencode/plugins/awp.js"))
	m.save("pi.mjs", m.read(".pi/agent/extensions/awp.js"))
	node := exec.Command("node", "--input-type=module", "-e", `
		const { AwpPlugin } = await import("./opencode.mjs"), { default: extend } = await import("./pi.mjs")
		const client = { session: { get: async ({ path }) => ({ data: { parentID: path.id == "child" && "main" } }) } }
		for (const cwd of ["project", "absent"]) {
			const plugin = await AwpPlugin({ client, directory: cwd }), pi = {}
			for (const [sessionID, result] of [["child", { output: "" }], ["main"], ["main", { output: "" }], ["main", { content: [] }]]) {
				await plugin["tool.execute.after"]({ sessionID }, result)
				console.log(JSON.stringify(result))
			}
			extend({ on: (event, handler) => (pi[event] = handler) })
			for (const parentToolCallId of ["script", undefined]) {
				console.log(JSON.stringify(await pi.tool_result({ content: [], parentToolCallId }, { cwd, model: { id: "m" } })))
			}
		}`)
	node.Dir, node.Stderr = m.dir, os.Stderr
	equal(t, "results", strings.Split(strings.TrimSpace(string(must(node.Output()))), "\n"), []string{
		`{"output":""}`, `undefined`, `{"output":"\n\nsession-start {}"}`, `{"content":[{"type":"text","text":"inbox {}"}]}`,
		`undefined`, `{"content":[{"type":"text","text":"session-start {\"model\":\"m\"}"}]}`,
		`{"output":""}`, `undefined`, `{"output":""}`, `{"content":[]}`, `undefined`, `undefined`,
	})
}
