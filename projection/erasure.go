package projection

import (
	"cmp"
	"errors"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/internal/erased"
	"github.com/awp/awp/projection/internal/stored"
)

// The keys of the table of erasures. It cannot be rebuilt, as the text that it was learned from is gone.
const (
	erasuresTable = "erasures"

	keyEnforced = "!" // how many critical events there were when all the redactions among them had been applied
	keyApplied  = "a" // redaction → nothing
	keyErasure  = "e" // redaction → Erasure
)

// An Erasure is some text, and where it is meant to be erased. A replica learns one from each redaction
// just before it masks the text, to know that again in what the redaction's author had not seen.
type Erasure struct {
	text erased.Set
	reach
}

type reach struct {
	// Agent is whose private parts it covers, and Open says whether it covers the open ones.
	Agent journal.Key
	Open  bool
	// Files, if set, holds the digests of the only paths that it covers.
	Files []Digest
}

type storedErasure struct {
	Text  erased.Set
	Reach reach
	// Cursor is how far the log has been searched for it.
	Cursor uint64
}

// Confined reports whether it covers only some files.
func (r reach) Confined() bool { return len(r.Files) > 0 }

func (r reach) covers(id FileID) bool {
	return (!r.Confined() || slices.Contains(r.Files, DigestOf([]byte(id.Path)))) &&
		(id.Scope() != Private && r.Open || id.Scope() == Private && id.Owner == r.Agent)
}

// Enforce applies the valid redactions that have arrived. [State.Advance] does so too.
func (s *State) Enforce() error {
	count := s.store.CriticalCount()
	if s.enforced == count {
		return nil
	}
	if done, _, err := stored.Get[uint64](s.erasures, keyEnforced); err != nil || done == count {
		s.enforced = done
		return err
	}
	redactions, err := authority.Redactions(s.store, s.isApplied)
	batch := s.store.NewBatch()
	for _, r := range redactions {
		if err == nil && r.Void == nil {
			if err = s.learn(r); err == nil {
				err = s.store.Redact(r.Marks)
			}
			batch.Set(s.erasures, keyApplied+string(r.Event.Hash[:]), nil)
		}
	}
	if err != nil {
		return err
	}
	s.enforced = count
	batch.Set(s.erasures, keyEnforced, codec.Encode(count))
	return batch.Commit(false)
}

func (s *State) isApplied(redaction journal.Hash) bool {
	applied, _ := s.erasures.Get(keyApplied + string(redaction[:]))
	return applied != nil
}

func (s *State) learn(r authority.Ruled) error {
	key := keyErasure + string(r.Event.Hash[:])
	if known, err := s.erasures.Get(key); known != nil || err != nil { // from before a crash, and so from all of the text
		return err
	}
	learned := storedErasure{Text: erased.NewSet(), Reach: reach{Agent: r.Author.Agent.ID, Open: r.Author.Role == authority.Owner}}
	for _, mark := range r.Marks {
		e, err := s.store.Get(mark.Event)
		if err != nil {
			return err
		}
		part, readable := s.plain(e, mark.Part)
		for _, span := range mark.Ranges {
			if offset := uint64(part.offset); readable && offset <= span.Start && span.Start < span.End && span.End-offset <= uint64(len(part.text)) {
				learned.Text.Add(part.text[span.Start-offset : span.End-offset])
			}
		}
		if r.Confined {
			learned.Reach.Files = append(learned.Reach.Files, DigestOf([]byte(part.path())))
		}
	}
	if len(learned.Text.Sums) == 0 {
		return nil
	}
	batch := s.store.NewBatch()
	batch.Set(s.erasures, key, codec.Encode(learned))
	return batch.Commit(false) // the masking's fsync covers it
}

// plainPart is a part in the clear.
type plainPart struct {
	text []byte
	// offset is where the text lies in the body.
	offset int
	decode func([]byte) (Change, error)
}

// plain returns a part whether or not it is void, if this replica can read it.
func (s *State) plain(e *journal.Event, i int) (p plainPart, readable bool) {
	p.decode = func(text []byte) (Change, error) {
		if kind, known := kinds[e.Kind]; known {
			return kind.decode(i, text)
		}
		return nil, errors.New("its kind is unknown")
	}
	if !e.Complete() {
		return p, false
	}
	text, err := e.Text(i, s.keyring)
	p.text, p.offset = text, len(e.Body(i))-len(text)
	return p, err == nil
}

func (p plainPart) path() string {
	if change, err := p.decode(p.text); err == nil {
		return change.Target()
	}
	return ""
}

// file returns the one that it changes, or zero.
func (p plainPart) file(author *authority.Member) FileID {
	if change, err := p.decode(p.text); err == nil && author != nil && change.Target() != "" {
		return FileOf(author, change)
	}
	return FileID{}
}

// breaks says why the part would no longer be valid with some ranges masked.
func (p plainPart) breaks(ranges []journal.Range) error {
	before, err := p.decode(p.text)
	if err != nil || before.Check() != nil {
		return nil //nolint:nilerr // it is void as it is
	}
	after, err := p.decode(erased.Mask(p.text, p.offset, ranges))
	switch {
	case err != nil:
		return err
	case ScopeOf(after.Target()) != ScopeOf(before.Target()) || IsStandard(after.Target()) != IsStandard(before.Target()):
		return errors.New("its file would lose its place")
	}
	return after.Check()
}

