package journal

import (
	"crypto/ed25519"

	"github.com/oasisprotocol/curve25519-voi/curve"
	voi "github.com/oasisprotocol/curve25519-voi/primitives/ed25519"

	"github.com/awp/awp/internal/keys"
)

// Key is an Ed25519 public key. Its text form is a did:key.
type Key [32]byte

var zip215 = &voi.Options{Verify: voi.VerifyOptionsZIP_215}

// KeyOf returns the public half of private.
func KeyOf(private ed25519.PrivateKey) Key { return Key(private[ed25519.SeedSize:]) }

// String returns the key's did:key.
func (k Key) String() string { return keys.DID(k) }

// MarshalBinary is as [Hash.MarshalBinary].
func (k Key) MarshalBinary() ([]byte, error) { return k[:], nil }

// MarshalText returns the key's did:key.
func (k Key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText parses an Ed25519 did:key.
func (k *Key) UnmarshalText(text []byte) error {
	public, err := keys.ParseDID(string(text))
	if err == nil {
		*k = public
	}
	return err
}

// Verify reports whether k signed message, by the rule that events are verified by.
func (k Key) Verify(message, signature []byte) bool {
	return k.strong() && voi.VerifyWithOptions(k[:], message, signature, zip215)
}

// strong is false for a key of small order, for which ZIP-215 accepts signatures that anyone can make.
func (k Key) strong() bool {
	var point curve.EdwardsPoint
	compressed := curve.CompressedEdwardsY(k)
	_, err := point.SetCompressedY(&compressed)
	return err == nil && !point.IsSmallOrder()
}
