package reputation

import (
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
)

// A Signed signal is one that the journal vouches for. A profile's ledger has each, beside the file, where no save or removal reaches it.
type Signed struct {
	_ struct{} `cbor:",toarray"`
	// Subject is the DID that its source rated.
	Subject, Source, Dimension, Domain, Timestamp string
	Score                                         float64
	// IsWithdrawn is set while an admin has reverted it.
	IsWithdrawn bool
}

func (s Signal) signed(step projection.Step) []byte {
	return codec.Encode(Signed{Subject: s.AgentDID, Source: step.Agent(), Dimension: s.Dimension, Domain: s.Domain, Timestamp: protocol.Stamp(step.Time()), Score: s.Score})
}

// SignedIn returns the signals in a profile's ledger that count.
func SignedIn(ledger []byte) []Signed {
	return slices.DeleteFunc(codec.DecodeAll[Signed](ledger), func(s Signed) bool { return s.IsWithdrawn })
}

func (r Record) about(subject string) Signed {
	return Signed{Subject: subject, Source: r.Source, Dimension: r.Dimension, Domain: r.Domain, Timestamp: protocol.Instant(r.Timestamp), Score: r.Score}
}

// Record returns it as a profile holds it, but for its evidence and its message.
func (s Signed) Record() Record {
	return Record{Source: s.Source, Dimension: s.Dimension, Domain: s.Domain, Score: s.Score, Timestamp: s.Timestamp, Verified: true}
}

// VerifiedBy returns the profile with those signals marked that its file's ledger vouches for. A copy of one is not.
func (p Profile) VerifiedBy(ledger []byte) Profile {
	signed := map[Signed]int{}
	for _, s := range SignedIn(ledger) {
		signed[s]++
	}
	p.Signals = slices.Clone(p.Signals)
	for i, r := range p.Signals {
		s := r.about(p.AgentDID)
		p.Signals[i].Verified = signed[s] > 0
		signed[s]--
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
