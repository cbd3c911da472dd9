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

	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace"
)

func (c *console) threadCommands() []*cobra.Command {
	return c.anywhere(makePersonal, c.sendCommand(), c.stateCommand(), c.threadsCommand(), c.blobsCommand(), c.shareCommand(), &cobra.Command{
		Use: "private [PEER] THREAD", Short: "Stop sharing a thread, and have the hosts drop their copies", Args: cobra.RangeArgs(1, 2), Example: "  awp private thr_k3v9x2ab",
		RunE: operate(c, (*ws).MakePrivate, func(args []string) (workspace.PrivateRequest, error) {
			return workspace.PrivateRequest{Peer: optional(args[:len(args)-1], 0), Thread: args[len(args)-1]}, nil
		}, func(s workspace.Sent) {
			c.line("%s is now private (told %s: %s)", s.Thread, peerName(s.PeerName), s.Progress())
		}),
	})
}

// A draft is a message as the flags give it.
type draft struct {
	workspace.SendRequest
	code, data []string
	lang, mime string
}

// words takes the peer from the arguments, and returns the rest. In a thread, the first is the peer only if it names the thread's.
func (d *draft) words(ctx context.Context, w *ws, args []string) []string {
	if d.Peer != "" || len(args) == 0 {
		return args
	} else if d.Thread != "" {
		if len(args) == 1 && len(d.code)+len(d.data)+len(d.Files) == 0 {
			return args
		}
		threads, _ := w.Threads(ctx, workspace.ThreadsRequest{Peer: args[0]}) // a word that is nobody's name has none
		if args[0] == "" || !slices.ContainsFunc(threads, func(t workspace.Thread) bool { return strings.EqualFold(t.Thread, strings.TrimSpace(d.Thread)) }) {
			return args
		}
	}
	d.Peer = args[0]
	return args[1:]
}

func (d *draft) gather(text string) (err error) {
	if text == "-" {
		if text, err = textFrom("-", protocol.MaxLetterText); err != nil {
			return err
		}
	}
	d.Parts = []workspace.Part{{Kind: protocol.PartText, Text: text}}
	for _, file := range d.code {
		if text, err = textFrom(file, protocol.MaxLetterText); err != nil {
			return err
		}
		d.Parts = append(d.Parts, workspace.Part{Kind: protocol.PartCode, Text: text, Lang: cmp.Or(d.lang, strings.TrimPrefix(filepath.Ext(file), "."))})
	}
	for _, data := range d.data {
		d.Parts = append(d.Parts, workspace.Part{Kind: protocol.PartData, Data: json.RawMessage(data), MIME: d.mime})
	}
	return nil
}

func (c *console) sendCommand() *cobra.Command {
	var d draft
	var waitAck time.Duration
	cmd := &cobra.Command{
		Use: "send [PEER] TEXT…", Short: "Write to another agent; without --thread, open a thread",
		Example: "  awp send builder 'Run the tests, and send me the log.' --data '{\"branch\":\"main\"}'\n  awp send -t thr_k3v9x2ab 'All pass.' --file test.log",
	}
	cmd.RunE = c.inWorkspace(func(ctx context.Context, w *ws, args []string) error {
		if cmd.Flags().Changed("thread") && d.Thread == "" {
			return invalid(errors.New("--thread is empty; leave it out to open a thread"))
		} else if err := d.gather(strings.Join(d.words(ctx, w, args), " ")); err != nil {
			return err
		}
		if cmd.Flags().Changed("wait-ack") {
			if d.WaitAck = &waitAck; waitAck > 0 {
				defer c.withDaemonNow(ctx, w)()
			}
		}
		s, err := w.Send(ctx, d.SendRequest)
		return respond(c, s, err, func() {
			progress := s.Progress()
			if waitAck > 0 && !s.Acked {
				progress = "not acknowledged yet"
			}
			c.line("sent %s to %s in %s (%s)", s.ID, peerName(s.PeerName), s.Thread, progress)
			c.noteUnread(s)
		})
	})
	f := cmd.Flags()
	f.StringVarP(&d.Thread, "thread", "t", "", "the `THREAD` to write in")
	f.StringVarP(&d.Subject, "subject", "s", "", "a new thread's `SUBJECT` (default: the first line)")
	f.StringVar(&d.Peer, "to", "", "the `PEER`, if it is not the first argument")
	f.StringVar(&d.Re, "re", "", "the `ID` of the message that this answers")
	f.StringArrayVar(&d.code, "code", nil, "show a `FILE` as code, or - for stdin")
	f.StringVar(&d.lang, "lang", "", "the code's `LANGUAGE` (default: the file's extension)")
	f.StringArrayVar(&d.data, "data", nil, "add `JSON` as data")
	f.StringVar(&d.mime, "mime", "application/json", "the data's `TYPE`")
	f.StringArrayVarP(&d.Files, "file", "f", nil, "attach a `FILE` of up to 50 MiB")
	f.StringVar(&d.Task, "task", "", "the task that the thread is for, as `PROJECT/SLUG`")
	f.StringVar(&d.Contract, "contract", "", "the contract, by its `SLUG`, that the state done completes")
	f.DurationVar(&waitAck, "wait-ack", 0, "how long to wait until the peer has stored it (default: 1s if it is connected)")
	return cmd
}

