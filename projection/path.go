package projection

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
)

// MaxFileSize is the largest file that is journaled.
const MaxFileSize = 16 << 20

// Frontmatter takes over a hundred times its size to parse. Past its limit it may still grow by a little at a time,
// as logs of signals and of provenance do.
const (
	MaxFrontmatter    = 1 << 20
	frontmatterGrowth = 64 << 10
)

// CheckFrontmatter reports, without parsing it, frontmatter that is too large for the next version of a file.
func CheckFrontmatter(path string, before, after []byte) error {
	if size := frontmatter.BodyOffset(after); size > MaxFrontmatter && size > frontmatter.BodyOffset(before)+frontmatterGrowth && strings.HasSuffix(FoldCase(path), ".md") {
		return ErrFrontmatterTooLarge
	}
	return nil
}

// These say why some content cannot be a file.
var (
	ErrFileTooLarge        = fmt.Errorf("it is past the limit of %d MiB for a file", MaxFileSize>>20)
	ErrFrontmatterTooLarge = fmt.Errorf("its frontmatter is past the limit of %d MiB, and the bulk of that belongs in the body", MaxFrontmatter>>20)
	ErrWrongType           = errors.New("a shared file here needs frontmatter with type")
)

// Scope says who writes and reads a file. A change of format 2 states it, and for one of format 1 it follows from the path.
type Scope uint8

// The scopes.
const (
	Private Scope = iota // written and read by one agent
	Public               // written by one agent, read by all members
	Shared               // written by any writer, read by all members
)

// AgentsFolder has the files of other agents. BootstrapFile is the one root file that is meant to be deleted.
const (
	AgentsFolder  = "agents"
	BootstrapFile = "bootstrap.md"
)

// Names are compared in lower case, as people and file systems disagree about it.
var (
	publicFiles  = []string{"identity.md", "soul.md"}
	privateFiles = []string{"user.md", "agents.md", "tools.md", "heartbeat.md", BootstrapFile, "memory.md"}
)

// FoldCase returns a path as it is compared.
func FoldCase(path string) string { return strings.ToLower(norm.NFC.String(path)) }

// FoldedNames returns the names in a path as they are compared.
func FoldedNames(path string) []string { return strings.Split(FoldCase(path), "/") }

func isMarkdown(name string) bool { return strings.HasSuffix(name, ".md") && name[0] != '.' }

// ScopeOf returns the scope of a path, which is relative and has forward slashes.
func ScopeOf(path string) Scope {
	switch {
	case slices.Contains(publicFiles, FoldCase(path)):
		return Public
	case TypeOf(path) != "":
		return Shared
	}
	return Private
}

// checkScope lets a private file have any path, so that a new shared place voids no event. A shared one cannot take
// the path of one of an agent's own.
func checkScope(scope Scope, path string) error {
	switch usual := ScopeOf(path); {
	case scope == usual, scope == Private && usual != Public, scope == Shared && (!IsStandard(path) || isCommon(path)):
		return nil
	}
	return fmt.Errorf("%s is no place for a file with those readers", path)
}

// IsStandard reports whether a file at path is journaled without being asked for.
func IsStandard(path string) bool {
	names := FoldedNames(path)
	return ScopeOf(path) != Private || slices.Contains(privateFiles, FoldCase(path)) ||
		(isPrivatePlace(names[0]) || commonOf(path) != nil) && isMarkdown(names[len(names)-1])
}

// IsRootFile reports whether a path is that of one of the files that make up an agent.
func IsRootFile(path string) bool {
	return ScopeOf(path) == Public || slices.Contains(privateFiles, FoldCase(path)) && FoldCase(path) != BootstrapFile
}

// holdsStandardFiles reports whether a folder, or one below it, can hold such files.
func holdsStandardFiles(folder string) bool {
	names := FoldedNames(folder)
	return isPrivatePlace(names[0]) || commonOf(folder) != nil || slices.ContainsFunc(places, func(p Place) bool {
		_, leads := p.below(names)
		return leads && !strings.HasPrefix(names[len(names)-1], ".")
	})
}

var (
	collisionSuffix = lazy.Regexp(`~[0-9a-f]{16}(\.[^./]*)?$`)
	// Windows and macOS take several spellings for one folder.
	toolFolder = lazy.Regexp(`^(\.git|\.awp|git~\d+|awp~\d+)[. ]*(:.*)?$`)
)

// IsToolFolder reports whether a name is .git or .awp, on some file system.
func IsToolFolder(name string) bool {
	return (strings.HasPrefix(name, ".") || strings.Contains(name, "~")) && toolFolder().MatchString(name)
}

// checkPath reports why no event may name path.
func checkPath(path string) error {
	switch {
	case !fs.ValidPath(path) || path == ".":
		return errors.New("the path is not inside the workspace")
	case len(path) > 1024:
		return errors.New("the path is past the limit of 1024 bytes")
	case !utf8.ValidString(path) || strings.ContainsFunc(path, func(r rune) bool { return unicode.IsControl(r) || r == '\\' }):
		return errors.New("the path has a control character or a backslash")
	case hasSuffix(path):
		return errors.New("a name that ends in ~ and 16 hex digits is reserved for names that collide")
	case isReserved(path):
		return errors.New("agents/, threads/, .awp/ and .git/ are reserved")
	}
	return nil
}

// suffixed returns a path with a mark before its extension that follows from some bytes.
func suffixed(name string, from []byte) string {
	sum, extension := DigestOf(from), path.Ext(name)
	return strings.TrimSuffix(name, extension) + "~" + hex.EncodeToString(sum[:8]) + extension
}

func hasSuffix(path string) bool {
	return strings.Contains(path, "~") && collisionSuffix().MatchString(path)
}

func isReserved(path string) bool {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, path)
	names := FoldedNames(visible)
	return names[0] == AgentsFolder || names[0] == ViewsFolder || slices.ContainsFunc(names, IsToolFolder)
}

// Qualifies reports whether content can be the file at a path: a shared one must have that place's type.
func Qualifies(path string, content []byte) bool {
	return CheckFrontmatter(path, nil, content) == nil && checkContent(path, content) == nil
}

// checkContent reports why content cannot be the file at path.
func checkContent(path string, content []byte) error {
	if len(content) > MaxFileSize {
		return ErrFileTooLarge
	}
	want := TypeOf(path)
	if want == "" {
		return nil
	}
	d, err := frontmatter.Parse(content)
	if err != nil {
		return err
	}
	if !strings.EqualFold(d.Text("type"), want) {
		return fmt.Errorf("line 1: %w: %s", ErrWrongType, want)
	}
	return nil
}
