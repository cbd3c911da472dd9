package memory

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// TeamFolder has the memory that all members read. Each agent has a folder in it that no other may write, whose name
// ends in the start of its key. So an entry's author is known, even after an edit by hand.
const TeamFolder = "team-memory"

func keyMark(agent journal.Key) string { return "-" + hex.EncodeToString(agent[:8]) }

// TeamPath returns that of an agent's file for a day. The slug is only for those who browse.
func TeamPath(slug string, agent journal.Key, day string) string {
	return TeamFolder + "/" + slug + keyMark(agent) + "/" + day + ".md"
}

// IsTeam reports whether a path is that of a file of the team's memory.
func IsTeam(path string) bool {
	return strings.HasPrefix(strings.ToLower(path), TeamFolder+"/") && filing.IsMarkdown(path)
}

// IsBy reports whether a path in the team's memory is an agent's.
func IsBy(agent journal.Key, path string) bool {
	names := filing.FoldedNames(path)
	return len(names) > 2 && strings.HasSuffix(names[1], keyMark(agent))
}

// IsMemory reports whether a file is an agent's memory, or the team's.
func IsMemory(id projection.FileID) bool {
	if id.Scope() == filing.Shared {
		return IsTeam(id.Path)
	}
	return Holds(id.Path)
}

// TeamLog is a [Log] in the team's memory.
type TeamLog struct {
	Path  string `cbor:"1,keyasint"`
	Entry Log    `cbor:"2,keyasint"`
}

// Kind implements [projection.Change].
func (TeamLog) Kind() string { return "memory.share" }

// Target implements [projection.Change].
func (l TeamLog) Target() string { return l.Path }

// StatedScope implements [projection.Scoped].
func (TeamLog) StatedScope() filing.Scope { return filing.Shared }

// Describe implements [projection.Change].
func (l TeamLog) Describe() string { return fmt.Sprintf("logged %.60q in %s", l.Entry.Content, l.Path) }

// Check implements [projection.Change].
func (l TeamLog) Check() error {
	if !IsTeam(l.Path) || DayOf(l.Path) != l.Entry.Day {
		return errors.New("the entry's file is not the team's for its day")
	}
	return l.Entry.Check()
}

// Apply implements [projection.Change].
func (l TeamLog) Apply(f *projection.File, step projection.Step) {
	if len(f.Content)+2*len(l.Entry.Content) > filing.MaxFileSize {
		f.Refuse(step, filing.ErrFileTooLarge)
		return
	}
	l.Entry.Apply(f, step)
}
