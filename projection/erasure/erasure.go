// Package erasure finds the text that a redaction is to mask, in the whole journal and in what arrives later.
package erasure

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/erased"
)

// An Erasure is some text, and where it is meant to be erased.
type Erasure struct {
	text erased.Set
	erased.Reach
	hasLongLine bool
}

// ErrNothingToErase is returned for an erasure that would have no text.
var ErrNothingToErase = fmt.Errorf("there is no line of %d or more bytes to look for", erased.Shortest)

var quotings = []*strings.Replacer{strings.NewReplacer(), strings.NewReplacer("'", "''"), strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`)}

// add takes one line, as it is and as YAML quotes it.
func (x Erasure) add(line string) {
	for _, quoting := range quotings {
		x.text.Add([]byte(quoting.Replace(line)))
	}
}

// addInSections divides a line that could lie across more than two chunks, and leaves out the sections that some older
// texts have. Only a confined erasure may divide, as other files could have a section without the rest.
func (x Erasure) addInSections(line string, older ...[]byte) {
	if len(line) <= longestLine {
		x.add(line)
		return
	}
	for sections := len(line)/longestLine + 1; sections > 0; sections-- {
		end := len(line) / sections
		for end < len(line) && !utf8.RuneStart(line[end]) {
			end++
		}
		if !slices.ContainsFunc(older, func(text []byte) bool { return bytes.Contains(text, []byte(line[:end])) }) {
			x.add(line[:end])
		}
		line = line[end:]
	}
}

// armour is the same around every key, and no part of any secret.
var armour = lazy.Regexp(`^-----(BEGIN|END) [A-Z0-9 ]+-----$`)

// linesOf splits a text, since a file may indent its lines or end them differently.
func linesOf(text string) (lines []string) {
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); len(line) >= erased.Shortest && utf8.ValidString(line) && !armour().MatchString(line) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (x Erasure) unlessEmpty() (Erasure, error) {
	if len(x.text.Sums) == 0 {
		return x, ErrNothingToErase
	}
	return x, nil
}

// Of returns the erasure of each line of a text, wherever it is.
func Of(text string) (Erasure, error) {
	x := Erasure{text: erased.NewSet()}
	for _, line := range linesOf(text) {
		x.add(line)
		x.hasLongLine = x.hasLongLine || len(line) > longestLine
	}
	return x.unlessEmpty()
}

// In reports whether a file on disk has any of its text, as far as a journaled file can reach. One that cannot be read
// has none.
func (x Erasure) In(path string) bool {
	file, err := filesys.OpenRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	isFound, _ := x.text.In(io.LimitReader(file, chunk.MaxFile))
	return isFound
}

// ErrChunked is returned for an event of a file that is stored in chunks, as a chunk also has the lines around the new ones.
var ErrChunked = errors.New("its file is large or is not UTF-8 text, so it is stored in chunks, which have old lines beside the new ones")

// OfEvent returns the erasure, from an event's files, of the text that it brought to them.
// That leaves out frontmatter that it carries whole, and values without which it would be void.
func OfEvent(s *projection.State, e *journal.Event) (Erasure, error) {
	x := Erasure{text: erased.NewSet()}
	if projection.IsChunk(e) {
		return x, ErrChunked
	}
	author := s.Judged().Member(e.Author)
	for i := range e.Parts {
		part, readable := s.Part(e, i)
		if !readable {
			continue
		}
		var before []byte
		path := part.Path()
		if x.Confine(path); author != nil {
			file, err := s.FileBefore(part.File(author), e)
			if before = file.Version.Content; err != nil {
				return x, err
			}
		}
		if _, base, text, isSave := s.SavedTexts(e, i, part); isSave {
			if chunk.IsList(text) || chunk.IsList(base) {
				return x, ErrChunked
			}
			x.addNew(text[frontmatter.BodyOffset(text):], before, base)
			continue
		}
		for start, text := range codec.Strings(part.Text) {
			if chunk.IsList(text) {
				return x, ErrChunked
			}
			body := text
			if d, err := frontmatter.Parse(text); err == nil {
				body = d.Body()
			}
			end := part.Offset + start + len(text)
			if !utf8.Valid(body) || string(text) == path || breaks(part, []journal.Range{{Start: uint64(end - len(body)), End: uint64(end)}}) != nil {
				continue
			}
			x.addNew(body, before, nil)
		}
	}
	return x.unlessEmpty()
}

// addNew takes the lines of a text that are neither in the file before it, even as a field's value, nor in its base.
func (x Erasure) addNew(text, before, base []byte) {
	known := map[string]bool{}
	for _, line := range linesOf(string(before)) {
		_, value, _ := strings.Cut(line, ": ")
		known[line], known[strings.Trim(value, `'"`)] = true, true
	}
	for _, line := range linesOf(string(base)) {
		known[line] = true
	}
	for _, line := range linesOf(string(text)) {
		if !known[line] {
			x.addInSections(line, before, base)
		}
	}
}
