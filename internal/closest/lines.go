package closest

import (
	"strings"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/merge"
)

// tally counts the lines that have words, by their wording.
func tally(text []byte) map[string]int {
	counts := map[string]int{}
	count(counts, text, 1)
	return counts
}

func count(counts map[string]int, text []byte, times int) {
	for _, wording := range wordings(text) {
		counts[wording] += times
	}
}

// prose is the tally of a file's body, without its headings.
func prose(content []byte) map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(string(content[frontmatter.BodyOffset(content):])) {
		if wording := wordingOf(line); wording != "" && !merge.IsHeading(strings.TrimPrefix(line, frontmatter.BOM)) {
			counts[wording]++
		}
	}
	return counts
}

func overlap(a, b map[string]int) (n int) {
	for wording, times := range a {
		n += min(times, b[wording])
	}
	return n
}

func total(counts map[string]int) int { return overlap(counts, counts) }

// Gap is what is known of a file between its last version and a save.
type Gap uint8

// The gaps.
const (
	Overwritten Gap = iota // it is the same file
	Replaced               // it is a new file, as after rm, but also after an editor's rename
	Recreated              // the old file was removed before the new one was made
	Away                   // it was seen missing or empty
)

// IsFresh reports whether a save was written into an empty file, and not made from the closest version.
// The less is known to have happened to the file, the plainer that must be.
func (h History) IsFresh(save []byte, c Choice, gap Gap) bool {
	removed := 0
	for _, hunk := range c.Hunks {
		removed += hunk.End - hunk.Start
	}
	if c.Age == 0 && 2*removed < len(c.Base) {
		return false
	}
	had, has, isUnrelated := total(prose(h.Newest)), total(prose(save)), overlap(tally(c.Base), tally(save)) == 0
	switch base := prose(c.Base); gap {
	case Away:
		if len(base) == 0 {
			return overlap(tally(h.Newest), tally(save)) == 0
		}
		return 2*overlap(base, prose(save)) < total(base)
	case Recreated:
		return had > 0 && overlap(base, prose(save)) == 0
	case Replaced:
		return had > 1 && overlap(base, prose(save)) == 0 && (isUnrelated || had >= 2*has)
	}
	return had >= max(10, 4*has) && isUnrelated
}

// Lines are a file's wordings, for comparing it with many others.
type Lines struct{ all, prose map[string]int }

// LinesOf returns those of a file.
func LinesOf(content []byte) Lines { return Lines{tally(content), prose(content)} }

// Within returns the share of its words that are in lines which another file has too. It is 0 if the two have little prose in common.
func (l Lines) Within(other Lines) float64 {
	shared, all := 0, 0
	for wording, times := range l.all {
		shared, all = shared+len(wording)*min(times, other.all[wording]), all+len(wording)*times
	}
	if all == 0 || 2*overlap(l.prose, other.prose) < total(l.prose) {
		return 0
	}
	return float64(shared) / float64(all)
}
