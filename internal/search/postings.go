package search

import (
	"encoding/binary"
	"slices"
	"strconv"

	"golang.org/x/text/unicode/norm"
)

// A Document is a file as it is indexed.
type Document struct {
	Passages []Passage
	// Day is the one that it is about, if it is about one.
	Day Day
	// IsWhole is set if it is one hit, however many of its passages match.
	IsWhole bool
	// Replaces are the ids of passages, in any document, that are no longer hits.
	Replaces []uint64
}

// A Passage is what a hit is about. A match in its Heading, such as a title or tags, counts for more.
type Passage struct {
	Heading, Body string
	ID            uint64
}

// Totals count what an index has.
type Totals struct{ Files, Passages, Words int }

// Plus returns them with some others so many times over.
func (t Totals) Plus(other Totals, times int) Totals {
	return Totals{t.Files + times*other.Files, t.Passages + times*other.Passages, t.Words + times*other.Words}
}

// These start the terms that are no words.
const (
	dayTerm      = "\x01"
	replacedTerm = "\x02"
)

// A posting is numbers of varying length: the document's words, day and wholeness, and then for each passage that has
// the term its index, words, id, and count of places, and those places. A place is twice the word's position, and 1 more
// in a heading.
type posting []byte

func (p *posting) put(numbers ...uint64) {
	for _, n := range numbers {
		*p = binary.AppendUvarint(*p, n)
	}
}

func (p *posting) next() uint64 {
	n, size := binary.Uvarint(*p)
	*p = (*p)[size:]
	return n
}

// Postings returns what an index keeps of a document, by term.
func (s Stemmer) Postings(d Document) (map[string][]byte, Totals) {
	found, total := map[string]*posting{}, 0
	put := func(term string, numbers ...uint64) {
		if found[term] == nil {
			found[term] = new(posting)
		}
		found[term].put(numbers...)
	}
	for i, p := range d.Passages {
		places, words := s.placesIn(p)
		if i == 0 && d.Day != 0 {
			places[dayTerm] = nil
		}
		for term, at := range places {
			put(term, uint64(i), words, p.ID, uint64(len(at)))
			put(term, at...)
		}
		total += int(words)
	}
	for _, id := range d.Replaces {
		put(replacedTerm + strconv.FormatUint(id, 10))
	}
	var start posting
	if start.put(uint64(total), uint64(d.Day), 0); d.IsWhole {
		start[len(start)-1] = 1
	}
	postings := make(map[string][]byte, len(found))
	for term, rest := range found {
		postings[term] = slices.Concat(start, *rest)
	}
	return postings, Totals{1, len(d.Passages), total}
}

func (s Stemmer) placesIn(p Passage) (places map[string][]uint64, words uint64) {
	places = map[string][]uint64{}
	var position uint64
	for inHeading, text := range []string{p.Body, p.Heading} {
		for _, word := range tokens(norm.NFC.String(text)) {
			if term := s.termOf(word); term != "" {
				places[term], position, words = append(places[term], 2*position+uint64(inHeading)), position+1, words+1
			}
		}
		position += nearness // so that no phrase runs from one into the other
	}
	return places, words
}
