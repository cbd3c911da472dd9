package workspace

import (
	_ "github.com/awp/awp/workspace/internal/artifacts" // each registers its operations, and the kinds that they use
	_ "github.com/awp/awp/workspace/internal/attempts"
	_ "github.com/awp/awp/workspace/internal/backup"
	_ "github.com/awp/awp/workspace/internal/cluster"
	_ "github.com/awp/awp/workspace/internal/contracts"
	_ "github.com/awp/awp/workspace/internal/daemon"
	_ "github.com/awp/awp/workspace/internal/feed"
	_ "github.com/awp/awp/workspace/internal/files"
	_ "github.com/awp/awp/workspace/internal/fulltext"
	_ "github.com/awp/awp/workspace/internal/history"
	_ "github.com/awp/awp/workspace/internal/identity"
	_ "github.com/awp/awp/workspace/internal/locate"
	_ "github.com/awp/awp/workspace/internal/locks"
	_ "github.com/awp/awp/workspace/internal/mail"
	_ "github.com/awp/awp/workspace/internal/memories"
	_ "github.com/awp/awp/workspace/internal/overview"
	_ "github.com/awp/awp/workspace/internal/profiles"
	_ "github.com/awp/awp/workspace/internal/redaction"
	_ "github.com/awp/awp/workspace/internal/setup"
	_ "github.com/awp/awp/workspace/internal/swarms"
	_ "github.com/awp/awp/workspace/internal/tasks"
	_ "github.com/awp/awp/workspace/internal/tokens"
	_ "github.com/awp/awp/workspace/internal/trackers"
	_ "github.com/awp/awp/workspace/internal/validation"
	_ "github.com/awp/awp/workspace/internal/workers"
)
