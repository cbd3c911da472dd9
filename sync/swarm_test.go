package sync

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/journal/lease"
)

// ample bounds a wait that is expected to end at once.
const ample = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type machine struct {
	Replica
	t    *testing.T
	node *Node

	hub    *Hub
	hubDir string
}

func newMachine(t *testing.T, id journal.Hash) *machine {
	store := journaltest.Open(t, journal.Options{Journal: id})
	m := &machine{t: t, Replica: Replica{
		Store: store, Key: keys.New(), Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Roster: func() (*authority.Roster, error) {
			events, err := store.Critical()
			return authority.Fold(store.ID(), events), err
		},
	}}
	t.Cleanup(m.stop)
	return m
}

func (m *machine) profile() authority.Profile {
	return authority.Profile{Name: "agent", Transport: journal.KeyOf(TransportKey(m.Key))}
}

func newHost(t *testing.T) *machine {
	dir := t.TempDir()
	m := newMachine(t, journal.Hash{})
	m.hubDir = dir
	journaltest.Append(t, m.Store, authority.Found(m.Key, m.profile()))
	probe := must(net.Listen("tcp", "127.0.0.1:0"))
	check(probe.Close())
	m.host(probe.Addr().String())
	return m
}

func (m *machine) host(listen string) {
	m.hub = must(StartHub(m.Replica, HubConfig{Dir: m.hubDir, Listen: listen}))
	m.node = Start(Config{Replica: m.Replica, Hub: m.hub.LocalAddress(), Host: &Host{
		Settle: func() error { return nil },
		Lease:  func(name string) (lease.Thing, error) { return lease.Thing{Name: name, Open: true}, nil },
	}})
}

func (m *machine) connect(hub Address) { m.node = Start(Config{Replica: m.Replica, Hub: hub}) }

func (m *machine) stop() {
	if m.node != nil {
		m.node.Close()
	}
	if m.hub != nil {
		m.hub.Close()
	}
	m.node, m.hub = nil, nil
}

func (m *machine) invite(self bool, ttl time.Duration) Token {
	token := Token{Journal: m.Store.ID(), Hub: m.hub.LocalAddress(), Self: self}
	rand.Read(token.Seed[:])
	journaltest.Append(m.t, m.Store, authority.Invite(m.Key, authority.Invitation{
		Key: journal.KeyOf(token.Key()), Self: self, Role: authority.Writer, Uses: 1, Expires: uint64(time.Now().Add(ttl).UnixMilli()),
	}))
	return token
}

func (m *machine) apply(token Token) ([]journal.SealingSecret, error) {
	ctx, cancel := context.WithTimeout(m.t.Context(), ample)
	defer cancel()
	return Apply(ctx, token, m.Key, m.profile())
}

// admit returns a new member that has caught up.
func (m *machine) admit() *machine {
	joiner := newMachine(m.t, m.Store.ID())
	must(joiner.apply(m.invite(false, time.Hour)))
	joiner.connect(m.hub.LocalAddress())
	joiner.sync()
	return joiner
}

func (m *machine) sync() {
	m.t.Helper()
	if err := m.node.Sync(m.t.Context(), ample); err != nil {
		m.t.Fatal(err)
	}
}

func (m *machine) note(text string) *journal.Event {
	return journaltest.Append(m.t, m.Store, journaltest.Note(m.Key, text))
}

func (m *machine) holds(e *journal.Event) bool {
	stored, err := m.Store.Get(e.Hash)
	return err == nil && stored.Complete()
}

// await waits for an event to arrive unasked.
func (m *machine) await(e *journal.Event) {
	m.t.Helper()
	timeout := time.After(ample)
	for grown := m.Store.Grown(); !m.holds(e); grown = m.Store.Grown() {
		select {
		case <-grown:
		case <-timeout:
			m.t.Fatalf("event %s did not arrive", e.Hash.Short())
		}
	}
}
