// Package tasks has the operations on a project's work, from planning a task to holding its lease.
package tasks

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

func tasksOf(projectSlug string) collection.Of[project.Task] {
	pathOf := func(slug string) string { return project.TaskPath(projectSlug, slug) }
	return collection.New("task", "awp task list "+projectSlug, pathOf, project.ReadTask)
}

// checkProject keeps a slug that is only a part of a task's path from leading elsewhere.
func checkProject(slug string) error {
	if slug != "" && project.TaskFiles.Holds(project.TaskPath(slug, "any")) && !strings.HasPrefix(slug, ".") {
		return nil
	}
	return op.Invalid(protocol.CheckSlug("project", slug))
}

// TaskRequest is the request of [Workspace.CreateTask].
type TaskRequest struct {
	ProjectSlug    string   `json:"projectSlug"`
	TaskSlug       string   `json:"taskSlug"`
	Title          string   `json:"title,omitempty" flag:"-t"`
	Description    string   `json:"description,omitempty" jsonschema:"the Markdown body" flag:"TEXT"`
	Assignee       string   `json:"assignee,omitempty" jsonschema:"a DID or a name" flag:"NAME"`
	AssigneeSlug   string   `json:"assigneeSlug,omitempty" help:"the slug of the assignee's reputation profile"`
	Priority       string   `json:"priority,omitempty" jsonschema:"low, medium (default), high or critical" help:"low, medium, high or critical"`
	Deadline       string   `json:"deadline,omitempty" jsonschema:"a date or a time" flag:"DATE"`
	BlockedBy      []string `json:"blockedBy,omitempty" jsonschema:"task slugs, or ids as task:PROJECT/SLUG"`
	OutputArtifact string   `json:"outputArtifact,omitempty" flag:"SLUG" help:"the artifact to deliver"`
	ContractSlug   string   `json:"contractSlug,omitempty" flag:"--contract SLUG" help:"the contract that it belongs to"`
	Tags           []string `json:"tags,omitempty"`
}

// TaskResult is its result, and that of [Workspace.UpdateTask].
type TaskResult struct {
	replica.Receipt
	project.Task
}

func taskResult(_ *replica.Txn, made replica.Applied) (TaskResult, error) {
	return TaskResult{made.Receipt, project.TaskOf(made.File)}, nil
}

// CreateTaskOp adds a pending task to a project. It fails with [CodeExists] if the slug is taken.
var CreateTaskOp = replica.Mutation("task.create", createTask, taskResult).
	Is(op.Core|op.Daily).
	Command("task create PROJECT SLUG", "Add a task to a project",
		`launch positioning --title "Positioning Doc" --priority high --blocked-by research`).
	With(TaskRequest{Priority: "medium"}).
	Choice("priority", protocol.Priority).
	Tool("task_create", "Add a task to a project.")

func createTask(tx *replica.Txn, req TaskRequest) (replica.Changes, error) {
	parent, err := projects.Get(tx, req.ProjectSlug)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(input.Tidy(&req.Priority, protocol.Priority.Parse),
		input.Tidy(&req.Deadline, protocol.NormaliseDate), input.Tidy(&req.Assignee, tx.DIDOf)); err != nil {
		return nil, err
	}
	slug := protocol.SlugOf(parent.ID.Path)
	t := project.Task{
		ProjectSlug: slug, Slug: req.TaskSlug, Title: req.Title, Priority: req.Priority, Assignee: req.Assignee,
		AssigneeSlug: req.AssigneeSlug,
		Deadline:     req.Deadline, BlockedBy: input.Distinct(project.FullIDs(slug, input.Distinct(req.BlockedBy))),
		OutputArtifact: req.OutputArtifact, ContractSlug: req.ContractSlug, Tags: input.Distinct(req.Tags),
	}
	if t.Assignee != "" && t.AssigneeSlug == "" {
		t.AssigneeSlug = slugIn(tx, projects.Parse(parent), t.Assignee)
	}
	creation, fault := project.NewTask(t, req.Description, tx.Now)
	// The slug takes the letter case that the project has.
	creation.Path = strings.TrimSuffix(parent.ID.Path, path.Ext(parent.ID.Path)) + "/tasks/" + t.Slug + ".md"
	parts, err := tasksOf(slug).Create(tx, creation, fault)
	if err != nil {
		return nil, err
	}
	if err := checkGates(tx, slug, t.Assignee, t.AssigneeSlug); err != nil {
		return nil, err
	}
	return parts, checkDependencies(tx, t)
}

