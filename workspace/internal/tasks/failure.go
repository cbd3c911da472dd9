package tasks

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// The limits that keep a task from being handed out for ever.
const (
	usualAttempts = 3
	mostClaims    = 10
	longestDelay  = time.Hour
)

// FirstDelay is the usual one after a first failure.
const FirstDelay = 10 * time.Second

// longestReason keeps a task's frontmatter small.
const longestReason = 10_000

const lapseReason = "its lease ran out"

// spentAt says why a task gets no further attempt after these counts, or returns "".
func spentAt(t project.Task, failures, claims int) string {
	switch {
	case failures >= cmp.Or(t.MaxAttempts, usualAttempts) && failures == 1:
		return "it failed"
	case failures >= cmp.Or(t.MaxAttempts, usualAttempts):
		return fmt.Sprintf("it failed %d times", failures)
	case claims >= max(mostClaims, t.MaxAttempts):
		return fmt.Sprintf("it was claimed %d times, and never completed", claims)
	}
	return ""
}

// givenUp returns the reason that a blocked task's file has.
func givenUp(spent, lastReason string) string {
	if lastReason, _, _ = strings.Cut(lastReason, "\n"); spent != "" && lastReason != "" {
		return fmt.Sprintf("%s, last with: %.120s", spent, lastReason)
	}
	return spent
}

// FailRequest is the request of [Workspace.FailTask].
type FailRequest struct {
	TaskName
	Reason string `json:"reason" flag:"words"`
	Token  string `json:"token,omitempty" jsonschema:"from your claim" help:"the claim's token (default: this agent's latest token for the task)"`
	// Backoff is the delay after a first failure, by default 10 seconds. Each further one doubles it, up to an hour.
	Backoff time.Duration `json:"backoff,omitempty" flag:"positive" help:"the delay before a retry after the first failure; it doubles with each further failure (default 10s)"`
}

// FailTaskOp records why an attempt failed, and ends its lease. The task is offered again after a delay or, if that was
// its last attempt, becomes blocked. It needs no hub.
var FailTaskOp = replica.Mutation("task.fail", failTask, taskResult).
	Is(op.Daily).
	Command("task fail PROJECT SLUG [REASON]", "Say why an attempt failed; the task comes back later, or is blocked",
		`launch research "The survey's site is down."`).
	Tool("task_fail", "Say why you could not do a task. It is retried later, and blocked after three failures.")

func failTask(tx *replica.Txn, req FailRequest) (replica.Changes, error) {
	reason := strings.TrimSpace(req.Reason)
	if reason == "" || len(reason) > longestReason || req.Backoff < 0 {
		return nil, op.Invalidf("a failure needs a reason of up to %d bytes, and a delay above zero; "+
			"put longer text in awp task note", longestReason)
	}
	entry, err := openToChange(tx, req.TaskName)
	if err != nil {
		return nil, err
	}
	t := project.LeasedOf(entry)
	token, err := fence(tx, entry, req.Token, true)
	if err != nil {
		return nil, err
	} else if token.IsZero() && cluster.IsHeld(tx, t.Lease) {
		return nil, inTheWay(tx.Job, op.CodeHeld, "the task is held", t.Lease)
	}
	s := project.Setback{Path: entry.ID.Path, Token: t.Lease.Token, By: tx.Me.Agent.Name, Reason: reason}
	// Another failure of a task that is blocked, as after a claim by name, leaves it so.
	if s.GivenUp = cmp.Or(givenUp(spentAt(t.Task, t.Failures+1, t.Claims), reason), t.Task.BlockedReason); s.GivenUp == "" {
		delay := cmp.Or(req.Backoff, FirstDelay)
		for range t.Failures {
			delay = max(delay, min(2*min(delay, longestDelay), longestDelay))
		}
		s.RetryAfter = protocol.Stamp(tx.Now.Add(delay))
	}
	return replica.Changes{s}, nil
}

func openToChange(tx *replica.Txn, name TaskName) (projection.Entry, error) {
	entry, err := name.getToChange(tx)
	if t := project.TaskOf(entry); err == nil && !t.IsOpen() {
		err = op.Invalidf("the task is %s; to reopen it, run awp task update --status pending", t.Status)
	}
	return entry, err
}

// noteSetback journals, beside an operation's own event, that a task's lease ran out or that it is out of attempts.
func noteSetback(tx *replica.Txn, t queued, isGivenUp bool) error {
	s := project.Setback{Path: t.path, Token: t.lease.Token}
	if t.lapsed {
		s.By, s.Reason = describeLease(tx.Replica, t.lease).Name, lapseReason
	}
	if isGivenUp {
		s.GivenUp = givenUp(t.spent, s.Reason)
	}
	return commitBeside(tx, s)
}

// commitBeside journals a change that follows from the operation's own.
func commitBeside(tx *replica.Txn, c projection.Change) error {
	_, err := tx.Commit(replica.Changes{c}, tx.Job.IDFor(c.Describe()))
	tx.WriteFiles(c.Target())
	return err
}

// RetryTaskOp offers a task again at once, with all its attempts, whether it is blocked or waits for a retry.
var RetryTaskOp = replica.Mutation("task.retry", func(tx *replica.Txn, name TaskName) (replica.Changes, error) {
	entry, err := openToChange(tx, name)
	t := project.LeasedOf(entry)
	if err != nil {
		return nil, err
	} else if cluster.IsHeld(tx, t.Lease) && (t.Task.Status != blocked || t.Lease.Agent != tx.Me.Agent.ID) {
		return nil, inTheWay(tx.Job, op.CodeHeld, "the task is held", t.Lease)
	}
	retry := project.Retry{Path: entry.ID.Path, Token: t.Lease.Token}
	if t.Task.Status == pending && t.Task.RetryAfter == "" && t.Claims+t.Failures == 0 {
		return replica.Changes{replica.Unchanged{Change: retry}}, nil
	}
	return replica.Changes{retry}, nil
}, taskResult).
	Command("task retry PROJECT SLUG", "Put a task that is blocked or waiting for a retry back in the queue", "launch research").
	Tool("task_retry", "Put a task that is blocked or waiting for a retry back in the queue, and reset its count of attempts.")
