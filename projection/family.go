package projection

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
)

// A family is the paths that moves have connected, each with what is there. Their changes are folded as one
// sequence. Most files are a family of one.
type family struct {
	state *State
	owner journal.Key
	files map[string]*snapshot
	// awaited are the events whose parts a save needs, and that have not come.
	awaited []journal.Hash
	// isEntangled is set once a save has built on a change that is not the family's.
	isEntangled bool
	// isReplay is set if it will not be stored.
	isReplay bool
	err      error
}

// snapshot is a path after some of its family's changes.
type snapshot struct {
	holding
	// Last is the order of the last change here, and Turns counts those that named this path.
	Last  []byte
	Turns int
	// Departures are the moves away from here, in order. MovedTo is where the last went, until another file comes.
	Departures []departure
	MovedTo    string
}

// holding is the file at a path, which a move carries to another.
type holding struct {
	File  File
	Count int
	// Operated is set if one of its changes was not a hand edit.
	Operated bool
	// First and Created are the orders of its first change, and of the one that made it exist here.
	First, Created []byte
	// MovedFrom is its path before the last move, and Origin its [Entry.Origin], if it has moved.
	MovedFrom, Origin string
	// Saved is the last change that a save can link to.
	Saved Link
	// Arrived and Guarded are one past the highest log index among all the changes, and among those that
	// a stray old copy must not undo: operations, and other replicas' edits. They are local, and affect no file.
	Arrived, Guarded uint64
	// Authors have the same for each member's changes.
	Authors []authorship
	// Numbered are the changes that gave it another number. They are local too. IsRenumbered is set if one is a revert.
	Numbered     []numbering
	IsRenumbered bool
}

type numbering struct {
	_      struct{} `cbor:",toarray"`
	Number int
	Change changeRef
}

type departure struct {
	_     struct{} `cbor:",toarray"`
	Order []byte
	To    string
}

type authorship struct {
	_       struct{} `cbor:",toarray"`
	Member  journal.Key
	Arrived uint64
}

func (s snapshot) lastDeparture() (event journal.Hash) {
	if len(s.Departures) > 0 {
		event = eventOfOrder(string(s.Departures[len(s.Departures)-1].Order))
	}
	return event
}

func (s snapshot) origin(path string) string {
	switch {
	case s.Origin != "":
		return s.Origin
	case len(s.Departures) > 0:
		return fmt.Sprint(path, "\x00", len(s.Departures))
	}
	return path
}

func (f *family) at(path string) *snapshot {
	if f.files[path] == nil {
		f.files[path] = new(snapshot)
	}
	return f.files[path]
}

// apply folds one change, and returns the paths that it touched. The last has the file.
func (f *family) apply(c Placed) (touched []string) {
	f.at(c.File.Path).Turns++
	path := f.route(c, f.at)
	for {
		at := f.at(path)
		before := at.holding
		if at.MovedTo == "" || !needsFile(c.Change) {
			f.applyAt(path, c)
			if at.MovedTo == "" || len(at.File.Refused) == len(before.File.Refused) {
				break
			}
		}
		// Its author had the move, but had not acted on it.
		at.holding, path = before, at.MovedTo
	}
	at := f.at(path)
	if at.File.Exists {
		at.MovedTo = ""
	}
	at.Last, touched = []byte(c.order()), []string{c.File.Path, path}
	if m, isMove := c.Change.(Move); isMove && at.File.Exists && path != m.To && !at.File.refused(c.event) {
		f.carry(path, m, c)
		touched = append(touched, m.To)
	}
	return touched
}

// route returns the path that a change's file has gone to, by the moves that its author had not seen.
func (f *family) route(c Placed, at func(path string) *snapshot) string {
	path, since := c.File.Path, ""
	for i := 0; i < len(at(path).Departures); i++ {
		if d := at(path).Departures[i]; string(d.Order) > since && !f.hadSeen(c, eventOfOrder(string(d.Order))) {
			path, since, i = d.To, string(d.Order), -1
		}
	}
	return path
}

func (f *family) hadSeen(c Placed, move journal.Hash) bool {
	vantage := c.event.Hash
	if s, isSave := c.Change.(saver); isSave && !s.save().Creates() {
		vantage = s.save().After
	} else if m, isMove := c.Change.(Move); isMove {
		vantage = m.After
	}
	from, err := f.state.store.Get(vantage)
	if errors.Is(err, journal.ErrNotFound) {
		return false
	}
	moved, moveErr := f.state.store.Get(move)
	f.err = errors.Join(f.err, err, moveErr)
	return f.err == nil && c.event.Includes(from) && from.Includes(moved) && move != c.event.Hash
}

// needsFile reports whether a change is about a file that exists, and yet is not refused if there is none.
func needsFile(c Change) bool {
	switch c := c.(type) {
	case Edit:
		return !c.creates()
	case Removal, Deletion, Resolution, Closure, Relink, Move:
		return true
	}
	return false
}

