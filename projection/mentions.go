package projection

import (
	"cmp"
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection/internal/stored"
)

func mentionsOf(path string) string { return keyMention + filing.FoldCase(path) + "\x00" }

// ChangesWithin returns, in order, the indexes in the log of the events that name a file at a path or in that folder, or
// one of its family. It does not know the folders that have other agents' files.
func (s *State) ChangesWithin(path string) (indexes []uint64, isKnown bool, err error) {
	placed, err := s.PlacedAt(path)
	own := s.view.inFolder(path)
	if err != nil || !placed.Exists() && (own.Path == "." || own.Path == "" || filing.IsReserved(own.Path) && !own.IsView()) {
		return nil, false, err
	}
	mentions := func(prefix string) error {
		return stored.Each(s.table, prefix, func(_ string, index uint64) error {
			indexes = append(indexes, index)
			return nil
		})
	}
	for _, id := range slices.Compact([]FileID{{Path: path}, cmp.Or(placed.File, own), own}) {
		err = cmp.Or(err, mentions(mentionsOf(id.Path)), mentions(keyMention+filing.FoldCase(id.Path)+"/"))
		for _, prefix := range []string{id.group(), id.within()} {
			err = cmp.Or(err, stored.Each(s.table, keyFile+prefix, func(_ string, f folded) error {
				paths, err := s.kin(f.ID, f)
				refs, refErr := s.changesAfter(f.ID.Owner, paths, "")
				for _, ref := range refs {
					indexes = append(indexes, ref.Index)
				}
				for _, path := range paths {
					err = cmp.Or(err, mentions(mentionsOf(path)))
				}
				return cmp.Or(err, refErr)
			}))
		}
	}
	slices.Sort(indexes)
	return slices.Compact(indexes), true, err
}
