package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/hook"
	"github.com/awp/awp/workspace"
)

func hookCommand(c *console.Console) *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use: "hook session-start|inbox|stop", Short: "Pass new letters to a harness's model; awp bootstrap sets this up",
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		ValidArgs: []string{string(hook.SessionStart), string(hook.Inbox), string(hook.Stop)},
		Example:   "  awp hook inbox --format text",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(hook.Formats, format) {
				return fmt.Errorf("there is no format %q; use one of %s", format, strings.Join(hook.Formats, ", "))
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), hook.Patience)
			defer cancel()
			ended := make(chan error, 1)
			go func() { ended <- runHook(ctx, c, hook.Event(args[0]), format) }()
			var err error
			select {
			case err = <-ended:
			case <-ctx.Done(): // opening a store cannot be cancelled, and loses nothing by being cut off
				err = fmt.Errorf("the workspace did not answer within %v; awp doctor may say why", hook.Patience)
			}
			if err != nil && workspace.ErrorOf(err).Code != workspace.CodeNoWorkspace { // a hook never fails its harness
				console.ToStderr("awp: " + err.Error())
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&format, "format", "claude", "the harness's `FORMAT`: "+strings.Join(hook.Formats, ", "))
	return cmd
}

// runHook adopts and creates nothing, as it runs in any folder.
func runHook(ctx context.Context, c *console.Console, event hook.Event, format string) error {
	var in hook.Input
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		in = hook.ReadInput(os.Stdin)
	}
	if c.NamedDir() == "" {
		_ = os.Chdir(in.Dir()) // without one, this folder will do
	}
	w, err := c.OpenOr(console.UsePersonal)
	if err != nil || !w.HasJournal() {
		return err
	}
	w.Notify, w.Progress = nil, nil
	return hook.Run(ctx, w, event, format, in, os.Stdout)
}
