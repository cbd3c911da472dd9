package projection

import (
	"cmp"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/internal/stored"
)

// Placement is what belongs at a path.
type Placement struct {
	File   FileID
	Digest Digest
	Event  journal.Hash
	Size   int
	// After is for a [Save] of this version.
	After journal.Hash
}

// Exists reports whether any file belongs there.
func (p Placement) Exists() bool { return p.File.Path != "" }

// PlacedAt returns what belongs at a path.
func (s *State) PlacedAt(path string) (Placement, error) {
	placed, _, err := stored.Get[Placement](s.table, keyPlacement+path)
	return placed, err
}

// unplace adds the renamed agents' files to the page's, without their paths. One may take another's old folder.
func (p page) unplace(files map[FileID]*folded) error {
	for _, agent := range p.renamed {
		err := stored.Each(p.table, keyFile+string(agent[:]), func(_ string, stored folded) error {
			if stored.Path == "" {
				return nil
			}
			p.batch.Delete(p.table, keyPlacement+stored.Path)
			p.MarkStale(p.batch, stored.Path)
			f := cmp.Or(files[stored.ID], &stored)
			files[f.ID], f.Path, f.moved = f, "", true
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// place gives the page's files their paths, and stores them.
func (p page) place(files map[FileID]*folded) error {
	groups := map[string][]*folded{}
	for id, f := range files {
		if f.Path != "" {
			p.MarkStale(p.batch, f.Path)
		} else if !f.File.Exists && !p.config.Folderless {
			p.blankCards(p.batch, p.view.pathOf(id, false))
		}
		groups[id.group()] = append(groups[id.group()], f)
	}
	for prefix, group := range groups {
		if slices.ContainsFunc(group, func(f *folded) bool { return f.moved }) {
			err := stored.Each(p.table, keyFile+prefix, func(_ string, f folded) error {
				if files[f.ID] == nil {
					group = append(group, &f)
				}
				return nil
			})
			if err != nil {
				return err
			}
			p.rename(group)
		}
		for _, f := range group {
			if f.Path != "" {
				p.batch.Set(p.table, keyPlacement+f.Path, codec.Encode(Placement{f.ID, f.Digest, eventOfOrder(string(f.Last)), len(f.content()), f.lastDeparture()}))
			}
			p.batch.Set(p.table, keyFile+f.ID.key(), codec.Encode(f))
		}
	}
	return nil
}

// rename gives the plain name to the oldest of the files whose names collide.
func (p page) rename(group []*folded) {
	slices.SortFunc(group, func(a, b *folded) int { return cmp.Compare(string(a.Created), string(b.Created)) })
	taken := false
	for _, f := range group {
		if f.Path != "" {
			p.batch.Delete(p.table, keyPlacement+f.Path)
			p.MarkStale(p.batch, f.Path)
		}
		if f.Path = ""; f.File.Exists {
			f.Path, taken = p.view.pathOf(f.ID, taken), true
			p.MarkStale(p.batch, f.Path)
		}
	}
}
