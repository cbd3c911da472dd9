package merge

import (
	"cmp"
	"slices"
)

// An order lists the positions of a base's units as one version has them.
type order []int

// shareMoves puts all three versions in one order, which has the moves of both sides. What a side
// changed or added goes along with the units that it belongs to.
func shareMoves(base, earlier, later []string) (_, _, _ []string) {
	keys := keysOf(base)
	first, second := orderOf(base, keys, earlier), orderOf(base, keys, later)
	if slices.IsSorted(first) && slices.IsSorted(second) {
		return base, earlier, later
	}
	both := first.withMovesOf(second)
	return arranged(base, both), rearranged(base, earlier, first, both), rearranged(base, later, second, both)
}

// orderOf finds each unit that has words and occurs once. Any other goes with the one above it or, from a heading on, the one below.
func orderOf(base, keys, side []string) order {
	type occurrences struct{ inBase, inSide, at int }
	seen := make(map[string]occurrences, len(base))
	for _, key := range keys {
		seen[key] = occurrences{inBase: seen[key].inBase + 1}
	}
	for at, key := range keysOf(side) {
		if o, known := seen[key]; known {
			seen[key] = occurrences{o.inBase, o.inSide + 1, at}
		}
	}
	places, above, headingAt := make([]int, len(base)), -1, -1
	for i, key := range keys {
		if o := seen[key]; o.inBase == 1 && o.inSide == 1 && HasWords(base[i]) {
			for ; headingAt >= 0 && headingAt < i; headingAt++ {
				places[headingAt] = o.at
			}
			above, headingAt = o.at, -1
		} else if headingAt < 0 && IsHeading(base[i]) {
			headingAt = i
		}
		places[i] = above
	}
	return sortedBy(places)
}

// sortedBy returns the positions of some ranks, from the lowest rank up.
func sortedBy(ranks []int) order {
	positions := make(order, len(ranks))
	for i := range positions {
		positions[i] = i
	}
	slices.SortStableFunc(positions, func(a, b int) int { return cmp.Compare(ranks[a], ranks[b]) })
	return positions
}

// withMovesOf returns the order with the units that another has moved placed as that one has them.
func (o order) withMovesOf(other order) (both order) {
	if slices.IsSorted(o) {
		return other
	}
	stays := make([]bool, len(o))
	for _, pair := range anchors(slices.Sorted(slices.Values(other)), other) {
		stays[pair[0]] = true
	}
	following, above := map[int]order{}, -1
	for _, unit := range other {
		if stays[unit] {
			above = unit
		} else {
			following[above] = append(following[above], unit)
		}
	}
	both = following[-1]
	for _, unit := range o {
		if stays[unit] {
			both = append(append(both, unit), following[unit]...)
		}
	}
	return both
}

func arranged(units []string, o order) []string {
	result := make([]string, len(o))
	for i, position := range o {
		result[i] = units[position]
	}
	return result
}

// rearranged takes a side from its own order to another.
func rearranged(base, side []string, own, wanted order) []string {
	if slices.Equal(own, wanted) {
		return side
	}
	rankOf := sortedBy(wanted)
	rankAt := func(i int) int {
		switch {
		case i < 0:
			return -1
		case i == len(own):
			return len(own)
		}
		return rankOf[own[i]]
	}
	base = arranged(base, own)
	var ranks []int
	next := 0
	for _, c := range append(revisionOf(base, side).changes, change{start: len(base), end: len(base)}) {
		for ; next < c.start; next++ {
			ranks = append(ranks, rankAt(next))
		}
		owner := c.start
		if c.start == c.end && !startsSection(c.units) {
			owner--
		}
		ranks, next = append(ranks, slices.Repeat([]int{rankAt(owner)}, len(c.units))...), c.end
	}
	return arranged(side, sortedBy(ranks))
}
