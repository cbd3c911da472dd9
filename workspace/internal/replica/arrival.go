package replica

import (
	"os"
	"path/filepath"

	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/scaffold"
)

// arrive finishes a join, if one is unfinished. Each step can be repeated.
func (tx *Txn) arrive() error {
	a := tx.Replica.Settings().Arrival
	if a == nil {
		return nil
	}
	member, err := tx.Replica.MemberFor(tx.Replica.First)
	if err != nil {
		return err
	}
	for path := range a.Dropped {
		if scaffold.IsUntouched(tx.Replica.Layout, path, a.Dropped) {
			if err := os.Remove(tx.Replica.Layout.Absolute(path)); err != nil {
				return err
			}
		}
	}
	scaffolds := scaffold.UsualFolders()
	if !a.Self {
		scaffolds = append(scaffold.AgentFiles(member.Agent.Name, member.Key, tx.Now), scaffolds...)
	}
	if scaffolds, err = scaffold.MissingAmong(tx.Replica.Layout, scaffolds); err != nil {
		return err
	} else if _, err := scaffold.Build(tx.Replica.Layout, scaffolds); err != nil {
		return err
	}
	if !home.Present(tx.Replica.Layout.ManifestFile()) {
		if err := tx.Replica.Layout.WriteManifest(filepath.Base(tx.Replica.Layout.Root), member.Agent.ID,
			tx.Now); err != nil {
			return err
		}
	}
	if _, err := tx.Rescan(folder.Union); err != nil {
		return err
	}
	if _, err := tx.Folder.Capture(folder.Force, tx.unjournaled(a.Carried)...); err != nil {
		return err
	}
	return tx.Replica.Amend(func(s *home.Settings) { s.Arrival = nil })
}

func (tx *Txn) unjournaled(paths []string) (left []string) {
	for _, path := range paths {
		if entry, err := tx.State.FileAt(path); err == nil && !entry.Exists {
			left = append(left, path)
		}
	}
	return left
}
