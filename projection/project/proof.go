package project

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/projection/internal/form"
	"github.com/awp/awp/wap"
)

// CheckAction is the name of the WAP action that runs a check, and CheckInput is its input.
const CheckAction = "check"

// CheckInput says what was checked.
type CheckInput struct {
	Command string `json:"command"`
	Digest  string `json:"checkDigest"`
	Commit  string `json:"commit,omitempty"`
	// Uncommitted is set if the files differed from that commit.
	Uncommitted bool `json:"uncommitted,omitempty"`
}

// Proof is a run of a task's check, or an owner's word in its place. The other parts of its event are each a [TaskUpdate]
// that frees another task.
type Proof struct {
	Path string `cbor:"1,keyasint"`
	// Record is the run's WAP experience. ID, Passed, Commit and Uncommitted repeat what it says, for when it has been redacted.
	Record []byte `cbor:"2,keyasint,omitempty"`
	ID     string `cbor:"3,keyasint,omitempty"`
	Passed bool   `cbor:"4,keyasint,omitempty"`
	Commit string `cbor:"5,keyasint,omitempty"`
	// Override is the reason why an owner completes the task without one.
	Override string `cbor:"6,keyasint,omitempty"`
	Summary  string `cbor:"7,keyasint,omitempty"`
	// By names its author. Token is as in a [TaskUpdate].
	By          string      `cbor:"8,keyasint"`
	Token       lease.Token `cbor:"9,keyasint,omitzero"`
	Uncommitted bool        `cbor:"10,keyasint,omitempty"`
}

// A Verdict says what came of a [Proof].
type Verdict string

// The verdicts. Confirmed and Refuted are those of a second agent's run.
const (
	Passed     Verdict = "passed"
	Failed     Verdict = "failed"
	Confirmed  Verdict = "confirmed"
	Refuted    Verdict = "refuted"
	Overridden Verdict = "overridden"
)

