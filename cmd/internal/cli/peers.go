package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/workspace"
)

// appearance is the options of awp up that are about letters.
type appearance struct {
	workspace.PresentRequest
	hosts *[]string
}

func (a *appearance) flags(cmd *cobra.Command) {
	list := func(value **[]string, name, usage string) {
		cmd.Flags().Func(name, usage, func(text string) error {
			*value = new(append(*cmp.Or(*value, new([]string)), strings.FieldsFunc(text, func(r rune) bool { return r == ',' })...))
			return nil
		})
	}
	optionalText(cmd, &a.About, "about", "", "a `LINE` that tells peers what this agent does")
	optionalText(cmd, &a.Harness, "harness", "", "the `NAME` of the harness that runs the agent")
	list(&a.Serve, "serve", "serve these granted `REQUESTS` unasked: exec, fs:read, fs:write")
	optionalText(cmd, &a.Root, "root", "", "the `DIR` that served requests work in")
	list(&a.Trust, "trust", "honour the grants of these `KEYS` or peers as your own")
	list(&a.hosts, "share-with", "as awp share does, copy threads to these `HOSTS`")
}

func (a *appearance) up(w *ws, ctx context.Context, req workspace.UpRequest) (workspace.UpResult, error) { //nolint:revive // it has the shape of a workspace's method
	if harness := os.Getenv("AWP_HARNESS"); harness != "" {
		a.Harness = cmp.Or(a.Harness, &harness)
	}
	var err error
	if a.PresentRequest != (workspace.PresentRequest{}) {
		_, err = w.Present(ctx, a.PresentRequest)
	}
	if err == nil && a.hosts != nil {
		_, err = w.Share(ctx, *a.hosts)
	}
	if err != nil {
		return workspace.UpResult{}, err
	}
	return w.Up(ctx, req)
}

func (c *console) printSelf(s workspace.Self) {
	if s.Name != "" {
		c.line("awp is up as %s", s.Name)
		c.fields("key", s.Key.String(), "address", strings.Join(s.Addresses, " "), "serves", describeServing(s))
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
		text += ", " + count(s.Notices, "notice")
	}
	return strings.TrimSuffix(fmt.Sprintf("%s, queued %d; serves %s", text, s.Outbox, describeServing(s)), "; serves ")
}

func (c *console) printPeers(peers []workspace.Peer) {
	listing(c, peers, "No peers; awp connect ADDRESS or awp invite adds one.", "PEER KEY STATE QUEUED THREADS UNREAD GRANTED", func(p workspace.Peer) []string {
		return []string{peerName(p.Label()), p.Short, p.State(), strconv.Itoa(p.Outbox), strconv.Itoa(p.OpenThreads), strconv.Itoa(p.Unread), strings.Join(p.Granted, ",")}
	})
}

func (c *console) peerCommands() []*cobra.Command {
	var alias workspace.AliasRequest
	var bye workspace.ByeRequest
	byeCommand := &cobra.Command{
		Use: "bye PEER", Short: "End the connection to a peer", Args: cobra.ExactArgs(1), Example: "  awp bye builder",
		RunE: operate(c, (*ws).Bye, with(&bye, &bye.Peer), func(s workspace.Sent) { c.line("said bye to %s (%s)", peerName(s.PeerName), s.Progress()) }),
	}
	byeCommand.Flags().StringVar(&bye.Reason, "reason", "done", "the `REASON` that it is told")
	return c.anywhere(makePersonal, c.addressCommand(), c.connectCommand(), &cobra.Command{
		Use: "peers", Short: "List the agents that you can write to", Args: cobra.NoArgs, Example: "  awp peers",
		RunE: report(c, (*ws).Peers, c.printPeers),
	}, &cobra.Command{
		Use: "alias PEER NAME", Short: "Give a peer a name of your own", Args: cobra.ExactArgs(2), Example: "  awp alias awp@ci-runner builder",
		RunE: operate(c, (*ws).SetAlias, with(&alias, &alias.Peer, &alias.Alias), func(workspace.Contact) {}),
	}, byeCommand, c.blockCommand(), c.unblockCommand(), c.modelCommand())
}