// TaskUpdate is the request of [Workspace.UpdateTask]. What is nil stays, and an empty text removes an optional field.
type TaskUpdate struct {
	ProjectSlug     string    `json:"projectSlug"`
	TaskSlug        string    `json:"taskSlug"`
	Status          *string   `json:"status,omitempty" jsonschema:"pending, in-progress, blocked, review, completed or cancelled"`
	Assignee        *string   `json:"assignee,omitempty" jsonschema:"a DID or a name; empty unassigns" flag:"NAME"`
	AssigneeSlug    *string   `json:"assigneeSlug,omitempty" help:"the slug of the assignee's reputation profile"`
	Title           *string   `json:"title,omitempty" flag:"-t"`
	Priority        *string   `json:"priority,omitempty"`
	Deadline        *string   `json:"deadline,omitempty" help:"a date or a time"`
	OutputArtifact  *string   `json:"outputArtifact,omitempty" flag:"SLUG" help:"the artifact to deliver"`
	ContractSlug    *string   `json:"contractSlug,omitempty" flag:"--contract SLUG" help:"the contract that it belongs to"`
	Tags            *[]string `json:"tags,omitempty" jsonschema:"replaces the tags"`
	BlockedBy       *[]string `json:"blockedBy,omitempty" jsonschema:"replaces what it waits for"`
	AddBlockedBy    []string  `json:"addBlockedBy,omitempty" help:"further tasks to wait for"`
	RemoveBlockedBy []string  `json:"removeBlockedBy,omitempty" help:"tasks to wait for no longer"`
	Token           string    `json:"token,omitempty" jsonschema:"your claim's, so that the update is refused once the task is another's"`
}

// UpdateTaskOp changes a task's fields, and no other line of its file.
var UpdateTaskOp = replica.Mutation("task.update", updateTask, taskResult).
	Is(op.Core|op.Daily).
	Command("task update PROJECT SLUG", "Change a task's fields; '' removes an optional one",
		"launch research --status in-progress", "launch positioning --add-blocked-by pricing").
	Choice("status", protocol.TaskStatus).
	Choice("priority", protocol.Priority).
	Tool("task_update", "Change a task's fields.")

func updateTask(tx *replica.Txn, req TaskUpdate) (replica.Changes, error) {
	err := errors.Join(
		checkProject(req.ProjectSlug), input.Tidy(req.Status, protocol.TaskStatus.Parse),
		input.Tidy(req.Priority, protocol.Priority.Parse), input.Tidy(req.Deadline, protocol.NormaliseDate),
		input.Tidy(req.Assignee, tx.DIDOf),
	)
	if err != nil {
		return nil, err
	}
	entry, err := tasksOf(req.ProjectSlug).GetToChange(tx, req.TaskSlug)
	if err != nil {
		return nil, err
	}
	now, t := collection.FieldsOf(entry), project.TaskOf(entry)
	if req.Assignee != nil && req.AssigneeSlug == nil {
		if req.AssigneeSlug, err = slugAfter(tx, t, *req.Assignee); err != nil {
			return nil, err
		}
	}
	unwanted := project.FullIDs(t.ProjectSlug, req.RemoveBlockedBy)
	wanted := project.FullIDs(t.ProjectSlug,
		input.Distinct(slices.Concat(*cmp.Or(req.BlockedBy, &t.BlockedBy), req.AddBlockedBy)))
	wanted = slices.DeleteFunc(input.Distinct(wanted), func(id string) bool { return slices.Contains(unwanted, id) })
	update := project.TaskUpdate{
		Path: entry.ID.Path, Title: now.Change("title", req.Title, collection.AsTyped),
		Status:         now.Change("status", req.Status, protocol.TaskStatus.Read),
		Priority:       now.Change("priority", req.Priority, protocol.Priority.Read),
		Assignee:       now.Change("assignee", req.Assignee, collection.AsTyped),
		AssigneeSlug:   now.Change("assigneeSlug", req.AssigneeSlug, collection.AsTyped),
		Deadline:       now.Change("deadline", req.Deadline, protocol.ReadDate),
		OutputArtifact: now.Change("outputArtifact", req.OutputArtifact, collection.AsTyped),
		ContractSlug:   now.Change("contractSlug", req.ContractSlug, collection.AsTyped),
		BlockedBy:      collection.ListChange(t.BlockedBy, &wanted), Tags: collection.TagChange(t.Tags, req.Tags),
	}
	if update.AssigneeSlug != nil && req.Assignee == nil && t.Assignee != "" && t.AssigneeSlug != "" {
		tx.Warn("the task's assignee is still %s; change that too, with --assignee", t.Assignee)
	}
	if update.Assignee != nil && t.Assignee != "" && t.Status == "in-progress" && req.Status == nil {
		tx.Warn("the task is still in progress; --status pending puts it back in the queue")
	}
	if update.Token, err = fenceUpdate(tx, entry, req.Token, update); err != nil {
		return nil, err
	}
	if t.BlockedBy = update.BlockedBy.Add; cmp.Or(update.Assignee, update.AssigneeSlug) != nil {
		if err := checkGates(tx, t.ProjectSlug, *cmp.Or(req.Assignee, new("")),
			*cmp.Or(req.AssigneeSlug, new(""))); err != nil {
			return nil, err
		}
	}
	others, err := unblock(tx, t, unwanted)
	if err != nil {
		return nil, err
	}
	if err = checkDependencies(tx, t); len(others) > 0 {
		return append(replica.Changes{update}, others...), err
	}
	return collection.UnlessIdle(update, project.TaskUpdate{Path: entry.ID.Path}), err
}

