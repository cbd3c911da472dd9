package folder

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/erasure"
	"github.com/awp/awp/projection/internal/erased"
	"github.com/awp/awp/projection/internal/stored"
)

// inheritMasks keeps a save from putting text back into a file that it was erased from: one from an editor
// that still had the old file open, or an old version from git.
func (d *Folder) inheritMasks(s *sighting, base *[]byte) error {
	if d.store.Maskings() == 0 {
		return nil
	}
	now, err := d.state.File(s.file)
	if err == nil {
		now, err = d.state.Follow(now)
	}
	if err != nil || !now.Redacted {
		return err
	}
	known, err := erasure.Load(d.state)
	if err != nil {
		return err
	}
	texts, err := known.From(d.state, s.file)
	if err != nil {
		return err
	}
	if chunk.IsList(s.content) {
		d.maskChunks(s, texts)
	} else {
		s.content = erasure.Without(texts, s.content)
	}
	*base = erasure.Without(texts, *base)
	return nil
}

// Scrub takes erased text out of the copies that the directory keeps: of earlier versions, and of files which it could not rewrite.
func (d *Folder) Scrub() error {
	known, err := erasure.Load(d.state)
	if err != nil {
		return err
	}
	batch, count := d.store.NewBatch(), 0
	d.unscrubbed = map[string]bool{}
	defer func() { d.unscrubbed = nil }()
	err = stored.Each(d.table, keyRecord, func(path string, r record) error {
		if count++; count%groupFiles == 0 {
			if err := batch.Commit(false); err != nil {
				return err
			}
			d.state.Pause()
		}
		return d.scrubRecord(batch, known, path, r)
	})
	for path := range d.unscrubbed {
		r, isKept, readErr := stored.Get[record](d.table, keyRecord+path)
		if err = cmp.Or(err, readErr); isKept && err == nil {
			err = d.scrubRecord(batch, known, path, r)
		}
	}
	if err != nil {
		return err
	}
	err = stored.Each(d.table, keyGhost, func(path string, g ghost) error { return d.scrubGhost(batch, known, path, g) })
	return cmp.Or(err, batch.Commit(false))
}

func (d *Folder) scrubRecord(batch *journal.Batch, known erasure.Known, path string, r record) error {
	texts, err := known.From(d.state, r.File)
	if err != nil || len(texts) == 0 {
		return err
	}
	return errors.Join(d.scrubBase(batch, texts, path, r), d.scrubTrail(batch, texts, path))
}

func (d *Folder) scrubBase(batch *journal.Batch, texts []erased.Set, path string, r record) error {
	if now, err := d.state.PlacedAt(path); err != nil || now.Digest == r.Digest {
		return err
	}
	base, err := d.base(path, r)
	if err != nil {
		return err
	}
	if masked := erasure.Without(texts, base.Content); !bytes.Equal(masked, base.Content) {
		batch.Set(d.table, baseKey(path, r.Digest), masked)
	}
	return nil
}

func (d *Folder) scrubGhost(batch *journal.Batch, known erasure.Known, path string, g ghost) error {
	file, err := d.state.File(g.Record.File)
	if err != nil {
		return err
	}
	if file.MovedTo == "" && len(file.Removed) == 0 { // its path may be what is erased
		t, err := d.trailAt(path)
		d.dropTrail(batch, path, t)
		batch.Delete(d.table, keyGhost+path)
		return err
	}
	texts, err := known.From(d.state, file.ID)
	if err != nil {
		return err
	}
	g.Content = erasure.Without(texts, g.Content)
	batch.Set(d.table, keyGhost+path, codec.Encode(g))
	return d.scrubTrail(batch, texts, path)
}

func (d *Folder) scrubTrail(batch *journal.Batch, texts []erased.Set, path string) error {
	return stored.Each(d.table, keyStep+path+"\x00", func(n string, step trailStep) error {
		before := codec.Encode(step)
		for i := range step.Back {
			step.Back[i].Text, step.Added[i] = erasure.Without(texts, step.Back[i].Text), erasure.Without(texts, step.Added[i])
		}
		if after := codec.Encode(step); !bytes.Equal(before, after) {
			batch.Set(d.table, keyStep+path+"\x00"+n, after)
		}
		return nil
	})
}
