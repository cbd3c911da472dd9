// Package letter is the letters that agents write to each other: their format, their files, what they add up to,
// and their way to a peer in another swarm.
//
// Each letter is one event, sealed to its writer and, if that is a member, its recipient. A peer's letter is
// journaled by the agent that received it. All else is derived: a [Box] holds one agent's threads, peers, grants
// and outbox, and the duties that its letters have given it, such as to acknowledge one. A duty is done when
// a letter with a certain id exists, so a crash or a second machine does none twice.
package letter

import (
	"cmp"
	"encoding/base32"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/screen"
	"github.com/awp/awp/journal"
)

// The limits of a letter.
const (
	MaxFile     = 50 << 20
	MaxFiles    = 128 << 20
	maxParts    = 64
	maxGrants   = 32
	longestLine = 4 << 10
)

// Type says what a letter is for. One that this release does not know is kept, and has no effect.
type Type string

// The types that go to the recipient.
const (
	Message      Type = "msg"
	State        Type = "state"
	Refusal      Type = "err"
	Hello        Type = "hello"
	Bye          Type = "bye"
	Granting     Type = "grant"
	Revocation   Type = "revoke"
	Introduction Type = "introduce"
	Sharing      Type = "share"
	Private      Type = "private"
	Copy         Type = "copy"   // to a host
	Forget       Type = "forget" // to a host
	Ack          Type = "ack"
)

// The types of an agent's notes to itself.
const (
	Alias   Type = "alias"
	Hosts   Type = "hosts"
	Verdict Type = "verdict"
	// Block and Unblock are about the one key in Keys, and are written to their own agent.
	Block   Type = "block"
	Unblock Type = "unblock"
)

func (t Type) isNote() bool { return t == Alias || t == Hosts || t == Verdict }

func (t Type) isBlocking() bool { return t == Block || t == Unblock }

// IsShown reports whether a reader gets to see letters of the type.
func (t Type) IsShown() bool {
	return t.isTalk() || t.IsNotice() || t == Granting || t == Revocation || t == Introduction
}

// IsNotice reports whether they need no answer, and so end no wait.
func (t Type) IsNotice() bool { return t == Bye || t == Sharing || t == Private }

func (t Type) isTalk() bool { return t == Message || t == State || t == Refusal }

// Letter is what one agent says to another.
type Letter struct {
	ID       string      `cbor:"1,keyasint"`
	Type     Type        `cbor:"2,keyasint"`
	To       journal.Key `cbor:"3,keyasint,omitzero"`
	Thread   string      `cbor:"4,keyasint,omitempty"`
	Subject  string      `cbor:"5,keyasint,omitempty"`
	Re       string      `cbor:"6,keyasint,omitempty"`
	Parts    []Part      `cbor:"7,keyasint,omitempty"`
	State    string      `cbor:"8,keyasint,omitempty"`
	Note     string      `cbor:"9,keyasint,omitempty"`
	Task     string      `cbor:"10,keyasint,omitempty"`
	Contract string      `cbor:"11,keyasint,omitempty"`
	// Grants are given or, with a message, presented.
	Grants []Grant `cbor:"12,keyasint,omitempty"`
	// Card is the writer's in a hello, and a third's in an introduction.
	Card *Card `cbor:"13,keyasint,omitempty"`
	// Keys are hosts. In a letter to a host, the one key is that of the thread's other party.
	Keys []journal.Key `cbor:"14,keyasint,omitempty"`
	// Original is what a copy is of. Its To is the party that it went to.
	Original *Letter `cbor:"15,keyasint,omitempty"`
	// Server is the only feed that may serve the message's requests.
	Server journal.FeedID `cbor:"16,keyasint,omitzero"`
	// Serves is set if the feed that wrote the letter serves requests.
	Serves bool `cbor:"17,keyasint,omitempty"`
	// Rulings are a verdict's, one for each request.
	Rulings []Ruling `cbor:"18,keyasint,omitempty"`
	// Allowance is how many more bytes a peer may send once it is unblocked.
	Allowance int64 `cbor:"19,keyasint,omitempty"`
}

// Part is a piece of a message. The Text of data is its JSON.
type Part struct {
	Kind string `cbor:"1,keyasint"`
	Text string `cbor:"2,keyasint,omitempty"`
	Lang string `cbor:"3,keyasint,omitempty"`
	MIME string `cbor:"4,keyasint,omitempty"`
	Name string `cbor:"5,keyasint,omitempty"`
	Size int    `cbor:"6,keyasint,omitempty"`
}

