package tasks

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// TasksRequest is the request of [Workspace.Tasks].
type TasksRequest struct {
	ProjectSlug  string   `json:"projectSlug,omitempty" jsonschema:"by default every project"`
	Status       string   `json:"status,omitempty" help:"only tasks with this status"`
	AssigneeSlug string   `json:"assigneeSlug,omitempty" jsonschema:"a slug, a DID or a name" flag:"--assignee NAME"`
	Tags         []string `json:"tags,omitempty" help:"only tasks with all of these tags"`
	Parent       string   `json:"parent,omitempty" flag:"TASK" help:"only the children of this task"`
}

// TasksResult is its result.
type TasksResult struct {
	Tasks []project.Task `json:"tasks"`
}

// FoldersOf returns, in lower case, the slugs of the folders that have a project's tasks. A project that has been renamed
// may have some under an earlier name, as one that was made meanwhile, and is found by that name too.
func FoldersOf(tx *replica.Txn, projectSlug string) ([]string, error) {
	slugs := []string{strings.ToLower(projectSlug)}
	now, err := tx.File(project.Path(projectSlug))
	if err == nil {
		now, err = tx.State.Follow(now)
	}
	if err != nil || now.MovedFrom == "" {
		return slugs, err
	}
	paths, err := tx.State.PathsOf(now.ID)
	for _, earlier := range paths {
		file, err := tx.State.File(projection.FileID{Path: earlier})
		if err == nil {
			file, err = tx.State.Follow(file)
		}
		if err != nil {
			return nil, err
		} else if file.ID == now.ID {
			slugs = append(slugs, strings.ToLower(protocol.SlugOf(earlier)))
		}
	}
	return input.Distinct(slugs), err
}

// listTasks returns a project's.
func listTasks(tx *replica.Txn, projectSlug string) (tasks []project.Task, err error) {
	if err := tx.Scan(project.Tasks.Within...); err != nil { // first, as it may find a move
		return nil, err
	}
	folders, err := FoldersOf(tx, projectSlug)
	if err != nil {
		return nil, err
	}
	isIts := func(file string) bool {
		return slices.Contains(folders, strings.ToLower(path.Base(path.Dir(path.Dir(file)))))
	}
	err = collection.Each(tx, project.Tasks, isIts, func(_ string, t project.Task) { tasks = append(tasks, t) })
	return tasks, err
}

// tasksIn returns a project's tasks. That there is no such project is only worth a notice.
func tasksIn(tx *replica.Txn, projectSlug string) ([]project.Task, error) {
	if err := checkProject(projectSlug); err != nil {
		return nil, err
	}
	tasks, err := listTasks(tx, projectSlug)
	if _, absent := projects.Get(tx, projectSlug); len(tasks) == 0 && absent != nil {
		tx.Notify("No tasks: %v", absent)
	}
	return tasks, err
}

// TasksOp lists the tasks of a project, or of all.
var TasksOp = replica.Query("task.list", func(tx *replica.Txn, req TasksRequest) (TasksResult, error) {
	var tasks []project.Task
	var err error
	if req.ProjectSlug == "" {
		tasks, err = collection.All(tx, project.Tasks)
	} else {
		tasks, err = tasksIn(tx, req.ProjectSlug)
	}
	if err != nil {
		return TasksResult{}, err
	}
	tasks, err = input.Having(tasks, protocol.TaskStatus, req.Status, func(t project.Task) string { return t.Status })
	if req.AssigneeSlug != "" {
		isTheirs := assignedTo(tx, req.AssigneeSlug)
		tasks = slices.DeleteFunc(tasks, func(t project.Task) bool { return !isTheirs(t) })
	}
	return TasksResult{slices.DeleteFunc(tasks, func(t project.Task) bool {
		return !hasTags(t, req.Tags) || req.Parent != "" && t.Parent != project.Resolve(t.ProjectSlug, req.Parent)
	})}, err
}).
	Is(op.Core|op.Daily).
	Command("task list [PROJECT]", "List the tasks of a project, or of all", "launch --status pending").
	Choice("status", protocol.TaskStatus).
	Tool("task_list", "List tasks.", "tasks")

