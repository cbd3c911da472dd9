package journal_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/journaltest"
)

var author = keys.New()

func note(t testing.TB, s *journal.Store, text string) *journal.Event {
	t.Helper()
	return journaltest.Append(t, s, journaltest.Note(author, text))
}

func started(t testing.TB) *journal.Store {
	s := journaltest.Open(t, journal.Options{})
	note(t, s, "first")
	return s
}

func replicaOf(t testing.TB, s *journal.Store) *journal.Store {
	r := journaltest.Open(t, journal.Options{Journal: s.ID()})
	journaltest.Ingest(t, r, journaltest.Encoded(t, s)...)
	return r
}

func TestEveryChangedByteIsRejected(t *testing.T) {
	source := started(t)
	target := replicaOf(t, source)
	good := note(t, source, "some text").Bytes()
	for i := range good {
		bad := bytes.Clone(good)
		bad[i] ^= 1 << (i % 8)
		if receipt, err := target.Ingest(bad); err != nil || len(receipt.Rejected) != 1 {
			t.Fatalf("byte %d: %+v, %v", i, receipt, err)
		}
	}
	if receipt := journaltest.Ingest(t, target, good, good); receipt.Stored != 1 {
		t.Errorf("stored %d events, want 1", receipt.Stored)
	}
}

func TestMalformedHeadersAreRejectedThoughWellSigned(t *testing.T) {
	source := started(t)
	target := replicaOf(t, source)
	e := note(t, source, "text")
	forged := map[string][]byte{
		// The format, 1, in two bytes.
		"deterministic": journal.WithHeader(e, author, slices.Insert(bytes.Clone(e.HeaderBytes()), 1, 0x18)),
	}
	for reason, change := range map[string]func(*journal.Header){
		"newer release":     func(h *journal.Header) { h.Format = 2 },
		"another journal":   func(h *journal.Header) { h.Journal[0]++ },
		"clock":             func(h *journal.Header) { h.Clock++ },
		"time is out":       func(h *journal.Header) { h.Time, h.Clock = 1<<48, 1<<48 },
		"previous event":    func(h *journal.Header) { h.Seq++ },
		"is zero":           func(h *journal.Header) { h.Seq = 0 },
		"has no parents":    func(h *journal.Header) { h.Parents = nil },
		"twice":             func(h *journal.Header) { h.Parents = slices.Repeat(h.Parents, 2) },
		"128 parents":       func(h *journal.Header) { h.Parents = slices.Repeat(h.Parents, 129) },
		"kind":              func(h *journal.Header) { h.Kind = "a\x1b[2Jb" },
		"1 to 64 parts":     func(h *journal.Header) { h.Parts = nil },
		"too large":         func(h *journal.Header) { h.Parts = []journal.PartRef{{Size: 1 << 63}, {Size: 1 << 63}} },
		"not a usable key":  func(h *journal.Header) { h.Author = journal.Key{1} }, // the neutral point
		"signature does no": func(h *journal.Header) { h.Author = journal.KeyOf(keys.New()) },
	} {
		forged[reason] = journal.Resigned(e, author, change)
	}
	for reason, data := range forged {
		receipt, err := target.Ingest(data)
		if err != nil || len(receipt.Rejected) != 1 || !strings.Contains(receipt.Rejected[0].Reason.Error(), reason) {
			t.Errorf("%s: %+v, %v", reason, receipt, err)
		}
	}
	if target.Count() != 1 {
		t.Errorf("the store has %d events, want 1", target.Count())
	}
}

func TestAnEventWaitsForItsParents(t *testing.T) {
	source := started(t)
	target := replicaOf(t, source)
	parent, child := note(t, source, "parent"), note(t, source, "child")
	receipt := journaltest.Ingest(t, target, child.Bytes())
	if want := []journal.Orphan{{Event: child.Hash, Parent: parent.Hash}}; !slices.Equal(receipt.Waiting, want) || receipt.Stored != 0 {
		t.Fatalf("%+v", receipt)
	}
	if receipt = journaltest.Ingest(t, target, parent.Bytes()); receipt.Stored != 2 {
		t.Fatalf("%+v", receipt)
	}
}

func TestALargeEventTravelsInChunksAndIsNotNamedUntilComplete(t *testing.T) {
	source := started(t)
	target := replicaOf(t, source)
	text := strings.Repeat("0123456789", 200_000)
	large := note(t, source, text)

	if pull(t, target, source) != 1 {
		t.Fatal("the header did not arrive")
	}
	if missing, err := target.Incomplete(); err != nil || !slices.Equal(missing, []journal.Hash{large.Hash}) {
		t.Fatalf("incomplete: %v, %v", missing, err)
	}
	if next := note(t, target, "meanwhile"); slices.Contains(next.Parents, large.Hash) {
		t.Error("an incomplete event was named")
	}

	var whole []byte
	for n, count := 0, 1; n < count; n++ {
		var chunk []byte
		var err error
		if chunk, count, err = source.Chunk(large.Hash, n); err != nil || len(chunk) > 512<<10 {
			t.Fatalf("chunk %d: %d bytes, %v", n, len(chunk), err)
		}
		whole = append(whole, chunk...)
	}
	journaltest.Ingest(t, target, whole)
	if e, err := target.Get(large.Hash); err != nil || string(e.Body(0)) != text {
		t.Fatalf("the text did not arrive: %v", err)
	}
	if missing, _ := target.Incomplete(); len(missing) > 0 || !slices.Contains(note(t, target, "after").Parents, large.Hash) {
		t.Error("the event still counts as incomplete")
	}
}

