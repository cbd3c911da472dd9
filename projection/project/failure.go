package project

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
)

// Failure is one attempt at a task that did not succeed.
type Failure struct {
	At     string `json:"at,omitempty"`
	By     string `json:"by,omitempty"`
	Reason string `json:"reason"`
}

// FailuresIn returns those that a task's file lists, oldest first.
func FailuresIn(content []byte) (failures []Failure) {
	for _, item := range form.Parse(content).Items("failures") {
		failures = append(failures, Failure{item.Text("at"), item.Text("by"), cmp.Or(item.Text("reason"), item.Text())})
	}
	return failures
}

// Setback records a failure, gives a task up, or both. Its author decides which, so that the fold needs no policy.
type Setback struct {
	Path string `cbor:"1,keyasint"`
	// Token is the task's last lease as its author knew it. Once there is a later one, only the failure is recorded.
	Token lease.Token `cbor:"2,keyasint,omitzero"`
	// By names who failed. Without a Reason, nobody has.
	By     string `cbor:"3,keyasint,omitempty"`
	Reason string `cbor:"4,keyasint,omitempty"`
	// RetryAfter is when the task is offered again, unless GivenUp says why it is blocked.
	RetryAfter string `cbor:"5,keyasint,omitempty"`
	GivenUp    string `cbor:"6,keyasint,omitempty"`
}

// Kind implements [projection.Change].
func (Setback) Kind() string { return "task.fail" }

// Target implements [projection.Change].
func (s Setback) Target() string { return s.Path }

// Describe implements [projection.Change].
func (s Setback) Describe() string {
	switch {
	case s.Reason == "":
		return form.Quoting("blocked "+s.Path, s.GivenUp)
	case s.GivenUp == "":
		return form.Quoting("recorded a failure of "+s.Path, s.Reason)
	}
	return form.Quoting("blocked "+s.Path+" at a failure", s.Reason)
}

// Check implements [projection.Change].
func (s Setback) Check() error {
	if s.Reason+s.GivenUp == "" {
		return errors.New("a failure needs a reason")
	}
	return cmp.Or(form.CheckTarget(s.Path, protocol.TaskType), protocol.CheckText(s.By, s.Reason, s.GivenUp),
		protocol.CheckStamp(s.RetryAfter))
}

// Apply implements [projection.Change]. It ends its author's own lease. Giving up starts the counts anew, so that a task
// which is freed in any way, by hand too, has all its attempts again.
func (s Setback) Apply(f *projection.File, step projection.Step) {
	t := TenureOf(f.Ledger)
	isCurrent, isOpen := s.Token == t.Lease.Token, false
	if !form.EditLog(f, step, "", func(e *form.Editor) error {
		isOpen = Task{Status: protocol.TaskStatus.Read(e.Text("status"))}.IsOpen()
		if s.Reason != "" {
			e.Add(frontmatter.Mapping{}.Text("at", protocol.Stamp(step.Time())).Optional("by", s.By).
				Text("reason", s.Reason).Optional("retryAfter", s.RetryAfter), "failures")
		}
		if isCurrent && isOpen {
			s.requeue(e, t)
		}
		return nil
	}) {
		return
	}
	if s.Reason != "" {
		if isCurrent || s.Token != t.Failed { // a lease that ran out, and then failed, counts once
			t.Failures++
		}
		t.Reported, t.Failed = t.Reported+1, s.Token
	}
	if isCurrent && isOpen && s.GivenUp != "" {
		t.Claims, t.Failures = 0, 0
	}
	t.Lease.Released = t.Lease.Released || isCurrent && t.Lease.Agent == step.Member.Agent.ID
	f.Ledger = codec.Encode(t)
}

func (s Setback) requeue(e *form.Editor, t Tenure) {
	if s.GivenUp == "" {
		e.PutText(pending, "status")
		e.Drop("blockedReason")
	} else {
		e.PutText(blocked, "status")
		e.PutText(s.GivenUp, "blockedReason")
	}
	t.unassign(e)
}

// unassign takes back the assignment that the last claim made.
func (t Tenure) unassign(e *form.Editor) {
	if !t.Assigned && e.Text("assignee") == t.Lease.Agent.String() {
		e.Drop("assignee")
		e.Drop("assigneeSlug")
	}
}

// Retry offers a task again at once, with all its attempts.
type Retry struct {
	Path string `cbor:"1,keyasint"`
	// Token is the task's last lease as its author knew it. Once there is a later one, the status stays.
	Token lease.Token `cbor:"2,keyasint,omitzero"`
}

// Kind implements [projection.Change].
func (Retry) Kind() string { return "task.retry" }

// Target implements [projection.Change].
func (r Retry) Target() string { return r.Path }

// Describe implements [projection.Change].
func (r Retry) Describe() string { return "freed " + r.Path + " for further attempts" }

// Check implements [projection.Change].
func (r Retry) Check() error { return form.CheckTarget(r.Path, protocol.TaskType) }

// Apply implements [projection.Change].
func (r Retry) Apply(f *projection.File, step projection.Step) {
	t := TenureOf(f.Ledger)
	if form.EditLog(f, step, "", func(e *form.Editor) error {
		if r.Token == t.Lease.Token && (Task{Status: protocol.TaskStatus.Read(e.Text("status"))}).IsOpen() {
			Setback{}.requeue(e, t)
		}
		if count := len(e.Items("failures")); count > 0 {
			e.Drop("failures", strconv.Itoa(count-1), "retryAfter")
		}
		return nil
	}) {
		t.Claims, t.Failures = 0, 0
		f.Ledger = codec.Encode(t)
	}
}
