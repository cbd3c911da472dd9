package gitrepo

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/awp/awp/internal/durable"
)

// ExcludeFile returns the file of patterns that git leaves untracked in this clone alone.
func (r Repo) ExcludeFile() string { return filepath.Join(r.Common, "info", "exclude") }

// Exclude adds patterns to that file, under a comment, unless it has the comment. It reports whether it did.
func (r Repo) Exclude(comment string, patterns []string) (added bool, err error) {
	old, err := os.ReadFile(r.ExcludeFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) || bytes.Contains(old, []byte("# "+comment)) {
		return false, err
	}
	block := "# " + comment + "\n" + strings.Join(patterns, "\n") + "\n"
	if len(old) > 0 && !bytes.HasSuffix(old, []byte("\n")) {
		block = "\n" + block
	}
	if err := os.MkdirAll(filepath.Dir(r.ExcludeFile()), 0o777); err != nil {
		return false, err
	}
	f, err := os.OpenFile(r.ExcludeFile(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666) // another workspace may be adding its own
	if err != nil {
		return false, err
	}
	return true, durable.Fill(f, []byte(block))
}

// Ignored returns those of some paths, which need not exist, that git would leave untracked.
func Ignored(dir string, paths ...string) []string {
	return strings.Fields(Run(dir, append([]string{"--no-literal-pathspecs", "check-ignore", "--no-index", "--"}, paths...)...))
}

// Literal returns the pattern that matches a path. A line end in it becomes a wildcard.
var Literal = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, "\n", "?", "\r", "?").Replace

// InAnyCase returns a pattern that matches what another does, whatever the letter case.
func InAnyCase(pattern string) string {
	var b strings.Builder
	for _, r := range pattern {
		if unicode.IsLetter(r) {
			b.WriteString("[" + string(unicode.ToUpper(r)) + string(unicode.ToLower(r)) + "]")
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
