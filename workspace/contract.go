package workspace

import (
	"cmp"
	"context"
	"slices"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/contract"
	"github.com/awp/awp/projection/reputation"
)

var contracts = shelf[contract.Contract]{"contract", "awp contract list", contract.Path, contract.Read}

// ContractRequest is the request of [Workspace.CreateContract].
type ContractRequest struct {
	Slug         string            `json:"slug"`
	Delegate     string            `json:"delegate" jsonschema:"who does the work: a DID, or a member's name"`
	DelegateSlug string            `json:"delegateSlug,omitempty" jsonschema:"the slug of their reputation profile; needed unless they are a member"`
	Description  string            `json:"description"`
	Delegator    string            `json:"delegator,omitempty" jsonschema:"who evaluates it, named in the same way; by default you"`
	Deadline     string            `json:"deadline,omitempty" jsonschema:"a date or a time"`
	OutputFormat string            `json:"outputFormat,omitempty"`
	OutputSlug   string            `json:"outputSlug,omitempty" jsonschema:"the artifact to deliver"`
	Criteria     reputation.Scores `json:"criteria,omitempty" jsonschema:"weights by name; by default completeness, accuracy, clarity and timeliness"`
	Draft        bool              `json:"draft,omitempty" jsonschema:"start as a draft, not active"`
}

// ContractResult is its result, and that of [Workspace.AdvanceContract].
type ContractResult struct {
	Receipt
	contract.Contract
}

func contractResult(_ *desk, made done) (ContractResult, error) {
	return ContractResult{made.Receipt, contracts.of(made.file)}, nil
}

var createContractOperation = mutation("contract.create", (*desk).createContract, contractResult)

// CreateContract delegates some work. It fails with [CodeExists] if the slug is taken.
func (w *Workspace) CreateContract(ctx context.Context, req ContractRequest) (ContractResult, error) {
	return createContractOperation.call(ctx, w, req)
}

func (d *desk) createContract(req ContractRequest) (changes, error) {
	err := cmp.Or(tidy(&req.Delegate, d.didOf), tidy(&req.Delegator, d.didOf))
	if req.DelegateSlug == "" && err == nil {
		req.DelegateSlug, err = d.delegateSlug(req.Delegate)
	}
	if err != nil {
		return nil, err
	}
	deadline, badDate := protocol.NormaliseDate(req.Deadline)
	c := contract.Contract{
		Summary:   contract.Summary{Slug: req.Slug, Status: "active", Delegate: req.Delegate, DelegateSlug: req.DelegateSlug, Deadline: deadline},
		Delegator: cmp.Or(req.Delegator, d.did()), Description: req.Description,
		OutputFormat: req.OutputFormat, OutputSlug: req.OutputSlug, Criteria: req.Criteria,
	}
	if req.Draft {
		c.Status = "draft"
	}
	creation, fault := contract.New(c, d.now)
	return contracts.create(d, creation, cmp.Or(badDate, fault))
}

func (d *desk) delegateSlug(did string) (string, error) {
	known, err := d.ratedProfiles()
	if err == nil && nameIn(d.roster, did) == "" && !slices.ContainsFunc(known, func(p reputation.Profile) bool { return p.AgentDID == did }) {
		err = failf(CodeNotFound, "%.100q is no member, and has no profile; give a name from awp members, or a DID with --delegate-slug", did)
	}
	return d.profileSlug(did, known), err
}

// AdvanceRequest is the request of [Workspace.AdvanceContract].
type AdvanceRequest struct {
	Slug   string `json:"slug"`
	Status string `json:"status" jsonschema:"active or completed"`
}

var advanceContractOperation = mutation("contract.advance", func(d *desk, req AdvanceRequest) (changes, error) {
	entry, err := contracts.take(d, req.Slug)
	step, status := contract.Advance{Path: entry.ID.Path, Status: protocol.ContractStatus.Read(req.Status)}, contracts.of(entry).Status
	switch err = cmp.Or(err, invalid(step.Check())); {
	case err != nil:
		return nil, err
	case status == step.Status:
		return changes{unchanged{step}}, nil
	case !step.Follows(status):
		return nil, failf(CodeInvalid, "the contract %s is already %s, and a contract does not go back", req.Slug, status)
	}
	return changes{step}, nil
}, contractResult)

