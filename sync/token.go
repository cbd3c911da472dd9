package sync

import (
	"crypto/ed25519"
	"errors"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

const tokenPrefix = "awp-invite-"

// Token is the secret half of an invitation, with the way to its hub.
type Token struct {
	Journal journal.Hash           `cbor:"1,keyasint"`
	Hub     Address                `cbor:"2,keyasint"`
	Seed    [ed25519.SeedSize]byte `cbor:"3,keyasint"`
	// Self is set if the holder becomes a further machine of the inviter's agent.
	Self bool `cbor:"4,keyasint,omitempty"`
}

// Key returns the invitation's key.
func (t Token) Key() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(t.Seed[:]) }

// Text returns the token as one word that needs no quoting.
func (t Token) Text() string { return codec.Word(tokenPrefix, t) }

// ParseToken reads [Token.Text], which a terminal or a mail may have wrapped.
func ParseToken(text string) (Token, error) {
	encoded, isToken := strings.CutPrefix(strings.Join(strings.Fields(text), ""), tokenPrefix)
	if !isToken {
		return Token{}, errors.New("that is not an invitation; an invitation starts with " + tokenPrefix + ", and awp invite prints it")
	}
	if t, err := codec.ParseWord[Token](encoded); err == nil && len(t.Hub.URLs) <= maxURLs {
		return t, nil
	}
	return Token{}, errors.New("the invitation is cut short or mistyped; copy all of it again")
}
