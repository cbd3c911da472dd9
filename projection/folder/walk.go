package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
)

// listing is what a walk finds, in no order.
type listing struct {
	within extent
	files  []string
	// walked are the folders that can hold journaled files, and unwalked the others in those.
	walked, unwalked []string
	findings         []projection.Finding
	// inside holds the folders being walked, without links, so that a loop ends.
	inside []string
}

// walk lists a folder, which is at resolved once its links are followed.
func (d *Folder) walk(l *listing, folder, resolved string) error {
	if slices.Contains(l.inside, resolved) {
		return nil
	}
	entries, err := filesys.ReadDir(resolved)
	if err != nil {
		return err
	}
	l.walked, l.inside = append(l.walked, folder), append(l.inside, resolved)
	defer func() { l.inside = l.inside[:len(l.inside)-1] }()
	prefix := folder + "/"
	if folder == "." {
		prefix = ""
	}
	for _, entry := range entries {
		name := prefix + entry.Name()
		if filing.IsToolFolder(entry.Name()) || name == IgnoreFile && len(d.state.Followed()) == 0 || entry.Name() == gitIgnore && isAgentFolder(folder) || folder == "." && !l.within.has(name) {
			continue
		}
		target := folderAt(resolved, entry)
		if target == "" {
			l.files = append(l.files, name)
			continue
		}
		switch isFollowed, why := d.isFollowed(name, !entry.IsDir()); {
		case d.ignore.matches(name, true):
			l.findings = append(l.findings, projection.Finding{Path: name + "/", Condition: projection.Unrelated, Detail: detailIgnored})
		case isFollowed, d.state.HoldsStandardFiles(name):
			if err := d.walk(l, name, target); err != nil && !errors.Is(err, fs.ErrNotExist) {
				l.findings = append(l.findings, projection.Finding{Path: name + "/", Condition: projection.Skipped, Detail: fmt.Sprint("it cannot be read: ", errors.Unwrap(err))})
			}
		case why != "":
			l.findings = append(l.findings, projection.Finding{Path: name + "/", Condition: projection.Unrelated, Detail: why})
		default:
			l.unwalked = append(l.unwalked, name)
		}
	}
	return nil
}

// folderAt returns the folder that an entry is, or links to, or else "".
func folderAt(parent string, entry fs.DirEntry) string {
	if entry.IsDir() {
		return filepath.Join(parent, entry.Name())
	} else if entry.Type()&fs.ModeSymlink == 0 {
		return ""
	}
	target, _ := filepath.EvalSymlinks(filepath.Join(parent, entry.Name()))
	if info, err := os.Stat(target); err != nil || !info.IsDir() {
		return ""
	}
	return target
}

// StandardFiles returns the paths in dir that may be journaled without being asked for. It needs no journal.
func StandardFiles(dir string) ([]string, error) {
	d := &Folder{state: new(projection.State), dir: dir}
	var l listing
	resolved, err := filepath.EvalSymlinks(dir)
	err = cmp.Or(err, d.ignore.refresh(dir), d.walk(&l, ".", resolved))
	slices.Sort(l.files)
	return slices.DeleteFunc(l.files, func(file string) bool { return !filing.IsStandard(file) || d.ignore.matches(file, false) }), err
}
