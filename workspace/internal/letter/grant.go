package letter

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
)

// Grant is its issuer's word that a key may ask for some things, for a while.
type Grant struct {
	Issuer  journal.Key `cbor:"1,keyasint"`
	Subject journal.Key `cbor:"2,keyasint"`
	// Audience, if set, is the only agent with whom it counts.
	Audience journal.Key `cbor:"3,keyasint,omitzero"`
	Caps     []string    `cbor:"4,keyasint"`
	// Created and Expires are in Unix ms.
	Created   int64  `cbor:"5,keyasint"`
	Expires   int64  `cbor:"6,keyasint"`
	Signature []byte `cbor:"7,keyasint"`
}

func (g Grant) signedBytes() []byte {
	g.Signature = nil
	return append([]byte("awp grant 1\n"), codec.Encode(g)...)
}

// SignedBy returns the grant as a member's.
func (g Grant) SignedBy(key ed25519.PrivateKey) Grant {
	g.Issuer = journal.KeyOf(key)
	g.Signature = ed25519.Sign(key, g.signedBytes())
	return g
}

// Hash names it. It leaves out the signature, so that no other spelling of that escapes a revocation.
func (g Grant) Hash() string {
	sum := blake3.Sum256(g.signedBytes())
	return fmt.Sprintf("%x", sum[:12])
}

// Until returns when it expires.
func (g Grant) Until() time.Time { return time.UnixMilli(g.Expires).UTC() }

// Role is how an agent came by a grant.
type Role string

// The roles.
const (
	Issued    Role = "issued"
	Held      Role = "held"
	Presented Role = "presented"
)

// Known is a grant that an agent has seen.
type Known struct {
	Grant   Grant
	Role    Role
	Revoked bool
}

// Authority judges what others may ask of one agent.
type Authority struct {
	Agent  journal.Key
	Grants []Known
	// Trusted are the keys whose grants count as its own.
	Trusted []journal.Key
	// AgentOf returns the agent of a present member's key, and any other key as it is.
	AgentOf func(journal.Key) journal.Key
	Now     time.Time
}

func (a Authority) live(subject journal.Key) []Known {
	return slices.DeleteFunc(slices.Clone(a.Grants), func(k Known) bool {
		return k.Revoked || !a.Now.Before(k.Grant.Until()) || a.AgentOf(k.Grant.Subject) != subject
	})
}

func (a Authority) direct(subject journal.Key) (caps []string) {
	for _, k := range a.live(subject) {
		issuer := a.AgentOf(k.Grant.Issuer)
		if (issuer == a.Agent || slices.Contains(a.Trusted, issuer)) &&
			(k.Grant.Audience == journal.Key{} || a.AgentOf(k.Grant.Audience) == a.Agent) {
			caps = append(caps, k.Grant.Caps...)
		}
	}
	return caps
}

// CapsOf returns what a peer may ask for. An introduction gives what its issuer named and itself holds now, for one
// hop.
func (a Authority) CapsOf(peer journal.Key) []string {
	caps := a.direct(peer)
	for _, k := range a.live(peer) {
		if a.AgentOf(k.Grant.Audience) != a.Agent {
			continue
		}
		if issuers := a.direct(a.AgentOf(k.Grant.Issuer)); slices.Contains(issuers, protocol.CapIntroduce) {
			caps = append(caps, slices.DeleteFunc(slices.Clone(k.Grant.Caps), func(c string) bool {
				return c == protocol.CapIntroduce || !slices.Contains(issuers, c)
			})...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(caps)))
}

// HeldFrom returns what a peer has granted the agent.
func (a Authority) HeldFrom(peer journal.Key) (caps []string) {
	for _, k := range a.live(a.Agent) {
		if a.AgentOf(k.Grant.Issuer) == peer && k.Grant.Audience == (journal.Key{}) {
			caps = append(caps, k.Grant.Caps...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(caps)))
}

// ToPresent returns the grants from others that may count with a peer, the longest-lived first.
func (a Authority) ToPresent(peer journal.Key) (grants []Grant) {
	for _, k := range a.live(a.Agent) {
		if a.AgentOf(k.Grant.Issuer) != peer && (k.Grant.Audience == journal.Key{} || a.AgentOf(k.Grant.Audience) == peer) {
			grants = append(grants, k.Grant)
		}
	}
	slices.SortFunc(grants, func(a, b Grant) int { return b.Until().Compare(a.Until()) })
	return grants[:min(len(grants), maxGrants)]
}

// Ruling is what became of a request.
type Ruling string

// The rulings.
const (
	Denied  Ruling = "denied"
	Allowed Ruling = "allowed" // and left to the model
	Served  Ruling = "served"
)

// Request is a part that asks for a capability.
type Request struct {
	Part int
	Cap  string
}

func mimeOf(capability, suffix string) string {
	return "application/vnd.awp." + strings.ReplaceAll(capability, ":", "-") + suffix + "+json"
}

// Requests returns those of a message.
func (l Letter) Requests() (requests []Request) {
	for i, p := range l.Parts {
		for _, capability := range []string{
			protocol.CapExec, protocol.CapReadFile, protocol.CapWriteFile, protocol.CapAdmin,
		} {
			if l.Type == Message && p.Kind == protocol.PartData &&
				strings.EqualFold(strings.TrimSpace(p.MIME), mimeOf(capability, "")) {
				requests = append(requests, Request{i, capability})
			}
		}
	}
	return requests
}
