package console

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace"
)

// Invalid marks a fault in what the user gave.
func Invalid(err error) error {
	return &workspace.Error{Code: workspace.CodeInvalid, Message: err.Error()}
}

// Group returns a command that only holds others. Its example is theirs.
func (c *Console) Group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: summary}
	c.needSubcommand(cmd)
	var examples []string
	for _, command := range commands[:min(len(commands), 3)] {
		first, _, _ := strings.Cut(command.Example, "\n")
		examples = append(examples, first)
	}
	cmd.Example = strings.Join(examples, "\n")
	cmd.AddCommand(commands...)
	return cmd
}

// needSubcommand makes a mistyped subcommand an error, where cobra would print the help and succeed.
func (c *Console) needSubcommand(cmd *cobra.Command) {
	cmd.Args, cmd.SuggestionsMinimumDistance = cobra.ArbitraryArgs, 2
	cmd.FParseErrWhitelist.UnknownFlags = true // they are the mistyped subcommand's
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > 0 && len(cmd.SuggestionsFor(args[0])) > 0:
			return fmt.Errorf("unknown command %q; did you mean %s %s?",
				args[0], cmd.CommandPath(), cmd.SuggestionsFor(args[0])[0])
		case len(args) > 0:
			return fmt.Errorf("unknown command %q for %q", args[0], cmd.CommandPath())
		case c.JSON:
			return errors.New("name a subcommand")
		}
		return cmd.Help()
	}
}

// SuggestFlag adds to an unknown flag's error the flag that was probably meant.
func SuggestFlag(cmd *cobra.Command, err error) error {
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
