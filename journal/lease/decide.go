package lease

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
)

// Action is what a request asks for.
type Action uint8

// The actions.
const (
	Claim Action = iota + 1
	Renew
	Release
)

// Request is a member's request to an arbiter.
type Request struct {
	// ID is the same when the request is repeated.
	ID     ulid.ULID `cbor:"1,keyasint"`
	Action Action    `cbor:"2,keyasint"`
	Name   string    `cbor:"3,keyasint"`
	// Token is that of the lease to renew or release.
	Token     Token         `cbor:"4,keyasint"`
	TTL       time.Duration `cbor:"5,keyasint"`
	Member    journal.Key   `cbor:"6,keyasint"`
	Signature []byte        `cbor:"7,keyasint"`
}

func (r Request) signedBytes(id journal.Hash) []byte {
	r.Signature = nil
	return slices.Concat([]byte("awp lease request 1\n"), id[:], codec.Encode(r))
}

// SignedBy returns the request as a member's, in a journal.
func (r Request) SignedBy(member ed25519.PrivateKey, id journal.Hash) Request {
	r.Member = journal.KeyOf(member)
	r.Signature = ed25519.Sign(member, r.signedBytes(id))
	return r
}

// Check reports why no arbiter may hear the request.
func (r Request) Check(roster *authority.Roster, id journal.Hash) error {
	m, err := roster.Present(r.Member)
	switch {
	case err != nil || !r.Member.Verify(r.signedBytes(id), r.Signature):
		return errors.New("the request is not a member's")
	case m.Role < authority.Writer:
		return errors.New("a reader claims nothing")
	case r.Action < Claim || r.Action > Release:
		return errors.New("that request needs a newer release there")
	case r.Action != Release && (r.TTL <= 0 || r.TTL > MaxTTL):
		return fmt.Errorf("a lease lasts more than 0, and at most %v", MaxTTL)
	}
	return nil
}

// Outcome is an arbiter's answer.
type Outcome uint8

// The outcomes.
const (
	Granted Outcome = iota + 1
	// Held refuses a claim, as a lease is live.
	Held
	// Superseded refuses a renewal or a release, as that lease is over or is another agent's.
	Superseded
	// Closed refuses a claim, as the thing is gone or finished.
	Closed
)

// Ruling is an outcome, with the lease that then stands. That is signed only if it was granted.
type Ruling struct {
	Outcome Outcome `cbor:"1,keyasint"`
	Grant   Grant   `cbor:"2,keyasint"`
}

// Decide returns the lease that stands after a request, which has passed [Request.Check].
// A new lease has no token yet: the arbiter gives it one above the last.
func (r Request) Decide(current Lease, roster *authority.Roster, now time.Time) (Lease, Outcome) {
	asker, expires := roster.Member(r.Member), now.Add(r.TTL).UnixMilli()
	current = current.Bounded(now)
	isHolder := asker.Agent.ID == current.Agent
	switch {
	case r.Action == Claim && current.Live(now) && !roster.Removed(current.Member):
		return current, Held
	case r.Action == Claim:
		return Lease{Follows: current.Token, Member: r.Member, Agent: asker.Agent.ID, Expires: expires, Since: now.UnixMilli()}, Granted
	case r.Token != current.Token || current.Released || r.Token.IsZero():
		return current, Superseded
	case r.Action == Renew && isHolder: // even once it has expired, if nobody has taken it since
		current.Expires, current.Since, current.Renewals = max(current.Expires, expires), now.UnixMilli(), current.Renewals+1
		return current, Granted
	case r.Action == Release && (isHolder || asker.Role >= authority.Admin):
		current.Released = true
		return current, Granted
	}
	return current, Superseded
}
