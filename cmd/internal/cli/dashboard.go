package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/cmd/internal/dashboard"
)

func dashboardCommand(c *console.Console) *cobra.Command {
	var port uint16
	var listen string
	access := dashboard.Access{}
	cmd := &cobra.Command{
		Use: "dashboard", Aliases: []string{"web"}, Short: "Watch and manage the swarm in a browser", Args: cobra.NoArgs,
		Example: "  awp dashboard\n  awp dashboard --port 0 --as builder",
		Long: "Watch and manage the swarm in a browser. The printed address includes a token. " +
			"Anyone who has the token can read the agent's private files and act as the agent.",
		RunE: c.InWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			listener, err := listenAt(cmp.Or(listen, net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port)))),
				"--port N, or --listen HOST:PORT")
			if err != nil {
				return err
			}
			defer listener.Close()
			if _, err := daemon.Brief(ctx, w); err != nil {
				return err
			}
			w.Progress, w.Notify, access.Token = nil, nil, rand.Text()
			handler, err := dashboard.Handler(ctx, w, access)
			if err != nil {
				return err
			}
			result := struct {
				URL string `json:"url"`
			}{"http://" + reachable(c, listener) + "/?token=" + access.Token}
			if err := console.RespondNow(c, result, nil, func() { c.Line("%s", result.URL) }); err != nil {
				return err
			}
			return serveUntilDone(ctx, listener, &http.Server{
				Handler: handler, ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx },
			})
		}),
	}
	cmd.Flags().Uint16VarP(&port, "port", "p", 3000, "the `PORT` to listen on, on loopback; 0 picks a free port")
	cmd.Flags().StringVar(&listen, "listen", "", "the `HOST:PORT` to listen on, instead of --port")
	cmd.Flags().StringSliceVar(&access.Hosts, "allow-host", nil,
		"a host `NAME` that the dashboard accepts, besides localhost and IP addresses")
	cmd.MarkFlagsMutuallyExclusive("port", "listen")
	return cmd
}

// reachable returns an address of a listener that a browser on this machine can open.
func reachable(c *console.Console, listener net.Listener) string {
	address, _ := listener.Addr().(*net.TCPAddr)
	if !address.IP.IsLoopback() {
		c.Notice("The dashboard listens beyond loopback without TLS, so the token and the pages cross the network unencrypted. " +
			"An SSH tunnel is safer.")
	}
	if address.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(address.Port))
	}
	return address.String()
}

func serveUntilDone(ctx context.Context, listener net.Listener, server *http.Server) error {
	go server.Serve(listener) //nolint:errcheck // it ends when it is shut down
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	// A browser may hold a connection that it has not used.
	if err := server.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