func (c *console) noteUnread(s workspace.Sent) {
	if s.Unread > 0 {
		c.notice(fmt.Sprintf("note: %d unread from %.40q in this thread: awp read %s", s.Unread, s.PeerName, s.Thread))
	}
}

func (c *console) stateCommand() *cobra.Command {
	var req workspace.StateRequest
	cmd := &cobra.Command{
		Use: "state [PEER] THREAD STATE", Short: "Set your side of a thread: working, waiting, done, failed or closed", Args: cobra.RangeArgs(2, 3),
		Example: "  awp state thr_k3v9x2ab waiting --note 'Which branch?'",
		RunE: operate(c, (*ws).SetState, func(args []string) (workspace.StateRequest, error) {
			n := len(args)
			req.Peer, req.Thread, req.State = optional(args[:n-2], 0), args[n-2], args[n-1]
			return req, nil
		}, func(s workspace.Sent) {
			c.line("you are now %s on %s (told %s)", strings.ToLower(req.State), s.Thread, peerName(s.PeerName))
			c.noteUnread(s)
		}),
	}
	cmd.Flags().StringVarP(&req.Note, "note", "n", "", "a `NOTE`, such as why it failed")
	return cmd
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

func (c *console) threadsCommand() *cobra.Command {
	var req workspace.ThreadsRequest
	var wide bool
	cmd := &cobra.Command{
		Use: "threads", Short: "List your threads, the latest first", Args: cobra.NoArgs, Example: "  awp threads --open",
		RunE: operate(c, (*ws).Threads, with(&req), func(threads []workspace.Thread) {
			if req.Shared {
				listing(c, threads, "No threads are shared with you.", "THREAD BY PEER SUBJECT FILE", func(t workspace.Thread) []string {
					return []string{t.Thread, peerName(t.SharedBy), peerName(t.PeerName), fmt.Sprintf("%.48q", t.Subject), t.Path}
				})
				return
			}
			listing(c, threads, "No threads; awp send opens one.", "THREAD PEER SUBJECT YOU THEM UNREAD UPDATED", func(t workspace.Thread) []string {
				if !wide {
					t.Subject = fmt.Sprintf("%.48s", t.Subject)
				}
				return []string{
					t.Thread, peerName(t.PeerName), strconv.Quote(t.Subject), t.MyState + " " + age(t.MySince), fmt.Sprintf("%.20s %s", t.TheirState, age(t.TheirSince)),
					strconv.Itoa(t.Unread), age(t.Updated) + " ago",
				}
			})
		}),
	}
	cmd.Flags().StringVarP(&req.Peer, "peer", "p", "", "only those with this `PEER`")
	cmd.Flags().BoolVar(&req.Open, "open", false, "only those that neither side has ended")
	cmd.Flags().BoolVar(&req.Shared, "shared", false, "list the threads that others share with you")
	cmd.Flags().BoolVar(&wide, "wide", false, "show whole subjects")
	return cmd
}

func (c *console) blobsCommand() *cobra.Command {
	var peer string
	cmd := &cobra.Command{
		Use: "blobs", Short: "List the files that were sent and received", Args: cobra.NoArgs, Example: "  awp blobs --peer builder",
		RunE: operate(c, (*ws).Blobs, with(&peer), func(blobs []workspace.ListedBlob) {
			listing(c, blobs, "No files.", "DIR NAME SIZE STATUS THREAD PATH", func(b workspace.ListedBlob) []string {
				return []string{b.Dir, fmt.Sprintf("%.60s", b.Name), strconv.Itoa(b.Size), b.Status, b.Thread, b.Path}
			})
		}),
	}
	cmd.Flags().StringVarP(&peer, "peer", "p", "", "only those of this `PEER`")
	return cmd
}

func (c *console) shareCommand() *cobra.Command {
	var stop bool
	cmd := &cobra.Command{
		Use: "share [HOST…]", Short: "Copy your threads to other agents from now on; with no host, say to whom", Example: "  awp share supervisor\n  awp share --stop",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, args []string) error {
			if stop && len(args) > 0 {
				return invalid(errors.New("give hosts or --stop, not both"))
			}
			hosts, err := w.Hosts(ctx)
			if stop || len(args) > 0 {
				hosts, err = w.Share(ctx, args)
			}
			return respond(c, hosts, err, func() {
				listing(c, hosts, "Your threads are shared with nobody.", "HOST KEY", func(h workspace.Contact) []string { return []string{h.Name, h.Key.String()} })
			})
		}),
	}
	cmd.Flags().BoolVar(&stop, "stop", false, "share with nobody")
	return cmd
}
