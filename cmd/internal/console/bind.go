package console

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

// A declared command is one of the table's.
type declared struct {
	table.Command
	entry *table.Entry
	// words name it, and arguments are the rest of its usage up to any flag.
	words, arguments []string
}

// declaredCommands returns them by their words.
func declaredCommands() map[string]declared {
	all := map[string]declared{}
	for _, entry := range table.Entries() {
		for _, command := range entry.Commands {
			d := declared{Command: command, entry: entry}
			usage, _, _ := strings.Cut(strings.Replace(command.Usage, " [flags] [--]", "", 1), "--")
			for word := range strings.FieldsSeq(strings.TrimSuffix(usage, "[")) {
				if word == strings.ToLower(word) {
					d.words = append(d.words, word)
				} else {
					d.arguments = append(d.arguments, word)
				}
			}
			all[strings.Join(d.words, " ")] = d
		}
	}
	return all
}

func (c *Console) declaration(words string) declared {
	d, found := c.unbound[words]
	if !found {
		panic(words + " is no command of the table, or is bound twice")
	}
	return d
}

// Printed returns the table's command with some words. Unless JSON is asked for, text shows its result.
func Printed[Out any](c *Console, words string, text func(Out)) *cobra.Command {
	return PrintedWith(c, words, func(_ any, result Out) { text(result) })
}

// PrintedWith is [Printed] for a text that also tells of the request.
func PrintedWith[In, Out any](c *Console, words string, text func(In, Out)) *cobra.Command {
	entry := c.declaration(words).entry
	if !entry.Result.AssignableTo(reflect.TypeFor[Out]()) {
		panic(words + " has a result of another type")
	}
	return Handled(c, words, func(ctx context.Context, w *workspace.Workspace, req In) error {
		result, err := table.Call(ctx, w, entry, req)
		return Respond(c, result, err, func() { text(req, result.(Out)) })
	})
}

// Handled returns the table's command with some words, whose work is more than its one operation.
func Handled[In any](
	c *Console, words string, work func(context.Context, *workspace.Workspace, In) error,
) *cobra.Command {
	d := c.declaration(words)
	if delete(c.unbound, words); !d.entry.Request.AssignableTo(reflect.TypeFor[In]()) {
		panic(words + " has a request of another type")
	}
	request := reflect.New(d.entry.Request).Elem()
	if d.Preset != nil {
		request.Set(reflect.ValueOf(d.Preset))
	}
	cmd, arguments := d.command(fieldsOf(request))
	if d.entry.Traits.Has(table.Letters) {
		c.Anywhere(MakePersonal, cmd)
	}
	cmd.RunE = Action(func(ctx context.Context, args []string) error {
		open := c.Open
		if at := slices.Index(d.arguments, "[DIR]"); at >= 0 {
			open = func() (*workspace.Workspace, error) { return c.WorkspaceAt(Optional(args, at)) }
		}
		w, err := open()
		if err != nil {
			return err
		} else if err := d.fill(w, arguments, d.spread(args)); err != nil {
			return err
		}
		return work(ctx, w, request.Interface().(In))
	})
	return cmd
}

// command returns one with its help and flags, and the fields that its arguments fill. [DIR] names the workspace, and
// fills none.
func (d declared) command(fields []*field) (_ *cobra.Command, arguments []*field) {
	name := strings.Join(d.words, " ")
	cmd := &cobra.Command{Use: d.words[len(d.words)-1] + strings.TrimPrefix(d.Usage, name), Example: "  awp " + name}
	if summary, more, isLong := strings.Cut(d.Help, "\n"); isLong {
		cmd.Long = summary + ".\n" + more
	}
	cmd.Short, _, _ = strings.Cut(d.Help, "\n")
	if len(d.Examples) > 0 {
		cmd.Example = strings.ReplaceAll(cmd.Example+" "+strings.Join(d.Examples, "\n"+cmd.Example+" "), " \n", "\n")
	}
	filled := len(slices.DeleteFunc(slices.Clone(d.arguments), func(word string) bool { return word == "[DIR]" }))
	arguments = fields[:min(filled, len(fields))]
	for _, f := range fields[len(arguments):] {
		if f.name != "" && !slices.Contains(d.Omitted, f.name) {
			f.addTo(cmd)
		}
	}
	for flag, choice := range d.Choices {
		choiceFlag(cmd, flag, choice)
	}
	takesTheRest := len(arguments) > 0 && arguments[len(arguments)-1].takesTheRest()
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if d.namesTask() {
			args = d.spread(args)
		}
		switch {
		case len(args) == 1 && d.namesTask() && d.required() > 1:
			return errors.New("missing SLUG or PROJECT; name a task by both, as PROJECT SLUG or PROJECT/SLUG")
		case len(args) < d.required():
			return fmt.Errorf("missing %s", strings.Join(d.arguments[len(args):d.required()], " and "))
		case len(args) > len(d.arguments) && !takesTheRest:
			return fmt.Errorf("unexpected argument %q; put quotes around a text that has spaces", args[len(d.arguments)])
		}
		return nil
	}
	return cmd, arguments
}

func (d declared) namesTask() bool {
	return d.words[0] == "task" && len(d.arguments) > 1 && d.arguments[0] == "PROJECT"
}

// spread lets one argument, PROJECT/SLUG, stand for those two. The operation takes that as a slug.
func (d declared) spread(args []string) []string {
	if d.namesTask() && len(args) > 0 && !strings.HasPrefix(args[0], "..") && strings.ContainsAny(strings.Trim(args[0], "/"), "/:") {
		return append([]string{""}, args...)
	}
	return args
}

func (f *field) takesTheRest() bool { return f.is("words") || f.value.Kind() == reflect.Slice }

func (d declared) required() int {
	return len(slices.DeleteFunc(slices.Clone(d.arguments), func(word string) bool { return word[0] == '[' }))
}

// fill puts the arguments in their fields. Those beyond the required ones go to the optional ones, from the left.
func (d declared) fill(w *workspace.Workspace, fields []*field, args []string) error {
	spare := len(args) - d.required()
	for i, f := range fields {
		if d.arguments[i][0] == '[' {
			if spare--; spare < 0 {
				continue
			}
		}
		given := args[:1]
		if f.is("words") {
			given = []string{strings.Join(args, " ")}
		} else if f.takesTheRest() {
			given, f.options = args, append(f.options, "repeated")
		}
		for _, text := range given {
			if f.is("path") {
				text = PathIn(w, text)
			}
			if err := f.Set(text); err != nil {
				return Invalid(fmt.Errorf("%s: %w", d.arguments[i], err))
			}
		}
		if err := f.load(); err != nil {
			return err
		}
		args = args[1:]
	}
	return nil
}

// AddUnbound adds those of the table's commands that have no text of their own, and whose first word is wanted. They
// print their results as JSON.
func (c *Console) AddUnbound(root *cobra.Command, isWanted func(name string) bool) {
	for _, words := range slices.Sorted(maps.Keys(c.unbound)) {
		parent, d := root, c.unbound[words]
		if !isWanted(d.words[0]) {
			continue
		}
		for _, word := range d.words[:len(d.words)-1] {
			at := slices.IndexFunc(parent.Commands(), func(child *cobra.Command) bool { return child.Name() == word })
			if at < 0 {
				at = len(parent.Commands())
				parent.AddCommand(c.Group(word, "Commands for "+word))
			}
			parent = parent.Commands()[at]
		}
		parent.AddCommand(Printed(c, words, func(result any) { _ = WriteJSON(c, result) })) // the flush reports a failure
	}
}