// AdvanceContract makes a draft active, or marks the work as completed.
func (w *Workspace) AdvanceContract(ctx context.Context, req AdvanceRequest) (ContractResult, error) {
	return advanceContractOperation.call(ctx, w, req)
}

// EvaluateRequest is the request of [Workspace.EvaluateContract].
type EvaluateRequest struct {
	Slug          string            `json:"slug"`
	Scores        reputation.Scores `json:"scores" jsonschema:"from 0 to 1, for each criterion"`
	DomainSignals bool              `json:"domainSignals,omitempty" jsonschema:"also rate competence in each tag of the output artifact"`
}

// EvaluateResult is its result.
type EvaluateResult struct {
	ContractResult
	WeightedScore float64 `json:"weightedScore"`
	// Profile is the path of the one that has the signals.
	Profile string `json:"profile"`
}

var evaluateOperation = mutation("contract.evaluate", (*desk).evaluate, func(_ *desk, made done) (EvaluateResult, error) {
	signal, _ := made.changes[len(made.changes)-1].(reputation.Signal)
	return EvaluateResult{ContractResult{made.Receipt, contracts.of(made.file)}, signal.Score, signal.Path}, nil
})

// EvaluateContract scores a contract and, in the same event, the delegate's reliability.
// Only its delegator or an admin may.
func (w *Workspace) EvaluateContract(ctx context.Context, req EvaluateRequest) (EvaluateResult, error) {
	return evaluateOperation.call(ctx, w, req)
}

func (d *desk) evaluate(req EvaluateRequest) (changes, error) {
	entry, err := contracts.take(d, req.Slug)
	if err != nil {
		return nil, err
	}
	c := contracts.of(entry)
	if c.Status == "evaluated" {
		return nil, failf(CodeInvalid, "the contract %s is already evaluated; awp reputation signal adds a further judgement", c.Slug)
	}
	weighted, scores, err := c.Weigh(req.Scores)
	if err != nil {
		return nil, invalid(err)
	}
	for _, given := range req.Scores {
		if _, counts := scores.Get(given.Name); !counts {
			d.warn("%s is not one of the contract's criteria, so its score is not used", given.Name)
		}
	}
	signal, err := d.address(c.DelegateSlug, c.Signal(weighted))
	parts := changes{contract.Evaluation{Path: entry.ID.Path, Scores: scores}, signal}
	if err != nil || !req.DomainSignals {
		return parts, err
	}
	if c.OutputSlug == "" {
		return nil, failf(CodeInvalid, "domain signals come from the tags of the output artifact, and the contract %s names none", c.Slug)
	}
	output, err := artifacts.get(d, c.OutputSlug)
	for _, tag := range distinct(artifacts.of(output).Tags) {
		signal.Dimension, signal.Domain = reputation.DomainDimension, tag
		parts = append(parts, signal)
	}
	return parts, err
}

// ContractsResult is the result of [Workspace.Contracts].
type ContractsResult struct {
	Contracts []contract.Summary `json:"contracts"`
}

var contractsOperation = query("contract.list", func(d *desk, req ListRequest) (result ContractsResult, err error) {
	all, err := list(d, contract.Summaries)
	var fault error
	result.Contracts, fault = having(all, protocol.ContractStatus, req.Status, func(c contract.Summary) string { return c.Status })
	return result, cmp.Or(err, fault)
})

// Contracts lists the contracts.
func (w *Workspace) Contracts(ctx context.Context, req ListRequest) (ContractsResult, error) {
	return contractsOperation.call(ctx, w, req)
}

// ContractView is the result of [Workspace.Contract].
type ContractView struct {
	Document
	contract.Contract
}

var contractOperation = query("contract.show", func(d *desk, req SlugRequest) (ContractView, error) {
	entry, err := contracts.get(d, req.Slug)
	return ContractView{documentOf(entry), contracts.of(entry)}, err
})

// Contract returns a contract.
func (w *Workspace) Contract(ctx context.Context, req SlugRequest) (ContractView, error) {
	return contractOperation.call(ctx, w, req)
}
