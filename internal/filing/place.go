package filing

import (
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
)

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

// Top returns the name of its folder at the top of the workspace.
func (p Place) Top() string {
	top, _, _ := strings.Cut(p.Folder, "/")
	return top
}

// Holds reports whether a path is that of one of its shared files.
func (p Place) Holds(path string) bool { return TypeOf(path) == p.Type }

// These do not change once the program has started.
var (
	places  []Place
	commons []string
)

// AddPlaces adds an area's.
func AddPlaces(more ...Place) { places = append(places, more...) }

// AddCommon adds a folder whose Markdown files all members read.
func AddCommon(folder string) { commons = append(commons, folder) }

// CommonOf returns the common folder that a path is within, or "".
func CommonOf(path string) string {
	top, _, _ := strings.Cut(path, "/")
	for _, folder := range commons {
		if strings.EqualFold(top, folder) {
			return folder
		}
	}
	return ""
}

// IsCommon reports whether a path is that of a Markdown file in one.
func IsCommon(path string) bool {
	return CommonOf(path) != "" && isMarkdown(strings.ToLower(path[strings.LastIndex(path, "/")+1:]))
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

// IsPrivatePlace reports whether a folded name at the top is that of a place of private files.
func IsPrivatePlace(top string) bool {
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
