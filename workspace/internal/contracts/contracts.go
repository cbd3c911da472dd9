// Package contracts has the operations on delegated work.
package contracts

import (
	"cmp"
	"errors"
	"slices"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/contract"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace/internal/artifacts"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/profiles"
	"github.com/awp/awp/workspace/internal/replica"
)

// BySlug finds contracts.
var BySlug = collection.New("contract", "awp contract list", contract.Path, contract.Read)

// ContractRequest is the request of [Workspace.CreateContract].
type ContractRequest struct {
	Slug         string            `json:"slug"`
	Delegate     string            `json:"delegate" jsonschema:"who does the work: a DID, or a member's name" flag:"NAME required"`
	DelegateSlug string            `json:"delegateSlug,omitempty" jsonschema:"the slug of the delegate's reputation profile; needed unless the delegate has a profile or is a member"`
	Description  string            `json:"description" flag:"TEXT required" help:"a description of the work"`
	Delegator    string            `json:"delegator,omitempty" jsonschema:"who evaluates the work: a DID, or a member's name; by default you" flag:"NAME"`
	Deadline     string            `json:"deadline,omitempty" jsonschema:"a date or a time" flag:"DATE"`
	OutputFormat string            `json:"outputFormat,omitempty" help:"the format to deliver"`
	OutputSlug   string            `json:"outputSlug,omitempty" jsonschema:"the artifact to deliver"`
	Criteria     reputation.Scores `json:"criteria,omitempty" jsonschema:"weights by name; by default completeness, accuracy, clarity and timeliness" help:"the criteria and their weights (default: completeness:0.3,accuracy:0.4,clarity:0.2,timeliness:0.1)"`
	Draft        bool              `json:"draft,omitempty" jsonschema:"start as a draft, not active"`
}

// ContractResult is its result, and that of [Workspace.AdvanceContract].
type ContractResult struct {
	replica.Receipt
	contract.Contract
}

func contractResult(_ *replica.Txn, made replica.Applied) (ContractResult, error) {
	return ContractResult{made.Receipt, BySlug.Parse(made.File)}, nil
}

// CreateContractOp delegates some work. It fails with [CodeExists] if the slug is taken.
var CreateContractOp = replica.Mutation("contract.create", createContract, contractResult).
	Command("contract create SLUG", "Create a contract", `api --delegate builder --description "Build the API"`,
		`survey --delegate did:key:z123 --delegate-slug research-bot --description "Survey the field" --criteria depth:0.7,speed:0.3`).
	Tool("contract_create", "Delegate work by a contract, with the criteria that it will be judged by.")

func createContract(tx *replica.Txn, req ContractRequest) (replica.Changes, error) {
	err := errors.Join(input.Tidy(&req.Delegate, tx.DIDOf), input.Tidy(&req.Delegator, tx.DIDOf))
	if err != nil {
		return nil, err
	}
	if req.DelegateSlug == "" {
		if req.DelegateSlug, err = delegateSlug(tx, req.Delegate); err != nil {
			return nil, err
		}
	}
	deadline, err := protocol.NormaliseDate(req.Deadline)
	if err != nil {
		return nil, op.Invalid(err)
	}
	c := contract.Contract{
		Summary: contract.Summary{
			Slug: req.Slug, Status: "active", Delegate: req.Delegate, DelegateSlug: req.DelegateSlug, Deadline: deadline,
		},
		Delegator: cmp.Or(req.Delegator, tx.DID()), Description: req.Description,
		OutputFormat: req.OutputFormat, OutputSlug: req.OutputSlug, Criteria: req.Criteria,
	}
	if req.Draft {
		c.Status = "draft"
	}
	creation, fault := contract.New(c, tx.Now)
	return BySlug.Create(tx, creation, fault)
}

func delegateSlug(tx *replica.Txn, did string) (string, error) {
	known, err := profiles.Rated(tx)
	if err == nil && replica.NameIn(tx.Roster, did) == "" && !slices.ContainsFunc(known, func(p reputation.Profile) bool {
		return p.AgentDID == did
	}) {
		err = op.Failf(op.CodeNotFound,
			"%.100q is not a member, and has no reputation profile; give a name from awp members, or a DID with --delegate-slug", did)
	}
	return profiles.SlugFor(tx, did, known), err
}

// AdvanceRequest is the request of [Workspace.AdvanceContract].
type AdvanceRequest struct {
	Slug   string `json:"slug"`
	Status string `json:"status" jsonschema:"active or completed" flag:"-"`
}

