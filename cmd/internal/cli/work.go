package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/internal/child"
	"github.com/awp/awp/workspace"
)

// afterDash splits a command's arguments at --, before which it takes from least to most.
func afterDash(cmd *cobra.Command, least, most int) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if at := cmd.ArgsLenAtDash(); at < 0 || at == len(args) {
			return errors.New("give the command to run, after --")
		} else if at < least || at > most {
			return fmt.Errorf("there are %d arguments before --", at)
		}
		return nil
	}
}

func mustBeRunnable(program string) error {
	if _, err := exec.LookPath(program); err != nil {
		return console.Invalid(fmt.Errorf("%w; give a program on PATH, or the path of an executable file", err))
	}
	return nil
}

// graceFor returns how long a command may take to stop, under a lease that may be running out.
func graceFor(ttl time.Duration) time.Duration { return min(10*time.Second, ttl/5) }

func workCommand(c *console.Console) *cobra.Command {
	req := workspace.WorkRequest{Workers: 1, TTL: 2 * time.Minute}
	var job taskJob
	cmd := &cobra.Command{
		Use: "work [PROJECT] [flags] -- COMMAND…", Short: "Take tasks from the queue, and run a command for each",
		Long: "Take tasks from the queue, and run a command for each. " +
			"The command gets the task's text on stdin, and the variables AWP_TASK, AWP_TOKEN, AWP_ATTEMPT and AWP_TASK_FILE. " +
			"Exit status 0 completes the task, once the task's check has passed. Any other status is a failure.",
		Example: "  awp work launch -- ./do-task.sh\n  awp work --tag docs --workers 4 --drain -- claude -p",
	}
	cmd.Args = afterDash(cmd, 0, 1)
	cmd.RunE = c.InWorkspace(func(ctx context.Context, w *ws, args []string) error {
		job.argv, job.w, job.grace, job.stdout = args[cmd.ArgsLenAtDash():], w, graceFor(req.TTL), os.Stdout
		job.backoff = req.Backoff
		if req.ProjectSlug = console.Optional(args[:cmd.ArgsLenAtDash()], 0); c.JSON {
			job.stdout = os.Stderr
		}
		if err := mustBeRunnable(job.argv[0]); err != nil {
			return err
		} else if req.Workers < 1 {
			return console.Invalid(errors.New("--workers must be 1 or more"))
		}
		defer attendDaemon(ctx, w)()
		ctx, job.abort = context.WithCancelCause(ctx)
		defer job.abort(nil)
		req.Do, req.Report, req.CheckOutput, w.Notify = job.do, printReport, os.Stderr, console.ToStderr
		r, err := w.Work(ctx, req)
		if _, cannotStart := errors.AsType[*workspace.Error](context.Cause(ctx)); cannotStart {
			err = context.Cause(ctx)
		}
		if r != (workspace.WorkResult{Left: r.Left}) { // the machine may vanish next
			_, _ = w.Sync(context.WithoutCancel(ctx), workspace.SyncRequest{Timeout: 5 * time.Second})
		}
		return console.Respond(c, r, err, func() {
			if r.Proven > 0 {
				c.Notice(fmt.Sprintf("%d passed their checks, and wait for a second agent to run awp task prove.", r.Proven))
			}
			c.Notice(strings.TrimSuffix(fmt.Sprintf("%d completed, %d failed, %d blocked, %d released; %s",
				r.Completed, r.Failed, r.Blocked, r.Released, r.Left), "; "))
		})
	})
	console.AddFlags(cmd, &req).Flags().BoolVar(&job.sharesOutput, "share-output", false,
		"save the end of the command's output in the task, as its summary or failure reason, where every member can read it")
	return cmd
}

func printReport(r workspace.WorkReport) {
	what := string(r.Outcome)
	if r.Outcome == workspace.TaskHeld {
		what = "started"
	} else if r.Outcome == workspace.TaskFailed && r.Status == "blocked" {
		what = "failed, and is blocked"
	}
	reason, _, _ := strings.Cut(r.Reason, "\n")
	console.ToStderr(strings.TrimSuffix(fmt.Sprintf("%s %s %s: %.200s", time.Now().Format(time.TimeOnly), r.Task, what, reason), ": "))
}

// A taskJob runs the user's command for a task.
type taskJob struct {
	backoff      time.Duration
	w            *ws
	argv         []string
	stdout       io.Writer
	grace        time.Duration
	sharesOutput bool
	// abort stops every worker.
	abort context.CancelCauseFunc
}

func (j *taskJob) do(ctx context.Context, claim workspace.ClaimResult) (summary string, err error) {
	cmd := exec.Command(j.argv[0], j.argv[1:]...)
	cmd.Env = append(os.Environ(), "AWP_TASK="+claim.ProjectSlug+"/"+claim.Slug, "AWP_TOKEN="+claim.Token,
		fmt.Sprint("AWP_ATTEMPT=", claim.Attempt), "AWP_TASK_FILE="+filepath.Join(j.w.Root(), claim.Path),
		"AWP_WORKSPACE="+j.w.Root(), "AWP_AGENT="+j.w.Agent, "AWP_BACKOFF="+j.backoff.String())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(claim.Brief()), j.stdout, os.Stderr
	var stdout, stderr ending
	if j.sharesOutput {
		cmd.Stdout, cmd.Stderr = io.MultiWriter(&stdout, cmd.Stdout), io.MultiWriter(&stderr, cmd.Stderr)
	}
	state, err := child.Run(ctx, cmd, false, j.grace)
	if err != nil { // which is not the task's fault, and would befall every other
		j.abort(console.Invalid(fmt.Errorf("the command cannot be started: %w", err)))
		<-ctx.Done()
		return "", err
	} else if state.Success() {
		return stdout.String(), nil
	}
	return "", errors.New(strings.TrimSuffix(state.String()+": "+cmp.Or(stderr.String(), stdout.String()), ": "))
}

// An ending keeps the last lines of some output.
type ending struct {
	mu    sync.Mutex
	last  []byte
	isCut bool
}

func (e *ending) Write(p []byte) (int, error) {
	const most = 1500
	e.mu.Lock()
	defer e.mu.Unlock()
	e.last = append(e.last, p...)
	e.last, e.isCut = e.last[max(0, len(e.last)-most):], e.isCut || len(e.last) > most
	return len(p), nil
}

// String leaves out a line that was cut, as the screen would not know the rest of a secret.
func (e *ending) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	text := string(e.last)
	if e.isCut {
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.TrimSpace(text)
}
