package projection

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/internal/stored"
)

// Chunk holds some of a file's bytes, for the [Save] of its list that follows. It changes no file. Any file with the
// same readers can use it, even if its event is void.
type Chunk struct {
	Path  string       `cbor:"1,keyasint"`
	Scope filing.Scope `cbor:"2,keyasint"`
	Name  chunk.Name   `cbor:"3,keyasint"`
	Data  []byte       `cbor:"4,keyasint"`
}

// Kind implements [Change].
func (Chunk) Kind() string { return "file.chunk" }

// Target implements [Change].
func (c Chunk) Target() string { return c.Path }

// StatedScope implements [Scoped].
func (c Chunk) StatedScope() filing.Scope { return c.Scope }

// Describe implements [Change].
func (c Chunk) Describe() string { return fmt.Sprintf("stored %d bytes of %s", len(c.Data), c.Path) }

// Check implements [Change].
func (c Chunk) Check() error {
	if len(c.Data) == 0 || len(c.Data) > chunk.MaxSize {
		return errors.New("the chunk is empty, or too large")
	}
	return filing.CheckScope(c.Scope, c.Path)
}

// Apply implements [Change].
func (Chunk) Apply(*File, Step) {}

func chunkKey(owner journal.Key, name chunk.Name) string {
	return keyChunk + string(owner[:]) + string(name[:])
}

// A maskedChunk is one that a redaction has given another name.
type maskedChunk struct {
	Event    journal.Hash
	Was, Now chunk.Name
}

// noteChunk files a chunk under the name of what it holds now.
func (p page) noteChunk(e *journal.Event) error {
	c, isRead := p.chunkIn(e)
	author := p.judged.Member(e.Author)
	if !isRead || author == nil {
		return nil
	}
	owner, name := FileOf(author, c).Owner, chunk.NameOf(c.Data)
	p.batch.Set(p.table, chunkKey(owner, name), codec.Encode(e.Index()))
	if !e.Redacted(0) {
		return nil
	}
	at := p.store.NewBatch() // a save in this very page needs it
	at.Set(p.table, keyMasked+string(owner[:])+string(e.Hash[:]), codec.Encode(maskedChunk{e.Hash, c.Name, name}))
	if err := at.Commit(false); err != nil || p.store.CameWhole(e) || p.hasLateChunk[owner] {
		return err
	}
	p.hasLateChunk[owner] = true
	return stored.Each(p.table, keyFile+string(owner[:]), func(_ string, f folded) error {
		if !filing.IsStandard(f.ID.Path) && !f.ID.IsRival() { // any may have been folded with the chunk's old name
			p.changesTo(f.ID)[""] = nil
		}
		return nil
	})
}

func (s *State) chunkIn(e *journal.Event) (c Chunk, isRead bool) {
	part, isRead := s.Part(e, 0)
	c, err := codec.Decode[Chunk](part.Text)
	return c, isRead && err == nil && e.Parts[0].Sealed == mustBeSealed(c) && len(c.Data) > 0
}

// withMasks returns some content of an event's with the names that its chunks have since they were redacted.
func (s *State) withMasks(owner journal.Key, e *journal.Event, content []byte) ([]byte, error) {
	if !chunk.IsList(content) || s.maskings == 0 {
		return content, nil
	}
	err := stored.Each(s.table, keyMasked+string(owner[:]), func(_ string, m maskedChunk) error {
		masked, err := s.store.Get(m.Event)
		if err == nil && e.Includes(masked) {
			content = bytes.ReplaceAll(content, []byte(m.Was.String()), []byte(m.Now.String()))
		}
		return err
	})
	return content, err
}

// HasChunk reports whether the files of an owner can use one.
func (s *State) HasChunk(owner journal.Key, name chunk.Name) (bool, error) {
	at, err := s.table.Get(chunkKey(owner, name))
	return at != nil, err
}

// ChunkIndex returns where the log has one for the files of an owner.
func (s *State) ChunkIndex(owner journal.Key, name chunk.Name) (index uint64, isStored bool, err error) {
	return stored.Get[uint64](s.table, chunkKey(owner, name))
}

var errChunks = errors.New("not all of its bytes are in the journal yet")

// CopyContent writes the file that some content is, or stands for.
func (s *State) CopyContent(w io.Writer, owner journal.Key, content []byte) error {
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
		index, isStored, err := s.ChunkIndex(owner, name)
		if err != nil || !isStored {
			return cmp.Or(err, errChunks)
		}
		indexes[i] = index
	}
	left := list.Size
	for i, name := range list.Names {
		e, err := s.store.At(indexes[i])
		if err != nil {
			return err
		}
		c, _ := s.chunkIn(e)
		if left -= len(c.Data); left < 0 || chunk.NameOf(c.Data) != name {
			return errChunks
		} else if _, err := w.Write(c.Data); err != nil {
			return err
		}
	}
	return nil
}
