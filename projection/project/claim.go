package project

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
)

const (
	pending    = "pending"
	inProgress = "in-progress"
	review     = "review"
)

// Tenure is the journal's account of a task's leases. It is kept beside the file, where no edit or checkout reaches it.
// It knows no time: here a higher token supersedes a lower, and nothing expires.
type Tenure struct {
	Lease lease.Lease
	// Assigned is set if the task was its holder's before the claim, and so stays so after a release.
	Assigned bool
	// Ousted holds the last lease of each agent that lost one without releasing it.
	Ousted []lease.Lease
	// Claims and Failures count those since the task was last finished, given up or retried.
	Claims, Failures int
	// Reported counts every failure that was journaled, and Failed is the lease of the last.
	Reported int
	Failed   lease.Token
	// Trials are the runs of its check. Prover is the agent whose proof waits to be confirmed.
	Trials []Trial     `cbor:",omitempty"`
	Prover journal.Key `cbor:",omitzero"`
	// IsProven is set once it has been completed under the check that it has.
	IsProven bool `cbor:",omitempty"`
}

// TenureOf returns that of a task's file.
func TenureOf(ledger []byte) Tenure {
	t, _ := codec.Decode[Tenure](ledger) // a task that was never claimed has none
	return t
}

// LastOf returns the token under which an agent holds the task, or held it when it was superseded.
func (t Tenure) LastOf(agent journal.Key) lease.Token {
	for _, l := range append([]lease.Lease{t.Lease}, t.Ousted...) {
		if l.Agent == agent && !l.Released {
			return l.Token
		}
	}
	return lease.Token{}
}

func (t *Tenure) oust(l lease.Lease) {
	const remembered = 16
	if t.Ousted = slices.DeleteFunc(slices.Clone(t.Ousted), func(o lease.Lease) bool { return o.Agent == l.Agent }); !l.Released && !l.Token.IsZero() {
		t.Ousted = append(t.Ousted[max(0, len(t.Ousted)-remembered):], l)
	}
}

// end releases the lease, if there is one, at some agent's word.
func (t *Tenure) end(by journal.Key) {
	if t.Lease.Agent != by && !t.Lease.Released {
		t.oust(t.Lease)
	}
	t.Lease.Released = !t.Lease.Token.IsZero()
}

// Claim records a lease that an arbiter has granted or renewed. A new one makes the task its holder's, and in progress.
type Claim struct {
	Path  string      `cbor:"1,keyasint"`
	Grant lease.Grant `cbor:"2,keyasint"`
	// Slug is the holder's. Status and Assignee are what its author saw.
	Slug     string `cbor:"3,keyasint,omitempty"`
	Status   string `cbor:"4,keyasint,omitempty"`
	Assignee string `cbor:"5,keyasint,omitempty"`
	Assigned bool   `cbor:"6,keyasint,omitempty"`
	Renewal  bool   `cbor:"7,keyasint,omitempty"`
}

// Kind implements [projection.Change].
func (Claim) Kind() string { return "task.claim" }

// Target implements [projection.Change].
func (c Claim) Target() string { return c.Path }

// Describe implements [projection.Change].
func (c Claim) Describe() string {
	if c.Renewal {
		return fmt.Sprintf("renewed the lease %s on %s", c.Grant.Lease.Token, c.Path)
	}
	return fmt.Sprintf("claimed %s, with the token %s", c.Path, c.Grant.Lease.Token)
}

// Check implements [projection.Change].
func (c Claim) Check() error {
	return cmp.Or(form.CheckTarget(c.Path, protocol.TaskType), form.Fields{form.Slug("assigneeSlug", &projection.TextChange{To: c.Slug})}.Check())
}

// Apply implements [projection.Change].
func (c Claim) Apply(f *projection.File, step projection.Step) {
	t, l := TenureOf(f.Ledger), c.Grant.Lease
	held := t.Lease
	switch {
	case l.Agent != step.Member.Agent.ID || step.RoleOf(c.Grant.Arbiter) < authority.Admin || !c.Grant.Verify(step.Event.Journal, c.Path):
		f.Refuse(step, errors.New("no hub granted its author this lease"))
		return
	case c.Renewal && l.Token.Compare(held.Token) <= 0, l.Token == held.Token && l.Member == held.Member:
		t.Lease = held.Merge(l)
	case l.Token.Compare(held.Token) <= 0:
		if t.oust(l); l.Token.Compare(held.Follows) > 0 { // its successor's arbiter did not know of it
			form.Sideline(f, step, func(e *form.Editor) error { return c.edit(e, held) })
		}
	default:
		before := f.Content
		if !form.EditLog(f, step, "", func(e *form.Editor) error { return c.edit(e, held) }) {
			return
		}
		if !held.Released && held.Token.Compare(l.Follows) > 0 {
			f.KeepLost(step, projection.Superseded, before)
		}
		t.oust(held)
		t.oust(lease.Lease{Agent: l.Agent})
		t.Lease, t.Assigned, t.Claims = l, c.Assigned, t.Claims+1
	}
	f.Ledger = codec.Encode(t)
}

