package contract

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
	"github.com/awp/awp/projection/reputation"
)

const evaluated = "evaluated"

// Advance makes a contract active or completed. One that is further on stays so, which is how concurrent steps merge.
type Advance struct {
	Path   string `cbor:"1,keyasint"`
	Status string `cbor:"2,keyasint"`
}

// Kind implements [projection.Change].
func (Advance) Kind() string { return "contract.advance" }

// Target implements [projection.Change].
func (a Advance) Target() string { return a.Path }

// Describe implements [projection.Change].
func (a Advance) Describe() string { return "marked " + a.Path + " " + a.Status }

// Check implements [projection.Change].
func (a Advance) Check() error {
	if a.Status != "active" && a.Status != "completed" {
		return fmt.Errorf("a contract is marked active or completed, not %.40q", a.Status)
	}
	return form.CheckTarget(a.Path, protocol.ContractType)
}

// Follows reports whether the step would move on a contract with this status.
func (a Advance) Follows(status string) bool {
	return slices.Index(protocol.ContractStatus.Values, a.Status) > slices.Index(protocol.ContractStatus.Values, status)
}

// Apply implements [projection.Change].
func (a Advance) Apply(f *projection.File, step projection.Step) {
	form.Edit(f, step, func(e *form.Editor) error {
		if a.Follows(statusOf(e.Document)) {
			e.PutText(a.Status, "status")
		}
		return nil
	})
}

// Evaluation scores a contract. The event's other parts are the signals that follow from it.
type Evaluation struct {
	Path   string            `cbor:"1,keyasint"`
	Scores reputation.Scores `cbor:"2,keyasint"`
}

// Kind implements [projection.Change].
func (Evaluation) Kind() string { return "contract.evaluate" }

// Target implements [projection.Change].
func (v Evaluation) Target() string { return v.Path }

// Describe implements [projection.Change].
func (v Evaluation) Describe() string { return "evaluated " + v.Path }

// Check implements [projection.Change].
func (v Evaluation) Check() error {
	return cmp.Or(form.CheckTarget(v.Path, protocol.ContractType), v.Scores.Check())
}

var errNotDelegator = fmt.Errorf("%w: only its delegator or an admin evaluates a contract", projection.ErrForbidden)

// Apply implements [projection.Change].
func (v Evaluation) Apply(f *projection.File, step projection.Step) {
	form.Edit(f, step, func(e *form.Editor) error {
		if !mayEvaluate(step.Member, e.Document) {
			return errNotDelegator
		}
		e.Overwrite(statusOf(e.Document) == evaluated, func() { e.Put(form.Numbers(v.Scores), "evaluation", "result") })
		e.PutText(evaluated, "status")
		return nil
	})
}

func mayEvaluate(m *authority.Member, contract *frontmatter.Document) bool {
	delegator := contract.Text("delegator")
	return m.Role >= authority.Admin || delegator == m.Agent.ID.String() || delegator == m.Key.String()
}

// forbids keeps a hand edit from doing what an [Evaluation] by its author could not.
func forbids(r projection.Revision) error {
	if filing.TypeOf(r.Path) != protocol.ContractType || r.Separate {
		return nil
	}
	before, after := form.Parse(r.Before), form.Parse(r.After)
	switch {
	case mayEvaluate(r.Member, before):
	case before.Text("delegator") != after.Text("delegator"):
		return form.Fault(after, errors.New("only its delegator or an admin hands a contract over"), "delegator")
	case (statusOf(before) == evaluated) != (statusOf(after) == evaluated):
		return form.Fault(after, errNotDelegator, "status")
	case !slices.Equal(scoresAt(before, "criteria"), scoresAt(after, "criteria")), !slices.Equal(scoresAt(before, "result"), scoresAt(after, "result")):
		return form.Fault(after, errNotDelegator, "evaluation")
	}
	return nil
}

// Signal returns what a weighted score says of the delegate's reliability.
func (c Contract) Signal(weighted float64) reputation.Signal {
	return reputation.Signal{
		Path: reputation.Path(c.DelegateSlug), AgentDID: c.Delegate, AgentName: protocol.TitleOf(c.DelegateSlug),
		Dimension: "reliability", Score: weighted, Evidence: "contract:" + c.Slug, Message: "Contract evaluation: " + c.Description,
	}
}
