package sync

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

type batch struct {
	Events [][]byte `cbor:"1,keyasint"`
}

// The cursors are only hints: comparing heads makes up for one that is wrong.
const (
	keyPublished = "published" // an index of the log
	keySettled   = "settled"   // an index of the log, before which a hub has every event
	keyPurged    = "purged"    // the store's count of marks when the stream was last made anew
	keyConsumed  = "consumed"  // a streamCursor
)

// largestStreamed keeps the chunks of files out of the stream, which holds what is recent in memory. Replicas fetch
// the parts of a larger event.
const largestStreamed = 120 << 10

type streamCursor struct {
	Created  int64
	Sequence uint64
}

func loadCursor[T any](store *journal.Store, key string) (cursor T, found bool) {
	data, _ := store.Table("sync").Get(key)
	cursor, err := codec.Decode[T](data)
	return cursor, err == nil
}

func saveCursor[T any](store *journal.Store, key string, cursor T) error {
	b := store.NewBatch()
	b.Set(store.Table("sync"), key, codec.Encode(cursor))
	return b.Commit(false)
}

// publish sends this replica's own events to the stream, until an error.
func (s *session) publish(int) error {
	cursor, found := loadCursor[uint64](s.Store, keyPublished)
	if !found {
		cursor = s.Store.End()
		s.announce() // what came before is the hub's to fetch
	}
	for {
		grown := s.Store.Grown()
		b, next, err := s.nextBatch(cursor)
		if err == nil && len(b.Events) > 0 {
			ctx, cancel := context.WithTimeout(s.ctx, streamTimeout)
			_, err = s.js.Publish(ctx, s.subjects.events(s.node), codec.Encode(b))
			cancel()
		}
		if err == nil {
			err = saveCursor(s.Store, keyPublished, next)
		}
		if err != nil {
			return err
		}
		if cursor = next; cursor < s.Store.End() {
			continue
		}
		select {
		case <-grown:
		case <-s.ctx.Done():
			return nil
		}
	}
}

func (s *session) nextBatch(from uint64) (b batch, next uint64, err error) {
	size := 0
	next = from
	for e, err := range s.Store.Scan(from) {
		if err = errors.Join(err, s.ctx.Err()); err != nil {
			return b, from, err
		}
		if e.Local() {
			data := e.Brief(min(s.room(), largestStreamed))
			if size += len(data); size > s.room() && len(b.Events) > 0 {
				break
			}
			b.Events = append(b.Events, data)
		}
		next++
	}
	return b, next, nil
}

// consume stores what the others publish, until an error. The host goes on from where it left off.
// Any other replica takes only what is new, and asks the host for the rest.
func (s *session) consume(attempt int) error {
	consumer, cursor, err := s.createConsumer(attempt)
	if s.Host == nil {
		s.resumed.Store(err == nil)
		s.repairFrom(s.hub)
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(s.ctx)
	defer cancel(nil)
	arrived := make(chan jetstream.Msg, 64)
	consuming, err := consumer.Consume(func(msg jetstream.Msg) {
		select {
		case arrived <- msg:
		case <-ctx.Done():
		}
	}, jetstream.PullMaxBytes(8<<20), jetstream.PullHeartbeat(pingEvery), jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { cancel(err) }))
	if err != nil {
		return err
	}
	defer consuming.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case first := <-arrived:
			messages := []jetstream.Msg{first}
			for range len(arrived) { // so that they share an fsync
				messages = append(messages, <-arrived)
			}
			if err := s.take(messages, cursor); err != nil {
				return err
			}
		}
	}
}

func (s *session) createConsumer(attempt int) (jetstream.Consumer, streamCursor, error) {
	name := s.node.consumer(attempt)
	ctx, cancel := context.WithTimeout(s.ctx, streamTimeout)
	defer cancel()
	stream, err := s.js.Stream(ctx, s.subjects.stream())
	if err != nil {
		return nil, streamCursor{}, err
	}
	info := stream.CachedInfo()
	cursor := streamCursor{info.Created.UnixNano(), info.State.LastSeq}
	if s.Host != nil {
		saved, _ := loadCursor[streamCursor](s.Store, keyConsumed)
		if saved.Created != cursor.Created || saved.Sequence > cursor.Sequence {
			saved.Sequence = 0
		}
		cursor.Sequence = max(saved.Sequence+1, info.State.FirstSeq) - 1
	}
	s.consumed.Store(cursor.Sequence)
	if attempt >= consumerNames {
		_ = stream.DeleteConsumer(ctx, name) // an earlier attempt's, if there was one
	}
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Name: name, DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: cursor.Sequence + 1,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: 30 * time.Second,
	})
	return consumer, cursor, err
}

func (s *session) take(messages []jetstream.Msg, cursor streamCursor) error {
	var events [][]byte
	var sender nodeName
	for _, msg := range messages {
		if meta, err := msg.Metadata(); err == nil {
			cursor.Sequence = meta.Sequence.Stream
		}
		if b, err := codec.Decode[batch](msg.Data()); err == nil && senderOf(msg.Subject()) != s.node {
			events, sender = append(events, b.Events...), senderOf(msg.Subject())
			s.notePeer(sender)
		}
	}
	receipt, err := s.ingest(sender, events)
	if err != nil {
		return err
	}
	if receipt.Unmasked > 0 {
		signal(s.tainted)
	}
	if len(events) > 0 && (len(receipt.Waiting) > 0 || s.hasIncomplete()) {
		s.repairFrom(sender)
	}
	s.consumed.Store(cursor.Sequence)
	if s.Host == nil {
		return nil
	}
	return saveCursor(s.Store, keyConsumed, cursor)
}

// drain gives the consumer a moment to reach the stream's present end.
func (s *session) drain() {
	ctx, cancel := context.WithTimeout(s.ctx, settleSlice/2)
	defer cancel()
	stream, err := s.js.Stream(ctx, s.subjects.stream())
	for waiting := err == nil; waiting && s.consumed.Load() < stream.CachedInfo().State.LastSeq; {
		waiting = pause(ctx, time.Millisecond)
	}
}
