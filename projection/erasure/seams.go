package erasure

import (
	"bytes"
	"slices"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// A seam is where one chunk of a file meets the next. It cuts a line that is longer than a chunk, and so may cut a text.
type seam struct {
	owner         journal.Key
	before, after chunk.Name
}

// seams gathers those of the events that a search passes.
type seams struct {
	all map[seam]bool
	// holders are the events that have each chunk, by the name that it had at first. endsLine says which need no look.
	holders  map[chunk.Name][]journal.Hash
	endsLine map[chunk.Name]bool
}

func newSeams() seams {
	return seams{map[seam]bool{}, map[chunk.Name][]journal.Hash{}, map[chunk.Name]bool{}}
}

func (m seams) note(s *projection.State, e *journal.Event) {
	part, isReadable := s.Part(e, 0)
	change, err := part.Change()
	if !isReadable || err != nil || filing.IsStandard(change.Target()) {
		return
	}
	var content []byte
	switch c := change.(type) {
	case projection.Chunk:
		m.holders[c.Name], m.endsLine[c.Name] = append(m.holders[c.Name], e.Hash), bytes.HasSuffix(c.Data, []byte("\n"))
	case projection.Draft:
		content = c.Content
	case projection.Save:
		_, _, content, _ = s.SavedTexts(e, 0, part)
	}
	if !chunk.IsList(content) {
		return
	}
	list, _ := chunk.Parse(content)
	for i := 1; i < len(list.Names); i++ {
		if !m.endsLine[list.Names[i-1]] {
			m.all[seam{part.File(s.Judged().Member(e.Author)).Owner, list.Names[i-1], list.Names[i]}] = true
		}
	}
}

// A piece is a chunk's bytes, which are the last of its event's part and end at an offset there.
type piece struct {
	event journal.Hash
	data  []byte
	end   int
}

func (m seams) piecesOf(s *projection.State, owner journal.Key, name chunk.Name) (pieces []piece, err error) {
	holders := m.holders[name]
	if e, err := s.ChunkNamed(owner, name); err != nil {
		return nil, err
	} else if e != nil && !slices.Contains(holders, e.Hash) {
		holders = append(slices.Clip(holders), e.Hash)
	}
	for _, holder := range holders {
		e, err := s.Store().Get(holder)
		if err != nil {
			return nil, err
		}
		part, _ := s.Part(e, 0)
		change, _ := part.Change()
		if c, isChunk := change.(projection.Chunk); isChunk && bytes.HasSuffix(part.Text, c.Data) {
			pieces = append(pieces, piece{holder, c.Data, part.Offset + len(part.Text)})
		}
	}
	return pieces, nil
}

// find returns, by the events of the chunks, the ranges of an erasure's text that lie across a seam.
func (m seams) find(s *projection.State, x Erasure) (map[journal.Hash][]journal.Range, error) {
	found := map[journal.Hash][]journal.Range{}
	add := func(p piece, start, length int) {
		r := journal.Range{Start: uint64(start), End: uint64(start + length)}
		if length > 0 && !slices.Contains(found[p.event], r) {
			found[p.event] = append(found[p.event], r)
		}
	}
	for at := range m.all {
		befores, err := m.piecesOf(s, at.owner, at.before)
		if err != nil {
			return nil, err
		}
		afters, err := m.piecesOf(s, at.owner, at.after)
		if err != nil {
			return nil, err
		}
		for _, before := range befores {
			for _, after := range afters {
				last, first := x.text.FindAcross(before.data, after.data)
				add(before, before.end-last, last)
				add(after, after.end-len(after.data), first)
			}
		}
		s.Pause()
	}
	return found, nil
}
