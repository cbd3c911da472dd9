package merge

import (
	"slices"
	"strings"
)

// revision is what one side did to a base.
type revision struct {
	changes []change
	// restyled holds, by position, the units that it only formatted differently.
	restyled map[int]string
}

// revisionOf matches units by their wording, so that a formatted unit is not taken for a new one.
func revisionOf(base, side []string) revision {
	r := revision{restyled: map[int]string{}}
	i, j, isCode := 0, 0, inCode(base)
	matchUpTo := func(end int) {
		for ; i < end; i, j = i+1, j+1 {
			if isCode[i] && base[i] != side[j] || !sameGist(base[i], side[j]) {
				r.changes = append(r.changes, change{i, i + 1, side[j : j+1]})
			} else if base[i] != side[j] {
				r.restyled[i] = side[j]
			}
		}
	}
	for _, c := range fineDiff(keysOf(base), keysOf(side)) {
		matchUpTo(c.start)
		c.units = side[j : j+len(c.units)]
		i, j = c.end, j+len(c.units)
		if c.start < c.end && len(c.units) > 0 && isBlank(strings.Join(base[c.start:c.end], "")) {
			// Text in the place of blank lines revises nothing, and so clashes with nothing.
			r.changes, c.units = append(r.changes, change{c.start, c.start, c.units}), nil
		}
		r.changes = append(r.changes, c)
	}
	matchUpTo(len(base))
	return r
}

// byWording merges sequences of units, once each has the moves of the others.
func (o *output) byWording(base, earlier, later []string) {
	base, earlier, later = shareMoves(base, earlier, later)
	sides := [2]revision{revisionOf(base, earlier), revisionOf(base, later)}
	styled := slices.Clone(base)
	for i, side := range sides {
		for at, unit := range side.restyled {
			styled[at] = unit
		}
		side.takeMarkers(base, sides[1-i].restyled)
	}
	offset, line := o.text.Len(), o.line
	o.interleave(styled, [2][]change{sides[0].changes, sides[1].changes})
	for i, side := range sides {
		o.listStranded(offset, line, side.stranded(base, sides[1-i]))
	}
}

// takeMarkers gives new list items the bullets that the other side gave their neighbours. Another bullet would start another list.
func (r revision) takeMarkers(base []string, restyled map[int]string) {
	for n, c := range r.changes {
		neighbour := c.start
		if c.start == c.end && c.start > 0 && markerOf(base[c.start-1]) != "" {
			neighbour--
		}
		if markerOf(restyled[neighbour]) == "" {
			continue
		}
		was, is := markerOf(base[neighbour]), markerOf(restyled[neighbour])
		r.changes[n].units = slices.Clone(c.units)
		for i, unit := range c.units {
			if markerOf(unit) == was {
				r.changes[n].units[i] = is + unit[len(was):]
			}
		}
	}
}

// stranded returns its insertions into passages that the other side took away, each with that passage as it had it.
func (r revision) stranded(base []string, other revision) (found []Clash) {
	gone, inserted := make([]bool, len(base)), map[int][]string{}
	for _, c := range other.changes {
		for i := c.start; i < c.end && len(c.units) == 0; i++ {
			gone[i] = true
		}
	}
	for _, c := range r.changes {
		for i := c.start; i < c.end; i++ {
			gone[i] = false // that is a clash already, or agreed
		}
		if c.start == c.end && !isBlank(strings.Join(c.units, "")) && !startsSection(c.units) {
			inserted[c.start] = append(inserted[c.start], c.units...)
		}
	}
	for start := 0; start < len(base); start++ {
		if !gone[start] || isBlank(base[start]) {
			continue
		}
		end, last := start, start
		for ; end < len(base) && (gone[end] || isBlank(base[end])); end++ {
			if !isBlank(base[end]) {
				last = end
			}
		}
		// What follows a passage is a part of it only if that is a whole section.
		if IsHeading(base[start]) {
			last = end
		}
		var passage, kept []string
		for i := start; i < end; i++ {
			if passage = append(passage, base[i]); i < last {
				passage, kept = append(passage, inserted[i+1]...), append(kept, inserted[i+1]...)
			}
		}
		if len(kept) > 0 {
			found = append(found, Clash{Kept: []byte(strings.Join(kept, "")), Lost: []byte(strings.Join(passage, ""))})
		}
		start = end
	}
	return found
}

// listStranded adds clashes whose texts have been written, in that order, since an offset and a line.
func (o *output) listStranded(offset, line int, stranded []Clash) {
	for _, clash := range stranded {
		first, _, _ := strings.Cut(string(clash.Kept), "\n")
		rest := o.text.String()[offset:]
		at := max(0, strings.Index(rest, first+"\n"))
		offset, line = offset+at, line+strings.Count(rest[:at], "\n")
		clash.Line = line + 1
		o.clashes = append(o.clashes, clash)
	}
}

func startsSection(units []string) bool {
	first := slices.IndexFunc(units, func(unit string) bool { return !isBlank(unit) })
	return first >= 0 && IsHeading(units[first])
}

// insertByStructure writes what both sides inserted at one place: once what both begin with, and then
// what carries on the passage above before what starts a new one.
func (o *output) insertByStructure(earlier, later []string) {
	common := 0
	for common < min(len(earlier), len(later)) && sameGist(earlier[common], later[common]) {
		common++
	}
	if common < min(len(earlier), len(later)) {
		if fence := slices.IndexFunc(later[:common], isFence); fence >= 0 {
			common = fence // two blocks of code that only begin alike
		}
		for common > 0 && !HasWords(later[common-1]) {
			common--
		}
	}
	o.write(later[:common]...)
	if earlier, later = earlier[common:], later[common:]; distanceOf(earlier) > distanceOf(later) {
		earlier, later = later, earlier
	}
	o.write(earlier...)
	o.write(later...)
}

func isFence(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
}

// inCode says of each line whether it is in a fenced block, where every character counts.
func inCode(lines []string) []bool {
	inside, found := false, make([]bool, len(lines))
	for i, line := range lines {
		inside = inside != isFence(line)
		found[i] = inside
	}
	return found
}

// distanceOf ranks an insertion by how far it sets itself apart from the line above.
func distanceOf(units []string) int {
	switch {
	case isBlank(strings.Join(units, "")):
		return 3
	case startsSection(units):
		return 2
	case isBlank(units[0]):
		return 1
	}
	return 0
}
