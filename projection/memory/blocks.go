package memory

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
)

// A block is a line of a file's body, or some lines that belong together.
type block struct {
	// text has LF for its line ends, and none at its end.
	text string
	// end is the offset where the text ends, and next the one after its line end.
	end, next int
	// inPinned is set from a heading Pinned until the next of its level or a higher one.
	isHeading, inPinned bool
}

var (
	heading       = lazy.Regexp(`^(#{1,6}) `)
	pinnedHeading = lazy.Regexp(`(?i)^#{1,6} +pinned[ :]*$`)
	fenceStart    = lazy.Regexp("^ {0,3}(```+|~~~+)[^`]*$")
)

// blocks yields those of a file that are not blank.
func blocks(content []byte) iter.Seq[block] {
	body := content
	if d, err := frontmatter.Parse(content); err == nil {
		body = d.Body()
	}
	body = bytes.TrimPrefix(body, []byte(frontmatter.BOM))
	return func(yield func(block) bool) {
		lines := slices.Collect(strings.Lines(string(body)))
		for offset, pinnedLevel, fenced := len(content)-len(body), 0, 0; len(lines) > 0; {
			n := 1
			if fenced <= 0 {
				fenced = fenceLength(lines)
			}
			switch {
			case pinnedLevel > 0 && fenced > 0:
				n = fenced
			case bulletStart().MatchString(lines[0]), pinnedLevel > 0 && strings.HasPrefix(lines[0], "- "):
				for n < len(lines) && strings.HasPrefix(lines[n], continuation) {
					n++
				}
			}
			raw := strings.Join(lines[:n], "")
			trimmed := strings.TrimSuffix(strings.TrimSuffix(raw, "\n"), "\r")
			b := block{text: strings.ReplaceAll(trimmed, "\r\n", "\n"), end: offset + len(trimmed), next: offset + len(raw)}
			if match := heading().FindStringSubmatch(b.text); match != nil && fenced == 0 {
				if b.isHeading = true; len(match[1]) <= pinnedLevel {
					pinnedLevel = 0
				}
				if pinnedLevel == 0 && pinnedHeading().MatchString(b.text) {
					pinnedLevel = len(match[1])
				}
			}
			lines, offset, fenced, b.inPinned = lines[n:], b.next, fenced-n, pinnedLevel > 0
			if strings.TrimSpace(b.text) != "" && !yield(b) {
				return
			}
		}
	}
}

// fenceLength counts the lines of the fenced code that lines start with, if any. It ends at a logged
// entry, so that one fence that was never closed does not swallow the rest of the day.
func fenceLength(lines []string) int {
	opening := fenceStart().FindStringSubmatch(lines[0])
	if opening == nil {
		return 0
	}
	for i, line := range lines[1:] {
		if strings.HasPrefix(strings.TrimSpace(line), opening[1]) {
			return i + 2
		} else if bulletStart().MatchString(line) {
			return i + 1
		}
	}
	return len(lines)
}
