package sync

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/journal/lease"
)

func TestEventsArriveUnasked(t *testing.T) {
	host := newHost(t)
	a, b := host.admit(), host.admit()
	for _, text := range []string{"small", strings.Repeat("large", 1<<20)} {
		e := a.note(text)
		b.await(e)
		host.await(e)
	}
}

func TestStreamCarriesEvents(t *testing.T) {
	host := newHost(t)
	a, b := host.admit(), host.admit()
	host.node.Close() // the server stays, but nobody there answers or announces
	first := a.note("first")
	b.await(first)
	a.stop()
	b.stop()
	host.node = Start(host.node.Config)
	host.await(first)
}

func TestOfflineWorkIsRepaired(t *testing.T) {
	host := newHost(t)
	a, b := host.admit(), host.admit()
	a.stop()
	for range 40 { // several pages
		a.note(strings.Repeat("x", 100<<10))
		b.note("meanwhile")
	}
	fromA, fromB := a.note(strings.Repeat("large", 1<<20)), b.note("last")
	b.sync()
	a.connect(host.hub.LocalAddress())
	a.sync()
	if !host.holds(fromA) || !a.holds(fromB) {
		t.Errorf("after a sync, the hub holds a's: %t; a holds b's: %t", host.holds(fromA), a.holds(fromB))
	}
	b.await(fromA)
}

func TestStreamIsExpendable(t *testing.T) {
	for name, harm := range map[string]func(*machine){
		"deleted while running": func(host *machine) { check(os.RemoveAll(host.hubDir)) },
		"deleted": func(host *machine) {
			restart(host, func() { check(os.RemoveAll(host.hubDir)) })
		},
		"overwritten": func(host *machine) {
			restart(host, func() {
				check(fs.WalkDir(os.DirFS(host.hubDir), ".", func(path string, entry fs.DirEntry, err error) error {
					if err == nil && !entry.IsDir() {
						err = os.WriteFile(filepath.Join(host.hubDir, path), []byte("junk, and more junk"), 0o600)
					}
					return err
				}))
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := newHost(t)
			a := host.admit()
			before := a.note("before")
			a.sync()
			harm(host)
			b := host.admit()
			if !b.holds(before) {
				t.Error("the new member lacks an earlier event")
			}
			b.await(a.note("after"))
		})
	}
}

func check(err error) { must(0, err) }

func restart(host *machine, meanwhile func()) {
	listen := host.hub.Listen
	host.stop()
	meanwhile()
	host.host(listen)
}

func TestSyncGoesOnWithoutPartsThatTheHubLacks(t *testing.T) {
	host := newHost(t)
	a, b := host.admit(), host.admit()
	a.stop()
	large := a.note(strings.Repeat("large", 1<<20))
	journaltest.Ingest(t, host.Store, large.Brief(journal.ChunkSize))
	b.sync()
	if missing := must(b.Missing()); len(missing) != 1 || missing[0] != large.Hash {
		t.Fatalf("got %v", missing)
	}
	a.connect(host.hub.LocalAddress())
	b.await(large)
}

func TestSyncWithoutAHub(t *testing.T) {
	host := newHost(t)
	a, url := host.admit(), host.hub.LocalAddress().URLs[0]
	host.stop()
	if err := a.node.Sync(t.Context(), 100*time.Millisecond); !errors.Is(err, ErrNoHub) || !strings.Contains(err.Error(), url) {
		t.Fatalf("got %v", err)
	}
}

func TestJunkInTheStreamStopsNothing(t *testing.T) {
	host := newHost(t)
	a, b := host.admit(), host.admit()
	s := must(a.node.awaitSession(t.Context(), ample))
	forged := host.note("genuine").Bytes()
	forged[len(forged)/2] ^= 1
	for _, junk := range [][]byte{nil, []byte("junk"), codec.Encode(batch{[][]byte{forged, {0x80}}})} {
		must(s.js.Publish(t.Context(), s.subjects.events(s.node), junk))
	}
	b.await(a.note("after"))
	a.sync()
	b.sync()
	if b.Store.Count() != a.Store.Count() {
		t.Errorf("b has %d events, and a %d", b.Store.Count(), a.Store.Count())
	}
}

func TestAFloodDelaysOnlyItsSender(t *testing.T) {
	host := newHost(t)
	mallory, a, b := host.admit(), host.admit(), host.admit()
	s := must(mallory.node.awaitSession(t.Context(), ample))
	apart := journaltest.Open(t, journal.Options{Journal: host.Store.ID()})
	journaltest.Ingest(t, apart, journaltest.Encoded(t, mallory.Store)...)
	parent := journaltest.Append(t, apart, journaltest.Note(mallory.Key, "never sent"))
	orphan := journaltest.Append(t, apart, journaltest.Note(mallory.Key, "orphan"))
	if _, err := s.js.Publish(t.Context(), s.subjects.events(s.node), make([]byte, 2<<20)); !errors.Is(err, nats.ErrMaxPayload) {
		t.Errorf("an oversized message: got %v", err)
	}
	unheld := codec.Encode(heads{[]journal.Hash{parent.Hash}})
	slow := codec.Encode(question{Settle: &heads{[]journal.Hash{parent.Hash}}})
	for range 1000 {
		check(s.conn.PublishRequest(s.subjects.ask(s.hub, s.node), s.subjects.inbox(s.node)+".x", slow))
		check(s.conn.Publish(s.subjects.heads(s.node), unheld))
	}
	for range 20 {
		must(s.js.Publish(t.Context(), s.subjects.events(s.node), codec.Encode(batch{[][]byte{orphan.Bytes(), make([]byte, 900<<10)}})))
	}

	b.await(a.note("after"))
	b.sync()
	request := lease.Request{Action: lease.Claim, Name: "task", TTL: time.Hour}
	if ruling := must(b.node.Arbitrate(t.Context(), request.SignedBy(b.Key, b.Store.ID()), ample)); ruling.Outcome != lease.Granted || b.holds(orphan) {
		t.Errorf("the claim: %v; the orphan is stored: %t", ruling.Outcome, b.holds(orphan))
	}
	request = request.SignedBy(mallory.Key, b.Store.ID())
	request.Member = journal.KeyOf(a.Key)
	if _, err := b.node.Arbitrate(t.Context(), request, ample); !errors.Is(err, ErrRefused) {
		t.Errorf("a claim in another's name: got %v", err)
	}
}
