package journal

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/awp/awp/internal/codec"
)

// Group commit: writers queue jobs, and one goroutine applies all that are waiting to one batch,
// syncs it, and only then moves the watermark. A job checks its input before it is queued, so an error
// while applying is the disk's, and fails the store.

type job struct {
	apply func(*transaction) error
	done  chan error
}

type transaction struct {
	*Store
	batch   *pebble.Batch
	graph   *graph
	added   map[Hash]*place
	entries map[uint64]*Event
	lists   map[string][]byte
	signing *signing
	// filled are the indexes of the events whose parts came late, and so may have masks waiting.
	filled []uint64
}

// commit runs apply, which writes about size bytes, and returns when they are durable.
func (s *Store) commit(size int, apply func(*transaction) error) error {
	if err := errors.Join(s.engine.err(), s.engine.checkRoom(2*size+eventReserve)); err != nil {
		return err
	}
	j := &job{apply, make(chan error, 1)}
	select {
	case s.queue <- j:
	case <-s.engine.failed:
	}
	return s.engine.await(j.done)
}

// drain lasts as long as the store: a goroutine for each commit would spend its time growing a stack.
func (s *Store) drain() {
	for first := range s.queue {
		jobs := []*job{first}
		for range len(s.queue) {
			jobs = append(jobs, <-s.queue)
		}
		if err := s.commitGroup(jobs); err != nil {
			s.engine.fail(err)
			return
		}
		for _, j := range jobs {
			j.done <- nil
		}
	}
}

func (s *Store) commitGroup(jobs []*job) error {
	before := s.durable.Load()
	tx := &transaction{
		Store: s, batch: s.engine.db.NewBatch(), graph: before.clone(), signing: newSigning(),
		added: map[Hash]*place{}, entries: map[uint64]*Event{}, lists: map[string][]byte{},
	}
	var err error
	for i := 0; i < len(jobs) && err == nil; i++ {
		err = jobs[i].apply(tx)
	}
	if tx.signing.finish(); err != nil {
		return err
	}
	if tx.graph.Length > before.Length || tx.graph.Maskings > before.Maskings {
		if err := tx.storeEntries(before.Length); err != nil {
			return err
		}
		tx.set(graphKey, codec.Encode(tx.graph))
		if err := s.engine.commit(tx.batch, true); err != nil {
			return err
		}
		s.durable.Store(&watermark{tx.graph, make(chan struct{})})
		close(before.passed)
	}
	return tx.batch.Close()
}

func (tx *transaction) set(key, value []byte) {
	_ = tx.batch.Set(key, value, nil) // fails only for an indexed batch
}

// place returns where an event is, or nil if the store does not have it.
func (tx *transaction) place(h Hash) (*place, error) {
	if p, ok := tx.added[h]; ok {
		return p, nil
	}
	if p, ok := tx.places.Get(h); ok {
		return p, nil
	}
	en, err := tx.find(h)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &en.Place, nil
}

func (tx *transaction) list(key []byte) ([]byte, error) {
	if list, ok := tx.lists[string(key)]; ok {
		return list, nil
	}
	list, err := tx.engine.get(key)
	if err == nil {
		tx.lists[string(key)] = list
	}
	return list, err
}

func (tx *transaction) extend(key, list []byte, index uint64) {
	list = binary.BigEndian.AppendUint64(list, index)
	tx.lists[string(key)] = list
	tx.set(key, list)
}

// write adds e to the log at p. earlier lists its entry without parts, if it has one.
func (tx *transaction) write(e *Event, p *place, earlier []byte) error {
	g := tx.graph
	p.Index = g.Length
	g.Length++
	if len(e.Parents) == 0 {
		g.Journal = e.Hash
	}
	tx.extend(hashKey(prefixHash, e.Hash), earlier, p.Index)
	if !e.Complete() {
		tx.set(hashKey(prefixIncomplete, e.Hash), nil)
	} else if err := tx.indexComplete(e, p, earlier != nil); err != nil {
		return err
	}

	e.place = *p
	tx.added[e.Hash], tx.entries[p.Index] = p, e
	tx.places.Add(e.Hash, p)
	return nil
}

// storeEntries adds the written events' bytes to the batch, once all have their signatures.
func (tx *transaction) storeEntries(from uint64) error {
	for _, index := range tx.filled {
		m, err := decodeMasks(tx.list(hashKey(prefixMask, tx.entries[index].Hash)))
		if err != nil {
			return err
		}
		tx.entries[index] = tx.entries[index].with(m)
	}
	for index := from; index < tx.graph.Length; index++ {
		tx.storeEntry(tx.entries[index])
	}
	return nil
}

func (tx *transaction) storeEntry(e *Event) {
	en := entry{Place: e.place, Event: e.Bytes()}
	if len(en.Event) > ChunkSize {
		for chunk := range slices.Chunk(en.Event, ChunkSize) {
			tx.set(chunkKey(e.Hash, en.Chunks), chunk)
			en.Chunks++
		}
		en.Event = e.withoutParts()
	}
	tx.set(indexKey(prefixEvent, e.place.Index), codec.Encode(en))
}

func (tx *transaction) indexComplete(e *Event, p *place, wasIncomplete bool) error {
	tx.graph.complete(p)
	if wasIncomplete {
		_ = tx.batch.Delete(hashKey(prefixIncomplete, e.Hash), nil)
	}
	if e.Critical {
		tx.graph.Critical++
		tx.set(indexKey(prefixCritical, p.Index), nil)
	}
	key := idKey(e.Author, e.ID)
	twins, err := tx.list(key)
	tx.extend(key, twins, p.Index)
	return err
}
