package scaffold

import (
	"github.com/awp/awp/workspace/internal/home"
)

// AgentFile names one of the files at the top of an agent's folder.
type AgentFile string

// The files.
const (
	IdentityFile   AgentFile = home.IdentityFile
	SoulFile       AgentFile = "SOUL.md"
	UserFile       AgentFile = "USER.md"
	OperationsFile AgentFile = "AGENTS.md"
	ToolsFile      AgentFile = "TOOLS.md"
	HeartbeatFile  AgentFile = "HEARTBEAT.md"
	LongTermFile   AgentFile = "MEMORY.md"
)

// All of them, and those that an agent must have.
var (
	AgentFileNames = []AgentFile{IdentityFile, SoulFile, UserFile, OperationsFile, ToolsFile, HeartbeatFile, LongTermFile}
	RequiredFiles  = AgentFileNames[:2]
)
