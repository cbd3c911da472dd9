package dashboard

import (
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/contract"
)

// An agreement is a contract, with the version of its file.
type agreement struct {
	contract.Contract
	Version string
}

// Weighted returns a contract's score, or nil if it has none.
func (*visit) Weighted(c *agreement) *float64 {
	if weighted, _, err := c.Weigh(c.Result); err == nil && len(c.Result) > 0 {
		return &weighted
	}
	return nil
}

func contractList(v *visit) (view, error) {
	tabs, chosen := tabbed(v, "status", v.contracts.sorted, v.contractsByStatus, protocol.ContractStatus.Values)
	return view{template: "contracts", Data: struct {
		Tabs      []tab
		Contracts paged[*agreement]
	}{tabs, pageOf(v, "page", chosen, 25)}}, nil
}

type criterion struct {
	Name   string
	Weight float64
	Score  *float64
}

func contractPage(v *visit) (view, error) {
	c := v.contracts.byKey[v.r.PathValue("slug")]
	if c == nil {
		return view{}, notFound("such contract")
	}
	var criteria []criterion
	for _, weight := range c.Criteria {
		one := criterion{Name: weight.Name, Weight: weight.Value}
		if score, has := c.Result.Get(weight.Name); has {
			one.Score = &score
		}
		criteria = append(criteria, one)
	}
	isJudge := c.Delegator == v.Me().DID.String() || v.Me().Role >= authority.Admin
	return view{template: "contract", Title: c.Slug, Data: struct {
		Contract    *agreement
		Criteria    []criterion
		CanEvaluate bool
	}{c, criteria, v.CanAct() && isJudge && c.Status != "evaluated" && c.Status != "draft"}}, nil
}
