package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fatih/color"
	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/harness"
	"github.com/awp/awp/workspace"
)

type bootstrapFlags struct {
	all, yes, list, dryRun, uninstall bool
	harnesses                         []string
	bin                               string
}

func bootstrapCommand(c *console.Console) *cobra.Command {
	var f bootstrapFlags
	cmd := &cobra.Command{
		Use: "bootstrap", Short: "Install the skill, MCP server and hooks into this user's harnesses", Args: cobra.NoArgs,
		Example: "  awp bootstrap\n  awp bootstrap --harness claude,codex --dry-run\n  awp bootstrap --all --uninstall",
		RunE:    console.Action(func(ctx context.Context, _ []string) error { return bootstrap(ctx, c, f) }),
	}
	cmd.Flags().BoolVar(&f.all, "all", false, "every harness that is found")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask; without --harness, the same as --all")
	console.ListFlag(cmd, &f.harnesses, "harness", "",
		"only these `IDS`, separated by commas: claude, opencode, codex, cursor, gemini, copilot, grok, pi")
	cmd.Flags().BoolVar(&f.list, "list", false, "list the harnesses that are found, and what is installed in each")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show which files would change")
	cmd.Flags().BoolVar(&f.uninstall, "uninstall", false, "remove what awp bootstrap installed")
	cmd.Flags().StringVar(&f.bin, "bin",
		"", "the `PATH` by which harnesses run awp (default: this binary, with symlinks resolved)")
	cmd.MarkFlagsMutuallyExclusive("all", "harness")
	cmd.MarkFlagsMutuallyExclusive("list", "uninstall")
	return cmd
}

func bootstrap(ctx context.Context, c *console.Console, f bootstrapFlags) error {
	bin, err := f.binary()
	if err != nil {
		return console.Invalid(fmt.Errorf("--bin must name the awp binary: %w", err))
	}
	setup, err := harness.NewSetup(bin)
	if err != nil {
		return err
	}
	setup.DryRun = f.dryRun
	chosen, err := f.choose(setup.Harnesses)
	isDecided := f.all || f.yes || f.harnesses != nil || f.dryRun
	switch {
	case err != nil:
		return err
	case f.list || c.JSON && !isDecided && !f.uninstall:
		return listHarnesses(ctx, c, setup, chosen)
	case len(chosen) == 0 && !f.uninstall:
		return &workspace.Error{
			Code: workspace.CodeNotFound, Message: "no harness was found; install one of " + harnessIDs(setup.Harnesses),
		}
	case len(chosen) > 0 && !isDecided:
		if chosen, err = askForHarnesses(ctx, c, f, setup.Harnesses, chosen); err != nil {
			return err
		}
	}
	return changeHarnesses(c, setup, chosen, f.uninstall)
}

