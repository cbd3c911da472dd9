package profiles

import (
	"github.com/awp/awp/projection/listing"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/replica"
)

// ProofCounts say how an agent's runs of checks have gone.
type ProofCounts struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	// Confirmed and Refuted count those of its proofs that a second agent has run again.
	Confirmed int `json:"confirmed"`
	Refuted   int `json:"refuted"`
}

func proofCountsOf(tx *replica.Txn, did string) (counts ProofCounts, err error) {
	byVerdict := map[project.Verdict]*int{
		project.Passed: &counts.Passed, project.Failed: &counts.Failed, project.Confirmed: &counts.Confirmed, project.Refuted: &counts.Refuted,
	}
	err = collection.Each(tx, project.Trials, listing.AnyPath, func(_ string, trials []project.Trial) {
		for _, t := range trials {
			if t.Verdict == project.Confirmed || t.Verdict == project.Refuted {
				t.Agent = t.Of
			}
			if count := byVerdict[t.Verdict]; count != nil && t.Agent.String() == did {
				*count++
			}
		}
	})
	return counts, err
}
