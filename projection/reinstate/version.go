package reinstate

import (
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
)

// Version returns the change that gives a file the content of another version, on purpose.
func Version(s *projection.State, now, then projection.Entry) projection.Change {
	if !now.ID.IsPlain() && now.ID.Scope() == filing.ScopeOf(now.ID.Path) {
		return projection.Resolution{Path: now.ID.Path, Edit: new(projection.NewEdit(now.ID.Path, now.Version, then.Version.Content))}
	}
	return Save(s, now, then)
}

// Save returns the save by which an operation makes a file like another version.
func Save(s *projection.State, now, then projection.Entry) projection.Save {
	save := projection.NewFile(now.ID.Path, s.WithoutMasks(now.ID.Owner, then.Version.Content))
	if save.Scope = now.ID.Scope(); now.Exists {
		save = s.NewSave(now, now.Version.Content, then.Version.Content)
	}
	save.Executable = &then.IsExecutable
	return save
}
