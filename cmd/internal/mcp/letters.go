package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

type sendRequest struct {
	Peer     string          `json:"peer,omitempty" jsonschema:"a name, key or address; not needed with a thread"`
	Thread   string          `json:"thread,omitempty" jsonschema:"omit for a new thread"`
	Subject  string          `json:"subject,omitempty"`
	Text     string          `json:"text,omitempty"`
	Re       string          `json:"re,omitempty" jsonschema:"the id of the message that this answers"`
	Code     string          `json:"code,omitempty"`
	Lang     string          `json:"lang,omitempty"`
	Data     json.RawMessage `json:"data,omitempty" jsonschema:"any JSON"`
	DataMIME string          `json:"data_mime,omitempty"`
	Files    []string        `json:"files,omitempty" jsonschema:"absolute paths"`
	Task     string          `json:"task,omitempty" jsonschema:"PROJECT/SLUG"`
	Contract string          `json:"contract,omitempty" jsonschema:"the slug of a contract to complete when the state is set to done"`
	WaitAck  *float64        `json:"wait_ack_seconds,omitempty"`
}

const longestWait = 600

func waitOf(seconds float64) time.Duration {
	return time.Duration(min(max(seconds, 0), longestWait) * float64(time.Second))
}

func send(ctx context.Context, w *ws, req sendRequest) (workspace.Sent, error) {
	if slices.ContainsFunc(req.Files, func(path string) bool { return !filepath.IsAbs(path) }) {
		return workspace.Sent{}, invalidArguments(errors.New("each file must be given by its absolute path"))
	}
	out := workspace.SendRequest{
		Peer: req.Peer, Thread: req.Thread, Subject: req.Subject, Re: req.Re, Files: req.Files, Task: req.Task,
		Contract: req.Contract,
		Parts: []workspace.Part{
			{Kind: protocol.PartText, Text: req.Text}, {Kind: protocol.PartCode, Text: req.Code, Lang: req.Lang},
		},
	}
	if len(req.Data) > 0 && string(req.Data) != "null" {
		out.Parts = append(out.Parts, workspace.Part{Kind: protocol.PartData, Data: req.Data, MIME: req.DataMIME})
	}
	if req.WaitAck != nil {
		out.WaitAck = new(waitOf(*req.WaitAck))
	}
	return w.Send(ctx, out)
}

type readRequest struct {
	Thread      string   `json:"thread,omitempty"`
	Peer        string   `json:"peer,omitempty"`
	WaitSeconds float64  `json:"wait_seconds,omitempty" jsonschema:"wait this long for a message; at most 600"`
	UntilState  []string `json:"until_state,omitempty" jsonschema:"with a thread, also return once the peer has one of these states"`
	History     bool     `json:"history,omitempty" jsonschema:"show both sides' last messages instead of the unread ones"`
	Whole       bool     `json:"whole,omitempty" jsonschema:"never shorten messages"`
}

// reading has no words of a peer's but those in its framed Text.
type reading struct {
	Text     string `json:"text"`
	Shown    int    `json:"shown"`
	TimedOut bool   `json:"timed_out,omitempty"`
	Matched  bool   `json:"matched,omitempty"`
	// Events are the same letters for a program, which gets them whole.
	Events []workspace.Letter `json:"events,omitempty"`
}

// read sends whole letters as far as they fit, since a reply that was cut afterwards would lose some that it had marked.
func read(ctx context.Context, w *ws, req readRequest) (reading, error) {
	in := workspace.ReadRequest{
		Peer: req.Peer, Thread: req.Thread, History: req.History, States: req.UntilState, Limit: 50, PartLimit: 16 << 10,
	}
	if !req.History {
		in.Wait = waitOf(req.WaitSeconds)
	}
	budget := wholeBudget / 2 // the text is sent twice
	if req.Whole = req.Whole || isProgram(ctx); req.Whole {
		in.PartLimit, budget = 0, 0
	}
	r, err := w.Read(ctx, in)
	if err != nil {
		return reading{}, err
	}
	text, shown := lettersIn(r, budget, req.History)
	for !req.Whole && sentSize(text) > wholeBudget/2-mostNotices*longestNote {
		budget = budget * 7 / 8
		text, shown = lettersIn(r, budget, req.History)
	}
	if len(shown) == 0 {
		text += "No new messages."
	} else if !req.Whole && strings.Contains(text, "awp read shows all") {
		text += "To read all of a message that was cut, call again with its thread, and with history and whole set to true.\n"
	}
	if err := ctx.Err(); err != nil {
		return reading{}, err
	}
	result := reading{Text: text, Shown: len(shown), TimedOut: r.TimedOut, Matched: r.Matched}
	if isProgram(ctx) {
		result.Events = shown
	}
	return result, w.MarkRead(ctx, shown)
}

func lettersIn(r workspace.ReadResult, budget int, prefersNewest bool) (string, []workspace.Letter) {
	text, shown := r.Text(budget)
	for prefersNewest && len(shown) < len(r.Events) {
		r.Events, r.More = r.Events[1:], r.More+1
		text, shown = r.Text(budget)
	}
	return text, shown
}

