package op

import (
	"context"
)

// Traits say what an operation does, and what it needs.
type Traits uint8

// An operation that reads journals nothing but the hand edits that bear on it, and the letters that are due.
const Reads Traits = 0

// The traits.
const (
	Writes Traits = 1 << iota
	// replaces marks a write that can take text out of a file. The journal keeps it.
	Replaces
	// letters marks one that reaches other agents. Outside any workspace, it uses the user's own.
	Letters
	NeedsDaemon
	// recordsOnly marks one that needs only the store, which it cannot change, and no key.
	RecordsOnly
)

// Has reports whether they include some others.
func (t Traits) Has(others Traits) bool { return t&others == others }

// None is the request or result of an operation that has none.
type None struct{}

// An Operation has a typed request and result.
type Operation[In, Out any] struct {
	Name   string
	Traits Traits
	run    func(context.Context, *Handle, In) (Out, error)
}

// Declare returns an operation that runs in its caller's process. It reaches the replica by calling others.
func Declare[In, Out any](name string, t Traits, run func(context.Context, *Handle, In) (Out, error)) *Operation[In, Out] {
	return &Operation[In, Out]{name, t, run}
}

// Call runs it. Any failure is an [*Error].
func (o *Operation[In, Out]) Call(ctx context.Context, w *Handle, in In) (out Out, err error) {
	defer Classify(&err)
	return o.run(ctx, w, in)
}
