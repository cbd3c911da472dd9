// Package proofs runs the checks of tasks, and lists what came of those.
package proofs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/child"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/internal/attempts"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/tasks"
)

// ProveRequest is the request of [Workspace.ProveTask].
type ProveRequest struct {
	tasks.TaskName
	Token   string `json:"token,omitempty" jsonschema:"from your claim" help:"the claim's token (default: this agent's latest token for the task)"`
	Summary string `json:"summary,omitempty" jsonschema:"the outcome, for tasks that wait for this one" flag:"TEXT"`
	// Probability is the acting agent's prediction that the check passes, by default 0.9.
	Probability float64       `json:"probability,omitempty" jsonschema:"your probability that the check passes (default 0.9)" flag:"--predict P"`
	Timeout     time.Duration `json:"-" flag:"positive" help:"fail the check after this long (default 1h)"`
	TrustChecks bool          `json:"-" help:"run the check even if it has not been accepted on this machine"`
	Override    string        `json:"-" flag:"REASON" help:"as an owner, complete the task without its check; the reason is recorded"`
	// Dir is where the check runs, by default in this process's folder. Output gets what it prints, which is not recorded.
	Dir    string    `json:"-" flag:"-"`
	Output io.Writer `json:"-" flag:"-"`
	// Grace is how long the check may take to stop, by default 5 seconds.
	Grace time.Duration `json:"-" flag:"-"`
}

// ProveTaskOp runs a task's check in a shell, as a WAP action, and records what came of it. If it passes, the task is
// completed or, if a second agent must confirm that, in review. If not, this fails with [CodeCheckFailed].
// A check that this replica's user has not accepted does not run, and gives [CodeForbidden].
var ProveTaskOp = op.Declare("task.prove", op.Writes, prove).
	Is(op.Local).
	Command("task prove PROJECT SLUG", "Run a task's check, and complete the task if the check passes",
		"launch research", `launch research --override "The survey was called off."`).
	Tool("task_prove", "Run a task's check, and complete the task if the check passes. A task that has a check can be completed only this way.")

func prove(ctx context.Context, w *op.Handle, req ProveRequest) (r tasks.ProofResult, err error) {
	order := tasks.ProofOrder{
		TaskName: req.TaskName, Token: req.Token, IsTrusted: req.TrustChecks,
		Proof: project.Proof{Summary: req.Summary, Override: strings.TrimSpace(req.Override)},
	}
	if order.Proof.Override != "" {
		return tasks.ProofStep.Call(ctx, w, order)
	} else if req.Probability < 0 || req.Probability > 1 {
		return r, op.Invalidf("a prediction must be a probability from 0 to 1")
	}
	task, err := tasks.ProvableStep.Call(ctx, w, order)
	if err != nil {
		return r, err
	}
	run := checkRun{ProveRequest: req, task: task}
	e, err := run.record(ctx, w)
	if err != nil {
		return r, err
	} else if e.Body.Execution.Status == wap.Cancelled {
		return r, op.ErrorOf(ctx.Err())
	}
	p := &order.Proof
	order.Token, p.Record, p.ID, p.Passed = task.Token, e.Bytes(), e.Body.Commitment.ID, run.failure == ""
	p.Commit, p.Uncommitted = run.input.Commit, run.input.Uncommitted
	if !p.Passed {
		p.Summary = ""
	}
	if r, err = tasks.ProofStep.Call(context.WithoutCancel(ctx), w, order); err != nil || p.Passed {
		return r, err
	}
	return r, op.Failf(op.CodeCheckFailed, "the check %s, so the task is not completed (status: %s)", run.failure, r.Status)
}

type checkRun struct {
	ProveRequest
	task  tasks.Provable
	input project.CheckInput
	// failure says how the check ended, unless it passed.
	failure string
}

func (run *checkRun) record(ctx context.Context, w *op.Handle) (e wap.Signed[wap.Experience], err error) {
	recorder, err := attempts.RecorderOp.Call(ctx, w, attempts.RecordOptions{})
	if err != nil {
		return e, err
	}
	defer func() { err = errors.Join(err, recorder.Close()) }()
	var state struct {
		Git *gitrepo.Tree `json:"git,omitzero"`
	}
	run.input = project.CheckInput{Command: run.task.Check.Command, Digest: run.task.Check.Digest()}
	if state.Git = gitrepo.TreeAt(run.Dir); state.Git != nil && state.Git.Commit != "" {
		run.input.Commit, run.input.Uncommitted = state.Git.Commit, hasUncommitted(run.Dir, w.Root)
	}
	return recorder.Execute(ctx, wap.Intent{
		Task: run.task.ID, State: wap.JSON(state), Action: wap.Action{Name: project.CheckAction, Input: wap.JSON(run.input)},
		Predictions: []wap.Prediction{wap.Chance(attempts.Succeeds, "the check passes", cmp.Or(run.Probability, 0.9))},
	}, func(ctx context.Context, _ wap.Signed[wap.Commitment]) (wap.Outcome, error) { return run.act(ctx, w) },
		func(_ context.Context, e wap.Execution) (wap.Values, error) {
			if e.Status == wap.Cancelled {
				return nil, errors.New("the check was interrupted")
			}
			return wap.Values{attempts.Succeeds: wap.JSON(e.Status == wap.Succeeded)}, nil
		})
}

// hasUncommitted passes over the workspace's own files, which the task itself changes.
func hasUncommitted(dir, workspace string) bool {
	top := strings.TrimSpace(gitrepo.Run(dir, "rev-parse", "--show-toplevel"))
	changes := gitrepo.Records(gitrepo.Run(dir, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"))
	return slices.ContainsFunc(changes, func(change string) bool {
		inside, err := filepath.Rel(workspace, filepath.Join(top, change[len("XY "):]))
		return err != nil || !filing.IsStandard(filepath.ToSlash(inside)) && !filing.IsReserved(filepath.ToSlash(inside))
	})
}

func (run *checkRun) act(ctx context.Context, w *op.Handle) (wap.Outcome, error) {
	limit := cmp.Or(run.Timeout, time.Hour)
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := child.Shell(run.task.Check.Command)
	cmd.Dir, cmd.Stdout, cmd.Stderr = run.Dir, run.Output, run.Output
	cmd.Env = append(os.Environ(), "AWP_TASK="+project.NameOf(run.task.ID), "AWP_WORKSPACE="+w.Root)
	ended, err := child.Run(bounded, cmd, false, cmp.Or(run.Grace, 5*time.Second))
	if err != nil {
		run.failure = "could not be started: " + err.Error()
		return wap.Outcome{Status: wap.Failed}, nil
	}
	outcome := wap.Outcome{Status: wap.Failed, Result: wap.JSON(struct {
		ExitCode int `json:"exitCode"`
	}{child.ExitCode(ended)})}
	switch {
	case ctx.Err() != nil:
		outcome.Status = wap.Cancelled
	case bounded.Err() != nil:
		run.failure = fmt.Sprint("took more than ", limit)
	case !ended.Success():
		run.failure = "failed with " + ended.String()
	default:
		outcome.Status = wap.Succeeded
	}
	return outcome, nil
}
