package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/workspace"
)

func repairCommand(c *console.Console) *cobra.Command {
	return console.Printed(c, "repair", func(r workspace.RepairResult) {
		c.Line("Restored the journal, with %s. The daemon is not running; awp up starts it.",
			console.Count(r.Events, "event"))
		c.List("These files were set aside, as they may hold redacted text. Copy from them whatever the journal lacks, then delete them:",
			r.SetAside)
		if r.Damaged != "" {
			c.Line("Events that only the damaged store had may be lost, but their text is still in the files. "+
				"The damaged store stays in %s until you delete it.", r.Damaged)
		}
	})
}

func keyCommand(c *console.Console) *cobra.Command {
	return c.Group("key", "Back up this replica's keys under a passphrase; without the keys, private files are lost",
		console.Handled(c, "key backup", func(ctx context.Context, w *ws, req workspace.KeyRequest) (err error) {
			if req.Passphrase, err = passphrase("Passphrase: ", "Again: "); err != nil {
				return err
			}
			r, err := w.BackUpKeys(ctx, req)
			return console.Respond(c, r, err, func() {
				c.Line("Wrote %s to %s.", console.Count(len(r.Members), "member's key"), r.File)
			})
		}),
		console.Handled(c, "key restore", func(ctx context.Context, w *ws, req workspace.KeyRequest) (err error) {
			if req.Passphrase, err = passphrase("Passphrase: "); err != nil {
				return err
			}
			r, err := w.RestoreKeys(ctx, req)
			return console.Respond(c, r, err, func() {
				if c.Line("Restored the keys for journal %s in %s.", r.Journal.Short(), w.Root()); r.NeedsJournal {
					c.Line("Now fetch the journal's events: in that folder, run awp repair or awp repair --bundle FILE.")
				}
			})
		}))
}

func passphrase(prompts ...string) (string, error) {
	if !console.IsTerminal(os.Stdin) {
		return console.TextFrom("-", 4096)
	}
	var typed []string
	for _, prompt := range prompts {
		fmt.Fprint(os.Stderr, prompt)
		phrase, err := term.ReadPassword(int(os.Stdin.Fd()))
		if fmt.Fprintln(os.Stderr); err != nil {
			return "", err
		}
		typed = append(typed, string(phrase))
	}
	if len(slices.Compact(typed)) > 1 {
		return "", console.Invalid(errors.New("the two passphrases differ; try again"))
	}
	return typed[0], nil
}
