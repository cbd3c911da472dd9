// Package bundle reads and writes a journal as one file. It checks only the framing: see package audit.
//
//	"awp bundle 1\n"
//	frame    [checkpoint, [part key: bytes(32), ...]]
//	frame    [hash: bytes(32), event: bytes]     for each event, parents first
//	length 0
//
// A frame is its length, as 4 bytes big-endian, and then that much CBOR.
package bundle

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/journal"
)

const magic = "awp bundle 1\n"

// These are returned by [NewReader], for a file of another kind and for a later format.
var (
	ErrNotBundle = errors.New("it is not a bundle; awp-replay export writes one")
	ErrNewer     = errors.New("a newer release of awp made this bundle; upgrade to read it")
)

var laterMagic = lazy.Regexp(`^awp bundle ([2-9]\n|[1-9]\d)`)

// A FrameError says where a bundle cannot be read any further.
type FrameError struct {
	Offset  int64
	Problem string
}

func (e *FrameError) Error() string { return fmt.Sprintf("at byte %d, %s", e.Offset, e.Problem) }

// Header is a bundle's first frame.
type Header struct {
	_ struct{} `cbor:",toarray"`
	// Checkpoint is the exporter's, and covers exactly the events that follow.
	Checkpoint journal.Checkpoint
	// Disclosed open some of the sealed parts.
	Disclosed []journal.PartKey
}

// Write writes a bundle.
func Write(w io.Writer, header Header, records iter.Seq2[journal.Record, error]) error {
	out := bufio.NewWriter(w) // which keeps its first error for the flush
	frame := func(data []byte) {
		_, _ = out.Write(binary.BigEndian.AppendUint32(nil, uint32(len(data))))
		_, _ = out.Write(data)
	}
	_, _ = out.WriteString(magic)
	frame(codec.Encode(header))
	for record, err := range records {
		if err != nil {
			return err
		}
		frame(codec.Encode(record))
	}
	frame(nil)
	return out.Flush()
}

// Reader reads one.
type Reader struct {
	Header
	in     *bufio.Reader
	offset int64
}

// NewReader reads a bundle's header. The error may be a [*FrameError].
func NewReader(r io.Reader) (*Reader, error) {
	b := &Reader{in: bufio.NewReaderSize(r, 256<<10), offset: int64(len(magic))}
	start := make([]byte, len(magic))
	if _, err := io.ReadFull(b.in, start); laterMagic().Match(start) {
		return nil, ErrNewer
	} else if string(start) != magic {
		return nil, cmp.Or(unlessEOF(err), ErrNotBundle)
	}
	header, err := readFrame[Header](b)
	if err == nil && header == nil {
		err = &FrameError{int64(len(magic)), "the header is missing"}
	}
	if err != nil {
		return nil, err
	}
	b.Header = *header
	return b, nil
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil
	}
	return err
}

// readFrame returns nil for the frame that ends a bundle.
func readFrame[T any](b *Reader) (*T, error) {
	var length uint32
	var data bytes.Buffer // it grows with what is really there, whatever the length says
	err := binary.Read(b.in, binary.BigEndian, &length)
	if length > journal.MaxEventSize+64 {
		return nil, &FrameError{b.offset, "a frame is past the limit for an event"}
	} else if err == nil {
		_, err = io.CopyN(&data, b.in, int64(length))
	}
	if err != nil {
		return nil, cmp.Or[error](unlessEOF(err), &FrameError{b.offset, "the file is cut short"})
	}
	start := b.offset
	if b.offset += 4 + int64(length); length == 0 {
		return nil, nil
	}
	value, err := codec.Decode[T](data.Bytes())
	if err != nil {
		return nil, &FrameError{start, "a frame is malformed"}
	}
	return &value, nil
}

// Pages yields the records, a few MiB at a time. The last page may come with an error, which may be a [*FrameError].
func (b *Reader) Pages(yield func([]journal.Record, error) bool) {
	var page []journal.Record
	for start := b.offset; ; {
		record, err := readFrame[journal.Record](b)
		if record == nil {
			if rest, _ := b.in.Peek(1); err == nil && len(rest) > 0 {
				err = &FrameError{b.offset, "something follows the end"}
			}
			yield(page, err)
			return
		}
		if page = append(page, *record); b.offset-start > 2<<20 {
			if !yield(page, nil) {
				return
			}
			page, start = nil, b.offset
		}
	}
}
