package closest

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/awp/awp/internal/merge"
)

// mostPairs bounds the comparisons within one hunk. Past it, a passage was rewritten and not revised.
const mostPairs = 4096

// revisions finds the recent lines that a save revises, and so must have seen. Two writers' entries in a log resemble each
// other too, so a line counts only if all its words are kept or, as neutral, if it is similar and familiar.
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

// resemblance is 1 if a revision keeps every word of a line but for a typing mistake, and 0 if the two have little in common.
func resemblance(line, revision string) float64 {
	was, is := strings.Fields(line), strings.Fields(revision)
	if len(was) > 1 && strings.Contains(" "+revision+" ", " "+line+" ") || mendsOneWord(was, is) {
		return 1
	}
	if len(was) == 1 && len(is) <= 2 { // as in a script without spaces, or a word still being typed
		was, is = strings.Split(line, ""), strings.Split(revision, "")
	} else if strings.HasPrefix(revision, line) {
		return 0.99
	}
	counts := func(words []string) map[string]int {
		n := map[string]int{}
		for _, word := range words {
			n[word]++
		}
		return n
	}
	if dice := 2 * float64(overlap(counts(was), counts(is))) / float64(len(was)+len(is)); dice >= 0.6 {
		return min(dice, 0.99)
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

func wordings(text []byte) (found []string) {
	for line := range strings.Lines(string(text)) {
		if wording := merge.Wording(line); wording != "" {
			found = append(found, wording)
		}
	}
	return found
}
