package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/workspace"
)

const beyondReach = `It cannot reach earlier bundles, backups or git history, an external NATS cluster until its messages expire,
or a replica that keeps the text on purpose. If it is a credential, revoke it too.`

func (c *console) redactCommand() *cobra.Command {
	var req workspace.RedactRequest
	var yes bool
	cmd := &cobra.Command{
		Use: "redact [--text STRING | --event ID]", Short: "Erase a secret from the files and the journal, on every replica", Args: cobra.NoArgs,
		Long:    "Erase a secret from the files and the journal, on every replica. Without --text or --event it reads the text\nfrom stdin, which keeps it out of the shell's history. It cannot be undone.\n\n" + beyondReach,
		Example: "  awp redact --text sk-live-4f9a\n  awp redact --yes < leaked-key.pem\n  awp redact --event 3fa9c1 --dry-run",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, _ []string) (err error) {
			if req.Text == "-" || req.Text+req.Event == "" {
				if req.Text, err = secretFromStdin(); err != nil {
					return err
				}
			}
			previewed := !yes && !req.DryRun
			if previewed {
				if err := c.confirmRedaction(ctx, w, req); err != nil {
					return err
				}
			}
			result, err := w.Redact(ctx, req)
			return c.answerRedaction(redacted{result, unlessErased(result)}, err, !previewed)
		}),
	}
	cmd.Flags().StringVar(&req.Text, "text", "", "the `STRING` to erase, wherever it is")
	cmd.Flags().StringVar(&req.Event, "event", "", "erase the text that the event with this `ID` brought to its files")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&req.DryRun, "dry-run", false, "only show what it would touch")
	return cmd
}

type redacted struct {
	workspace.RedactResult
	Error *workspace.Error `json:"error,omitempty"`
}

func (c *console) answerRedaction(r redacted, err error, inFull bool) error {
	if err := respond(c, r, err, func() { c.printRedaction(r.RedactResult, inFull) }); err != nil || r.Error == nil {
		return err
	}
	return r.Error
}

func secretFromStdin() (string, error) {
	if isTerminal(os.Stdin) {
		return passphrase("Text to erase (not shown): ")
	}
	return textFrom("-", 1<<20)
}

// unlessErased fails a redaction that found nothing to mask, which a script must not take for done.
func unlessErased(r workspace.RedactResult) *workspace.Error {
	switch {
	case len(r.Touched) > 0:
		return nil
	case slices.ContainsFunc(r.Left, func(t workspace.Touch) bool { return t.Kind != "" }):
		return &workspace.Error{Code: workspace.CodeForbidden, Message: "nothing was erased: " + r.Left[0].Reason}
	}
	return &workspace.Error{Code: workspace.CodeNotFound, Message: "no event that this replica can read has that text; it is matched exactly, in its letter case"}
}

// confirmRedaction shows what would be erased, and fails unless a person then agrees.
func (c *console) confirmRedaction(ctx context.Context, w *ws, req workspace.RedactRequest) error {
	req.DryRun = true
	preview, err := w.Redact(ctx, req)
	declined := &workspace.Error{Code: workspace.CodeInvalid, Message: "nothing was erased; to go ahead, add --yes"}
	if err != nil || unlessErased(preview) != nil || c.json || !isTerminal(os.Stdin) {
		return c.answerRedaction(redacted{preview, cmp.Or(unlessErased(preview), declined)}, err, true)
	}
	c.printRedaction(preview, true)
	c.notice("Erase it, for good? Type yes:")
	var answer string
	if _, _ = fmt.Scanln(&answer); !strings.EqualFold(answer, "yes") && !strings.EqualFold(answer, "y") {
		return declined
	}
	return nil
}

func (c *console) printRedaction(r workspace.RedactResult, inFull bool) {
	line := func(t workspace.Touch) string {
		if t.Kind == "" {
			return t.Path + ": " + t.Reason
		}
		if t.Renamed != "" && t.Reason == "" {
			t.Reason = "the file becomes " + t.Renamed
		}
		return strings.TrimSuffix(fmt.Sprintf("%s %s %s (%s): %s", t.Event.Short(), t.Kind, t.Path, count(t.Places, "place"), t.Reason), ": ")
	}
	if inFull {
		listOf(c, "The text is in:", r.Touched, line)
		listOf(c, "It stays in:", r.Left, line)
		if r.Unreadable > 0 {
			c.line("Not searched: %s of other agents. Each can run this for its own.", count(r.Unreadable, "private part"))
		}
		if len(r.Touched) > 0 {
			c.block("", "", beyondReach)
		}
	}
	if len(r.Redactions) > 0 {
		c.line("Erased it from %s, by event %s. Each replica does the same when it gets that.", count(len(r.Touched), "part"), r.Redactions[0].Short())
	}
}
