package tasks

import (
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// taskByID returns the file of the task with a full id, which need not exist.
func taskByID(tx *replica.Txn, id string) (projection.Entry, error) {
	projectSlug, slug, _ := strings.Cut(strings.TrimPrefix(id, "task:"), "/")
	if protocol.CheckSlug("", projectSlug) != nil || protocol.CheckSlug("", slug) != nil {
		return projection.Entry{}, nil
	}
	entry, err := tx.File(project.TaskPath(projectSlug, slug))
	if err != nil {
		return entry, err
	}
	return tx.FollowMove(entry)
}

// MustExist refuses the full id of a task that does not.
func MustExist(tx *replica.Txn, id string) error {
	entry, err := taskByID(tx, id)
	if err == nil && !entry.Exists {
		return op.Failf(op.CodeNotFound, "there is no task %.120s; give PROJECT/SLUG, from awp task list",
			strings.TrimPrefix(id, "task:"))
	}
	return err
}

// checkDependencies follows what a task is to wait for, and warns if that is missing or leads back to it.
func checkDependencies(tx *replica.Txn, t project.Task) error {
	if slices.Contains(t.BlockedBy, t.ID()) {
		return op.Invalidf("a task cannot wait for itself")
	}
	seen := map[string]bool{}
	for queue := slices.Clone(t.BlockedBy); len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if id == t.ID() || slices.Contains(t.Blocks, id) {
			tx.Warn("the task now waits for itself, by way of others; awp task graph %s shows the cycle", t.ProjectSlug)
			return nil
		} else if seen[id] {
			continue
		}
		entry, err := taskByID(tx, id)
		if seen[id] = true; err != nil {
			return err
		} else if !entry.Exists && slices.Contains(t.BlockedBy, id) {
			tx.Warn("the task waits for %s, which does not exist yet", id)
		}
		queue = append(queue, project.TaskOf(entry).BlockedBy...)
	}
	return nil
}

// unblock returns the changes that take a task out of what some others say they block.
func unblock(tx *replica.Txn, t project.Task, others []string) (parts replica.Changes, err error) {
	for _, id := range input.Distinct(others) {
		entry, err := taskByID(tx, id)
		if err != nil {
			return nil, err
		} else if slices.Contains(project.TaskOf(entry).Blocks, t.ID()) {
			parts = append(parts,
				project.TaskUpdate{Path: entry.ID.Path, Blocks: projection.ListChange{Remove: []string{t.ID()}}})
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
	return input.Distinct(ids)
}
