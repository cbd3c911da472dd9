package sync

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/lease"
)

// Replica is what this package needs of one. All of it must be safe for concurrent use.
type Replica struct {
	Store *journal.Store
	// Key is its member's.
	Key ed25519.PrivateKey
	// Roster returns the membership that the store's events establish now.
	Roster func() (*authority.Roster, error)
	// Enforce, if set, applies the redactions that have arrived, so that the store accepts what they masked.
	Enforce func() error
	Log     *slog.Logger
}

// Config configures a [Node].
type Config struct {
	Replica
	Hub Address
	// Host is set on a replica that is a hub.
	Host *Host
	// Witness, if set, answers another's [Node.Canvass], or returns nil. It must be safe for concurrent use.
	Witness func(event journal.Hash) []byte
	// Visited, if set, answers a [Visit.Ask] within 5 seconds. It must be safe for concurrent use, and trust nothing.
	Visited func(ctx context.Context, frame []byte) ([]byte, error)
}

// Host is what a hub needs of its replica. Both must be safe for concurrent use.
type Host struct {
	// Settle is called when another replica syncs, to journal the hand edits and write the files.
	Settle func() error
	// Lease returns what the journal says of the thing with a name.
	Lease func(name string) (lease.Thing, error)
}

// Node keeps one replica connected to its hub, and in step with the others.
type Node struct {
	Config
	stop context.CancelFunc
	done chan struct{}
	// hurry cuts short the pause between two attempts to connect.
	hurry     chan struct{}
	attempted <-chan struct{}
	skew      atomic.Int64

	mu      sync.Mutex
	session *session
	failure error
	// shunned is the URL of the hub that last could not rule.
	shunned string
	changed chan struct{}
}

// Start returns at once. The node connects, and reconnects, until it is closed.
func Start(config Config) *Node {
	ctx, stop := context.WithCancel(context.Background())
	n := &Node{
		Config: config, stop: stop, done: make(chan struct{}), hurry: make(chan struct{}, 1),
		failure: config.Hub.silent(), changed: make(chan struct{}),
	}
	n.attempted = n.changed
	go n.run(ctx)
	return n
}

// Close returns once the node has stopped using the store.
func (n *Node) Close() {
	n.stop()
	<-n.done
}

// trouble returns why the node is not connected, or nil if it is.
func (n *Node) trouble() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.failure
}

// Connected reports whether the node has a connection now.
func (n *Node) Connected() bool { return n.trouble() == nil }

// Ready waits for the outcome of the node's first attempt to connect, and returns why it is not connected.
func (n *Node) Ready(ctx context.Context) error {
	select {
	case <-n.attempted:
	case <-ctx.Done():
	}
	return n.trouble()
}

func (n *Node) run(ctx context.Context) {
	defer close(n.done)
	const shortest, longest = 50 * time.Millisecond, 2 * time.Second
	for delay := shortest; ctx.Err() == nil; delay = min(2*delay, longest) {
		s, err := n.connect(ctx)
		if err == nil {
			n.Log.Info("connected", "hub", Address{URLs: []string{s.url}}.Public()[0])
			n.set(s, nil)
			s.run()
			n.Log.Info("disconnected")
			err, delay = n.Hub.silent(), shortest
		} else if errors.Is(err, ErrRefused) && !n.Hub.isExternal() {
			err = fmt.Errorf("%w this machine: it is not a member, or is no longer one", err)
		}
		n.set(nil, err)
		select {
		case <-time.After(delay):
		case <-n.hurry:
			delay = shortest
		case <-ctx.Done():
		}
	}
}

func (n *Node) set(s *session, failure error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	close(n.changed)
	n.session, n.failure, n.changed = s, failure, make(chan struct{})
}

func (n *Node) awaitSession(ctx context.Context, patience time.Duration) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for first := true; ; first = false {
		n.mu.Lock()
		s, failure, changed := n.session, n.failure, n.changed
		n.mu.Unlock()
		switch {
		case s != nil && s.ctx.Err() == nil:
			return s, nil
		case !first && errors.Is(failure, ErrRefused):
			return nil, failure
		case first:
			signal(n.hurry)
		}
		select {
		case <-changed:
		case <-n.done:
			return nil, n.Hub.silent()
		case <-ctx.Done():
			if failure == nil {
				failure = n.Hub.silent()
			}
			return nil, failure
		}
	}
}

// askHub asks what is safe to ask twice, as it does if the connection ends first.
func (n *Node) askHub(ctx context.Context, q question) (*session, answer, error) {
	for retry, deadline := (backoff{}), time.Now().Add(askTimeout); ; {
		s, err := n.awaitSession(ctx, time.Until(deadline))
		if err != nil {
			return nil, answer{}, err
		}
		a, err := s.ask(ctx, s.hub, q)
		if isCut := s.ctx.Err() != nil || s.conn.IsClosed() || errors.Is(err, nats.ErrNoResponders); err == nil || !isCut {
			return s, a, err
		} else if time.Now().After(deadline) || !retry.wait(ctx, 500*time.Millisecond) {
			return nil, a, n.Hub.silent()
		}
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
