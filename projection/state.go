package projection

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
)

// foldVersion goes up whenever the same events could give another state, or it is stored differently.
const foldVersion = 9

// ErrPaused is returned by [State.Advance] when the journal has a later format, or a critical event of an unknown kind.
var ErrPaused = errors.New("this journal needs a newer release of awp")

// The keys of the state's table.
const (
	keyProgress    = "!"
	keyCard        = "a" // catalogue, path → card
	keyChange      = "c" // file, order → changeRef
	keyConflicted  = "f" // file → FileID
	keyCheckpoints = "k" // family's first file → []checkpoint
	keyLetter      = "l" // clock, event → queuedLetter
	keyFamily      = "m" // family's first file → its paths
	keyUnknown     = "n" // kind → nothing
	keyDisowned    = "o" // file → this replica's last event on it that a removal has voided
	keyPlacement   = "p" // path on this replica → placement
	keyFile        = "s" // file → folded
	keyTally       = "t" // parent file, path → tally
	keyTotals      = "u" // parent file → totals
	keyVersion     = "v" // file, digest → snapshot.Arrived
	keyAwaited     = "w" // event, family's first file → FileID
	keyVoid        = "x" // event → Void
)

// Config says whose state to fold.
type Config struct {
	// Members are the replica's own. With none, the state is what any member can see.
	Members []journal.Key
	Secrets []journal.SealingSecret
	// Disclosed open single sealed parts, whoever's they are. It is for a state without Members.
	Disclosed []journal.PartKey
	Areas     []Area
	// Catalogues are those that [State.Cards] will be asked for.
	Catalogues []Catalogue
	// Folderless spares a state that no [Directory] will use the notes that only that needs.
	Folderless bool
	// Progress, if set, hears how far a long fold, scan or write has come.
	Progress func(stage string, done, total int)
}

// State is the fold of a store's events. Only [State.Roster] is safe for concurrent use.
type State struct {
	store   *journal.Store
	table   journal.Table
	config  Config
	keyring *journal.Keyring
	kinds   map[string]Kind
	texts   *lru.Cache[Link, linkedText]

	// includes, if set, limits it to some of the events.
	includes func(*journal.Event) bool

	erasures journal.Table
	// enforced and maskings are the store's counts of critical events and of marks, as last seen.
	enforced, maskings uint64

	progress progress
	judged   *authority.Roster // what the events before progress.Cursor were judged by
	view     view

	// stale holds the paths whose files may need writing. Its table outlasts a rebuild.
	stale      map[string]bool
	staleTable journal.Table
	touches    touches

	membership struct {
		sync.Mutex
		roster   *authority.Roster
		critical uint64
		unknown  []*journal.Event
	}
}

type progress struct {
	// Setting covers the fold's version, kinds, catalogues and local agents, and the redactions.
	Setting digest
	// Members covers what each member's events were judged and placed by.
	Members map[journal.Key]digest
	Cursor  uint64
	// Format is the latest that the kind of a folded event belongs to.
	Format int
}

// OpenState returns the state that store has cached. [State.Advance] brings it up to date.
func OpenState(store *journal.Store, config Config) (*State, error) {
	config.Areas = append([]Area{documents}, config.Areas...)
	s := &State{
		store: store, table: store.Table("state"), staleTable: store.Table("stale"), erasures: store.Table(erasuresTable), config: config,
		keyring: journal.NewKeyring(config.Secrets...), kinds: map[string]Kind{}, stale: map[string]bool{},
	}
	s.texts, _ = lru.New[Link, linkedText](cachedTexts) // fails only for a size below 1
	s.keyring.Disclose(config.Disclosed...)
	for _, area := range config.Areas {
		for _, kind := range area.Kinds {
			s.kinds[kind.name] = kind
		}
	}
	data, err := s.table.Get(keyProgress)
	if err != nil {
		return nil, err
	}
	s.progress, _ = codec.Decode[progress](data) // one that cannot be read is rebuilt
	return s, s.staleTable.Scan("", "", func(path string, _ []byte) error {
		s.stale[path] = true
		return nil
	})
}

// SetMembers changes whose state it is. The next [State.Advance] folds it anew.
func (s *State) SetMembers(members []journal.Key, secrets []journal.SealingSecret) {
	s.config.Members, s.config.Secrets = members, secrets
	s.keyring, s.judged = journal.NewKeyring(secrets...), nil
}

// Roster returns the membership that the store's events establish now.
func (s *State) Roster() (*authority.Roster, error) {
	roster, _, err := s.currentMembership()
	return roster, err
}

// currentMembership also returns the critical events of kinds that this release does not know.
func (s *State) currentMembership() (*authority.Roster, []*journal.Event, error) {
	m := &s.membership
	m.Lock()
	defer m.Unlock()
	if count := s.store.CriticalCount(); m.roster == nil || count != m.critical {
		events, err := s.store.Critical()
		if err != nil {
			return nil, nil, err
		}
		events = slices.DeleteFunc(events, s.excludes)
		m.roster, m.critical = authority.Fold(s.store.ID(), events), count
		m.unknown = slices.DeleteFunc(events, func(e *journal.Event) bool { return authority.Knows(e.Kind) })
	}
	return m.roster, m.unknown, nil
}