func (c *console) blockCommand() *cobra.Command {
	var req workspace.BlockRequest
	return &cobra.Command{
		Use: "block PEER", Short: "Refuse a peer's letters and requests", Args: cobra.ExactArgs(1), Example: "  awp block builder",
		RunE: operate(c, (*ws).Block, with(&req, &req.Peer), func(p workspace.Peer) {
			c.line("blocked %s", peerName(p.Label()))
			c.notice("It still has your address, and could use that under a new key. awp address --rotate prevents this.")
		}),
	}
}

func (c *console) unblockCommand() *cobra.Command {
	var req workspace.UnblockRequest
	cmd := &cobra.Command{
		Use: "unblock PEER", Short: "Take a peer's letters again, with a new allowance", Args: cobra.ExactArgs(1), Example: "  awp unblock builder --allowance 1GiB",
		RunE: operate(c, (*ws).Unblock, with(&req, &req.Peer), func(p workspace.Peer) {
			c.line("unblocked %s, which may send %s more", peerName(p.Label()), humanize.IBytes(uint64(p.Allowance-p.Received)))
		}),
	}
	cmd.Flags().Func("allowance", "how many more `BYTES` it may send (default 256MiB)", func(text string) error {
		size, err := humanize.ParseBytes(text)
		if req.Allowance = int64(size); err != nil || req.Allowance <= 0 {
			return errors.New("give a size above zero, like 500MiB")
		}
		return nil
	})
	return cmd
}

// addressOf starts the daemon and its hub, if the replica has none yet.
func addressOf(ctx context.Context, w *ws, rotate bool) (workspace.Self, error) {
	self, err := w.Present(ctx, workspace.PresentRequest{Rotate: rotate})
	if err == nil && len(self.Addresses) == 0 {
		var up workspace.UpResult
		up, err = withDaemon((*ws).Up)(w, ctx, workspace.UpRequest{})
		self = up.Self
	}
	if err == nil && len(self.Addresses) == 0 {
		err = &workspace.Error{Code: workspace.CodeNotFound, Message: "a swarm on an external NATS cluster has no address; connect to the other side's"}
	}
	return self, err
}

func (c *console) addressCommand() *cobra.Command {
	var rotate bool
	cmd := &cobra.Command{
		Use: "address", Short: "Print the secret with which an agent of another swarm can write to you", Args: cobra.NoArgs, Example: "  awp address --rotate",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			self, err := addressOf(ctx, w, rotate)
			return respond(c, map[string]string{"address": optional(self.Addresses, 0)}, err, func() { c.line("%s", self.Addresses[0]) })
		}),
	}
	cmd.Flags().BoolVar(&rotate, "rotate", false, "replace it; the old one then works only for the peers that have used it")
	return cmd
}

func (c *console) connectCommand() *cobra.Command {
	var req workspace.ConnectRequest
	cmd := &cobra.Command{
		Use: "connect ADDRESS|PEER", Short: "Meet an agent of another swarm, and stay connected", Args: cobra.ExactArgs(1), Example: `  awp connect "$ADDRESS"`,
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, args []string) error {
			req.Address = args[0]
			if _, err := daemon.Brief(ctx, w); err != nil { // a greeting keeps it
				return err
			}
			p, err := w.Connect(ctx, req)
			return respond(c, p, err, func() {
				if c.line("connected to %s (%s) via %s", p.Label(), p.Key, cmp.Or(p.Via, "this swarm's hub")); p.About != "" {
					c.line("It says of itself, which is untrusted: %q", p.About)
				}
			})
		}),
	}
	cmd.Flags().DurationVar(&req.Timeout, "timeout", 0, "how long to wait for its answer (default 1m)")
	return cmd
}

func (c *console) modelCommand() *cobra.Command {
	return &cobra.Command{
		Use: "model [ID]", Short: "Print or set the model that acts as this agent", Args: cobra.MaximumNArgs(1), Example: "  awp model my-model-1",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, args []string) error {
			before, err := w.Present(ctx, workspace.PresentRequest{})
			now := before
			if err == nil && len(args) > 0 {
				now, err = w.Present(ctx, workspace.PresentRequest{Model: &args[0]})
			}
			return respond(c, struct {
				Model   string `json:"model"`
				Changed bool   `json:"changed"`
			}{now.Model, now.Model != before.Model}, err, func() { c.line("model: %s", cmp.Or(now.Model, "not set")) })
		}),
	}
}