func (f bootstrapFlags) binary() (string, error) {
	if f.bin == "" {
		self, err := os.Executable()
		if err != nil {
			return "", err
		}
		return filepath.EvalSymlinks(self)
	}
	path, err := exec.LookPath(f.bin)
	if err != nil && f.uninstall { // which may be of a binary that is gone
		path, err = f.bin, nil
	}
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// choose returns the harnesses that were named, or else those that are found.
func (f bootstrapFlags) choose(known []harness.Harness) (chosen []harness.Harness, err error) {
	named := map[string]bool{}
	for _, name := range f.harnesses {
		id := strings.ToLower(strings.TrimSpace(name))
		if named[id] = true; !slices.ContainsFunc(known, func(h harness.Harness) bool { return h.ID == id }) {
			return nil, console.Invalid(fmt.Errorf("%q is not a harness; choose from %s", name, harnessIDs(known)))
		}
	}
	for _, h := range known {
		if named[h.ID] && !f.uninstall && !h.Detected() {
			return nil, &workspace.Error{
				Code: workspace.CodeNotFound, Message: fmt.Sprintf("%s was not found; awp looks for %s", h.Name, h.Sought()),
			}
		}
		if named[h.ID] || len(named) == 0 && h.Detected() {
			chosen = append(chosen, h)
		}
	}
	return chosen, nil
}

func harnessIDs(harnesses []harness.Harness) string {
	var ids []string
	for _, h := range harnesses {
		ids = append(ids, h.ID)
	}
	return strings.Join(ids, ", ")
}

func askForHarnesses(
	ctx context.Context, c *console.Console, f bootstrapFlags, known, found []harness.Harness,
) ([]harness.Harness, error) {
	if c.JSON || !console.IsTerminal(os.Stdin) {
		return nil, console.Invalid(errors.New("pass --all, or --harness with some of " + harnessIDs(found)))
	}
	verb := "Install awp into"
	if f.uninstall {
		verb = "Remove awp from"
	}
	fmt.Fprintf(os.Stderr, "Found %s.\n%s all of them? [Y/n, or name some] ", harnessIDs(found), verb)
	answers := make(chan string, 1)
	go func() {
		line, err := bufio.NewReader(os.Stdin).ReadString('\n')
		if err != nil {
			line = "no"
		}
		answers <- line
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case answer := <-answers:
		f.harnesses = strings.Fields(strings.ReplaceAll(answer, ",", " "))
	}
	switch strings.ToLower(strings.Join(f.harnesses, " ")) {
	case "", "y", "yes", "all":
		return found, nil
	case "n", "no":
		return nil, nil
	}
	return f.choose(known)
}

func listHarnesses(ctx context.Context, c *console.Console, setup *harness.Setup, harnesses []harness.Harness) error {
	statuses := make([]harness.Status, len(harnesses))
	var asking sync.WaitGroup
	for i, h := range harnesses {
		asking.Go(func() { statuses[i] = setup.Status(ctx, h) })
	}
	asking.Wait()
	return console.Respond(c, statuses, ctx.Err(), func() {
		if len(statuses) == 0 {
			c.Line("No harness was found. awp looked for %s.", harnessIDs(setup.Harnesses))
			return
		}
		rows := [][]string{{"HARNESS", "VERSION", "SKILL", "MCP", "HOOKS"}}
		for _, s := range statuses {
			cell := func(part harness.Part, installed bool) string {
				if installed {
					return "yes"
				} else if slices.Contains(s.Gets, part) {
					return "no"
				}
				return "-"
			}
			rows = append(rows, []string{
				s.ID, cmp.Or(s.Version, "-"), cell(harness.Skill, s.Installed.Skill), cell(harness.MCP, s.Installed.MCP),
				cell(harness.Hooks, s.Installed.Hooks),
			})
		}
		c.Table(rows)
	})
}

type harnessOutcome struct {
	ID      string           `json:"id"`
	Changes []harness.Change `json:"changes"`
	Advice  string           `json:"advice,omitempty"`
	Error   *workspace.Error `json:"error,omitempty"`
}

func changeHarnesses(c *console.Console, setup *harness.Setup, harnesses []harness.Harness, uninstall bool) error {
	change, done := setup.Install, "installed"
	if uninstall {
		change, done = setup.Uninstall, "uninstalled"
	}
	if setup.DryRun {
		done = "would be " + done
	}
	outcomes, failures := []harnessOutcome{}, []string{}
	for _, h := range harnesses {
		changes, err := change(h)
		o := harnessOutcome{ID: h.ID, Changes: append([]harness.Change{}, changes...)}
		if err != nil {
			o.Error = workspace.ErrorOf(err)
			failures = append(failures, h.ID+": "+o.Error.Message)
		} else if len(changes) > 0 && !uninstall && !setup.DryRun {
			o.Advice = strings.TrimSpace("Restart this harness's sessions. " + h.Advice)
		}
		outcomes = append(outcomes, o)
	}
	err := console.Respond(c, outcomes, nil, func() { printHarnessOutcomes(c, outcomes, done) })
	if err == nil && len(failures) > 0 {
		return errors.New(strings.Join(failures, "\n"))
	}
	return err
}

func printHarnessOutcomes(c *console.Console, outcomes []harnessOutcome, done string) {
	if len(outcomes) == 0 {
		c.Line("Nothing was changed.")
	}
	for _, o := range outcomes {
		switch {
		case o.Error != nil:
			c.Coloured(color.FgRed, o.ID, ": failed")
		case len(o.Changes) == 0:
			c.Coloured(color.Bold, o.ID, ": nothing to change")
		default:
			c.Coloured(color.FgGreen, o.ID, ": "+done)
		}
		for _, change := range o.Changes {
			c.Line("  %s %s", change.Action, change.Path)
		}
		c.Block("  ", "  ", o.Advice)
	}
}
