// Package lease has the rules by which an arbiter gives a named thing to one member at a time.
// They are pure: the arbiter supplies the time, and the agreement on which request comes first.
//
// An arbiter signs what it grants, and the holder journals that. So every replica can check a lease,
// and no member can make up a token that would fence the others out.
package lease

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

// The limits on a lease's lifetime.
const (
	DefaultTTL = 30 * time.Minute
	MaxTTL     = 7 * 24 * time.Hour
)

// Token fences a lease: a later lease on the same thing has a higher one. Its text is EPOCH.SEQUENCE.
type Token struct {
	Epoch    uint64 `cbor:"1,keyasint"`
	Sequence uint64 `cbor:"2,keyasint"`
}

// Compare orders tokens.
func (t Token) Compare(other Token) int {
	return cmp.Or(cmp.Compare(t.Epoch, other.Epoch), cmp.Compare(t.Sequence, other.Sequence))
}

// IsZero reports whether t is no token.
func (t Token) IsZero() bool { return t == Token{} }

func (t Token) String() string { return fmt.Sprintf("%d.%d", t.Epoch, t.Sequence) }

// ParseToken reads [Token.String]. An empty text is no token.
func ParseToken(text string) (Token, error) {
	first, second, _ := strings.Cut(text, ".")
	epoch, epochErr := strconv.ParseUint(first, 10, 64)
	sequence, sequenceErr := strconv.ParseUint(second, 10, 64)
	if text != "" && (epochErr != nil || sequenceErr != nil || sequence == 0) {
		return Token{}, fmt.Errorf("%.40q is not a token; give the one that the claim printed, like 1798269600000.17", text)
	}
	return Token{epoch, sequence}, nil
}

// Lease is one holding of a thing. Its zero value is none.
type Lease struct {
	Token Token `cbor:"1,keyasint"`
	// Follows is the last lease that its arbiter knew of. One between the two was granted twice over.
	Follows Token `cbor:"2,keyasint"`
	// Member claimed it for Agent.
	Member journal.Key `cbor:"3,keyasint"`
	Agent  journal.Key `cbor:"4,keyasint"`
	// Expires is in Unix ms, by the arbiter's clock.
	Expires  int64 `cbor:"5,keyasint"`
	Released bool  `cbor:"6,keyasint,omitempty"`
	// Since is when it was granted or last renewed, by that clock, and Renewals counts how often. They only
	// help to mend a lease from a clock that was wrong, so a grant's signature does not cover them.
	Since    int64  `cbor:"7,keyasint,omitempty"`
	Renewals uint64 `cbor:"8,keyasint,omitempty"`
}

// clockTolerance is how far clocks may differ before one counts as wrong.
const clockTolerance = time.Minute

// IsFromTheFuture reports whether the lease would run for longer than it was granted for, as after its arbiter's clock has been set back.
func (l Lease) IsFromTheFuture(now time.Time) bool {
	latest := now.Add(clockTolerance).UnixMilli()
	return !l.Released && (l.Since > latest || l.Expires > latest+MaxTTL.Milliseconds())
}

// Bounded returns a lease from the future as one that starts now, since its holder may still count on its
// duration. If that is not known, it is over. Any other lease stays as it is.
func (l Lease) Bounded(now time.Time) Lease {
	if !l.IsFromTheFuture(now) {
		return l
	}
	duration := l.Expires - l.Since
	if duration > MaxTTL.Milliseconds() {
		duration = 0
	}
	l.Since, l.Expires, l.Renewals = now.UnixMilli(), now.UnixMilli()+duration, l.Renewals+1
	return l
}

// Live reports whether the lease holds at a time.
func (l Lease) Live(now time.Time) bool { return !l.Released && now.UnixMilli() < l.Expires }

// Merge combines two accounts of a thing's lease. The latest renewal and any release stand, so the order does not matter.
func (l Lease) Merge(other Lease) Lease {
	switch order := l.Token.Compare(other.Token); {
	case order < 0:
		return other
	case order == 0 && l.Member == other.Member:
		if cmp.Or(cmp.Compare(l.Renewals, other.Renewals), cmp.Compare(l.Expires, other.Expires), cmp.Compare(l.Since, other.Since)) < 0 {
			l.Expires, l.Since, l.Renewals = other.Expires, other.Since, other.Renewals
		}
		l.Released = l.Released || other.Released
	}
	return l
}

// Thing is what a journal says of something that can be leased.
type Thing struct {
	// Name is the one that its lease is kept under, whatever it is called now.
	Name  string
	Lease Lease
	// Open is set if it can be claimed at all.
	Open bool
}

// Grant is a lease with its arbiter's signature.
type Grant struct {
	Lease     Lease       `cbor:"1,keyasint"`
	Arbiter   journal.Key `cbor:"2,keyasint"`
	Signature []byte      `cbor:"3,keyasint"`
}

// Digest stands for a thing's name where no text of a user's may go.
func Digest(name string) journal.Hash { return blake3.Sum256([]byte(name)) }

func grantedBytes(id journal.Hash, name string, l Lease) []byte {
	digest := Digest(name)
	l.Since, l.Renewals = 0, 0
	return slices.Concat([]byte("awp lease 1\n"), id[:], digest[:], codec.Encode(l))
}

// Sign returns an arbiter's grant of a lease on a thing in a journal.
func (l Lease) Sign(arbiter ed25519.PrivateKey, id journal.Hash, name string) Grant {
	return Grant{l, journal.KeyOf(arbiter), ed25519.Sign(arbiter, grantedBytes(id, name, l))}
}

// Verify reports whether Arbiter signed the grant. Whether it may arbitrate is the roster's to say.
func (g Grant) Verify(id journal.Hash, name string) bool {
	return g.Arbiter.Verify(grantedBytes(id, name, g.Lease), g.Signature)
}
