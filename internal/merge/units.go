package merge

import (
	"slices"
	"strings"
)

// output is a merge in progress.
type output struct {
	rules   rules
	text    strings.Builder
	line    int // how many have been written
	clashes []Clash
}

func (o *output) write(units ...string) {
	for _, unit := range units {
		o.text.WriteString(unit)
		o.line += strings.Count(unit, "\n")
	}
}

func (o *output) clash(kept, lost string) {
	if !o.rules.agree(kept, lost) {
		o.clashes = append(o.clashes, Clash{Line: o.line + 1, Kept: []byte(kept), Lost: []byte(lost)})
	}
	o.write(kept)
}

// union writes every unit of both sides, those that they have in common once.
func (o *output) union(earlier, later []string) {
	at := 0
	for _, c := range diff(earlier, later) {
		o.write(earlier[at:c.end]...)
		o.write(c.units...)
		at = c.end
	}
	o.write(earlier[at:]...)
}

// byPosition merges sequences of units: the lines of a text, or the items of a list.
func (o *output) byPosition(base, earlier, later []string) {
	o.interleave(base, [2][]change{fineDiff(base, earlier), fineDiff(base, later)})
}

// interleave writes base with the changes of both sides.
func (o *output) interleave(base []string, sides [2][]change) {
	at := 0
	for len(sides[0])+len(sides[1]) > 0 {
		start := len(base)
		for _, side := range sides {
			if len(side) > 0 {
				start = min(start, side[0].start)
			}
		}
		o.write(base[at:start]...)
		o.rules.insertions(o, takeInsertion(&sides[0], start), takeInsertion(&sides[1], start))
		var group [2][]change
		group, at = takeOverlapping(&sides, start)
		o.replacements(base[start:at], start, group)
	}
	o.write(base[at:]...)
}

func takeInsertion(side *[]change, at int) (units []string) {
	for ; len(*side) > 0 && (*side)[0].end == at; *side = (*side)[1:] {
		units = append(units, (*side)[0].units...)
	}
	return units
}

// takeOverlapping removes the changes that start at start, and all that overlap them.
func takeOverlapping(sides *[2][]change, start int) (group [2][]change, end int) {
	end = start
	for grew := true; grew; {
		grew = false
		for i := range sides {
			for len(sides[i]) > 0 && (sides[i][0].start == start || sides[i][0].start < end) {
				group[i], end, grew = append(group[i], sides[i][0]), max(end, sides[i][0].end), true
				sides[i] = sides[i][1:]
			}
		}
	}
	return group, end
}

// insertInOrder writes what both sides inserted at one place. If one only adds to the other, they are one insertion.
func (o *output) insertInOrder(earlier, later []string) {
	shorter, longer := earlier, later
	if len(shorter) > len(longer) {
		shorter, longer = longer, shorter
	}
	if slices.Equal(shorter, longer[:len(shorter)]) {
		o.write(longer...)
		return
	}
	o.write(earlier...)
	o.write(later...)
}

// replacements writes a passage, which starts at offset in the base, as the sides changed it.
func (o *output) replacements(passage []string, offset int, group [2][]change) {
	for i, side := range group {
		if !slices.ContainsFunc(side, func(c change) bool { return c.start < c.end }) {
			o.write(changed(passage, offset, group[1-i]))
			for _, insertion := range side {
				o.write(insertion.units...)
			}
			return
		}
	}
	kept, lost := changed(passage, offset, group[1]), changed(passage, offset, group[0])
	onlyDeletes := !slices.ContainsFunc(group[1], func(c change) bool { return len(c.units) > 0 })
	rewrites := slices.ContainsFunc(group[0], func(c change) bool {
		return c.end-c.start > 1 || len(c.units) > 0 && c.start < c.end && !Alike(passage[c.start-offset], c.units[0])
	})
	if o.rules.keepsRewrites && onlyDeletes && rewrites {
		kept, lost = lost, kept
	}
	o.clash(kept, lost)
}

func changed(passage []string, offset int, changes []change) string {
	var units []string
	at := 0
	for _, c := range changes {
		units, at = append(append(units, passage[at:c.start-offset]...), c.units...), c.end-offset
	}
	return strings.Join(append(units, passage[at:]...), "")
}
