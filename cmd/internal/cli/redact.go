package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

const beyondReach = `Redaction cannot erase the text from earlier bundles, backups or git history, from an external NATS cluster until its messages expire,
or from a replica that keeps it on purpose. If the text is a credential, revoke it too.`

func redactCommand(c *console.Console) *cobra.Command {
	var yes bool
	cmd := console.Handled(c, "redact", func(ctx context.Context, w *ws, req workspace.RedactRequest) (err error) {
		if req.Text == "-" || req.Text+req.Event == "" {
			if req.Text, err = secretFromStdin(); err != nil {
				return err
			}
		}
		previewed := !yes && !req.DryRun
		if previewed {
			if err := confirmRedaction(ctx, c, w, req); err != nil {
				return err
			}
		}
		result, err := w.Redact(ctx, req)
		return answerRedaction(c, redacted{result, unlessErased(result)}, err, !previewed)
	})
	cmd.Long += "\n\n" + beyondReach
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

type redacted struct {
	workspace.RedactResult
	Error *workspace.Error `json:"error,omitempty"`
}

func answerRedaction(c *console.Console, r redacted, err error, inFull bool) error {
	if err := console.Respond(c, r, err, func() {
		printRedaction(c, r.RedactResult, inFull)
	}); err != nil || r.Error == nil {
		return err
	}
	return r.Error
}

func secretFromStdin() (string, error) {
	if console.IsTerminal(os.Stdin) {
		return passphrase("Text to erase (not shown): ")
	}
	return console.TextFrom("-", 1<<20)
}

// unlessErased fails a redaction that found nothing to mask, which a script must not take for done.
func unlessErased(r workspace.RedactResult) *workspace.Error {
	switch {
	case len(r.Touched) > 0:
		return nil
	case slices.ContainsFunc(r.Left, func(t workspace.Touch) bool { return t.Kind != "" }):
		return &workspace.Error{Code: workspace.CodeForbidden, Message: "nothing was erased: " + r.Left[0].Reason}
	}
	return &workspace.Error{
		Code:    workspace.CodeNotFound,
		Message: "no event that this replica can read has that text; check the text, which must match exactly, including letter case",
	}
}

// confirmRedaction shows what would be erased, and fails unless a person then agrees.
func confirmRedaction(ctx context.Context, c *console.Console, w *ws, req workspace.RedactRequest) error {
	req.DryRun = true
	preview, err := w.Redact(ctx, req)
	declined := &workspace.Error{Code: workspace.CodeInvalid, Message: "nothing was erased; to go ahead, add --yes"}
	if err != nil || unlessErased(preview) != nil || c.JSON || !console.IsTerminal(os.Stdin) {
		return answerRedaction(c, redacted{preview, cmp.Or(unlessErased(preview), declined)}, err, true)
	}
	printRedaction(c, preview, true)
	c.Notice("Erase the text permanently? Type yes:")
	var answer string
	if _, _ = fmt.Scanln(&answer); !strings.EqualFold(answer, "yes") && !strings.EqualFold(answer, "y") {
		return declined
	}
	return nil
}

func printRedaction(c *console.Console, r workspace.RedactResult, inFull bool) {
	line := func(t workspace.Touch) string {
		if t.Kind == "" {
			return t.Path + ": " + t.Reason
		}
		if t.Renamed != "" && t.Reason == "" {
			t.Reason = "the file becomes " + t.Renamed
		}
		return strings.TrimSuffix(fmt.Sprintf("%s %s %s (%s): %s",
			t.Event.Short(), t.Kind, t.Path, console.Count(t.Places, "place"), t.Reason), ": ")
	}
	if inFull {
		console.ListOf(c, "The text is in:", r.Touched, line)
		console.ListOf(c, "The text will not be erased from:", r.Left, line)
		if r.Unreadable > 0 {
			c.Line("Not searched: %s of other agents. Each agent can run awp redact on its own private parts.",
				console.Count(r.Unreadable, "private part"))
		}
		if len(r.Touched) > 0 {
			c.Block("", "", beyondReach)
		}
	}
	if len(r.Redactions) > 0 {
		c.Line("Erased the text from %s, with event %s. Every other replica erases it on receiving that event.",
			console.Count(len(r.Touched), "part"), r.Redactions[0].Short())
	}
}
