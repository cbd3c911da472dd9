package projection

import (
	"maps"
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/schema"
	"github.com/awp/awp/journal"
)

// An Area gives meaning to some of the files. No two have rules for one file, so their order does not matter.
type Area struct {
	Kinds  []Kind
	Places []filing.Place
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
	// Guards, if set, sees what each change of any kind has made of a file, and says why that may not stand.
	Guards func(c Change, before File, after *File, step Step) error
	// Undone, if set, brings what a file derives, such as its ledger, in step with a change that has an [Undo].
	Undone  func(path string, before []byte, f *File, step Step)
	Rollups []Rollup
	// Numbers, if set, returns the version that a file says it is, or 0. See [State.Numbered].
	Numbers func(path string, f *File) int
	// Relink, if set, returns a shared file's content once a file that it refers to, or the file itself, has moved.
	Relink func(path string, content []byte, from, to string) []byte
}

// A Common is a folder whose Markdown files all members read, and that each writes a part of. Its changes state their
// scope, so a private file may have a path in it too.
type Common struct {
	Folder string
	// Keeps reports whether a file there is an agent's to write. An admin may delete or revert any.
	Keeps func(agent journal.Key, path string) bool
}

// commonOf returns the one that a path is within, or nil.
func commonOf(path string) *Common {
	for _, a := range areas {
		if a.Common != nil && a.Common.Folder == filing.CommonOf(path) {
			return a.Common
		}
	}
	return nil
}

// These do not change once the program has started.
var (
	areas   []Area
	kinds   = map[string]Kind{}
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
	areas, indexes = append(areas, a), append(indexes, a.Indexes...)
	if filing.AddPlaces(a.Places...); a.Common != nil {
		filing.AddCommon(a.Common.Folder)
	}
	schema.Add(a.Schemas)
}

// Kinds returns the names of those that are registered, in order.
func Kinds() []string { return slices.Sorted(maps.Keys(kinds)) }

func init() {
	Register(Area{Kinds: []Kind{
		KindOf[Edit](), KindOf[Creation](), KindOf[Removal](), KindOf[Resolution](), KindOf[Draft](), KindOf[Aside](),
		KindOf[Save]().Since(2), CompoundKind[Move, Relink]().Since(2), KindOf[Relink]().Since(2),
		KindOf[Deletion]().Since(2), KindOf[Closure]().Since(2), KindOf[Chunk]().Since(2),
		KindOf[Follow]().Since(2), KindOf[Share]().Since(2),
	}})
}
