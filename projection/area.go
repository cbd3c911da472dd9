package projection

import (
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/schema"
	"github.com/awp/awp/journal"
)

// An Area gives meaning to some of the files. No two have rules for one file, so their order does not matter.
type Area struct {
	Kinds  []Kind
	Places []Place
	Common *Common
	// Private are the folders, with their last slash, of the private files that only its operations make.
	Private []string
	// Schemas is YAML that has a JSON Schema for each of its types. It may use the parts in package schema.
	Schemas string
	Indexes []Index
	// Drops, if set, reports whether a hand edit takes away something that an operation logged.
	Drops func(path string, base, edited []byte) bool
	// Forbids, if set, says why a hand edit may not stand.
	Forbids func(Revision) error
	Rollups []Rollup
	// References, if set, returns the paths that a shared file refers to. Relink then returns its content once one
	// of those, or the file itself, has moved.
	References func(path string, content []byte) []string
	Relink     func(path string, content []byte, from, to string) []byte
}

// A Place is a folder whose Markdown files are journaled without being asked for.
type Place struct {
	// Folder is in lower case. A * in it stands for the slug of any file of the place above.
	Folder string
	// Type is what the files in it must declare, and Noun starts their ids. They are shared.
	// A place without a Type has private files, at any depth.
	Type, Noun string
	// Usual is set if a new workspace starts with the folder.
	Usual bool
}

// A Common is a folder whose Markdown files all members read, and that each writes a part of. Its changes state their
// scope, so a private file may have a path in it too.
type Common struct {
	Folder string
	// Keeps reports whether a file there is an agent's to write. An admin may delete any.
	Keeps func(agent journal.Key, path string) bool
}

// commonOf returns the one that a path is within, or nil.
func commonOf(path string) *Common {
	top, _, _ := strings.Cut(path, "/")
	for _, a := range areas {
		if a.Common != nil && strings.EqualFold(top, a.Common.Folder) {
			return a.Common
		}
	}
	return nil
}

func isCommon(path string) bool {
	return commonOf(path) != nil && isMarkdown(strings.ToLower(path[strings.LastIndex(path, "/")+1:]))
}

// Top returns the name of its folder at the top of the workspace.
func (p Place) Top() string {
	top, _, _ := strings.Cut(p.Folder, "/")
	return top
}

// Holds reports whether a path is that of one of its shared files.
func (p Place) Holds(path string) bool { return TypeOf(path) == p.Type }

// These do not change once the program has started.
var (
	areas   []Area
	kinds   = map[string]Kind{}
	places  []Place
	indexes []Index
)

// Register adds an area to every fold. Its package calls this from init.
func Register(a Area) {
	for _, kind := range a.Kinds {
		if _, isTaken := kinds[kind.name]; isTaken {
			panic("two areas have the kind " + kind.name)
		}
		kinds[kind.name] = kind
	}
	areas, places, indexes = append(areas, a), append(places, a.Places...), append(indexes, a.Indexes...)
	schema.Add(a.Schemas)
}

func init() {
	Register(Area{Kinds: []Kind{
		KindOf[Edit](), KindOf[Creation](), KindOf[Removal](), KindOf[Resolution](), KindOf[Draft](), KindOf[Aside](),
		KindOf[Save]().Since(2), CompoundKind[Move, Relink]().Since(2), KindOf[Relink]().Since(2),
		KindOf[Deletion]().Since(2), KindOf[Closure]().Since(2), KindOf[Chunk]().Since(2),
		KindOf[Follow]().Since(2), KindOf[Share]().Since(2),
	}})
}

// Places returns those of all areas.
func Places() []Place { return slices.Clone(places) }

// below returns what is left of its folder below some names, if they lead there.
func (p Place) below(names []string) (rest string, leads bool) {
	rest = p.Folder
	for _, name := range names {
		var want string
		want, rest, _ = strings.Cut(rest, "/")
		// No folder takes the place of a file.
		if want == "" || want != name && (want != "*" || strings.HasSuffix(name, ".md")) {
			return "", false
		}
	}
	return rest, true
}

// placeOf returns that of the shared file at a path, or else the zero one.
func placeOf(path string) Place {
	names := FoldedNames(path)
	if last := len(names) - 1; isMarkdown(names[last]) {
		for _, p := range places {
			if rest, leads := p.below(names[:last]); leads && rest == "" {
				return p
			}
		}
	}
	return Place{}
}

// TypeOf returns the type that a shared file at path must declare, or "" if the path is not shared.
func TypeOf(path string) string { return placeOf(path).Type }

// IsNested reports whether a path is that of a shared file in the folder of another.
func IsNested(path string) bool { return strings.Contains(placeOf(path).Folder, "*") }

func isPrivatePlace(top string) bool {
	return slices.ContainsFunc(places, func(p Place) bool { return p.Type == "" && p.Folder == top })
}

// IDOf returns the id that the protocol gives the shared file at a path.
func IDOf(path string) string {
	switch p := placeOf(path); {
	case p.Type == "":
		return ""
	case strings.Contains(p.Folder, "*"):
		return p.Noun + ":" + strings.Split(strings.ToLower(path), "/")[1] + "/" + protocol.SlugOf(path)
	default:
		return p.Noun + ":" + protocol.SlugOf(path)
	}
}

// UsualID returns an id as [IDOf] spells it: in lower case, and with a slash between two slugs.
func UsualID(id string) string {
	id = strings.ToLower(strings.TrimSpace(id))
	for _, p := range places {
		if rest, isIts := strings.CutPrefix(id, p.Noun+":"); isIts && strings.Contains(p.Folder, "*") {
			return p.Noun + ":" + strings.Replace(rest, ":", "/", 1)
		}
	}
	return id
}

// PathOfID is the reverse of [IDOf], in lower case. It returns "" for any other text.
func PathOfID(id string) string {
	id = strings.ToLower(id)
	_, slugs, _ := strings.Cut(id, ":")
	outer, inner, isNested := strings.Cut(slugs, "/")
	if !isNested {
		inner = outer
	}
	for _, p := range places {
		if path := strings.Replace(p.Folder, "*", outer, 1) + "/" + inner + ".md"; id != "" && IDOf(path) == id {
			return path
		}
	}
	return ""
}
