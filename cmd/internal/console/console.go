// Package console runs a command-line program. It makes commands from the table of operations: field.go describes the
// tags that shape their flags.
package console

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

// Console is one run of a program: its global flags and its output.
type Console struct {
	program string
	dir     string
	Agent   string
	Bundle  *string
	JSON    bool
	outside Fallback
	// AllowSecret is passed on to the workspace's handle.
	AllowSecret bool

	// unbound are the table's commands that are not yet in the program.
	unbound map[string]declared

	Out   *bufio.Writer
	Meter meter
	// Answered is set once stdout has its JSON value.
	Answered bool
}

// New returns one that prints to stdout.
func New() *Console {
	return &Console{Out: bufio.NewWriter(os.Stdout), Meter: meter{started: time.Now()}, unbound: declaredCommands()}
}

// Root returns the program's command, with the flags that every command has.
func (c *Console) Root(name, summary string) *cobra.Command {
	cobra.EnableCommandSorting = false
	c.program = name
	root := &cobra.Command{Use: name, Short: summary, Version: Version(), SilenceUsage: true, SilenceErrors: true}
	root.Flags().BoolP("version", "V", false, "print the version")
	root.PersistentFlags().StringVarP(&c.dir, "workspace", "w",
		"", "the workspace's `DIR` (default: $AWP_WORKSPACE, else the nearest at or above this folder)")
	root.PersistentFlags().BoolVar(&c.JSON, "json", false, "print the result as JSON")
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "home" {
			return "workspace"
		}
		return pflag.NormalizedName(name)
	})
	root.SetFlagErrorFunc(SuggestFlag)
	root.AddCommand(c.versionCommand())
	return root
}

const codeUsage workspace.Code = "usage"

// runError marks an error of a command's work. Any other is cobra's, about usage.
type runError struct{ error }

func (e runError) Unwrap() error { return e.error }

// Action adapts a command's work to cobra.
func Action(work func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := loadFlags(cmd.Flags()); err != nil {
			return runError{err}
		} else if err := work(cmd.Context(), args); err != nil {
			return runError{err}
		}
		return nil
	}
}

// InWorkspace is [Action] for work that needs a workspace.
func (c *Console) InWorkspace(
	work func(ctx context.Context, w *workspace.Workspace, args []string) error,
) func(*cobra.Command, []string) error {
	return Action(func(ctx context.Context, args []string) error {
		w, err := c.Open()
		if err != nil {
			return err
		}
		return work(ctx, w, args)
	})
}

// Open returns the workspace that was named, or else this folder's.
func (c *Console) Open() (*workspace.Workspace, error) { return c.OpenOr(c.outside) }

// OpenOr is [Console.Open] with another fallback.
func (c *Console) OpenOr(outside Fallback) (*workspace.Workspace, error) {
	if c.NamedDir() != "" {
		return c.WorkspaceAt("")
	}
	w, err := workspace.Find(".")
	if outside != Refuse && err != nil && workspace.ErrorOf(err).Code == workspace.CodeNoWorkspace {
		w, err = personal(outside, err)
	}
	return c.attend(w, err)
}

// NamedDir returns the workspace's folder, if the user has named it.
func (c *Console) NamedDir() string { return cmp.Or(c.dir, os.Getenv("AWP_WORKSPACE")) }

// WorkspaceAt returns the workspace in exactly dir, else the named folder, else this one.
func (c *Console) WorkspaceAt(dir string) (*workspace.Workspace, error) {
	return c.attend(workspace.At(cmp.Or(dir, c.NamedDir(), ".")))
}

func (c *Console) attend(w *workspace.Workspace, err error) (*workspace.Workspace, error) {
	if err != nil {
		return nil, err
	}
	w.Agent, w.Notify, w.Progress = cmp.Or(c.Agent, os.Getenv("AWP_AGENT"), w.Agent), c.Notice, c.Meter.Show
	w.AllowSecret = c.AllowSecret
	return w, err
}

// Execute runs a command line, reports any failure, and returns the exit code.
func (c *Console) Execute(root *cobra.Command, args []string) int {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()
	context.AfterFunc(ctx, stop) // so that a second signal ends the process
	c.addBuiltIns(root, args)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	c.Meter.Clear()
	if err == nil {
		if err = c.Out.Flush(); err == nil {
			return 0
		}
		err = runError{err}
	}
	if status, isWrapped := errors.AsType[ExitStatus](err); isWrapped {
		_ = c.Out.Flush()
		return int(status)
	} else if errors.Is(err, syscall.EPIPE) {
		return 128 + int(syscall.SIGPIPE)
	}
	failure := workspace.ErrorOf(err)
	if _, isRun := errors.AsType[runError](err); !isRun {
		failure = &workspace.Error{
			Code: codeUsage, Message: fmt.Sprintf("%v\nUsage: %s (more with --help)", err, cmd.UseLine()),
		}
		c.JSON = c.JSON || slices.Contains(args, "--json") // parsing may have stopped before it
	}
	if c.JSON && !c.Answered {
		_ = WriteJSON(c, struct {
			Error *workspace.Error `json:"error"`
		}{failure})
	}
	c.Notice(c.program + ": " + failure.Message)
	return cmp.Or(exitCodes[failure.Code], 1)
}

var exitCodes = map[workspace.Code]int{
	workspace.CodeHeld: 3, workspace.CodeNoneReady: 3, workspace.CodeSuperseded: 3, workspace.CodeNoHub: 4,
}

// Optional returns an argument that may be absent.
func Optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

// ExitStatus is that of a wrapped program, which has said all that there is to say.
type ExitStatus int

func (s ExitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }
