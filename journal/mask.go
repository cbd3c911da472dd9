package journal

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/awp/awp/internal/codec"
)

// Filler is the byte that takes the place of what is redacted. It is at home in a slug, in YAML and in UTF-8.
const Filler = 'x'

// Range is the bytes [Start, End) of a part's body.
type Range struct {
	_     struct{} `cbor:",toarray"`
	Start uint64   `json:"start"`
	End   uint64   `json:"end"`
}

// A Mark masks some ranges of one part, and attests what then remains of it.
type Mark struct {
	_      struct{} `cbor:",toarray"`
	Event  Hash
	Part   int
	Ranges []Range
	// Remains is the part's hash with a salt of zeros, and with filler in these ranges and in all that its author knew of.
	Remains Hash
}

// masks are, by part, what an event's marks add up to.
type masks map[int]struct {
	Ranges   []Range
	Attested []Hash
}

func isMasked(part []byte) bool { return bytes.HasPrefix(part, make([]byte, saltSize)) }

// fill writes filler over the ranges of a body, of which text is the end.
func fill(text []byte, bodySize int, ranges []Range) {
	size, offset := uint64(bodySize), uint64(bodySize-len(text))
	for _, r := range ranges {
		for i := max(r.Start, offset); i < min(r.End, size); i++ {
			text[i-offset] = Filler
		}
	}
}

func masked(part []byte, ranges []Range) []byte {
	part = slices.Concat(make([]byte, saltSize), part[saltSize:])
	fill(part[saltSize:], len(part)-saltSize, ranges)
	return part
}

// Redacted reports whether part i of a complete event has been masked.
func (e *Event) Redacted(i int) bool { return isMasked(e.wire.Parts[i]) }

// Mark returns the mark that masks ranges of part i, besides any that are masked already.
func (e *Event) Mark(i int, ranges []Range) Mark {
	return Mark{Event: e.Hash, Part: i, Ranges: ranges, Remains: hashPart(masked(e.wire.Parts[i], ranges))}
}

// Text returns part i of a complete event in the clear, with filler where it is redacted. That of a sealed
// part lies over the end of its body, byte for byte. The error may be [ErrSealed].
func (e *Event) Text(i int, keyring *Keyring) ([]byte, error) {
	if !e.Parts[i].Sealed {
		return e.Body(i), nil
	}
	text, err := keyring.Open(e.Author, e.Body(i))
	if err == nil {
		fill(text, len(e.Body(i)), e.masks[i].Ranges)
	}
	return text, err
}

func (e *Event) hasMaskedPart() bool { return slices.ContainsFunc(e.wire.Parts, isMasked) }

// attestedBy reports whether each part is as its author signed it, or as some mark left it.
func (e *Event) attestedBy(m masks) bool {
	for i, part := range e.wire.Parts {
		if sum := hashPart(part); sum != e.Parts[i].Hash && !slices.Contains(m[i].Attested, sum) {
			return false
		}
	}
	return true
}

// with returns a copy of a complete event, masked.
func (e *Event) with(m masks) *Event {
	c := *e
	c.wire.Parts, c.masks = slices.Clone(e.wire.Parts), m
	for i, part := range c.wire.Parts {
		if mask, marked := m[i]; marked {
			c.wire.Parts[i] = masked(part, mask.Ranges)
		}
	}
	return &c
}

func decodeMasks(data []byte, err error) (masks, error) {
	if data == nil || err != nil {
		return masks{}, err
	}
	m, err := codec.Decode[masks](data)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return m, nil
}

func (s *Store) masksOf(h Hash) (masks, error) {
	return decodeMasks(s.engine.get(hashKey(prefixMask, h)))
}

// Redact masks the stored parts, and those that come later, and accepts from then on the copies that the marks attest.
// Whether their author may is the caller's to judge. It can be repeated. The old bytes stay on disk until [Store.Compact].
func (s *Store) Redact(marks []Mark) error {
	byEvent, size := map[Hash][]Mark{}, 0
	for _, mark := range marks {
		byEvent[mark.Event] = append(byEvent[mark.Event], mark)
	}
	commit := func(events []Hash) error {
		return s.commit(size, func(tx *transaction) (err error) {
			for _, h := range events {
				err = cmp.Or(err, tx.mark(h, byEvent[h]))
			}
			return err
		})
	}
	var group []Hash
	for h := range byEvent {
		e, err := s.Get(h) // here, as an error within a transaction fails the store
		if err != nil {
			return err
		}
		if group, size = append(group, h), size+len(e.Bytes()); size > 16<<20 {
			if err := commit(group); err != nil {
				return err
			}
			group, size = nil, 0
		}
	}
	return commit(group)
}

func (tx *transaction) mark(h Hash, marks []Mark) error {
	key := hashKey(prefixMask, h)
	m, err := decodeMasks(tx.list(key))
	e, getErr := tx.Get(h)
	if err = cmp.Or(err, getErr); err != nil {
		return err
	}
	for _, mark := range marks {
		mask := m[mark.Part]
		mask.Ranges, mask.Attested = union(slices.Concat(mask.Ranges, mark.Ranges)), append(mask.Attested, mark.Remains)
		m[mark.Part] = mask
	}
	tx.lists[string(key)] = codec.Encode(m)
	tx.set(key, tx.lists[string(key)])
	if tx.graph.Maskings++; e.Complete() {
		tx.storeEntry(e.with(m))
	}
	return nil
}

func union(ranges []Range) (joined []Range) {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	for _, r := range ranges {
		if last := len(joined) - 1; last >= 0 && r.Start <= joined[last].End {
			joined[last].End = max(joined[last].End, r.End)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// Maskings grows whenever a mark is applied. What was derived from the events before then may hold erased text.
func (s *Store) Maskings() uint64 { return s.durable.Load().Maskings }

// Masked returns the events that have marks, each with a hash that changes when it gets another.
func (s *Store) Masked() (map[Hash]Hash, error) {
	masked := map[Hash]Hash{}
	return masked, s.engine.scan([]byte{prefixMask}, []byte{prefixMask + 1}, func(key, marks []byte) bool {
		masked[Hash(key[1:])] = hashPart(marks)
		return true
	})
}

// Unattested returns marks for the parts that concurrent redactions have left as neither of them attests.
// Until someone who may redact those signs them, no other replica accepts these copies.
func (s *Store) Unattested() (marks []Mark, err error) {
	masked, err := s.Masked()
	for _, h := range slices.SortedFunc(maps.Keys(masked), CompareHashes) {
		e, err := s.Get(h)
		if err != nil {
			return nil, err
		}
		for i, part := range e.wire.Parts {
			if mask, isMarked := e.masks[i]; isMarked && !slices.Contains(mask.Attested, hashPart(part)) {
				marks = append(marks, e.Mark(i, nil))
			}
		}
	}
	return marks, err
}