func (f *family) applyAt(path string, c Placed) {
	s, state := f.at(path), f.state
	withMasks := func(content []byte) []byte {
		if filing.IsStandard(path) { // which is not folded again when a chunk is masked
			return content
		}
		masked, err := state.WithMasks(f.owner, c.event, content)
		f.err, s.File.Redacted = errors.Join(f.err, err), s.File.Redacted || !bytes.Equal(masked, content)
		return masked
	}
	step := Step{
		Event: c.event, Member: c.member, Owner: c.File.Owner, Redacted: c.event.Redacted(c.part), path: path, roster: state.judged,
		roleOf: func(key journal.Key) authority.Role { return state.judged.RoleAt(key, c.event) }, withMasks: withMasks,
		sawLast: func() bool {
			last, err := state.store.Get(eventOfOrder(string(s.Last)))
			return err == nil && c.event.Includes(last)
		},
		textsOf: func(save Save) (base, content []byte, err error) {
			f.isEntangled = f.isEntangled || !f.isReplay && save.From != Link{} && save.From != s.Saved && !f.owns(save.From)
			base, saved, err := state.resolveStored(save, c.event, c.part, longestChain)
			if unread, isUnread := errors.AsType[unreadLinkError](err); isUnread {
				f.awaited = append(f.awaited, unread.event)
			} else if _, failed := errors.AsType[storeError](err); failed {
				f.err = err
			}
			return withMasks(base), withMasks(saved.text), err
		},
	}
	existed, before := s.File.Exists, s.File.Content
	s.File.Redacted = s.File.Redacted || step.Redacted
	var refusal error
	if m, isMove := c.Change.(Move); isMove && path != m.To {
		refusal = m.mayArrive(path, f.at)
	}
	if refusal != nil {
		s.File.Refuse(step, refusal)
	} else {
		applyWhole(c.Change, &s.File, step)
	}
	if !existed {
		s.Created = []byte(c.order())
	}
	if s.count(c); !f.isReplay && !state.config.Folderless && s.File.Exists && !frontmatter.IsSameIn(before, s.File.Content) {
		s.number(path, c)
	}
}

func (h *holding) number(path string, c Placed) {
	for _, area := range areas {
		if area.Numbers == nil {
			continue
		} else if n := area.Numbers(path, &h.File); n > 0 && (len(h.Numbered) == 0 || h.Numbered[len(h.Numbered)-1].Number != n) {
			h.Numbered = append(slices.Clip(h.Numbered), numbering{Number: n, Change: changeRef{Index: c.event.Index(), Part: c.part}})
			h.IsRenumbered = h.IsRenumbered || UndoOf(c.Change) != nil
		}
	}
}

// count notes a change that has been applied.
func (h *holding) count(c Placed) {
	arrived := c.event.Index() + 1
	if h.Count, h.Arrived = h.Count+1, max(h.Arrived, arrived); h.Count == 1 {
		h.First = []byte(c.order())
	}
	_, isEdit := c.Change.(Edit)
	save, isSave := c.Change.(Save)
	byHand := isEdit || isSave && !save.ByOperation
	if h.Operated = h.Operated || !byHand; !byHand || !c.event.Local() {
		h.Guarded = max(h.Guarded, arrived)
	}
	if isLinkable(c.Change) && !h.File.refused(c.event) {
		h.Saved = Link{Event: c.event.Hash, Part: c.part}
	}
	h.noteAuthor(c.event.Author, arrived)
}

func (h *holding) noteAuthor(member journal.Key, arrived uint64) {
	h.Authors = slices.Clone(h.Authors) // checkpoints share them
	if i := slices.IndexFunc(h.Authors, func(a authorship) bool { return a.Member == member }); i >= 0 {
		h.Authors[i].Arrived = max(h.Authors[i].Arrived, arrived)
	} else {
		h.Authors = append(h.Authors, authorship{Member: member, Arrived: arrived})
	}
}

// carry takes the file at a path to a move's destination. One that is there already counts as created with the same name.
func (f *family) carry(path string, m Move, c Placed) {
	from, to, order := f.at(path), f.at(m.To), []byte(c.order())
	moved, there := from.holding, to.File
	moved.Created, moved.MovedFrom, moved.Origin = order, path, from.origin(path)
	file := &moved.File
	file.Conflicts, file.Refused = slices.Concat(there.Conflicts, file.Conflicts), slices.Concat(there.Refused, file.Refused)
	file.Retired, file.Redacted = slices.Concat(there.Retired, file.Retired), file.Redacted || there.Redacted
	if there.Exists && (m.Scope == filing.Shared || !canUnite(m.To, there.Content, file.Content)) {
		file.addConflict(m.To, CreatedTwice, c.event, Passage{1, file.Content, there.Content})
	} else if there.Exists {
		both, clashes := merge.Combine(nil, there.Content, file.Content)
		for _, clash := range clashes {
			file.addConflict(m.To, ChangedTwice, c.event, Passage(clash))
		}
		file.Set(both)
	}
	to.holding, to.Last, to.MovedTo = moved, order, ""
	from.holding, from.MovedTo = holding{File: File{Guard: file.Guard}, Arrived: moved.Arrived, Guarded: moved.Guarded}, m.To
	from.Departures = append(slices.Clip(from.Departures), departure{Order: order, To: m.To})
}
