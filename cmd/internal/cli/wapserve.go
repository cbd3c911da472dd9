package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/cmd/internal/wapproxy"
	"github.com/awp/awp/cmd/internal/wapserver"
	"github.com/awp/awp/cmd/internal/wrap"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/wap/secrets"
	"github.com/awp/awp/wap/wapmcp"
)

// keepDaemon gives a long-lived command a daemon, until the function that it returns is called.
func keepDaemon(ctx context.Context, w *ws) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := daemon.Keep(ctx, w); err != nil && ctx.Err() == nil {
			fmt.Fprintln(os.Stderr, "Continuing without a daemon, which did not start:", console.Harmless(err.Error()))
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// attendDaemon is [keepDaemon] for a command that needs the daemon from its start.
func attendDaemon(ctx context.Context, w *ws) (stop func()) {
	_, _ = daemon.Brief(ctx, w) // the second try reports a failure
	quiet := *w
	quiet.Notify, quiet.Progress = nil, nil
	return keepDaemon(context.WithoutCancel(ctx), &quiet)
}

func proxyCommand(c *console.Console) *cobra.Command {
	var r recording
	var name string
	cmd := &cobra.Command{
		Use: "proxy [flags] -- SERVER…", Short: "Run as a proxy for an MCP server on stdio, and record each tool call",
		Args:    cobra.MinimumNArgs(1),
		Example: "  awp wap proxy --name files -- mcp-server-filesystem ~/project",
		RunE: c.InWorkspace(func(ctx context.Context, w *ws, args []string) (err error) {
			c.Answered, w.Progress, w.Notify = true, nil, console.ToStderr // stdout is the protocol's, and calls run at once
			masked := secrets.In(os.Environ())
			calls := &wapmcp.Calls{Mask: masked.ScreenJSON, Prefix: cmp.Or(name, filepath.Base(args[0])) + "/"}
			if c.AllowSecret {
				calls.Mask = masked.MaskJSON
			}
			state := calls.Mask(wap.JSON(map[string][]string{"server": args}))
			calls.Intent, err = w.Place(ctx, wap.Intent{Environment: wrap.Environment(), State: state}, r.Setting)
			if err != nil {
				return err
			}
			recorder, err := w.Recorder(ctx, r.RecordOptions)
			if err != nil {
				return err
			}
			defer keepDaemon(ctx, w)()
			defer func() { err = errors.Join(err, recorder.Close()) }()
			past, err := w.Outcomes(ctx, calls.Prefix)
			if err != nil {
				return err
			}
			for _, a := range past {
				calls.Learn(a.Action, a.Status)
			}
			server := exec.Command(args[0], args[1:]...)
			calls.Executor, server.Stderr = r.executor(recorder, nil), os.Stderr
			err = (&wapproxy.Proxy{Calls: calls, Notify: console.ToStderr}).Run(ctx, server, os.Stdin, os.Stdout)
			if exit, exited := errors.AsType[*exec.ExitError](err); exited {
				return console.ExitStatus(max(exit.ExitCode(), 1))
			}
			return err
		}),
	}
	r.flags(cmd)
	r.outputFlag(cmd)
	cmd.Flags().StringVar(&name, "name",
		"", "the server's `NAME`, used as the prefix of its actions' names (default: the program's name)")
	cmd.Flags().SetInterspersed(false)
	return cmd
}

func serveCommand(c *console.Console) *cobra.Command {
	var listen string
	var open bool
	cmd := &cobra.Command{
		Use: "serve", Short: "Store and serve records over HTTP", Args: cobra.NoArgs,
		Example: "  awp wap serve --listen 127.0.0.1:7430",
		Long: "Store and serve records over HTTP. The bearer token is $AWP_WAP_TOKEN. " +
			"If that is not set, the command prints and uses this replica's own token.",
		RunE: c.InWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			token, err := w.StorageToken(ctx)
			if err != nil {
				return err
			}
			listener, err := listenAt(listen, "--listen HOST:PORT")
			if err != nil {
				return err
			}
			defer listener.Close()
			if address, _ := listener.Addr().(*net.TCPAddr); open && !address.IP.IsLoopback() {
				return console.Invalid(errors.New("--no-auth is only for a loopback address"))
			}
			result := struct {
				URL   string `json:"url"`
				Token string `json:"token,omitempty"`
			}{URL: "http://" + listener.Addr().String() + "/v1/records"}
			if given := os.Getenv("AWP_WAP_TOKEN"); open {
				token = ""
			} else if token = cmp.Or(given, token); given == "" {
				result.Token = token
			}
			if err := console.RespondNow(c, result, nil, func() {
				c.Fields("Serving", result.URL, "Token", result.Token)
			}); err != nil {
				return err
			}
			w.Progress, w.Notify = nil, console.ToStderr
			defer keepDaemon(ctx, w)()
			return serveUntilDone(ctx, listener, &http.Server{Handler: wapserver.Handler(w, token), ReadTimeout: time.Minute})
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:7430", "its `HOST:PORT`")
	cmd.Flags().BoolVar(&open, "no-auth", false, "do not require a token; allowed only on loopback")
	return cmd
}
