package journal

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/awp/awp/internal/codec"
)

var (
	// ErrNotFound is returned by the methods that look an event up.
	ErrNotFound = errors.New("journal: no such event")
	// ErrTooLarge is returned by [Store.Append].
	ErrTooLarge = errors.New("journal: event is too large")
	// ErrDiskFull is returned by [Open] and by every write. Unless it comes with [ErrFailed],
	// nothing was written and the store is still usable.
	ErrDiskFull = errors.New("the disk is full; free some space and try again")
	// ErrFailed means that a write failed inside pebble. The write may or may not be on disk, and
	// the store refuses all further ones. The process must exit to release it.
	ErrFailed = errors.New("journal: a write failed")
	// ErrCorrupt marks stored bytes that are not what the store wrote.
	ErrCorrupt = errors.New("journal: the store is corrupt")
)

// Options configure [Open].
type Options struct {
	// Journal is the id of the journal that the store must hold. If it is zero, an empty store
	// starts a journal with the first event that is appended to it.
	Journal Hash
	// Origin identifies this copy of the store. When it changes, authors start new feeds.
	Origin string
	// ReadOnly opens the store without changing it.
	ReadOnly bool
	// Snapshot opens it as it is now, even while another process has it. Every write stays in memory.
	Snapshot bool
	// Scratch gives up durability, for a store that is thrown away.
	Scratch bool
	// Brief suits a process that writes a little and closes the store again.
	Brief bool
	// FS is the file system; by default, the real one.
	FS vfs.FS
	// Now is the clock of new events; by default, the real one.
	Now func() time.Time
}

// Store is one replica's copy of a journal.
type Store struct {
	engine *engine
	now    func() time.Time

	// Pebble shows a write before its fsync ends, so readers go no further than this.
	durable atomic.Pointer[watermark]

	queue chan *job

	// Only the goroutine that commits uses these.
	places  *lru.Cache[Hash, *place]
	waiting waitingRoom
}

type watermark struct {
	*graph
	passed chan struct{}
}

// Open opens or creates the store in dir.
func Open(dir string, o Options) (*Store, error) {
	open := openEngine
	if o.Snapshot {
		open = openSnapshot
	}
	engine, err := open(dir, o)
	if err != nil {
		return nil, err
	}
	places, _ := lru.New[Hash, *place](8192) // fails only for a size below 1
	s := &Store{engine: engine, now: o.Now, places: places, queue: make(chan *job, 1024)}
	if s.now == nil {
		s.now = time.Now
	}
	g, err := s.loadGraph(o)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.durable.Store(&watermark{g, make(chan struct{})})
	go s.drain()
	return s, nil
}

func (s *Store) loadGraph(o Options) (*graph, error) {
	data, err := s.engine.get(graphKey)
	if err != nil || data == nil {
		return &graph{Journal: o.Journal, Origin: o.Origin}, err
	}
	g, err := codec.Decode[graph](data)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	if o.Journal != (Hash{}) && o.Journal != g.Journal {
		return nil, fmt.Errorf("the store holds journal %s, not %s", g.Journal.Short(), o.Journal.Short())
	}
	if g.Origin != o.Origin {
		g.Origin, g.Feeds = o.Origin, nil
	}
	return &g, nil
}

// Close releases the store. No other call may be in progress.
func (s *Store) Close() error {
	close(s.queue)
	if s.engine.snapshot != nil {
		defer s.engine.snapshot.release()
	}
	return s.engine.guard(s.engine.db.Close)
}

// ID returns the journal's id.
func (s *Store) ID() Hash { return s.durable.Load().Journal }

// End returns the index that the next entry of the log will have.
func (s *Store) End() uint64 { return s.durable.Load().Length }

// Count returns how many events the store holds.
func (s *Store) Count() (count uint64) {
	for _, length := range s.durable.Load().Chains {
		count += length
	}
	return count
}

// Heads returns the events that have no child.
func (s *Store) Heads() []Hash { return hashesOf(s.durable.Load().Heads) }

// Feed returns the one that an author writes on this replica, or zero before its first event here.
func (s *Store) Feed(author Key) FeedID {
	for _, last := range s.durable.Load().Feeds {
		if last.Author == author {
			return last.Feed
		}
	}
	return FeedID{}
}

// Grown returns a channel that closes when the log next grows. Take it before reading the log.
func (s *Store) Grown() <-chan struct{} { return s.durable.Load().passed }

// Failed returns a channel that closes when the store begins to return [ErrFailed].
func (s *Store) Failed() <-chan struct{} { return s.engine.failed }

// Err returns the failure that [Store.Failed] signals, or nil.
func (s *Store) Err() error { return s.engine.err() }

func hashesOf(places []*place) []Hash {
	hashes := make([]Hash, len(places))
	for i, p := range places {
		hashes[i] = p.Hash
	}
	return hashes
}
