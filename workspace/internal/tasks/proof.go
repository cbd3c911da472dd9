package tasks

import (
	"cmp"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// A ProofOrder is a proof whose path and token are still to be found.
type ProofOrder struct {
	TaskName
	Token string
	Proof project.Proof
	// IsTrusted stands for an acceptance of the check.
	IsTrusted bool
}

// A Provable task is one whose check the acting agent may run now.
type Provable struct {
	ID    string
	Check project.Check
	// Token is the lease that the agent has, or is empty.
	Token string
}

func provable(tx *replica.Txn, order ProofOrder) (entry projection.Entry, token lease.Token, err error) {
	if entry, err = openToChange(tx, order.TaskName); err != nil {
		return entry, token, err
	}
	switch held := project.TenureOf(entry.Ledger).Lease; {
	case len(entry.Guard) == 0:
		return entry, token, ErrNoCheck
	case tx.Me.Role < authority.Writer:
		return entry, token, op.Failf(op.CodeForbidden, "a reader may not change shared files; ask an admin to raise your role with awp member role")
	case order.Proof.Override != "":
		return entry, token, nil
	case order.Token == "" && cluster.IsHeld(tx, held) && held.Agent != tx.Me.Agent.ID && len(order.Proof.Record) == 0:
		return entry, token, inTheWay(tx.Job, op.CodeHeld, heldWarning, held)
	}
	token, err = fence(tx, entry, order.Token, true)
	return entry, token, err
}

// ProvableStep fails unless a task's check may run.
var ProvableStep = replica.Query("task.provable", func(tx *replica.Txn, order ProofOrder) (p Provable, err error) {
	entry, token, err := provable(tx, order)
	if err != nil {
		return p, err
	}
	t, terms := project.TaskOf(entry), project.TermsOf(entry.Guard)
	if p = (Provable{ID: t.ID(), Check: terms.Check}); !token.IsZero() {
		p.Token = token.String()
	}
	if order.IsTrusted || IsAccepted(tx, terms.Check) {
		return p, nil
	}
	return p, op.Failf(op.CodeForbidden,
		"the check has not been accepted on this machine, so it did not run. %s set it to %q. "+
			"If you trust that command to run here, run awp task accept %s --digest %.16s, or add --trust-checks",
		replica.NameIn(tx.Roster, terms.Setter.String()), terms.Check.Command, nameOf(t), terms.Check.Digest())
})

// ProofResult is a task with what came of a proof.
type ProofResult struct {
	TaskResult
	Proof project.Trial `json:"proof"`
}

// ProofStep journals a proof.
var ProofStep = replica.Mutation("task.proof", func(tx *replica.Txn, order ProofOrder) (replica.Changes, error) {
	entry, token, err := provable(tx, order)
	if err != nil {
		return nil, err
	}
	p, t, prover := order.Proof, project.TaskOf(entry), project.TenureOf(entry.Ledger).Prover
	p.Path, p.Token, p.By = entry.ID.Path, token, tx.Me.Agent.Name
	isSecond := prover != journal.Key{} && prover != tx.Me.Agent.ID
	if completes := p.Override != "" || p.Passed && (!t.Confirm || isSecond); !completes {
		return replica.Changes{p}, nil
	}
	freed, err := freedBy(tx, t)
	return append(replica.Changes{p}, freed...), err
}, func(_ *replica.Txn, made replica.Applied) (ProofResult, error) {
	trials := project.TenureOf(made.File.Ledger).Trials
	if len(trials) == 0 {
		return ProofResult{}, op.Failf(op.CodeFailed, "the proof breaks a rule, so it has no effect; run awp conflicts to see why")
	}
	return ProofResult{TaskResult{made.Receipt, project.TaskOf(made.File)}, trials[len(trials)-1]}, nil
})

// A NamedTrial is a run of a check, or an override, with its task and the names of its agents.
type NamedTrial struct {
	// Task is PROJECT/SLUG.
	Task string `json:"task"`
	project.Trial
	Name   string `json:"name"`
	OfName string `json:"ofName,omitempty"`
}

// NamedTrials returns those of the task at a path.
func NamedTrials(tx *replica.Txn, path string, trials []project.Trial) (named []NamedTrial) {
	for _, t := range trials {
		named = append(named, NamedTrial{
			nameOf(project.ReadTask(path, nil)), t, cmp.Or(replica.NameIn(tx.Roster, t.Agent.String()), t.Agent.String()),
			replica.NameIn(tx.Roster, t.Of.String()),
		})
	}
	return named
}
