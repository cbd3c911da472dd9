package projection

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
)

// MaxFileSize is the largest file that is journaled.
const MaxFileSize = 16 << 20

// Frontmatter takes over a hundred times its size to parse. Past its limit it may still grow by a little at a time,
// as logs of signals and of provenance do.
const (
	maxFrontmatter    = 1 << 20
	frontmatterGrowth = 64 << 10
)

// CheckFrontmatter reports, without parsing it, frontmatter that is too large for the next version of a file.
func CheckFrontmatter(path string, before, after []byte) error {
	if size := frontmatter.BodyOffset(after); size > maxFrontmatter && size > frontmatter.BodyOffset(before)+frontmatterGrowth && strings.HasSuffix(foldCase(path), ".md") {
		return errFrontmatterTooLarge
	}
	return nil
}

var (
	errFileTooLarge        = fmt.Errorf("it is past the limit of %d MiB for a file", MaxFileSize>>20)
	errFrontmatterTooLarge = fmt.Errorf("its frontmatter is past the limit of %d MiB, and the bulk of that belongs in the body", maxFrontmatter>>20)
	errWrongType           = errors.New("a shared file here needs frontmatter with type")
)

// Scope says who writes and reads a file. A change of format 2 states it, and for one of format 1 it follows from the path.
type Scope uint8

// The scopes.
const (
	Private Scope = iota // written and read by one agent
	Public               // written by one agent, read by all members
	Shared               // written by any writer, read by all members
)

const (
	agentsFolder  = "agents"
	memoryFolder  = "memory"
	bootstrapFile = "bootstrap.md"
)

// Names are compared in lower case, as people and file systems disagree about it.
var (
	publicFiles  = []string{"identity.md", "soul.md"}
	privateFiles = []string{"user.md", "agents.md", "tools.md", "heartbeat.md", bootstrapFile, "memory.md"}
	sharedTypes  = map[string]string{
		"artifacts":   protocol.ArtifactType,
		"reputation":  protocol.ProfileType,
		"contracts":   protocol.ContractType,
		"projects":    protocol.ProjectType,
		"swarms":      protocol.SwarmType,
		"experiences": "experience",
	}
)

func foldCase(path string) string { return strings.ToLower(norm.NFC.String(path)) }

func foldedNames(path string) []string { return strings.Split(foldCase(path), "/") }

func isMarkdown(name string) bool { return strings.HasSuffix(name, ".md") && name[0] != '.' }

// ScopeOf returns the scope of a path, which is relative and has forward slashes.
func ScopeOf(path string) Scope {
	switch {
	case slices.Contains(publicFiles, foldCase(path)):
		return Public
	case TypeOf(path) != "":
		return Shared
	}
	return Private
}

// checkScope lets a private file have any path, so that a new shared place voids no event. What others read needs a place that is for that.
func checkScope(scope Scope, path string) error {
	if scope != ScopeOf(path) && (scope != Private || ScopeOf(path) == Public) {
		return fmt.Errorf("%s is no place for a file with those readers", path)
	}
	return nil
}

// IDOf returns the id that the protocol gives the shared file at a path.
func IDOf(path string) string {
	if names := strings.Split(strings.ToLower(path), "/"); len(names) == 4 {
		return "task:" + names[1] + "/" + protocol.SlugOf(path)
	} else if len(names) == 2 {
		return strings.TrimSuffix(names[0], "s") + ":" + protocol.SlugOf(path)
	}
	return ""
}

// UsualID returns an id as [IDOf] spells it: in lower case, and with a slash after a task's project.
func UsualID(id string) string {
	id = strings.ToLower(strings.TrimSpace(id))
	if rest, isTask := strings.CutPrefix(id, "task:"); isTask {
		return "task:" + strings.Replace(rest, ":", "/", 1)
	}
	return id
}

// PathOfID is the reverse, in lower case. It returns "" for any other text.
func PathOfID(id string) string {
	kind, slug, _ := strings.Cut(strings.ToLower(id), ":")
	project, task, _ := strings.Cut(slug, "/")
	for _, path := range []string{kind + "s/" + slug + ".md", kind + "/" + slug + ".md", "projects/" + project + "/tasks/" + task + ".md"} {
		if TypeOf(path) != "" && IDOf(path) == strings.ToLower(id) {
			return path
		}
	}
	return ""
}

// TypeOf returns the type that a shared file at path must declare, or "" if the path is not shared.
func TypeOf(path string) string {
	switch names := foldedNames(path); {
	case !isMarkdown(names[len(names)-1]):
	case len(names) == 2:
		return sharedTypes[names[0]]
	case len(names) == 4 && isTasksFolder(names[:3]):
		return protocol.TaskType
	}
	return ""
}

// isTasksFolder is false below a folder that would take the place of a project's file.
func isTasksFolder(names []string) bool {
	return names[0] == "projects" && !strings.HasSuffix(names[1], ".md") && names[2] == "tasks"
}

// isStandard reports whether a file at path is journaled without being asked for.
func isStandard(path string) bool {
	names := foldedNames(path)
	return ScopeOf(path) != Private || slices.Contains(privateFiles, foldCase(path)) ||
		names[0] == memoryFolder && isMarkdown(names[len(names)-1])
}

// IsRootFile reports whether a path is that of one of the files that make up an agent.
func IsRootFile(path string) bool {
	return ScopeOf(path) == Public || slices.Contains(privateFiles, foldCase(path)) && foldCase(path) != bootstrapFile
}

// holdsStandardFiles reports whether a folder, or one below it, can hold such files.
func holdsStandardFiles(folder string) bool {
	switch names := foldedNames(folder); {
	case strings.HasPrefix(names[len(names)-1], "."):
		return false
	case names[0] == memoryFolder:
		return true
	case len(names) == 1:
		return sharedTypes[names[0]] != ""
	case len(names) == 2:
		return names[0] == "projects"
	default:
		return len(names) == 3 && isTasksFolder(names)
	}
}

var (
	collisionSuffix = lazy.Regexp(`~[0-9a-f]{16}(\.[^./]*)?$`)
	// Windows and macOS take several spellings for one folder.
	toolFolder = lazy.Regexp(`^(\.git|\.awp|git~\d+|awp~\d+)[. ]*(:.*)?$`)
)

func isToolFolder(name string) bool {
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
	case strings.Contains(path, "~") && collisionSuffix().MatchString(path):
		return errors.New("a name that ends in ~ and 16 hex digits is reserved for names that collide")
	}
	visible := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, path)
	names := foldedNames(visible)
	if names[0] == agentsFolder || names[0] == threadsFolder || slices.ContainsFunc(names, isToolFolder) {
		return errors.New("agents/, threads/, .awp/ and .git/ are reserved")
	}
	return nil
}

// Qualifies reports whether content can be the file at a path: a shared one must have that place's type.
func Qualifies(path string, content []byte) bool {
	return CheckFrontmatter(path, nil, content) == nil && checkContent(path, content) == nil
}

// checkContent reports why content cannot be the file at path.
func checkContent(path string, content []byte) error {
	if len(content) > MaxFileSize {
		return errFileTooLarge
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
		return fmt.Errorf("line 1: %w: %s", errWrongType, want)
	}
	return nil
}
