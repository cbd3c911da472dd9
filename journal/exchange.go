package journal

import (
	"errors"
	"math/bits"
)

// Page is a run of encoded events from the log, parents first.
type Page struct {
	Events [][]byte
	// Next is where the following page starts, and More says whether there is one.
	Next uint64
	More bool
}

// Summary returns hashes that describe what the store holds, for another's [Store.Lacking]: so many of its heads,
// and ever sparser samples of its past in case the other has not seen them.
func (s *Store) Summary(mostHeads int) ([]Hash, error) {
	g := s.durable.Load()
	have := hashesOf(g.Heads[:min(len(g.Heads), mostHeads)])
	for step := range bits.Len64(g.Length) {
		en, err := s.entryAt(g.Length - 1<<step)
		if err != nil {
			return nil, err
		}
		have = append(have, en.Place.Hash)
	}
	return have, nil
}

// Lacking returns, from an index on, the events that a replica with this summary may lack. A page holds
// limit bytes at most, so a large event comes without its parts: see [Store.Chunk].
func (s *Store) Lacking(have []Hash, from uint64, limit int) (Page, error) {
	var theirs reach
	for _, h := range have {
		en, err := s.find(h)
		if err == nil {
			theirs = theirs.join(en.Place.Seen)
		} else if !errors.Is(err, ErrNotFound) {
			return Page{}, err
		}
	}
	page := Page{Next: from}
	if from == 0 {
		var err error
		if page.Next, err = s.startOutside(theirs); err != nil {
			return Page{}, err
		}
	}
	size := 0
	err := s.scanEntries(page.Next, func(en *entry) bool {
		if !theirs.covers(&en.Place) {
			data := en.Event
			if len(data) > limit {
				e, _ := decodeEvent(data) // one that is damaged is rejected there
				data = e.withoutParts()
			}
			if size += len(data); size > limit && len(page.Events) > 0 {
				page.More = true
				return false
			}
			page.Events = append(page.Events, data)
		}
		page.Next = en.Place.Index + 1
		return true
	})
	return page, err
}

// FirstOutside returns an index before which the log has only an event and its ancestors.
func (s *Store) FirstOutside(h Hash) (uint64, error) {
	en, err := s.find(h)
	if err != nil {
		return 0, err
	}
	return s.startOutside(en.Place.Seen)
}

// startOutside returns an index before which r covers every event, and close to the last such index.
func (s *Store) startOutside(r reach) (uint64, error) {
	g := s.durable.Load()
	outside := 0
	for chain, length := range g.Chains {
		if chain < len(r) {
			length -= min(r[chain], length)
		}
		outside += int(length)
	}
	for span := uint64(outside); span < g.Length; span *= 4 {
		found := 0
		err := s.scanEntries(g.Length-span, func(en *entry) bool {
			if en.Place.Index < g.Length && !r.covers(&en.Place) && !s.isRepeat(en) {
				found++
			}
			return found < outside
		})
		if err != nil || found == outside {
			return g.Length - span, err
		}
	}
	return 0, nil
}

// isRepeat reports whether an earlier entry of the log has the same event.
func (s *Store) isRepeat(en *entry) bool {
	indexes, _ := s.indexes(hashKey(prefixHash, en.Place.Hash))
	return len(indexes) == 0 || indexes[0] != en.Place.Index
}

// Incomplete returns the events whose parts are missing, in the order of their hashes.
func (s *Store) Incomplete() (hashes []Hash, err error) {
	err = s.engine.scan([]byte{prefixIncomplete}, []byte{prefixIncomplete + 1}, func(key, _ []byte) bool {
		hashes = append(hashes, Hash(key[1:]))
		return true
	})
	return hashes, err
}

// Chunk returns slice n of a complete event's encoding, and how many slices there are.
func (s *Store) Chunk(h Hash, n int) (chunk []byte, count int, err error) {
	en, err := s.find(h)
	if err != nil {
		return nil, 0, err
	}
	count = max(en.Chunks, 1)
	if !en.Place.Complete || n < 0 || n >= count {
		return nil, 0, ErrNotFound
	}
	if en.Chunks == 0 {
		return en.Event, count, nil
	}
	chunk, err = s.engine.get(chunkKey(h, n))
	return chunk, count, err
}

// Record is an event as it is stored, unchecked, with the hash that it is filed under.
type Record struct {
	_     struct{} `cbor:",toarray"`
	Hash  Hash
	Bytes []byte
}

// BytesOf returns records as [Store.Ingest] takes them.
func BytesOf(records []Record) [][]byte {
	events := make([][]byte, len(records))
	for i, record := range records {
		events[i] = record.Bytes
	}
	return events
}

// Records returns a few MiB of the log from an index on and before an end, for an audit, and the index to go on from.
func (s *Store) Records(from, end uint64) (records []Record, next uint64, err error) {
	size := 0
	next = from
	var readErr error
	err = s.scanEntries(from, func(en *entry) bool {
		if en.Place.Index >= end {
			return false
		}
		var data []byte
		data, readErr = s.bytesOf(en)
		records, next = append(records, Record{Hash: en.Place.Hash, Bytes: data}), en.Place.Index+1
		size += len(data)
		return readErr == nil && size < 2<<20
	})
	return records, next, errors.Join(err, readErr)
}
