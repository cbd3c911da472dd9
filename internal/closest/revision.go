package closest

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/awp/awp/internal/merge"
)

// mostPairs bounds the comparisons within one hunk. Past it, a passage was rewritten and not revised.
const mostPairs = 4096

// revisions finds the recent lines that a save revises, and so must have seen. Two writers' entries in a log resemble each
// other too, so a line counts only if it is kept whole or, as neutral, if it is similar and familiar.
// It changes the newest version's surplus as if the save had each kept line in place of its revision.
func (h History) revisions(hunks []merge.Hunk, surplus map[string]int) (kept, neutral map[string]bool) {
	kept, neutral = map[string]bool{}, map[string]bool{}
	isFamiliar, replaced := h.insertions()
	for _, hunk := range hunks {
		gone := slices.DeleteFunc(wordings(h.Newest[hunk.Start:hunk.End]), func(w string) bool { return surplus[w] <= 0 })
		typed := slices.DeleteFunc(wordings(hunk.Text), func(w string) bool { return surplus[w] >= 0 || replaced[w] })
		if len(gone)*len(typed) > mostPairs {
			continue
		}
		for _, revision := range typed {
			best, score := -1, 0.0
			for i, wording := range gone {
				if s := resemblance(wording, revision); s > score {
					best, score = i, s
				}
			}
			if best < 0 {
				continue
			}
			original := gone[best]
			gone = slices.Delete(gone, best, best+1)
			familiar, wasInserted := isFamiliar[original]
			if kept[original] = score == 1; kept[original] && wasInserted {
				surplus[original]--
				surplus[revision]++
			} else if familiar {
				neutral[original] = true
			}
		}
	}
	return kept, neutral
}

// insertions returns the lines that came in a step without revising another, by whether that is familiar, and the lines that went.
func (h History) insertions() (isFamiliar, replaced map[string]bool) {
	isFamiliar, replaced = map[string]bool{}, map[string]bool{}
	for _, step := range h.Steps {
		for i, hunk := range step.Back {
			older, newer := wordings(hunk.Text), wordings(step.Added[i])
			for _, wording := range older {
				replaced[wording] = true
			}
			if len(older)*len(newer) > mostPairs {
				continue
			}
			for _, wording := range newer {
				if !slices.ContainsFunc(older, func(w string) bool { return resemblance(w, wording) > 0 }) {
					isFamiliar[wording] = step.Familiar
				}
			}
		}
	}
	return isFamiliar, replaced
}

// resemblance is 1 if a revision only goes on from a line, ticks it or mends a typing mistake. It is 0 unless they differ in one place, and a small one.
func resemblance(line, revision string) float64 {
	was, is := strings.Fields(line), strings.Fields(revision)
	switch {
	case len(was) > 1 && strings.HasPrefix(revision, line+" "), strings.EqualFold(revision, "x "+line), mendsOneWord(was, is):
		return 1
	case strings.HasPrefix(revision, line):
		return 0.99
	case len(was) == 1 && len(is) <= 2: // as in a script without spaces
		was, is = strings.Split(line, ""), strings.Split(revision, "")
	}
	shorter, start, end := min(len(was), len(is)), 0, 0
	for start < shorter && was[start] == is[start] {
		start++
	}
	for start+end < shorter && was[len(was)-1-end] == is[len(is)-1-end] {
		end++
	}
	// Entries of a log differ first in their writer's name, after any date.
	isOthers := start+end < shorter && !strings.ContainsFunc(strings.Join(was[:start], ""), unicode.IsLetter)
	if share := 2 * float64(start+end) / float64(len(was)+len(is)); share >= 0.6 && !isOthers {
		return min(share, 0.99)
	}
	return 0
}

func mendsOneWord(was, is []string) bool {
	if len(was) != len(is) || slices.Equal(was, is) {
		return false
	}
	at := 0
	for was[at] == is[at] {
		at++
	}
	wrong, right := was[at], is[at]
	if !slices.Equal(was[at+1:], is[at+1:]) || strings.ContainsAny(wrong+right, "0123456789") || len(wrong) < 3 || len(wrong) > 40 || len(right) > 40 {
		return false
	}
	// Names that differ in their last letter, such as workerA and workerB, are no mistake.
	isSwap := maps.Equal(letters(wrong), letters(right)) && levenshtein.ComputeDistance(wrong, right) == 2
	return isSwap || len(wrong) >= 5 && len(wrong) != len(right) && levenshtein.ComputeDistance(wrong, right) == 1
}

func letters(word string) map[rune]int {
	counts := map[rune]int{}
	for _, r := range word {
		counts[r]++
	}
	return counts
}

// wordingOf returns a line's words with the signs that change their meaning, or "" if it has none.
func wordingOf(line string) string {
	if !merge.HasWords(line) {
		return ""
	}
	return strings.Join(merge.Words(line, "<>=+-!%$&"), " ")
}

func wordings(text []byte) (found []string) {
	for line := range strings.Lines(string(text)) {
		if wording := wordingOf(line); wording != "" {
			found = append(found, wording)
		}
	}
	return found
}
