package search

import (
	"iter"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// MaxTerms bounds a query.
const MaxTerms = 64

// A term is a word to look for, or some that must follow each other.
type term struct {
	words  []string
	weight float64
}

// A Query is what someone has typed, ready to be ranked by.
type Query struct {
	terms   []term
	periods []period
}

// Len counts its terms.
func (q Query) Len() int { return len(q.terms) }

// Shortened returns it with no more than [MaxTerms].
func (q Query) Shortened() Query { return Query{q.terms[:min(len(q.terms), MaxTerms)], q.periods} }

// The weights of terms that say less than a word of their own does.
const (
	dateWordWeight = 0.3
	partWeight     = 0.5
)

// Parse reads words, phrases in double quotes, and dates. Words that punctuation joins, as in a path, are a phrase too.
// It leaves out the words that any question has, unless there are no others.
func Parse(text string, now time.Time) (q Query) {
	text = quotes.Replace(norm.NFC.String(text)) // and not folded, which would part its words otherwise than the index does
	var dates [][]int
	q.periods, dates = periodsIn(Fold(text), now)
	stemmer, isSentence := Stemmer{}, len(strings.Fields(text)) > 3
	var common Query
	var passed, start int // how much of the text is before a piece, and how long that is when it is folded
	for offset, piece := range pieces(text) {
		passed, start = offset, start+len(Fold(text[passed:offset]))
		end := start + len(Fold(piece))
		var words, terms []string
		for _, word := range tokens(piece) {
			if term := stemmer.termOf(word); term != "" { // a lone accent has none
				words, terms = append(words, word), append(terms, term)
			}
		}
		isDate := slices.ContainsFunc(dates, func(span []int) bool { return start < span[1] && span[0] < end })
		switch {
		case len(words) == 0:
		case piece[0] == '"':
			q.add(1, terms...)
		case len(words) == 1 && isStopWord(words[0]):
			common.add(1, terms...)
		case len(words) == 1 && isDate:
			q.add(dateWordWeight, terms...)
		default:
			q.add(1, terms...)
			q.addParts(words, terms, isSentence && !isDate)
		}
	}
	if len(q.terms) == 0 {
		q.terms = common.terms
	}
	return q
}

var quotes = strings.NewReplacer("“", `"`, "”", `"`, "＂", `"`)

// pieces yields each phrase with its first quote, and the runs between spaces, with their offsets.
func pieces(text string) iter.Seq2[int, string] {
	parts := func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(`"'’,;?!()，。、；：！？（）`, r)
	}
	return func(yield func(int, string) bool) {
		for start := 0; start < len(text); {
			length := strings.IndexFunc(text[start:], parts)
			if closing := strings.IndexByte(text[start+1:], '"'); text[start] == '"' && closing >= 0 {
				length = 1 + closing
			} else if length < 0 {
				length = len(text) - start
			}
			if length > 0 && !yield(start, text[start:start+length]) {
				return
			}
			_, size := utf8.DecodeRuneInString(text[start+length:])
			start += length + size
		}
	}
}

func (q *Query) add(weight float64, words ...string) {
	if len(q.terms) <= MaxTerms && !slices.ContainsFunc(q.terms, func(t term) bool { return slices.Equal(t.words, words) }) {
		q.terms = append(q.terms, term{words, weight})
	}
}

// addParts adds each pair of characters of a script without spaces, as a run of those may be several words. In a
// sentence, it also adds each of some words that are joined.
func (q *Query) addParts(words, terms []string, isSentence bool) {
	isUnspaced := func(word string) bool { return strings.ContainsFunc(word, unspaced) }
	for i, word := range words {
		if isUnspaced(word) && i > 0 && isUnspaced(words[i-1]) {
			q.add(1, terms[i-1], terms[i])
		} else if !isUnspaced(word) && !isStopWord(word) && (isSentence || slices.ContainsFunc(words, isUnspaced)) {
			q.add(partWeight, terms[i])
		}
	}
}

// Spans returns the start and the end of each word of a text that has one of its terms.
func (q Query) Spans(text string) (spans [][2]int) {
	stemmer := Stemmer{}
	for _, matches := range []func(term, wanted string) bool{strings.EqualFold, strings.Contains} {
		for offset, word := range tokens(text) {
			if slices.ContainsFunc(q.terms, func(t term) bool {
				return slices.ContainsFunc(t.words, func(wanted string) bool { return matches(stemmer.termOf(word), wanted) })
			}) {
				spans = append(spans, [2]int{offset, offset + len(word)})
			}
		}
		if len(spans) > 0 {
			break
		}
	}
	return spans
}
