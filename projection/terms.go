package projection

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/internal/touched"
)

// An event is judged within its own ancestry, and the log has parents first. So a new admission or promotion
// changes nothing that has been folded. A new name only moves its agent's files, and a removal voids only the
// member's events that it had not seen. A redaction changes only the files of the events that it masks. Any other
// change of terms starts the fold anew.

// terms are what the folded events were judged and placed by.
type terms struct {
	// Rules covers the fold's version, kinds, places and indexes.
	Rules    Digest
	Maskings uint64
	Local    []journal.Key
	Secrets  int
	// Basis has, for each member, the events that its standing depends on.
	Basis   map[journal.Key][]journal.Hash
	Folders map[journal.Key]string
	// Shares are the valid events that share a path, or end that.
	Shares []journal.Hash
}

func (s *State) termsOf(roster *authority.Roster, v view) terms {
	names := Kinds()
	for _, index := range indexes {
		names = append(names, index.Name)
	}
	for _, place := range filing.Places() {
		names = append(names, place.Folder)
	}
	slices.Sort(names)
	t := terms{
		Rules: DigestOf(fmt.Appendln(nil, foldVersion, names)), Maskings: s.maskings,
		Local: v.local, Secrets: len(s.config.Secrets), Basis: map[journal.Key][]journal.Hash{}, Folders: v.folders,
	}
	for _, m := range roster.Members() {
		t.Basis[m.Key] = roster.Basis(m)
	}
	for _, shared := range v.sharings {
		t.Shares = append(t.Shares, shared.event.Hash)
	}
	return t
}

// adopt judges by a new roster from here on, and folds again what that changes.
func (s *State) adopt(roster *authority.Roster, critical []*journal.Event) error {
	if err := checkReadable(roster, critical); err != nil {
		return err
	}
	s.texts.Purge() // a mask may have changed them
	s.judged, s.view, s.maskings = roster, newView(roster, s.config.Members), s.store.Maskings()
	s.view.sharings = s.sharingsAmong(critical)
	s.lacksSecret = slices.ContainsFunc(s.view.local, func(agent journal.Key) bool {
		current := roster.Member(agent).Agent.Sealing
		return !slices.ContainsFunc(s.config.Secrets, func(own journal.SealingSecret) bool { return own.Key() == current })
	})
	err := s.changeTerms(s.termsOf(roster, s.view), critical)
	if err != nil {
		s.maskings = ^s.maskings // so that the next call tries again
	}
	return err
}

func checkReadable(roster *authority.Roster, critical []*journal.Event) error {
	if format := roster.Format(); format > authority.Format {
		return fmt.Errorf("%w: it has format %d, and this release reads up to %d", ErrPaused, format, authority.Format)
	}
	for _, e := range critical {
		if _, isKnown := kinds[e.Kind]; isKnown || authority.Knows(e.Kind) {
			continue
		}
		if m, err := roster.Author(e); err == nil && m.Role >= authority.Admin {
			return fmt.Errorf("%w: event %s is of the kind %s", ErrPaused, e.Hash.Short(), e.Kind)
		}
	}
	return nil
}

var errTooWide = errors.New("the change has more effects than those on its files")

func (s *State) changeTerms(next terms, critical []*journal.Event) error {
	stored, err := s.table.Get(keyTerms)
	if err != nil || bytes.Equal(stored, codec.Encode(next)) {
		return err
	}
	was, _ := codec.Decode[terms](stored) // without them, the rules differ
	if !s.mayKeep(was, next, critical) {
		return s.startAnew(next)
	}
	p, err := s.newPage()
	if err != nil {
		return err
	}
	err = p.disown(was, next)
	if err == nil && was.Maskings != next.Maskings {
		err = p.refoldMasked()
	}
	if errors.Is(err, errTooWide) {
		return s.startAnew(next)
	} else if err != nil {
		return err
	}
	p.rejudge(critical)
	for agent, folder := range was.Folders {
		if folder != next.Folders[agent] && agent != s.view.own() {
			p.renamed = append(p.renamed, agent)
		}
	}
	p.batch.Set(s.table, keyTerms, codec.Encode(next))
	return p.commit(s.progress)
}

