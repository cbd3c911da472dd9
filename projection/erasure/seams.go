package erasure

import (
	"bytes"
	"slices"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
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

// A holding is a chunk's bytes, which are the last of its event's part and begin at an offset there.
type holding struct {
	event  journal.Hash
	data   []byte
	offset int
}

func (h holding) piece(start, length int) authority.Piece {
	start += h.offset
	return authority.Piece{Event: h.event, Range: journal.Range{Start: uint64(start), End: uint64(start + length)}}
}

func (m seams) holdingsOf(s *projection.State, owner journal.Key, name chunk.Name) (all []holding, err error) {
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
			all = append(all, holding{holder, c.Data, part.Offset + len(part.Text) - len(c.Data)})
		}
	}
	return all, nil
}

// find returns an erasure's texts that lie across a seam, under each of their two events.
func (m seams) find(s *projection.State, x Erasure) (map[journal.Hash]authority.Cuts, error) {
	found := map[journal.Hash]authority.Cuts{}
	for at := range m.all {
		befores, err := m.holdingsOf(s, at.owner, at.before)
		if err != nil {
			return nil, err
		}
		afters, err := m.holdingsOf(s, at.owner, at.after)
		if err != nil {
			return nil, err
		}
		for _, before := range befores {
			for _, after := range afters {
				for _, text := range x.text.FindAcross(before.data, after.data) {
					cut := authority.Cut{before.piece(len(before.data)-text.Before, text.Before), after.piece(0, text.After)}
					found[before.event] = append(found[before.event], cut)
					found[after.event] = append(found[after.event], cut)
				}
			}
		}
		s.Pause()
	}
	return found, nil
}