// AdvanceContractOp makes a draft active, or marks the work as completed.
var AdvanceContractOp = replica.Mutation("contract.advance",
	func(tx *replica.Txn, req AdvanceRequest) (replica.Changes, error) {
		entry, err := BySlug.GetToChange(tx, req.Slug)
		if err != nil {
			return nil, err
		}
		step := contract.Advance{Path: entry.ID.Path, Status: protocol.ContractStatus.Read(req.Status)}
		status := BySlug.Parse(entry).Status
		switch err := step.Check(); {
		case err != nil:
			return nil, op.Invalid(err)
		case status == step.Status:
			return replica.Changes{replica.Unchanged{Change: step}}, nil
		case !step.Follows(status):
			return nil, op.Invalidf("the contract %s is already %s, and a contract cannot return to an earlier status", req.Slug, status)
		}
		return replica.Changes{step}, nil
	}, contractResult).
	Command("contract activate SLUG", "Make a draft active", "survey").
	With(AdvanceRequest{Status: "active"}).
	Command("contract complete SLUG", "Mark the work as done, and ready to evaluate", "survey").
	With(AdvanceRequest{Status: "completed"}).
	Tool("contract_update", "Activate a draft contract, or mark its work as completed.")

// EvaluateRequest is the request of [Workspace.EvaluateContract].
type EvaluateRequest struct {
	Slug          string            `json:"slug"`
	Scores        reputation.Scores `json:"scores" jsonschema:"from 0 to 1, for each criterion" flag:"--score"`
	DomainSignals bool              `json:"domainSignals,omitempty" jsonschema:"also rate competence in each tag of the output artifact"`
}

// EvaluateResult is its result.
type EvaluateResult struct {
	ContractResult
	WeightedScore float64 `json:"weightedScore"`
	// Profile is the path of the one that has the signals.
	Profile string `json:"profile"`
}

// EvaluateContractOp scores a contract and, in the same event, the delegate's reliability.
// Only its delegator or an admin may.
var EvaluateContractOp = replica.Mutation("contract.evaluate", evaluate,
	func(_ *replica.Txn, made replica.Applied) (EvaluateResult, error) {
		signal, _ := made.Changes[len(made.Changes)-1].(reputation.Signal)
		return EvaluateResult{ContractResult{made.Receipt, BySlug.Parse(made.File)}, signal.Score, signal.Path}, nil
	}).
	Command("contract evaluate SLUG", "Score the work, which also rates the delegate's reliability",
		"survey --score depth:0.9,speed:0.6", "q3-research --completeness 0.9 --accuracy 0.85 --clarity 0.8 --timeliness 1").
	Tool("contract_evaluate", "Score a contract that you delegated. That also rates the delegate's reliability.")

func evaluate(tx *replica.Txn, req EvaluateRequest) (replica.Changes, error) {
	entry, err := BySlug.GetToChange(tx, req.Slug)
	if err != nil {
		return nil, err
	}
	c := BySlug.Parse(entry)
	if c.Status == "evaluated" {
		return nil, op.Invalidf("the contract %s is already evaluated; to add another rating, run awp reputation signal",
			c.Slug)
	}
	weighted, scores, err := c.Weigh(req.Scores)
	if err != nil {
		return nil, op.Invalid(err)
	}
	for _, given := range req.Scores {
		if _, counts := scores.Get(given.Name); !counts {
			tx.Warn("%s is not one of the contract's criteria, so its score is not used", given.Name)
		}
	}
	signal, err := profiles.AddressSignal(tx, c.DelegateSlug, c.Signal(weighted))
	parts := replica.Changes{contract.Evaluation{Path: entry.ID.Path, Scores: scores}, signal}
	if err != nil || !req.DomainSignals {
		return parts, err
	}
	if c.OutputSlug == "" {
		return nil, op.Invalidf("domain signals come from the tags of the output artifact, and the contract %s names no output artifact",
			c.Slug)
	}
	output, err := artifacts.BySlug.Get(tx, c.OutputSlug)
	for _, tag := range input.Distinct(artifacts.BySlug.Parse(output).Tags) {
		signal.Dimension, signal.Domain = reputation.DomainDimension, tag
		parts = append(parts, signal)
	}
	return parts, err
}

// ContractsResult is the result of [Workspace.Contracts].
type ContractsResult struct {
	Contracts []contract.Summary `json:"contracts"`
}

// ContractsOp lists the contracts.
var ContractsOp = replica.Query("contract.list",
	func(tx *replica.Txn, req input.ListRequest) (result ContractsResult, err error) {
		all, err := collection.All(tx, contract.Summaries)
		if err != nil {
			return result, err
		}
		result.Contracts, err = input.Having(all, protocol.ContractStatus, req.Status, func(c contract.Summary) string {
			return c.Status
		})
		return result, err
	}).
	Command("contract list", "List the contracts", "--status active").
	Choice("status", protocol.ContractStatus).
	Tool("contract_list", "List the contracts.", "contracts")

// ContractView is the result of [Workspace.Contract].
type ContractView struct {
	collection.Document
	contract.Contract
}

// ContractOp returns a contract.
var ContractOp = replica.Query("contract.show", func(tx *replica.Txn, req input.SlugRequest) (ContractView, error) {
	entry, err := BySlug.Get(tx, req.Slug)
	return ContractView{collection.DocumentOf(entry), BySlug.Parse(entry)}, err
}).
	Command("contract show SLUG", "Print a contract", "survey").
	Tool("contract_show", "Read a contract, with its criteria.")
