package journal

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/codec"
)

// The keys in pebble. Numbers are big-endian. An event whose parts come after its header is in the
// log twice.
const (
	prefixChunk      = 'c' // hash, number → a slice of a large event
	prefixEvent      = 'e' // index → entry
	prefixHash       = 'h' // hash → the event's indexes
	prefixIncomplete = 'i' // hash → nothing
	prefixCritical   = 'k' // index → nothing
	prefixLocal      = 'l' // see Table
	prefixMask       = 'm' // hash → masks
	keyScratch       = 's' // nothing
	prefixID         = 'u' // author, ULID → the indexes of the complete events that share them
)

var graphKey = []byte{'g'}

// ChunkSize is that of the slices in which a large event is stored, and fetched.
const ChunkSize = 512 << 10

// entry is one record of the log.
type entry struct {
	_      struct{} `cbor:",toarray"`
	Place  place
	Chunks int
	Event  []byte // without its parts if it has chunks
}

func indexKey(prefix byte, index uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{prefix}, index)
}

func hashKey(prefix byte, h Hash) []byte { return append([]byte{prefix}, h[:]...) }

func chunkKey(h Hash, n int) []byte {
	return binary.BigEndian.AppendUint32(hashKey(prefixChunk, h), uint32(n))
}

func idKey(author Key, id ulid.ULID) []byte { return slices.Concat([]byte{prefixID}, author[:], id[:]) }

func decodeEntry(data []byte) (*entry, error) {
	en, err := codec.Decode[entry](data)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return &en, nil
}

// indexesBelow parses a list of indexes, and keeps those below end.
func indexesBelow(list []byte, end uint64) (indexes []uint64) {
	for ; len(list) >= 8; list = list[8:] {
		if index := binary.BigEndian.Uint64(list); index < end {
			indexes = append(indexes, index)
		}
	}
	return indexes
}
