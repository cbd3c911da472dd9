package folder

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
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
	data, err := filesys.ReadRegular(filepath.Join(dir, IgnoreFile), filing.MaxFileSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; fix or remove that file", err)
	}
	if string(data) != f.text {
		var patterns []gitignore.Pattern
		for _, line := range linesIn(data) {
			patterns = append(patterns, gitignore.ParsePattern(line, nil))
		}
		*f = ignoreFile{string(data), gitignore.NewMatcher(patterns)}
	}
	return nil
}

func (f *ignoreFile) matches(name string, isFolder bool) bool {
	return f.matcher != nil && f.matcher.Match(strings.Split(name, "/"), isFolder)
}

func linesIn(file []byte) (lines []string) {
	for line := range strings.Lines(string(frontmatter.UTF8(file))) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// A gitLine is one of a .gitignore. Its pattern also matches all that is below what it names, which git's does not.
type gitLine struct {
	text    string
	pattern gitignore.Pattern
}

// on says what it makes of a path from its file's folder, whatever it makes of the folders on that path.
func (l gitLine) on(names []string, isFolder bool) gitignore.MatchResult {
	last, text := len(names)-1, strings.TrimRight(l.text, "/ ")
	if !strings.Contains(text, "/") {
		return l.pattern.Match(names[last:], isFolder)
	} else if last > 0 && !strings.Contains(text, "**") && l.pattern.Match(names[:last], true) != gitignore.NoMatch {
		return gitignore.NoMatch
	}
	return l.pattern.Match(names, isFolder)
}

// gitLinesAt returns those for a folder, which may be above the workspace. What the team's version leaves out counts
// too, as that may not have been accepted here.
func (d *Folder) gitLinesAt(folder string) []gitLine {
	lines, isRead := d.gitLines[folder]
	if isRead {
		return lines
	}
	own, _ := filesys.ReadRegular(filepath.Join(d.dir, folder, gitIgnore), projection.MaxPlainText) // most have none
	texts := linesIn(own)
	if teams, _ := d.state.File(projection.FileID{Path: path.Join(folder, gitIgnore)}); !bytes.Equal(teams.Version.Content, own) {
		texts = append(linesIn(teams.Version.Content), texts...)
	}
	for _, text := range texts {
		lines = append(lines, gitLine{text, gitignore.ParsePattern(text, nil)})
	}
	d.gitLines[folder] = lines
	return lines
}

// gitIgnores reports whether a .gitignore leaves out something within a followed path. It does not count that one
// leaves out that path itself, as the user has asked for it.
func (d *Folder) gitIgnores(root, name string, isFolder bool) bool {
	above := len(d.git.inner)
	names := slices.Concat(d.git.inner, strings.Split(name, "/"))
	for end := above + 1 + strings.Count(strings.TrimPrefix(root+"/", "./"), "/"); end <= len(names); end++ {
		verdict := gitignore.NoMatch
		for depth := range end {
			folder := path.Join(strings.Repeat("../", max(above-depth, 0)), path.Join(names[above:max(above, depth)]...))
			for _, line := range d.gitLinesAt(folder) {
				verdict = cmp.Or(line.on(names[depth:end], isFolder || end < len(names)), verdict)
			}
		}
		if verdict == gitignore.Exclude {
			return true
		}
	}
	return false
}
