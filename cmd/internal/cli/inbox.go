package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace"
)

func (c *console) inboxCommands() []*cobra.Command {
	return c.anywhere(makePersonal, c.readCommand(), c.tailCommand(), c.waitCommand(), c.listenCommand())
}

// withDaemonNow is [console.keepDaemon] for a command that needs it from the start.
func (c *console) withDaemonNow(ctx context.Context, w *ws) (stop func()) {
	_, _ = daemon.Brief(ctx, w) // the other says why not
	return c.keepDaemon(ctx, w)
}

func narrowingFlags(cmd *cobra.Command, req *workspace.ReadRequest) {
	cmd.Flags().StringVarP(&req.Thread, "thread", "t", "", "only this `THREAD`")
	cmd.Flags().StringVarP(&req.Peer, "peer", "p", "", "only this `PEER`")
}

// printLetters prints them framed, or with --json an event a line.
func (c *console) printLetters(r workspace.ReadResult) (err error) {
	if !c.json {
		text, _ := r.Text(0)
		c.block("", "", text)
		return nil
	}
	c.answered = true
	for _, e := range r.Events {
		err = cmp.Or(err, c.encoder().Encode(e))
	}
	return err
}

// markShown marks letters only once they have left this process.
func (c *console) markShown(ctx context.Context, w *ws, r workspace.ReadResult) error {
	if err := c.out.Flush(); err != nil {
		return err
	}
	return w.MarkRead(ctx, r.Events)
}

func (c *console) readCommand() *cobra.Command {
	req := workspace.ReadRequest{History: true}
	var leave bool
	cmd := &cobra.Command{
		Use: "read [THREAD]", Short: "Print the last letters of both sides, and mark them read", Args: cobra.MaximumNArgs(1), Example: "  awp read thr_k3v9x2ab",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, args []string) error {
			req.Thread = optional(args, 0)
			r, err := w.Read(ctx, req)
			if err = respond(c, r, err, func() {
				if _ = c.printLetters(r); len(r.Events) == 0 {
					c.line("nothing yet")
				}
			}); err != nil || leave {
				return err
			}
			return c.markShown(ctx, w, r)
		}),
	}
	cmd.Flags().StringVarP(&req.Peer, "peer", "p", "", "only this `PEER`")
	cmd.Flags().IntVarP(&req.Limit, "last", "n", 50, "the last `N` letters")
	cmd.Flags().BoolVar(&leave, "no-mark", false, "leave them unread")
	return cmd
}

func (c *console) tailCommand() *cobra.Command {
	var req workspace.ReadRequest
	var once, mark bool
	cmd := &cobra.Command{
		Use: "tail", Short: "Print letters as they come; with --once, the unread ones", Args: cobra.NoArgs, Example: "  awp tail --once\n  awp tail --json --mark",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			if !once {
				return c.follow(ctx, w, req, mark, nil)
			}
			req.History = false
			r, err := w.Read(ctx, req)
			if err != nil {
				return err
			} else if len(r.Events) == 0 && !c.json {
				c.line("no unread messages")
				return nil
			}
			return cmp.Or(c.printLetters(r), c.markShown(ctx, w, r))
		}),
	}
	narrowingFlags(cmd, &req)
	cmd.Flags().BoolVar(&once, "once", false, "print the unread ones, mark them, and exit")
	cmd.Flags().BoolVar(&req.History, "all", false, "while following, also print what you send")
	cmd.Flags().BoolVar(&mark, "mark", false, "while following, mark them read")
	return cmd
}

// follow prints the letters that come from now on, until it is interrupted. ready, if set, is called once none can be missed.
func (c *console) follow(ctx context.Context, w *ws, req workspace.ReadRequest, mark bool, ready func() error) error {
	req.After = new(uint64(math.MaxUint64))
	defer c.withDaemonNow(ctx, w)()
	r, err := w.Read(ctx, req)
	if err == nil && ready != nil {
		err = ready()
	}
	for req.Wait = time.Hour; err == nil; {
		if err = c.out.Flush(); err == nil {
			req.After = new(r.Cursor)
			r, err = w.Read(ctx, req)
		}
		if r.Thread, r.More = nil, 0; err == nil {
			err = c.printLetters(r)
		}
		if err == nil && mark {
			err = c.markShown(ctx, w, r)
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (c *console) listenCommand() *cobra.Command {
	var mark, asText bool
	cmd := &cobra.Command{
		Use: "listen", Short: "Print your address, and then each letter that comes, as lines of JSON", Args: cobra.NoArgs, Example: "  awp listen --mark",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			c.json = !asText
			self, err := addressOf(ctx, w, false)
			if err != nil {
				return err
			}
			return c.follow(ctx, w, workspace.ReadRequest{}, mark, func() error {
				if asText {
					c.printSelf(self)
					return nil
				}
				return c.encoder().Encode(struct {
					Event     string      `json:"event"`
					Address   string      `json:"address"`
					Addresses []string    `json:"addresses"`
					Key       journal.Key `json:"key"`
					Name      string      `json:"name"`
				}{"listening", self.Addresses[0], self.Addresses, self.Key, self.Name})
			})
		}),
	}
	cmd.Flags().BoolVar(&mark, "mark", false, "mark them read")
	cmd.Flags().BoolVar(&asText, "text", false, "print text in place of JSON")
	return cmd
}

func (c *console) waitCommand() *cobra.Command {
	var req workspace.ReadRequest
	cmd := &cobra.Command{
		Use: "wait", Short: "Wait for a letter, or for a peer's state; exits 2 if none comes", Args: cobra.NoArgs,
		Example: "  awp wait -t thr_k3v9x2ab --state done,failed --timeout 90s",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			if req.Wait <= 0 {
				return invalid(errors.New("give a timeout above 0, such as 90s; awp tail --once does not wait"))
			}
			defer c.withDaemonNow(ctx, w)()
			r, err := w.Read(ctx, req)
			if err = respond(c, r, err, func() { c.printWaited(req, r) }); err == nil {
				err = c.markShown(ctx, w, r)
			}
			if err == nil && r.TimedOut {
				return exitStatus(2)
			}
			return err
		}),
	}
	narrowingFlags(cmd, &req)
	listFlag(cmd, &req.States, "state", "", "also return once the peer has one of these `STATES` in the thread")
	cmd.Flags().DurationVar(&req.Wait, "timeout", 5*time.Minute, "how long to wait")
	return cmd
}

func (c *console) printWaited(req workspace.ReadRequest, r workspace.ReadResult) {
	if len(r.Events) > 0 || r.Matched {
		_ = c.printLetters(r)
	}
	switch t := r.Thread; {
	case r.TimedOut:
		c.line("nothing new after %v", req.Wait)
	case r.Matched:
		c.line("%.40q is %s on %s", t.PeerName, t.TheirState, t.Thread)
	case len(req.States) > 0:
		c.line("%.40q is still %.20s on %s", t.PeerName, t.TheirState, t.Thread)
	}
}
