package workspace

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
)

func tasksOf(projectSlug string) shelf[project.Task] {
	return shelf[project.Task]{
		"task", "awp task list " + projectSlug, func(slug string) string { return project.TaskPath(projectSlug, slug) }, project.ReadTask,
	}
}

// checkProject keeps a slug that is only a part of a task's path from leading elsewhere.
func checkProject(slug string) error {
	if slug != "" && project.TaskFiles.Holds(project.TaskPath(slug, "any")) && !strings.HasPrefix(slug, ".") {
		return nil
	}
	return invalid(protocol.CheckSlug("project", slug))
}

// TaskRequest is the request of [Workspace.CreateTask].
type TaskRequest struct {
	ProjectSlug    string   `json:"projectSlug"`
	TaskSlug       string   `json:"taskSlug"`
	Title          string   `json:"title,omitempty"`
	Description    string   `json:"description,omitempty" jsonschema:"the Markdown body"`
	Assignee       string   `json:"assignee,omitempty" jsonschema:"a DID or a name"`
	AssigneeSlug   string   `json:"assigneeSlug,omitempty"`
	Priority       string   `json:"priority,omitempty" jsonschema:"low, medium (default), high or critical"`
	Deadline       string   `json:"deadline,omitempty" jsonschema:"a date or a time"`
	BlockedBy      []string `json:"blockedBy,omitempty" jsonschema:"task slugs, or ids as task:PROJECT/SLUG"`
	OutputArtifact string   `json:"outputArtifact,omitempty"`
	ContractSlug   string   `json:"contractSlug,omitempty"`
	Tags           []string `json:"tags,omitempty"`
}

// TaskResult is its result, and that of [Workspace.UpdateTask].
type TaskResult struct {
	Receipt
	project.Task
}

func taskResult(_ *desk, made done) (TaskResult, error) {
	return TaskResult{made.Receipt, project.TaskOf(made.file)}, nil
}

var createTaskOperation = mutation("task.create", (*desk).createTask, taskResult)

// CreateTask adds a pending task to a project. It fails with [CodeExists] if the slug is taken.
func (w *Workspace) CreateTask(ctx context.Context, req TaskRequest) (TaskResult, error) {
	return createTaskOperation.call(ctx, w, req)
}

func (d *desk) createTask(req TaskRequest) (changes, error) {
	parent, err := projects.get(d, req.ProjectSlug)
	if err = cmp.Or(tidy(&req.Priority, protocol.Priority.Parse), tidy(&req.Deadline, protocol.NormaliseDate), tidy(&req.Assignee, d.didOf), err); err != nil {
		return nil, err
	}
	slug := protocol.SlugOf(parent.ID.Path)
	t := project.Task{
		ProjectSlug: slug, Slug: req.TaskSlug, Title: req.Title, Priority: req.Priority, Assignee: req.Assignee, AssigneeSlug: req.AssigneeSlug,
		Deadline: req.Deadline, BlockedBy: distinct(project.FullIDs(slug, distinct(req.BlockedBy))),
		OutputArtifact: req.OutputArtifact, ContractSlug: req.ContractSlug, Tags: distinct(req.Tags),
	}
	if t.Assignee != "" && t.AssigneeSlug == "" {
		t.AssigneeSlug = d.slugIn(projects.of(parent), t.Assignee)
	}
	creation, fault := project.NewTask(t, req.Description, d.now)
	creation.Path = strings.TrimSuffix(parent.ID.Path, path.Ext(parent.ID.Path)) + "/tasks/" + t.Slug + ".md" // in the letter case that the project has
	parts, err := tasksOf(slug).create(d, creation, fault)
	if err != nil {
		return nil, err
	}
	return parts, cmp.Or(d.checkGates(slug, t.Assignee, t.AssigneeSlug), d.checkDependencies(t))
}

