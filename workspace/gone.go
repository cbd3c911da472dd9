package workspace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
)

// goneTasks are those by their ids.
type goneTasks map[string]project.Gone

func (d *desk) goneTasks() (goneTasks, error) {
	cards, err := list(d, project.GoneTasks)
	gone := goneTasks{}
	for _, t := range cards {
		gone[projection.IDOf(t.Path)] = t
	}
	return gone, err
}

// follow returns the ids that some tasks have now. A reference is rewritten when its task moves, unless it was made at the same time.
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

// waitsInVain says, for each of some open tasks that waits for a deleted one, what frees it.
func (d *desk) waitsInVain(tasks ...project.Task) (warnings []string, err error) {
	gone, err := d.goneTasks()
	blockers := gone.deletedBlockers(tasks)
	for _, t := range tasks {
		for _, path := range slices.Compact(slices.Sorted(slices.Values(blockers[t.ID()]))) {
			name := strings.TrimPrefix(projection.IDOf(path), "task:")
			cure := "it can then be cancelled"
			if slices.Contains(t.BlockedBy, "task:"+name) {
				cure = fmt.Sprintf("awp task update %s %s --remove-blocked-by %s ends the wait", t.ProjectSlug, t.Slug, name)
			}
			warnings = append(warnings, fmt.Sprintf("the task %s/%s waits for %s, which was deleted; awp restore %s brings that back, and %s",
				t.ProjectSlug, t.Slug, name, path, cure))
		}
	}
	return warnings, err
}

// followMove returns the file that has moved away from a path, and says so, or else what is there.
func (d *desk) followMove(entry projection.Entry) (projection.Entry, error) {
	if entry.MovedTo == "" {
		return entry, nil
	}
	now, err := d.state.Follow(entry)
	if err != nil {
		return entry, err
	}
	if now, err = d.look(now.ID.Path); err != nil || !now.Exists {
		return entry, err
	}
	d.notify("%s has moved to %s.", entry.Path, now.Path)
	return now, nil
}