// TaskView is the result of [Workspace.Task].
type TaskView struct {
	collection.Document
	project.Task
	// WaitsFor is BlockedBy, and the tasks whose Blocks name this one.
	WaitsFor []string `json:"waitsFor"`
	// Lease is the last that was granted, unless it was released. It may have run out.
	Lease *op.Lease `json:"lease,omitempty"`
	// NotReady says why the queue does not offer it, and what frees it. It is empty for one that is ready or closed.
	NotReady []string `json:"notReady,omitempty"`
	Summary  string   `json:"summary,omitempty"`
	// Children are the tasks that have it as their parent.
	Children ChildTasks `json:"children,omitzero"`
	Handover
}

// ChildTasks is the progress of a task's children.
type ChildTasks struct {
	Total int `json:"total"`
	// Closed counts those that are completed or cancelled, and Open has the ids of the rest.
	Closed int      `json:"closed"`
	Open   []string `json:"open"`
}

// TaskOp returns a task.
var TaskOp = replica.Query("task.show", showTask).
	Is(op.Core|op.Daily).
	Command("task show PROJECT SLUG", "Print a task", "launch research").
	Tool("task_show", "Read a task, with its body.")

func showTask(tx *replica.Txn, name TaskName) (view TaskView, err error) {
	entry, err := name.get(tx)
	if err != nil {
		return view, err
	} else if err := tx.Scan(project.Ties.Within...); err != nil {
		return view, err
	}
	all, err := tiesOf(tx)
	if err != nil {
		return view, err
	}
	t := project.TaskOf(entry)
	view = TaskView{
		Document: collection.DocumentOf(entry), Task: t, WaitsFor: all.waitsFor(t),
		Lease: describeLease(tx.Replica, project.TenureOf(entry.Ledger).Lease), Summary: project.SummaryIn(entry.Version.Content),
	}
	for _, child := range all.children[t.ID()] {
		if view.Children.Total++; all.byID[child].IsOpen {
			view.Children.Open = append(view.Children.Open, child)
		} else {
			view.Children.Closed++
		}
	}
	if view.Handover, err = handoverOf(tx, entry); err != nil || !t.IsOpen() {
		return view, err
	}
	q, err := queueOf(tx)
	if err == nil {
		view.NotReady, err = q.explain(tx, t.ID())
	}
	return view, err
}

// GraphRequest is the request of [Workspace.TaskGraph].
type GraphRequest struct {
	ProjectSlug string `json:"projectSlug"`
}

// GraphResult is its result.
type GraphResult struct {
	project.Graph
	TaskCount int `json:"taskCount"`
}

var graphStep = replica.Query("task.graph", func(tx *replica.Txn, req GraphRequest) (GraphResult, error) {
	tasks, err := tasksIn(tx, req.ProjectSlug)
	if err != nil {
		return GraphResult{}, err
	}
	gone, err := listGone(tx)
	if err != nil {
		return GraphResult{}, err
	}
	folders, err := FoldersOf(tx, req.ProjectSlug)
	if err != nil {
		return GraphResult{}, err
	}
	others, err := collection.All(tx, project.Tasks)
	others = slices.DeleteFunc(others, func(t project.Task) bool { return slices.Contains(folders, strings.ToLower(t.ProjectSlug)) })
	for _, some := range [][]project.Task{tasks, others} {
		for i, t := range some {
			some[i] = gone.relinked(t)
		}
	}
	return GraphResult{project.AnalyseWithin(tasks, others), len(tasks)}, err
})

// TaskGraphOp analyses what a project's tasks wait for.
var TaskGraphOp = op.Declare("task.graph", op.Reads,
	func(ctx context.Context, w *op.Handle, req GraphRequest) (GraphResult, error) {
		result, err := graphStep.Call(ctx, w, req)
		if !result.IsValid {
			result.Sorted = nil // which the socket's encoding does not keep
		}
		return result, err
	}).
	Command("task graph PROJECT", "Show the order, cycles and critical path of a project's tasks", "launch --check").
	Tool("task_graph", "Analyse a project's dependencies: order, cycles, critical path and what is blocked.")
