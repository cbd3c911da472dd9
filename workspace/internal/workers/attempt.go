package workers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/awp/awp/internal/screen"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/holding"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/proofs"
	"github.com/awp/awp/workspace/internal/tasks"
)

// attempt has one task done. Its lease is kept until that has stopped, also once ctx has ended.
func (c *crew) attempt(ctx context.Context, claim tasks.ClaimResult) {
	lease := tasks.LeaseRequest{
		TaskName: tasks.TaskName{ProjectSlug: claim.ProjectSlug, TaskSlug: claim.Slug}, Token: claim.Token, TTL: c.TTL,
	}
	name := project.NameOf(claim.ID())
	c.report(WorkReport{Task: name, Status: claim.Status, Outcome: tasks.TaskHeld})
	lasting := context.WithoutCancel(ctx)
	working, stopWork := context.WithCancelCause(ctx)
	defer stopWork(nil)
	keeping, stopKeeping := context.WithCancel(lasting)
	defer stopKeeping()
	go func() {
		if err := c.keep(keeping, lease); err != nil {
			stopWork(err)
		}
	}()
	var o outcome
	if working.Err() == nil {
		o.summary, o.failure = c.Do(working, claim)
	}
	if o.failure == nil && working.Err() == nil {
		o.failure = c.prove(working, lease, o.summary)
	}
	o.stopped = context.Cause(working)
	stopKeeping()
	r, err := c.settle(lasting, lease, o)
	for limit := time.Now().Add(c.TTL); err != nil && isPassing(err) && ctx.Err() == nil && time.Now().Before(limit); {
		_ = op.Pause(ctx, time.Second)
		r, err = c.settle(lasting, lease, o)
	}
	if r.Task = name; err != nil {
		r.Outcome, r.Reason = tasks.TaskExpired, "the attempt's outcome is not recorded, as "+err.Error()
	}
	c.report(r)
}

// keep returns an error if the work must stop. Work that has completed its task itself may go on, and work that has
// failed it may tidy up for half the time until the retry.
func (c *crew) keep(ctx context.Context, lease tasks.LeaseRequest) error {
	lost := holding.Lease{
		TTL: c.TTL,
		Renew: func(ctx context.Context) error {
			_, err := tasks.RenewTaskOp.Call(ctx, c.handle, lease)
			return err
		},
		AwaitEnd: func(ctx context.Context) error {
			_, err := tasks.AwaitEndStep.Call(ctx, c.handle, lease)
			return err
		},
	}.Keep(ctx)
	if lost == nil {
		return nil
	}
	s, _ := tasks.StandingStep.Call(ctx, c.handle, lease)
	if s.Outcome == tasks.TaskFailed {
		_ = op.Pause(ctx, cmp.Or(c.Backoff, tasks.FirstDelay)/2)
	}
	if s.Outcome == tasks.TaskCompleted || s.Outcome == tasks.TaskProven || ctx.Err() != nil {
		return nil
	}
	return lost
}

// prove runs the check of a task that has one, if the work has left it to be completed.
func (c *crew) prove(ctx context.Context, lease tasks.LeaseRequest, summary string) error {
	s, err := tasks.StandingStep.Call(ctx, c.handle, lease)
	if err != nil || !s.HasCheck || s.Status != "in-progress" || s.Waits {
		return nil //nolint:nilerr // settling asks again
	}
	req := proofs.ProveRequest{
		TaskName: lease.TaskName, Token: lease.Token, Summary: textOf(summary, 16_000), TrustChecks: c.TrustChecks,
		Output: c.CheckOutput, Grace: c.TTL / 5,
	}
	if _, hasSecret := screen.First([]byte(req.Summary)); hasSecret && !c.handle.AllowSecret {
		req.Summary = "it is done; " + withheld
	}
	_, err = proofs.ProveTaskOp.Call(ctx, c.handle, req)
	if failure := op.ErrorOf(err); err != nil && failure.Code == op.CodeCheckFailed {
		reason, _, _ := strings.Cut(failure.Message, ", so the task")
		return errors.New(reason)
	}
	return err
}

// An outcome is what Do returned, and why it was told to stop, if it was.
type outcome struct {
	summary          string
	failure, stopped error
}

func (c *crew) settle(ctx context.Context, lease tasks.LeaseRequest, o outcome) (WorkReport, error) {
	s, err := tasks.StandingStep.Call(ctx, c.handle, lease)
	if err != nil || s.Outcome != tasks.TaskHeld {
		return WorkReport{Status: s.Status, Outcome: s.Outcome, Reason: s.Reason}, err
	}
	r := WorkReport{Outcome: tasks.TaskReleased}
	var task tasks.TaskResult
	switch {
	case o.stopped != nil:
		r.Reason = "stopped: " + op.ErrorOf(o.stopped).Message
	case s.Status != "in-progress": // the work has said what is to become of it
	case o.failure != nil:
		r.Outcome, r.Reason = tasks.TaskFailed, cmp.Or(textOf(o.failure.Error(), 2000), "it failed")
		task, err = c.fail(ctx, lease, r.Reason)
	case s.Waits:
		r.Reason = "it now waits for another task, or for a time"
	default:
		r.Outcome = tasks.TaskCompleted
		task, err = c.complete(ctx, lease, o.summary)
	}
	if r.Outcome == tasks.TaskReleased {
		var released tasks.ReleaseResult
		released, err = tasks.ReleaseTaskOp.Call(ctx, c.handle, lease)
		task = released.TaskResult
	}
	r.Status = task.Status
	return r, err
}

const withheld = "its text is left out, as it has a secret"

func (c *crew) fail(ctx context.Context, lease tasks.LeaseRequest, reason string) (tasks.TaskResult, error) {
	req := tasks.FailRequest{TaskName: lease.TaskName, Token: lease.Token, Backoff: c.Backoff, Reason: reason}
	task, err := tasks.FailTaskOp.Call(ctx, c.handle, req)
	if req.Reason = "it failed; " + withheld; op.HasCode(err, op.CodeSecret) {
		return tasks.FailTaskOp.Call(ctx, c.handle, req)
	}
	return task, err
}

func (c *crew) complete(ctx context.Context, lease tasks.LeaseRequest, summary string) (tasks.TaskResult, error) {
	req := tasks.TaskUpdate{
		ProjectSlug: lease.ProjectSlug, TaskSlug: lease.TaskSlug, Token: lease.Token, Status: new("completed"),
	}
	if summary != "" {
		req.Summary = new(textOf(summary, 16_000))
	}
	task, err := tasks.UpdateTaskOp.Call(ctx, c.handle, req)
	if req.Summary = new("it is done; " + withheld); op.HasCode(err, op.CodeSecret) {
		return tasks.UpdateTaskOp.Call(ctx, c.handle, req)
	}
	return task, err
}

// textOf returns the start of a text, as a file can hold it.
func textOf(text string, characters int) string {
	return strings.TrimSpace(fmt.Sprintf("%.*s", characters, strings.ToValidUTF8(text, "?")))
}
