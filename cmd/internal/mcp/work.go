package mcp

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace"
)

// workTools are about projects and tasks.
func workTools() []tool {
	return []tool{
		worded("project_create", func(_ workspace.ProjectRequest, r workspace.ProjectResult) string {
			return receipt(r.Receipt, "Created %s (status: %s)", r.Path, r.Status)
		}),
		worded("project_update", func(req workspace.ProjectUpdate, r workspace.ProjectResult) string {
			return receipt(r.Receipt, "Updated project %q: %s", r.Slug, changed(req, r))
		}),
		worded("project_member", func(_ workspace.ProjectMemberRequest, r workspace.ProjectResult) string {
			return receipt(r.Receipt, "Updated %s (members: %d)", r.Path, len(r.Members))
		}),
		worded("task_create", func(_ workspace.TaskRequest, r workspace.TaskResult) string {
			return receipt(r.Receipt, "Created task %q in project %q (status: %s)", r.Slug, r.ProjectSlug, r.Status)
		}),
		worded("task_update", func(req workspace.TaskUpdate, r workspace.TaskResult) string {
			if len(req.AddBlockedBy)+len(req.RemoveBlockedBy) > 0 {
				req.BlockedBy = &r.BlockedBy
			}
			if len(req.AddTags)+len(req.RemoveTags) > 0 {
				req.Tags = &r.Tags
			}
			return receipt(r.Receipt, "Updated task %q: %s", r.Slug, changed(req, r))
		}),
		adapted("task_graph", taskGraph, nil),
	}
}

// changed lists the fields that a request gave, with the values that they have in its result.
func changed[Request, Result any](req Request, result Result) string {
	given, _ := encode(req) // both have been through the operation as they are
	now, _ := encode(result)
	var fields []string
	gjson.ParseBytes(given).ForEach(func(key, value gjson.Result) bool {
		if name := key.String(); !slices.Contains([]string{
			"slug", "projectSlug", "taskSlug", "addBlockedBy", "removeBlockedBy", "addTags", "removeTags", "token",
		}, name) {
			if name != "summary" && name != "addCriteria" { // which no result has
				value = gjson.GetBytes(now, name)
			}
			fields = append(fields, fmt.Sprintf("%s → %.200s", name, cmp.Or(value.String(), "none")))
		}
		return true
	})
	return cmp.Or(strings.Join(fields, ", "), "no changes")
}

// graph names the tasks by slug.
type graph struct {
	ProjectSlug  string              `json:"projectSlug"`
	TaskCount    int                 `json:"taskCount"`
	IsValid      bool                `json:"isValid"`
	Sorted       []graphNode         `json:"sorted,omitzero"`
	Cycles       [][]string          `json:"cycles"`
	CriticalPath []graphNode         `json:"criticalPath"`
	Blocked      map[string][]string `json:"blocked"`
	Warnings     []string            `json:"warnings,omitempty"`
	Error        string              `json:"error,omitempty"`
}

type graphNode struct {
	ID   string `json:"id"`
	Slug string `json:"slug"`
}

func mapped[From, To any](items []From, to func(From) To) []To {
	result := make([]To, len(items))
	for i, item := range items {
		result[i] = to(item)
	}
	return result
}

func taskGraph(ctx context.Context, w *ws, req workspace.GraphRequest) (graph, error) {
	r, err := w.TaskGraph(ctx, req)
	name := func(id string) string { return project.NameIn(req.ProjectSlug, id) }
	node := func(id string) graphNode { return graphNode{id, path.Base(id)} }
	g := graph{
		ProjectSlug: req.ProjectSlug, TaskCount: r.TaskCount, IsValid: r.IsValid, CriticalPath: mapped(r.CriticalPath, node),
		Cycles:  mapped(r.Cycles, func(ids []string) []string { return mapped(ids, name) }),
		Blocked: map[string][]string{}, Warnings: r.Warnings,
	}
	if r.IsValid {
		g.Sorted = mapped(r.Sorted, node)
	}
	for id, awaited := range r.Blocked {
		g.Blocked[path.Base(id)] = mapped(awaited, path.Base)
	}
	if r.TaskCount == 0 {
		g.Error = fmt.Sprintf("The project %q has no tasks", req.ProjectSlug)
	}
	return g, err
}
