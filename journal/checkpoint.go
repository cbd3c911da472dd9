package journal

import (
	"crypto/ed25519"

	"github.com/awp/awp/internal/codec"
)

// A Checkpoint is a member's statement of a journal's heads. Their hashes cover all that came before,
// so a journal that has them has lost or replaced none of that.
type Checkpoint struct {
	_       struct{} `cbor:",toarray"`
	Journal Hash     `json:"journal"`
	Heads   []Hash   `json:"heads"`
	Events  uint64   `json:"events"`
	// Time is the signer's, in Unix ms.
	Time      uint64 `json:"time"`
	Signer    Key    `json:"signer"`
	Signature []byte `json:"signature"`
	// Incomplete are the events that it covers, and whose parts the signer never had, in the order of their hashes.
	// The signature covers them. A bundle does not list them, as its events show which they are.
	Incomplete []Hash `json:"incomplete,omitempty" cbor:"-"`
}

// Checkpoint returns, unsigned, the store's present one, and the end of the log that it covers.
func (s *Store) Checkpoint() (c Checkpoint, end uint64) {
	g := s.durable.Load()
	c = Checkpoint{Journal: g.Journal, Heads: hashesOf(g.Heads), Time: uint64(s.now().UnixMilli())}
	for _, length := range g.Chains {
		c.Events += length
	}
	return c, g.Length
}

func (c Checkpoint) signedBytes() []byte {
	c.Signature = nil
	signed := append([]byte("awp checkpoint 1\n"), codec.Encode(c)...)
	for _, h := range c.Incomplete {
		signed = append(signed, h[:]...)
	}
	return signed
}

// SignedBy returns the checkpoint as a member's.
func (c Checkpoint) SignedBy(member ed25519.PrivateKey) Checkpoint {
	c.Signer = KeyOf(member)
	c.Signature = ed25519.Sign(member, c.signedBytes())
	return c
}

// Verify reports whether Signer signed it.
func (c Checkpoint) Verify() bool { return c.Signer.Verify(c.signedBytes(), c.Signature) }
