package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/workspace"
)

func upFlags(cmd *cobra.Command, req *workspace.UpRequest) {
	cmd.Flags().StringVar(&req.Listen, "listen", "", "the hub's `HOST:PORT`, where port 0 keeps or chooses one (default: loopback)")
	optionalText(cmd, &req.Advertise, "advertise", "", "the `URLS` at which members reach the hub, if not where it listens: tls://, ws:// or wss://")
	optionalText(cmd, &req.WebSocket, "ws", "", "also take connections as WebSockets on `HOST:PORT`, over plain HTTP, for a reverse proxy")
	optionalText(cmd, &req.Cluster, "cluster", "", "offer to be one of three hubs, and listen for the other two on `HOST:PORT`")
	optionalText(cmd, &req.ClusterAdvertise, "cluster-advertise", "", "the `HOST:PORT` at which the other hubs reach this one, if not that of --cluster")
	optionalText(cmd, &req.NATS, "nats", "", "use the NATS cluster at `URLS`, in place of the embedded server")
	routeFlags(cmd, &req.Via, &req.Credentials)
	optionalText(cmd, &req.Metrics, "metrics", "", "serve /metrics and /healthz on `HOST:PORT`")
	cmd.Flags().StringVar(&req.Name, "name", "", "rename the agent to `NAME`")
}

func routeFlags(cmd *cobra.Command, via, credentials **string) {
	optionalText(cmd, via, "via", "", "reach the hub at `URLS`, in place of those that it advertises")
	optionalText(cmd, credentials, "nats-creds", "", "the credentials `FILE` for an external NATS cluster")
}

// withDaemon runs an operation that needs the daemon. If it fails, it leaves nothing running.
func withDaemon[In, Out any](op func(*ws, context.Context, In) (Out, error)) func(*ws, context.Context, In) (Out, error) {
	return func(w *ws, ctx context.Context, req In) (result Out, err error) {
		started, err := daemon.Ensure(ctx, w)
		if err == nil {
			result, err = op(w, ctx, req)
		}
		if err != nil && started {
			_, _ = w.Down(ctx)
		}
		return result, err
	}
}

func (c *console) upCommand() *cobra.Command {
	var req workspace.UpRequest
	var appearance appearance
	cmd := &cobra.Command{
		Use: "up", Short: "Start the daemon, which shares saves as they happen", Args: cobra.NoArgs,
		Long: "Start the daemon, which shares saves as they happen. Addresses are kept for next time, and '' turns one off.",
		Example: "  awp up --listen 0.0.0.0:7420   # on the hub, so that other machines can reach it\n" +
			"  awp up --ws 127.0.0.1:7421 --advertise wss://hub.example.com/awp\n  awp up --listen 0.0.0.0:7420 --cluster hub2.internal:7422",
		RunE: operate(c, withDaemon(appearance.up), with(&req), c.printUp),
	}
	upFlags(cmd, &req)
	appearance.flags(cmd)
	return c.anywhere(makePersonal, cmd)[0]
}

func (c *console) printUp(result workspace.UpResult) {
	c.line("The daemon is running (process %d). Hub: %s.", result.Daemon.PID, describeHub(result.Hub))
	c.printSelf(result.Self)
	if result.Metrics != "" {
		c.line("Metrics and health: http://%s/metrics, /healthz", result.Metrics)
	}
	if result.Hub.Problem != "" {
		c.notice("It keeps trying: " + result.Hub.Problem)
	}
}

func (c *console) downCommand() *cobra.Command {
	return c.anywhere(usePersonal, &cobra.Command{
		Use: "down", Short: "Stop the daemon; every command still works without it", Args: cobra.NoArgs,
		Example: "  awp down",
		RunE: c.inWorkspace(func(ctx context.Context, w *workspace.Workspace, _ []string) error {
			stopped, err := w.Down(ctx)
			result := struct {
				Stopped bool                  `json:"stopped"`
				Daemon  *workspace.DaemonInfo `json:"daemon,omitempty"`
			}{stopped != nil, stopped}
			return respond(c, result, err, func() {
				if stopped == nil {
					c.line("No daemon was running.")
				} else {
					c.line("Stopped the daemon (process %d).", stopped.PID)
				}
			})
		}),
	})[0]
}

func (c *console) daemonCommand() *cobra.Command {
	var req workspace.UpRequest
	var appearance appearance
	var detached bool
	var idle time.Duration
	cmd := &cobra.Command{
		Use: "daemon", Short: "Run the daemon in the foreground, as for a service manager", Args: cobra.NoArgs,
		Example: "  awp daemon --listen 0.0.0.0:7420",
		RunE: c.inWorkspace(func(ctx context.Context, w *workspace.Workspace, _ []string) error {
			if detached {
				return daemon.Detached(ctx, w, idle)
			}
			ctx, stop := context.WithCancel(ctx)
			defer stop()
			var upErr error
			err := w.Serve(ctx, workspace.ServeOptions{Log: slog.New(slog.NewTextHandler(os.Stderr, nil)), Ready: func() {
				result, err := appearance.up(w, ctx, req)
				result.Addresses = nil // a service's output goes to a log
				if upErr = cmp.Or(respond(c, result, err, func() { c.printUp(result) }), c.out.Flush()); upErr != nil {
					stop()
				}
			}})
			return cmp.Or(upErr, err)
		}),
	}
	upFlags(cmd, &req)
	appearance.flags(cmd)
	cmd.Flags().BoolVar(&detached, daemon.DetachedFlag, false, "")
	cmd.Flags().DurationVar(&idle, daemon.IdleFlag, 0, "")
	cmd.Flags().Lookup(daemon.DetachedFlag).Hidden = true
	cmd.Flags().Lookup(daemon.IdleFlag).Hidden = true
	return cmd
}
