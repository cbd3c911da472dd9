package erased

import (
	"bytes"
	"slices"

	"github.com/awp/awp/journal"
)

// Spans gathers the texts that a redaction masks. One at the end of a chunk may go on at the start of another, and
// its pieces alone may well be in innocent texts.
type Spans struct {
	whole, tails, heads [][]byte
}

// Add takes a span of a part, whose last bytes are those of a chunk of some size, unless that is 0.
func (s *Spans) Add(part []byte, start, end, chunkSize int) {
	const mostPieces = 64 // as each pair is learned
	text, pieces := part[start:end], &s.tails
	if chunkSize == 0 || end != len(part) && start != len(part)-chunkSize {
		s.whole = append(s.whole, bytes.Clone(text)) // and not its whole part
		return
	} else if end != len(part) {
		pieces = &s.heads
	}
	if len(*pieces) < mostPieces && !slices.ContainsFunc(*pieces, func(known []byte) bool { return bytes.Equal(known, text) }) {
		*pieces = append(*pieces, text)
	}
}

// Set returns them all, with their pieces joined. It also has each piece beside the other's filler, as an edit of one
// of the two chunks leaves them.
func (s *Spans) Set() Set {
	all, filler := NewSet(), func(text []byte) []byte { return bytes.Repeat([]byte{journal.Filler}, len(text)) }
	whole := s.whole
	if len(s.tails) == 0 || len(s.heads) == 0 { // nothing is cut
		whole = slices.Concat(whole, s.tails, s.heads)
	}
	for _, text := range whole {
		all.Add(text)
	}
	for _, tail := range s.tails {
		for _, head := range s.heads {
			if all.Add(slices.Concat(tail, head)); len(tail) >= Shortest {
				all.Add(slices.Concat(tail, filler(head)))
			}
			if len(head) >= Shortest {
				all.Add(slices.Concat(filler(tail), head))
			}
		}
	}
	return all
}
