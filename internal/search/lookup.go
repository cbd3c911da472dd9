package search

import (
	"slices"
	"strconv"
	"strings"
)

// An Index has what [Stemmer.Postings] gave for some files.
type Index interface {
	// Postings visits the files that have a term. The data is valid only during the call.
	Postings(term string, visit func(file string, data []byte)) error
	// Terms visits at least those that start with a prefix, in any order.
	Terms(prefix string, visit func(term string)) error
}

// A file is one that has some of a query's terms.
type file struct {
	name          string
	number, words int
	day           Day
	isWhole       bool
	score         float64
	// passages are those with a term, in order.
	passages []*passage
}

type passage struct {
	file                 *file
	number, index, words int
	id                   uint64
	// shares has what each of its terms is worth, and closeness what their being near each other is.
	shares    []share
	closeness float64
	score     float64
}

type share struct {
	term  int
	worth float64
}

// An occurrence is a term in a passage.
type occurrence struct {
	in     *passage
	places []uint64
	count  float64
}

// occurrences are by the numbers of their passages, and zero for a passage that has none. A common word is in most of
// them, so a map would be several times slower. They are in pages, as one growing slice would take thrice the memory.
type occurrences []*[pageSize]occurrence

const pageSize = 256

func (all occurrences) placesIn(p *passage) []uint64 {
	if page := p.number / pageSize; page < len(all) && all[page] != nil {
		return all[page][p.number%pageSize].places
	}
	return nil
}

func (all occurrences) each(yield func(occurrence) bool) {
	for _, page := range all {
		for i := 0; page != nil && i < pageSize; i++ {
			if page[i].in != nil && !yield(page[i]) {
				return
			}
		}
	}
}

// The weights of a match in a heading, and of one inside a longer word.
const (
	headingWeight = 3
	partialWeight = 0.3
)

func countOf(places []uint64) (count float64) {
	for _, place := range places {
		count += 1 + float64(place%2)*(headingWeight-1)
	}
	return count
}

// A lookup reads an index for one query.
type lookup struct {
	Index
	files    map[string]*file
	passages int
	replaced map[uint64]bool
}

func (l *lookup) readReplaced() error {
	var terms []string
	err := l.Terms(replacedTerm, func(term string) { terms = append(terms, term) })
	for i := 0; i < len(terms) && err == nil; i++ {
		id, _ := strconv.ParseUint(strings.TrimPrefix(terms[i], replacedTerm), 10, 64)
		err = l.Postings(terms[i], func(string, []byte) { l.replaced[id] = id != 0 })
	}
	return err
}

// word adds those of one word, at some weight.
func (l *lookup) word(word string, weight float64, found *occurrences) error {
	return l.Postings(word, func(name string, data []byte) {
		p, f := posting(data), l.files[name]
		words, day, isWhole := int(p.next()), Day(p.next()), p.next() == 1
		if f == nil {
			f = &file{name: name, number: len(l.files), words: words, day: day, isWhole: isWhole}
			l.files[name] = f
		}
		known := f.passages // which are merged with the posting's
		for f.passages = nil; len(p) > 0; {
			index, words, id := int(p.next()), int(p.next()), p.next()
			places := make([]uint64, p.next())
			for i := range places {
				places[i] = p.next()
			}
			if l.replaced[id] {
				continue
			}
			for ; len(known) > 0 && known[0].index <= index; known = known[1:] {
				f.passages = append(f.passages, known[0])
			}
			if len(f.passages) == 0 || f.passages[len(f.passages)-1].index != index {
				f.passages = append(f.passages, &passage{file: f, number: l.passages, index: index, words: words, id: id})
				l.passages++
			}
			found.add(f.passages[len(f.passages)-1], places, weight)
		}
		f.passages = append(f.passages, known...)
	})
}

func (all *occurrences) add(p *passage, places []uint64, weight float64) {
	page := p.number / pageSize
	for page >= len(*all) {
		*all = append(*all, nil)
	}
	if (*all)[page] == nil {
		(*all)[page] = new([pageSize]occurrence)
	}
	o := &(*all)[page][p.number%pageSize]
	if o.count += weight * countOf(places); o.in == nil {
		o.in, o.places = p, places
	}
}

// term returns those of a term, and how many files and passages have it exactly or, if none has, in part.
func (l *lookup) term(t term) (found occurrences, holders Totals, err error) {
	err = l.word(t.words[0], 1, &found)
	for i := 1; i < len(t.words) && len(found) > 0 && err == nil; i++ {
		var next occurrences
		err = l.word(t.words[i], 1, &next)
		found = next.following(found)
	}
	if holders = l.holders(found); len(t.words) == 1 && err == nil {
		err = l.longerWords(t.words[0], &found)
	}
	if holders.Files == 0 {
		holders = l.holders(found)
	}
	return found, holders, err
}

// longerWords adds the words that start with one or, if that finds nothing, that have it inside.
func (l *lookup) longerWords(word string, found *occurrences) error {
	const shortestStart, shortestInside, most = 4, 3, 200
	add := func(prefix string) error {
		var longer []string
		err := l.Terms(prefix, func(term string) {
			if term != word && strings.Contains(term, word) && term > replacedTerm+"~" {
				longer = append(longer, term)
			}
		})
		longer = slices.Compact(slices.Sorted(slices.Values(longer)))
		for i := 0; i < min(len(longer), most) && err == nil; i++ {
			err = l.word(longer[i], partialWeight, found)
		}
		return err
	}
	if len(word) >= shortestStart {
		if err := add(word); err != nil {
			return err
		}
	}
	if len(*found) > 0 || len(word) < shortestInside {
		return nil
	}
	return add("")
}

// following returns those that come right after some others.
func (all occurrences) following(earlier occurrences) (kept occurrences) {
	for o := range all.each {
		places := slices.DeleteFunc(o.places, func(place uint64) bool {
			_, follows := slices.BinarySearch(earlier.placesIn(o.in), place-2)
			return !follows
		})
		if len(places) > 0 {
			kept.add(o.in, places, 1)
		}
	}
	return kept
}

// byFile returns their counts by the numbers of the files.
func (l *lookup) byFile(found occurrences) []float64 {
	counts := make([]float64, len(l.files))
	for o := range found.each {
		counts[o.in.file.number] += o.count
	}
	return counts
}

func (l *lookup) holders(found occurrences) (holders Totals) {
	isCounted := make([]bool, len(l.files))
	for o := range found.each {
		if holders.Passages++; !isCounted[o.in.file.number] {
			holders.Files, isCounted[o.in.file.number] = holders.Files+1, true
		}
	}
	return holders
}
