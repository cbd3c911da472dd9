package dashboard

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

type diffLine struct{ Kind, Text string }

// diffLines returns those of a unified diff, without its heading.
func diffLines(diff string) (lines []diffLine) {
	const most = 5000
	var removed []int // which wait for the lines that replace them
	for line := range strings.Lines(diff[max(strings.Index(diff, "\n@@")+1, 0):]) {
		l := diffLine{map[byte]string{'+': "added", '-': "removed", '@': "hunk"}[line[0]], strings.TrimRight(line, "\r\n")}
		switch {
		case line[0] == '-':
			removed = append(removed, len(lines))
		case line[0] == '+' && len(removed) > 0:
			old := &lines[removed[0]]
			sides := contrasted(old.Text[1:], l.Text[1:])
			old.Text, l.Text, removed = "-"+sides[0], "+"+sides[1], removed[1:]
		case line[0] != '+' && line[0] != '\\':
			l.Text, removed = clipped(unchangedReach, l.Text), nil
		}
		lines = append(lines, l)
	}
	if len(lines) > most {
		lines = append(lines[:most], diffLine{"hunk", fmt.Sprintf("%d more lines are not shown here; awp-replay prints them all.", len(lines)-most)})
	}
	return lines
}

// unchangedReach is how many characters are shown on each side of a change.
const unchangedReach = 400

// contrasted returns two long texts with marks around what differs, and without most of what they have in common.
func contrasted(a, b string) [2]string {
	if min(len(a), len(b)) <= unchangedReach {
		return [2]string{a, b}
	}
	start, end := 0, 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for start > 0 && (start < len(a) && !utf8.RuneStart(a[start]) || start < len(b) && !utf8.RuneStart(b[start])) {
		start--
	}
	for start+end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	for end > 0 && !utf8.RuneStart(a[len(a)-end]) {
		end--
	}
	before, after := lastOf(unchangedReach, a[:start])+markStart, markEnd+clipped(unchangedReach, a[len(a)-end:])
	return [2]string{before + a[start:len(a)-end] + after, before + b[start:len(b)-end] + after}
}

func lastOf(bytes int, text string) string {
	if len(text) <= bytes {
		return text
	}
	return "…" + strings.ToValidUTF8(text[len(text)-bytes:], "")
}
