package projection

import (
	"cmp"
	"slices"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/internal/stored"
)

// Placement is what belongs at a path.
type Placement struct {
	File   FileID
	Digest Digest
	Event  journal.Hash
	// Size is that of the file on disk.
	Size int
	// After is for a [Save] of this version.
	After journal.Hash

	IsChunked, IsExecutable bool
}

// PlacementOf returns that of a version of a file, without what only the fold knows.
func PlacementOf(id FileID, sum Digest, content []byte) Placement {
	return Placement{File: id, Digest: sum, Size: chunk.SizeOf(content), IsChunked: chunk.IsList(content)}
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
	groups := map[FileID][]*folded{}
	for id, f := range files {
		if f.Path != "" {
			p.MarkStale(p.batch, f.Path)
		}
		if !f.File.Exists && !p.config.Folderless { // its path may have had a suffix
			p.blankCards(p.batch, p.view.pathOf(id, false))
		}
		spot := FileID{id.Owner, filing.FoldCase(id.Path)}
		if id.Owner == p.view.own() {
			spot.Owner = journal.Key{}
		}
		groups[spot] = append(groups[spot], f)
	}
	for spot, group := range groups {
		if slices.ContainsFunc(group, func(f *folded) bool { return f.moved }) {
			others, err := p.othersAt(spot, files)
			if group = append(group, others...); err != nil {
				return err
			}
			p.rename(group)
		}
		for _, f := range group {
			if f.Path != "" {
				placed := PlacementOf(f.ID, f.Digest, f.content())
				placed.Event, placed.After, placed.IsExecutable = eventOfOrder(string(f.Last)), f.lastDeparture(), f.File.IsExecutable
				p.batch.Set(p.table, keyPlacement+f.Path, codec.Encode(placed))
			}
			p.batch.Set(p.table, keyFile+f.ID.key(), codec.Encode(f))
		}
	}
	return nil
}

// othersAt returns the stored files, apart from some, that would have one path in some letter case.
// The top of the folder has both the shared files and those of its own agent.
func (p page) othersAt(spot FileID, except map[FileID]*folded) (others []*folded, err error) {
	owners := []journal.Key{spot.Owner}
	if spot.Scope() == filing.Shared {
		owners = slices.Compact(append(owners, p.view.own()))
	}
	for _, owner := range owners {
		err = cmp.Or(err, stored.Each(p.table, keyFile+FileID{owner, spot.Path}.group(), func(_ string, f folded) error {
			if except[f.ID] == nil {
				others = append(others, &f)
			}
			return nil
		}))
	}
	return others, err
}

// rank is lower for the file that keeps its name. Another member's plain file never takes the name of an agent's own.
func (f *folded) rank() string {
	if (f.ID.Scope() == filing.Shared) == filing.IsStandard(f.ID.Path) {
		return "0" + string(f.Created)
	}
	return "1" + string(f.Created)
}

// rename gives the plain name to the first of the files whose names collide.
func (p page) rename(group []*folded) {
	slices.SortFunc(group, func(a, b *folded) int { return cmp.Compare(a.rank(), b.rank()) })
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
