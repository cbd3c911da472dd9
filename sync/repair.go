package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

const announceEvery = 15 * time.Second

type heads struct {
	Heads []journal.Hash `cbor:"1,keyasint"`
}

// heads may leave some out, which the next event merges.
func (s *session) heads() heads { return heads{s.fitting(s.Store.Heads())} }

func (s *session) announce() {
	s.report("announce", s.conn.Publish(s.subjects.heads(s.node), codec.Encode(s.heads())))
}

func (s *session) hear(msg *nats.Msg) {
	from := senderOf(msg.Subject)
	theirs, err := codec.Decode[heads](msg.Data)
	if err != nil || from == s.node {
		return
	}
	s.notePeer(from)
	if !s.hasAll(theirs.Heads) || s.hasIncomplete() {
		s.repairFrom(from)
	}
}

func (s *session) notePeer(node nodeName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.peers.Add(node, time.Now())
}

func (s *session) hasAll(hashes []journal.Hash) bool {
	return !slices.ContainsFunc(hashes, func(h journal.Hash) bool {
		has, _ := s.Store.Has(h)
		return !has
	})
}

func (s *session) hasIncomplete() bool {
	incomplete, _ := s.Missing()
	return len(incomplete) > 0
}

// Missing returns the events that lack their parts, but for void ones.
func (s Replica) Missing() ([]journal.Hash, error) {
	incomplete, err := s.Store.Incomplete()
	if err != nil || len(incomplete) == 0 {
		return nil, err
	}
	roster, err := s.Roster()
	return slices.DeleteFunc(incomplete, func(h journal.Hash) bool {
		e, getErr := s.Store.Get(h)
		return getErr == nil && err == nil && roster.Disowns(e)
	}), err
}

// A repair is one round of fetching from one node. A node has one running, and one more waiting, at most.
type repair struct {
	done chan struct{}
	err  error
	next *repair
}

func (r *repair) wait(ctx context.Context) error {
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// repairFrom returns a repair that has not yet begun, and so fetches all that the node has now.
func (s *session) repairFrom(node nodeName) *repair {
	r := &repair{done: make(chan struct{})}
	s.mu.Lock()
	running := s.repairs[node]
	switch {
	case running == nil:
		s.repairs[node] = r
	case running.next == nil:
		running.next = r
	default:
		r = running.next
	}
	s.mu.Unlock()
	if running == nil && !s.spawn(func() { s.runRepairs(node, r) }) {
		s.runRepairs(node, r) // which fails at once, and so releases whoever waits
	}
	return r
}

func (s *session) runRepairs(node nodeName, r *repair) {
	for r != nil {
		if r.err = s.ctx.Err(); r.err == nil {
			r.err = s.fetch(node)
		}
		if !errors.Is(r.err, nats.ErrNoResponders) { // it has left, as nodes do
			s.report("repair", r.err)
		}
		close(r.done)
		s.mu.Lock()
		if r = r.next; r == nil {
			delete(s.repairs, node)
		} else {
			s.repairs[node] = r
		}
		s.mu.Unlock()
	}
}

func (s *session) fetch(from nodeName) error {
	if s.Host == nil && from != s.hub {
		// The host has almost everything, and one replica should not be asked for it by all the others.
		_ = s.repairFrom(s.hub).wait(s.ctx)
	}
	before := s.Store.End()
	err := s.fetchEvents(from)
	err = errors.Join(err, s.fetchParts(from))
	if s.Host != nil && s.Store.End() > before {
		s.announce()
	}
	return err
}

func (s *session) fetchEvents(from nodeName) (err error) {
	q := lackingQuestion{Drain: s.Host == nil && s.resumed.Swap(false)}
	if q.Have, err = s.Store.Summary(s.mostHashes()); err != nil {
		return err
	}
	for {
		page, err := s.ask(s.ctx, from, question{Lacking: &q})
		if err != nil {
			return err
		}
		if _, err := s.ingest(from, page.Events); err != nil || page.Next <= q.From {
			return err
		}
		q.From = page.Next
	}
}

// fetchParts completes the events that it can. Those that a node lacks too wait for another.
// It asks for void ones as well, since a later save may build on their text.
func (s *session) fetchParts(from nodeName) error {
	incomplete, err := s.Store.Incomplete()
	for _, h := range incomplete {
		data, err := s.fetchChunks(from, h)
		if err == nil {
			_, err = s.ingest(from, [][]byte{data})
		}
		if err != nil && !errors.Is(err, ErrRefused) {
			return err
		}
	}
	return err
}

func (s *session) fetchChunks(from nodeName, h journal.Hash) (data []byte, err error) {
	for n := 0; len(data) <= journal.MaxEventSize; n++ {
		a, err := s.ask(s.ctx, from, question{Chunk: &chunkQuestion{h, n}})
		if data = append(data, a.Chunk...); err != nil || len(a.Chunk) == 0 || n+1 >= a.Chunks {
			return data, err
		}
	}
	return nil, fmt.Errorf("event %s is past the limit", h.Short())
}
