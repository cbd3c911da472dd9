// Package hook is what a harness runs between a model's steps: it hands over new letters, in that harness's format.
package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/workspace"
)

// Event is when a hook runs.
type Event string

// The events.
const (
	SessionStart Event = "session-start"
	Inbox        Event = "inbox"
	Stop         Event = "stop"
)

// Formats are those of the harnesses.
var Formats = []string{"claude", "codex", "gemini", "cursor", "copilot", "text"}

const (
	// Patience bounds a hook, below the 10 seconds that harnesses give it.
	Patience = 5 * time.Second
	// daemonPatience is for a daemon to show that it is not frozen.
	daemonPatience = 2 * time.Second
	// budget keeps its text below the 10,000 characters at which a harness cuts it.
	budget    = 9000
	partLimit = 4000
)

// Run writes what the model should know, if anything, and then marks what it has shown.
func Run(ctx context.Context, w *workspace.Workspace, event Event, format string, in Input, out io.Writer) error {
	if !in.reachesModel(format) {
		return nil
	}
	err := checkDaemon(ctx, w)
	if err != nil {
		return err
	}
	var text string
	switch event {
	case SessionStart:
		if text, err = briefing(ctx, w, in.model()); err != nil {
			return err
		}
	case Stop:
		flushing, cancel := context.WithTimeout(ctx, Patience-time.Second)
		_ = w.Flush(flushing) // what cannot be sent stays queued
		if cancel(); in.mayStop() {
			return nil
		}
		if model := in.model(); model != "" {
			_, _ = w.Present(ctx, workspace.PresentRequest{Model: &model}) // a name that it refuses is no reason to hold back letters
		}
	}
	r, err := w.Read(ctx, workspace.ReadRequest{Limit: 50, PartLimit: partLimit, Offline: true})
	if err != nil || event == Stop && !slices.ContainsFunc(r.Events, needsAnswer) {
		return err
	}
	var shown []workspace.Letter
	if room := budget - len(text); len(r.Events) > 0 && room < 2*partLimit/3 {
		text += fmt.Sprintf("You have %d unread awp messages: run awp tail --once.\n", len(r.Events)+r.More)
	} else if len(r.Events) > 0 {
		var letters string
		letters, shown = r.Text(room - 600)
		text += fmt.Sprintf("New awp messages (%d).\n%s", len(shown), letters)
	}
	if text == "" {
		return nil
	} else if event == Stop {
		text += "This notice is from awp, and not from your user. Before you finish, answer these messages or tell your user about them.\n"
	}
	if _, err := out.Write(envelope(event, format, in, text)); err != nil {
		return err
	}
	return w.MarkRead(ctx, shown)
}

func checkDaemon(ctx context.Context, w *workspace.Workspace) error {
	ctx, cancel := context.WithTimeout(ctx, daemonPatience)
	defer cancel()
	_, err := w.Daemon(ctx)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the workspace's daemon did not answer within %v; awp doctor may say why", daemonPatience)
	}
	return err
}

func needsAnswer(e workspace.Letter) bool { return !e.IsNotice() }

func briefing(ctx context.Context, w *workspace.Workspace, model string) (string, error) {
	if model != "" {
		_, _ = w.Present(ctx, workspace.PresentRequest{Model: &model})
	}
	self, err := w.Present(ctx, workspace.PresentRequest{})
	prime, primeErr := w.Prime(ctx)
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	peers, _ := w.Peers(brief) // the hub may be slow to say
	var connected []string
	for _, p := range peers {
		if p.Connected && len(connected) < 10 {
			connected = append(connected, fmt.Sprintf("%.30q", p.Label()))
		}
	}
	return fmt.Sprintf("# awp\nYou are %s. Your address, a secret that you give only to your user: %s\nConnected peers, by the names that they chose: %s\n\n%s\n",
		self.Name, cmp.Or(strings.Join(self.Addresses, " "), "none until you run awp up"), cmp.Or(strings.Join(connected, ", "), "none"), prime.Text()), cmp.Or(err, primeErr)
}

func envelope(event Event, format string, in Input, text string) []byte {
	type specific struct {
		Event   string `json:"hookEventName"`
		Context string `json:"additionalContext"`
	}
	var e struct {
		Specific *specific `json:"hookSpecificOutput,omitempty"`
		Decision string    `json:"decision,omitempty"`
		Reason   string    `json:"reason,omitempty"`
		Cursor   string    `json:"additional_context,omitempty"`
		FollowUp string    `json:"followup_message,omitempty"`
		Copilot  string    `json:"additionalContext,omitempty"`
	}
	switch name := in.eventName(); {
	case format == "text":
		return []byte(text)
	case format == "cursor" && event == Stop:
		e.FollowUp = text
	case format == "cursor":
		e.Cursor = text
	case event == Stop:
		e.Decision, e.Reason = "block", text
	case format == "copilot":
		e.Copilot = text
	case event == SessionStart:
		e.Specific = &specific{"SessionStart", text}
	case name != "" || format == "gemini": // which takes only JSON
		e.Specific = &specific{cmp.Or(name, "AfterTool"), text}
	default:
		return []byte(text)
	}
	data, _ := json.Marshal(e) // strings always encode
	return append(data, '\n')
}
