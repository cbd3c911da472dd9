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
		case len(args) > 0:
			return unknownSubcommand(cmd, args[0])
		case c.JSON:
			return errors.New("name a subcommand")
		}
		return cmd.Help()
	}
}

// addBuiltIns adds cobra's own commands, and has them fail on a mistyped name too.
func (c *Console) addBuiltIns(root *cobra.Command, args []string) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd(args...)
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			c.needSubcommand(cmd)
		case "help":
			cmd.Args = func(_ *cobra.Command, topic []string) error {
				found, rest, err := root.Find(topic)
				if err == nil && found.HasAvailableSubCommands() && len(rest) > 0 {
					err = unknownSubcommand(found, rest[0])
				}
				return err
			}
		}
	}
}

func unknownSubcommand(group *cobra.Command, name string) error {
	if near := group.SuggestionsFor(name); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s %s?", name, group.CommandPath(), near[0])
	}
	return fmt.Errorf("unknown command %q for %q", name, group.CommandPath())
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
