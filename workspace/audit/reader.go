package audit

import (
	"cmp"
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// A Reader describes a store's events. It verifies nothing itself: for that, see [Run].
type Reader struct {
	View
	store *journal.Store
	// agent, if set, is the only one whose sealed parts it opens, with keyring.
	agent   journal.Key
	keyring *journal.Keyring
}

// NewReader returns one for a store and its fold, which must not advance while it is in use.
func NewReader(store *journal.Store, state *projection.State) Reader {
	return Reader{View: View{state}, store: store}
}

// For returns a reader that shows what one agent may read, on a replica that holds several.
func (r Reader) For(agent journal.Key, keyring *journal.Keyring) Reader {
	r.agent, r.keyring = agent, keyring
	return r
}

func (r Reader) text(e *journal.Event, part int) ([]byte, error) {
	return e.Text(part, cmp.Or(r.keyring, r.state.Keyring()))
}

func (r Reader) isHidden(e *journal.Event, part int) bool {
	if r.keyring == nil || !e.Parts[part].Sealed {
		return false
	}
	_, err := r.keyring.KeyTo(e.Author, e.Body(part))
	return err != nil
}

// judge leaves out what is another agent's to read.
func (r Reader) judge(e *journal.Event) (projection.Verdict, error) {
	v, err := r.state.Judge(e)
	count := len(v.Changes)
	v.Changes = slices.DeleteFunc(v.Changes, func(c projection.Placed) bool {
		if c.File.Owner == (journal.Key{}) { // a shared file, of which only a draft is sealed
			return r.isHidden(e, c.Part())
		}
		return r.keyring != nil && e.Parts[c.Part()].Sealed && c.File.Owner != r.agent
	})
	if v.Sealed += count - len(v.Changes); v.Addressed != nil && r.isHidden(e, 0) {
		v.Addressed, v.Sealed = nil, v.Sealed+1
	}
	return v, err
}

// Voids returns the void events. The reason for one that is another agent's to read is left out, as it may quote that.
func (r Reader) Voids() ([]projection.Void, error) {
	all, err := r.state.Voids()
	for i := 0; r.keyring != nil && i < len(all); i++ {
		if e, err := r.store.Get(all[i].Event); err == nil && e.Complete() && r.isHidden(e, 0) {
			if roster, err := r.state.Roster(); err != nil || !roster.Disowns(e) {
				all[i].Reason = "a part that is encrypted for another agent breaks a rule"
			}
		}
	}
	return all, err
}

// Concern returns an event's entry, unless that is another agent's to read or can change nothing. The entry of a void one
// has the paths that it would have changed.
func Concern(r Reader, e *journal.Event) (entry Entry, concerns bool, err error) {
	if !e.Complete() || e.Kind == journal.KindMerge || projection.IsChunk(e) {
		return entry, false, nil
	}
	concerns = len(e.Parts) == 0
	for i := range e.Parts {
		concerns = concerns || !r.isHidden(e, i)
	}
	roster, err := r.state.Roster()
	if !concerns || err != nil {
		return entry, false, err
	} else if entry, err = r.entryFor(e, roster); err != nil || len(entry.Paths) > 0 {
		return entry, true, err
	}
	for i := range e.Parts { // of a void event
		part, isReadable := r.state.Part(e, i)
		if !isReadable || filing.CheckPath(part.Path()) != nil {
			continue
		}
		id := part.File(r.state.Judged().Member(e.Author))
		if path := r.state.PlainPath(id); id.Path != "" && (!e.Parts[i].Sealed || id.Owner == r.agent) && !slices.Contains(entry.Paths, path) {
			entry.Paths = append(entry.Paths, path)
		}
	}
	return entry, !entry.isRepeat, nil
}

// Page is some of the log, the last to arrive first.
type Page struct {
	Entries []Entry `json:"entries"`
	// Next is where the log goes on from, or 0 at its start.
	Next uint64 `json:"next"`
}

// A page looks at a bounded share of the log, in which an event that must be opened counts for more.
const pageEffort, effortToOpen = 5000, 5

// Latest returns, of the log's first so many events, the last that a filter chooses. Where few are
// chosen it gives up early, so a page can be short, or empty, without being the last.
func (r Reader) Latest(f Filter, among uint64, limit int) (p Page, err error) {
	ofFile, isIndexed, err := r.state.ChangesWithin(f.Path)
	roster, rosterErr := r.state.Roster()
	voids, voidErr := r.Reasons()
	if err = cmp.Or(err, rosterErr, voidErr); err != nil {
		return p, err
	}
	byHeader := Filter{Author: f.Author, Kind: f.Kind, Since: f.Since, Until: f.Until}
	p.Next = min(among, r.store.End())
	for effort := 0; ; effort++ {
		if isIndexed {
			earlier, _ := slices.BinarySearch(ofFile, p.Next)
			if p.Next = 0; earlier > 0 {
				p.Next = ofFile[earlier-1] + 1
			}
		}
		if p.Next == 0 || len(p.Entries) == limit || effort >= pageEffort {
			return p, nil
		}
		p.Next--
		e, err := r.store.At(p.Next)
		if err != nil {
			return p, err
		} else if !byHeader.Matches(headerOf(e, roster)) {
			continue
		}
		entry, err := r.entryFor(e, roster)
		if effort += effortToOpen; err != nil {
			return p, err
		}
		if entry.Void = voids[e.Hash]; f.Matches(entry) {
			p.Entries = append(p.Entries, entry)
		}
	}
}