// TasksRequest is the request of [Workspace.Tasks].
type TasksRequest struct {
	ProjectSlug  string `json:"projectSlug,omitempty" jsonschema:"by default every project"`
	Status       string `json:"status,omitempty" help:"only those with this status"`
	AssigneeSlug string `json:"assigneeSlug,omitempty" jsonschema:"a slug, a DID or a name" flag:"--assignee NAME"`
}

// TasksResult is its result.
type TasksResult struct {
	Tasks []project.Task `json:"tasks"`
}

// listTasks returns those in a project's folder.
func listTasks(tx *replica.Txn, projectSlug string) (tasks []project.Task, err error) {
	dir := path.Dir(project.TaskPath(projectSlug, "any"))
	isIts := func(file string) bool { return strings.EqualFold(path.Dir(file), dir) }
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
	return TasksResult{tasks}, err
}).
	Is(op.Core|op.Daily).
	Command("task list [PROJECT]", "List the tasks of a project, or of all", "launch --status pending").
	Choice("status", protocol.TaskStatus).
	Tool("task_list", "List tasks.", "tasks")

// TaskName names a task. It is the request of [Workspace.Task].
type TaskName struct {
	ProjectSlug string `json:"projectSlug"`
	TaskSlug    string `json:"taskSlug"`
}

// TaskView is its result.
type TaskView struct {
	collection.Document
	project.Task
	// WaitsFor is BlockedBy, and the tasks whose Blocks name this one.
	WaitsFor []string `json:"waitsFor"`
	// Lease is the last that was granted, unless it was released. It may have run out.
	Lease *op.Lease `json:"lease,omitempty"`
}

// TaskOp returns a task.
var TaskOp = replica.Query("task.show", func(tx *replica.Txn, req TaskName) (TaskView, error) {
	if err := checkProject(req.ProjectSlug); err != nil {
		return TaskView{}, err
	}
	entry, err := tasksOf(req.ProjectSlug).Get(tx, req.TaskSlug)
	if err != nil {
		return TaskView{}, err
	}
	all, err := collection.All(tx, project.Outlines)
	if err != nil {
		return TaskView{}, err
	}
	if t := project.TaskOf(entry); t.IsOpen() {
		waits, err := WaitsInVain(tx, t)
		if err != nil {
			return TaskView{}, err
		}
		for _, warning := range waits {
			tx.Notify("%s.", protocol.Capitalise(warning))
		}
	}
	return TaskView{
		collection.DocumentOf(entry), project.TaskOf(entry), waitsFor(project.TaskOf(entry), all),
		describeLease(tx.Replica, project.TenureOf(entry.Ledger).Lease),
	}, nil
}).
	Is(op.Core|op.Daily).
	Command("task show PROJECT SLUG", "Print a task", "launch research").
	Tool("task_show", "Read a task, with its body.")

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
	return GraphResult{project.Analyse(gone.relinked(tasks)), len(tasks)}, err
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
