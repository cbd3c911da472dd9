package projection

import (
	"maps"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/internal/stored"
)

// A page of the log is folded in memory and committed as one batch.
const (
	pageEvents = 2048
	pageBytes  = 32 << 20
)

type page struct {
	*State
	batch *journal.Batch
	// changes holds, by file and order, the new changes, and nil for those that a twin has displaced.
	changes map[FileID]map[string]*Placed
	// awaited holds the files whose saves build on an event that lacked its parts.
	awaited map[journal.Hash][]FileID
	// hasMaskedChunk holds the owners whose plain files are folded anew for one.
	hasMaskedChunk map[journal.Key]bool
	// renamed are the agents whose folders have changed.
	renamed []journal.Key
	// files becomes the next [progress.Files].
	files map[string]int
}

// changeRef finds a change in the log.
type changeRef struct {
	_     struct{} `cbor:",toarray"`
	Index uint64
	Part  int
}

func (s *State) newPage() (page, error) {
	p := page{State: s, batch: s.store.NewBatch(), files: map[string]int{}, hasMaskedChunk: map[journal.Key]bool{}}
	maps.Copy(p.files, s.progress.Files)
	p.changes, p.awaited = map[FileID]map[string]*Placed{}, map[journal.Hash][]FileID{}
	return p, stored.Each(s.table, keyAwaited, func(key string, id FileID) error {
		event := journal.Hash([]byte(key))
		p.awaited[event] = append(p.awaited[event], id)
		return nil
	})
}

func (s *State) foldPage(end uint64) error {
	p, err := s.newPage()
	if err != nil {
		return err
	}
	next := s.progress
	var size uint64
	for e, err := range s.store.Scan(next.Cursor) {
		if err == nil && e.Complete() && !s.excludes(e) {
			next.Format, err = max(next.Format, kinds[e.Kind].format), p.take(e)
			next.Blind = next.Blind || s.lacksSecret && s.Keyring().Unreadable(e) > 0
		} else if err == nil && !e.Complete() && kinds[e.Kind].isAddressed {
			p.queue(e, true)
		}
		if err != nil {
			return err
		}
		for _, part := range e.Parts {
			size += part.Size
		}
		if next.Cursor++; next.Cursor == end || next.Cursor-s.progress.Cursor == pageEvents || size > pageBytes {
			break
		}
	}
	return p.commit(next)
}

// commit folds the page's files, and stores them.
func (p page) commit(next progress) error {
	files, err := p.foldFiles()
	if err != nil {
		return err
	}
	for _, area := range areas {
		for _, rollup := range area.Rollups {
			if err := p.roll(rollup, files); err != nil {
				return err
			}
		}
	}
	if err := p.addRivals(files); err != nil {
		return err
	}
	if err := p.unplace(files); err != nil {
		return err
	}
	if err := p.place(files); err != nil {
		return err
	}
	next.Files = p.files
	p.batch.Set(p.table, keyProgress, codec.Encode(next))
	if err := p.batch.Commit(false); err != nil {
		return err
	}
	p.progress = next
	for id := range files {
		if id.Path == followsPath {
			p.view.follows = nil
		}
	}
	return nil
}

func (p page) take(e *journal.Event) error {
	v, err := p.Judge(e)
	if err != nil {
		return err
	}
	if IsChunk(e) {
		if err := p.noteChunk(e); err != nil {
			return err
		}
	}
	p.noteVoid(e, v.Void)
	for _, id := range p.awaited[e.Hash] {
		p.batch.Delete(p.table, keyAwaited+string(e.Hash[:])+id.key())
		p.changesTo(id)[orderBefore(e)] = nil // which folds the file anew from here
	}
	if kinds[e.Kind].isAddressed {
		p.queue(e, len(v.deliveries) > 0)
	}
	if v.Unknown {
		p.batch.Set(p.table, keyUnknown+e.Kind, nil)
	}
	for _, change := range v.Changes {
		p.note(change, true)
	}
	for _, twin := range v.twins {
		if !twin.Critical && journal.Compare(e, twin) < 0 {
			p.batch.Delete(p.table, keyVoid+string(twin.Hash[:]))
			for _, change := range p.read(twin).Changes {
				p.note(change, false)
			}
		}
	}
	return nil
}

func (p page) noteVoid(e *journal.Event, reason error) {
	if reason != nil {
		p.batch.Set(p.table, keyVoid+string(e.Hash[:]), codec.Encode(Void{e.Hash, e.Author, e.Kind, reason.Error()}))
		p.noteDisowned(e)
	}
}

func (p page) note(c Placed, counts bool) {
	switch c.Change.(type) {
	case Draft, Chunk, Share:
		p.batch.Set(p.table, mentionsOf(c.File.Path)+string(c.event.Hash[:]), codec.Encode(c.event.Index()))
		return
	}
	order := c.order()
	if key := keyChange + c.File.key() + order; counts {
		p.changesTo(c.File)[order] = &c
		p.batch.Set(p.table, key, codec.Encode(changeRef{Index: c.event.Index(), Part: c.part}))
	} else {
		p.changesTo(c.File)[order] = nil
		p.batch.Delete(p.table, key)
	}
}

func (p page) changesTo(id FileID) map[string]*Placed {
	if p.changes[id] == nil {
		p.changes[id] = map[string]*Placed{}
	}
	return p.changes[id]
}

// noteDisowned marks the files of this replica's own void event, so that they keep its text. That is on disk if it was
// saved by hand, or if the event was valid until its author's removal came.
func (p page) noteDisowned(e *journal.Event) {
	author := p.judged.Member(e.Author)
	if !e.Local() || author == nil {
		return
	}
	for i := range e.Parts {
		part, _ := p.Part(e, i)
		change, err := part.decode(part.Text)
		if save, isSave := change.(Save); err != nil || !p.judged.Disowns(e) && (!isSave || save.ByOperation) {
			continue
		}
		p.batch.Set(p.table, keyDisowned+FileOf(author, change).key(), e.Hash[:])
		if m, isMove := change.(Move); isMove {
			p.batch.Set(p.table, keyDisowned+FileID{FileOf(author, m).Owner, m.To}.key(), e.Hash[:])
		}
	}
}
