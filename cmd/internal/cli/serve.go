package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/api"
	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/workspace"
)

type serveFlags struct {
	Listen      string `flag:"HOST:PORT" help:"where to listen; port 0 picks one"`
	TLSCert     string `flag:"--tls-cert FILE" help:"the server's TLS certificate, in PEM"`
	TLSKey      string `flag:"--tls-key FILE" help:"the private key of the TLS certificate"`
	BehindProxy bool   `help:"listen beyond loopback without TLS, because a proxy provides TLS"`
	Rate        int    `help:"how many requests a token may make in a second"`
}

func apiCommand(c *console.Console) *cobra.Command {
	flags := serveFlags{Listen: "127.0.0.1:7430", Rate: api.DefaultRate}
	return console.AddFlags(&cobra.Command{
		Use: "serve", Short: "Serve the workspace over HTTP, to programs that have a token", Args: cobra.NoArgs,
		Example: "  awp serve\n  awp serve --listen 0.0.0.0:7430 --tls-cert cert.pem --tls-key key.pem",
		RunE: c.InWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			if flags.Rate < 1 {
				return console.Invalid(errors.New("--rate must be 1 or more requests a second"))
			}
			listener, url, err := flags.listen()
			if err != nil {
				return err
			}
			defer listener.Close()
			w.Agent = "" // each request acts as its token's
			if _, err := daemon.Brief(ctx, w); err != nil {
				return err
			}
			defer attendDaemon(ctx, w)()
			server, err := api.NewServer(ctx, w, api.Options{Version: console.Version(), Rate: flags.Rate})
			if err != nil {
				return err
			}
			server.ErrorLog = log.New(io.Discard, "", 0) // anyone who can connect could fill it
			result := struct {
				URL string `json:"url"`
			}{url}
			if err := console.RespondNow(c, result, nil, func() { c.Line("%s", url) }); err != nil {
				return err
			}
			return serveUntilDone(ctx, listener, server)
		}),
	}, &flags)
}

func (f serveFlags) listen() (_ net.Listener, url string, err error) {
	address, err := net.ResolveTCPAddr("tcp", f.Listen)
	switch {
	case err != nil:
		return nil, "", console.Invalid(fmt.Errorf("%w; give --listen as HOST:PORT, such as 127.0.0.1:7430", err))
	case (f.TLSCert == "") != (f.TLSKey == ""):
		return nil, "", console.Invalid(errors.New("TLS needs both --tls-cert and --tls-key"))
	case !address.IP.IsLoopback() && f.TLSCert == "" && !f.BehindProxy:
		return nil, "", console.Invalid(fmt.Errorf("%s is beyond loopback, where tokens would cross the network unencrypted; "+
			"give --tls-cert and --tls-key, or --behind-proxy if a proxy provides TLS, or listen on 127.0.0.1", f.Listen))
	}
	var certificate tls.Certificate
	if f.TLSCert != "" {
		if certificate, err = tls.LoadX509KeyPair(f.TLSCert, f.TLSKey); err != nil {
			return nil, "", console.Invalid(fmt.Errorf("the certificate cannot be used: %w", err))
		}
	}
	listener, err := listenAt(address.String(), "--listen HOST:PORT")
	if err != nil {
		return nil, "", err
	}
	host, _, _ := net.SplitHostPort(f.Listen) // as it was given, since a certificate is for a name
	if _, port, _ := net.SplitHostPort(listener.Addr().String()); host == "" || address.IP.IsUnspecified() {
		url = net.JoinHostPort("127.0.0.1", port)
	} else {
		url = net.JoinHostPort(host, port)
	}
	if f.TLSCert == "" {
		return listener, "http://" + url, nil
	}
	return tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https://" + url, nil
}

func tokenCommand(c *console.Console) *cobra.Command {
	access := func(t workspace.TokenInfo) string {
		if t.ReadOnly {
			return "read-only"
		}
		return "read-write"
	}
	expiry := func(t workspace.TokenInfo) string {
		switch {
		case t.Expires.IsZero():
			return "never"
		case t.IsExpired(time.Now()):
			return "expired"
		}
		return console.LocalTime(t.Expires)
	}
	return c.Group("token", "Create, list and revoke tokens for the HTTP API",
		console.Printed(c, "token create", func(t workspace.NewToken) {
			c.Line("%s", t.Token)
			c.Notice(fmt.Sprintf("This secret token acts as %s (%s; expires: %s), and is shown only once. To cancel it, run awp token revoke %s.",
				t.Agent, access(t.TokenInfo), expiry(t.TokenInfo), t.ID))
		}),
		console.Printed(c, "token list", func(r workspace.TokensResult) {
			console.Listing(c, r.Tokens, "No tokens; make one with awp token create.", "ID AGENT ACCESS CREATED EXPIRES NAME",
				func(t workspace.TokenInfo) []string {
					return []string{t.ID, t.Agent, access(t), console.LocalTime(t.Created), expiry(t), t.Name}
				})
		}),
		console.Printed(c, "token revoke", func(t workspace.TokenInfo) { c.Line("Revoked the token %s.", t.ID) }))
}
