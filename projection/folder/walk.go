package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/projection"
)

// IgnoreFile names, in the syntax of .gitignore, the files that are neither journaled nor written.
const IgnoreFile = ".awpignore"

const (
	detailIgnored   = IgnoreFile + " matches it"
	detailUnrelated = "it is not an AWP file"
)

type ignoreFile struct {
	text    string
	matcher gitignore.Matcher
}

func (f *ignoreFile) refresh(dir string) error {
	data, err := filesys.ReadRegular(filepath.Join(dir, IgnoreFile), projection.MaxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; mend or remove it", err)
	}
	if string(data) == f.text {
		return nil
	}
	var patterns []gitignore.Pattern
	for line := range strings.Lines(strings.TrimPrefix(string(data), frontmatter.BOM)) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, nil))
		}
	}
	*f = ignoreFile{string(data), gitignore.NewMatcher(patterns)}
	return nil
}

func (f *ignoreFile) matches(path string, isFolder bool) bool {
	return f.matcher != nil && f.matcher.Match(strings.Split(path, "/"), isFolder)
}

// listing is what a walk finds, in no order.
type listing struct {
	within extent
	files  []string
	// walked are the folders that can hold standard files, and unwalked the others in those.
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
		if projection.IsToolFolder(entry.Name()) || name == IgnoreFile || entry.Name() == gitIgnore && isAgentFolder(folder) || folder == "." && !l.within.has(name) {
			continue
		}
		switch target := folderAt(resolved, entry); {
		case target == "":
			l.files = append(l.files, name)
		case d.ignore.matches(name, true):
			l.findings = append(l.findings, projection.Finding{Path: name + "/", Condition: projection.Unrelated, Detail: detailIgnored})
		case d.state.HoldsStandardFiles(name):
			if err := d.walk(l, name, target); err != nil && !errors.Is(err, fs.ErrNotExist) {
				l.findings = append(l.findings, projection.Finding{Path: name + "/", Condition: projection.Skipped, Detail: fmt.Sprint("it cannot be read: ", errors.Unwrap(err))})
			}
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
	return slices.DeleteFunc(l.files, func(file string) bool { return !projection.IsStandard(file) || d.ignore.matches(file, false) }), err
}