// Advance folds the events that have become durable since the last call.
func (s *State) Advance() error {
	end := s.store.End() // first, so that the roster covers every event before it
	roster, unknown, err := s.currentMembership()
	if err = cmp.Or(err, s.Enforce()); err == nil && (roster != s.judged || s.maskings != s.store.Maskings()) {
		err = s.adopt(roster, unknown)
	}
	for start := s.progress.Cursor; err == nil && s.progress.Cursor < end; {
		if err = s.foldPage(end); end-start > pageEvents {
			s.report("Folding events", int(s.progress.Cursor-start), int(end-start))
		}
	}
	return err
}

// NeedsUpgrade reports whether the journal has events of a later format than it says it has.
func (s *State) NeedsUpgrade() bool { return s.judged != nil && s.progress.Format > s.judged.Format() }

func (s *State) report(stage string, done, total int) {
	if s.config.Progress != nil {
		s.config.Progress(stage, done, total)
	}
}

// adopt judges by a new roster from here on, and starts again if it changes what is already folded.
func (s *State) adopt(roster *authority.Roster, unknown []*journal.Event) error {
	if roster.Format() > authority.Format {
		return fmt.Errorf("%w: it has format %d, and this release reads up to %d", ErrPaused, roster.Format(), authority.Format)
	}
	s.texts.Purge() // a mask may have changed them
	for _, e := range unknown {
		if m, err := roster.Author(e); err == nil && m.Role >= authority.Admin && s.kinds[e.Kind].decode == nil {
			return fmt.Errorf("%w: event %s is of the kind %s", ErrPaused, e.Hash.Short(), e.Kind)
		}
	}
	v := newView(roster, s.config.Members)
	next := progress{Setting: s.setting(v), Members: map[journal.Key]digest{}, Cursor: s.progress.Cursor, Format: s.progress.Format}
	for _, m := range roster.Members() {
		next.Members[m.Key] = digestOf(fmt.Appendln(nil, v.folders[m.Agent.ID], m.Role, roster.Basis(m)))
	}
	outdated, err := s.outdatedBy(next)
	if err != nil {
		return err
	}
	batch := s.store.NewBatch()
	if outdated {
		next.Cursor = 0
		batch.Clear(s.table)
		batch.Clear(s.Derived())
		err = s.table.Scan(keyPlacement, "", func(key string, _ []byte) error {
			s.markStale(batch, key[len(keyPlacement):])
			return nil
		})
	}
	if err == nil && (outdated || !maps.Equal(next.Members, s.progress.Members)) {
		batch.Set(s.table, keyProgress, codec.Encode(next))
		err = batch.Commit(false)
	}
	if err == nil {
		s.progress, s.judged, s.view, s.maskings = next, roster, v, s.store.Maskings()
	}
	return err
}

func (s *State) setting(v view) digest {
	names := slices.Sorted(maps.Keys(s.kinds))
	for _, c := range s.config.Catalogues {
		names = append(names, c.Name)
	}
	return digestOf(fmt.Appendln(nil, foldVersion, names, v.local, len(s.config.Secrets), s.store.Maskings()))
}

func (s *State) outdatedBy(next progress) (bool, error) {
	if next.Setting != s.progress.Setting {
		return true, nil
	}
	for key, was := range s.progress.Members {
		if next.Members[key] != was {
			return true, nil
		}
	}
	if len(next.Members) == len(s.progress.Members) {
		return false, nil
	}
	// A new member has earlier events only if its admission came late, and then they were void.
	voids, err := s.Voids()
	return slices.ContainsFunc(voids, func(v Void) bool {
		return next.Members[v.Author] != s.progress.Members[v.Author]
	}), err
}

func (s *State) markStale(batch *journal.Batch, path string) {
	if s.config.Folderless {
		return
	}
	s.stale[path] = true
	s.touches.note(path)
	s.blankCards(batch, path)
	batch.Set(s.staleTable, path, nil)
}

func (s *State) markCurrent(batch *journal.Batch, path string) {
	delete(s.stale, path)
	batch.Delete(s.staleTable, path)
}

// get returns the value at key, or the zero value.
func get[T any](t journal.Table, key string) (value T, found bool, err error) {
	data, err := t.Get(key)
	if err != nil || data == nil {
		return value, false, err
	}
	value, err = codec.Decode[T](data)
	return value, true, err
}

var errFound = errors.New("there is one")

// hasAny reports whether a key starts with prefix.
func hasAny(t journal.Table, prefix string) (bool, error) {
	err := t.Scan(prefix, "", func(string, []byte) error { return errFound })
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}

// each visits the values whose keys start with prefix, and gives it the rest of each key.
func each[T any](t journal.Table, prefix string, visit func(rest string, value T) error) error {
	return t.Scan(prefix, "", func(key string, data []byte) error {
		value, err := codec.Decode[T](data)
		if err != nil {
			return err
		}
		return visit(key[len(prefix):], value)
	})
}
