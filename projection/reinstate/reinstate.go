// Package reinstate puts an earlier version, or the text that lost a conflict, back into its file.
package reinstate

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/projection"
)

// Content returns a file's with a conflict's lost text back: in place of the text that won,
// or, if both is set, before it.
func Content(c projection.Conflict, content []byte, both bool) ([]byte, error) {
	if _, isWhole := c.Rival(projection.FileID{}); isWhole {
		return c.Passages[0].Lost, nil
	} else if c.Reason == projection.CreatedTwice { // two whole files, each with its frontmatter
		base, earlier, later := c.Passages[0].Kept, content, c.Passages[0].Lost // so what has changed since stays
		if both {
			base, earlier, later = nil, later, earlier
		}
		merged, _ := merge.ThreeWay(base, earlier, later)
		return merged, nil
	}
	lineEnd := []byte(frontmatter.LineEnd(content))
	ended := func(text []byte) []byte {
		if len(text) == 0 || text[len(text)-1] == '\n' {
			return text
		}
		return slices.Concat(text, lineEnd)
	}
	unended := len(ended(content)) > len(content)
	content = ended(content)
	for _, p := range slices.Backward(c.Passages) {
		kept := ended(p.Kept)
		start := Nearest(content, kept, p.Line)
		if start < 0 {
			return nil, fmt.Errorf("the text near line %d has changed since", p.Line)
		}
		if both {
			kept = nil
		}
		content = slices.Concat(content[:start], ended(p.Lost), content[start+len(kept):])
	}
	if unended {
		content = bytes.TrimSuffix(content, lineEnd)
	}
	return content, nil
}

// Nearest returns the offset of the occurrence of passage that starts closest to a line, or -1.
func Nearest(content, passage []byte, line int) int {
	best, bestDistance := -1, 0
	for offset, n := 0, 1; ; n++ {
		distance := max(n-line, line-n)
		if bytes.HasPrefix(content[offset:], passage) && (best < 0 || distance < bestDistance) {
			best, bestDistance = offset, distance
		}
		if offset == len(content) {
			return best
		}
		if next := bytes.IndexByte(content[offset:], '\n'); next >= 0 {
			offset += next + 1
		} else {
			offset = len(content)
		}
	}
}
