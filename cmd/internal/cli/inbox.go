package cli

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace"
)

func inboxCommands(c *console.Console) []*cobra.Command {
	return forLetters(c, readCommand(c), tailCommand(c), waitCommand(c), listenCommand(c))
}

// withDaemonNow is [keepDaemon] for a command that needs it from the start.
func withDaemonNow(ctx context.Context, w *ws) (stop func()) {
	_, _ = daemon.Brief(ctx, w) // the other says why not
	return keepDaemon(ctx, w)
}

func narrowingFlags(cmd *cobra.Command, req *workspace.ReadRequest) {
	cmd.Flags().StringVarP(&req.Thread, "thread", "t", "", "only this `THREAD`")
	cmd.Flags().StringVarP(&req.Peer, "peer", "p", "", "only this `PEER`")
}

// printLetters prints them framed, or with --json an event a line.
func printLetters(c *console.Console, r workspace.ReadResult) (err error) {
	if !c.JSON {
		text, _ := r.Text(0)
		c.Block("", "", text)
		return nil
	}
	c.Answered = true
	for _, e := range r.Events {
		if err := c.Encoder().Encode(e); err != nil {
			return err
		}
	}
	return err
}

// markShown marks letters only once they have left this process.
func markShown(ctx context.Context, c *console.Console, w *ws, r workspace.ReadResult) error {
	if err := c.Out.Flush(); err != nil {
		return err
	}
	return w.MarkRead(ctx, r.Events)
}

func readCommand(c *console.Console) *cobra.Command {
	req := workspace.ReadRequest{History: true}
	var leave bool
	cmd := &cobra.Command{
		Use: "read [THREAD]", Short: "Print the last letters of both sides, and mark them read", Args: cobra.MaximumNArgs(1),
		Example: "  awp read thr_k3v9x2ab",
		RunE: c.InWorkspace(func(ctx context.Context, w *ws, args []string) error {
			req.Thread = console.Optional(args, 0)
			r, err := w.Read(ctx, req)
			if err = console.Respond(c, r, err, func() {
				if _ = printLetters(c, r); len(r.Events) == 0 {
					c.Line("nothing yet")
				}
			}); err != nil || leave {
				return err
			}
			return markShown(ctx, c, w, r)
		}),
	}
	cmd.Flags().StringVarP(&req.Peer, "peer", "p", "", "only this `PEER`")
	cmd.Flags().IntVarP(&req.Limit, "last", "n", 50, "the last `N` letters")
	cmd.Flags().BoolVar(&leave, "no-mark", false, "leave the letters unread")
	return cmd
}

func tailCommand(c *console.Console) *cobra.Command {
	var req workspace.ReadRequest
	var once, mark bool
	cmd := &cobra.Command{
		Use: "tail", Short: "Print letters as they arrive; with --once, print the unread letters and exit", Args: cobra.NoArgs,
		Example: "  awp tail --once\n  awp tail --json --mark",
		RunE: c.InWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			if !once {
				return follow(ctx, c, w, req, mark, nil)
			}
			req.History = false
			r, err := w.Read(ctx, req)
			if err != nil {
				return err
			} else if len(r.Events) == 0 && !c.JSON {
				c.Line("no unread messages")
				return nil
			}
			if err := printLetters(c, r); err != nil {
				return err
			}
			return markShown(ctx, c, w, r)
		}),
	}
	narrowingFlags(cmd, &req)
	cmd.Flags().BoolVar(&once, "once", false, "print the unread letters, mark them read, and exit")
	cmd.Flags().BoolVar(&req.History, "all", false, "while following, also print what you send")
	cmd.Flags().BoolVar(&mark, "mark", false, "while following, mark the letters read")
	return cmd
}