// savedTexts returns the base and the text of a part that is a save, and is valid in that.
func (s *State) savedTexts(e *journal.Event, i int, part plainPart) (save Save, base, text []byte, isSave bool) {
	change, _ := part.decode(part.text)
	c, isSave := change.(saver)
	if !isSave {
		return save, nil, nil, false
	}
	base, saved, err := s.resolve(c.save(), e, i, longestChain)
	return c.save(), base, saved.text, err == nil && c.save().CheckText(saved.text) == nil
}

// breaksSave is [plainPart.breaks] for the text of a save, of which the part has only some lines.
func (s *State) breaksSave(x Erasure, e *journal.Event, i int, part plainPart) error {
	if save, _, text, isSave := s.savedTexts(e, i, part); isSave {
		return save.CheckText(Without([]erased.Set{x.text}, text))
	}
	return nil
}

// An Occurrence is a part that has some of an erasure's text.
type Occurrence struct {
	journal.Mark
	// In is the event, without its parts, and File is zero if the part names none. It Becomes another if the text is in its name.
	In            *journal.Event
	File, Becomes FileID
	// Breaks is why the part would be void once it is masked, if it would.
	Breaks error
}

// occurrences searches one event. It also counts the parts that it cannot read.
func (s *State) occurrences(x Erasure, e *journal.Event) (found []Occurrence, unread int) {
	for i := range e.Parts {
		part, readable := s.plain(e, i)
		if !readable {
			unread++
		}
		ranges := x.text.FindInStrings(part.text, part.offset)
		if len(ranges) == 0 || authority.IsRedaction(e) {
			continue
		}
		author, masked := s.judged.Member(e.Author), plainPart{text: erased.Mask(part.text, part.offset, ranges), decode: part.decode}
		file, becomes := part.file(author), masked.file(author)
		paths, _ := s.pathsOf(file)
		if !x.Confined() || slices.ContainsFunc(paths, func(path string) bool { return slices.Contains(x.Files, DigestOf([]byte(path))) }) {
			breaks := cmp.Or(part.breaks(ranges), s.breaksSave(x, e, i, part))
			found = append(found, Occurrence{e.Mark(i, ranges), &journal.Event{Header: e.Header, Hash: e.Hash}, file, becomes, breaks})
		}
	}
	return found, unread
}

// Search returns an erasure's occurrences in the whole journal, and counts the parts that this replica cannot read.
func (s *State) Search(x Erasure) (found []Occurrence, unread int, err error) {
	for e, err := range s.store.Scan(0) {
		if err != nil {
			return nil, 0, err
		} else if e.Complete() {
			more, sealed := s.occurrences(x, e)
			found, unread = append(found, more...), unread+sealed
		}
		if e.Index()%pageEvents == pageEvents-1 {
			s.Report("Searching events", int(e.Index()), int(s.store.End()))
		}
	}
	return found, unread, nil
}

// Stragglers visits the occurrences of erased text in events that were made without knowing of its redaction,
// and that have come since the last call that succeeded. The visitor is told if the redaction was confined.
func (s *State) Stragglers(visit func(found []Occurrence, confined bool) error) error {
	end := s.store.End()
	return stored.Each(s.erasures, keyErasure, func(hash string, x storedErasure) error {
		redaction, err := s.store.Get(journal.Hash([]byte(hash)))
		if errors.Is(err, journal.ErrNotFound) { // the store has been restored from before it
			return nil
		} else if err != nil || x.Cursor >= end {
			return err
		}
		var found []Occurrence
		for e, err := range s.store.Scan(x.Cursor) {
			if err != nil {
				return err
			} else if e.Complete() && !e.Includes(redaction) {
				more, _ := s.occurrences(Erasure{x.Text, x.Reach}, e)
				found = append(found, slices.DeleteFunc(more, func(o Occurrence) bool { return !s.reaches(x.Reach, o) })...)
			}
		}
		if err := visit(found, x.Reach.Confined()); err != nil {
			return err
		}
		x.Cursor = end
		batch := s.store.NewBatch()
		batch.Set(s.erasures, keyErasure+hash, codec.Encode(x))
		return batch.Commit(false)
	})
}

// reaches keeps one agent's redaction out of another's private files, even on a replica that holds both.
func (s *State) reaches(r reach, o Occurrence) bool {
	author := s.judged.Member(o.In.Author)
	if o.In.Parts[o.Part].Sealed {
		return author != nil && author.Agent.ID == r.Agent
	}
	return r.Open
}

// ErasuresOf returns the texts that are erased from a file, under any of its paths.
func (s *State) ErasuresOf(id FileID) (texts []erased.Set, err error) {
	paths, err := s.pathsOf(id)
	if err != nil {
		return nil, err
	}
	err = stored.Each(s.erasures, keyErasure, func(_ string, x storedErasure) error {
		if slices.ContainsFunc(paths, func(path string) bool { return x.Reach.covers(FileID{id.Owner, path}) }) {
			texts = append(texts, x.Text)
		}
		return nil
	})
	return texts, err
}

// Without returns content with filler for some texts.
func Without(texts []erased.Set, content []byte) []byte {
	for _, text := range texts {
		content = erased.Mask(content, 0, text.Find(content, 0))
	}
	return content
}

// WithoutErased returns a file's content with filler for the erased text in it.
func (s *State) WithoutErased(id FileID, content []byte) ([]byte, error) {
	texts, err := s.ErasuresOf(id)
	return Without(texts, content), err
}
