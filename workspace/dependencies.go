package workspace

import (
	"cmp"
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
)

// taskByID returns the file of the task with a full id, which need not exist.
func (d *desk) taskByID(id string) (projection.Entry, error) {
	projectSlug, slug, _ := strings.Cut(strings.TrimPrefix(id, "task:"), "/")
	if cmp.Or(protocol.CheckSlug("", projectSlug), protocol.CheckSlug("", slug)) != nil {
		return projection.Entry{}, nil
	}
	entry, err := d.look(project.TaskPath(projectSlug, slug))
	if err != nil {
		return entry, err
	}
	return d.followMove(entry)
}

func (d *desk) mustHaveTask(id string) error {
	entry, err := d.taskByID(id)
	if err == nil && !entry.Exists {
		return failf(CodeNotFound, "there is no task %.120s; give PROJECT/SLUG, from awp task list", strings.TrimPrefix(id, "task:"))
	}
	return err
}

// checkDependencies follows what a task is to wait for, and warns if that is missing or leads back to it.
func (d *desk) checkDependencies(t project.Task) error {
	if slices.Contains(t.BlockedBy, t.ID()) {
		return failf(CodeInvalid, "a task cannot wait for itself")
	}
	seen := map[string]bool{}
	for queue := slices.Clone(t.BlockedBy); len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if id == t.ID() || slices.Contains(t.Blocks, id) {
			d.warn("the task now waits for itself, by way of others; awp task graph %s shows the cycle", t.ProjectSlug)
			return nil
		} else if seen[id] {
			continue
		}
		entry, err := d.taskByID(id)
		if seen[id] = true; err != nil {
			return err
		} else if !entry.Exists && slices.Contains(t.BlockedBy, id) {
			d.warn("the task waits for %s, which does not exist yet", id)
		}
		queue = append(queue, project.TaskOf(entry).BlockedBy...)
	}
	return nil
}

// unblock returns the changes that take a task out of what some others say they block.
func (d *desk) unblock(t project.Task, others []string) (parts changes, err error) {
	for _, id := range distinct(others) {
		entry, err := d.taskByID(id)
		if err != nil {
			return nil, err
		} else if slices.Contains(project.TaskOf(entry).Blocks, t.ID()) {
			parts = append(parts, project.TaskUpdate{Path: entry.ID.Path, Blocks: projection.ListChange{Remove: []string{t.ID()}}})
		}
	}
	return parts, nil
}

// waitsFor returns all that a task waits for: what it names, and the tasks that name it.
func waitsFor(t project.Task, all []project.Outline) []string {
	ids, own := slices.Clone(t.BlockedBy), t.ID()
	for _, other := range all {
		if slices.Contains(other.Blocks, own) {
			ids = append(ids, project.Task{ProjectSlug: other.Project, Slug: other.Slug}.ID())
		}
	}
	return distinct(ids)
}
