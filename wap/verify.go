package wap

import (
	"cmp"
	"errors"
	"fmt"
)

// Signer says whose key signed a commitment or an experience.
type Signer string

// The signers.
const (
	ByActor   Signer = "actor"
	ByMachine Signer = "machine" // another key of the actor's agent
	// ByOtherKey may be such a key, which only that agent's journal can show.
	ByOtherKey Signer = "other"
)

// A Verdict is what [Verify] found of one record.
type Verdict struct {
	Line   int    `json:"line"`
	Type   Type   `json:"type,omitempty"`
	ID     string `json:"id,omitempty"`
	Digest string `json:"digest,omitempty"`
	Signer Signer `json:"signer,omitempty"`
	// Problem is empty if the record is valid.
	Problem string `json:"problem,omitempty"`
}

// Verify checks each record of a file, and that no two commitments share an id. agents, which may be nil,
// gives the agent of each key in a journal, by their DIDs.
func Verify(file []byte, agents map[string]string) []Verdict {
	verdicts, digests := []Verdict{}, map[string]string{}
	for line, data := range split(file) {
		r, err := Parse(data)
		v := Verdict{Line: line, Type: r.Type, ID: r.ID, Digest: r.Integrity.Digest}
		if c, isAttempt := r.Commitment(); isAttempt {
			if v.Signer, err = signerOf(c.Body.Actor.DID, agents, c.Integrity.Signer, r.Integrity.Signer); cmp.Or(digests[c.ID], c.Integrity.Digest) != c.Integrity.Digest {
				err = errors.New("an earlier record has another commitment with the same id")
			}
			digests[c.ID] = cmp.Or(digests[c.ID], c.Integrity.Digest)
		}
		if err != nil {
			v.Problem = err.Error()
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

func signerOf(actor string, agents map[string]string, signers ...string) (Signer, error) {
	found := ByActor
	for _, signer := range signers {
		switch {
		case signer == actor:
		case agents[signer] == actor:
			found = ByMachine
		case agents[actor] != "":
			return ByOtherKey, fmt.Errorf("its signer %s is not a machine of its actor, according to this workspace's journal", signer)
		default:
			return ByOtherKey, nil
		}
	}
	return found, nil
}
