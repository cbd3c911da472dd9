package projection

import (
	"crypto/ed25519"
	"sync/atomic"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
)

// A Change is what one part of an event does to one file. It is encoded as CBOR.
// Once a kind is released, neither its encoding nor the bytes that it produces may change.
type Change interface {
	// Kind is the kind of the event that carries the change.
	Kind() string
	// Target is the file's path. A file that is not shared is always the author's own.
	Target() string
	// Check reports a value that is out of range, which makes the change void.
	Check() error
	// Apply changes the file. It must be pure, and must not write into the old content.
	Apply(*File, Step)
	// Describe says what the change does, as a sentence without its subject.
	Describe() string
}

// Step is what a change may know about the fold that applies it.
type Step struct {
	Event *journal.Event
	// Member is the event's author.
	Member *authority.Member
	// Owner is the agent whose file it is, or zero for a shared one.
	Owner journal.Key
	// Redacted is set if the change has been masked.
	Redacted bool
	// IsMerged is set, for [Area.Undone], if the change was made from another version than the file had.
	IsMerged bool

	path   string
	roleOf func(journal.Key) authority.Role
	roster *authority.Roster
	// sawLast reports whether the change's author knew of the one before it, in a file that has one.
	sawLast func() bool
	// textsOf returns what a save was made from, and what it is.
	textsOf func(Save) (base, content []byte, err error)
	// withMasks gives a list of chunks the names that they have now.
	withMasks func([]byte) []byte
	// deliberate marks an edit that goes back on purpose, which an admin may do to any file.
	deliberate bool
}

func (s Step) masked(passages []Passage) (all []Passage) {
	for _, p := range passages {
		all = append(all, Passage{p.Line, s.withMasks(p.Kept), s.withMasks(p.Lost)})
	}
	return all
}

// Time returns when the change was made, by its author's clock.
func (s Step) Time() time.Time { return time.UnixMilli(int64(s.Event.Time)) }

// Agent returns the DID of the agent that made the change.
func (s Step) Agent() string { return s.Member.Agent.ID.String() }

// RoleOf returns the role that another member had been given when the change was made, or 0.
func (s Step) RoleOf(member journal.Key) authority.Role { return s.roleOf(member) }

// AgentOf returns the agent of a key that had been admitted when the change was made, or zero.
func (s Step) AgentOf(member journal.Key) journal.Key {
	if s.RoleOf(member) == 0 {
		return journal.Key{}
	}
	return s.roster.Member(member).Agent.ID
}

// Kind lets the fold read one kind of event.
type Kind struct {
	name        string
	isAddressed bool
	// format is that of the journal which it came with, if that is not the first.
	format int
	decode func(part int, data []byte) (Change, error)
}

// KindOf returns the kind whose parts are of type T.
func KindOf[T Change]() Kind { return CompoundKind[T, T]() }

// CompoundKind returns the kind whose first part is of type First, and whose other parts are of type Rest.
func CompoundKind[First, Rest Change]() Kind {
	var first First
	return Kind{name: first.Kind(), decode: func(part int, data []byte) (Change, error) {
		if part == 0 {
			return codec.Decode[First](data)
		}
		return codec.Decode[Rest](data)
	}}
}

// Since returns the kind as one that came with a format of the journal.
func (k Kind) Since(format int) Kind {
	k.format = format
	return k
}

// An Author makes events of changes, sealing those that are private.
type Author struct {
	key    journal.Key
	signer ed25519.PrivateKey
	sealer atomic.Pointer[journal.Sealer]
}

// NewAuthor returns the author for a member and its agent's sealing key.
func NewAuthor(signer ed25519.PrivateKey, agent journal.SealingKey) (*Author, error) {
	a := &Author{key: journal.KeyOf(signer), signer: signer}
	return a, a.SealTo(agent)
}

// Key returns the member's.
func (a *Author) Key() journal.Key { return a.key }

// SealTo changes the agent's sealing key. It is safe to call while the author is in use.
func (a *Author) SealTo(agent journal.SealingKey) error {
	sealer, err := journal.NewSealer(a.key, agent)
	if err == nil {
		a.sealer.Store(sealer)
	}
	return err
}

// Event returns the event that makes a change, and with it any others that its kind allows.
func (a *Author) Event(first Change, rest ...Change) journal.Draft {
	draft := journal.Draft{Signer: a.signer, Kind: first.Kind()}
	_, draft.Critical = first.(Share)
	for _, c := range append([]Change{first}, rest...) {
		part := journal.Part{Body: codec.Encode(c)}
		if mustBeSealed(c) {
			part = a.sealer.Load().Seal(part.Body)
		}
		draft.Parts = append(draft.Parts, part)
	}
	return draft
}

func mustBeSealed(c Change) bool {
	_, isDraft := c.(Draft)
	return isDraft || scopeOfChange(c) == filing.Private
}

// Scoped is a [Change] that says who reads it, whatever its path.
type Scoped interface{ StatedScope() filing.Scope }

// scopeOfChange returns the scope that a change states or, if its kind has none, the one of its path.
func scopeOfChange(c Change) filing.Scope {
	if stating, states := c.(Scoped); states {
		return stating.StatedScope()
	}
	return filing.ScopeOf(c.Target())
}

// OpenTexts returns the texts that a change gives to every member. Of a save, those are the lines that it adds.
func OpenTexts(c Change) (texts [][]byte) {
	if mustBeSealed(c) {
		return nil
	}
	if s, isSave := c.(saver); isSave {
		c = Save{Path: s.save().Path, Hunks: s.save().Hunks}
	}
	for _, text := range codec.Strings(codec.Encode(c)) {
		texts = append(texts, text)
	}
	return texts
}
