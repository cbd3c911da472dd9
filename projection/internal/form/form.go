// Package form applies an operation to a file's frontmatter, changing only the lines that it must.
package form

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/projection"
)

// Editor is a file being changed. After its first failure it does nothing more.
type Editor struct {
	// Document may lack all but the last item of the list that [EditLog] was given.
	*frontmatter.Document
	Step projection.Step

	err     error
	clashes []func()
}

// ErrTooLarge is why a change that would grow a file too far is void.
var ErrTooLarge = fmt.Errorf("the file would pass the limit of %d MiB", filing.MaxFileSize>>20)

// Edit changes a file or, if edit fails, makes the change void. As a hand edit does, it brings back one that was removed meanwhile.
func Edit(f *projection.File, step projection.Step, edit func(*Editor) error) {
	EditLog(f, step, "", edit)
}

// Sideline leaves a file as it is, and lists what edit would have made of it as a conflict.
func Sideline(f *projection.File, step projection.Step, edit func(*Editor) error) {
	trial := projection.File{Exists: f.Exists, Content: f.Content}
	if EditLog(&trial, step, "", edit) {
		f.KeepLost(step, projection.Superseded, trial.Content)
	}
}

// bulk is the range of a log's items that an edit need not parse.
type bulk struct{ Start, End int }

// EditLog is [Edit] for a file with a list that only grows. Parsing all of that for each
// change would make its history quadratic, so edit does not see it. It reports whether the change stands.
func EditLog(f *projection.File, step projection.Step, log string, edit func(*Editor) error) bool {
	before := *f
	err := errors.New("there is no such file")
	if f.Revive() {
		err = editLog(f, step, log, edit)
	}
	if err != nil {
		*f = before
		f.Refuse(step, err)
	}
	return err == nil
}

func editLog(f *projection.File, step projection.Step, log string, edit func(*Editor) error) error {
	aside := bulkOf(f, log)
	e := &Editor{Step: step}
	if e.Document, e.err = frontmatter.Parse(slices.Concat(f.Content[:aside.Start], f.Content[aside.End:])); e.err == nil {
		e.fail(edit(e))
	}
	whole := func() ([]byte, bulk) {
		start, end, _ := e.ListBulk(log)
		return slices.Concat(e.Bytes()[:start], f.Content[aside.Start:aside.End], e.Bytes()[start:]), bulk{start, end + aside.End - aside.Start}
	}
	var unclashed []byte
	if e.err == nil && len(e.clashes) > 0 {
		unclashed, _ = whole()
		for _, overwrite := range e.clashes {
			overwrite()
		}
	}
	if e.err != nil {
		return e.err
	}
	content, next := whole()
	if len(content) > filing.MaxFileSize {
		return ErrTooLarge
	}
	if f.Set(content); log != "" {
		f.Hint = codec.Encode(next)
	}
	if unclashed != nil {
		f.KeepLost(step, projection.ChangedTwice, unclashed)
	}
	return nil
}

// WithoutLog returns a file's content without most of a list that [EditLog] has just added to, given the hint which that left.
func WithoutLog(content, hint []byte) []byte {
	aside, _ := codec.Decode[bulk](hint) // without one, all stays
	return slices.Concat(content[:aside.Start], content[aside.End:])
}

func bulkOf(f *projection.File, log string) (b bulk) {
	if log == "" {
		return b
	}
	if hinted, err := codec.Decode[bulk](f.Hint); err == nil {
		return hinted
	}
	if d, err := frontmatter.Parse(f.Content); err == nil {
		b.Start, b.End, _ = d.ListBulk(log)
	}
	return b
}

func (e *Editor) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *Editor) try(path []string, change func() error) {
	if e.err == nil && change() != nil {
		e.err = fmt.Errorf("its field %s is written in a way that cannot be changed in place; write it as plain key: value lines", strings.Join(path, "."))
	}
}

// Put sets a field.
func (e *Editor) Put(value frontmatter.Value, path ...string) {
	e.try(path, func() error { return e.Set(value, path...) })
}

// PutText sets a field of text.
func (e *Editor) PutText(text string, path ...string) {
	if e.Text(path...) != text {
		e.Put(frontmatter.String(text), path...)
	}
}

// PutOrDrop sets a field to a mapping, or removes it if that is empty.
func (e *Editor) PutOrDrop(mapping frontmatter.Mapping, path ...string) {
	if len(mapping) == 0 {
		e.Drop(path...)
	} else {
		e.Put(mapping, path...)
	}
}

// Add appends an item to a list.
func (e *Editor) Add(item frontmatter.Value, path ...string) {
	e.AddAll(frontmatter.Sequence{item}, path...)
}

// AddAll appends items to a list, and parses the file again only once.
func (e *Editor) AddAll(items frontmatter.Sequence, path ...string) {
	if len(items) > 0 {
		e.try(path, func() error { return e.AppendAll(items, path...) })
	}
}

// Drop removes a field or an item.
func (e *Editor) Drop(path ...string) {
	e.try(path, func() error { return e.Delete(path...) })
}

// Overwrite runs change last and, if clash is set, keeps the lines that it replaces as a conflict.
func (e *Editor) Overwrite(clash bool, change func()) {
	if clash {
		e.clashes = append(e.clashes, change)
	} else {
		change()
	}
}
