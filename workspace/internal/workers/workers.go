// Package workers is the loop that takes tasks from the queue, and has each one done.
package workers

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/tasks"
)

const (
	// usualTTL is short, since a killed worker's task waits that long.
	usualTTL    = 2 * time.Minute
	mostWorkers = 256
)

// WorkRequest is the request of [Workspace.Work].
type WorkRequest struct {
	// ProjectSlug is by default every project.
	ProjectSlug string        `flag:"-"`
	Tags        []string      `help:"only tasks with all of these tags"`
	Workers     int           `flag:"-j" help:"how many tasks to work on at once"`
	TTL         time.Duration `flag:"positive" help:"how long a lease lasts if it is not renewed"`
	Backoff     time.Duration `flag:"positive" help:"the delay before a retry after a task's first failure; it doubles with each further failure (default 10s)"`
	Drain       bool          `help:"stop once no task is ready, waiting for a retry or being worked on"`
	TrustChecks bool          `help:"also take tasks whose checks have not been accepted on this machine, and run those checks"`
	// CheckOutput gets what the checks print. They run in this process's folder.
	CheckOutput io.Writer `flag:"-"`
	// Do works on one task. It completes that, once its check has passed, with the summary that it returns, unless it returns an error, whose text
	// is the failure's reason. When its context ends it must stop within a fifth of TTL: the task may then be another's.
	Do func(context.Context, tasks.ClaimResult) (summary string, err error) `flag:"-"`
	// Report, if set, hears of each task as it starts and as it ends, one at a time.
	Report func(WorkReport) `flag:"-"`
}

// WorkReport says what has become of a task. One that has just started has the outcome [TaskHeld].
type WorkReport struct {
	// Task is PROJECT/SLUG, and Status is what that now has.
	Task    string            `json:"task"`
	Status  string            `json:"status,omitempty"`
	Outcome tasks.TaskOutcome `json:"outcome"`
	Reason  string            `json:"reason,omitempty"`
}

// WorkResult counts the attempts by their outcomes.
type WorkResult struct {
	Completed int `json:"completed"`
	// Proven counts those that wait for a second agent to confirm their checks.
	Proven int `json:"proven,omitempty"`
	// Failed includes Blocked, the failures that were a task's last.
	Failed   int `json:"failed"`
	Blocked  int `json:"blocked"`
	Released int `json:"released"`
	// Left says what the queue still has, after a drain.
	Left string `json:"left,omitempty"`
}

// WorkOp claims tasks, renews their leases while Do works on them, and records how each ended. When ctx ends it stops
// them, releases their tasks and returns. It outlasts a hub's absence. With a daemon it waits for events, and without
// one it reads the queue four times a second.
var WorkOp = op.Declare("work", op.Writes, func(ctx context.Context, w *op.Handle, req WorkRequest) (WorkResult, error) {
	if req.Do == nil {
		return WorkResult{}, op.Invalidf("give a function to do the work")
	} else if req.Workers < 0 || req.Workers > mostWorkers || req.Backoff < 0 {
		return WorkResult{}, op.Invalidf("give from 1 to %d workers, and a delay above zero", mostWorkers)
	} else if err := cluster.CheckTTL(req.TTL); err != nil {
		return WorkResult{}, err
	}
	req.Workers, req.TTL = cmp.Or(req.Workers, 1), cmp.Or(req.TTL, usualTTL)
	c, quiet := &crew{WorkRequest: req}, *w
	if c.handle, quiet.Progress, quiet.Notify = &quiet, nil, nil; w.Notify != nil {
		quiet.Notify = c.once(w.Notify)
	}
	err := c.run(ctx)
	return c.result, err
})

type crew struct {
	WorkRequest
	handle *op.Handle

	mu     sync.Mutex
	result WorkResult
}

// once passes on each notice only the first time, as most would come with every claim.
func (c *crew) once(notify func(string)) func(string) {
	const remembered = 100
	var said []string
	return func(notice string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if !slices.Contains(said, notice) {
			said = append(said[max(0, len(said)-remembered):], notice)
			notify(notice)
		}
	}
}

func (c *crew) notify(notice string) {
	if c.handle.Notify != nil {
		c.handle.Notify(notice)
	}
}

// run claims for all of the workers, so that they do not race each other.
func (c *crew) run(ctx context.Context) (err error) {
	ctx, stop := context.WithCancel(ctx)
	ended, busy := make(chan struct{}, c.Workers), 0
	defer func() {
		for stop(); busy > 0; busy-- {
			<-ended
		}
	}()
	for ctx.Err() == nil {
		for len(ended) > 0 || busy == c.Workers {
			<-ended
			busy--
		}
		var claim tasks.ClaimResult
		if err = ctx.Err(); err == nil {
			claim, err = tasks.NextTaskOp.Call(ctx, c.handle, tasks.NextRequest{
				ProjectSlug: c.ProjectSlug, Tags: c.Tags, TTL: c.TTL, Wait: true, Drain: c.Drain, OnlyAccepted: !c.TrustChecks,
			})
		}
		switch {
		case err == nil:
			busy++
			go func() {
				c.attempt(ctx, claim)
				ended <- struct{}{}
			}()
		case errors.Is(err, context.Canceled), ctx.Err() != nil:
		case op.HasCode(err, op.CodeNoneReady) && c.Drain && busy == 0:
			c.result.Left = err.Error()
			return nil
		case op.HasCode(err, op.CodeNoneReady) && c.Drain: // one that is at work may yet add a task
			<-ended
			busy--
		case op.HasCode(err, op.CodeNoneReady):
		case op.HasCode(err, op.CodeSuperseded): // the lease ended before its answer came, as when a daemon restarts
		case !isPassing(err):
			return err
		default:
			c.notify("Waiting, as " + err.Error())
			_ = op.Pause(ctx, time.Second)
		}
	}
	return nil
}

// isPassing reports whether a failure may end without anyone changing the request.
func isPassing(err error) bool {
	return err.Error() != op.ErrSandboxedOffline.Message && slices.Contains([]op.Code{
		op.CodeNoHub, op.CodeBusy, op.CodeFrozen, op.CodeMissingParts, op.CodeDiskFull,
	}, op.ErrorOf(err).Code)
}

func (c *crew) report(r WorkReport) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch r.Outcome {
	case tasks.TaskHeld:
	case tasks.TaskCompleted:
		c.result.Completed++
	case tasks.TaskProven:
		c.result.Proven++
	case tasks.TaskFailed:
		if c.result.Failed++; r.Status == "blocked" {
			c.result.Blocked++
		}
	default:
		c.result.Released++
	}
	if c.Report != nil {
		c.Report(r)
	}
}
