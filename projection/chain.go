package projection

import (
	"errors"
	"fmt"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
)

// Saves form chains, in which each is a patch on the text of an earlier one. A text follows from the stored
// events alone, and not from the fold: a void link still has its text, and a masked one its length.
//
// Positions count in base 32, and a save links to the position that has 1 less in its last digit that is not 0.
// So a text is at most about 100 links from a whole copy, and a line is stored about three times.

const (
	radix = 32
	// longestChain is a rule of the format, which bounds the work that one event can ask for.
	longestChain = 128
	// A whole copy is stored after so many saves, or later if it would cost each of them more than copyShare bytes.
	savesPerCopy, copyShare = 1024, 256
	// cachedTexts is small, as the fold goes through one file at a time.
	cachedTexts = 8
)

// Link names a part of an event that gives a file's whole text.
type Link struct {
	_     struct{} `cbor:",toarray"`
	Event journal.Hash
	Part  int
}

// errUnreadLink marks a link whose parts have not come, or are sealed to others. The save has no effect until it can be read.
var errUnreadLink = errors.New("an earlier save that it builds on cannot be read here")

type unreadLinkError struct{ event journal.Hash }

func (unreadLinkError) Error() string { return errUnreadLink.Error() }

func (unreadLinkError) Unwrap() error { return errUnreadLink }

var errBadLink = errors.New("it builds on something that is no earlier save with the same readers")

// linkedText is what a link gives.
type linkedText struct {
	text []byte
	// event is the link's.
	event *journal.Event
	// links counts those that it took, and masked is set if one of them was.
	links  int
	masked bool
}

// wholeText returns the text of a change of format 1 that has one.
func wholeText(c Change) ([]byte, bool) {
	switch c := c.(type) {
	case Edit:
		return c.Content, true
	case Creation:
		return c.Content, true
	case Resolution:
		if c.Edit != nil {
			return c.Edit.Content, true
		}
	}
	return nil, false
}

func isLinkable(c Change) bool {
	_, isSave := c.(saver)
	_, isWhole := wholeText(c)
	return isSave || isWhole
}

// resolve returns the base and the text of a save, which is a part of e. For one that is not yet journaled, e is nil.
func (s *State) resolve(save Save, e *journal.Event, part, budget int) (base []byte, saved linkedText, err error) {
	if save.From != (Link{}) {
		if saved, err = s.follow(save.From, e, part, budget-1); err != nil {
			return nil, saved, err
		}
	}
	saved.links, saved.masked = saved.links+1, saved.masked || e != nil && e.Redacted(part)
	if base, err = merge.Apply(saved.text, save.ToBase); err != nil {
		return nil, saved, err
	}
	if !save.Creates() && !saved.masked && journal.Hash(DigestOf(base)) != save.Base {
		return nil, saved, errors.New("its base is not the one that it names")
	}
	if saved.text, err = merge.Apply(base, save.Hunks); err == nil && len(saved.text) > filing.MaxFileSize {
		err = filing.ErrFileTooLarge
	}
	saved.event = e
	return base, saved, err
}

// resolveStored is [State.resolve] for an event that has just been read from the store, and keeps its text for the next
// save. One that was read before a pause may have been masked since, and its text would void the saves that build on it.
func (s *State) resolveStored(save Save, e *journal.Event, part, budget int) (base []byte, saved linkedText, err error) {
	if base, saved, err = s.resolve(save, e, part, budget); err == nil {
		s.texts.Add(Link{Event: e.Hash, Part: part}, saved)
	}
	return base, saved, err
}

// follow returns the text of a link that a part of e has, in at most so many links.
func (s *State) follow(link Link, e *journal.Event, part, budget int) (linkedText, error) {
	found, isCached := s.texts.Get(link)
	linked, err := found.event, error(nil)
	if !isCached {
		linked, err = s.store.Get(link.Event)
	}
	switch {
	case errors.Is(err, journal.ErrNotFound), err == nil && !s.mayLink(e, part, linked, link.Part):
		return linkedText{}, errBadLink
	case err != nil:
		return linkedText{}, storeError{err}
	}
	if budget < max(1, found.links) {
		return linkedText{}, fmt.Errorf("it is more than %d links from a whole copy", longestChain)
	} else if isCached {
		return found, nil
	}
	change, err := s.linkedChange(linked, link.Part)
	if err != nil {
		return found, err
	}
	if save, isSave := change.(saver); isSave {
		_, found, err = s.resolveStored(save.save(), linked, link.Part, budget)
		return found, err
	}
	text, _ := wholeText(change)
	return linkedText{text, linked, 1, linked.Redacted(link.Part)}, nil
}

