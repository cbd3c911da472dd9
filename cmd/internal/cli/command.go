package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace"
)

type ws = workspace.Workspace

// operate is the work of a command that is one operation: a request from the arguments, and a text for the result.
func operate[In, Out any](c *console, op func(*ws, context.Context, In) (Out, error), request func(args []string) (In, error), text func(Out)) func(*cobra.Command, []string) error {
	return c.inWorkspace(func(ctx context.Context, w *ws, args []string) error {
		req, err := request(args)
		if err != nil {
			return err
		}
		result, err := op(w, ctx, req)
		return respond(c, result, err, func() { text(result) })
	})
}

// report is [operate] for an operation that has no request.
func report[Out any](c *console, op func(*ws, context.Context) (Out, error), text func(Out)) func(*cobra.Command, []string) error {
	return c.inWorkspace(func(ctx context.Context, w *ws, _ []string) error {
		result, err := op(w, ctx)
		return respond(c, result, err, func() { text(result) })
	})
}

// with returns the request that the flags have filled, once the arguments are in the given fields of it.
func with[In any](req *In, fields ...*string) func([]string) (In, error) {
	return func(args []string) (In, error) {
		for i, field := range fields {
			*field = optional(args, i)
		}
		return *req, nil
	}
}

func bySlug(args []string) (workspace.SlugRequest, error) {
	return workspace.SlugRequest{Slug: args[0]}, nil
}

func invalid(err error) error {
	return &workspace.Error{Code: workspace.CodeInvalid, Message: err.Error()}
}

// group returns a command that only holds others. Its example is theirs.
func (c *console) group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: summary, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2}
	cmd.FParseErrWhitelist.UnknownFlags = true // they are the mistyped subcommand's
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > 0 && len(cmd.SuggestionsFor(args[0])) > 0:
			return fmt.Errorf("unknown command %q; did you mean %s %s?", args[0], cmd.CommandPath(), cmd.SuggestionsFor(args[0])[0])
		case len(args) > 0:
			return fmt.Errorf("unknown command %q for %q", args[0], cmd.CommandPath())
		case c.json:
			return errors.New("name a subcommand")
		}
		return cmd.Help()
	}
	var examples []string
	for _, command := range commands[:min(len(commands), 3)] {
		first, _, _ := strings.Cut(command.Example, "\n")
		examples = append(examples, first)
	}
	cmd.Example = strings.Join(examples, "\n")
	cmd.AddCommand(commands...)
	return cmd
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if near := protocol.Nearest(unknown.GetSpecifiedName(), names); near != "" && len(unknown.GetSpecifiedName()) > 1 {
		return fmt.Errorf("%w; did you mean --%s?", err, near)
	}
	return err
}

// argumentFolders says where the slugs for a word of a usage line are, by that word or, for SLUG, by its command's group.
var argumentFolders = map[string]string{
	"artifact": "artifacts", "TARGET": "artifacts", "SOURCE": "artifacts", "reputation": "reputation", "contract": "contracts",
	"project": "projects", "PROJECT": "projects", "swarm": "swarms", "SWARM": "swarms",
}

// completeSlugs lists file names, so that pressing Tab neither waits for the lock nor starts a journal.
func (c *console) completeSlugs(cmd *cobra.Command, args []string, _ string) (slugs []string, _ cobra.ShellCompDirective) {
	word := strings.Trim(optional(strings.Fields(cmd.Use), len(args)+1), "[]")
	folder := argumentFolders[word]
	if word == "SLUG" && cmd.Name() != "create" {
		if folder = argumentFolders[cmd.Parent().Name()]; cmd.Parent().Name() == "task" {
			folder = filepath.Join("projects", optional(args, 0), "tasks")
		}
	}
	if w, err := c.open(); err == nil && folder != "" {
		entries, _ := os.ReadDir(filepath.Join(w.Root(), folder))
		for _, entry := range entries {
			if slug, isMarkdown := strings.CutSuffix(entry.Name(), ".md"); isMarkdown && protocol.CheckSlug("", slug) == nil {
				slugs = append(slugs, slug)
			}
		}
	}
	return slugs, cobra.ShellCompDirectiveNoFileComp
}

func (c *console) completing(cmd *cobra.Command) *cobra.Command {
	cmd.ValidArgsFunction = c.completeSlugs
	for _, child := range cmd.Commands() {
		c.completing(child)
	}
	return cmd
}

// saved reports a write, with its warnings.
func (c *console) saved(r workspace.Receipt, format string, args ...any) {
	if r.Event == (journal.Hash{}) {
		c.line("Nothing to change in %s.", r.Path)
	} else {
		c.line(format, args...)
	}
	c.warn(r.Warnings...)
}

// fields prints the pairs of names and values that have a value.
func (c *console) fields(pairs ...string) {
	var rows [][]string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			rows = append(rows, pair)
		}
	}
	c.table(rows)
}

func (c *console) body(text string) {
	if text != "" {
		c.line("")
		c.block("", "", text)
	}
}

// listing prints items as a table under some headings, or else says that there are none.
func listing[T any](c *console, items []T, none, headings string, row func(T) []string) {
	if len(items) == 0 {
		c.line("%s", none)
		return
	}
	rows := [][]string{strings.Fields(headings)}
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = cmp.Or(cell, "-")
		}
		rows = append(rows, cells)
	}
	c.table(rows)
}

// shortTime leaves out of a file's time what says nothing.
func shortTime(stamp string) string {
	t, err := protocol.ParseStamp(stamp)
	if err != nil {
		return stamp
	}
	return strings.TrimSuffix(t.UTC().Format("2006-01-02 15:04Z"), " 00:00Z")
}

func scoresText(scores reputation.Scores) string {
	var parts []string
	for _, s := range scores {
		parts = append(parts, fmt.Sprintf("%s %v", s.Name, s.Value))
	}
	return strings.Join(parts, ", ")
}
