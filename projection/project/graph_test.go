package project_test

import (
	"path"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/awp/awp/internal/sampletest"
	"github.com/awp/awp/projection/project"
)

func TestGraphVectors(t *testing.T) {
	cases := sampletest.JSON[struct {
		Cases []struct {
			Name  string
			Tasks []struct {
				project.Task
				ID string
			}
			Expected project.Graph
		}
	}](t, "original/graph-vectors.json").Cases
	if len(cases) == 0 {
		t.Fatal("there are no vectors")
	}
	for _, c := range cases {
		var tasks []project.Task
		for _, task := range c.Tasks {
			task.ProjectSlug, task.Slug = "p", path.Base(task.ID)
			tasks = append(tasks, task.Task)
		}
		switch c.Name { // those that the vectors mark as wrong
		case "blocks-only":
			order := []string{"task:p/b", "task:p/a"}
			c.Expected.Sorted, c.Expected.CriticalPath, c.Expected.Blocked = order, order, map[string][]string{"task:p/a": {"task:p/b"}}
		case "dangling-and-duplicate":
			c.Expected.Warnings = []string{
				"task:p/b waits for task:p/ghost, which is not a task of this project", "task:p/b waits for task:other/x, which is not a task of this project",
			}
		}
		// The vectors have no open path.
		if diff := cmp.Diff(c.Expected, project.Analyse(tasks), cmpopts.IgnoreFields(project.Graph{}, "OpenPath")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.Name, diff)
		}
	}
}