// TaskUpdate is the request of [Workspace.UpdateTask]. What is nil stays, and an empty text removes an optional field.
type TaskUpdate struct {
	ProjectSlug     string    `json:"projectSlug"`
	TaskSlug        string    `json:"taskSlug"`
	Status          *string   `json:"status,omitempty" jsonschema:"pending, in-progress, blocked, review, completed or cancelled"`
	Assignee        *string   `json:"assignee,omitempty" jsonschema:"a DID or a name; empty unassigns"`
	AssigneeSlug    *string   `json:"assigneeSlug,omitempty"`
	Title           *string   `json:"title,omitempty"`
	Priority        *string   `json:"priority,omitempty"`
	Deadline        *string   `json:"deadline,omitempty"`
	OutputArtifact  *string   `json:"outputArtifact,omitempty"`
	ContractSlug    *string   `json:"contractSlug,omitempty"`
	Tags            *[]string `json:"tags,omitempty" jsonschema:"replaces the tags"`
	BlockedBy       *[]string `json:"blockedBy,omitempty" jsonschema:"replaces what it waits for"`
	AddBlockedBy    []string  `json:"addBlockedBy,omitempty"`
	RemoveBlockedBy []string  `json:"removeBlockedBy,omitempty"`
	Token           string    `json:"token,omitempty" jsonschema:"your claim's, so that the update is refused once the task is another's"`
}

var updateTaskOperation = mutation("task.update", (*desk).updateTask, taskResult)

// UpdateTask changes a task's fields, and no other line of its file.
func (w *Workspace) UpdateTask(ctx context.Context, req TaskUpdate) (TaskResult, error) {
	return updateTaskOperation.call(ctx, w, req)
}

func (d *desk) updateTask(req TaskUpdate) (changes, error) {
	err := cmp.Or(
		checkProject(req.ProjectSlug), tidy(req.Status, protocol.TaskStatus.Parse),
		tidy(req.Priority, protocol.Priority.Parse), tidy(req.Deadline, protocol.NormaliseDate), tidy(req.Assignee, d.didOf),
	)
	if err != nil {
		return nil, err
	}
	entry, err := tasksOf(req.ProjectSlug).take(d, req.TaskSlug)
	if err != nil {
		return nil, err
	}
	now, t := stored(entry), project.TaskOf(entry)
	if req.Assignee != nil && req.AssigneeSlug == nil {
		if req.AssigneeSlug, err = d.slugAfter(t, *req.Assignee); err != nil {
			return nil, err
		}
	}
	unwanted := project.FullIDs(t.ProjectSlug, req.RemoveBlockedBy)
	wanted := project.FullIDs(t.ProjectSlug, distinct(slices.Concat(*cmp.Or(req.BlockedBy, &t.BlockedBy), req.AddBlockedBy)))
	wanted = slices.DeleteFunc(distinct(wanted), func(id string) bool { return slices.Contains(unwanted, id) })
	update := project.TaskUpdate{
		Path: entry.ID.Path, Title: now.change("title", req.Title, asTyped),
		Status: now.change("status", req.Status, protocol.TaskStatus.Read), Priority: now.change("priority", req.Priority, protocol.Priority.Read),
		Assignee: now.change("assignee", req.Assignee, asTyped), AssigneeSlug: now.change("assigneeSlug", req.AssigneeSlug, asTyped),
		Deadline: now.change("deadline", req.Deadline, protocol.ReadDate), OutputArtifact: now.change("outputArtifact", req.OutputArtifact, asTyped),
		ContractSlug: now.change("contractSlug", req.ContractSlug, asTyped),
		BlockedBy:    listChange(t.BlockedBy, &wanted), Tags: tagChange(t.Tags, req.Tags),
	}
	if update.AssigneeSlug != nil && req.Assignee == nil && t.Assignee != "" && t.AssigneeSlug != "" {
		d.warn("the task's assignee is still %s; change that too, with --assignee", t.Assignee)
	}
	if update.Assignee != nil && t.Assignee != "" && t.Status == "in-progress" && req.Status == nil {
		d.warn("the task is still in progress; --status pending puts it back in the queue")
	}
	if update.Token, err = d.fence(entry, req.Token, update); err != nil {
		return nil, err
	}
	if t.BlockedBy = update.BlockedBy.Add; cmp.Or(update.Assignee, update.AssigneeSlug) != nil {
		err = d.checkGates(t.ProjectSlug, *cmp.Or(req.Assignee, new("")), *cmp.Or(req.AssigneeSlug, new("")))
	}
	others, unblockErr := d.unblock(t, unwanted)
	if err = cmp.Or(err, unblockErr, d.checkDependencies(t)); len(others) > 0 {
		return append(changes{update}, others...), err
	}
	return unlessIdle(update, project.TaskUpdate{Path: entry.ID.Path}), err
}

