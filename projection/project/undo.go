package project

import (
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
)

// undone ends a lease whose claim is taken back, and forgets the failures and the proof that are.
func undone(path string, before []byte, f *projection.File, step projection.Step) {
	if filing.TypeOf(path) != protocol.TaskType || !f.Exists || len(f.Ledger) == 0 {
		return
	}
	t, was, is, agent := TenureOf(f.Ledger), ReadTask(path, before), ReadTask(path, f.Content), step.Member.Agent.ID
	isHolders := func(task Task) bool { return task.Status != pending && task.Assignee == t.Lease.Agent.String() }
	if isHolders(was) && !isHolders(is) && (agent == t.Lease.Agent || step.Member.Role >= authority.Admin) {
		t.end(agent)
		t.Claims = 0
	}
	if t.Failures = min(t.Failures, len(FailuresIn(f.Content))); is.Status != review {
		t.Prover = journal.Key{}
	}
	f.Ledger = codec.Encode(t)
}

// Requeued returns a task's file as a revert would leave it, but back in the queue if that has it in progress under a
// lease which has really ended.
func Requeued(supposed projection.File, now projection.Entry) []byte {
	if filing.TypeOf(now.ID.Path) != protocol.TaskType {
		return supposed.Content
	}
	then, t := TenureOf(supposed.Ledger), TenureOf(now.Ledger)
	if !then.Lease.Token.IsZero() && !then.Lease.Released && (t.Lease.Released || t.Lease.Token != then.Lease.Token) &&
		statusIn(supposed.Content) == inProgress {
		form.Edit(&supposed, projection.Step{Event: new(journal.Event)}, func(e *form.Editor) error {
			Setback{}.requeue(e, then)
			return nil
		})
	}
	return supposed.Content
}
