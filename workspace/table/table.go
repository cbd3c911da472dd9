// Package table shows the operations of package workspace to this module's faces, which make their commands and tools
// from it. It is no part of the promised Go API.
package table

import (
	"context"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/internal/op"
)

type (
	// An Entry is one operation.
	Entry = op.Entry
	// A Command is one of an operation's commands.
	Command = op.Command
	// Traits say what an operation does.
	Traits = op.Traits
	// None is the request of an operation that has none.
	None = op.None
)

// The traits that bear on a face.
const (
	Reads   = op.Reads
	Writes  = op.Writes
	Outward = op.Outward
	Daily   = op.Daily
	Letters = op.Letters
	Core    = op.Core
)

// Sandboxed returns the error for what a command cannot do where it is denied sockets.
func Sandboxed(what string) error { return op.Sandboxed(what) }

// Entries returns every operation.
func Entries() []*Entry { return op.Table }

// Call runs one, with a request of its type.
func Call(ctx context.Context, w *workspace.Workspace, e *Entry, request any) (result any, err error) {
	handle := &op.Handle{
		Root: w.Root(), Agent: w.Agent, AllowSecret: w.AllowSecret, Notify: w.Notify, Progress: w.Progress,
	}
	return e.Run(ctx, handle, request)
}
