package tasks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/replica"
)

// goneTasks are those by their ids.
type goneTasks map[string]project.Gone

func listGone(tx *replica.Txn) (goneTasks, error) {
	cards, err := collection.All(tx, project.GoneTasks)
	gone := goneTasks{}
	for _, t := range cards {
		gone[projection.IDOf(t.Path)] = t
	}
	return gone, err
}

// follow returns the ids that some tasks have now. A reference is rewritten when its task moves, unless it was made at
// the same time.
func (g goneTasks) follow(ids []string) []string {
	if len(g) == 0 {
		return ids
	}
	ids = slices.Clone(ids)
	for i := range ids {
		for hops := 0; g[ids[i]].MovedTo != "" && hops <= len(g); hops++ { // a change of letter case leads to the same id
			ids[i] = projection.IDOf(g[ids[i]].MovedTo)
		}
	}
	return ids
}

// relinked returns tasks with their references as those are now.
func (g goneTasks) relinked(tasks []project.Task) []project.Task {
	for i, t := range tasks {
		tasks[i].BlockedBy, tasks[i].Blocks = g.follow(t.BlockedBy), g.follow(t.Blocks)
	}
	return tasks
}

// deletedBlockers returns, by the id of each of some tasks, the paths of the deleted ones that it waits for.
func (g goneTasks) deletedBlockers(tasks []project.Task) map[string][]string {
	blockers := map[string][]string{}
	for _, t := range g {
		for _, id := range g.follow(t.Blocks) {
			if t.MovedTo == "" {
				blockers[id] = append(blockers[id], t.Path)
			}
		}
	}
	for _, t := range tasks {
		for _, id := range g.follow(t.BlockedBy) {
			if other, isGone := g[id]; isGone && other.MovedTo == "" {
				blockers[t.ID()] = append(blockers[t.ID()], other.Path)
			}
		}
	}
	return blockers
}

// WaitsInVain says, for each of some open tasks that waits for a deleted one, what frees it.
func WaitsInVain(tx *replica.Txn, tasks ...project.Task) (warnings []string, err error) {
	gone, err := listGone(tx)
	blockers := gone.deletedBlockers(tasks)
	for _, t := range tasks {
		for _, path := range slices.Compact(slices.Sorted(slices.Values(blockers[t.ID()]))) {
			name := strings.TrimPrefix(projection.IDOf(path), "task:")
			cure := "it can then be cancelled"
			if slices.Contains(t.BlockedBy, "task:"+name) {
				cure = fmt.Sprintf("awp task update %s %s --remove-blocked-by %s ends the wait", t.ProjectSlug, t.Slug, name)
			}
			warnings = append(warnings,
				fmt.Sprintf("the task %s/%s waits for %s, which was deleted; awp restore %s brings that back, and %s",
					t.ProjectSlug, t.Slug, name, path, cure))
		}
	}
	return warnings, err
}
