package authority

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

// A Redaction masks parts of its ancestors. An owner masks open parts, and an agent its own sealed ones.
type Redaction struct {
	Marks []journal.Mark `cbor:"1,keyasint"`
	// Confined says that the same text elsewhere than in these events' files is not meant.
	Confined bool `cbor:"2,keyasint,omitempty"`
	Cuts     Cuts `cbor:"3,keyasint,omitempty"`
}

// A Cut is one text that lies across two chunks of a file. Each of its pieces may well be in innocent texts.
type Cut [2]Piece

// A Piece is a range of an event's only part.
type Piece struct {
	_     struct{} `cbor:",toarray"`
	Event journal.Hash
	Range journal.Range
}

// Cuts are only a hint for finding texts again, so malformed ones leave a redaction valid.
type Cuts []Cut

// UnmarshalCBOR takes no cuts from what is malformed.
func (c *Cuts) UnmarshalCBOR(data []byte) error {
	if cuts, err := codec.Decode[[]Cut](data); err == nil {
		*c = cuts
	}
	return nil
}

// Split divides it into redactions of so many marks. The first takes the cuts with all their marks, even if those are more.
func (r Redaction) Split(most int) (all []Redaction) {
	isMarked, isCut := map[journal.Hash]bool{}, map[journal.Hash]bool{}
	for _, mark := range r.Marks {
		isMarked[mark.Event] = true
	}
	first := Redaction{Confined: r.Confined}
	for _, cut := range r.Cuts {
		if isMarked[cut[0].Event] || isMarked[cut[1].Event] {
			first.Cuts, isCut[cut[0].Event], isCut[cut[1].Event] = append(first.Cuts, cut), true, true
		}
	}
	var rest []journal.Mark
	for _, mark := range r.Marks {
		if isCut[mark.Event] {
			first.Marks = append(first.Marks, mark)
		} else {
			rest = append(rest, mark)
		}
	}
	room := min(len(rest), max(0, most-len(first.Marks)))
	if first.Marks = append(first.Marks, rest[:room]...); len(first.Marks) > 0 {
		all = append(all, first)
	}
	for some := range slices.Chunk(rest[room:], most) {
		all = append(all, Redaction{Marks: some, Confined: r.Confined})
	}
	return all
}

// Redact returns an event that makes a redaction.
func Redact(signer ed25519.PrivateKey, r Redaction) journal.Draft {
	return draft(signer, kindRedact, r)
}

// A redaction changes no membership, and has rules of its own: see [Redactions].
func (Redaction) apply(*Roster, *journal.Event) error { return nil }

func (r Redaction) describe(*Roster) string {
	return fmt.Sprintf("redacted parts of earlier events: %d", len(r.Marks))
}

// MayRedactOpen reports whether m may mask what every member can read.
func (m *Member) MayRedactOpen() bool { return m.Role >= Owner }

// MayRedact reports why m may not mask a part of an event.
func (r *Roster) MayRedact(m *Member, e *journal.Event, part int) error {
	switch author := r.byKey[e.Author]; {
	case e.Critical:
		return errors.New("membership events cannot be redacted")
	case part < 0 || part >= len(e.Parts):
		return errors.New("there is no such part")
	case !e.Parts[part].Sealed && !m.MayRedactOpen():
		return errors.New("only an owner redacts what every member can read")
	case e.Parts[part].Sealed && (author == nil || author.Agent != m.Agent):
		return errors.New("only its own agent redacts a private part")
	}
	return nil
}

// Ruled is a redaction with its verdict.
type Ruled struct {
	Redaction
	Event *journal.Event
	// Author is who made it, as it then was, unless Void says why it has no effect.
	Author *Member
	Void   error
}

// Redactions judges those in a store that are not skipped, in the fold order. What is erased cannot be brought
// back, so each is judged by its ancestors alone: not even a removal that had not seen it makes it void.
func Redactions(store *journal.Store, skip func(journal.Hash) bool) (all []Ruled, err error) {
	critical, err := store.Critical()
	slices.SortFunc(critical, journal.Compare)
	membership := slices.DeleteFunc(slices.Clone(critical), func(e *journal.Event) bool { return e.Kind == kindRedact })
	for _, e := range critical {
		if e.Kind != kindRedact || skip(e.Hash) {
			continue
		}
		then := Fold(store.ID(), slices.DeleteFunc(slices.Clone(membership), func(other *journal.Event) bool { return !e.Includes(other) }))
		ruled, err := then.rule(store, e)
		if err != nil {
			return nil, err
		}
		all = append(all, ruled)
	}
	return all, err
}

func (r *Roster) rule(store *journal.Store, e *journal.Event) (Ruled, error) {
	ruled := Ruled{Event: e}
	a, malformed := decode(e)
	ruled.Redaction, _ = a.(Redaction)
	ruled.Author, ruled.Void = r.Present(e.Author)
	ruled.Void = cmp.Or(malformed, ruled.Void)
	for i := 0; i < len(ruled.Marks) && ruled.Void == nil; i++ {
		switch target, err := store.Get(ruled.Marks[i].Event); {
		case errors.Is(err, journal.ErrNotFound), err == nil && !e.Includes(target):
			ruled.Void = errors.New("it masks an event that is not its ancestor")
		case err != nil:
			return ruled, err
		default:
			ruled.Void = r.MayRedact(ruled.Author, target, ruled.Marks[i].Part)
		}
	}
	return ruled, nil
}

// IsRedaction reports whether e is meant as one. [Roster.Author] does not judge those.
func IsRedaction(e *journal.Event) bool { return e.Kind == kindRedact && e.Critical }
