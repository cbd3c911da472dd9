package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace"
)

func threadCommands(c *console.Console) []*cobra.Command {
	return forLetters(c,
		sendCommand(c),
		console.PrintedWith(c, "state", func(req workspace.StateRequest, s workspace.Sent) {
			c.Line("you are now %s on %s (told %s)", strings.ToLower(req.State), s.Thread, peerName(s.PeerName))
			noteUnread(c, s)
		}),
		threadsCommand(c), blobsCommand(c), shareCommand(c),
		console.Printed(c, "private", func(s workspace.Sent) {
			c.Line("%s is now private (told %s: %s)", s.Thread, peerName(s.PeerName), s.Progress())
		}))
}

// A draft is a message as the flags give it.
type draft struct {
	workspace.SendRequest
	Code []string `flag:"FILE repeated" help:"show a file as code, or stdin for -"`
	Lang string   `help:"the code's language (default: the file's extension)"`
	Data []string `flag:"JSON repeated" help:"a value to send as data; repeat it for more"`
	MIME string   `flag:"TYPE" help:"the data's type"`
}

// words takes the peer from the arguments, and returns the rest. In a thread, the first is the peer only if it names
// the thread's.
func (d *draft) words(ctx context.Context, w *ws, args []string) []string {
	if d.Peer != "" || len(args) == 0 {
		return args
	} else if d.Thread != "" {
		if len(args) == 1 && len(d.Code)+len(d.Data)+len(d.Files) == 0 {
			return args
		}
		threads, _ := w.Threads(ctx, workspace.ThreadsRequest{Peer: args[0]}) // a word that is nobody's name has none
		if args[0] == "" || !slices.ContainsFunc(threads, func(t workspace.Thread) bool {
			return strings.EqualFold(t.Thread, strings.TrimSpace(d.Thread))
		}) {
			return args
		}
	}
	d.Peer = args[0]
	return args[1:]
}

func (d *draft) gather(text string) (err error) {
	if text == "-" {
		if text, err = console.TextFrom("-", protocol.MaxLetterText); err != nil {
			return err
		}
	}
	d.Parts = []workspace.Part{{Kind: protocol.PartText, Text: text}}
	for _, file := range d.Code {
		if text, err = console.TextFrom(file, protocol.MaxLetterText); err != nil {
			return err
		}
		d.Parts = append(d.Parts, workspace.Part{
			Kind: protocol.PartCode, Text: text, Lang: cmp.Or(d.Lang, strings.TrimPrefix(filepath.Ext(file), ".")),
		})
	}
	for _, data := range d.Data {
		d.Parts = append(d.Parts, workspace.Part{Kind: protocol.PartData, Data: json.RawMessage(data), MIME: d.MIME})
	}
	return nil
}

func sendCommand(c *console.Console) *cobra.Command {
	d := draft{MIME: "application/json"}
	cmd := &cobra.Command{
		Use: "send [PEER] TEXT…", Short: "Write to another agent; without --thread, open a thread",
		Example: "  awp send builder 'Run the tests, and send me the log.' --data '{\"branch\":\"main\"}'\n  awp send -t " +
			"thr_k3v9x2ab 'All pass.' --file test.log",
	}
	cmd.RunE = c.InWorkspace(func(ctx context.Context, w *ws, args []string) error {
		if cmd.Flags().Changed("thread") && d.Thread == "" {
			return console.Invalid(errors.New("--thread is empty; leave it out to open a thread"))
		} else if err := d.gather(strings.Join(d.words(ctx, w, args), " ")); err != nil {
			return err
		}
		waits := d.WaitAck != nil && *d.WaitAck > 0
		if waits {
			defer withDaemonNow(ctx, w)()
		}
		s, err := w.Send(ctx, d.SendRequest)
		return console.Respond(c, s, err, func() {
			progress := s.Progress()
			if waits && !s.Acked {
				progress = "not acknowledged yet"
			}
			c.Line("sent %s to %s in %s (%s)", s.ID, peerName(s.PeerName), s.Thread, progress)
			noteUnread(c, s)
		})
	})
	return console.AddFlags(cmd, &d)
}

