package erasure

import (
	"bytes"
	"slices"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/erased"
)

// A seam is where one chunk of a file meets the next. It cuts a line that is longer than a chunk, and so may cut a text.
type seam struct {
	owner         journal.Key
	before, after chunk.Name
}

// seams gathers those of the events that a search passes.
type seams struct {
	state *projection.State
	text  erased.Set
	all   map[seam]bool
	// holders are the indexes of the events that have each chunk, by the name that it had at first.
	holders map[chunk.Name][]uint64
	// kept spares reading those again, unless the edges are so long that they would fill the memory.
	kept map[uint64]edges
	// endsLine has the chunks after which no text can go on.
	endsLine map[chunk.Name]bool
}

// edges are as many of a chunk's first and last bytes as a text across a seam can take.
type edges struct {
	event       journal.Hash
	first, last []byte
	// start and end are where the chunk's bytes lie in its event's part.
	start, end int
}

func newSeams(s *projection.State, text erased.Set) seams {
	return seams{s, text, map[seam]bool{}, map[chunk.Name][]uint64{}, map[uint64]edges{}, map[chunk.Name]bool{}}
}

func (m seams) note(e *journal.Event) {
	part, isReadable := m.state.Part(e, 0)
	change, err := part.Change()
	if !isReadable || err != nil || filing.IsStandard(change.Target()) {
		return
	}
	var content []byte
	owner := part.File(m.state.Judged().Member(e.Author)).Owner
	switch c := change.(type) {
	case projection.Chunk:
		const longestKept = 4 << 10
		m.endsLine[c.Name] = bytes.HasSuffix(c.Data, []byte("\n"))
		if m.holders[c.Name] = append(m.holders[c.Name], e.Index()); m.text.Longest() <= longestKept {
			m.kept[e.Index()] = m.edgesIn(e, part, c.Data)
		}
	case projection.Draft:
		content, _ = m.state.WithMasks(owner, e, c.Content)
	case projection.Save:
		_, _, content, _ = m.state.SavedTexts(e, 0, part)
	}
	if !chunk.IsList(content) {
		return
	}
	list, _ := chunk.Parse(content)
	for i := 1; i < len(list.Names); i++ {
		if !m.endsLine[list.Names[i-1]] {
			m.all[seam{owner, list.Names[i-1], list.Names[i]}] = true
		}
	}
}

func (m seams) edgesIn(e *journal.Event, part projection.Part, data []byte) edges {
	if !bytes.HasSuffix(part.Text, data) { // it is not encoded as awp does it, so no range of it is known
		data = nil
	}
	reach, end := min(len(data), m.text.Longest()), part.Offset+len(part.Text)
	return edges{e.Hash, bytes.Clone(data[:reach]), bytes.Clone(data[len(data)-reach:]), end - len(data), end}
}

// edgesOf also finds a chunk that the search has not passed, or that a mask has given its name.
func (m seams) edgesOf(owner journal.Key, name chunk.Name) (all []edges, err error) {
	indexes, err := m.state.ChunkIndexes(owner, name)
	if err != nil {
		return nil, err
	}
	indexes = slices.Compact(slices.Sorted(slices.Values(append(indexes, m.holders[name]...))))
	for _, index := range indexes {
		if kept, isKept := m.kept[index]; isKept {
			all = append(all, kept)
			continue
		}
		e, err := m.state.Store().At(index)
		if err != nil {
			return nil, err
		}
		part, _ := m.state.Part(e, 0)
		change, _ := part.Change()
		if c, isChunk := change.(projection.Chunk); isChunk {
			all = append(all, m.edgesIn(e, part, c.Data))
		}
		m.state.Pause()
	}
	return all, nil
}

// cuts returns the texts that lie across them, under each of their two events.
func (m seams) cuts() (map[journal.Hash]authority.Cuts, error) {
	found := map[journal.Hash]authority.Cuts{}
	for at := range m.all {
		befores, err := m.edgesOf(at.owner, at.before)
		if err != nil {
			return nil, err
		}
		afters, err := m.edgesOf(at.owner, at.after)
		if err != nil {
			return nil, err
		}
		for _, before := range befores {
			for _, after := range afters {
				for _, text := range m.text.FindAcross(before.last, after.first) {
					cut := authority.Cut{piece(before.event, before.end-text.Before, text.Before), piece(after.event, after.start, text.After)}
					found[before.event] = append(found[before.event], cut)
					found[after.event] = append(found[after.event], cut)
				}
			}
		}
	}
	return found, nil
}

func piece(event journal.Hash, start, length int) authority.Piece {
	return authority.Piece{Event: event, Range: journal.Range{Start: uint64(start), End: uint64(start + length)}}
}