func (c Claim) edit(e *form.Editor, held lease.Lease) error {
	status, assignee := protocol.TaskStatus.Read(cmp.Or(e.Text("status"), pending)), e.Text("assignee")
	e.Overwrite(!slices.Contains([]string{pending, inProgress, c.Status}, status), func() { e.PutText(inProgress, "status") })
	e.Overwrite(!slices.Contains([]string{"", c.Assignee, held.Agent.String(), e.Step.Agent()}, assignee), func() {
		if e.PutText(e.Step.Agent(), "assignee"); c.Slug == "" {
			e.Drop("assigneeSlug")
		} else {
			e.PutText(c.Slug, "assigneeSlug")
		}
	})
	return nil
}

// Release ends a lease, and puts a task that is still in progress back in the queue. It needs no arbiter.
type Release struct {
	Path  string      `cbor:"1,keyasint"`
	Token lease.Token `cbor:"2,keyasint"`
}

// Kind implements [projection.Change].
func (Release) Kind() string { return "task.release" }

// Target implements [projection.Change].
func (r Release) Target() string { return r.Path }

// Describe implements [projection.Change].
func (r Release) Describe() string {
	return fmt.Sprintf("released the lease %s on %s", r.Token, r.Path)
}

// Check implements [projection.Change].
func (r Release) Check() error { return form.CheckTarget(r.Path, protocol.TaskType) }

// Apply implements [projection.Change].
func (r Release) Apply(f *projection.File, step projection.Step) {
	t := TenureOf(f.Ledger)
	switch {
	case r.Token != t.Lease.Token || t.Lease.Released: // it is over already
		t.Ousted = slices.DeleteFunc(t.Ousted, func(l lease.Lease) bool { return l.Token == r.Token && l.Agent == step.Member.Agent.ID })
	case t.Lease.Agent != step.Member.Agent.ID && step.Member.Role < authority.Admin:
		f.Refuse(step, fmt.Errorf("%w: only its holder or an admin releases a lease", projection.ErrForbidden))
	default:
		if t.Lease.Released = true; t.Lease.Agent != step.Member.Agent.ID {
			t.oust(lease.Lease{Token: t.Lease.Token, Agent: t.Lease.Agent})
		}
		if task := ReadTask(r.Path, f.Content); task.Status == inProgress && task.Assignee == t.Lease.Agent.String() {
			form.Edit(f, step, func(e *form.Editor) error {
				if e.PutText(pending, "status"); !t.Assigned {
					e.Drop("assignee")
					e.Drop("assigneeSlug")
				}
				return nil
			})
		}
	}
	f.Ledger = codec.Encode(t)
}

// HandsOver reports whether the update changes who has the task, or how far it is.
func (u TaskUpdate) HandsOver() bool { return cmp.Or(u.Status, u.Assignee, u.AssigneeSlug) != nil }

// Fences reports whether a change under a token has lost its right to the task: to a higher token or, if it
// hands the task over, to the end of its own lease.
func (t Tenure) Fences(token lease.Token, handsOver bool) bool {
	isOver := t.Lease.Released &&
		(handsOver || slices.ContainsFunc(t.Ousted, func(l lease.Lease) bool { return l.Token == token }))
	return !token.IsZero() && (token.Compare(t.Lease.Token) < 0 || token == t.Lease.Token && isOver)
}

// Apply implements [projection.Change]. Finishing a task ends its lease, and so does its holder's making it pending.
func (u TaskUpdate) Apply(f *projection.File, step projection.Step) {
	t := TenureOf(f.Ledger)
	if t.Fences(u.Token, u.HandsOver()) {
		form.Sideline(f, step, u.fields().Edit)
		return
	}
	if !form.EditLog(f, step, "", u.fields().Edit) || u.Status == nil || t.Lease.Token.IsZero() {
		return
	}
	if u.Status.To == pending && u.Token == t.Lease.Token || !(Task{Status: u.Status.To}).IsOpen() {
		if t.end(step.Member.Agent.ID); u.Status.To != pending {
			t.Claims, t.Failures = 0, 0
		}
		f.Ledger = codec.Encode(t)
	}
}
