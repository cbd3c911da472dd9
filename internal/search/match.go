// Package search finds text in any script and letter case.
package search

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Fold returns the form in which texts are compared: in one letter case, and without accents.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	bare := strings.Map(func(r rune) rune {
		if r >= 0x300 && r <= 0x36f { // those of other scripts tell words apart
			return -1
		}
		return r
	}, norm.NFKD.String(text))
	lower := strings.ToLower(cases.Fold().String(bare)) // as that swaps the cases of Cherokee
	return plainLetters.Replace(norm.NFC.String(lower))
}

// plainLetters has those that Unicode does not take apart.
var plainLetters = strings.NewReplacer("ø", "o", "đ", "d", "ð", "d", "ł", "l", "ħ", "h", "ı", "i", "æ", "ae", "œ", "oe", "þ", "th")

// Finder returns a test for a substring.
func Finder(wanted string) func(text string) bool {
	wanted = Fold(wanted)
	return func(text string) bool { return strings.Contains(Fold(text), wanted) }
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !isWordRune(r) })
}

// Distance says how far text is from having the words of a query, as the share of their letters that must change.
func Distance(query, text string) (distance float64) {
	query, text = Fold(query), Fold(text)
	wanted, present := words(query), words(text)
	if strings.Contains(text, query) {
		return 0
	} else if len(wanted) == 0 {
		return 1
	}
	for _, word := range wanted {
		length := utf8.RuneCountInString(word)
		least := length
		if strings.Contains(text, word) {
			least = 0
		}
		for _, other := range present {
			if gap := utf8.RuneCountInString(other) - length; max(gap, -gap) < least {
				least = min(least, levenshtein.ComputeDistance(word, other))
			}
		}
		distance += float64(least) / float64(length*len(wanted))
	}
	return distance
}

// snippetReach is how many characters a snippet has on each side of its match.
const snippetReach = 40

// Snippet returns, as one line, the text around the first of some terms that it has, or else its start.
func Snippet(text string, terms ...string) string {
	text = norm.NFC.String(text)
	folded, start, length := Fold(text), 0, snippetReach
	for _, term := range terms {
		if at := strings.Index(folded, Fold(term)); at >= 0 {
			start, length = unfoldedOffset(text, at), utf8.RuneCountInString(term)
			break
		}
	}
	return around(text, start, length)
}

// around returns, as one line, so many characters from an offset on, and some on each side.
func around(text string, start, length int) string {
	end := start
	for n := 0; n < min(length, 2*snippetReach)+snippetReach && end < len(text); n++ {
		_, size := utf8.DecodeRuneInString(text[end:])
		end += size
	}
	for n := 0; n < snippetReach && start > 0; n++ {
		_, size := utf8.DecodeLastRuneInString(text[:start])
		start -= size
	}
	snippet := strings.Join(strings.Fields(text[start:end]), " ")
	if strings.TrimSpace(text[:start]) != "" {
		snippet = "…" + snippet
	}
	if strings.TrimSpace(text[end:]) != "" {
		snippet += "…"
	}
	return snippet
}

// unfoldedOffset maps an offset in Fold(text) to text, where a character may have another length.
func unfoldedOffset(text string, offset int) int {
	for i, r := range text {
		if offset <= 0 {
			return i
		}
		offset -= len(Fold(string(r)))
	}
	return len(text)
}
