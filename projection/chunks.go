package projection

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/internal/erased"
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

// IsChunk reports whether an event is of that kind.
func IsChunk(e *journal.Event) bool { return e.Kind == Chunk{}.Kind() }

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
	Event journal.Hash
	Mask  chunk.Mask
}

// noteChunk files a chunk under the name of what it holds now.
func (p page) noteChunk(e *journal.Event) error {
	c, isRead := p.chunkIn(e)
	author := p.judged.Member(e.Author)
	if !isRead || author == nil {
		return nil
	}
	owner, name := FileOf(author, c).Owner, chunk.NameOf(c.Data)
	p.batch.Set(p.table, chunkKey(owner, name)+string(e.Hash[:]), codec.Encode(e.Index()))
	if !e.Redacted(0) {
		return nil
	}
	at := p.store.NewBatch() // a save in this very page needs it
	mask := chunk.Mask{Was: c.Name, Now: name, Filler: bytes.Count(c.Data, erased.Filler[:1])}
	at.Set(p.table, keyMasked+string(owner[:])+string(e.Hash[:]), codec.Encode(maskedChunk{e.Hash, mask}))
	if err := at.Commit(false); err != nil || p.store.CameWhole(e) {
		return err
	}
	return p.eachPlainFile(owner, func(id FileID) { p.changesTo(id)[""] = nil })
}

// renameChunk files one anew that has been masked since it was folded, and adds the files that may have it.
func (p page) renameChunk(e *journal.Event, c Chunk, owner journal.Key, files map[FileID]bool) error {
	was, isMasked, err := stored.Get[maskedChunk](p.table, keyMasked+string(owner[:])+string(e.Hash[:]))
	if !isMasked {
		was.Mask.Now = c.Name
	}
	key := chunkKey(owner, was.Mask.Now) + string(e.Hash[:])
	if noted, getErr := p.table.Get(key); err != nil || noted == nil { // its author may have stated a false name
		return cmp.Or(err, getErr, errTooWide)
	}
	p.batch.Delete(p.table, key)
	return errors.Join(p.eachPlainFile(owner, func(id FileID) { files[id] = true }), p.noteChunk(e))
}

// eachPlainFile visits an owner's, once for a page. Any of them may have been folded with a chunk's old name.
func (p page) eachPlainFile(owner journal.Key, visit func(FileID)) error {
	if p.hasMaskedChunk[owner] {
		return nil
	}
	p.hasMaskedChunk[owner] = true
	return stored.Each(p.table, keyFile+string(owner[:]), func(_ string, f folded) error {
		if !filing.IsStandard(f.ID.Path) && !f.ID.IsRival() {
			visit(f.ID)
		}
		return nil
	})
}

func (s *State) chunkIn(e *journal.Event) (c Chunk, isRead bool) {
	part, isRead := s.Part(e, 0)
	c, err := codec.Decode[Chunk](part.Text)
	return c, isRead && err == nil && e.Parts[0].Sealed == mustBeSealed(c) && len(c.Data) > 0
}

// masks returns those of the chunks that e includes, or of all if e is nil.
func (s *State) masks(owner journal.Key, e *journal.Event) (all chunk.Masks, err error) {
	err = stored.Each(s.table, keyMasked+string(owner[:]), func(_ string, m maskedChunk) error {
		masked, err := s.store.Get(m.Event)
		if err == nil && (e == nil || e.Includes(masked)) {
			all = append(all, m.Mask)
		}
		return err
	})
	return all, err
}

// WithMasks returns some content of an event's with the names that its chunks have since they were redacted.
func (s *State) WithMasks(owner journal.Key, e *journal.Event, content []byte) ([]byte, error) {
	if !chunk.IsList(content) || s.maskings == 0 {
		return content, nil
	}
	masks, err := s.masks(owner, e)
	return masks.Apply(content), err
}

// WithoutMasks returns some content as a new event must give it, with the names that its chunks had at first. After
// another redaction, no replica could tell which chunk had a present name.
func (s *State) WithoutMasks(owner journal.Key, content []byte) []byte {
	if !chunk.IsList(content) || s.maskings == 0 {
		return content
	}
	masks, _ := s.masks(owner, nil) // a store that cannot be read takes no event
	return masks.Undo(content)
}

// HasChunk reports whether the files of an owner can use one.
func (s *State) HasChunk(owner journal.Key, name chunk.Name) (bool, error) {
	return s.table.HasAny(chunkKey(owner, name))
}

// HasChunks reports whether any file is or was stored in chunks.
func (s *State) HasChunks() (bool, error) { return s.table.HasAny(keyChunk) }

// ChunkIndexes returns where the log has one for the files of an owner.
func (s *State) ChunkIndexes(owner journal.Key, name chunk.Name) (indexes []uint64, err error) {
	err = stored.Each(s.table, chunkKey(owner, name), func(_ string, index uint64) error {
		indexes = append(indexes, index)
		return nil
	})
	return indexes, err
}
