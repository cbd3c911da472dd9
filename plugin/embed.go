// Package plugin embeds what awp bootstrap copies into harnesses.
package plugin

import "embed"

// Files holds the Claude Code plugin, with the skill, under awp/, and OpenClaw's skill under openclaw/. The hooks of
// opencode and pi are under scripts/; each is installed as one file, after hook.js.
//
//go:embed awp awp/.claude-plugin awp/.mcp.json scripts openclaw
var Files embed.FS
