// Package chunked puts together the files that the journal stores in chunks.
package chunked

import (
	"errors"
	"io"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

var errMissing = errors.New("not all of its bytes are in the journal yet")

// Copy writes the file that some content of an owner's is, or stands for. It writes nothing if a chunk is missing. It is
// safe for concurrent use.
func Copy(w io.Writer, s *projection.State, owner journal.Key, content []byte) error {
	if !chunk.IsList(content) {
		_, err := w.Write(content)
		return err
	}
	list, err := chunk.Parse(content)
	if err != nil {
		return err
	}
	indexes := make([]uint64, len(list.Names))
	for i, name := range list.Names {
		found, err := s.ChunkIndexes(owner, name)
		if err != nil {
			return err
		} else if len(found) == 0 {
			return errMissing
		}
		indexes[i] = found[0]
	}
	left := list.Size
	for i, name := range list.Names {
		e, err := s.Store().At(indexes[i])
		if err != nil {
			return err
		}
		part, _ := s.Part(e, 0)
		c, _ := codec.Decode[projection.Chunk](part.Text) // without its bytes, it has another name
		if left -= len(c.Data); left < 0 || chunk.NameOf(c.Data) != name {
			return errMissing
		} else if _, err := w.Write(c.Data); err != nil {
			return err
		}
	}
	return nil
}
