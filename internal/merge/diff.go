package merge

import (
	"bytes"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// change replaces units [start, end) of a base.
type change struct {
	start, end int
	units      []string
}

func lines(text string) []string { return slices.Collect(strings.Lines(text)) }

// diff returns the changes that turn a into b. The library's search gives up after 100 differences,
// so it is run between the units that occur once on each side.
func diff(a, b []string) (changes []change) {
	i, j := 0, 0
	for _, anchor := range append(anchors(a, b), [2]int{len(a), len(b)}) {
		if i < anchor[0] || j < anchor[1] {
			for _, d := range lcs.DiffLines(a[i:anchor[0]], b[j:anchor[1]]) {
				changes = append(changes, change{i + d.Start, i + d.End, b[j+d.ReplStart : j+d.ReplEnd]})
			}
		}
		i, j = anchor[0]+1, anchor[1]+1
	}
	return changes
}

// anchors returns the positions of the longest run, in order, of units that occur once in each of a and b.
func anchors[T comparable](a, b []T) [][2]int {
	type occurrences struct{ inA, inB, atB int }
	seen := make(map[T]occurrences, len(a))
	for _, unit := range a {
		seen[unit] = occurrences{inA: seen[unit].inA + 1}
	}
	for j, unit := range b {
		if o, ok := seen[unit]; ok {
			seen[unit] = occurrences{o.inA, o.inB + 1, j}
		}
	}
	type link struct {
		at       [2]int
		previous *link
	}
	tails := []*link{nil} // tails[n] ends the best run of length n
	for i, unit := range a {
		if o := seen[unit]; o.inA == 1 && o.inB == 1 {
			n := sort.Search(len(tails)-1, func(n int) bool { return tails[n+1].at[1] > o.atB })
			if n+1 == len(tails) {
				tails = append(tails, nil)
			}
			tails[n+1] = &link{[2]int{i, o.atB}, tails[n]}
		}
	}
	var run [][2]int
	for l := tails[len(tails)-1]; l != nil; l = l.previous {
		run = append(run, l.at)
	}
	slices.Reverse(run)
	return run
}

// likeness counts the bytes that a and b share at their ends, or is 0 if that is under half of the shorter.
func likeness(a, b string) int {
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	shorter, prefix, suffix := min(len(a), len(b)), 0, 0
	for prefix < shorter && a[prefix] == b[prefix] {
		prefix++
	}
	for prefix+suffix < shorter && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	if shared := prefix + suffix; 2*shared >= shorter {
		return shared
	}
	return 0
}

// Alike reports whether b could be a revision of the line a.
func Alike(a, b string) bool { return likeness(a, b) > 0 }

// fineDiff is diff with each change split as far as it can be told apart: a revised unit, a deleted
// unit, an insertion, or a passage that was rewritten. Smaller changes clash less.
func fineDiff(a, b []string) (changes []change) {
	const window = 32
	unpaired := func(start, end int, units []string) {
		if len(units) > 0 {
			changes = append(changes, change{start, end, units})
			return
		}
		for i := start; i < end; i++ {
			changes = append(changes, change{i, i + 1, nil})
		}
	}
	for _, c := range diff(a, b) {
		start, units := c.start, c.units
		for i := c.start; i < c.end; i++ {
			best, score := -1, 0
			for j, unit := range units[:min(window, len(units))] {
				if s := likeness(a[i], unit); s > score {
					best, score = j, s
				}
			}
			if best < 0 || i+1 < c.end && likeness(a[i+1], units[best]) > score {
				continue
			}
			unpaired(start, i, units[:best])
			if a[i] != units[best] {
				changes = append(changes, change{i, i + 1, units[best : best+1]})
			}
			start, units = i+1, units[best+1:]
		}
		unpaired(start, c.end, units)
	}
	return changes
}

// A Hunk replaces the bytes [Start, End) of a text. It always holds whole lines.
type Hunk struct {
	_          struct{} `cbor:",toarray"`
	Start, End int
	Text       []byte
}

// Diff returns the hunks that turn from into to.
func Diff(from, to []byte) (hunks []Hunk) {
	a := lines(string(from))
	offsets := make([]int, len(a)+1)
	for i, line := range a {
		offsets[i+1] = offsets[i] + len(line)
	}
	for _, c := range diff(a, lines(string(to))) {
		hunks = append(hunks, Hunk{Start: offsets[c.start], End: offsets[c.end], Text: []byte(strings.Join(c.units, ""))})
	}
	return hunks
}

// Patch is [Diff], but quick where the texts begin or end alike. The fold does not use it, so its hunks may change.
func Patch(from, to []byte) []Hunk {
	shorter, start, end := min(len(from), len(to)), 0, 0
	for start < shorter && from[start] == to[start] {
		start++
	}
	start = bytes.LastIndexByte(from[:start], '\n') + 1
	for start+end < shorter && from[len(from)-1-end] == to[len(to)-1-end] {
		end++
	}
	_, wholeLines, _ := bytes.Cut(from[len(from)-end:], []byte("\n"))
	hunks := Diff(from[start:len(from)-len(wholeLines)], to[start:len(to)-len(wholeLines)])
	for i := range hunks {
		hunks[i].Start, hunks[i].End = hunks[i].Start+start, hunks[i].End+start
	}
	return hunks
}

// Apply returns text with the hunks applied.
func Apply(text []byte, hunks []Hunk) ([]byte, error) {
	result, at := make([]byte, 0, len(text)), 0
	for _, h := range hunks {
		if h.Start < at || h.End < h.Start || h.End > len(text) {
			return nil, errors.New("its patch does not fit its text")
		}
		result, at = append(append(result, text[at:h.Start]...), h.Text...), h.End
	}
	return append(result, text[at:]...), nil
}
