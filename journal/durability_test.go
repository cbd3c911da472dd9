package journal_test

import (
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/journaltest"
)

func TestPowerLossKeepsWhatWasAcknowledged(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := journaltest.Open(t, journal.Options{FS: disk})
	note(t, s, "first")

	acknowledged := make(chan journal.Hash)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 50 {
				if events, err := s.Append(journaltest.Note(author, "text")); err != nil {
					t.Error(err)
				} else {
					acknowledged <- events[0].Hash
				}
			}
		})
	}
	go func() { writers.Wait(); close(acknowledged) }()

	random := rand.New(rand.NewPCG(1, 2))
	var promised []journal.Hash
	for h := range acknowledged {
		if promised = append(promised, h); random.IntN(20) > 0 {
			continue
		}
		visible := s.End()
		survivor := journaltest.Open(t, journal.Options{
			FS: disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * random.IntN(2), RNG: random}),
		})
		for _, h := range promised {
			if _, err := survivor.Get(h); err != nil {
				t.Errorf("event %s: %v", h.Short(), err)
			}
		}
		if survivor.End() < visible {
			t.Errorf("%d events were visible, and %d survived", visible, survivor.End())
		}
		note(t, survivor, "after")
		replicaOf(t, survivor)
	}
}

// A log that was not closed ends in padding, which recovery must accept however often it is itself cut short.
func TestPowerLossDuringRecoveryKeepsWhatWasAcknowledged(t *testing.T) {
	disk := vfs.NewCrashableMem()
	kept := note(t, journaltest.Open(t, journal.Options{FS: disk}), "first")
	disk = disk.CrashClone(vfs.CrashCloneCfg{})

	var mu sync.Mutex
	var crashes []*vfs.MemFS
	random := rand.New(rand.NewPCG(3, 4))
	recovered := journaltest.Open(t, journal.Options{FS: hookSyncs(disk, func() error {
		mu.Lock()
		defer mu.Unlock()
		for _, percent := range []int{0, 100} {
			crashes = append(crashes, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: random}))
		}
		return nil
	})})
	note(t, recovered, "second")

	mu.Lock()
	defer mu.Unlock()
	if len(crashes) < 10 {
		t.Fatalf("only %d moments were tried", len(crashes))
	}
	for _, crash := range crashes {
		if _, err := journaltest.Open(t, journal.Options{FS: crash}).Get(kept.Hash); err != nil {
			t.Error(err)
		}
	}
}

// hookSyncs calls hook before each sync of disk, which fails if hook does.
func hookSyncs(disk vfs.FS, hook func() error) vfs.FS {
	return errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
			return hook()
		}
		return nil
	}))
}

func TestAnEventIsInvisibleUntilItsSyncEnds(t *testing.T) {
	var stall atomic.Bool
	syncing, resume := make(chan struct{}), make(chan struct{})
	s := journaltest.Open(t, journal.Options{FS: hookSyncs(vfs.NewMem(), func() error {
		if stall.CompareAndSwap(true, false) {
			close(syncing)
			<-resume
		}
		return nil
	})})
	note(t, s, "first")
	e := note(t, replicaOf(t, s), "second")

	stall.Store(true)
	grown := s.Grown()
	go func() { _, _ = s.Ingest(e.Bytes()) }()
	<-syncing
	if _, err := s.Get(e.Hash); !errors.Is(err, journal.ErrNotFound) || len(journaltest.Encoded(t, s)) != 1 {
		t.Errorf("the event shows early: %v", err)
	}
	close(resume)
	<-grown
	if _, err := s.Get(e.Hash); err != nil {
		t.Error(err)
	}
}

func TestAFailedWriteIsNeverAcknowledged(t *testing.T) {
	disk := vfs.NewCrashableMem()
	var full atomic.Bool
	// A failed store cannot be closed.
	s, err := journal.Open("journal", journal.Options{FS: hookSyncs(disk, func() error {
		if full.Load() {
			return syscall.ENOSPC
		}
		return nil
	})})
	if err != nil {
		t.Fatal(err)
	}
	kept := note(t, s, "first")
	full.Store(true)
	for range 2 {
		if _, err := s.Append(journaltest.Note(author, "lost")); !errors.Is(err, journal.ErrDiskFull) || !errors.Is(err, journal.ErrFailed) {
			t.Fatalf("append on a full disk: %v", err)
		}
	}
	reopened := journaltest.Open(t, journal.Options{FS: disk.CrashClone(vfs.CrashCloneCfg{})})
	if next := note(t, reopened, "room again"); next.Parents[0] != kept.Hash {
		t.Error("the journal does not go on from what was acknowledged")
	}
}

func TestARetryReturnsTheFirstEvent(t *testing.T) {
	s := started(t)
	d := journaltest.Note(author, "once")
	d.ID = ulid.Make()
	events, err := s.Append(d, d)
	if err != nil {
		t.Fatal(err)
	}
	if again := journaltest.Append(t, s, d); events[0].Hash != events[1].Hash || again.Hash != events[0].Hash || s.Count() != 2 {
		t.Errorf("%d events", s.Count())
	}
}

func TestACopyOrAForkStartsANewFeed(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := journaltest.Open(t, journal.Options{FS: disk, Origin: "here"})
	first := note(t, s, "first")
	moved := journaltest.Open(t, journal.Options{FS: disk.CrashClone(vfs.CrashCloneCfg{}), Origin: "there"})
	if e := note(t, moved, "copy"); e.Feed == first.Feed || e.Seq != 1 {
		t.Error("a copy went on with the feed")
	}

	snapshot := journaltest.Open(t, journal.Options{FS: disk.CrashClone(vfs.CrashCloneCfg{}), Origin: "here"})
	left, right := note(t, s, "left"), note(t, snapshot, "right")
	if left.Feed != right.Feed || left.Seq != right.Seq {
		t.Fatal("the snapshot did not fork the feed")
	}
	journaltest.Exchange(t, s, snapshot)
	for _, store := range []*journal.Store{s, snapshot} {
		if e := note(t, store, "after"); e.Feed == first.Feed || len(e.Parents) != 2 {
			t.Errorf("after a fork: same feed %v, %d parents", e.Feed == first.Feed, len(e.Parents))
		}
	}
}