// A Trial is a [Proof] as a task's [Tenure] keeps it.
type Trial struct {
	Agent   journal.Key `json:"agent"`
	Time    time.Time   `json:"time"`
	Verdict Verdict     `json:"verdict"`
	// Of is the agent whose proof it confirms or refutes.
	Of journal.Key `json:"of,omitzero"`
	// Record is the id of its WAP commitment, and Reason an override's.
	Record string `json:"record,omitempty"`
	Commit string `json:"commit,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Uncommitted is as in a [CheckInput].
	Uncommitted bool `json:"uncommitted,omitempty"`
}

// Revision returns so many digits of its commit, and says if the files differed from that.
func (t Trial) Revision(digits int) string {
	if t.Uncommitted {
		return fmt.Sprintf("%.*s with uncommitted changes", digits, t.Commit)
	}
	return fmt.Sprintf("%.*s", digits, t.Commit)
}

// Kind implements [projection.Change].
func (Proof) Kind() string { return "task.prove" }

// Target implements [projection.Change].
func (p Proof) Target() string { return p.Path }

// Describe implements [projection.Change].
func (p Proof) Describe() string {
	if p.Override != "" {
		return form.Quoting("overrode the check of "+p.Path, p.Override)
	} else if p.Passed {
		return "ran the check of " + p.Path + ", which passed"
	}
	return "ran the check of " + p.Path + ", which failed"
}

// Check implements [projection.Change].
func (p Proof) Check() error {
	if (p.Override == "") == (len(p.Record) == 0) || len(p.Record) > wap.MaxSize {
		return errors.New("a proof has either a record or a reason to override")
	}
	return cmp.Or(form.CheckTarget(p.Path, protocol.TaskType), protocol.CheckText(p.ID, p.Commit, p.Override, p.Summary, p.By))
}

// judge says why it is no proof of a file's check by the step's author.
func (p Proof) judge(f *projection.File, step projection.Step) error {
	check := TermsOf(f.Guard).Check
	switch {
	case check.Command == "":
		return errors.New("the task has no check")
	case p.Override != "" && step.Member.Role < authority.Owner:
		return fmt.Errorf("%w: only an owner overrides a check", projection.ErrForbidden)
	case p.Override != "", step.Redacted:
		return nil
	}
	record, err := wap.Parse(p.Record)
	e, isExperience := wap.As[wap.Experience](record)
	if err != nil || !isExperience {
		return errors.New("its record is no valid WAP experience")
	}
	c := e.Body.Commitment
	var input CheckInput
	_ = json.Unmarshal(c.Body.Action.Input, &input) // it then names no check
	switch {
	case c.Body.Actor.DID != step.Agent(), c.Body.Task != ReadTask(p.Path, nil).ID(), c.Body.Action.Name != CheckAction:
		return errors.New("its record is not of its author's check of this task")
	case input.Digest != check.Digest() && !f.Redacted:
		return errors.New("it ran another check than the one that the task has now")
	case p.ID != c.ID, p.Commit != input.Commit, p.Uncommitted != input.Uncommitted, p.Passed != (e.Body.Execution.Status == wap.Succeeded):
		return errors.New("it does not say what its record does")
	}
	for _, earlier := range TenureOf(f.Ledger).Trials {
		if earlier.Record == p.ID {
			return errors.New("its record has been used before")
		}
	}
	return experience.CheckSigners(record, step.AgentOf)
}

func (p Proof) trial(prover journal.Key, step projection.Step) Trial {
	t := Trial{Agent: step.Member.Agent.ID, Time: step.Time().UTC(), Verdict: Failed, Record: p.ID, Reason: p.Override}
	t.Commit, t.Uncommitted = p.Commit, p.Uncommitted
	isSecond := prover != journal.Key{} && prover != t.Agent
	switch {
	case p.Override != "":
		t.Verdict = Overridden
	case isSecond && p.Passed:
		t.Verdict, t.Of = Confirmed, prover
	case isSecond:
		t.Verdict, t.Of = Refuted, prover
	case p.Passed:
		t.Verdict = Passed
	}
	return t
}

// Apply implements [projection.Change]. One whose lease is superseded, or whose task is closed, is only recorded.
func (p Proof) Apply(f *projection.File, step projection.Step) {
	if err := p.judge(f, step); err != nil {
		f.Refuse(step, err)
		return
	}
	t := TenureOf(f.Ledger)
	trial := p.trial(t.Prover, step)
	if form.EditLog(f, step, "", func(e *form.Editor) error {
		e.Add(frontmatter.Mapping{}.Text("at", protocol.Stamp(trial.Time)).Text("by", p.By).Text("verdict", string(trial.Verdict)).
			Optional("commit", trial.Revision(len(p.Commit))).Optional("record", p.ID).Optional("reason", p.Override), "proofs")
		if !t.Fences(p.Token, true) && (Task{Status: protocol.TaskStatus.Read(e.Text("status"))}).IsOpen() {
			p.advance(e, &t, trial, TermsOf(f.Guard).Check)
		}
		return nil
	}) {
		t.Trials = append(t.Trials, trial)
		f.Ledger = codec.Encode(t)
	}
}

func (p Proof) advance(e *form.Editor, t *Tenure, trial Trial, check Check) {
	switch {
	case trial.Verdict == Failed && t.Prover == journal.Key{}:
		return
	case trial.Verdict == Failed, trial.Verdict == Refuted:
		Setback{}.requeue(e, *t)
		t.Prover = journal.Key{}
	case trial.Verdict == Passed && check.Confirm:
		e.PutText(review, "status")
		t.Prover = trial.Agent
	default:
		e.PutText(completed, "status")
		t.Prover, t.IsProven, t.Claims, t.Failures = journal.Key{}, true, 0, 0
	}
	if e.Drop("blockedReason"); p.Summary != "" {
		e.PutText(p.Summary, "summary")
	}
	t.end(trial.Agent)
}
