package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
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
	// folders has those that can hold journaled files as true, and as false the others that have some.
	folders map[string]bool
	// passed are the folders that were not walked, and unwalked those of them that no finding tells of.
	passed, unwalked []string
	findings         []projection.Finding
	// inside holds the folders being walked, without links, so that a loop ends.
	inside []string
	// notices, if set, is to watch the folders. unwatched are the paths that it cannot.
	notices   *filesys.Notices
	unwatched []string
}

func (l *listing) watch(folder, dir string) {
	if l.notices != nil && !l.notices.Watch(dir, folder) {
		l.unwatched = append(l.unwatched, folder)
	}
}

func (l *listing) noteFolderOf(file string) {
	for folder := path.Dir(file); ; folder = path.Dir(folder) {
		if _, isKnown := l.folders[folder]; isKnown {
			return
		}
		l.folders[folder] = false
	}
}

// walk lists a folder, which is at resolved once its links are followed.
func (d *Folder) walk(l *listing, folder, resolved string) error {
	if slices.Contains(l.inside, resolved) {
		return nil
	}
	l.watch(folder, resolved)
	entries, err := filesys.ReadDir(resolved)
	if err != nil {
		return err
	}
	l.folders[folder], l.inside = true, append(l.inside, resolved)
	for _, entry := range entries {
		d.visit(l, folder, resolved, entry)
	}
	l.inside = l.inside[:len(l.inside)-1]
	return nil
}

// visit lists one of a folder's entries.
func (d *Folder) visit(l *listing, folder, resolved string, entry fs.DirEntry) {
	name := entry.Name()
	if folder != "." {
		name = folder + "/" + name
	}
	if entry.Type()&fs.ModeSymlink != 0 {
		l.unwatched = append(l.unwatched, name)
	}
	if filing.IsToolFolder(entry.Name()) || name == IgnoreFile && len(d.state.Followed()) == 0 ||
		entry.Name() == gitIgnore && isAgentFolder(folder) || folder == "." && !l.within.has(name) {
		return
	}
	target := folderAt(resolved, entry)
	if target == "" {
		l.files = append(l.files, name)
		return
	}
	switch isFollowed, why := d.isFollowed(name, !entry.IsDir()); {
	case d.ignore.matches(name, true):
		l.passOver(name, projection.Unrelated, detailIgnored)
	case isFollowed, d.state.HoldsStandardFiles(name):
		if err := d.walk(l, name, target); err != nil && !errors.Is(err, fs.ErrNotExist) {
			l.passOver(name, projection.Skipped, fmt.Sprint("it cannot be read: ", errors.Unwrap(err)))
		}
	case why != "":
		l.passOver(name, projection.Unrelated, why)
	default:
		l.passed, l.unwalked = append(l.passed, name), append(l.unwalked, name)
	}
}

func (l *listing) passOver(folder string, c projection.Condition, why string) {
	l.passed, l.findings = append(l.passed, folder), append(l.findings, projection.Finding{Path: folder + "/", Condition: c, Detail: why})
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
	l := listing{folders: map[string]bool{}}
	resolved, err := filepath.EvalSymlinks(dir)
	err = cmp.Or(err, d.ignore.refresh(dir), d.walk(&l, ".", resolved))
	slices.Sort(l.files)
	return slices.DeleteFunc(l.files, func(file string) bool { return !filing.IsStandard(file) || d.ignore.matches(file, false) }), err
}
