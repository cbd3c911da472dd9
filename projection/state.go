package projection

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/internal/touched"
)

// foldVersion goes up whenever the same events could give another state, or it is stored differently.
const foldVersion = 19

// ErrPaused is returned by [State.Advance] when the journal has a later format, or a critical event of an unknown kind.
var ErrPaused = errors.New("this journal needs a newer release of awp")

// The keys of the state's table.
const (
	keyProgress    = "!"
	keyTerms       = "?"
	keyCard        = "a" // index, path → card
	keyChunk       = "b" // owner, name, event → index in the log
	keyMasked      = "d" // owner, event → maskedChunk
	keyIndexed     = "i" // index, its own key → its own value
	keyChange      = "c" // file, order → changeRef
	keyMention     = "e" // path, event → index in the log, of one that names a file and does not change it
	keyConflicted  = "f" // file → FileID
	keyMarks       = "g" // masked event → the hash of its marks, as they were folded
	keyEntangled   = "h" // family's first file → FileID, if it has a save that builds on another family's
	keyLetter      = "j" // clock, event → queuedDelivery, for every one that there has been
	keyCheckpoints = "k" // family's first file → []checkpoint; and with an order → its files
	keyDelivery    = "l" // clock, event → queuedDelivery
	keyFamily      = "m" // family's first file → its paths
	keyUnknown     = "n" // kind → nothing
	keyDisowned    = "o" // file → this replica's last void event whose text is in it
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
	// Folderless spares a state that no folder will use the notes that only that needs.
	Folderless bool
	// Progress, if set, hears how far a long fold, scan or write has come.
	Progress func(stage string, done, total int)
	// Aside, if set, runs some work while other callers may use the state. See [State.Aside].
	Aside func(work func())
}

// State is the fold of a store's events. Only [State.Roster], [State.Part] and the methods that look up chunks are safe
// for concurrent use.
type State struct {
	store   *journal.Store
	table   journal.Table
	config  Config
	keyring atomic.Pointer[journal.Keyring]
	texts   *lru.Cache[Link, linkedText]

	// includes, if set, limits it to some of the events.
	includes func(*journal.Event) bool

	erasures journal.Table
	// enforced and maskings are the store's counts of critical events and of marks, as last seen.
	enforced, maskings uint64

	progress progress
	judged   *authority.Roster // what the events before progress.Cursor were judged by
	view     view
	// lacksSecret is set while a local agent has a sealing key whose secret is not here.
	lacksSecret bool

	// stale holds the paths whose files may need writing. Its table outlasts a rebuild.
	stale      map[string]bool
	staleTable journal.Table
	touches    touched.Log

	membership struct {
		sync.Mutex
		roster   *authority.Roster
		critical uint64
		events   []*journal.Event
	}
}

type progress struct {
	Cursor uint64
	// Format is the latest that the kind of a folded event belongs to.
	Format int
	// Blind is set once it has passed over a sealed part that a local agent's missing secret might open.
	Blind bool
	// Files counts those that exist: the shared ones by their types, and all others under "".
	Files map[string]int
}

// OpenState returns the state that store has cached. [State.Advance] brings it up to date.
func OpenState(store *journal.Store, config Config) (*State, error) {
	s := &State{
		store: store, table: store.Table("state"), staleTable: store.Table("stale"), erasures: store.Table(ErasuresTable), config: config,
		stale: map[string]bool{},
	}
	s.texts, _ = lru.New[Link, linkedText](cachedTexts) // fails only for a size below 1
	s.keyring.Store(journal.NewKeyring(config.Secrets...))
	s.Keyring().Disclose(config.Disclosed...)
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

// SetMembers changes whose state it is. The next [State.Advance] acts on that.
func (s *State) SetMembers(members []journal.Key, secrets []journal.SealingSecret) {
	s.config.Members, s.config.Secrets = members, secrets
	s.keyring.Store(journal.NewKeyring(secrets...))
	s.judged = nil
}

// Roster returns the membership that the store's events establish now.
func (s *State) Roster() (*authority.Roster, error) {
	roster, _, err := s.currentMembership()
	return roster, err
}

// currentMembership also returns the critical events that it is the fold of.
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
		m.roster, m.critical, m.events = authority.Fold(s.store.ID(), events), count, events
	}
	return m.roster, m.events, nil
}

// Advance folds the events that have become durable since the last call.
func (s *State) Advance() error {
	end := s.store.End() // first, so that the roster covers every event before it
	roster, critical, err := s.currentMembership()
	if err != nil {
		return err
	}
	if err := s.Enforce(); err != nil {
		return err
	}
	if roster != s.judged || s.maskings != s.store.Maskings() {
		if err := s.adopt(roster, critical); err != nil {
			return err
		}
	}
	for start := s.progress.Cursor; s.progress.Cursor < end; {
		if err := s.foldPage(end); err != nil {
			return err
		}
		if end-start > pageEvents {
			s.Report("Applying events", int(s.progress.Cursor-start), int(end-start))
		}
	}
	if s.view.follows == nil {
		return s.loadFollows()
	}
	return nil
}

// NeedsUpgrade reports whether the journal has events of a later format than it says it has.
func (s *State) NeedsUpgrade() bool { return s.judged != nil && s.progress.Format > s.judged.Format() }

// Report tells [Config.Progress] how far some long work has come.
func (s *State) Report(stage string, done, total int) {
	if s.config.Progress != nil {
		s.config.Progress(stage, done, total)
	}
}

// Aside runs slow work that does not use the state, and lets other callers use it meanwhile. Whatever was read before
// may have changed afterwards.
func (s *State) Aside(work func()) {
	if s.config.Aside == nil {
		work()
		return
	}
	s.config.Aside(work)
}

// Pause lets the callers that are waiting go first, as [State.Aside] does. Long work calls it between its steps.
func (s *State) Pause() { s.Aside(func() {}) }
