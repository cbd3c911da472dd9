package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/projection"
)

// IgnoreFile names, in the syntax of .gitignore, the files that are neither journaled nor written.
const IgnoreFile = ".awpignore"

const gitIgnore = ".gitignore"

// scratchName matches what editors and systems leave beside a file.
var scratchName = lazy.Regexp(`(?i)^(\.DS_Store|Thumbs\.db|4913|\..*\.sw[a-px]|.*~|\.[#_].*|#.*#|.*\.tmp(\.[\d.]+\w*)?|\.awp-.*)$`)

type ignoreFile struct {
	text    string
	matcher gitignore.Matcher
}

func (f *ignoreFile) refresh(dir string) error {
	data, err := filesys.ReadRegular(filepath.Join(dir, IgnoreFile), projection.MaxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; mend or remove it", err)
	}
	if string(data) != f.text {
		*f = ignoreFile{string(data), gitignore.NewMatcher(patternsIn(data, nil))}
	}
	return nil
}

func (f *ignoreFile) matches(path string, isFolder bool) bool {
	return f.matcher != nil && f.matcher.Match(strings.Split(path, "/"), isFolder)
}

func patternsIn(file []byte, folder []string) (patterns []gitignore.Pattern) {
	for line := range strings.Lines(string(frontmatter.UTF8(file))) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, folder))
		}
	}
	return patterns
}

// gitIgnores reports whether a .gitignore of the workspace matches a path within a followed one. A line that matches
// that one too does not count, as the user has asked for it.
func (d *Folder) gitIgnores(root, path string, isFolder bool) bool {
	names, rootNames := strings.Split(path, "/"), strings.Split(root, "/")
	var patterns []gitignore.Pattern
	for depth := range names {
		folder := strings.Join(names[:depth], "/")
		own, isRead := d.gitPatterns[folder]
		if !isRead {
			data, _ := filesys.ReadRegular(filepath.Join(d.dir, folder, gitIgnore), projection.MaxPlainText) // most have none
			own = patternsIn(data, names[:depth])
			d.gitPatterns[folder] = own
		}
		patterns = append(patterns, own...)
	}
	return gitignore.NewMatcher(slices.DeleteFunc(patterns, func(p gitignore.Pattern) bool {
		return root != "." && p.Match(rootNames, true) != gitignore.NoMatch
	})).Match(names, isFolder)
}
