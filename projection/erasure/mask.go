package erasure

import (
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/erased"
	"github.com/awp/awp/projection/internal/stored"
)

// Known is what a replica has learned from all its redactions.
type Known []erased.Learned

// Load reads that.
func Load(s *projection.State) (all Known, err error) {
	err = stored.Each(s.Store().Table(projection.ErasuresTable), projection.KeyErasure, func(_ string, x erased.Learned) error {
		all = append(all, x)
		return nil
	})
	return all, err
}

// From returns the texts that are erased from a file, under any of its paths.
func (all Known) From(s *projection.State, id projection.FileID) (texts []erased.Set, err error) {
	paths, err := s.PathsOf(id)
	for _, x := range all {
		if slices.ContainsFunc(paths, func(path string) bool { return covers(x.Reach, projection.FileID{Owner: id.Owner, Path: path}) }) {
			texts = append(texts, x.Text)
		}
	}
	return texts, err
}

// Without returns content with filler for some texts.
func Without(texts []erased.Set, content []byte) []byte {
	for _, text := range texts {
		if found := text.Find(content, 0); len(found) > 0 {
			content = erased.Mask(content, 0, found)
		}
	}
	return content
}

func covers(r erased.Reach, id projection.FileID) bool {
	return r.Has(id.Path) &&
		(id.Scope() != filing.Private && r.Open || id.Scope() == filing.Private && id.Owner == r.Agent)
}