// TasksRequest is the request of [Workspace.Tasks].
type TasksRequest struct {
	ProjectSlug  string `json:"projectSlug" jsonschema:"empty for every project"`
	Status       string `json:"status,omitempty"`
	AssigneeSlug string `json:"assigneeSlug,omitempty" jsonschema:"a slug, a DID or a name"`
}

// TasksResult is its result.
type TasksResult struct {
	Tasks []project.Task `json:"tasks"`
}

// listTasks returns those in a project's folder.
func (d *desk) listTasks(projectSlug string) (tasks []project.Task, err error) {
	dir := path.Dir(project.TaskPath(projectSlug, "any"))
	isIts := func(file string) bool { return strings.EqualFold(path.Dir(file), dir) }
	err = listEach(d, project.Tasks, isIts, func(_ string, t project.Task) { tasks = append(tasks, t) })
	return tasks, err
}

// tasksIn returns a project's tasks. That there is no such project is only worth a notice.
func (d *desk) tasksIn(projectSlug string) ([]project.Task, error) {
	if err := checkProject(projectSlug); err != nil {
		return nil, err
	}
	tasks, err := d.listTasks(projectSlug)
	if _, absent := projects.get(d, projectSlug); len(tasks) == 0 && absent != nil {
		d.notify("No tasks: %v", absent)
	}
	return tasks, err
}

var tasksOperation = query("task.list", func(d *desk, req TasksRequest) (TasksResult, error) {
	var tasks []project.Task
	var err error
	if req.ProjectSlug == "" {
		tasks, err = list(d, project.Tasks)
	} else {
		tasks, err = d.tasksIn(req.ProjectSlug)
	}
	tasks, fault := having(tasks, protocol.TaskStatus, req.Status, func(t project.Task) string { return t.Status })
	if req.AssigneeSlug != "" {
		isTheirs := d.assignedTo(req.AssigneeSlug)
		tasks = slices.DeleteFunc(tasks, func(t project.Task) bool { return !isTheirs(t) })
	}
	return TasksResult{tasks}, cmp.Or(err, fault)
})

// Tasks lists the tasks of a project, or of all.
func (w *Workspace) Tasks(ctx context.Context, req TasksRequest) (TasksResult, error) {
	return tasksOperation.call(ctx, w, req)
}

// TaskName names a task. It is the request of [Workspace.Task].
type TaskName struct {
	ProjectSlug string `json:"projectSlug"`
	TaskSlug    string `json:"taskSlug"`
}

// TaskView is its result.
type TaskView struct {
	Document
	project.Task
	// WaitsFor is BlockedBy, and the tasks whose Blocks name this one.
	WaitsFor []string `json:"waitsFor"`
	// Lease is the last that was granted, unless it was released. It may have run out.
	Lease *Lease `json:"lease,omitempty"`
}

var taskOperation = query("task.show", func(d *desk, req TaskName) (TaskView, error) {
	if err := checkProject(req.ProjectSlug); err != nil {
		return TaskView{}, err
	}
	entry, err := tasksOf(req.ProjectSlug).get(d, req.TaskSlug)
	all, listErr := list(d, project.Outlines)
	if t := project.TaskOf(entry); err == nil && t.IsOpen() {
		var waits []string
		waits, err = d.waitsInVain(t)
		for _, warning := range waits {
			d.notify("%s.", protocol.Capitalise(warning))
		}
	}
	return TaskView{documentOf(entry), project.TaskOf(entry), waitsFor(project.TaskOf(entry), all), d.describe(project.TenureOf(entry.Ledger).Lease)}, cmp.Or(err, listErr)
})

// Task returns a task.
func (w *Workspace) Task(ctx context.Context, req TaskName) (TaskView, error) {
	return taskOperation.call(ctx, w, req)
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

var graphOperation = query("task.graph", func(d *desk, req GraphRequest) (GraphResult, error) {
	tasks, err := d.tasksIn(req.ProjectSlug)
	gone, goneErr := d.goneTasks()
	return GraphResult{project.Analyse(gone.relinked(tasks)), len(tasks)}, cmp.Or(err, goneErr)
})

// TaskGraph analyses what a project's tasks wait for.
func (w *Workspace) TaskGraph(ctx context.Context, req GraphRequest) (GraphResult, error) {
	result, err := graphOperation.call(ctx, w, req)
	if !result.IsValid {
		result.Sorted = nil // which the socket's encoding does not keep
	}
	return result, err
}
