package erasure

import (
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/erased"
	"github.com/awp/awp/projection/internal/stored"
)

// From returns the texts that are erased from a file, under any of its paths.
func From(s *projection.State, id projection.FileID) (texts []erased.Set, err error) {
	paths, err := s.PathsOf(id)
	if err != nil {
		return nil, err
	}
	err = stored.Each(s.Store().Table(projection.ErasuresTable), projection.KeyErasure, func(_ string, x erased.Learned) error {
		if slices.ContainsFunc(paths, func(path string) bool { return covers(x.Reach, projection.FileID{Owner: id.Owner, Path: path}) }) {
			texts = append(texts, x.Text)
		}
		return nil
	})
	return texts, err
}

// Without returns content with filler for some texts.
func Without(texts []erased.Set, content []byte) []byte {
	for _, text := range texts {
		content = erased.Mask(content, 0, text.Find(content, 0))
	}
	return content
}

// Masked returns a file's content with filler for the erased text in it.
func Masked(s *projection.State, id projection.FileID, content []byte) ([]byte, error) {
	texts, err := From(s, id)
	return Without(texts, content), err
}

func covers(r erased.Reach, id projection.FileID) bool {
	return r.Has(id.Path) &&
		(id.Scope() != filing.Private && r.Open || id.Scope() == filing.Private && id.Owner == r.Agent)
}
