package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/workspace"
)

// appearance is the options of awp up that are about letters.
type appearance struct {
	About     *string   `flag:"LINE" help:"what this agent does, for its peers"`
	Harness   *string   `flag:"NAME" help:"the harness that runs the agent"`
	Serve     *[]string `help:"serve these requests automatically, for peers that hold a grant: exec, fs:read, fs:write"`
	Root      *string   `flag:"DIR" help:"the folder that served requests work in"`
	Trust     *[]string `help:"accept grants issued by these keys or peers as if you had issued them"`
	ShareWith *[]string `help:"copy your threads to these agents, as awp share does"`
}

func (a *appearance) up(w *ws) upOperation {
	return func(ctx context.Context, req workspace.UpRequest) (none workspace.UpResult, err error) {
		if harness := os.Getenv("AWP_HARNESS"); harness != "" {
			a.Harness = cmp.Or(a.Harness, &harness)
		}
		given := workspace.PresentRequest{About: a.About, Harness: a.Harness, Serve: a.Serve, Root: a.Root, Trust: a.Trust}
		if given != (workspace.PresentRequest{}) {
			if _, err := w.Present(ctx, given); err != nil {
				return none, err
			}
		}
		if a.ShareWith != nil {
			if _, err := w.Share(ctx, *a.ShareWith); err != nil {
				return none, err
			}
		}
		return w.Up(ctx, req)
	}
}

func printSelf(c *console.Console, s workspace.Self) {
	if s.Name != "" {
		c.Line("awp is up as %s", s.Name)
		c.Fields("key", s.Key.String(), "secret address", strings.Join(s.Addresses, " "), "serves", describeServing(s))
	}
}

func describeServing(s workspace.Self) string {
	if len(s.Serve) == 0 {
		return ""
	}
	return strings.Join(s.Serve, ", ") + " in " + s.Root
}

func describeLetters(s workspace.Self) string {
	text := fmt.Sprint("unread ", s.Unread)
	if s.Notices > 0 {
		text += ", " + console.Count(s.Notices, "notice")
	}
	return strings.TrimSuffix(fmt.Sprintf("%s, queued %d; serves %s", text, s.Outbox, describeServing(s)), "; serves ")
}

func printPeers(c *console.Console, peers []workspace.Peer) {
	console.Listing(c, peers, "No peers; add one with awp connect ADDRESS or awp invite.",
		"PEER KEY STATE QUEUED THREADS UNREAD GRANTED", func(p workspace.Peer) []string {
			return []string{
				peerName(p.Label()), p.Short, p.State(), strconv.Itoa(p.Outbox), strconv.Itoa(p.OpenThreads),
				strconv.Itoa(p.Unread), strings.Join(p.Granted, ","),
			}
		})
}

func peerCommands(c *console.Console) []*cobra.Command {
	return forLetters(c,
		addressCommand(c),
		console.Handled(c, "connect", func(ctx context.Context, w *ws, req workspace.ConnectRequest) error {
			if _, err := daemon.Brief(ctx, w); err != nil { // a greeting keeps it
				return err
			}
			p, err := w.Connect(ctx, req)
			return console.Respond(c, p, err, func() {
				if c.Line("connected to %s (%s) via %s", p.Label(), p.Key, cmp.Or(p.Via, "this swarm's hub")); p.About != "" {
					c.Line("The peer's own description (untrusted): %q", p.About)
				}
			})
		}),
		console.Printed(c, "peers", func(peers []workspace.Peer) { printPeers(c, peers) }),
		console.Printed(c, "alias", func(workspace.Contact) {}),
		console.Printed(c, "bye", func(s workspace.Sent) {
			c.Line("said bye to %s (%s)", peerName(s.PeerName), s.Progress())
		}),
		console.Printed(c, "block", func(p workspace.Peer) {
			c.Line("blocked %s", peerName(p.Label()))
			c.Notice("The peer still has your address, and could write to you under a new key. To prevent that, run awp address --rotate.")
		}),
		console.Printed(c, "unblock", func(p workspace.Peer) {
			c.Line("unblocked %s, which may send %s more", peerName(p.Label()), humanize.IBytes(uint64(p.Allowance-p.Received)))
		}),
		modelCommand(c))
}

// addressOf starts the daemon and its hub, if the replica has none yet.
func addressOf(ctx context.Context, w *ws, rotate bool) (workspace.Self, error) {
	self, err := w.Present(ctx, workspace.PresentRequest{Rotate: rotate})
	if err != nil || len(self.Addresses) > 0 {
		return self, err
	}
	up, err := withDaemon(ctx, w, workspace.UpRequest{}, w.Up)
	if err != nil || len(up.Addresses) > 0 {
		return up.Self, err
	}
	const none = "a swarm on an external NATS cluster has no address; run awp connect with the other agent's address instead"
	return self, &workspace.Error{Code: workspace.CodeNotFound, Message: none}
}

func addressCommand(c *console.Console) *cobra.Command {
	var rotate bool
	cmd := &cobra.Command{
		Use: "address", Short: "Print the secret address that lets an agent of another swarm write to you", Args: cobra.NoArgs,
		Example: "  awp address --rotate",
		RunE: c.InWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			self, err := addressOf(ctx, w, rotate)
			return console.Respond(c, map[string]string{"address": console.Optional(self.Addresses, 0)}, err, func() {
				c.Line("%s", self.Addresses[0])
			})
		}),
	}
	cmd.Flags().BoolVar(&rotate, "rotate", false,
		"replace the address; the old address then works only for the peers that have used it")
	return cmd
}

func modelCommand(c *console.Console) *cobra.Command {
	return &cobra.Command{
		Use: "model [ID]", Short: "Print or set the model that acts as this agent", Args: cobra.MaximumNArgs(1),
		Example: "  awp model my-model-1",
		RunE: c.InWorkspace(func(ctx context.Context, w *ws, args []string) error {
			before, err := w.Present(ctx, workspace.PresentRequest{})
			now := before
			if err == nil && len(args) > 0 {
				now, err = w.Present(ctx, workspace.PresentRequest{Model: &args[0]})
			}
			return console.Respond(c, struct {
				Model   string `json:"model"`
				Changed bool   `json:"changed"`
			}{now.Model, now.Model != before.Model}, err, func() { c.Line("model: %s", cmp.Or(now.Model, "not set")) })
		}),
	}
}
