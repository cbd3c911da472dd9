package memory

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/awp/awp/internal/frontmatter"
)

// SetPinned returns a file with one entry pinned or unpinned, by its position in [Read]. The file is in UTF-8.
func SetPinned(content, ledger []byte, position int, pinned bool) ([]byte, error) {
	e := corrected(content, ledger)[position]
	switch {
	case e.Pinned == pinned:
		return content, nil
	case e.end == 0:
		d, err := frontmatter.Parse(content)
		if err == nil && pinned {
			err = d.Set(frontmatter.Literal("true"), entriesKey, strconv.Itoa(e.item), "pinned")
		} else if err == nil {
			err = d.Delete(entriesKey, strconv.Itoa(e.item), "pinned")
		}
		if err != nil {
			return nil, errors.New("the entry is written in a way that cannot be changed in place; set its pinned field by hand")
		}
		return d.Bytes(), nil
	case pinned && pinnedHeading().MatchString(e.text): // which the mark would make another heading
		return nil, errors.New("that is the heading Pinned, which already pins the entries under it")
	case pinned:
		return slices.Concat(content[:e.end], []byte(pinMark), content[e.end:]), nil
	case strings.HasSuffix(string(content[:e.end]), pinMark):
		return slices.Concat(content[:e.end-len(pinMark)], content[e.end:]), nil
	}
	return nil, errors.New("the entry is under a heading Pinned; move it from there by hand")
}
