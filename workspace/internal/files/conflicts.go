package files

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/reinstate"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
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
	// Version names the file's content now.
	Version string `json:"version"`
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

// ConflictsOp lists the open conflicts in shared files and in this agent's own.
var ConflictsOp = replica.Query("conflicts", func(tx *replica.Txn, _ op.None) (result ConflictsResult, err error) {
	if err := tx.Scan(); err != nil {
		return result, err
	} else if result.Conflicts, err = OpenConflicts(tx); err != nil {
		return result, err
	}
	result.Void, err = tx.State.Voids()
	return result, err
}).
	Command("conflicts", "Show text that a conflicting change replaced, and events that break a rule")

// isOthers reports whether a file is one that only another agent may change.
func isOthers(tx *replica.Txn, id projection.FileID) bool {
	member, err := tx.Job.Member()
	return err == nil && id.Owner != journal.Key{} && id.Owner != member.Agent.ID
}

func conflictedFiles(tx *replica.Txn) ([]projection.Entry, error) {
	files, err := tx.State.Conflicted()
	return slices.DeleteFunc(files, func(f projection.Entry) bool { return isOthers(tx, f.ID) }), err
}

// CountConflicts returns how many [OpenConflicts] would, at far less cost.
func CountConflicts(tx *replica.Txn) (count int, err error) {
	files, err := conflictedFiles(tx)
	for _, file := range files {
		count += len(file.Conflicts)
	}
	return count, err
}

// OpenConflicts returns those in shared files and in the acting agent's own.
func OpenConflicts(tx *replica.Txn) (conflicts []Conflict, err error) {
	roster, err := tx.State.Roster()
	if err != nil {
		return nil, err
	}
	files, err := conflictedFiles(tx)
	if err != nil {
		return nil, err
	} else if err := refresh(tx, files); err != nil {
		return nil, err
	}
	for _, file := range files {
		for _, c := range file.Conflicts {
			e, err := tx.Store.Get(c.Event)
			if err != nil {
				return nil, err
			}
			conflict := Conflict{Version: replica.VersionOf(file), ID: c.ID, Path: file.Path, Reason: c.Reason, Event: c.Event, Time: replica.TimeOf(e)}
			if author := roster.Member(e.Author); author != nil {
				conflict.Agent = author.Agent.Name
			}
			for _, p := range c.Passages {
				if c.Reason == projection.CreatedTwice {
					p.Kept = file.Version.Content
				}
				if rival, isWhole := c.Rival(file.ID); isWhole {
					p.Kept = fmt.Appendf(nil, "%d bytes\n", chunk.SizeOf(file.Version.Content))
					p.Lost = fmt.Appendf(nil, "%d bytes, in %s\n", chunk.SizeOf(p.Lost), tx.State.PlainPath(rival))
				}
				conflict.Passages = append(conflict.Passages, Passage{p.Line, string(p.Kept), string(p.Lost)})
			}
			conflicts = append(conflicts, conflict)
		}
	}
	return conflicts, nil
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
	Path string `json:"path,omitempty" flag:"-"`
	Keep Side   `json:"keep" flag:"SIDE" help:"which text to keep: current (the file as it is now), other or both"`
	// Version, if set, is that of the [Conflict] which was seen. It must still be, and that conflict's current sides then
	// count as seen, although they have changed since it arose.
	Version string `json:"version,omitempty" flag:"-"`
}

// ResolveResult is its result.
type ResolveResult struct {
	Path     string   `json:"path"`
	Resolved []string `json:"resolved"`
}

// ResolveConflictOp closes conflicts, on every replica.
var ResolveConflictOp = replica.Write("resolve", resolveConflict).
	Command("resolve ID|PATH --keep current|other|both", "Close a conflict, or all the conflicts in a file, on every replica",
		"MEMORY.md --keep both")

func resolveConflict(tx *replica.Txn, req ResolveRequest) (ResolveResult, error) {
	if !slices.Contains([]Side{Current, Other, Both}, req.Keep) {
		return ResolveResult{}, op.Invalidf("say which text stays: --keep current, --keep other or --keep both")
	}
	if err := tx.Scan(); err != nil {
		return ResolveResult{}, err
	}
	files, err := conflictedFiles(tx)
	if err != nil {
		return ResolveResult{}, err
	}
	for _, file := range files {
		if file.Path != req.Path {
			file.Conflicts = slices.DeleteFunc(file.Conflicts, func(c projection.Conflict) bool {
				return !strings.EqualFold(c.ID, req.ID)
			})
		}
		if len(file.Conflicts) == 0 {
			continue
		} else if req.Version != "" && req.Version != replica.VersionOf(file) {
			return ResolveResult{}, replica.ErrChanged(file.Path)
		}
		seen := file.Conflicts
		if req.Version != "" {
			if seen, err = asOfNow(tx, file); err != nil {
				return ResolveResult{}, err
			}
		}
		return resolveAll(tx, file, seen, req.Keep)
	}
	return ResolveResult{}, op.Failf(op.CodeNotFound, "there is no such open conflict; awp conflicts lists them")
}

// resolveAll closes a file's conflicts. Seen has each as the caller saw it.
func resolveAll(tx *replica.Txn, file projection.Entry, seen []projection.Conflict, keep Side) (ResolveResult, error) {
	result := ResolveResult{Path: file.Path}
	var changes []projection.Change
	content := file.Version.Content
	for i, c := range slices.Backward(file.Conflicts) { // a later one may have replaced an earlier one's text
		var err error
		if _, isWhole := c.Rival(file.ID); isWhole && keep == Both && file.Exists {
			changes = append(changes, copyBeside(tx, file, c))
		} else if keep != Current {
			content, err = reinstate.Content(seen[i], content, keep == Both)
		}
		if err != nil {
			return result, op.Invalidf("conflict %s: %v; edit %s by hand, then resolve it with --keep current",
				c.ID, err, file.Path)
		}
		result.Resolved = append(result.Resolved, c.ID)
		changes = append(changes, reinstate.Closure(tx.State, file.ID, c))
	}
	if !bytes.Equal(content, file.Version.Content) {
		then := file
		then.Version.Content = content
		changes = slices.Insert(changes, 0, reinstate.Version(tx.State, file, then))
	}
	if _, err := tx.State.Permit(tx.Me, changes[0]); file.ID.IsPlain() && err != nil {
		return result, op.Failf(op.CodeForbidden, "%v; use --keep current or --keep other", err)
	}
	if err := changes[0].Check(); err != nil {
		return result, op.Invalidf("%s would then be broken (%v); keep only one side, or edit the file by hand and use --keep current",
			file.Path, err)
	}
	if err := tx.State.Try(tx.Me, changes[0], tx.Now); err != nil { // or the conflicts would close without their text
		return result, replica.Refusal(fmt.Errorf("%s stays as it is: %w", file.Path, err))
	}
	if _, err := tx.Job.AppendChanges(changes...); err != nil {
		return result, err
	}
	tx.WriteFiles(file.Path)
	return result, nil
}

// copyBeside returns the change that makes the other side of a conflict a file of its own.
func copyBeside(tx *replica.Txn, file projection.Entry, c projection.Conflict) projection.Change {
	extension := path.Ext(file.ID.Path)
	content := tx.State.WithoutMasks(file.ID.Owner, c.Passages[0].Lost)
	save := projection.NewFile(strings.TrimSuffix(file.ID.Path, extension)+"-"+c.ID+extension, content)
	save.Scope = file.ID.Scope()
	tx.Notify("The other side of the conflict is now in %s.", tx.State.PlainPath(projection.FileID{Owner: file.ID.Owner, Path: save.Path}))
	return save
}
