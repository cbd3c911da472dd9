package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/lease"
)

// A hub arbitrates by compare-and-set on a stream that has one record for each leased thing.
//
//   - Every answer is a write, even a refusal, since a leader that has been deposed can still serve a read.
//   - A write that timed out may commit later. So a record lists the last requests that it granted, and
//     a repeated one finds itself there.
//   - A question can come long after its asker has had its answer elsewhere, as when a frozen hub goes on. So a claim
//     is ruled on only if its asker says that it still waits.
//   - A record is merged with what this hub granted last and with what its journal says. That seeds a new
//     stream, and mends one that was wiped or rolled back. The new token then takes a higher epoch.
type arbiter struct {
	// turns keep one hub's requests for one thing from failing each other's writes.
	turns  [64]sync.Mutex
	stream atomic.Pointer[jetstream.Stream]
}

type leaseRecord struct {
	// A token without a sequence takes that of the message that it is in.
	Lease   lease.Lease    `cbor:"1,keyasint"`
	Granted []grantedLease `cbor:"2,keyasint"`
}

type grantedLease struct {
	Request ulid.ULID   `cbor:"1,keyasint"`
	Lease   lease.Lease `cbor:"2,keyasint"`
}

const rememberedRequests = 16

func (r *leaseRecord) number(sequence uint64) {
	if last := len(r.Granted) - 1; last >= 0 && r.Granted[last].Lease.Token.Sequence == 0 {
		r.Lease.Token.Sequence, r.Granted[last].Lease.Token.Sequence = sequence, sequence
	}
}

type leaseQuestion struct {
	Request lease.Request  `cbor:"1,keyasint"`
	Heads   []journal.Hash `cbor:"2,keyasint"`
	// Ticket, if set, names this one asking of a claim.
	Ticket uint64 `cbor:"3,keyasint,omitempty"`
}

// arbitrationSlice bounds how long one request is worked on. The asker asks again.
const arbitrationSlice = 3 * time.Second

// arbitrate leaves the ruling out if the hubs cannot agree on one.
func (s *session) arbitrate(from nodeName, q leaseQuestion) (a answer, err error) {
	ctx, cancel := context.WithTimeout(s.ctx, arbitrationSlice)
	defer cancel()
	s.catchUp(ctx, from, q.Heads) // the thing may be new, or its last holder's word may be on the way
	roster, err := s.Roster()
	if err = cmp.Or(err, q.Request.Check(roster, s.Store.ID())); err != nil {
		return a, err
	}
	for retry := (backoff{}); ctx.Err() == nil && s.isAwaited(ctx, from, q.Ticket); retry.wait(ctx, 200*time.Millisecond) {
		ruled, outcome, err := s.rule(ctx, q.Request, roster)
		if err != nil {
			s.Log.Debug("arbitrate", "cause", err)
			continue
		}
		a.Ruling, a.Heads = &lease.Ruling{Outcome: outcome, Grant: lease.Grant{Lease: ruled}}, s.heads().Heads
		if outcome == lease.Granted {
			a.Ruling.Grant = ruled.Sign(s.Key, s.Store.ID(), q.Request.Name)
		}
		break
	}
	return a, nil
}

func (s *session) isAwaited(ctx context.Context, by nodeName, ticket uint64) bool {
	if ticket == 0 {
		return true
	} else if by == s.node { // whose own questions may take up all of its turns
		return s.awaits(ticket)
	}
	a, err := s.ask(ctx, by, question{Awaits: ticket})
	return err == nil && a.Awaits
}

func (s *session) awaits(ticket uint64) bool {
	_, isAwaited := s.awaited.Load(ticket)
	return isAwaited
}

