package liveharness

// A harness says how to run one for a turn. $URL stands for the scripted model's.
type harness struct {
	id string
	// argv lacks only the prompt.
	argv, env []string
	// files are the user's own settings, from before awp bootstrap.
	files map[string]string
	// shell is its tool that runs a command, with the arguments in which %s is that command.
	shell, shellArguments string
	// subagent is likewise its tool that starts another model with a prompt, if it has one.
	subagent, subagentArguments string
	// script is its tool that calls those which it does not offer.
	script string
	// showsAfterFailure is set if a hook can add to the result of an MCP tool that has failed.
	showsAfterFailure bool
}

const madeUpKey = "made-up"

var claude = harness{
	id: "claude", showsAfterFailure: true,
	argv: []string{"claude", "--allowedTools", "Bash", "mcp__plugin_awp_awp", "Skill", "Agent", "-p"},
	env: []string{
		"ANTHROPIC_BASE_URL=$URL", "ANTHROPIC_API_KEY=" + madeUpKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"DISABLE_AUTOUPDATER=1", "ENABLE_TOOL_SEARCH=false",
	},
	files: map[string]string{".claude/settings.json": "{}"},
	shell: "Bash", shellArguments: `{"command":%s}`,
	subagent:          "Agent",
	subagentArguments: `{"description":"Help","prompt":%s,"subagent_type":"general-purpose","run_in_background":false}`,
}

// codexScript is the tool through which Codex's default model calls most others, in JavaScript.
const codexScript = "exec"

const codexSettings = `model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "$URL/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
`

// codexIn runs Codex in one of its sandboxes. The flag stands in for a user who has trusted the hooks.
func codexIn(sandbox string) harness {
	return harness{
		id:    "codex",
		argv:  []string{"codex", "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "-s", sandbox},
		env:   []string{"SCRIPTED_KEY=" + madeUpKey},
		files: map[string]string{".codex/config.toml": codexSettings},
		shell: "exec_command", shellArguments: `{"cmd":%s,"yield_time_ms":30000}`, script: codexScript,
		subagent: "spawn_agent", subagentArguments: `{"task_name":"help","message":%s,"fork_turns":"none"}`,
	}
}

var gemini = harness{
	id:   "gemini",
	argv: []string{"gemini", "-m", "gemini-2.5-pro", "--approval-mode", "yolo", "-p"},
	env:  []string{"GEMINI_API_KEY=" + madeUpKey, "GOOGLE_GEMINI_BASE_URL=$URL", "GEMINI_CLI_TRUST_WORKSPACE=true"},
	files: map[string]string{".gemini/settings.json": `{
		"security": {"auth": {"selectedType": "gemini-api-key"}},
		"privacy": {"usageStatisticsEnabled": false},
		"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
	}`},
	shell: "run_shell_command", shellArguments: `{"command":%s}`,
	subagent: "invoke_agent", subagentArguments: `{"agent_name":"generalist","prompt":%s}`,
}

var opencode = harness{
	id:   "opencode",
	argv: []string{"opencode", "run"},
	env: []string{
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1", "npm_config_offline=true",
	},
	files: map[string]string{".config/opencode/opencode.json": `{
		"model": "scripted/scripted",
		"provider": {"scripted": {
			"npm": "@ai-sdk/openai-compatible",
			"options": {"baseURL": "$URL/v1", "apiKey": "` + madeUpKey + `"},
			"models": {"scripted": {}}
		}}
	}`},
	shell: "bash", shellArguments: `{"command":%s,"description":"Run it"}`,
	subagent: "task", subagentArguments: `{"description":"Help","prompt":%s,"subagent_type":"general"}`,
}

var copilot = harness{
	id: "copilot", showsAfterFailure: true,
	argv: []string{"copilot", "--allow-all-tools", "-p"},
	env: []string{
		"COPILOT_OFFLINE=true", "COPILOT_PROVIDER_BASE_URL=$URL/v1", "COPILOT_PROVIDER_API_KEY=" + madeUpKey,
		"COPILOT_MODEL=scripted", "COPILOT_AUTO_UPDATE=false",
	},
	shell: "bash", shellArguments: `{"command":%s,"description":"Run it"}`,
	subagent:          "task",
	subagentArguments: `{"name":"helper","description":"Help","prompt":%s,"agent_type":"general-purpose","mode":"sync"}`,
}

var pi = harness{
	id: "pi", showsAfterFailure: true,
	argv: []string{"pi", "--provider", "scripted", "--model", "scripted", "-p"},
	env:  []string{"PI_OFFLINE=1", "PI_TELEMETRY=0"},
	files: map[string]string{".pi/agent/models.json": `{"providers": {"scripted": {
		"baseUrl": "$URL/v1", "api": "openai-completions", "apiKey": "` + madeUpKey + `", "models": [{"id": "scripted"}]
	}}}`},
	shell: "bash", shellArguments: `{"command":%s}`,
}

var harnesses = []harness{claude, codexIn("danger-full-access"), gemini, opencode, copilot, pi}

func sandboxedClaude() harness {
	h := claude
	h.files = map[string]string{".claude/settings.json": `{"sandbox":{"enabled":true,"failIfUnavailable":true}}`}
	return h
}
