package folder

import (
	"io/fs"
	"os"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
)

// Whether a plain file is a program travels with it. Only a change on disk counts, as some file systems show every
// file as one, and others none.

func isExecutable(perm fs.FileMode) bool { return perm&0o100 != 0 }

// withExecutable lets those run a file who may read it, or nobody.
func withExecutable(perm fs.FileMode, is bool) fs.FileMode {
	if is {
		return perm | perm&0o444>>2
	}
	return perm &^ 0o111
}

// newExecutable returns what a plain file's bit has become since its record, or nil if it is as it was.
func (s *sighting) newExecutable() *bool {
	if is := isExecutable(s.info.Perm); s.present && is != s.record.LookedExecutable && !filing.IsStandard(s.file.Path) {
		return &is
	}
	return nil
}

// proposeExecutable makes the change for a file that differs from its record only in that.
func (d *Folder) proposeExecutable(s *sighting) error {
	file, err := d.state.File(s.file)
	if err != nil || !file.Exists || file.IsExecutable == *s.newExecutable() {
		return err
	}
	save := d.state.NewSave(file, s.content, s.content)
	save.ByOperation = false
	if save.Executable = s.newExecutable(); !d.mayMake(s.file, save) {
		return nil
	}
	s.trail, err = d.trailAt(s.Path)
	s.Condition, s.change, s.newest, s.basis = projection.Edited, save, s.content, versionMark{s.digest, s.trail.Arrived, s.record.After}
	return err
}

// passOnExecutable gives a file that has the right content the bit that has come for it.
func (d *Folder) passOnExecutable(s *sighting) error {
	if s.want.IsExecutable == s.record.IsExecutable || !s.present || d.spool == "" {
		return nil
	}
	waits, err := d.isUnaccepted(s.Path, s.want.File)
	if waits {
		s.want.IsExecutable = s.record.IsExecutable
	} else if err == nil && os.Chmod(d.absolute(s.Path), withExecutable(s.info.Perm, s.want.IsExecutable)) == nil {
		s.info, _ = filesys.Stat(d.absolute(s.Path)) // without a stamp, it is read again
	}
	return err
}