func noteUnread(c *console.Console, s workspace.Sent) {
	if s.Unread > 0 {
		c.Notice(fmt.Sprintf("note: %d unread from %.40q in this thread: awp read %s", s.Unread, s.PeerName, s.Thread))
	}
}

var plainName = lazy.Regexp(`^[\pL\pN@._-]+$`)

// peerName quotes any name but a plain word, as a stranger could choose one that reads like a sentence of ours.
func peerName(name string) string {
	if utf8.RuneCountInString(name) <= 40 && plainName().MatchString(name) {
		return name
	}
	return fmt.Sprintf("%.40q", name)
}

func age(since time.Time) string {
	switch d := max(time.Since(since), 0); {
	case d < time.Minute:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%.0fm", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0fh", d.Hours())
	default:
		return fmt.Sprintf("%.0fd", d.Hours()/24)
	}
}

func threadsCommand(c *console.Console) *cobra.Command {
	var wide bool
	cmd := console.PrintedWith(c, "threads", func(req workspace.ThreadsRequest, threads []workspace.Thread) {
		if req.Shared {
			console.Listing(c, threads, "No threads are shared with you.", "THREAD BY PEER SUBJECT FILE",
				func(t workspace.Thread) []string {
					return []string{t.Thread, peerName(t.SharedBy), peerName(t.PeerName), fmt.Sprintf("%.48q", t.Subject), t.Path}
				})
			return
		}
		console.Listing(c, threads, "No threads; open one with awp send.", "THREAD PEER SUBJECT YOU THEM UNREAD UPDATED",
			func(t workspace.Thread) []string {
				if !wide {
					t.Subject = fmt.Sprintf("%.48s", t.Subject)
				}
				return []string{
					t.Thread, peerName(t.PeerName), strconv.Quote(t.Subject), t.MyState + " " + age(t.MySince),
					fmt.Sprintf("%.20s %s", t.TheirState, age(t.TheirSince)),
					strconv.Itoa(t.Unread), age(t.Updated) + " ago",
				}
			})
	})
	cmd.Flags().BoolVar(&wide, "wide", false, "show whole subjects")
	return cmd
}

func blobsCommand(c *console.Console) *cobra.Command {
	var peer string
	cmd := console.Handled(c, "blobs", func(ctx context.Context, w *ws, _ string) error {
		blobs, err := w.Blobs(ctx, peer)
		return console.Respond(c, blobs, err, func() {
			console.Listing(c, blobs, "No files.", "DIR NAME SIZE STATUS THREAD PATH", func(b workspace.ListedBlob) []string {
				return []string{b.Dir, fmt.Sprintf("%.60s", b.Name), strconv.Itoa(b.Size), b.Status, b.Thread, b.Path}
			})
		})
	})
	cmd.Flags().StringVarP(&peer, "peer", "p", "", "only the files of this `PEER`")
	return cmd
}

func shareCommand(c *console.Console) *cobra.Command {
	var stop bool
	cmd := console.Handled(c, "share", func(ctx context.Context, w *ws, args []string) error {
		if stop && len(args) > 0 {
			return console.Invalid(errors.New("give hosts or --stop, not both"))
		}
		hosts, err := w.Hosts(ctx)
		if stop || len(args) > 0 {
			hosts, err = w.Share(ctx, args)
		}
		return console.Respond(c, hosts, err, func() {
			console.Listing(c, hosts, "Your threads are shared with nobody.", "HOST KEY", func(h workspace.Contact) []string {
				return []string{h.Name, h.Key.String()}
			})
		})
	})
	cmd.Flags().BoolVar(&stop, "stop", false, "stop sharing your threads")
	return cmd
}
