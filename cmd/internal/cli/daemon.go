package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

type upOperation = func(context.Context, workspace.UpRequest) (workspace.UpResult, error)

// withDaemon runs an operation that needs the daemon. If it fails, it leaves nothing running.
func withDaemon(ctx context.Context, w *ws, req workspace.UpRequest, up upOperation) (workspace.UpResult, error) {
	started, err := daemon.Ensure(ctx, w)
	if err != nil {
		return workspace.UpResult{}, err
	}
	result, err := up(ctx, req)
	if err != nil && started {
		_, _ = w.Down(ctx)
	}
	return result, err
}

func daemonCommands(c *console.Console) []*cobra.Command {
	var a appearance
	up := console.Handled(c, "up", func(ctx context.Context, w *ws, req workspace.UpRequest) error {
		r, err := withDaemon(ctx, w, req, a.up(w))
		return console.Respond(c, r, err, func() { printUp(c, r) })
	})
	down := console.Handled(c, "down", func(ctx context.Context, w *ws, _ table.None) error {
		stopped, err := w.Down(ctx)
		result := struct {
			Stopped bool                  `json:"stopped"`
			Daemon  *workspace.DaemonInfo `json:"daemon,omitempty"`
		}{stopped != nil, stopped}
		return console.Respond(c, result, err, func() {
			if stopped == nil {
				c.Line("No daemon was running.")
			} else {
				c.Line("Stopped the daemon (process %d).", stopped.PID)
			}
		})
	})
	return []*cobra.Command{
		console.AddFlags(up, &a), c.Anywhere(console.UsePersonal, down), c.Anywhere(console.Refuse, daemonCommand(c)),
	}
}

func printUp(c *console.Console, result workspace.UpResult) {
	c.Line("The daemon is running (process %d). Hub: %s.", result.Daemon.PID, describeHub(result.Hub))
	printSelf(c, result.Self)
	if result.Metrics != "" {
		c.Line("Metrics and health: http://%s/metrics, /healthz", result.Metrics)
	}
	if result.Hub.Problem != "" {
		c.Notice("The daemon keeps trying to reach the hub: " + result.Hub.Problem)
	}
}

func daemonCommand(c *console.Console) *cobra.Command {
	var a appearance
	var detached bool
	var idle time.Duration
	cmd := console.Handled(c, "daemon", func(ctx context.Context, w *ws, req workspace.UpRequest) error {
		if detached {
			return daemon.Detached(ctx, w, idle)
		}
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		var upErr error
		err := w.Serve(ctx, workspace.ServeOptions{Log: slog.New(slog.NewTextHandler(os.Stderr, nil)), Ready: func() {
			result, err := a.up(w)(ctx, req)
			result.Addresses = nil // a service's output goes to a log
			if upErr = console.RespondNow(c, result, err, func() { printUp(c, result) }); upErr != nil {
				stop()
			}
		}})
		return errors.Join(upErr, err)
	})
	cmd.Flags().BoolVar(&detached, daemon.DetachedFlag, false, "")
	cmd.Flags().DurationVar(&idle, daemon.IdleFlag, 0, "")
	cmd.Flags().Lookup(daemon.DetachedFlag).Hidden = true
	cmd.Flags().Lookup(daemon.IdleFlag).Hidden = true
	return console.AddFlags(cmd, &a)
}
