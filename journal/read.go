package journal

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/oklog/ulid/v2"
)

// Get returns the event with hash h.
func (s *Store) Get(h Hash) (*Event, error) {
	en, err := s.find(h)
	if err != nil {
		return nil, err
	}
	return s.load(en)
}

// Has reports whether the store has the header of the event with hash h.
func (s *Store) Has(h Hash) (bool, error) {
	indexes, err := s.indexes(hashKey(prefixHash, h))
	return len(indexes) > 0, err
}

// At returns the event at an index of the log.
func (s *Store) At(index uint64) (*Event, error) {
	en, err := s.entryAt(index)
	if err != nil {
		return nil, err
	}
	return s.load(en)
}

// Lookup returns the one event whose hash starts with prefix, which is at least four hex digits.
func (s *Store) Lookup(prefix string) (*Event, error) {
	prefix = strings.ToLower(prefix)
	start, err := hex.DecodeString(prefix[:len(prefix)&^1])
	if err != nil || len(start) < 2 {
		return nil, fmt.Errorf("%w: %q is not the first 4 or more hex digits of a hash", ErrNotFound, prefix)
	}
	var matches []Hash
	lower := append([]byte{prefixHash}, start...)
	err = s.engine.scan(lower, prefixEnd(lower), func(key, _ []byte) bool {
		if h := Hash(key[1:]); strings.HasPrefix(h.String(), prefix) {
			matches = append(matches, h)
		}
		return len(matches) < 2
	})
	switch {
	case err != nil:
		return nil, err
	case len(matches) == 0:
		return nil, fmt.Errorf("%w: %s", ErrNotFound, prefix)
	case len(matches) > 1:
		return nil, fmt.Errorf("%w: several start with %s, so give more digits", ErrNotFound, prefix)
	}
	return s.Get(matches[0])
}

// Scan yields the log from an index to its present end, and stops after an error.
// An event whose parts came late is yielded twice, the second time complete.
func (s *Store) Scan(from uint64) iter.Seq2[*Event, error] {
	return func(yield func(*Event, error) bool) {
		var loadErr error
		err := s.scanEntries(from, func(en *entry) bool {
			var e *Event
			e, loadErr = s.load(en)
			return loadErr == nil && yield(e, nil)
		})
		if err = errors.Join(err, loadErr); err != nil {
			yield(nil, err)
		}
	}
}

// CameWhole reports whether an event had its parts when it was first stored.
func (s *Store) CameWhole(e *Event) bool {
	indexes, _ := s.indexes(hashKey(prefixHash, e.Hash))
	return len(indexes) == 1 && e.Complete()
}

// Twins returns the other complete events with e's author and ID. Only the first in the fold order counts.
func (s *Store) Twins(e *Event) ([]*Event, error) {
	indexes, err := s.indexes(idKey(e.Author, e.ID))
	if err != nil {
		return nil, err
	}
	return s.atEach(slices.DeleteFunc(indexes, func(index uint64) bool { return index == e.Index() }))
}

// Retried returns the event that an author made under an ID, or nil.
func (s *Store) Retried(author Key, id ulid.ULID) (*Event, error) {
	indexes, err := s.indexes(idKey(author, id))
	if err != nil || len(indexes) == 0 {
		return nil, err
	}
	return s.At(indexes[0])
}

// CriticalCount returns how many complete events are critical, without reading them.
func (s *Store) CriticalCount() uint64 { return s.durable.Load().Critical }

// Critical returns the complete events that are critical.
func (s *Store) Critical() ([]*Event, error) {
	var indexes []uint64
	err := s.engine.scan(indexKey(prefixCritical, 0), indexKey(prefixCritical, s.End()), func(key, _ []byte) bool {
		indexes = append(indexes, binary.BigEndian.Uint64(key[1:]))
		return true
	})
	if err != nil {
		return nil, err
	}
	return s.atEach(indexes)
}

func (s *Store) atEach(indexes []uint64) (events []*Event, err error) {
	for _, index := range indexes {
		e, err := s.At(index)
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}

func (s *Store) indexes(key []byte) ([]uint64, error) {
	list, err := s.engine.get(key)
	return indexesBelow(list, s.End()), err
}

// find returns an event's latest entry.
func (s *Store) find(h Hash) (*entry, error) {
	indexes, err := s.indexes(hashKey(prefixHash, h))
	if err != nil {
		return nil, err
	}
	if len(indexes) == 0 {
		return nil, ErrNotFound
	}
	return s.entryAt(indexes[len(indexes)-1])
}

func (s *Store) entryAt(index uint64) (*entry, error) {
	if index >= s.End() {
		return nil, ErrNotFound
	}
	data, err := s.engine.get(indexKey(prefixEvent, index))
	if err != nil {
		return nil, err
	}
	return decodeEntry(data)
}

func (s *Store) scanEntries(from uint64, visit func(*entry) bool) error {
	end := s.End()
	if from >= end {
		return nil
	}
	var decodeErr error
	err := s.engine.scan(indexKey(prefixEvent, from), indexKey(prefixEvent, end), func(_, value []byte) bool {
		var en *entry
		en, decodeErr = decodeEntry(value)
		return decodeErr == nil && visit(en)
	})
	return errors.Join(err, decodeErr)
}

// bytesOf returns an entry's event with its parts.
func (s *Store) bytesOf(en *entry) ([]byte, error) {
	if en.Chunks == 0 {
		return en.Event, nil
	}
	data := make([]byte, 0, en.Chunks*ChunkSize)
	err := s.engine.scan(chunkKey(en.Place.Hash, 0), chunkKey(en.Place.Hash, en.Chunks), func(_, chunk []byte) bool {
		data = append(data, chunk...)
		return true
	})
	return data, err
}

func (s *Store) load(en *entry) (*Event, error) {
	data, err := s.bytesOf(en)
	if err != nil {
		return nil, err
	}
	e, err := decodeEvent(data)
	if err == nil && e.Hash != en.Place.Hash {
		err = errors.New("header does not match its hash")
	}
	if err == nil {
		err = e.checkParts()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: event %s: %w", ErrCorrupt, en.Place.Hash.Short(), err)
	}
	if e.place = en.Place; e.hasMaskedPart() {
		e.masks, err = s.masksOf(e.Hash)
	}
	return e, err
}
