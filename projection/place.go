package projection

import (
	"cmp"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

// placement is what belongs at a path.
type placement struct {
	File   FileID
	Digest digest
	Event  journal.Hash
	Size   int
	// After is for a [Save] of this version.
	After journal.Hash
}

func (s *State) placedAt(path string) (placement, error) {
	placed, _, err := get[placement](s.table, keyPlacement+path)
	return placed, err
}

// place gives the page's files their paths, and stores them.
func (p page) place(files map[FileID]*folded) error {
	groups := map[string][]*folded{}
	for id, f := range files {
		if f.Path != "" {
			p.markStale(p.batch, f.Path)
		} else if !f.File.Exists && !p.config.Folderless {
			p.blankCards(p.batch, p.view.pathOf(id, false))
		}
		groups[id.group()] = append(groups[id.group()], f)
	}
	for prefix, group := range groups {
		if slices.ContainsFunc(group, func(f *folded) bool { return f.moved }) {
			err := each(p.table, keyFile+prefix, func(_ string, f folded) error {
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
				p.batch.Set(p.table, keyPlacement+f.Path, codec.Encode(placement{f.ID, f.Digest, eventOfOrder(string(f.Last)), len(f.content()), f.lastDeparture()}))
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
			p.markStale(p.batch, f.Path)
		}
		if f.Path = ""; f.File.Exists {
			f.Path, taken = p.view.pathOf(f.ID, taken), true
			p.markStale(p.batch, f.Path)
		}
	}
}