// storeError is a failure to read, which must stop the fold and not void a save.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

// mayLink keeps a chain to what every reader of its last link has, and may read.
func (s *State) mayLink(e *journal.Event, part int, linked *journal.Event, linkedPart int) bool {
	if linkedPart < 0 || linkedPart >= len(linked.Parts) {
		return false
	} else if e == nil {
		return true
	}
	sealed, author, other := e.Parts[part].Sealed, s.judged.Member(e.Author), s.judged.Member(linked.Author)
	isOthers := author != nil && other != nil && author.Agent.ID != other.Agent.ID
	return e.Hash != linked.Hash && e.Includes(linked) && sealed == linked.Parts[linkedPart].Sealed && (!sealed || !isOthers)
}

func (s *State) linkedChange(e *journal.Event, part int) (Change, error) {
	plain, readable := s.Part(e, part)
	if !readable {
		return nil, unreadLinkError{e.Hash}
	}
	change, err := plain.decode(plain.Text)
	if err != nil || !isLinkable(change) {
		return nil, errBadLink
	}
	return change, nil
}

// NewSave returns the save by which an operation turns a version of a file into content.
func (s *State) NewSave(file Entry, base, content []byte) Save {
	save := s.SaveOfHunks(file, append([]byte{}, base...), merge.Patch(base, content))
	save.ByOperation = true
	return save
}

// SaveOfHunks takes a nil base for that of a new file.
func (s *State) SaveOfHunks(file Entry, base []byte, hunks []merge.Hunk) Save {
	if s.maskings > 0 && file.ID.IsPlain() {
		if content, _ := merge.Apply(base, hunks); chunk.IsList(base) || chunk.IsList(content) {
			base = s.WithoutMasks(file.ID.Owner, base)
			hunks = merge.Patch(base, s.WithoutMasks(file.ID.Owner, content))
		}
	}
	save := Save{Path: file.ID.Path, Scope: file.ID.Scope(), Hunks: hunks}
	if base == nil {
		return save
	}
	save.Base, save.After = journal.Hash(DigestOf(base)), file.After
	if len(base) == 0 {
		return save
	}
	save.ToBase = []merge.Hunk{{Text: base}}
	from, position := s.nextLink(file.saved)
	if from == (Link{}) || position >= max(savesPerCopy, len(base)/copyShare) {
		return save
	}
	linked, err := s.follow(from, nil, 0, longestChain-1)
	toBase, size := merge.Patch(linked.text, base), 0
	for _, h := range toBase {
		size += len(h.Text)
	}
	if err == nil && size < len(base) { // or else the whole copy starts a new chain
		save.From, save.Position, save.ToBase = from, position, toBase
	}
	return save
}

// nextLink returns what the save after one links to, and its position. That is zero if the chain cannot be read.
func (s *State) nextLink(last Link) (link Link, position int) {
	link, wanted := last, 0
	for n := 0; n < longestChain && link != (Link{}); n++ {
		e, err := s.store.Get(link.Event)
		if err != nil || !s.mayLink(nil, 0, e, link.Part) {
			break
		}
		change, err := s.linkedChange(e, link.Part)
		if err != nil {
			break
		}
		var save Save
		if c, isSave := change.(saver); isSave {
			save = c.save()
		}
		if n == 0 {
			if position = save.Position + 1; position < 1 {
				break
			}
			stride := 1
			for position/stride%radix == 0 {
				stride *= radix
			}
			wanted = position - stride
		}
		if save.Position <= wanted || save.From == (Link{}) {
			return link, position
		}
		link = save.From
	}
	return Link{}, 0
}
