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
	name     string
	words    int
	day      Day
	isWhole  bool
	score    float64
	passages map[int]*passage
}

type passage struct {
	file         *file
	index, words int
	id           uint64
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
	places []uint64
	count  float64
}

type occurrences map[*passage]occurrence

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
func (l *lookup) word(word string, weight float64, found occurrences) error {
	return l.Postings(word, func(name string, data []byte) {
		p := posting(data)
		words, day, isWhole := int(p.next()), Day(p.next()), p.next() == 1
		if l.files[name] == nil {
			l.files[name] = &file{name: name, words: words, day: day, isWhole: isWhole, passages: map[int]*passage{}}
		}
		for f := l.files[name]; len(p) > 0; {
			index, words, id := int(p.next()), int(p.next()), p.next()
			places := make([]uint64, p.next())
			for i := range places {
				places[i] = p.next()
			}
			if l.replaced[id] {
				continue
			} else if f.passages[index] == nil {
				f.passages[index] = &passage{file: f, index: index, words: words, id: id}
			}
			o := found[f.passages[index]]
			if o.count += weight * countOf(places); o.places == nil {
				o.places = places
			}
			found[f.passages[index]] = o
		}
	})
}

// term returns those of a term, and how many files and passages have it exactly or, if none has, in part.
func (l *lookup) term(t term) (found occurrences, holders Totals, err error) {
	found = occurrences{}
	err = l.word(t.words[0], 1, found)
	for i := 1; i < len(t.words) && len(found) > 0 && err == nil; i++ {
		next := occurrences{}
		err = l.word(t.words[i], 1, next)
		found = next.following(found)
	}
	if holders = found.holders(); len(t.words) == 1 && err == nil {
		err = l.longerWords(t.words[0], found)
	}
	if holders.Files == 0 {
		holders = found.holders()
	}
	return found, holders, err
}

// longerWords adds the words that start with one or, if that finds nothing, that have it inside.
func (l *lookup) longerWords(word string, found occurrences) error {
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
	if len(found) > 0 || len(word) < shortestInside {
		return nil
	}
	return add("")
}

// following returns those that come right after some others.
func (all occurrences) following(earlier occurrences) occurrences {
	for p, o := range all {
		o.places = slices.DeleteFunc(o.places, func(place uint64) bool {
			_, follows := slices.BinarySearch(earlier[p].places, place-2)
			return !follows
		})
		if o.count = countOf(o.places); o.count > 0 {
			all[p] = o
		} else {
			delete(all, p)
		}
	}
	return all
}

func (all occurrences) byFile() map[*file]float64 {
	counts := map[*file]float64{}
	for p, o := range all {
		counts[p.file] += o.count
	}
	return counts
}

func (all occurrences) holders() Totals { return Totals{Files: len(all.byFile()), Passages: len(all)} }
