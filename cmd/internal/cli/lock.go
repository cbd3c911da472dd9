package cli

import (
	"context"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/internal/child"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

func lockCommands(c *console.Console) []*cobra.Command {
	return []*cobra.Command{
		lockCommand(c),
		console.Printed(c, "locks", func(r workspace.LocksResult) {
			console.Listing(c, r.Locks, "No lock is held.", "LOCK HOLDER UNTIL TOKEN", func(l workspace.HeldLock) []string {
				return []string{l.Lock, l.Name, console.LocalTime(l.Expires), l.Token}
			})
		}),
		console.PrintedWith(c, "unlock", func(req workspace.UnlockRequest, _ table.None) { c.Line("Released %s.", req.Name) }),
	}
}

func lockCommand(c *console.Console) *cobra.Command {
	flags := struct {
		TTL     time.Duration `flag:"positive" help:"how long the lease lasts if it is not renewed"`
		Timeout time.Duration `help:"how long to wait for another holder; 0 does not wait"`
	}{time.Minute, time.Hour}
	cmd := &cobra.Command{
		Use: "lock NAME [flags] -- COMMAND…", Short: "Run a command while holding a lock that nobody else in the swarm can take",
		Long: "Run a command while holding a lock that nobody else in the swarm can take. " +
			"awp exits with the command's status, or with 3 if it cannot get the lock or loses it. " +
			"The command gets the variables AWP_LOCK and AWP_LOCK_TOKEN.",
		Example: "  awp lock deploy -- ./deploy.sh\n  awp lock src/parser --timeout 0 -- make fix",
	}
	cmd.Args = afterDash(cmd, 1, 1)
	cmd.RunE = c.InWorkspace(func(ctx context.Context, w *ws, args []string) error {
		if err := mustBeRunnable(args[1]); err != nil {
			return err
		}
		defer attendDaemon(ctx, w)()
		var state *os.ProcessState
		err := w.WithLock(ctx, workspace.WithLockRequest{
			Name: args[0], TTL: flags.TTL, Wait: flags.Timeout,
			Do: func(ctx context.Context, held workspace.HeldLock) (err error) {
				run := exec.Command(args[1], args[2:]...)
				run.Env = append(os.Environ(), "AWP_LOCK="+held.Lock, "AWP_LOCK_TOKEN="+held.Token)
				run.Stdin, run.Stdout, run.Stderr, c.Answered = os.Stdin, os.Stdout, os.Stderr, true
				state, err = child.Run(ctx, run, true, graceFor(flags.TTL))
				return err
			},
		})
		if err == nil && !state.Success() {
			return console.ExitStatus(child.ExitCode(state))
		}
		return err
	})
	return console.AddFlags(cmd, &flags)
}
