package search

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// A passage scores by BM25 among all passages, with a little for its neighbours' terms and for terms that are near each
// other. The best passage of a file also has that file's BM25 among all files, and what its day is worth.

// bm25 has the parameters of that.
type bm25 struct{ saturation, lengthEffect float64 }

var (
	forFiles    = bm25{1.2, 0.75}
	forPassages = bm25{1, 0.4} // a longer one mostly says more, and not the same at length
)

const (
	passageWeight   = 0.5 // as a term is about twice as rare among passages as among files
	neighbourWeight = 0.4
	nearWeight      = 0.4
	dateWeight      = 2.5
	// nearness is how many words apart two terms may be, and count as near.
	nearness = 4
)

// of weighs a term's count in a text whose length is so many times the mean.
func (b bm25) of(count, length float64) float64 {
	return count * (b.saturation + 1) / (count + b.saturation*(1-b.lengthEffect+b.lengthEffect*length))
}

func rarity(texts, holders int) float64 {
	return math.Log(1 + (float64(texts-holders)+0.5)/(float64(holders)+0.5))
}

// Hit is a passage that has some of a query's terms, or is from a day that it names.
type Hit struct {
	File    string
	Passage int
	Score   float64
	// IsReplaced is set if another passage replaces it.
	IsReplaced bool

	shares []share
}

// Rank returns so many of the best hits, or all for 0, and counts them all. Of equal ones, the newest day's come first.
func (q Query) Rank(index Index, totals Totals, withReplaced bool, most int) (hits []Hit, total int, err error) {
	l := &lookup{Index: index, files: map[string]*file{}, replaced: map[uint64]bool{}}
	if err := l.readReplaced(); err != nil {
		return nil, 0, err
	}
	replaced := l.replaced
	if withReplaced {
		l.replaced = nil
	}
	if err := q.scoreTerms(l, totals); err != nil {
		return nil, 0, err
	}
	dated, err := q.scoreDays(l, totals)
	found, worths := make([]*passage, 0, l.passages), make([]float64, len(q.terms))
	for _, f := range l.files {
		found = f.appendHits(found, dated[f], worths)
	}
	for _, p := range best(found, cmp.Or(most, len(found))) {
		hits = append(hits, Hit{p.file.name, p.index, p.score, replaced[p.id], p.shares})
	}
	return hits, len(found), err
}

// best sorts no more than it must, as a common word has far more hits than anyone asks for.
func best(found []*passage, most int) (kept []*passage) {
	var worst *passage
	for _, p := range found {
		if worst != nil && compare(p, worst) > 0 {
			continue
		} else if kept = append(kept, p); len(kept)/2 == most {
			slices.SortFunc(kept, compare)
			kept, worst = kept[:most], kept[most-1]
		}
	}
	slices.SortFunc(kept, compare)
	return kept[:min(most, len(kept))]
}

func compare(a, b *passage) int {
	if a.score != b.score {
		return cmp.Compare(b.score, a.score)
	}
	return cmp.Or(int(b.file.day-a.file.day), strings.Compare(a.file.name, b.file.name), a.index-b.index)
}

func (q Query) scoreTerms(l *lookup, totals Totals) error {
	var before occurrences
	var worthBefore float64
	for i, t := range q.terms {
		found, holders, err := l.term(t)
		if err != nil {
			return err
		}
		counts, fileWorth := l.byFile(found), t.weight*rarity(totals.Files, holders.Files)
		for _, f := range l.files {
			if count := counts[f.number]; count > 0 {
				f.score += fileWorth * forFiles.of(count, float64(f.words*totals.Files)/float64(totals.Words))
			}
		}
		worth := t.weight * rarity(totals.Passages, holders.Passages)
		for o := range found.each {
			p := o.in
			p.shares = append(p.shares, share{i, worth * forPassages.of(o.count, float64(p.words*totals.Passages)/float64(totals.Words))})
			if areNear(before.placesIn(p), o.places) {
				p.closeness += nearWeight * min(worth, worthBefore)
			}
		}
		before, worthBefore = found, worth
	}
	return nil
}

func areNear(these, those []uint64) bool {
	return slices.ContainsFunc(these, func(place uint64) bool {
		at, _ := slices.BinarySearch(those, place-min(place, 2*nearness))
		return at < len(those) && those[at] <= place+2*nearness
	})
}

// scoreDays adds to each file what its day is worth. It returns the first passages of those within a period.
func (q Query) scoreDays(l *lookup, totals Totals) (map[*file]*passage, error) {
	if len(q.periods) == 0 {
		return nil, nil
	}
	dated, within, closeness := occurrences{}, map[*file]*passage{}, map[*file]float64{}
	err := l.word(dayTerm, 1, &dated)
	for o := range dated.each {
		p := o.in
		for _, period := range q.periods {
			closeness[p.file] = max(closeness[p.file], period.closeness(p.file.day))
		}
		if closeness[p.file] == 1 {
			within[p.file] = p
		}
	}
	for f, share := range closeness {
		f.score += dateWeight * share * rarity(totals.Files, max(len(within), 1))
	}
	return within, err
}

// appendHits adds a file's hits, with their scores. One that has no term has a fallback, if that is not nil.
func (f *file) appendHits(hits []*passage, fallback *passage, worths []float64) []*passage {
	start := len(hits)
	for at, p := range f.passages {
		if len(p.shares) > 0 {
			p.score, hits = passageWeight*p.worth(f.passages[max(0, at-1):min(at+2, len(f.passages))], worths), append(hits, p)
		}
	}
	if len(hits) == start && fallback == nil {
		return hits
	} else if len(hits) == start {
		hits = append(hits, fallback)
	}
	top := slices.MinFunc(hits[start:], compare)
	if top.score += f.score; f.isWhole {
		return append(hits[:start], top)
	}
	return hits
}

// worth is that of its own terms, and of those that only the passages beside it have, as an answer's are in the question.
// It works in worths, which has room for each term.
func (p *passage) worth(near []*passage, worths []float64) float64 {
	clear(worths)
	for _, other := range near {
		if other.index == p.index-1 || other.index == p.index+1 {
			for _, s := range other.shares {
				worths[s.term] = max(worths[s.term], neighbourWeight*s.worth)
			}
		}
	}
	for _, s := range p.shares {
		worths[s.term] = s.worth
	}
	sum := p.closeness
	for _, worth := range worths {
		sum += worth
	}
	return sum
}

// Snippet returns, as one line, the part of a hit's text that has its weightiest term, or else its start.
func (q Query) Snippet(s Stemmer, hit Hit, text string) string {
	text = norm.NFC.String(text)
	var offsets []int
	var words, terms []string
	for offset, word := range tokens(text) {
		offsets, words, terms = append(offsets, offset), append(words, word), append(terms, s.termOf(word))
	}
	shares := slices.SortedStableFunc(slices.Values(hit.shares), func(a, b share) int { return cmp.Compare(b.worth, a.worth) })
	for _, matches := range []func(term, wanted string) bool{strings.EqualFold, strings.Contains} {
		for _, share := range shares {
			wanted := q.terms[share.term].words
			for first, last := 0, len(wanted)-1; last < len(terms); first, last = first+1, last+1 {
				if slices.EqualFunc(terms[first:last+1], wanted, matches) {
					return around(text, offsets[first], utf8.RuneCountInString(text[offsets[first]:offsets[last]]+words[last]))
				}
			}
		}
	}
	return around(text, 0, snippetReach)
}
