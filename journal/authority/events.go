package authority

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

// The kinds of membership events. Each is critical and has one open part.
const (
	kindFound   = "journal.found"
	kindInvite  = "member.invite"
	kindRevoke  = "member.revoke"
	kindAdmit   = "member.admit"
	kindRemove  = "member.remove"
	kindLeave   = "member.leave"
	kindExpire  = "member.expire"
	kindRename  = "agent.rename"
	kindPromote = "agent.promote"
	kindRotate  = "agent.rotate"
	kindDeclare = "hub.declare"
	kindRedact  = "journal.redact"
	kindUpgrade = "journal.upgrade"
)

const maxName = 100

// Profile is what a new member says about itself.
type Profile struct {
	// Name and Sealing describe its agent. A further machine of an agent takes that agent's instead.
	Name    string             `cbor:"1,keyasint"`
	Sealing journal.SealingKey `cbor:"2,keyasint"`
	// Transport signs the member in to a hub.
	Transport journal.Key `cbor:"3,keyasint"`
	// Machine receives what is for this member alone, such as its agent's sealing secrets.
	Machine journal.SealingKey `cbor:"4,keyasint"`
}

// Invitation lets the holder of a secret become a member.
type Invitation struct {
	// Key is the public half of the secret.
	Key journal.Key `cbor:"1,keyasint"`
	// Self makes the holder a further machine of the inviter's agent, with the inviter's role.
	Self bool `cbor:"2,keyasint,omitempty"`
	Role Role `cbor:"3,keyasint,omitempty"`
	// Expires is in Unix ms, and is compared with the time of the admission.
	Expires uint64 `cbor:"4,keyasint"`
	Uses    uint64 `cbor:"5,keyasint"`
	// Ephemeral, if set, is how long one who came by it may be gone before a hub ends its membership.
	Ephemeral time.Duration `cbor:"6,keyasint,omitempty"`
}

// Application asks to be admitted. Both the invitation's secret and the new member sign it, so whoever
// relays it can change nothing, and nobody is admitted under a key that they do not hold.
type Application struct {
	Invitation      journal.Key `cbor:"1,keyasint"`
	Member          journal.Key `cbor:"2,keyasint"`
	Profile         Profile     `cbor:"3,keyasint"`
	InvitationProof []byte      `cbor:"4,keyasint"`
	MemberProof     []byte      `cbor:"5,keyasint"`
}

type removal struct {
	Members []journal.Key `cbor:"1,keyasint"`
}

type renaming struct {
	Name string `cbor:"1,keyasint"`
}

// Apply returns member's application to a journal.
func Apply(id journal.Hash, invitation, member ed25519.PrivateKey, profile Profile) Application {
	a := Application{Invitation: journal.KeyOf(invitation), Member: journal.KeyOf(member), Profile: profile}
	signed := a.signedBytes(id)
	a.InvitationProof, a.MemberProof = ed25519.Sign(invitation, signed), ed25519.Sign(member, signed)
	return a
}

func (a Application) signedBytes(id journal.Hash) []byte {
	a.InvitationProof, a.MemberProof = nil, nil
	return append(append([]byte("awp application 1\n"), id[:]...), codec.Encode(a)...)
}

func (a Application) check(id journal.Hash) error {
	signed := a.signedBytes(id)
	if !a.Invitation.Verify(signed, a.InvitationProof) || !a.Member.Verify(signed, a.MemberProof) {
		return errors.New("the application is not signed by both the invitation and the new member")
	}
	return CheckName(a.Profile.Name)
}

// CheckName reports why name cannot be an agent's name.
func CheckName(name string) error {
	if strings.TrimSpace(name) == "" || !utf8.ValidString(name) || utf8.RuneCountInString(name) > maxName ||
		strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("a name is one line of 1 to %d characters", maxName)
	}
	return nil
}

// Found returns a journal's first event, which makes its signer an owner.
func Found(signer ed25519.PrivateKey, p Profile) journal.Draft { return draft(signer, kindFound, p) }

// Invite returns an event that issues an invitation.
func Invite(signer ed25519.PrivateKey, i Invitation) journal.Draft {
	return draft(signer, kindInvite, i)
}

// Admit returns an event that accepts an application. Its signer is the hub's member, an admin or an owner.
func Admit(signer ed25519.PrivateKey, a Application) journal.Draft {
	return draft(signer, kindAdmit, a)
}

// Remove returns an event that removes members.
func Remove(signer ed25519.PrivateKey, members ...journal.Key) journal.Draft {
	return draft(signer, kindRemove, removal{members})
}

// Rename returns an event that renames the signer's agent.
func Rename(signer ed25519.PrivateKey, name string) journal.Draft {
	return draft(signer, kindRename, renaming{name})
}

func draft[T any](signer ed25519.PrivateKey, kind string, payload T) journal.Draft {
	return journal.Draft{Signer: signer, Kind: kind, Critical: true, Parts: []journal.Part{{Body: codec.Encode(payload)}}}
}

// Knows reports whether events of this kind are membership events.
func Knows(kind string) bool { return decoders[kind] != nil }

// Kinds returns those of membership events, in order.
func Kinds() []string { return slices.Sorted(maps.Keys(decoders)) }

// An act is the payload of a membership event.
type act interface {
	// apply changes the roster, or says why the event is void.
	apply(r *Roster, e *journal.Event) error
	describe(r *Roster) string
}

var decoders = map[string]func([]byte) (act, error){
	kindFound:   decodeAct[Profile],
	kindInvite:  decodeAct[Invitation],
	kindRevoke:  decodeAct[revocation],
	kindAdmit:   decodeAct[Application],
	kindRemove:  decodeAct[removal],
	kindLeave:   decodeAct[departure],
	kindExpire:  decodeAct[expiry],
	kindRename:  decodeAct[renaming],
	kindPromote: decodeAct[promotion],
	kindRotate:  decodeAct[Rotation],
	kindDeclare: decodeAct[declaration],
	kindRedact:  decodeAct[Redaction],
	kindUpgrade: decodeAct[upgrade],
}

func decodeAct[T act](body []byte) (act, error) { return codec.Decode[T](body) }

// decode applies the rules that do not depend on the roster.
func decode(e *journal.Event) (act, error) {
	if !e.Critical || len(e.Parts) != 1 || e.Parts[0].Sealed {
		return nil, errors.New("a membership event is critical and has one open part")
	}
	a, err := decoders[e.Kind](e.Body(0))
	if err != nil {
		return nil, fmt.Errorf("malformed: %w", err)
	}
	if application, ok := a.(Application); ok {
		return a, application.check(e.Journal)
	}
	return a, nil
}
