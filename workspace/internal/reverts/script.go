package reverts

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/reference"
	"github.com/awp/awp/projection/reinstate"
	"github.com/awp/awp/projection/revert"
	"github.com/awp/awp/workspace/audit"
	"github.com/awp/awp/workspace/internal/replica"
)

// A script is the changes that make some plans come true. The edits come first, then the moves, which those may have made
// room for, and last the files that others had been moved over.
type script struct {
	tx             *replica.Txn
	edits, returns []projection.Change
	moves          []projection.Move
	// isTaken has the paths that the script has filled or emptied so far.
	isTaken map[projection.FileID]bool
	used    map[journal.Hash]bool
	result  RevertResult
}

func (s *script) write(plans []revert.Plan) {
	s.isTaken = map[projection.FileID]bool{}
	var moving, displaced []revert.Plan
	for _, p := range plans {
		if p.IsDisplaced {
			displaced = append(displaced, p)
		} else if s.edit(p) && p.Then.Exists && p.Then.ID != p.Now.ID {
			moving = append(moving, p)
		}
	}
	for count := -1; count != len(moving); { // as one may make room for another
		count, moving = len(moving), slices.DeleteFunc(moving, s.move)
	}
	for _, p := range moving {
		s.leave(p, fmt.Errorf("the file cannot move back, as another file is now at %s", s.tx.State.PlainPath(p.Then.ID)))
	}
	for _, p := range displaced {
		s.bringBack(p)
	}
}

func (s *script) leave(p revert.Plan, reason error) {
	detail := strings.TrimPrefix(reason.Error(), p.Now.ID.Path+": ")
	if s.tx.Me.Role < authority.Admin {
		detail += "; an admin may be able to revert it"
	}
	s.result.Left = append(s.result.Left, Leftover{What: LeftFile, Detail: p.Now.Path + ": " + detail})
}

// allows reports whether a change may be made, and records that.
func (s *script) allows(p revert.Plan, c projection.Change) bool {
	if refusal := s.tx.State.Try(s.tx.Me, c, s.tx.Now); refusal != nil {
		s.leave(p, refusal)
		return false
	}
	for _, event := range p.Undo.Events {
		s.used[event] = true
	}
	return true
}

// edit gives a file its content at the path that it has, and reports whether it will have that.
func (s *script) edit(p revert.Plan) bool {
	now, then := p.Now, p.Then
	then.ID = now.ID
	file := RevertedFile{FileDiff: audit.DiffOf(now, then), Conflicts: len(p.Undo.Listed)}
	var change projection.Change
	switch isSame := bytes.Equal(now.Version.Content, then.Version.Content) && now.IsExecutable == then.IsExecutable; {
	case !now.Exists && !then.Exists, now.Exists && then.Exists && isSame && len(p.Undo.Listed)+len(p.Undo.Closes) == 0:
		return true
	case !then.Exists && filing.IsRootFile(now.ID.Path):
		return false
	case !then.Exists:
		deletion := projection.Deletion{Removal: now.Removal(), Scope: now.ID.Scope(), Undo: &p.Undo}
		if p.IsBuiltOn { // to remove what one has not seen lists all of it
			deletion.Removal.Seen, file.Conflicts = projection.Digest{}, 1
		}
		change = deletion
	default:
		save := reinstate.Save(s.tx.State, now, then)
		save.Undo = &p.Undo
		change = save
	}
	if !s.allows(p, change) {
		return false
	}
	s.edits, s.result.Files, s.isTaken[now.ID] = append(s.edits, change), append(s.result.Files, file), then.Exists
	return true
}

func (s *script) isFree(id projection.FileID) bool {
	if isTaken, isKnown := s.isTaken[id]; isKnown {
		return !isTaken
	}
	there, err := s.tx.State.File(id)
	return err == nil && !there.Exists
}

// move reports whether it has dealt with a plan.
func (s *script) move(p revert.Plan) bool {
	if !s.isFree(p.Then.ID) {
		return false
	}
	m := projection.NewMove(p.Now, p.Then.ID.Path)
	m.Undo = &projection.Undo{Events: p.Moves}
	if p.Undo.Events = p.Moves; !s.allows(p, m) {
		return true
	}
	s.moves, s.isTaken[p.Now.ID], s.isTaken[p.Then.ID] = append(s.moves, m), false, true
	at := slices.IndexFunc(s.result.Files, func(f RevertedFile) bool { return f.Path == p.Now.Path })
	if at < 0 {
		at, s.result.Files = len(s.result.Files), append(s.result.Files, RevertedFile{FileDiff: audit.FileDiff{Path: p.Now.Path, How: "moved"}})
	}
	s.result.Files[at].MovesTo = s.tx.State.PlainPath(p.Then.ID)
	return true
}

func (s *script) bringBack(p revert.Plan) {
	then := p.Then
	if !then.Exists {
		return
	} else if then.Path = s.tx.State.PlainPath(then.ID); !s.isFree(then.ID) {
		s.leave(p, fmt.Errorf("an earlier file of that name cannot be restored, as another file is now at %s", then.Path))
		return
	}
	asItWas := then
	asItWas.ID = p.Now.ID
	then.Version.Content = s.tx.State.Renamed(asItWas, then)
	save := reinstate.Save(s.tx.State, projection.Entry{ID: then.ID}, then)
	if _, err := s.tx.State.Permit(s.tx.Me, save); err != nil {
		s.leave(p, err)
		return
	}
	save.Undo = &p.Undo
	for _, event := range p.Undo.Events {
		s.used[event] = true
	}
	s.returns, s.isTaken[then.ID] = append(s.returns, save), true
	s.result.Files = append(s.result.Files, RevertedFile{FileDiff: audit.DiffOf(projection.Entry{}, then), Conflicts: len(p.Undo.Listed)})
}

// journal stores the script in one step, so that a crash leaves all of it or none.
func (s *script) journal() ([]*journal.Event, error) {
	_, err := s.tx.Job.Member()
	moves, linkErr := reference.WithRelinks(s.tx.State, s.moves)
	if err = cmp.Or(err, linkErr); err != nil {
		return nil, err
	}
	var drafts []journal.Draft
	for _, parts := range slices.Concat(slices.Collect(slices.Chunk(s.edits, 1)), moves, slices.Collect(slices.Chunk(s.returns, 1))) {
		drafts = append(drafts, s.tx.Actor.Author.Event(parts[0], parts[1:]...))
	}
	events, err := s.tx.Append(drafts...)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, f := range s.result.Files {
		paths = append(paths, f.Path, f.MovesTo)
	}
	s.tx.WriteFiles(paths...)
	return events, nil
}
