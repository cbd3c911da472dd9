package projection

import (
	"slices"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection/internal/stored"
)

// Two versions of a file in chunks cannot be merged, nor shown side by side. So while their conflict is open, the one
// that lost is a file beside the other: a rival. No event can name it.

// Rival returns the file that has a conflict's other side, if one has.
func (c Conflict) Rival(of FileID) (id FileID, hasOne bool) {
	if len(c.Passages) != 1 || !slices.ContainsFunc([][]byte{c.Passages[0].Kept, c.Passages[0].Lost}, chunk.IsList) {
		return id, false
	}
	return FileID{of.Owner, filing.Suffixed(of.Path, c.Passages[0].Lost)}, true
}

// IsRival reports whether it is that of a conflict's other side.
func (id FileID) IsRival() bool { return filing.HasSuffix(id.Path) }

// addRivals adds to a page's files the rivals that have come or gone.
func (p page) addRivals(files map[FileID]*folded) error {
	next := map[FileID]snapshot{}
	for _, f := range files {
		for _, c := range f.hadConflicts {
			if id, hasOne := c.Rival(f.ID); hasOne {
				next[id] = snapshot{}
			}
		}
		for _, c := range f.File.Conflicts {
			if id, hasOne := c.Rival(f.ID); hasOne {
				file := File{Exists: true, Content: c.Passages[0].Lost}
				next[id] = snapshot{holding: holding{File: file, Created: f.Last, Authors: f.Authors}, Last: f.Last}
			}
		}
	}
	for id, now := range next {
		f, _, err := stored.Get[folded](p.table, keyFile+id.key())
		if err != nil {
			return err
		}
		f.ID, files[id] = id, &f
		p.update(&f, now)
	}
	return nil
}