// mayKeep reports whether all that is new in some terms came after the folded events.
func (s *State) mayKeep(was, next terms, critical []*journal.Event) bool {
	kept := len(was.Local)
	if was.Rules != next.Rules || kept > len(next.Local) || !slices.Equal(was.Local, next.Local[:kept]) {
		return false
	}
	if was.Secrets > next.Secrets || was.Secrets < next.Secrets && s.progress.Blind {
		return false
	}
	if slices.ContainsFunc(next.Local[kept:], func(agent journal.Key) bool { return was.Folders[agent] != "" }) {
		return false
	}
	isFolded := map[journal.Hash]bool{}
	for _, e := range critical {
		isFolded[e.Hash] = e.Index() < s.progress.Cursor
	}
	if !s.keepsShares(was, next) {
		return false
	}
	for member, basis := range next.Basis {
		// A further machine has its agent's earlier promotions, but no folded event has its admission.
		isNew := was.Basis[member] == nil && !isFolded[basis[0]]
		for _, event := range basis {
			if isFolded[event] && !isNew && !slices.Contains(was.Basis[member], event) {
				return false
			}
		}
	}
	for member, basis := range was.Basis {
		if slices.ContainsFunc(basis, func(event journal.Hash) bool { return !slices.Contains(next.Basis[member], event) }) {
			return false
		}
	}
	return true
}

// keepsShares reports whether the folded events had the same shares before them. One whose parts came late has a later
// place in the log than some events that it bears on.
func (s *State) keepsShares(was, next terms) bool {
	for _, shared := range s.view.sharings {
		if !slices.Contains(was.Shares, shared.event.Hash) && !s.store.CameWhole(shared.event) {
			return false
		}
	}
	return !slices.ContainsFunc(was.Shares, func(event journal.Hash) bool { return !slices.Contains(next.Shares, event) })
}

func (s *State) startAnew(next terms) error {
	batch := s.store.NewBatch()
	err := s.table.Scan(keyPlacement, "", func(key string, _ []byte) error {
		s.MarkStale(batch, key[len(keyPlacement):])
		return nil
	})
	if err != nil {
		return err
	}
	batch.Clear(s.table) // with the cards that this has blanked, whose paths may be what is erased
	batch.Clear(Delivered(s.store))
	batch.Clear(Quotations(s.store))
	masked, err := s.store.Masked()
	if err != nil {
		return err
	}
	for event, marks := range masked {
		batch.Set(s.table, keyMarks+string(event[:]), marks[:])
	}
	start := progress{Format: s.progress.Format}
	batch.Set(s.table, keyTerms, codec.Encode(next))
	batch.Set(s.table, keyProgress, codec.Encode(start))
	if err := batch.Commit(false); err != nil {
		return err
	}
	s.progress, s.touches = start, touched.Log{}
	return nil
}

// disown voids the folded events that new removals had not seen. It may fail with errTooWide.
func (p page) disown(was, next terms) error {
	from := p.progress.Cursor
	for member, basis := range next.Basis {
		for _, event := range basis {
			if !p.judged.Removed(member) || slices.Contains(was.Basis[member], event) {
				continue
			}
			first, err := p.store.FirstOutside(event)
			if err != nil {
				return err
			}
			from = min(from, first)
		}
	}
	hasLetters := false
	for e, err := range p.store.Scan(from) {
		if err != nil {
			return err
		} else if e.Index() >= p.progress.Cursor {
			break
		}
		if !p.judged.Disowns(e) || !e.Complete() || p.excludes(e) {
			continue
		}
		if err := p.withdraw(e); err != nil {
			return err
		}
		hasLetters = hasLetters || kinds[e.Kind].isAddressed
	}
	if hasLetters {
		return p.deliverAgain()
	}
	return nil
}

// withdraw takes a void event's changes out of their files.
func (p page) withdraw(e *journal.Event) error {
	kind, isKnown := kinds[e.Kind]
	twins, err := p.store.Twins(e)
	switch {
	case err != nil:
		return err
	case len(twins) > 0, e.Local(), !isKnown && !authority.Knows(e.Kind) && e.Kind != journal.KindMerge:
		return errTooWide
	case isKnown:
		for _, change := range p.readParts(e, kind, p.judged.Member(e.Author)).Changes {
			p.note(change, false)
		}
	}
	return p.take(e)
}

// rejudge notes which of the folded membership events are void now.
func (p page) rejudge(critical []*journal.Event) {
	for _, e := range critical {
		if e.Index() < p.progress.Cursor && e.Complete() && authority.Knows(e.Kind) {
			p.batch.Delete(p.table, keyVoid+string(e.Hash[:]))
			p.noteVoid(e, p.read(e).Void)
		}
	}
}
