package reputation

import (
	"slices"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
)

// A profile's ledger has a digest of each signal that was signed. It is kept beside the file, where no save reaches it.
const proofSize = 16

func proofOf(subject string, r Record) []byte {
	sum := blake3.Sum256(codec.Encode(struct {
		Texts []string
		Score float64
	}{[]string{subject, r.Source, r.Dimension, r.Domain, protocol.Instant(r.Timestamp)}, r.Score + 0})) // adding zero drops the sign of -0, as the file does
	return sum[:proofSize]
}

func (s Signal) proof(step projection.Step) []byte {
	return proofOf(s.AgentDID, Record{Source: step.Agent(), Dimension: s.Dimension, Domain: s.Domain, Score: s.Score, Timestamp: protocol.Stamp(step.Time())})
}

// VerifiedBy returns the profile with those signals marked that its file's ledger vouches for. A copy of one is not.
func (p Profile) VerifiedBy(ledger []byte) Profile {
	signed := map[string]int{}
	for proof := range slices.Chunk(ledger, proofSize) {
		signed[string(proof)]++
	}
	p.Signals = slices.Clone(p.Signals)
	for i, r := range p.Signals {
		proof := string(proofOf(p.AgentDID, r))
		p.Signals[i].Verified = signed[proof] > 0
		signed[proof]--
	}
	return p
}

// Unverified counts the signals that are not verified.
func (p Profile) Unverified() (n int) {
	for _, r := range p.Signals {
		if !r.Verified {
			n++
		}
	}
	return n
}
