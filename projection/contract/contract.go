// Package contract is the area of delegation contracts: draft, active, completed, evaluated.
package contract

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
	"github.com/awp/awp/projection/reputation"
)

// Summary is a contract as a list has it.
type Summary struct {
	Slug         string `json:"slug"`
	Status       string `json:"status"`
	Delegate     string `json:"delegate"`
	DelegateSlug string `json:"delegateSlug"`
	Created      string `json:"created"`
	Deadline     string `json:"deadline,omitempty"`
}

// Contract is what a file holds.
type Contract struct {
	Summary
	Delegator    string            `json:"delegator"`
	Description  string            `json:"description"`
	OutputFormat string            `json:"outputFormat,omitempty"`
	OutputSlug   string            `json:"outputSlug,omitempty"`
	Criteria     reputation.Scores `json:"criteria"`
	Result       reputation.Scores `json:"result,omitempty"`
}

// Path returns the path of a contract.
func Path(slug string) string { return "contracts/" + slug + ".md" }

// Read returns the contract in a file.
func Read(path string, content []byte) Contract {
	d := form.Parse(content)
	return Contract{
		Summary{
			protocol.SlugOf(path), statusOf(d), d.Text("delegate"), d.Text("delegateSlug"),
			protocol.ReadDate(d.Text("created")), protocol.ReadDate(d.Text("deadline")),
		},
		d.Text("delegator"), d.Text("task", "description"), d.Text("task", "outputFormat"), d.Text("task", "outputSlug"),
		scoresAt(d, "criteria"), scoresAt(d, "result"),
	}
}

func statusOf(d *frontmatter.Document) string {
	return protocol.ContractStatus.Read(cmp.Or(d.Text("status"), "active"))
}

func scoresAt(d *frontmatter.Document, key string) reputation.Scores {
	return form.Scores[reputation.Score](d.At("evaluation", key))
}

var defaultCriteria = reputation.Scores{
	{Name: "completeness", Value: 0.3}, {Name: "accuracy", Value: 0.4}, {Name: "clarity", Value: 0.2}, {Name: "timeliness", Value: 0.1},
}

// New returns the creation of a contract. Without criteria it has the protocol's four.
// If a weight is above 1, which a file cannot hold, each becomes its share of the total.
func New(c Contract, now time.Time) (projection.Creation, error) {
	criteria := slices.Clone(c.Criteria)
	if len(criteria) == 0 {
		criteria = defaultCriteria
	}
	total, err := totalOf(criteria)
	if err == nil && slices.ContainsFunc(criteria, func(s reputation.Score) bool { return s.Value > 1 }) {
		for i := range criteria {
			criteria[i].Value /= total
		}
	}
	task := frontmatter.Mapping{}.Text("description", c.Description).Optional("outputFormat", c.OutputFormat).Optional("outputSlug", c.OutputSlug)
	fields := protocol.Header(protocol.ContractType).Text("id", "contract:"+c.Slug).Text("status", c.Status).
		Text("delegator", c.Delegator).Text("delegate", c.Delegate).Text("delegateSlug", c.DelegateSlug).
		Text("created", protocol.Stamp(now)).Optional("deadline", c.Deadline).With("task", task).
		With("evaluation", frontmatter.Mapping{}.With("criteria", form.Numbers(criteria)).With("result", frontmatter.Literal("null")))
	return projection.Creation{Path: Path(c.Slug), Content: frontmatter.New(fields, protocol.Heading("Contract: "+c.Slug)+"\n"+c.Description+"\n")}, cmp.Or(
		protocol.CheckSlug("contract", c.Slug), protocol.CheckSlug("delegate", c.DelegateSlug), protocol.ContractStatus.Check(c.Status),
		protocol.Require("the delegate's DID", c.Delegate), protocol.Require("a description", c.Description), protocol.CheckStamp(c.Deadline),
		protocol.CheckText(c.Delegator, c.Delegate, c.Description, c.OutputFormat, c.OutputSlug), err, criteria.Check(),
	)
}

func totalOf(criteria reputation.Scores) (total float64, err error) {
	for _, c := range criteria {
		if total += c.Value; !(c.Value >= 0) || math.IsInf(total, 0) {
			return 0, fmt.Errorf("the weight of %s is %v; give a number from 0 up", c.Name, c.Value)
		}
	}
	if total == 0 {
		return 0, errors.New("the contract has no criterion with a weight; give it one under evaluation.criteria")
	}
	return total, nil
}

// Weigh returns the weighted mean of a score for each criterion, and those scores in the criteria's order.
func (c Contract) Weigh(given reputation.Scores) (weighted float64, scores reputation.Scores, err error) {
	total, err := totalOf(c.Criteria)
	if err = cmp.Or(err, given.Check()); err != nil {
		return 0, nil, err
	}
	for _, criterion := range c.Criteria {
		score, found := given.Get(criterion.Name)
		if !found {
			return 0, nil, fmt.Errorf("the criterion %s has no score; give each one a number from 0 to 1", criterion.Name)
		}
		weighted += float64(criterion.Value * score)
		scores = append(scores, reputation.Score{Name: criterion.Name, Value: score})
	}
	if math.Abs(total-1) > 1e-9 { // dividing by a total that is only rounded would move the last digit
		weighted /= total
	}
	return protocol.Round(weighted, 1000), scores, nil
}
