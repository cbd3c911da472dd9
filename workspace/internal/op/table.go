// Package op declares operations: their table, their errors, and the handle that they are called with.
package op

import (
	"context"
	"reflect"

	"github.com/awp/awp/internal/protocol"
)

// Traits say what an operation does, and what it needs.
type Traits uint16

// Reads marks an operation that journals nothing but the hand edits that bear on it, and the letters that are due.
const Reads Traits = 0

// The other traits.
const (
	Writes Traits = 1 << iota
	// Outward marks one that can reach agents beyond the swarm.
	Outward
	// Unsandboxed marks one that opens a port, gives access or stops the daemon, which no sandboxed caller may ask for.
	Unsandboxed
	// Letters marks one that reaches other agents. Outside any workspace, it uses the user's own.
	Letters
	NeedsDaemon
	// RecordsOnly marks one that needs only the store, which it cannot change, and no key.
	RecordsOnly
	// Core and Daily mark those whose tools are in the small sets of those names.
	Core
	Daily
	// Local marks one whose tool is not offered over HTTP, as it runs a command, reads a path, dials an address or gives
	// access.
	Local
)

// Has reports whether they include some others.
func (t Traits) Has(others Traits) bool { return t&others == others }

// None is the request or result of an operation that has none.
type None struct{}

// An Entry is an operation as a face sees it, whatever its types.
type Entry struct {
	Name            string
	Traits          Traits
	Request, Result reflect.Type
	// Run takes and returns values of those types.
	Run      func(ctx context.Context, w *Handle, request any) (result any, err error)
	Commands []Command
	Tool     Tool
}

// Table has every operation, in the order of their declarations. It is complete once the program has started.
var Table []*Entry

// A Command offers an operation on the command line. Its arguments fill the first fields of the request, and each other
// field is a flag. Package cmd/internal/console describes the tags that adjust this.
type Command struct {
	// Usage has the command's words, and then its arguments, as in "task list [PROJECT]".
	Usage string
	// Help starts with a summary of one line.
	Help string
	// Examples are what follows the command's words.
	Examples []string
	// Preset, if set, is the request before the command line has changed it.
	Preset any
	// Omitted are flags that it does not have, and Choices the values of those that have fixed ones.
	Omitted []string
	Choices map[string]protocol.Choice
}

// A Tool offers an operation to a model. Its parameters are the fields of the request.
type Tool struct {
	Name, Description string
	// Paged are the paths in the result of the lists that come a page at a time. A # stands for each item of a list.
	Paged []string
}

// An Operation has a typed request and result.
type Operation[In, Out any] struct {
	entry *Entry
	run   func(context.Context, *Handle, In) (Out, error)
}

// Declare adds an operation that runs in its caller's process. It reaches the replica by calling others.
func Declare[In, Out any](
	name string, t Traits, run func(context.Context, *Handle, In) (Out, error),
) *Operation[In, Out] {
	entry := &Entry{Name: name, Traits: t, Request: reflect.TypeFor[In](), Result: reflect.TypeFor[Out]()}
	o := &Operation[In, Out]{entry, run}
	o.entry.Run = func(ctx context.Context, w *Handle, request any) (any, error) { return o.Call(ctx, w, request.(In)) }
	Table = append(Table, o.entry)
	return o
}

// Call runs it. Any failure is an [*Error].
func (o *Operation[In, Out]) Call(ctx context.Context, w *Handle, in In) (out Out, err error) {
	defer Classify(&err)
	return o.run(ctx, w, in)
}

// Is gives it further traits.
func (o *Operation[In, Out]) Is(t Traits) *Operation[In, Out] {
	o.entry.Traits |= t
	return o
}

// Tool gives it a [Tool].
func (o *Operation[In, Out]) Tool(name, description string, paged ...string) *Operation[In, Out] {
	o.entry.Tool = Tool{name, description, paged}
	return o
}

// Command gives it a [Command], which With, Without and Choice then adjust.
func (o *Operation[In, Out]) Command(usage, help string, examples ...string) *Operation[In, Out] {
	o.entry.Commands = append(o.entry.Commands, Command{Usage: usage, Help: help, Examples: examples})
	return o
}

func (o *Operation[In, Out]) lastCommand() *Command {
	return &o.entry.Commands[len(o.entry.Commands)-1]
}

// With sets the defaults of its last command.
func (o *Operation[In, Out]) With(preset In) *Operation[In, Out] {
	o.lastCommand().Preset = preset
	return o
}

// Without takes flags away from its last command.
func (o *Operation[In, Out]) Without(flags ...string) *Operation[In, Out] {
	o.lastCommand().Omitted = flags
	return o
}

// Choice names the values of one of its last command's flags.
func (o *Operation[In, Out]) Choice(flag string, values protocol.Choice) *Operation[In, Out] {
	if o.lastCommand().Choices == nil {
		o.lastCommand().Choices = map[string]protocol.Choice{}
	}
	o.lastCommand().Choices[flag] = values
	return o
}
