// Package filing says what a path is in a workspace: whether it may be used, who reads its file, and what that must hold.
package filing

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

	"github.com/zeebo/blake3"
	"golang.org/x/text/unicode/norm"

	"github.com/awp/awp/internal/lazy"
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

// ViewsFolder has the files that show letters.
const ViewsFolder = "threads"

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

// CheckScope lets a private file have any path, so that a new shared place voids no event. A shared one cannot take
// the path of one of an agent's own.
func CheckScope(scope Scope, path string) error {
	switch usual := ScopeOf(path); {
	case scope == usual, scope == Private && usual != Public, scope == Shared && (!IsStandard(path) || IsCommon(path)):
		return nil
	}
	return fmt.Errorf("%s is no place for a file with those readers", path)
}

// IsStandard reports whether a file at path is journaled without being asked for.
func IsStandard(path string) bool {
	names := FoldedNames(path)
	return ScopeOf(path) != Private || slices.Contains(privateFiles, FoldCase(path)) ||
		(IsPrivatePlace(names[0]) || CommonOf(path) != "") && isMarkdown(names[len(names)-1])
}

// IsRootFile reports whether a path is that of one of the files that make up an agent.
func IsRootFile(path string) bool {
	return ScopeOf(path) == Public || slices.Contains(privateFiles, FoldCase(path)) && FoldCase(path) != BootstrapFile
}

// HoldsStandardFiles reports whether a folder, or one below it, can hold such files.
func HoldsStandardFiles(folder string) bool {
	names := FoldedNames(folder)
	return IsPrivatePlace(names[0]) || CommonOf(folder) != "" || slices.ContainsFunc(places, func(p Place) bool {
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

// CheckPath reports why no event may name path.
func CheckPath(path string) error {
	switch {
	case !fs.ValidPath(path) || path == ".":
		return errors.New("the path is not inside the workspace")
	case len(path) > 1024:
		return errors.New("the path is past the limit of 1024 bytes")
	case !utf8.ValidString(path) || strings.ContainsFunc(path, func(r rune) bool { return unicode.IsControl(r) || r == '\\' }):
		return errors.New("the path has a control character or a backslash")
	case HasSuffix(path):
		return errors.New("a name that ends in ~ and 16 hex digits is reserved for names that collide")
	case IsReserved(path):
		return errors.New("agents/, threads/, .awp/ and .git/ are reserved")
	}
	return nil
}

// Suffixed returns a path with a mark before its extension that follows from some bytes.
func Suffixed(name string, from []byte) string {
	sum, extension := blake3.Sum256(from), path.Ext(name)
	return strings.TrimSuffix(name, extension) + "~" + hex.EncodeToString(sum[:8]) + extension
}

// HasSuffix reports whether a path has such a mark.
func HasSuffix(path string) bool {
	return strings.Contains(path, "~") && collisionSuffix().MatchString(path)
}

// IsReserved reports whether a path is in a folder that awp or git keeps for itself.
func IsReserved(path string) bool {
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, path)
	names := FoldedNames(visible)
	return names[0] == AgentsFolder || names[0] == ViewsFolder || slices.ContainsFunc(names, IsToolFolder)
}

// IsWithin reports whether a path is another, or in that folder, in any letter case.
func IsWithin(path, folder string) bool {
	rest, starts := strings.CutPrefix(FoldCase(path), FoldCase(folder))
	return folder == "." || starts && (rest == "" || rest[0] == '/')
}

// IsMarkdown reports whether a path is that of a Markdown file.
func IsMarkdown(path string) bool { return strings.HasSuffix(strings.ToLower(path), ".md") }
