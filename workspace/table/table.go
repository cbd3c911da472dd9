// Package table shows the operations of package workspace to this module's faces, which make their commands and tools
// from it. It is no part of the promised Go API.
package table

import (
	"context"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/internal/once"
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
	Local   = op.Local
)

// Sandboxed returns the error for what a command cannot do where it is denied sockets.
func Sandboxed(what string) error { return op.Sandboxed(what) }

// Entries returns every operation.
func Entries() []*Entry { return op.Table }

func handleOf(w *workspace.Workspace) *op.Handle {
	return &op.Handle{Root: w.Root(), Agent: w.Agent, AllowSecret: w.AllowSecret, Notify: w.Notify, Progress: w.Progress}
}

// Call runs one, with a request of its type.
func Call(ctx context.Context, w *workspace.Workspace, e *Entry, request any) (result any, err error) {
	return e.Run(ctx, handleOf(w), request)
}

// Remotely marks the calls of someone who has only a token, and nothing else of this machine.
func Remotely(ctx context.Context) context.Context { return op.Remotely(ctx) }

// IsRemote reports whether [Remotely] has marked a call.
func IsRemote(ctx context.Context) bool { return op.IsRemote(ctx) }

// Expecting has a write fail unless a file still has the version that its caller has seen.
func Expecting(ctx context.Context, path, version string) context.Context {
	return op.Expecting(ctx, op.Expectation{Path: path, Version: version})
}

// Once runs a write, unless one with the same key has succeeded, and returns the answer of the one that did.
func Once(
	ctx context.Context, w *workspace.Workspace, key string, request []byte, write func(context.Context) ([]byte, error),
) ([]byte, error) {
	return once.Do(ctx, handleOf(w), key, request, write)
}
