// Package harness installs awp's skill, MCP server and hooks into agent harnesses, and takes them out again.
//
// A harness gets pieces of two kinds: files that are wholly ours ([copies]), and entries in a file of the user's
// ([settings]). Every piece is planned before any is written, so a harness that is refused is left as it was.
// A [ledger] in our data directory holds what it takes to undo the writes.
package harness

import (
	"os"
	"path/filepath"
)

// Part is something that a harness can get.
type Part string

// The parts.
const (
	Skill Part = "skill"
	MCP   Part = "mcp"
	Hooks Part = "hooks"
)

// Harness is a program that runs an agent.
type Harness struct {
	ID, Name string
	// Advice is what its user has left to do after an installation, if anything.
	Advice string

	executables []string
	// dir holds its configuration. The paths of its pieces are relative to it.
	dir string
	// trace is a further folder that shows it to be installed.
	trace  string
	pieces []piece
}

type piece interface {
	parts() []Part
	installed(*plan) []Part
	install(*plan) error
	uninstall(*plan) error
}

const hookSeconds = 10

const codexAdvice = "Codex skips new hooks until you trust them: run /hooks in Codex. It also asks before using a tool that can reach " +
	"beyond the swarm (send, state, connect, listen, grant), and codex exec refuses those tools. To allow them, set " +
	`default_tools_approval_mode = "approve" under [mcp_servers.awp] in config.toml.`

func known(home string) []Harness {
	dir := func(variable, fallback string) string {
		if named := os.Getenv(variable); named != "" {
			if abs, err := filepath.Abs(named); err == nil {
				return abs
			}
		}
		return filepath.Join(home, fallback)
	}
	awpSkill := skill("awp/skills/awp")
	return []Harness{
		{
			ID: "claude", Name: "Claude Code", executables: []string{"claude"}, dir: dir("CLAUDE_CONFIG_DIR", ".claude"),
			pieces: []piece{claudePlugin},
		},
		{
			ID: "opencode", Name: "opencode", executables: []string{"opencode"}, dir: filepath.Join(xdg("XDG_CONFIG_HOME", home, ".config"), "opencode"),
			pieces: []piece{awpSkill, script("opencode", "plugins"), settings{
				name: "opencode.json", alternative: "opencode.jsonc",
				blank:   "{\n  \"$schema\": \"https://opencode.ai/config.json\"\n}\n", // which opencode would add itself
				entries: []entry{opencodeServer},
			}},
		},
		{
			ID: "codex", Name: "Codex", executables: []string{"codex"}, dir: dir("CODEX_HOME", ".codex"),
			Advice: codexAdvice,
			pieces: []piece{awpSkill, tomlSettings, jsonSettings("hooks.json", jsonHooks{
				grouped: true, handler: handler{Type: "command", Timeout: hookSeconds},
				events: []event{{"SessionStart", sessionStart}, {"UserPromptSubmit", inbox}, {"PostToolUse", inbox}, {"Stop", stop}},
			})},
		},
		{
			ID: "cursor", Name: "Cursor", executables: []string{"cursor-agent", "cursor"}, dir: filepath.Join(home, ".cursor"),
			Advice: "Cursor may ask you to approve the MCP server awp.",
			pieces: []piece{awpSkill, jsonSettings("mcp.json", plainServer), jsonSettings("hooks.json", jsonHooks{
				versioned: true, handler: handler{Timeout: hookSeconds},
				events: []event{{"sessionStart", sessionStart}, {"postToolUse", inbox}, {"stop", stop}},
			})},
		},
		{
			ID: "gemini", Name: "Gemini CLI", executables: []string{"gemini"}, dir: filepath.Join(dir("GEMINI_CLI_HOME", ""), ".gemini"),
			pieces: []piece{awpSkill, jsonSettings("settings.json", plainServer, jsonHooks{
				grouped: true, handler: handler{Type: "command", Timeout: hookSeconds * 1000},
				events: []event{{"SessionStart", sessionStart}, {"BeforeAgent", inbox}, {"AfterTool", inbox}, {"AfterAgent", stop}},
			})},
		},
		{
			ID: "copilot", Name: "GitHub Copilot CLI", executables: []string{"copilot"}, dir: dir("COPILOT_HOME", ".copilot"),
			pieces: []piece{awpSkill, jsonSettings("mcp-config.json", copilotServer), jsonSettings("hooks/awp.json", jsonHooks{
				versioned: true, bash: true, handler: handler{Type: "command", TimeoutSec: hookSeconds},
				events: []event{
					{"sessionStart", sessionStart}, {"postToolUse", inbox}, {"postToolUseFailure", inbox}, {"agentStop", stop},
				},
			})},
		},
		{
			ID: "grok", Name: "grok", executables: []string{"grok"}, dir: dir("GROK_HOME", ".grok"),
			pieces: []piece{awpSkill, tomlSettings},
		},
		{
			ID: "pi", Name: "pi", executables: []string{"pi"}, dir: dir("PI_CODING_AGENT_DIR", ".pi/agent"), trace: filepath.Join(home, ".pi"),
			pieces: []piece{awpSkill, jsonSettings("mcp.json", piServer), script("pi", "extensions")},
		},
		{
			ID: "openclaw", Name: "OpenClaw", executables: []string{"openclaw", "clawdbot"}, dir: dir("OPENCLAW_STATE_DIR", clawDir(home)),
			pieces: []piece{skill("openclaw/awp-experiment")},
		},
	}
}

// clawDir is the one of OpenClaw's earlier name, if only that exists.
func clawDir(home string) string {
	for _, name := range []string{".openclaw", ".clawdbot"} {
		if _, err := os.Stat(filepath.Join(home, name)); err == nil {
			return name
		}
	}
	return ".openclaw"
}

// xdg returns a base directory. The specification has a relative one ignored.
func xdg(variable, home, fallback string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(home, fallback)
}
