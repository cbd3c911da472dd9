package tasks

import (
	"slices"
	"strings"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/listing"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// checkDependencies judges the blockers that a task has just got, and its parent if that is new. A blocker may be made
// later, and a cycle among one project's blockers may be a step in reordering them: those get a warning.
func checkDependencies(tx *replica.Txn, t project.Task, added []string, hasNewParent bool) error {
	if slices.Contains(added, t.ID()) {
		return op.Invalidf("a task cannot wait for itself")
	} else if len(added) == 0 && !hasNewParent {
		return nil
	}
	all, err := tiesOf(tx)
	if err != nil {
		return err
	}
	reached, seen := []project.Task{t}, map[string]bool{t.ID(): true}
	for i := 0; i < len(reached); i++ {
		for _, id := range all.before(reached[i]) {
			if seen[id] {
				continue
			}
			entry, err := taskByID(tx, id)
			if seen[id] = true; err != nil {
				return err
			} else if entry.Exists {
				reached = append(reached, project.TaskOf(entry))
			} else if slices.Contains(added, id) {
				tx.Warn("the task waits for %s, which does not exist yet, and is not offered until that task is done", id)
			}
		}
	}
	loops := project.LoopsAmong(reached)
	isNew := func(id string) bool { return loops.Group(id) != 0 && loops.Group(id) == loops.Group(t.ID()) }
	if !slices.ContainsFunc(added, isNew) && (!hasNewParent || !isNew(t.Parent)) {
		return nil
	}
	cycle := loops.Through(t.ID())
	if slices.ContainsFunc(reached, func(other project.Task) bool {
		return isNew(other.ID()) && (other.ProjectSlug != t.ProjectSlug || isNew(other.Parent))
	}) {
		return op.Invalidf("this change would make a cycle, as %s; first remove one of those dependencies", cycleText(cycle))
	}
	tx.Warn("the task now waits for itself, through other tasks; run awp task graph %s to see the cycle", t.ProjectSlug)
	return nil
}

func cycleText(ids []string) string {
	const most = 8
	var names []string
	for _, id := range ids {
		names = append(names, project.NameOf(id))
	}
	if len(names) > most {
		names = append(names[:most-2], "…", names[0])
	}
	return names[0] + " waits for " + strings.Join(names[1:], ", which waits for ")
}

// blockersAfter returns the change that gives a task these blockers. The fold knows only the plain spellings, so any
// other is taken out, and put back plainly if it is still wanted.
func blockersAfter(entry projection.Entry, wanted []string) (projection.ListChange, error) {
	t := project.TaskOf(entry)
	change := collection.ListChange(t.BlockedBy, &wanted)
	plain := project.FullIDs(t.ProjectSlug, collection.FieldsOf(entry).Texts("blockedBy"))
	if len(change.Remove) == 0 || slices.Equal(plain, t.BlockedBy) {
		return change, nil
	}
	if written := project.BlockersIn(t.ProjectSlug, collection.FieldsOf(entry).At("blockedBy")); len(plain) == 0 ||
		slices.ContainsFunc(change.Remove, func(id string) bool { return !slices.Contains(written, id) }) {
		return change, op.Invalidf("the blockers in %s are not a plain list under blockedBy; edit that file", entry.Path)
	}
	return collection.ListChange(plain, &wanted), nil
}

// unblock returns the changes that take a task out of what some others say they block.
func unblock(tx *replica.Txn, t project.Task, others []string) (parts replica.Changes, err error) {
	for _, id := range input.Distinct(others) {
		entry, err := taskByID(tx, id)
		if err != nil {
			return nil, err
		} else if !entry.Exists {
			continue
		}
		other, change := project.TaskOf(entry), project.TaskUpdate{Path: entry.ID.Path}
		for _, text := range collection.FieldsOf(entry).Texts("blocks") {
			if project.Resolve(other.ProjectSlug, text) == t.ID() {
				change.Blocks.Remove = append(change.Blocks.Remove, project.FullIDs(other.ProjectSlug, []string{text})...)
			}
		}
		if len(change.Blocks.Remove) > 0 {
			parts = append(parts, change)
		}
	}
	return parts, nil
}

// hasWaitedOut reports whether a task that was set to blocked has waited for other tasks, which are all closed
// now. One that was set to blocked after that waits for something else.
func hasWaitedOut(tx *replica.Txn, t project.Task, path, closing string) (bool, error) {
	all, err := tiesOf(tx)
	if err != nil {
		return false, err
	}
	var awaited []projection.FileID
	for _, id := range all.before(t) {
		entry, err := journaled(tx, id)
		if err != nil || id != closing && !isClosed(entry) {
			return false, err
		}
		awaited = append(awaited, entry.ID)
	}
	if len(awaited) == 0 || closing != "" {
		return len(awaited) > 0, nil
	}
	var since projection.Entry
	wasEverFree := false
	err = tx.State.History(projection.FileID{Path: path}, func(version projection.Entry) {
		if project.TaskOf(version).Status != blocked {
			since, wasEverFree = projection.Entry{}, true
		} else if !since.Exists {
			since = version
		}
	})
	if err != nil || !wasEverFree || !since.Exists {
		return since.Exists, err
	}
	event, err := tx.Store.Get(since.Version.Event)
	for i := 0; i < len(awaited) && err == nil; i++ {
		var then projection.Entry
		if then, err = tx.State.FileAsOf(awaited[i], event); err == nil && !isClosed(then) {
			return true, nil
		}
	}
	return false, err
}

// isClosed reports whether a file is a finished task's, or was when it was deleted.
func isClosed(entry projection.Entry) bool {
	if !entry.Exists {
		entry.Version.Content = entry.Removed
	}
	return !project.TaskOf(entry).IsOpen()
}

// freedBy returns the changes that make pending the blocked tasks which wait only for one that is being closed.
// The queue would offer them anyway, but their files should say so.
func freedBy(tx *replica.Txn, closing project.Task) (parts replica.Changes, err error) {
	const most = 32 // of an event's parts
	var candidates []project.Task
	err = project.BlockedTasks.Each(tx.State, listing.AnyPath, func(_ string, t *project.Task) {
		if slices.Contains(t.BlockedBy, closing.ID()) || slices.Contains(closing.Blocks, t.ID()) || closing.Parent == t.ID() {
			candidates = append(candidates, *t)
		}
	})
	for i := 0; i < len(candidates) && len(parts) < most && err == nil; i++ {
		t := candidates[i]
		entry, obstacle := tx.FileToChange(project.PathOf(t.ID()))
		if t = project.TaskOf(entry); obstacle != nil || t.Status != blocked || t.BlockedReason != "" || t.ID() == closing.ID() {
			continue
		}
		var isFree bool
		if isFree, err = hasWaitedOut(tx, t, entry.ID.Path, closing.ID()); isFree {
			status := collection.FieldsOf(entry).Change("status", new(pending), collection.AsTyped)
			parts = append(parts, project.TaskUpdate{Path: entry.ID.Path, Status: status})
		}
	}
	return parts, err
}
