package keys

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/mr-tron/base58"
)

const (
	didPrefix         = "did:key:z"
	ed25519Multicodec = "\xed\x01"
)

// DID returns the did:key of an Ed25519 public key.
func DID(public [32]byte) string {
	return didPrefix + base58.Encode(append([]byte(ed25519Multicodec), public[:]...))
}

// ParseDID reads [DID].
func ParseDID(did string) (public [32]byte, err error) {
	const longest = 64 // decoding is quadratic
	encoded, isDID := strings.CutPrefix(did, didPrefix)
	decoded, _ := base58.Decode(encoded[:min(len(encoded), longest)])
	raw, isEd25519 := bytes.CutPrefix(decoded, []byte(ed25519Multicodec))
	if !isDID || !isEd25519 || len(raw) != len(public) {
		return public, fmt.Errorf("%.100q is not an Ed25519 did:key", did)
	}
	return [32]byte(raw), nil
}

// Short returns the start of a key's did:key, after what all have in common.
func Short(public [32]byte) string { return strings.TrimPrefix(DID(public), "did:key:z6Mk")[:10] }
