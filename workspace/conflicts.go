package workspace

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
)

// Conflict is text that lost its place in a file.
type Conflict struct {
	ID     string            `json:"id"`
	Path   string            `json:"path"`
	Reason projection.Reason `json:"reason"`
	// Event is the change that won, Agent the name of its author, and Time when it was made.
	Event    journal.Hash `json:"event"`
	Agent    string       `json:"agent"`
	Time     time.Time    `json:"time"`
	Passages []Passage    `json:"passages"`
}

// Passage is one place where a conflict's sides differ.
type Passage struct {
	Line    int    `json:"line"`
	Current string `json:"current"`
	Other   string `json:"other"`
}

// ConflictsResult is the result of [Workspace.Conflicts].
type ConflictsResult struct {
	Conflicts []Conflict `json:"conflicts"`
	// Void are the events that break a rule, and so have no effect.
	Void []projection.Void `json:"void"`
}

var conflictsOperation = define("conflicts", needsReplica, func(j *job, _ none) (ConflictsResult, error) {
	return read(j.replica, func(folder.Report) (result ConflictsResult, err error) {
		if result.Conflicts, err = j.openConflicts(); err == nil {
			result.Void, err = j.state.Voids()
		}
		return result, err
	})
})

// Conflicts lists the open conflicts in shared files and in this agent's own.
func (w *Workspace) Conflicts(ctx context.Context) (ConflictsResult, error) {
	return conflictsOperation.call(ctx, w, none{})
}

// isOthers reports whether a file is one that only another agent may change.
func (j *job) isOthers(id projection.FileID) bool {
	member, err := j.member()
	return err == nil && id.Owner != journal.Key{} && id.Owner != member.Agent.ID
}

func (j *job) conflictedFiles() ([]projection.Entry, error) {
	files, err := j.state.Conflicted()
	return slices.DeleteFunc(files, func(f projection.Entry) bool { return j.isOthers(f.ID) }), err
}

func (j *job) openConflicts() (conflicts []Conflict, err error) {
	roster, err := j.state.Roster()
	if err != nil {
		return nil, err
	}
	files, err := j.conflictedFiles()
	for _, file := range files {
		for _, c := range file.Conflicts {
			e, err := j.store.Get(c.Event)
			if err != nil {
				return nil, err
			}
			conflict := Conflict{ID: c.ID, Path: file.Path, Reason: c.Reason, Event: c.Event, Time: timeOf(e)}
			if author := roster.Member(e.Author); author != nil {
				conflict.Agent = author.Agent.Name
			}
			for _, p := range c.Passages {
				if c.Reason == projection.CreatedTwice {
					p.Kept = file.Version.Content
				}
				conflict.Passages = append(conflict.Passages, Passage{p.Line, string(p.Kept), string(p.Lost)})
			}
			conflicts = append(conflicts, conflict)
		}
	}
	return conflicts, err
}

// Side says which text a resolution keeps.
type Side string

// The sides.
const (
	Current Side = "current" // the file as it is
	Other   Side = "other"   // the text that lost
	Both    Side = "both"
)

// ResolveRequest is the request of [Workspace.ResolveConflict]. It names a conflict by ID, or all of a file's by Path.
type ResolveRequest struct {
	ID   string `json:"id,omitempty"`
	Path string `json:"path,omitempty"`
	Keep Side   `json:"keep"`
}

// ResolveResult is its result.
type ResolveResult struct {
	Path     string   `json:"path"`
	Resolved []string `json:"resolved"`
}

var resolveOperation = define("resolve", needsReplica, (*job).resolve)

// ResolveConflict closes conflicts, on every replica.
func (w *Workspace) ResolveConflict(ctx context.Context, req ResolveRequest) (ResolveResult, error) {
	return resolveOperation.call(ctx, w, req)
}

func (j *job) resolve(req ResolveRequest) (ResolveResult, error) {
	if !slices.Contains([]Side{Current, Other, Both}, req.Keep) {
		return ResolveResult{}, failf(CodeInvalid, "say which text stays: --keep current, --keep other or --keep both")
	}
	return read(j.replica, func(folder.Report) (ResolveResult, error) {
		files, err := j.conflictedFiles()
		if err != nil {
			return ResolveResult{}, err
		}
		for _, file := range files {
			if file.Path != req.Path {
				file.Conflicts = slices.DeleteFunc(file.Conflicts, func(c projection.Conflict) bool { return !strings.EqualFold(c.ID, req.ID) })
			}
			if len(file.Conflicts) > 0 {
				return j.resolveAll(file, req.Keep)
			}
		}
		return ResolveResult{}, failf(CodeNotFound, "there is no such open conflict; awp conflicts lists them")
	})
}

func (j *job) resolveAll(file projection.Entry, keep Side) (ResolveResult, error) {
	result := ResolveResult{Path: file.Path}
	var changes []projection.Change
	content := file.Version.Content
	for _, c := range slices.Backward(file.Conflicts) { // a later one may have replaced an earlier one's text
		var err error
		if keep != Current {
			content, err = c.Reinstate(content, keep == Both)
		}
		if err != nil {
			return result, failf(CodeInvalid, "conflict %s: %v; edit %s by hand, then resolve it with --keep current", c.ID, err, file.Path)
		}
		result.Resolved = append(result.Resolved, c.ID)
		changes = append(changes, projection.Resolution{Path: file.ID.Path, Conflict: c.ID, Event: c.Event})
	}
	if keep != Current {
		first, _ := changes[0].(projection.Resolution)
		first.Edit = new(projection.NewEdit(file.ID.Path, file.Version, content))
		changes[0] = first
	}
	if err := changes[0].Check(); err != nil {
		return result, failf(CodeInvalid, "%s would then be broken (%v); keep one side, or edit it by hand and keep current", file.Path, err)
	}
	if _, err := j.append(changes...); err != nil {
		return result, err
	}
	findings, err := j.directory.Write()
	j.warnUnwritten(findings, err, file.Path)
	return result, nil
}
