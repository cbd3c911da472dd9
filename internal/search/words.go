package search

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
)

// longestTerm cuts a word that is no word, such as an encoded picture.
const longestTerm = 64

// unspaced reports whether a character is of a script that puts no spaces between words.
func unspaced(r rune) bool {
	return r >= 0x0e00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// tokens yields the words of a text, with their offsets. A character of a script without spaces is one, and so is an emoji.
func tokens(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for start := 0; start < len(text); {
			first, size := utf8.DecodeRuneInString(text[start:])
			end := start + size
			if isWordRune(first) && !unspaced(first) {
				end = len(text) - len(strings.TrimLeftFunc(text[end:], func(r rune) bool { return isWordRune(r) && !unspaced(r) }))
			}
			if end == start+1 && unicode.IsLetter(first) { // as in C++ and F#
				end = len(text) - len(strings.TrimLeft(text[end:], "+#"))
			}
			isToken := isWordRune(first) && !unicode.Is(unicode.Variation_Selector, first) || unicode.Is(unicode.So, first)
			if isToken && !yield(start, text[start:end]) {
				return
			}
			start = end
		}
	}
}

// A Stemmer gives the forms of a word one term. It remembers its answers, and is not safe for concurrent use.
type Stemmer map[string]string

func (s Stemmer) termOf(word string) string {
	term, isKnown := s[word]
	if isKnown {
		return term
	}
	term = Fold(word)
	if plain, isIrregular := irregular()[term]; isIrregular {
		term = plain
	}
	if !strings.ContainsFunc(term, func(r rune) bool { return r < 'a' || r > 'z' }) {
		term = english.Stem(term, false)
	}
	term = strings.ToValidUTF8(term[:min(len(term), longestTerm)], "")
	s[strings.Clone(word)] = term
	return term
}

// isStopWord reports whether a word says nothing of what a question is about.
func isStopWord(word string) bool {
	switch word = Fold(word); word {
	case "would", "could", "might", "shall", "also", "d", "ll", "m", "re", "ve", "whose", "done", "many", "much", "ever":
		return true
	}
	return english.IsStopWord(word)
}
