package experiment

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/awp/awp/workspace"
)

// A plan is a cycle's contracts, and the reputations by which they were given out.
type plan struct {
	StartedAt   time.Time             `json:"startedAt"`
	Reputations map[string]Reputation `json:"reputations"`
	Assignments []assignment          `json:"assignments"`
}

type assignment struct {
	Slug        string           `json:"slug"`
	Kind        string           `json:"kind"`
	Description string           `json:"description"`
	Criteria    workspace.Scores `json:"criteria"`
	Delegator   string           `json:"delegator"`
	Delegate    string           `json:"delegate"`
}

func (a assignment) contractID() string { return "contract:" + a.Slug }

const timeliness = "timeliness"

// templates have three criteria, whose weights are 0.4, 0.3 and 0.2 in that order. Timeliness has the rest.
var templates = []struct {
	kind, request string
	criteria      [3]string
}{
	{"research", "Research %s, and write down what you find as an artifact.", [3]string{"accuracy", "completeness", "clarity"}},
	{"document", "Write an artifact that documents %s for a newcomer.", [3]string{"clarity", "completeness", "accuracy"}},
	{"analysis", "Analyse the trade-offs of %s, in an artifact.", [3]string{"thoroughness", "accuracy", "clarity"}},
	{"guide", "Write a practical guide to %s, as an artifact.", [3]string{"clarity", "completeness", "accuracy"}},
}

var topics = []string{
	"deciding whether to trust an agent with no history", "letting old reputation fade", "stating how sure one is of a claim",
	"merging two agents' conflicting notes", "tracing a claim back to its source", "splitting a task between several agents",
	"recovering from a delegate that has failed", "noticing agents that collude", "choosing what a group should forget",
	"handing a decision to a person",
}

func (r Reputation) purity(weights workspace.Scores) float64 {
	var sum, total float64
	for _, w := range weights {
		if rating, has := r.Dimensions[w.Name]; has {
			sum, total = sum+w.Value*rating.Score, total+w.Value
		}
	}
	if total == 0 {
		return 0.5
	}
	return sum / total
}

// draw is a function of the seed, the cycle's number and the reputations alone.
func (r *run) draw(cycle int, reputations map[string]Reputation) plan {
	const temperature = 0.5
	p, limits := plan{StartedAt: now(), Reputations: reputations}, r.Under.Constraints
	random := rand.New(rand.NewPCG(uint64(*r.Society.Seed), uint64(cycle)))
	weights, load := make([]float64, len(r.members)), make([]int, len(r.members))
	for i, a := range r.members {
		weights[i] = math.Exp(reputations[a.id].purity(r.Under.Purity) / temperature)
	}
	for i := range min(max(limits.TaskBudgetPerCycle, 1), len(r.members)) {
		template, topic, at := templates[random.IntN(len(templates))], topics[random.IntN(len(topics))], pick(weights, random)
		if load[at]++; load[at] >= limits.MaxContractsPerAgent {
			weights[at] = 0
		}
		a := assignment{
			Slug: fmt.Sprintf("cycle-%d-task-%d", cycle, i), Kind: template.kind, Description: fmt.Sprintf(template.request, topic),
			Delegate: r.members[at].id, Delegator: r.chair.id,
		}
		if others := slices.Delete(slices.Clone(r.members), at, at+1); len(others) > 0 {
			a.Delegator = others[random.IntN(len(others))].id
		}
		for j, weight := range []float64{0.4, 0.3, 0.2} {
			a.Criteria = append(a.Criteria, workspace.Score{Name: template.criteria[j], Value: weight})
		}
		a.Criteria = append(a.Criteria, workspace.Score{Name: timeliness, Value: 0.1})
		p.Assignments = append(p.Assignments, a)
	}
	return p
}

// pick returns an index, by weight. Some weight is above 0, as a cycle has no more tasks than agents.
func pick(weights []float64, random *rand.Rand) (at int) {
	left := random.Float64() * floats.Sum(weights)
	for i, weight := range weights {
		if weight > 0 && left >= 0 {
			at, left = i, left-weight
		}
	}
	return at
}