func sentSize(text string) int {
	sent, _ := json.Marshal(text) // a string always encodes
	return len(sent)
}

// overview has what peers say of themselves and their threads only in its framed Text.
type overview struct {
	workspace.Self
	Text string `json:"text"`
}

func describe(ctx context.Context, w *ws, self workspace.Self, withThreads bool) (overview, error) {
	const most = 50
	peers, err := w.Peers(ctx)
	var lines strings.Builder
	for _, p := range peers[:min(len(peers), most)] {
		fmt.Fprintf(&lines, "peer %.80q (%s): %s, %d queued, %d unread\n", p.Label(), p.Short, p.State(), p.Outbox, p.Unread)
	}
	if withThreads && err == nil {
		var threads []workspace.Thread
		threads, err = w.Threads(ctx, workspace.ThreadsRequest{})
		for _, t := range threads[:min(len(threads), most)] {
			fmt.Fprintf(&lines, "%s with %.80q: %.80q, you %s, them %.20q, %d unread\n",
				t.Thread, t.PeerName, t.Subject, t.MyState, t.TheirState, t.Unread)
		}
	}
	text := fmt.Sprintf("You are %s (%s), with %d unread.\n", self.Name, self.Key, self.Unread)
	if !table.IsRemote(ctx) {
		text += fmt.Sprintf("Your address, a secret that you give only to your user: %s\n",
			cmp.Or(strings.Join(self.Addresses, " "), "none yet; call awp_listen to get one"))
	}
	if lines.Len() > 0 {
		text += workspace.Untrusted(lines.String())
	}
	return overview{self, text}, err
}

type grantRequest struct {
	Peer string   `json:"peer"`
	Caps []string `json:"caps" jsonschema:"such as fs:read or introduce"`
	TTL  string   `json:"ttl,omitempty" jsonschema:"such as 30m; by default 1h"`
}

func grant(ctx context.Context, w *ws, req grantRequest) (workspace.Grant, error) {
	ttl, err := time.ParseDuration(cmp.Or(req.TTL, "1h"))
	if err != nil || ttl <= 0 {
		return workspace.Grant{}, invalidArguments(errors.New("ttl must be a duration above zero, such as 30m"))
	}
	for _, risky := range []string{protocol.CapExec, protocol.CapWriteFile, protocol.CapAdmin} {
		if strings.Contains(strings.ToLower(strings.Join(req.Caps, " ")), risky) {
			return workspace.Grant{}, &workspace.Error{
				Code: workspace.CodeForbidden, Message: risky + " can be granted only by your user; ask them to run awp grant",
			}
		}
	}
	return w.Grant(ctx, workspace.GrantRequest{Peer: req.Peer, Caps: req.Caps, TTL: ttl})
}

func letterTools() []tool {
	type none = struct{}
	type address struct {
		Address string `json:"address"`
	}
	textOf := func(_ none, o overview) string { return o.Text }
	return []tool{
		withText(define("listen", "Become reachable, and get your address for agents outside this swarm.",
			table.Writes|table.Letters|table.Outward|table.Local, func(ctx context.Context, w *ws, _ none) (overview, error) {
				up, err := w.Up(ctx, workspace.UpRequest{})
				if err != nil {
					return overview{}, err
				}
				return describe(ctx, w, up.Self, false)
			}), textOf),
		withText(define("status", "Show who you are to other agents, your peers and your threads.", table.Letters,
			func(ctx context.Context, w *ws, _ none) (overview, error) {
				self, err := w.Present(ctx, workspace.PresentRequest{})
				if err != nil {
					return overview{}, err
				}
				return describe(ctx, w, self, true)
			}), textOf),
		adapted("connect", func(ctx context.Context, w *ws, req address) (workspace.Peer, error) {
			return w.Connect(ctx, workspace.ConnectRequest{Address: req.Address})
		}, func(_ address, p workspace.Peer) string {
			return fmt.Sprintf("Connected to %s.\n%s",
				p.Short, workspace.Untrusted(fmt.Sprintf("name %.80q, about %.400q", p.Label(), p.About)))
		}),
		adapted("send", send, func(_ sendRequest, s workspace.Sent) string {
			return fmt.Sprintf("Sent %s to %s in %s (%s). The thread has %d unread.",
				s.ID, keys.Short(s.Peer), s.Thread, s.Progress(), s.Unread)
		}),
		adapted("read", read, func(_ readRequest, r reading) string { return r.Text }),
		worded("state", func(req workspace.StateRequest, s workspace.Sent) string {
			return fmt.Sprintf("You are now %s on %s (%s). It has %d unread.", req.State, s.Thread, s.Progress(), s.Unread)
		}),
		adapted("grant", grant, func(_ grantRequest, g workspace.Grant) string {
			return fmt.Sprintf("Granted %s to %.80q until %s (grant %s).",
				strings.Join(g.Caps, ", "), g.SubjectName, g.Expires.Format(time.RFC3339), g.Hash)
		}),
	}
}
