package e2e

import (
	"strings"
	"testing"

	"github.com/awp/awp/workspace"
)

func TestARenamedProjectHasAllItsTasksUnderEitherName(t *testing.T) {
	t.Parallel()
	a := initialised(t)
	a.awp("project", "create", "old")
	a.awp("task", "create", "old", "first")
	b := a.admit("B")
	b.awp("down")
	b.awp("task", "create", "old", "meanwhile")
	a.awp("mv", "projects/old.md", "projects/new.md")
	agree(a, b)
	for _, name := range []string{"old", "new"} {
		equal(t, "the counts of tasks in "+name, []int{
			len(ask[workspace.ReadyResult](a, "task", "ready", name).Tasks), len(ask[workspace.TasksResult](a, "task", "list", name).Tasks),
			len(ask[workspace.ProjectView](a, "project", "show", name).Tasks), len(ask[workspace.GraphResult](a, "task", "graph", name).Sorted),
			strings.Count(a.awp("task", "export", name), "\n"),
		}, []int{2, 2, 2, 2, 2})
	}
	equal(t, "the count in the list of projects", ask[workspace.ProjectsResult](a, "project", "list").Projects[0].TaskCount, 2)
	a.awp("task", "update", "new", "meanwhile", "--priority", "high")
	equal(t, "the task by the new name", ask[workspace.TaskView](a, "task", "show", "new/meanwhile").Priority, "high")
	equal(t, "the tasks that a worker does", ask[workspace.WorkResult](a, "work", "old", "--drain", "--json", "--", "true").Completed, 2)

	a.awp("project", "create", "old")
	equal(t, "the tasks once the name is in use again", len(ask[workspace.TasksResult](a, "task", "list", "new").Tasks), 1)
}
