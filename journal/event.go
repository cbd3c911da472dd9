package journal

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oklog/ulid/v2"
	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
)

// MaxParts is how many parts an event can have.
const MaxParts = 64

const (
	// Format is the version of the event bytes.
	Format = 1
	// MaxEventSize bounds an encoded event, with its parts.
	MaxEventSize = maxBodies + 64<<10

	maxBodies  = 64 << 20
	maxParents = 128
	maxKind    = 64
	maxTime    = 1<<48 - 1
	saltSize   = 16

	eventDomain = "awp event 1\n"
	partDomain  = "awp part 1\n"
)

// Hash names an event. The hash of a journal's first event names the journal.
type Hash [32]byte

// String returns the hash in hex.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Short returns the prefix by which messages name an event.
func (h Hash) Short() string { return hex.EncodeToString(h[:6]) }

// MarshalBinary returns the hash's bytes, which CBOR would otherwise copy one at a time.
func (h Hash) MarshalBinary() ([]byte, error) { return h[:], nil }

// MarshalText returns the hash in hex.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText parses a whole hash in hex.
func (h *Hash) UnmarshalText(text []byte) error {
	raw, err := hex.DecodeString(string(text))
	if err != nil || len(raw) != len(h) {
		return fmt.Errorf("%q is not a hash of 64 hex digits", text)
	}
	*h = Hash(raw)
	return nil
}

// FeedID names one member's hash chain on one replica.
type FeedID [16]byte

// Header is what an author signs. docs/journal.md describes its fields.
type Header struct {
	_        struct{} `cbor:",toarray"`
	Format   uint64
	Journal  Hash
	Feed     FeedID
	Seq      uint64
	Parents  []Hash
	ID       ulid.ULID
	Author   Key
	Time     uint64
	Clock    uint64
	Kind     string
	Critical bool
	Parts    []PartRef
}

// PartRef is a header's commitment to one part.
type PartRef struct {
	_      struct{} `cbor:",toarray"`
	Hash   Hash
	Size   uint64
	Sealed bool
}

// Event is a stored event. It is shared, and must not be changed.
type Event struct {
	Header
	Hash Hash

	wire  wireEvent
	place place
	masks masks
}

type wireEvent struct {
	_         struct{} `cbor:",toarray"`
	Header    []byte
	Signature []byte
	Parts     [][]byte
}

// Complete reports whether the event has its parts.
func (e *Event) Complete() bool { return len(e.wire.Parts) > 0 }

// Body returns part i of a complete event, still sealed if Parts[i] says so.
func (e *Event) Body(i int) []byte { return e.wire.Parts[i][saltSize:] }

// Bytes returns the encoding that [Store.Ingest] takes.
func (e *Event) Bytes() []byte { return codec.Encode(e.wire) }

// Brief is [Event.Bytes], but without the parts of an event that is past a limit, or is stored in chunks.
func (e *Event) Brief(limit int) []byte {
	if data := e.Bytes(); len(data) <= min(limit, ChunkSize) {
		return data
	}
	return e.withoutParts()
}

// Index is the event's position in this replica's log. Other replicas number it differently.
func (e *Event) Index() uint64 { return e.place.Index }

// Local reports whether this replica made the event.
func (e *Event) Local() bool { return e.place.Local }

// Includes reports whether other is e or one of its ancestors. Both must come from one store.
func (e *Event) Includes(other *Event) bool { return e.place.Seen.covers(&other.place) }

// Compare puts events in the fold order.
func Compare(a, b *Event) int {
	return cmp.Or(cmp.Compare(a.Clock, b.Clock), bytes.Compare(a.Hash[:], b.Hash[:]))
}

func (e *Event) withoutParts() []byte {
	return codec.Encode(wireEvent{Header: e.wire.Header, Signature: e.wire.Signature})
}

func (e *Event) signedBytes() []byte { return append([]byte(eventDomain), e.wire.Header...) }

func hashPart(part []byte) (sum Hash) {
	if len(part) <= 1024 { // one BLAKE3 chunk, which is cheaper to copy than to stream
		return blake3.Sum256(append([]byte(partDomain), part...))
	}
	h := blake3.New()
	_, _ = h.WriteString(partDomain)
	_, _ = h.Write(part)
	h.Sum(sum[:0])
	return sum
}

// decodeEvent parses an event without judging it. Hash is set whenever there was a header to hash.
func decodeEvent(data []byte) (*Event, error) {
	e := new(Event)
	var err error
	if e.wire, err = codec.Decode[wireEvent](data); err != nil {
		return e, fmt.Errorf("not an event: %w", err)
	}
	e.Hash = blake3.Sum256(e.signedBytes())
	if format, isThere := codec.LeadingNumber(e.wire.Header); isThere && format > Format { // whose header may have any other shape
		return e, fmt.Errorf("format %d needs a newer release", format)
	}
	if e.Header, err = codec.Decode[Header](e.wire.Header); err != nil {
		return e, fmt.Errorf("unreadable header: %w", err)
	}
	return e, nil
}

// checkForm applies the rules that need no other event, the signature aside.
func (e *Event) checkForm() error {
	switch {
	case e.Format != Format:
		return fmt.Errorf("there is no format %d", e.Format)
	case !bytes.Equal(codec.Encode(e.Header), e.wire.Header):
		return errors.New("header is not in deterministic encoding")
	case len(e.wire.Signature) != ed25519.SignatureSize:
		return errors.New("signature has the wrong length")
	case e.Time > maxTime:
		return errors.New("time is out of range")
	case e.Seq == 0:
		return errors.New("sequence number is zero")
	case len(e.Parents) > maxParents:
		return fmt.Errorf("more than %d parents", maxParents)
	case (len(e.Parents) == 0) != (e.Journal == Hash{}), len(e.Parents) == 0 && e.Seq != 1:
		return errors.New("only a journal's first event has no parents")
	}
	for i, parent := range e.Parents {
		if slices.Contains(e.Parents[:i], parent) {
			return errors.New("a parent is named twice")
		}
	}
	if err := checkContent(e.Kind, e.Parts); err != nil {
		return err
	}
	return e.checkParts()
}

func checkContent(kind string, parts []PartRef) error {
	if kind == "" || len(kind) > maxKind || strings.Trim(kind, "abcdefghijklmnopqrstuvwxyz0123456789./-") != "" {
		return errors.New("malformed kind")
	}
	if len(parts) == 0 || len(parts) > MaxParts {
		return fmt.Errorf("an event has 1 to %d parts", MaxParts)
	}
	var size uint64
	for _, part := range parts {
		size += min(part.Size, maxBodies+1)
	}
	if size > maxBodies {
		return fmt.Errorf("%w: the limit is %d MiB", ErrTooLarge, maxBodies>>20)
	}
	return nil
}

// checkParts lets a masked part pass, which only a mark can vouch for.
func (e *Event) checkParts() error {
	if e.Complete() && len(e.wire.Parts) != len(e.Parts) {
		return fmt.Errorf("has %d parts where its header names %d", len(e.wire.Parts), len(e.Parts))
	}
	for i, part := range e.wire.Parts {
		if uint64(len(part)) != e.Parts[i].Size+saltSize || !isMasked(part) && hashPart(part) != e.Parts[i].Hash {
			return fmt.Errorf("part %d does not match its hash", i)
		}
	}
	return nil
}

// CompareHashes orders them by their bytes, for a result that must not depend on a map's order.
func CompareHashes(a, b Hash) int { return bytes.Compare(a[:], b[:]) }
