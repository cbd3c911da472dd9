package sync

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/lease"
)

// A question has one field set. Its answer has the fields that go with it.
type question struct {
	Lacking *lackingQuestion `cbor:"1,keyasint,omitempty"`
	Chunk   *chunkQuestion   `cbor:"2,keyasint,omitempty"`
	Vitals  bool             `cbor:"5,keyasint,omitempty"`
	Witness *journal.Hash    `cbor:"8,keyasint,omitempty"`
	Awaits  uint64           `cbor:"10,keyasint,omitempty"`
	// These are for a hub alone.
	Canvass *journal.Hash  `cbor:"9,keyasint,omitempty"`
	Lease   *leaseQuestion `cbor:"6,keyasint,omitempty"`
	Census  bool           `cbor:"7,keyasint,omitempty"`
	Settle  *heads         `cbor:"3,keyasint,omitempty"`
	Deposit *deposit       `cbor:"4,keyasint,omitempty"`
}

type lackingQuestion struct {
	Have []journal.Hash `cbor:"1,keyasint"`
	From uint64         `cbor:"2,keyasint"`
	// Drain is set by an asker whose consumer starts after what the stream already holds.
	Drain bool `cbor:"3,keyasint,omitempty"`
}

type chunkQuestion struct {
	Event journal.Hash `cbor:"1,keyasint"`
	N     int          `cbor:"2,keyasint"`
}

type answer struct {
	Events [][]byte `cbor:"1,keyasint,omitempty"`
	// Next is where the following page starts, or zero after the last.
	Next uint64 `cbor:"2,keyasint,omitempty"`

	Chunk  []byte `cbor:"3,keyasint,omitempty"`
	Chunks int    `cbor:"4,keyasint,omitempty"`

	Heads []journal.Hash `cbor:"5,keyasint,omitempty"`
	// Holds says that the host has the asker's heads, and Incomplete which of its events lack their parts.
	Holds      bool           `cbor:"6,keyasint,omitempty"`
	Incomplete []journal.Hash `cbor:"7,keyasint,omitempty"`
	// Progress grows while the host is storing events.
	Progress uint64 `cbor:"8,keyasint,omitempty"`
	// Trouble is why the host could not store them.
	Trouble string `cbor:"9,keyasint,omitempty"`

	Ruling *lease.Ruling `cbor:"10,keyasint,omitempty"`
	Vitals *vitals       `cbor:"11,keyasint,omitempty"`
	Census []Presence    `cbor:"12,keyasint,omitempty"`

	Testimony [][]byte `cbor:"13,keyasint,omitempty"`
	Awaits    bool     `cbor:"14,keyasint,omitempty"`
}

func (s *session) ask(ctx context.Context, to nodeName, q question) (answer, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	return request[answer](ctx, s.conn, s.subjects.ask(to, s.node), q)
}

func (s *session) answer(from nodeName, q question) (a answer, err error) {
	switch {
	case q.Lacking != nil:
		return s.lacking(*q.Lacking)
	case q.Chunk != nil:
		return s.chunk(*q.Chunk)
	case q.Vitals:
		return answer{Vitals: s.vitals()}, nil
	case q.Witness != nil:
		return answer{Testimony: s.witness(from, *q.Witness)}, nil
	case q.Awaits != 0:
		return answer{Awaits: s.awaits(q.Awaits)}, nil
	case s.Host == nil:
	case q.Canvass != nil:
		return answer{Testimony: s.canvass(from, *q.Canvass)}, nil
	case q.Lease != nil:
		return s.arbitrate(from, *q.Lease)
	case q.Census:
		a.Census, err = s.census()
		return a, err
	case q.Settle != nil:
		return s.settle(from, q.Settle.Heads)
	case q.Deposit != nil:
		return a, s.keep(*q.Deposit)
	}
	return a, errors.New("that question needs a newer release there")
}

func (s *session) lacking(q lackingQuestion) (answer, error) {
	if s.Host != nil && q.From == 0 && q.Drain {
		s.drain()
	}
	page, err := s.Store.Lacking(q.Have, q.From, s.room())
	if !page.More {
		page.Next = 0
	}
	return answer{Events: page.Events, Next: page.Next}, err
}

// chunk cuts each of the store's into as many pieces as the server's limit takes.
func (s *session) chunk(q chunkQuestion) (answer, error) {
	pieces := (journal.ChunkSize + s.room() - 1) / s.room()
	size := (journal.ChunkSize + pieces - 1) / pieces
	if q.N < 0 {
		return answer{}, journal.ErrNotFound
	}
	data, count, err := s.Store.Chunk(q.Event, q.N/pieces)
	start := min(q.N%pieces*size, len(data))
	return answer{Chunk: data[start:min(start+size, len(data))], Chunks: count * pieces}, err
}

// settleSlice bounds how long one question about a sync is worked on. The asker asks again.
const settleSlice = time.Second

func (s *session) settle(from nodeName, theirs []journal.Hash) (a answer, err error) {
	s.gather()
	if from != s.node && (!s.hasAll(theirs) || s.hasIncomplete()) {
		ctx, cancel := context.WithTimeout(s.ctx, settleSlice)
		defer cancel()
		if err := s.repairFrom(from).wait(ctx); errors.Is(err, journal.ErrDiskFull) {
			a.Trouble = journal.ErrDiskFull.Error()
		}
	}
	if a.Holds = s.hasAll(theirs); a.Holds {
		s.settleFiles()
	}
	if a.Incomplete, err = s.Missing(); len(a.Incomplete) > s.mostHashes() { // so that another's cannot crowd out the asker's
		a.Incomplete = slices.DeleteFunc(a.Incomplete, func(h journal.Hash) bool {
			e, err := s.Store.Get(h)
			return err != nil || !from.belongsTo(e.Author)
		})
	}
	a.Incomplete = s.fitting(a.Incomplete)
	a.Heads, a.Progress = s.heads().Heads, s.Store.End()
	return a, err
}

// otherHubs returns the nodes of the hubs but the one that serves this session.
func (s *session) otherHubs() (nodes []nodeName) {
	if roster, err := s.Roster(); err == nil {
		for _, hub := range roster.Hubs().Active {
			if node := hubNodeOf(hub.Member); node != s.hub {
				nodes = append(nodes, node)
			}
		}
	}
	return nodes
}

// gather gives a hub a moment to learn what the stream and the other hubs know.
func (s *session) gather() {
	ctx, cancel := context.WithTimeout(s.ctx, settleSlice/2)
	defer cancel()
	var repairs []*repair
	for _, node := range s.otherHubs() {
		repairs = append(repairs, s.repairFrom(node))
	}
	s.drain()
	for _, r := range repairs {
		_ = r.wait(ctx) // that hub may be down
	}
}

// settleFiles waits for the host's files only briefly, as they are no part of what a sync promises.
func (s *session) settleFiles() {
	done := make(chan struct{})
	s.spawn(func() {
		defer close(done)
		s.report("settle the host's files", s.Host.Settle())
	})
	select {
	case <-done:
	case <-time.After(settleSlice):
	case <-s.ctx.Done():
	}
}
