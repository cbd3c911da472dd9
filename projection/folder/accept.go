package folder

import (
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
)

// instructionFiles are what harnesses obey or run, in the folder where they start or in any that they work in.
var instructionFiles = []string{
	"agents.md", "agents.override.md", "agent.md", "claude.md", "claude.local.md", "gemini.md", "qwen.md",
	"opencode.json", "opencode.jsonc",
}

// isGuarded reports whether tools may run or obey the file at a path unasked.
func isGuarded(file string) bool {
	names := filing.FoldedNames(file)
	last := names[len(names)-1]
	return slices.Contains(instructionFiles, strings.TrimRight(last, ". ")) || last != ".gitkeep" && strings.HasPrefix(last, ".") ||
		slices.ContainsFunc(names[:len(names)-1], func(name string) bool { return strings.HasPrefix(name, ".") })
}

func (d *Folder) isAccepted(file string) bool {
	for name := filing.FoldCase(file); ; name = path.Dir(name) {
		if mark, _ := d.table.Get(keyAccepted + name); mark != nil || name == "." { // what cannot be read is not accepted
			return mark != nil
		}
	}
}

// Accept says whether other agents' versions of the guarded files within some paths are written here from now on.
func (d *Folder) Accept(isAccepted bool, paths ...string) error {
	batch := d.store.NewBatch()
	for _, name := range paths {
		err := d.table.Scan(keyAccepted, "", func(key string, _ []byte) error {
			if filing.IsWithin(key[len(keyAccepted):], name) {
				batch.Delete(d.table, key)
			}
			return nil
		})
		if err != nil {
			return err
		} else if isAccepted {
			batch.Set(d.table, keyAccepted+filing.FoldCase(name), nil)
		}
	}
	return batch.Commit(true)
}

// isUnaccepted reports whether what belongs at a path is another agent's doing, and must wait for the user's word.
func (d *Folder) isUnaccepted(at string, id projection.FileID) (bool, error) {
	if id.Path == "" || id.Scope() != filing.Shared || filing.TypeOf(id.Path) != "" || !isGuarded(id.Path) || d.isAccepted(at) {
		return false, nil
	}
	file, err := d.state.File(id)
	if err == nil {
		file, err = d.state.Follow(file)
	}
	for _, a := range file.Authors {
		if !d.state.IsLocal(a.Member) {
			return true, err
		}
	}
	return false, err
}
