// Package erased recognises text that has been redacted, without keeping it.
package erased

import (
	"bytes"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

// Shortest is the fewest bytes that are worth looking for. Less would match all over.
const Shortest = 4

// A Set holds a salted hash of each text. Whoever has it can test a guess, so it stays on its replica.
type Set struct {
	Salt [32]byte
	// Sums are by the text's length, and by 16 bits of a rolling hash.
	Sums map[int]map[uint16][][16]byte
	// Halves are likewise. Each is one piece of a text that lay across two chunks, beside filler for the other, as an
	// edit of one chunk leaves it. A placeholder may look the same, so [Set.Find] passes over them.
	Halves map[int]map[uint16][][16]byte
}

func (s Set) halves() Set { return Set{Salt: s.Salt, Sums: s.Halves} }

// NewSet returns an empty set.
func NewSet() Set {
	s := Set{Sums: map[int]map[uint16][][16]byte{}, Halves: map[int]map[uint16][][16]byte{}}
	rand.Read(s.Salt[:])
	return s
}

const base = 16777619

func rolling(text []byte) (h uint32) {
	for _, b := range text {
		h = (h + uint32(b)) * base
	}
	return h
}

func (s Set) sum(text []byte) [16]byte {
	sum := blake3.Sum256(slices.Concat(s.Salt[:], text))
	return [16]byte(sum[:])
}

// Add takes a text, unless it is too short or is nothing but filler.
func (s Set) Add(text []byte) {
	if len(text) < Shortest || isFiller(text) {
		return
	}
	if s.Sums[len(text)] == nil {
		s.Sums[len(text)] = map[uint16][][16]byte{}
	}
	sums, key := s.Sums[len(text)], uint16(rolling(text)>>16)
	if sum := s.sum(text); !slices.Contains(sums[key], sum) {
		sums[key] = append(sums[key], sum)
	}
}

func isFiller(text []byte) bool { return len(bytes.Trim(text, string(journal.Filler))) == 0 }

// Find returns where its texts are in another, as ranges from an offset on.
func (s Set) Find(text []byte, offset int) (found []journal.Range) {
	if len(text) < Shortest {
		return nil
	}
	for _, length := range slices.Sorted(maps.Keys(s.Sums)) {
		if length > len(text) {
			break
		}
		sums, h, leaving := s.Sums[length], rolling(text[:length]), uint32(1)
		for range length {
			leaving *= base
		}
		var mayBe [256]bool // which spares nearly every byte the map
		for key := range sums {
			mayBe[key>>8] = true
		}
		for i := 0; ; i++ {
			if mayBe[h>>24] && sums[uint16(h>>16)] != nil && slices.Contains(sums[uint16(h>>16)], s.sum(text[i:i+length])) {
				found = append(found, journal.Range{Start: uint64(offset + i), End: uint64(offset + i + length)})
			}
			if i+length == len(text) {
				break
			}
			h = (h - uint32(text[i])*leaving + uint32(text[i+length])) * base
		}
	}
	return found
}

// FindInStrings is [Set.Find] within the strings of some CBOR, so that masking what it finds leaves that well formed.
func (s Set) FindInStrings(data []byte, offset int) (found []journal.Range) {
	for start, text := range codec.Strings(data) {
		found = append(found, s.Find(text, offset+start)...)
	}
	return found
}

// Mask returns a copy of text with filler in some ranges, which count from an offset.
func Mask(text []byte, offset int, ranges []journal.Range) []byte {
	text = bytes.Clone(text)
	for _, r := range ranges {
		copy(text[int(r.Start)-offset:], bytes.Repeat([]byte{journal.Filler}, int(r.End-r.Start)))
	}
	return text
}

// Filler is the least that a redaction leaves.
var Filler = bytes.Repeat([]byte{journal.Filler}, Shortest)

// Across says how many of a text's bytes are before a seam, and how many after.
type Across struct{ Before, After int }

// FindAcross returns those of its texts that begin in one chunk and end in the next, and the halves that meet there.
func (s Set) FindAcross(before, after []byte) []Across {
	halves := slices.DeleteFunc(s.halves().across(before, after), func(a Across) bool {
		return !isFiller(before[len(before)-a.Before:]) && !isFiller(after[:a.After])
	})
	return append(s.across(before, after), halves...)
}

func (s Set) across(before, after []byte) (found []Across) {
	for _, r := range s.Find(slices.Concat(before, after), 0) {
		if a := (Across{len(before) - int(r.Start), int(r.End) - len(before)}); a.Before > 0 && a.After > 0 {
			found = append(found, a)
		}
	}
	return found
}

// Longest returns the length of its longest text or half, or 0 if it is empty.
func (s Set) Longest() int {
	return slices.Max(slices.Concat(slices.Collect(maps.Keys(s.Sums)), slices.Collect(maps.Keys(s.Halves)), []int{0}))
}
