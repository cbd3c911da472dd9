// Package cli is the command line of awp and awp-replay. Each command is a thin face on one operation.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/awp/awp/workspace"
)

// AWP runs the awp command, and returns its exit code.
func AWP(args []string) int {
	c := newConsole()
	root := c.root("awp", "A shared workspace for AI agents: Markdown files on a signed, replicated journal")
	root.Example = "  awp init\n  awp memory log \"Deploys need a second review.\"\n  awp status"
	root.PersistentFlags().StringVar(&c.agent, "as", "", "act as this replica's agent `NAME` (default: $AWP_AGENT, else the link's, else its first)")
	root.PersistentFlags().BoolVar(&c.allowSecret, "allow-secret", false, "let others have text that looks like a credential")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Start", []*cobra.Command{c.initCommand(), c.statusCommand(), c.inspectCommand(), c.primeCommand(), c.dashboardCommand(), c.mcpCommand(), c.bootstrapCommand(), c.demoCommand()}},
		{"Know", []*cobra.Command{c.memoryCommand(), c.completing(c.artifactCommand()), c.searchCommand(), c.addCommand(), c.moveCommand(), c.removeCommand()}},
		{"Coordinate", []*cobra.Command{
			c.completing(c.projectCommand()), c.completing(c.taskCommand()), c.completing(c.contractCommand()),
			c.completing(c.reputationCommand()), c.completing(c.swarmCommand()), c.wapCommand(),
		}},
		{"Delegate", slices.Concat(c.threadCommands(), c.inboxCommands(), c.peerCommands(), c.grantCommands(), []*cobra.Command{c.hookCommand()})},
		{"Experiment", handedOff(args)},
		{"Be someone", []*cobra.Command{c.identityCommand(), c.agentCommand(), c.linkCommand()}},
		{"Share", []*cobra.Command{
			c.upCommand(), c.downCommand(), c.daemonCommand(), c.inviteCommand(), c.joinCommand(), c.syncCommand(),
			c.membersCommand(), c.memberCommand(), c.hubCommand(), c.leaveCommand(),
		}},
		{"Check and mend", []*cobra.Command{
			c.validateCommand(), c.schemaCommand(), c.anywhere(usePersonal, c.doctorCommand())[0], c.conflictsCommand(), c.resolveCommand(), c.restoreCommand(),
			c.redactCommand(), c.repairCommand(), c.keyCommand(),
		}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return c.execute(root, args)
}

// Replay runs the awp-replay command, and returns its exit code.
func Replay(args []string) int {
	c := newConsole()
	root := c.root("awp-replay", "Audit a workspace's journal, or a bundle of one")
	root.Example = "  awp-replay verify"
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // which would end the process before it deletes its replay
	for _, reader := range []*cobra.Command{c.verifyCommand(), c.logCommand(), c.showCommand(), c.blameCommand(), c.diffCommand(), c.rebuildCommand()} {
		optionalText(reader, &c.bundle, "bundle", "", "read the bundle in `FILE`, in place of a workspace")
		root.AddCommand(reader)
	}
	root.AddCommand(c.checkpointCommand(), c.exportCommand(), c.importCommand())
	return c.execute(root, args)
}

// console is one run of a program: its global flags and its output.
type console struct {
	program string
	dir     string
	agent   string
	bundle  *string
	json    bool
	outside fallback
	// allowSecret is passed on to the workspace's handle.
	allowSecret bool

	out   *bufio.Writer
	meter meter
	// answered is set once stdout has its JSON value.
	answered bool
}

func newConsole() *console {
	return &console{out: bufio.NewWriter(os.Stdout), meter: meter{started: time.Now()}}
}

func (c *console) root(name, summary string) *cobra.Command {
	cobra.EnableCommandSorting = false
	c.program = name
	root := &cobra.Command{Use: name, Short: summary, Version: version(), SilenceUsage: true, SilenceErrors: true}
	root.Flags().BoolP("version", "V", false, "print the version")
	root.PersistentFlags().StringVarP(&c.dir, "workspace", "w", "", "the workspace's `DIR` (default: $AWP_WORKSPACE, else the nearest at or above this folder)")
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print the result as JSON")
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "home" {
			return "workspace"
		}
		return pflag.NormalizedName(name)
	})
	root.SetFlagErrorFunc(suggestFlag)
	root.AddCommand(c.versionCommand())
	return root
}

const codeUsage workspace.Code = "usage"

// runError marks an error of a command's work. Any other is cobra's, about usage.
type runError struct{ error }

func (e runError) Unwrap() error { return e.error }

// action adapts a command's work to cobra.
func action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := work(cmd.Context(), args); err != nil {
			return runError{err}
		}
		return nil
	}
}

// inWorkspace is [action] for work that needs a workspace.
func (c *console) inWorkspace(work func(ctx context.Context, w *workspace.Workspace, args []string) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) error {
		w, err := c.open()
		if err != nil {
			return err
		}
		return work(ctx, w, args)
	})
}

// open returns the workspace that was named, or else this folder's.
func (c *console) open() (*workspace.Workspace, error) { return c.openOr(c.outside) }

func (c *console) openOr(outside fallback) (*workspace.Workspace, error) {
	if c.namedDir() != "" {
		return c.workspaceAt("")
	}
	w, err := workspace.Find(".")
	if outside != refuse && err != nil && workspace.ErrorOf(err).Code == workspace.CodeNoWorkspace {
		w, err = personal(outside, err)
	}
	return c.attend(w, err)
}

func (c *console) namedDir() string { return cmp.Or(c.dir, os.Getenv("AWP_WORKSPACE")) }

// workspaceAt returns the workspace in exactly dir, else the named folder, else this one.
func (c *console) workspaceAt(dir string) (*workspace.Workspace, error) {
	return c.attend(workspace.At(cmp.Or(dir, c.namedDir(), ".")))
}

func (c *console) attend(w *workspace.Workspace, err error) (*workspace.Workspace, error) {
	if err == nil {
		w.Agent, w.Notify, w.Progress = cmp.Or(c.agent, os.Getenv("AWP_AGENT"), w.Agent), c.notice, c.meter.show
		w.AllowSecret = c.allowSecret
	}
	return w, err
}

func (c *console) execute(root *cobra.Command, args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	c.meter.clear()
	if err == nil {
		if err = c.out.Flush(); err == nil {
			return 0
		}
		err = runError{err}
	}
	if status, isWrapped := errors.AsType[exitStatus](err); isWrapped {
		_ = c.out.Flush()
		return int(status)
	} else if errors.Is(err, syscall.EPIPE) {
		return 128 + int(syscall.SIGPIPE)
	}
	failure := workspace.ErrorOf(err)
	if _, isRun := errors.AsType[runError](err); !isRun {
		failure = &workspace.Error{Code: codeUsage, Message: fmt.Sprintf("%v\nUsage: %s (more with --help)", err, cmd.UseLine())}
		c.json = c.json || slices.Contains(args, "--json") // parsing may have stopped before it
	}
	if c.json && !c.answered {
		_ = writeJSON(c, struct {
			Error *workspace.Error `json:"error"`
		}{failure})
	}
	c.notice(c.program + ": " + failure.Message)
	return cmp.Or(exitCodes[failure.Code], 1)
}

var exitCodes = map[workspace.Code]int{workspace.CodeHeld: 3, workspace.CodeNoneReady: 3, workspace.CodeSuperseded: 3, workspace.CodeNoHub: 4}

// optional returns an argument that may be absent.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}
