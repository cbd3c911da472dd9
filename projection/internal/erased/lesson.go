package erased

import (
	"bytes"
	"slices"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
)

// A Lesson gathers the texts that a redaction masks.
type Lesson struct {
	set  Set
	cuts authority.Cuts
	// pieces has a key for each of those of the cuts, and their bytes once they have been read.
	pieces map[authority.Piece][]byte
}

// NewLesson begins that of a redaction with some cuts.
func NewLesson(cuts authority.Cuts) Lesson {
	l := Lesson{NewSet(), cuts, map[authority.Piece][]byte{}}
	for _, cut := range cuts {
		l.pieces[cut[0]], l.pieces[cut[1]] = nil, nil
	}
	return l
}

// Read takes what a mark covers of a part's text, which lies at an offset.
func (l Lesson) Read(mark journal.Mark, text []byte, offset uint64) {
	for _, r := range mark.Ranges {
		if r.Start < offset || r.End <= r.Start || r.End-offset > uint64(len(text)) {
			continue
		}
		piece, covered := authority.Piece{Event: mark.Event, Range: r}, text[r.Start-offset:r.End-offset]
		if _, isCut := l.pieces[piece]; isCut {
			l.pieces[piece] = bytes.Clone(covered)
		} else {
			l.set.Add(covered)
		}
	}
}

// Set returns the texts. It has a cut one, and its halves, only if both pieces were read.
func (l Lesson) Set() Set {
	filler := func(text []byte) []byte { return bytes.Repeat([]byte{journal.Filler}, len(text)) }
	for _, cut := range l.cuts {
		tail, head := l.pieces[cut[0]], l.pieces[cut[1]]
		if tail == nil || head == nil {
			continue
		}
		if isHalf := len(tail) >= Shortest && isFiller(tail) || len(head) >= Shortest && isFiller(head); !isHalf {
			l.set.Add(slices.Concat(tail, head))
		}
		if len(tail) >= Shortest {
			l.set.halves().Add(slices.Concat(tail, filler(head)))
		}
		if len(head) >= Shortest {
			l.set.halves().Add(slices.Concat(filler(tail), head))
		}
	}
	return l.set
}