// follow prints the letters that come from now on, until it is interrupted. ready, if set, is called once none can be
// missed.
func follow(
	ctx context.Context, c *console.Console, w *ws, req workspace.ReadRequest, mark bool, ready func() error,
) error {
	req.After = new(uint64(math.MaxUint64))
	defer withDaemonNow(ctx, w)()
	err := printAsTheyCome(ctx, c, w, req, mark, ready)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func listenCommand(c *console.Console) *cobra.Command {
	var mark, asText bool
	cmd := &cobra.Command{
		Use: "listen", Short: "Print your address, and then each letter that comes, as lines of JSON", Args: cobra.NoArgs,
		Example: "  awp listen --mark",
		RunE: c.InWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			c.JSON = !asText
			self, err := addressOf(ctx, w, false)
			if err != nil {
				return err
			}
			return follow(ctx, c, w, workspace.ReadRequest{}, mark, func() error {
				if asText {
					printSelf(c, self)
					return nil
				}
				return c.Encoder().Encode(struct {
					Event     string      `json:"event"`
					Address   string      `json:"address"`
					Addresses []string    `json:"addresses"`
					Key       journal.Key `json:"key"`
					Name      string      `json:"name"`
				}{"listening", self.Addresses[0], self.Addresses, self.Key, self.Name})
			})
		}),
	}
	cmd.Flags().BoolVar(&mark, "mark", false, "mark the letters read")
	cmd.Flags().BoolVar(&asText, "text", false, "print text instead of JSON")
	return cmd
}

func waitCommand(c *console.Console) *cobra.Command {
	var req workspace.ReadRequest
	cmd := &cobra.Command{
		Use: "wait", Short: "Wait for a letter, or for a peer to reach a state; exits 2 on timeout", Args: cobra.NoArgs,
		Example: "  awp wait -t thr_k3v9x2ab --state done,failed --timeout 90s",
		RunE: c.InWorkspace(func(ctx context.Context, w *ws, _ []string) error {
			if req.Wait <= 0 {
				return console.Invalid(errors.New("--timeout must be above 0, such as 90s; to read without waiting, run awp tail --once"))
			}
			defer withDaemonNow(ctx, w)()
			r, err := w.Read(ctx, req)
			if err = console.Respond(c, r, err, func() { printWaited(c, req, r) }); err == nil {
				err = markShown(ctx, c, w, r)
			}
			if err == nil && r.TimedOut {
				return console.ExitStatus(2)
			}
			return err
		}),
	}
	narrowingFlags(cmd, &req)
	console.ListFlag(cmd, &req.States, "state", "", "also return once the peer has one of these `STATES` in the thread")
	cmd.Flags().DurationVar(&req.Wait, "timeout", 5*time.Minute, "how long to wait")
	return cmd
}

func printWaited(c *console.Console, req workspace.ReadRequest, r workspace.ReadResult) {
	if len(r.Events) > 0 || r.Matched {
		_ = printLetters(c, r)
	}
	switch t := r.Thread; {
	case r.TimedOut:
		c.Line("nothing new after %v", req.Wait)
	case r.Matched:
		c.Line("%.40q is %s on %s", t.PeerName, t.TheirState, t.Thread)
	case len(req.States) > 0:
		c.Line("%.40q is still %.20s on %s", t.PeerName, t.TheirState, t.Thread)
	}
}

func printAsTheyCome(
	ctx context.Context, c *console.Console, w *ws, req workspace.ReadRequest, mark bool, ready func() error,
) error {
	r, err := w.Read(ctx, req)
	if err != nil {
		return err
	}
	if ready != nil {
		if err := ready(); err != nil {
			return err
		}
	}
	for req.Wait = time.Hour; ; {
		if err := c.Out.Flush(); err != nil {
			return err
		}
		req.After = new(r.Cursor)
		if r, err = w.Read(ctx, req); err != nil {
			return err
		}
		r.Thread, r.More = nil, 0
		if err := printLetters(c, r); err != nil {
			return err
		}
		if mark {
			if err := markShown(ctx, c, w, r); err != nil {
				return err
			}
		}
	}
}
