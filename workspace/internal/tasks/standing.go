package tasks

import (
	"slices"

	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/holding"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// Standing is what has become of one lease on a task, and the task's status.
type Standing struct {
	Outcome        TaskOutcome
	Status, Reason string
	// Waits is set for a task that is held, but is deferred or has an open blocker or child.
	Waits    bool
	HasCheck bool
}

func waits(tx *replica.Txn, t project.Task) (bool, error) {
	if why, _ := delayOf(&t, tx.Now); why == whyDeferred {
		return true, nil
	}
	all, err := tiesOf(tx)
	for _, id := range all.before(t) {
		if entry, err := taskByID(tx, id); err != nil || !isClosed(entry) {
			return true, err
		}
	}
	return false, err
}

func standingOf(tx *replica.Txn, req LeaseRequest) (Standing, error) {
	entry, token, err := leaseNamed(tx, req)
	t := project.LeasedOf(entry)
	switch {
	case op.HasCode(err, op.CodeNotFound):
		return Standing{Outcome: TaskCancelled, Reason: err.Error()}, nil
	case err != nil:
		return Standing{}, err
	case t.Lease.Token == token && !t.Lease.Released && t.Task.IsOpen():
		s := Standing{Outcome: TaskHeld, Status: t.Task.Status, HasCheck: t.Task.Check != ""}
		s.Waits, err = waits(tx, t.Task)
		return s, err
	}
	history, err := HistoryOf(tx, entry)
	s := Standing{Outcome: TaskExpired, Status: t.Task.Status}
	if at := slices.IndexFunc(history.Attempts, func(a TaskAttempt) bool { return a.Token == token.String() }); at >= 0 {
		s.Outcome, s.Reason = history.Attempts[at].Outcome, history.Attempts[at].Reason
	}
	return s, err
}

// StandingStep returns that of a lease.
var StandingStep = replica.Query("task.standing", standingOf)

// AwaitEndStep returns once a lease is over, other than by running out.
var AwaitEndStep = replica.Define("task.await", op.NeedsDaemon, func(j *replica.Job, req LeaseRequest) (op.None, error) {
	name, err := req.split()
	if err != nil {
		return op.None{}, err
	}
	return op.None{}, holding.Until(j, func(tx *replica.Txn) (bool, error) {
		entry, err := journaled(tx, project.Task{ProjectSlug: name.ProjectSlug, Slug: name.TaskSlug}.ID())
		t := project.LeasedOf(entry)
		return !entry.Exists || !t.Task.IsOpen() || t.Lease.Released || t.Lease.Token.String() != req.Token, err
	})
})
