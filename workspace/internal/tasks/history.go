package tasks

import (
	"cmp"
	"errors"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/replica"
)

// TaskOutcome says how an attempt ended.
type TaskOutcome string

// The outcomes.
const (
	TaskHeld      TaskOutcome = "held"
	TaskCompleted TaskOutcome = "completed"
	// TaskProven is for a check that has passed, and waits for a second agent.
	TaskProven    TaskOutcome = "proven"
	TaskCancelled TaskOutcome = "cancelled"
	TaskFailed    TaskOutcome = "failed"
	TaskExpired   TaskOutcome = "expired"
	TaskReleased  TaskOutcome = "released"
)

// TaskAttempt is one claim of a task. A failure or a completion without a claim is one too, and has no token.
type TaskAttempt struct {
	Agent   journal.Key `json:"agent"`
	Name    string      `json:"name"`
	Token   string      `json:"token,omitempty"`
	Started time.Time   `json:"started"`
	Ended   time.Time   `json:"ended,omitzero"`
	Outcome TaskOutcome `json:"outcome"`
	// Reason is a failure's, or the closing summary.
	Reason string `json:"reason,omitempty"`
}

// TaskHistory is the result of [Workspace.TaskHistory].
type TaskHistory struct {
	project.Task
	Attempts []TaskAttempt `json:"attempts"`
	// BlockedSince is when it became so, if it is blocked.
	BlockedSince time.Time `json:"blockedSince,omitzero"`
}

// TaskHistoryOp returns every attempt at a task, oldest first.
var TaskHistoryOp = replica.Query("task.history", func(tx *replica.Txn, name TaskName) (TaskHistory, error) {
	entry, err := name.get(tx)
	if err != nil {
		return TaskHistory{}, err
	}
	return HistoryOf(tx, entry)
}).
	Command("task history PROJECT SLUG", "List every attempt at a task, and how it ended", "launch research").
	Tool("task_history", "List every attempt at a task, and how it ended.", "attempts")

// chronicle works the attempts out from a task's versions, so that a hand edit counts as an operation does.
type chronicle struct {
	TaskHistory
	tx *replica.Txn
	// These are of the version before.
	tenure project.Tenure
	status string
}

// HistoryOf returns that of a task's file.
func HistoryOf(tx *replica.Txn, entry projection.Entry) (TaskHistory, error) {
	c := chronicle{TaskHistory: TaskHistory{Task: project.TaskOf(entry)}, tx: tx}
	var failure error
	err := tx.State.History(entry.ID, func(version projection.Entry) {
		event, err := tx.Store.Get(version.Version.Event)
		if failure = cmp.Or(failure, err); err == nil {
			c.take(version, event)
		}
	})
	if !cluster.IsHeld(tx, c.tenure.Lease) {
		c.expire(tx.Now)
	}
	return c.TaskHistory, errors.Join(err, failure)
}

func (c *chronicle) take(version projection.Entry, event *journal.Event) {
	t, tenure, at := project.TaskOf(version), project.TenureOf(version.Ledger), replica.TimeOf(event)
	if tenure.Lease.Token != c.tenure.Lease.Token {
		c.expire(at)
		c.start(tenure.Lease.Agent, tenure.Lease.Token, at)
	}
	end := func(outcome TaskOutcome, reason string) {
		if c.running() == nil {
			c.start(replica.AgentIn(c.tx.Roster, event.Author), lease.Token{}, at)
		}
		a := c.running()
		a.Outcome, a.Reason, a.Ended = outcome, reason, at
	}
	failures := project.FailuresIn(version.Version.Content)
	switch hasFailed := tenure.Reported > c.tenure.Reported && len(failures) > 0; {
	case hasFailed && tenure.Failed != tenure.Lease.Token:
		c.amend(tenure.Failed, failures[len(failures)-1].Reason)
	case hasFailed && failures[len(failures)-1].Reason == lapseReason:
		c.expire(at)
	case hasFailed:
		end(TaskFailed, failures[len(failures)-1].Reason)
	case !t.IsOpen() && c.status != "" && c.status != t.Status:
		summary := project.SummaryIn(version.Version.Content)
		if last := len(tenure.Trials) - 1; last >= len(c.tenure.Trials) && tenure.Trials[last].Verdict == project.Overridden {
			summary = "its check was overridden: " + tenure.Trials[last].Reason
		}
		end(TaskOutcome(t.Status), summary)
	case len(tenure.Trials) > len(c.tenure.Trials) && tenure.Prover != c.tenure.Prover && t.Status == "review":
		end(TaskProven, project.SummaryIn(version.Version.Content))
	case tenure.Lease.Released && c.running() != nil:
		end(TaskReleased, "")
	}
	if t.Status != blocked {
		c.BlockedSince = time.Time{}
	} else if c.status != blocked {
		c.BlockedSince = at
	}
	c.tenure, c.status = tenure, t.Status
}

func (c *chronicle) start(agent journal.Key, token lease.Token, at time.Time) {
	a := TaskAttempt{Agent: agent, Name: agent.String(), Started: at, Outcome: TaskHeld}
	if member := c.tx.Roster.Member(agent); member != nil {
		a.Name = member.Agent.Name
	}
	if !token.IsZero() {
		a.Token = token.String()
	}
	c.Attempts = append(c.Attempts, a)
}

func (c *chronicle) running() *TaskAttempt {
	if last := len(c.Attempts) - 1; last >= 0 && c.Attempts[last].Outcome == TaskHeld {
		return &c.Attempts[last]
	}
	return nil
}

// expire ends the attempt that is under way, at a time or when its lease ran out.
func (c *chronicle) expire(latest time.Time) {
	if a := c.running(); a != nil {
		a.Outcome, a.Reason = TaskExpired, lapseReason
		a.Ended = time.UnixMilli(min(latest.UnixMilli(), c.tenure.Lease.Expires)).UTC()
	}
}

// amend gives an earlier attempt the reason that came after its successor had begun.
func (c *chronicle) amend(token lease.Token, reason string) {
	for i, a := range c.Attempts {
		if a.Token == token.String() && reason != lapseReason {
			c.Attempts[i].Outcome, c.Attempts[i].Reason = TaskFailed, reason
		}
	}
}