// Card says who someone is, and where.
type Card struct {
	Key     journal.Key    `cbor:"1,keyasint"`
	Name    string         `cbor:"2,keyasint,omitempty"`
	About   string         `cbor:"3,keyasint,omitempty"`
	Address string         `cbor:"4,keyasint,omitempty"`
	Feed    journal.FeedID `cbor:"5,keyasint,omitzero"`
}

var (
	idPattern = lazy.Regexp(`^[0-9A-Z]{26}$`)
	// ThreadPattern matches a thread's id.
	ThreadPattern = lazy.Regexp(`^thr_[a-z0-9]{8}$`)
)

// NewThread returns a thread's id, without the letters that look like digits.
func NewThread(random []byte) string {
	return "thr_" + base32.NewEncoding("abcdefghijkmnpqrstuvwxyz23456789").EncodeToString(random)[:8]
}

// IDFor returns the id of the letter that does something about others.
func IDFor(t Type, about ...string) string {
	sum := blake3.Sum256([]byte(string(t) + "\x00" + strings.Join(about, "\x00")))
	return base32.StdEncoding.EncodeToString(sum[:])[:26]
}

// Check reports a letter that is malformed, or past a limit.
func (l Letter) Check() error {
	needsThread := l.Type.isTalk() || l.Type == Private || l.Type == Forget
	card := cmp.Or(l.Card, new(Card))
	switch {
	case !idPattern().MatchString(l.ID) || (needsThread || l.Thread != "") && !ThreadPattern().MatchString(l.Thread):
		return errors.New("its id or its thread's is malformed")
	case len(l.Parts) > maxParts || len(l.Grants) > maxGrants || len(l.Keys) > maxGrants:
		return fmt.Errorf("it is past the limit of %d parts, or of %d grants or hosts", maxParts, maxGrants)
	case tooLong(longestLine, l.Subject, l.Note, card.About, card.Address):
		return fmt.Errorf("a subject, a note or a description is past the limit of %d KiB", longestLine>>10)
	case tooLong(256, string(l.Type), l.Re, l.State, l.Task, l.Contract, card.Name):
		return errors.New("a state or a name is past the limit of 256 bytes")
	case (l.Type == Hello || l.Type == Introduction) && l.Card == nil,
		(l.Type == Copy || l.Type == Forget) && len(l.Keys) != 1:
		return errors.New("it does not say whom it is about")
	case (l.Type == Copy) != (l.Original != nil) || l.Original != nil && !l.Original.Type.isTalk():
		return errors.New("only a copy has an original, which is part of a thread")
	case l.Original != nil:
		return l.Original.Check()
	}
	return checkParts(l.Parts)
}

func tooLong(limit int, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return len(text) > limit })
}

func checkParts(parts []Part) error {
	text, files := 0, 0
	for _, p := range parts {
		if text, files = text+len(p.Text), files+p.Size; p.Size < 0 || p.Size > MaxFile {
			return fmt.Errorf("%.100q is past the limit of %d MiB for a file", p.Name, MaxFile>>20)
		} else if tooLong(256, p.Kind, p.Lang, p.MIME, p.Name) {
			return errors.New("a part's name, type or language is past the limit of 256 bytes")
		}
	}
	if text > protocol.MaxLetterText {
		return fmt.Errorf("the message is past the limit of %d MiB; attach the rest as a file", protocol.MaxLetterText>>20)
	} else if files > MaxFiles {
		return fmt.Errorf("its files are past the limit of %d MiB together; send them in several messages", MaxFiles>>20)
	}
	return nil
}

// Blobs returns the parts that are files.
func (l Letter) Blobs() []Part {
	return slices.DeleteFunc(slices.Clone(l.Parts), func(p Part) bool { return p.Kind != protocol.PartBlob })
}

// WithoutSecrets returns the letter for someone other than its recipient, to whom alone a secret in it was allowed.
func (l Letter) WithoutSecrets() Letter {
	l.Subject, l.Note, l.Parts = screen.Mask(l.Subject), screen.Mask(l.Note), slices.Clone(l.Parts)
	for i, p := range l.Parts {
		l.Parts[i].Text = screen.Mask(p.Text)
	}
	return l
}
