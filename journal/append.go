package journal

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"time"

	"github.com/oklog/ulid/v2"
	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
)

// KindMerge is the kind of an event that only joins heads, when there are more than one event can name.
const KindMerge = "journal.merge"

// Draft is an event to be appended.
type Draft struct {
	Signer ed25519.PrivateKey
	// ID makes a retry safe: if the signer has an event with this ID, that event is the result.
	// Zero means a new one.
	ID       ulid.ULID
	Kind     string
	Critical bool
	Parts    []Part
}

// Part is one part of a [Draft]. [Sealer.Seal] makes a sealed one.
type Part struct {
	Sealed bool
	Body   []byte
}

// Append signs the drafts, in order, and returns their events once all are durable.
// Concurrent calls share one fsync.
func (s *Store) Append(drafts ...Draft) ([]*Event, error) { return s.AppendWith(nil, drafts...) }

// AppendWith is [Store.Append], and makes the changes of a batch along with the new events.
// If none is new, as in a retry, the batch is dropped. It may be nil, and is not used again.
func (s *Store) AppendWith(local *Batch, drafts ...Draft) ([]*Event, error) {
	if s.End() == 0 && s.ID() != (Hash{}) {
		return nil, errors.New("journal: cannot append before the journal's first event has arrived")
	}
	events := make([]*Event, len(drafts))
	size := 0
	for i, d := range drafts {
		events[i] = prepare(d)
		if err := checkContent(d.Kind, events[i].Parts); err != nil {
			return nil, err
		}
		for _, part := range d.Parts {
			size += len(part.Body)
		}
	}
	err := s.commit(size, func(tx *transaction) (err error) {
		before, now := tx.graph.Length, tx.now() // one time shows that they were made together
		for i, d := range drafts {
			if events[i], err = tx.appendOnce(events[i], d, now); err != nil {
				return err
			}
		}
		if local == nil || tx.graph.Length == before {
			return nil
		}
		return errors.Join(tx.batch.Apply(local.batch, nil), local.batch.Close())
	})
	if err != nil {
		return nil, err
	}
	return events, nil
}

// prepare does the work that does not depend on the event's place.
func prepare(d Draft) *Event {
	e := &Event{Header: Header{Format: Format, ID: d.ID, Author: KeyOf(d.Signer), Kind: d.Kind, Critical: d.Critical}}
	if e.ID.IsZero() {
		e.ID = ulid.MustNew(ulid.Now(), rand.Reader)
	}
	for _, part := range d.Parts {
		salted := make([]byte, saltSize, saltSize+len(part.Body))
		rand.Read(salted)
		salted = append(salted, part.Body...)
		e.wire.Parts = append(e.wire.Parts, salted)
		e.Parts = append(e.Parts, PartRef{Hash: hashPart(salted), Size: uint64(len(part.Body)), Sealed: part.Sealed})
	}
	return e
}

func (tx *transaction) appendOnce(e *Event, d Draft, now time.Time) (*Event, error) {
	if !d.ID.IsZero() {
		list, err := tx.list(idKey(e.Author, e.ID))
		if err != nil {
			return nil, err
		}
		if twins := indexesBelow(list, tx.graph.Length); len(twins) > 0 {
			if earlier, ok := tx.entries[twins[0]]; ok {
				return earlier, nil
			}
			return tx.At(twins[0])
		}
	}
	for {
		parents, previous := tx.graph.nextParents(e.Author)
		if len(parents) <= maxParents {
			return e, tx.chain(e, d.Signer, parents, previous, now)
		}
		merge := prepare(Draft{Signer: d.Signer, Kind: KindMerge, Parts: []Part{{}}})
		if err := tx.chain(merge, d.Signer, parents[:maxParents], previous, now); err != nil {
			return nil, err
		}
	}
}

func (tx *transaction) chain(e *Event, signer ed25519.PrivateKey, parents []*place, previous *place, now time.Time) error {
	if previous != nil {
		e.Feed, e.Seq = previous.Feed, previous.Seq+1
	} else {
		rand.Read(e.Feed[:])
		e.Seq = 1
	}
	e.Journal, e.Parents = tx.graph.Journal, hashesOf(parents)
	e.Time = uint64(min(max(now.UnixMilli(), 0), maxTime))
	e.Clock = clockAfter(parents, e.Time)
	e.wire.Header = codec.Encode(e.Header)
	message := e.signedBytes()
	e.Hash = blake3.Sum256(message)
	tx.signing.add(&unsigned{&e.wire.Signature, signer, message})
	return tx.write(e, tx.graph.link(e, parents, true), nil)
}