// rule makes one attempt.
func (s *session) rule(ctx context.Context, r lease.Request, roster *authority.Roster) (_ lease.Lease, _ lease.Outcome, err error) {
	turn := &s.arbiter.turns[int(lease.Digest(r.Name)[0])%len(s.arbiter.turns)]
	turn.Lock()
	defer turn.Unlock()
	ctx, cancel := context.WithTimeout(ctx, arbitrationSlice/2)
	defer cancel()
	thing, err := s.Host.Lease(r.Name)
	if err != nil {
		return lease.Lease{}, 0, err
	}
	slot, err := s.readSlot(ctx, thing.Name)
	if err != nil {
		return lease.Lease{}, 0, err
	}
	record := slot.record
	if at := slices.IndexFunc(record.Granted, func(g grantedLease) bool { return g.Request == r.ID }); at >= 0 {
		return record.Granted[at].Lease, lease.Granted, s.Leases().Keep(thing.Name, record.Lease)
	}
	current := record.Lease.Merge(s.Leases().Last(thing.Name)).Merge(thing.Lease)
	if !thing.Open && (r.Action == lease.Claim || current.Token.IsZero()) {
		return current, lease.Closed, nil
	}
	var outcome lease.Outcome
	if record.Lease, outcome = r.Decide(current, roster, time.Now()); outcome == lease.Granted {
		if r.Action == lease.Claim {
			record.Lease.Token.Epoch = slot.epochAbove(current.Token)
		}
		record.Granted = append(record.Granted[max(0, len(record.Granted)-rememberedRequests):], grantedLease{r.ID, record.Lease})
	}
	ack, err := s.js.Publish(ctx, slot.subject, codec.Encode(record), jetstream.WithExpectLastSequencePerSubject(slot.sequence), jetstream.WithRetryAttempts(0))
	if _, lostRace := errors.AsType[*jetstream.APIError](err); err != nil && !lostRace {
		s.arbiter.stream.Store(nil) // it may have been made anew
	}
	if err != nil {
		return lease.Lease{}, 0, err
	}
	record.number(ack.Sequence)
	return record.Lease, outcome, s.Leases().Keep(thing.Name, record.Lease)
}

// A slot is one thing's place in the stream.
type slot struct {
	subject         string
	epoch, sequence uint64
	record          leaseRecord
}

// epochAbove returns an epoch in which the slot's next sequence is a higher token.
func (s slot) epochAbove(last lease.Token) uint64 {
	if last.Epoch >= s.epoch && last.Sequence > s.sequence {
		return last.Epoch + 1
	}
	return max(s.epoch, last.Epoch)
}

func (s *session) readSlot(ctx context.Context, name string) (slot, error) {
	stream := s.arbiter.stream.Load()
	if stream == nil {
		found, err := s.js.Stream(ctx, s.subjects.leaseStream())
		if err != nil {
			return slot{}, err
		}
		stream = &found
		s.arbiter.stream.Store(stream)
	}
	info := (*stream).CachedInfo()
	found := slot{subject: strings.TrimSuffix(info.Config.Subjects[0], "*") + lease.Digest(name).String(), epoch: uint64(max(info.Created.UnixMilli(), 1))}
	message, err := (*stream).GetLastMsgForSubject(ctx, found.subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return found, nil
	} else if err != nil {
		return found, err
	}
	found.record, _ = codec.Decode[leaseRecord](message.Data) // one that is damaged is as good as wiped
	found.sequence = message.Sequence
	found.record.number(message.Sequence)
	return found, nil
}

// Arbitrate has a hub rule on a request, and fetches the events that the hub then had. After [ErrNoHub] the request
// may yet have been granted; repeating it, to any hub, finds that out.
func (n *Node) Arbitrate(ctx context.Context, r lease.Request, patience time.Duration) (lease.Ruling, error) {
	s, err := n.awaitSession(ctx, patience)
	if err != nil {
		return lease.Ruling{}, err
	}
	if !s.enter() {
		return lease.Ruling{}, n.Hub.silent()
	}
	defer s.tasks.Done()
	asking, cancel := context.WithTimeout(ctx, 2*arbitrationSlice)
	defer cancel()
	q := leaseQuestion{Request: r, Heads: s.heads().Heads}
	if r.Action == lease.Claim { // a late renewal or release is fenced by its token
		q.Ticket = s.tickets.Add(1)
		s.awaited.Store(q.Ticket, nil)
	}
	a, err := s.ask(asking, s.hub, question{Lease: &q})
	s.awaited.Delete(q.Ticket)
	switch {
	case errors.Is(err, ErrRefused):
		return lease.Ruling{}, err
	case err != nil:
		return lease.Ruling{}, n.Hub.silent()
	case a.Ruling == nil:
		s.tryAnotherHub()
		return lease.Ruling{}, fmt.Errorf("%w with a decision: %s cannot reach a majority of the hubs, or cannot reach its own store", ErrNoHub, s.url)
	}
	s.catchUp(ctx, s.hub, a.Heads)
	return *a.Ruling, nil
}

// catchUp gives a node's events a moment to arrive.
func (s *session) catchUp(ctx context.Context, from nodeName, theirs []journal.Hash) {
	ctx, cancel := context.WithTimeout(ctx, settleSlice)
	defer cancel()
	if !s.hasAll(theirs) {
		_ = s.repairFrom(from).wait(ctx) // whoever goes on without them is only less well informed
	}
}
