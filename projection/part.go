package projection

import (
	"errors"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/internal/erased"
)

// A Part is one of an event's, in the clear.
type Part struct {
	Text []byte
	// Offset is where the text lies in the body.
	Offset int
	decode func([]byte) (Change, error)
}

// Part returns a part whether or not it is void, if this replica can read it.
func (s *State) Part(e *journal.Event, i int) (p Part, readable bool) {
	p.decode = func(text []byte) (Change, error) {
		if kind, known := kinds[e.Kind]; known {
			return kind.decode(i, text)
		}
		return nil, errors.New("its kind is unknown")
	}
	if !e.Complete() {
		return p, false
	}
	text, err := e.Text(i, s.Keyring())
	p.Text, p.Offset = text, len(e.Body(i))-len(text)
	return p, err == nil
}

// Path returns that of the file which it changes, or "".
func (p Part) Path() string {
	if change, err := p.decode(p.Text); err == nil {
		return change.Target()
	}
	return ""
}

// File returns the one that it changes, or zero.
func (p Part) File(author *authority.Member) FileID {
	if change, err := p.decode(p.Text); err == nil && author != nil && change.Target() != "" {
		return FileOf(author, change)
	}
	return FileID{}
}

// SavedTexts returns the base and the text of a part that is a save, and is valid in that.
func (s *State) SavedTexts(e *journal.Event, i int, part Part) (save Save, base, text []byte, isSave bool) {
	change, _ := part.decode(part.Text)
	c, isSave := change.(saver)
	if !isSave {
		return save, nil, nil, false
	}
	base, saved, err := s.resolve(c.save(), e, i, longestChain)
	if err == nil {
		saved.text, err = s.WithMasks(part.File(s.judged.Member(e.Author)).Owner, e, saved.text)
	}
	return c.save(), base, saved.text, err == nil && c.save().CheckText(saved.text) == nil
}

// Masked returns it with filler for some ranges of the body.
func (p Part) Masked(ranges []journal.Range) Part {
	p.Text = erased.Mask(p.Text, p.Offset, ranges)
	return p
}

// Change returns what it holds.
func (p Part) Change() (Change, error) { return p.decode(p.Text) }
