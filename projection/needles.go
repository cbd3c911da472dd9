package projection

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/internal/erased"
)

// ErrNothingToErase is returned for an erasure that would have no text.
var ErrNothingToErase = fmt.Errorf("there is no line of %d or more bytes to look for", erased.Shortest)

// filler is the least that a redaction leaves.
var filler = bytes.Repeat([]byte{journal.Filler}, erased.Shortest)

var quotings = []*strings.Replacer{strings.NewReplacer(), strings.NewReplacer("'", "''"), strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`)}

// add takes one line, as it is and as YAML quotes it.
func (x Erasure) add(line string) {
	for _, quoting := range quotings {
		x.text.Add([]byte(quoting.Replace(line)))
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

// ErasureOf returns the erasure of each line of a text, wherever it is.
func ErasureOf(text string) (Erasure, error) {
	x := Erasure{text: erased.NewSet()}
	for _, line := range linesOf(text) {
		x.add(line)
	}
	return x.unlessEmpty()
}

// In reports whether content has any of its text.
func (x Erasure) In(content []byte) bool { return len(x.text.Find(content, 0)) > 0 }

// ErasureOfEvent returns the erasure, from an event's files, of the text that it brought to them.
// That leaves out frontmatter that it carries whole, and values without which it would be void.
func (s *State) ErasureOfEvent(e *journal.Event) (Erasure, error) {
	x := Erasure{text: erased.NewSet()}
	author := s.judged.Member(e.Author)
	for i := range e.Parts {
		part, readable := s.plain(e, i)
		if !readable {
			continue
		}
		path, known := part.path(), map[string]bool{}
		if x.Files = append(x.Files, digestOf([]byte(path))); author != nil {
			before, err := s.FileBefore(fileOf(author, path), e)
			if err != nil {
				return x, err
			}
			for _, line := range linesOf(string(before.Version.Content)) {
				_, value, _ := strings.Cut(line, ": ")
				known[line], known[strings.Trim(value, `'"`)] = true, true
			}
		}
		if _, base, text, isSave := s.savedTexts(e, i, part); isSave {
			x.addNew(text[frontmatter.BodyOffset(text):], known, base)
			continue
		}
		for start, text := range codec.Strings(part.text) {
			body := text
			if d, err := frontmatter.Parse(text); err == nil {
				body = d.Body()
			}
			end := part.offset + start + len(text)
			if !utf8.Valid(body) || string(text) == path || part.breaks([]journal.Range{{Start: uint64(end - len(body)), End: uint64(end)}}) != nil {
				continue
			}
			x.addNew(body, known, nil)
		}
	}
	return x.unlessEmpty()
}

// addNew takes the lines of a text that are neither known nor in its base.
func (x Erasure) addNew(text []byte, known map[string]bool, base []byte) {
	for _, line := range linesOf(string(base)) {
		known[line] = true
	}
	for _, line := range linesOf(string(text)) {
		if !known[line] {
			x.add(line)
		}
	}
}

// inheritMasks keeps a save from putting text back into a file that it was erased from: one from an editor
// that still had the old file open, or an old version from git.
func (d *Directory) inheritMasks(s *sighting, base *[]byte) error {
	if d.state.store.Maskings() == 0 {
		return nil
	}
	now, err := d.state.File(s.file)
	if err == nil {
		now, err = d.state.Follow(now)
	}
	if err != nil || !now.Redacted {
		return err
	}
	if s.content, err = d.state.withoutErased(s.file, s.content); err == nil {
		*base, err = d.state.withoutErased(s.file, *base)
	}
	return err
}

// Scrub takes erased text out of the copies that the directory keeps: of earlier versions, and of files which it could not rewrite.
func (d *Directory) Scrub() error {
	batch := d.state.store.NewBatch()
	err := each(d.table, keyRecord, func(path string, r record) error {
		base, err := d.base(path, r)
		masked, maskErr := d.state.withoutErased(r.File, base.Content)
		if now, _ := d.state.placedAt(path); now.Digest != r.Digest && !bytes.Equal(masked, base.Content) {
			batch.Set(d.table, baseKey(path, r.Digest), masked)
		}
		return cmp.Or(err, maskErr, d.scrubTrail(batch, path, r.File))
	})
	if err != nil {
		return err
	}
	err = each(d.table, keyGhost, func(path string, g ghost) error { return d.scrubGhost(batch, path, g) })
	return cmp.Or(err, batch.Commit(false))
}

func (d *Directory) scrubGhost(batch *journal.Batch, path string, g ghost) error {
	file, err := d.state.File(g.Record.File)
	if err != nil {
		return err
	}
	if file.MovedTo == "" && len(file.Removed) == 0 { // its path may be what is erased
		t, err := d.trailAt(path)
		d.dropTrail(batch, path, t)
		batch.Delete(d.table, keyGhost+path)
		return err
	}
	if g.Content, err = d.state.withoutErased(file.ID, g.Content); err != nil {
		return err
	}
	batch.Set(d.table, keyGhost+path, codec.Encode(g))
	return d.scrubTrail(batch, path, file.ID)
}

func (d *Directory) scrubTrail(batch *journal.Batch, path string, id FileID) error {
	erasures, err := d.state.erasuresOf(id)
	if err != nil || len(erasures) == 0 {
		return err
	}
	return each(d.table, keyStep+path+"\x00", func(n string, step trailStep) error {
		before := codec.Encode(step)
		for i := range step.Back {
			step.Back[i].Text, step.Added[i] = without(erasures, step.Back[i].Text), without(erasures, step.Added[i])
		}
		if after := codec.Encode(step); !bytes.Equal(before, after) {
			batch.Set(d.table, keyStep+path+"\x00"+n, after)
		}
		return nil
	})
}
