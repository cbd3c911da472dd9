package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/awp/awp/workspace"
)

func (c *console) checkpointCommand() *cobra.Command {
	return &cobra.Command{
		Use: "checkpoint", Short: "Print a signed statement of the heads, to keep elsewhere for verify --checkpoint", Args: cobra.NoArgs,
		Example: "  awp-replay checkpoint > checkpoint.json",
		RunE: c.afterAudit(func(_ context.Context, a audited, _ []string) error {
			if a.failure() != nil {
				return a.failure()
			}
			checkpoint, err := a.workspace.Checkpoint(a.Replay)
			c.json = true
			return respond(c, checkpoint, err, nil)
		}),
	}
}

func (c *console) exportCommand() *cobra.Command {
	var req workspace.ExportRequest
	cmd := &cobra.Command{
		Use: "export FILE", Short: "Write the journal as one bundle: for an auditor, a backup or an air gap", Args: cobra.ExactArgs(1),
		Example: "  awp-replay export team.awp\n  awp-replay export audit.awp --disclose memory/2026-04-30.md",
		RunE: c.afterAudit(func(ctx context.Context, a audited, args []string) error {
			if req.File = args[0]; a.failure() != nil && fileExists(req.File) { // which may be the last whole one
				return a.failure()
			}
			for i, what := range req.Disclose {
				if _, err := a.Show(what); err != nil {
					req.Disclose[i] = a.path(what)
				}
			}
			result, err := a.workspace.Export(ctx, a.Replay, req)
			return respond(c, result, err, func() {
				c.line("Wrote %s of journal %s to %s.", count(result.Events, "event"), result.Journal.Short(), result.File)
				if result.Disclosed > 0 {
					c.line("Whoever has it can read %s.", count(result.Disclosed, "sealed part"))
				}
			})
		}),
	}
	cmd.Flags().StringArrayVar(&req.Disclose, "disclose", nil, "open the sealed parts of a file, a folder or an event: `WHAT`; repeat it for more")
	return cmd
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (c *console) importCommand() *cobra.Command {
	var req workspace.ImportRequest
	return &cobra.Command{
		Use: "import FILE", Short: "Merge a bundle's events into this replica", Args: cobra.ExactArgs(1), Example: "  awp-replay import team.awp",
		RunE: operate(c, (*ws).Import, with(&req, &req.File), func(r workspace.ImportResult) {
			c.line("Added %s; the journal has %d.", count(r.Added, "event"), r.Events)
		}),
	}
}

func (c *console) repairCommand() *cobra.Command {
	var req workspace.RepairRequest
	cmd := &cobra.Command{
		Use: "repair", Short: "Restore a journal that is corrupt or gone, from the swarm or a bundle", Args: cobra.NoArgs,
		Example: "  awp repair\n  awp repair --bundle team.awp",
		RunE: operate(c, (*ws).Repair, with(&req), func(r workspace.RepairResult) {
			c.line("Restored the journal, with %s. The daemon is not running; awp up starts it.", count(r.Events, "event"))
			c.list("Set aside, as they may hold redacted text; take from them what the journal lacks, and delete them:", r.SetAside)
			if r.Damaged != "" {
				c.line("Events that only the old store had may be lost; the files keep their text. That store is in %s, until you delete it.", r.Damaged)
			}
		}),
	}
	cmd.Flags().StringVar(&req.Bundle, "bundle", "", "restore from the bundle in `FILE`, in place of the hub")
	cmd.Flags().DurationVar(&req.Timeout, "timeout", 0, "how long to wait for the hub (default 5s without progress)")
	return cmd
}

func (c *console) keyCommand() *cobra.Command {
	const where = "The passphrase is asked for on a terminal, and otherwise read from stdin."
	return c.group("key", "Keep this replica's keys under a passphrase; private files are lost without them",
		&cobra.Command{
			Use: "backup FILE", Short: "Write the keys to a new file", Long: "Write the keys to a new file. " + where, Args: cobra.ExactArgs(1),
			Example: "  awp key backup ~/team-keys.age",
			RunE: c.inWorkspace(func(ctx context.Context, w *ws, args []string) error {
				phrase, err := passphrase("Passphrase: ", "Again: ")
				if err != nil {
					return err
				}
				result, err := w.BackUpKeys(ctx, workspace.KeyRequest{File: args[0], Passphrase: phrase})
				return respond(c, result, err, func() { c.line("Wrote %s to %s.", count(len(result.Members), "member's key"), result.File) })
			}),
		},
		&cobra.Command{
			Use: "restore FILE [DIR]", Short: "Put them back, in the replica or in a new folder", Long: "Put the keys back, in the replica or in a new folder. " + where,
			Args: cobra.RangeArgs(1, 2), Example: "  awp key restore ~/team-keys.age team && awp repair -w team",
			RunE: action(func(ctx context.Context, args []string) error {
				w, err := c.workspaceAt(optional(args, 1))
				phrase, phraseErr := passphrase("Passphrase: ")
				if err = cmp.Or(err, phraseErr); err != nil {
					return err
				}
				result, err := w.RestoreKeys(ctx, workspace.KeyRequest{File: args[0], Passphrase: phrase})
				return respond(c, result, err, func() {
					if c.line("Restored the keys for journal %s in %s.", result.Journal.Short(), w.Root()); result.NeedsJournal {
						c.line("Now fetch its events there, with awp repair or awp repair --bundle FILE.")
					}
				})
			}),
		})
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func passphrase(prompts ...string) (string, error) {
	if !isTerminal(os.Stdin) {
		return textFrom("-", 4096)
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
		return "", invalid(errors.New("the two passphrases differ; try again"))
	}
	return typed[0], nil
}