func TestAnEventPastTheLimitIsRefused(t *testing.T) {
	s := started(t)
	if _, err := s.Append(journaltest.Note(author, strings.Repeat("x", 64<<20+1))); !errors.Is(err, journal.ErrTooLarge) || s.Count() != 1 {
		t.Errorf("%v, %d events", err, s.Count())
	}
}

func TestMoreHeadsThanOneEventCanName(t *testing.T) {
	s := started(t)
	template := note(t, replicaOf(t, s), "branch")
	for i := range 300 {
		journaltest.Ingest(t, s, journal.Resigned(template, author, func(h *journal.Header) { h.Feed = journal.FeedID{byte(i), byte(i >> 8)} }))
	}
	if e := note(t, s, "after"); !slices.Equal(s.Heads(), []journal.Hash{e.Hash}) {
		t.Errorf("%d heads remain", len(s.Heads()))
	}
	replicaOf(t, s)
}

func TestFinishedFeedsDoNotWidenTheIndex(t *testing.T) {
	s := started(t)
	for range 50 {
		journaltest.Append(t, s, journaltest.Note(keys.New(), "once"))
	}
	if s.ChainCount() != 1 {
		t.Errorf("%d chains", s.ChainCount())
	}
}

// pull copies what to lacks, and returns how many events were sent.
func pull(t *testing.T, to, from *journal.Store) (sent int) {
	have, err := to.Summary(4096)
	if err != nil {
		t.Fatal(err)
	}
	for page := (journal.Page{More: true}); page.More; sent += len(page.Events) {
		if page, err = from.Lacking(have, page.Next, 768<<10); err != nil {
			t.Fatal(err)
		}
		if receipt := journaltest.Ingest(t, to, page.Events...); len(receipt.Waiting) > 0 {
			t.Fatal("a page came before its parents")
		}
	}
	return sent
}

func TestRepairSendsLittleMoreThanIsLacking(t *testing.T) {
	a := started(t)
	for i := range 2000 {
		note(t, a, fmt.Sprint(i, strings.Repeat("x", 1000)))
	}
	b := journaltest.Open(t, journal.Options{Journal: a.ID()})
	if sent := pull(t, b, a); sent != 2001 {
		t.Fatalf("an empty store got %d events", sent)
	}
	for range 10 {
		note(t, a, "a")
		note(t, b, "b")
	}
	if sent := pull(t, b, a); sent < 10 || sent > 20 {
		t.Errorf("%d events were sent for 10", sent)
	}
}

func TestAncestryAgreesWithAWalk(t *testing.T) {
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 0))
		stores := []*journal.Store{started(t)}
		for i := range 4 {
			skewed := func() time.Time { return time.Now().AddDate(i-2, 0, 0) }
			stores = append(stores, journaltest.Open(t, journal.Options{Journal: stores[0].ID(), Now: skewed}))
			pull(t, stores[i+1], stores[0])
		}
		for range 150 {
			if s := stores[random.IntN(5)]; random.IntN(3) > 0 {
				note(t, s, "text")
			} else {
				pull(t, s, stores[random.IntN(5)])
			}
		}
		for _, s := range stores {
			pull(t, stores[0], s)
		}
		ancestors := map[journal.Hash]map[journal.Hash]bool{}
		var events []*journal.Event
		for e, err := range stores[0].Scan(0) {
			if err != nil {
				t.Fatal(err)
			}
			events, ancestors[e.Hash] = append(events, e), map[journal.Hash]bool{e.Hash: true}
			for _, parent := range e.Parents {
				for h := range ancestors[parent] {
					ancestors[e.Hash][h] = true
				}
			}
		}
		for _, a := range events {
			for _, b := range events {
				if want := ancestors[a.Hash][b.Hash]; a.Includes(b) != want || want && journal.Compare(a, b) < 0 {
					t.Fatalf("seed %d: %d includes %d: want %v", seed, a.Index(), b.Index(), want)
				}
			}
		}
		for _, s := range stores {
			if pull(t, s, stores[0]); s.Count() != stores[0].Count() {
				t.Fatalf("seed %d: repair left %d of %d events", seed, s.Count(), stores[0].Count())
			}
		}
	}
}
