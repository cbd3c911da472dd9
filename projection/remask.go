package projection

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/internal/stored"
)

// Quotations returns a table for copies of the state's text. Every redaction empties it.
func Quotations(store *journal.Store) journal.Table { return store.Table("quotations") }

// refoldMasked folds anew the files whose events have been masked since they were folded. It may fail with errTooWide.
func (p page) refoldMasked() error {
	masked, err := p.store.Masked()
	if err != nil {
		return err
	}
	files, hasLetters := map[FileID]bool{}, false
	for event, marks := range masked {
		key := keyMarks + string(event[:])
		if folded, err := p.table.Get(key); err != nil {
			return err
		} else if bytes.Equal(folded, marks[:]) {
			continue
		}
		p.batch.Set(p.table, key, marks[:])
		e, err := p.store.Get(event)
		if err != nil {
			return err
		} else if err := p.addFilesOf(e, files); err != nil {
			return err
		}
		hasLetters = hasLetters || kinds[e.Kind].isAddressed
	}
	err = stored.Each(p.table, keyEntangled, func(_ string, id FileID) error {
		files[id] = true
		return nil
	})
	if err != nil {
		return err
	}
	if p.batch.Clear(Quotations(p.store)); hasLetters {
		if err := p.deliverAgain(); err != nil {
			return err
		}
	}
	return p.forget(files)
}

// addFilesOf adds those that a masked event was folded into. It fails with errTooWide unless the event still names
// the same ones, as a path is in many keys.
func (p page) addFilesOf(e *journal.Event, files map[FileID]bool) error {
	if !e.Complete() || e.Index() >= p.progress.Cursor || p.excludes(e) {
		return nil
	}
	v, err := p.Judge(e)
	if err != nil {
		return err
	} else if v.Void != nil || e.Critical {
		return errTooWide
	}
	for _, c := range v.Changes {
		key := keyChange + c.File.key() + c.order()
		switch c.Change.(type) {
		case Move, Relink:
			return errTooWide
		case Draft, Chunk:
			key = mentionsOf(c.File.Path) + string(e.Hash[:])
		default:
			files[c.File] = true
		}
		if noted, err := p.table.Get(key); err != nil || noted == nil {
			return cmp.Or(err, errTooWide)
		} else if masked, isChunk := c.Change.(Chunk); isChunk {
			return p.renameChunk(e, masked, c.File.Owner, files)
		}
	}
	return nil
}

// forget drops the digests of some files' versions, and has the page fold their families from the start.
func (p page) forget(files map[FileID]bool) error {
	first := p.store.NewBatch() // as the page's fold reads them
	for id := range files {
		paths, err := p.PathsOf(id)
		if err != nil {
			return err
		}
		for _, path := range paths {
			first.Clear(p.table.Within(keyVersion + FileID{id.Owner, path}.key()))
		}
		p.changesTo(id)[""] = nil
	}
	return first.Commit(false)
}

// owns reports whether a link is to one of the family's own changes. Otherwise a redaction elsewhere may change its text.
func (f *family) owns(link Link) bool {
	e, err := f.state.store.Get(link.Event)
	if err != nil || !e.Complete() {
		return false
	}
	v, _ := f.state.Judge(e) // without changes if it fails
	return slices.ContainsFunc(v.Changes, func(c Placed) bool {
		return c.part == link.Part && c.File.Owner == f.owner && f.files[c.File.Path] != nil
	})
}
