// Package tasks has the operations on a project's work, from planning a task to holding its lease.
package tasks

import (
	"cmp"
	"path"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// TaskRequest is the request of [Workspace.CreateTask].
type TaskRequest struct {
	ProjectSlug    string   `json:"projectSlug,omitempty"`
	TaskSlug       string   `json:"taskSlug"`
	Title          string   `json:"title,omitempty" flag:"-t"`
	Description    string   `json:"description,omitempty" jsonschema:"the Markdown body" flag:"TEXT"`
	Assignee       string   `json:"assignee,omitempty" jsonschema:"a DID or a name" flag:"NAME"`
	AssigneeSlug   string   `json:"assigneeSlug,omitempty" help:"the slug of the assignee's reputation profile"`
	Priority       string   `json:"priority,omitempty" jsonschema:"low, medium (default), high or critical" help:"low, medium, high or critical"`
	Deadline       string   `json:"deadline,omitempty" jsonschema:"a date or a time" flag:"DATE"`
	BlockedBy      []string `json:"blockedBy,omitempty" jsonschema:"task slugs, or ids as task:PROJECT/SLUG"`
	OutputArtifact string   `json:"outputArtifact,omitempty" flag:"SLUG" help:"the artifact to deliver"`
	ContractSlug   string   `json:"contractSlug,omitempty" flag:"--contract SLUG" help:"the contract that this task belongs to"`
	Tags           []string `json:"tags,omitempty"`
	Parent         string   `json:"parent,omitempty" flag:"TASK" help:"the parent task, which waits for this task"`
	DiscoveredFrom string   `json:"discoveredFrom,omitempty" flag:"TASK" help:"the task during which this task was found"`
	Criteria       []string `json:"criteria,omitempty" jsonschema:"acceptance criteria" flag:"--criterion repeated TEXT" help:"an acceptance criterion; repeat it for more"`
	DeferUntil     string   `json:"deferUntil,omitempty" jsonschema:"a time, or a wait such as 2h" flag:"--defer TIME" help:"do not offer the task before this time, or for a duration such as 2h or 3d"`
	MaxAttempts    *int     `json:"maxAttempts,omitempty" help:"how many failures block the task (default 3)"`
	Check          string   `json:"check,omitempty" jsonschema:"a shell command that must pass before the task is completed" flag:"COMMAND"`
	Confirm        bool     `json:"confirm,omitempty" jsonschema:"a second agent must run the check too"`
	// IsTyped says that this replica's user gave Check, so that the acting agent may run it without [Workspace.AcceptCheck].
	IsTyped bool `json:"-" cbor:"isTyped" flag:"-"`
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
	With(TaskRequest{Priority: "medium", IsTyped: true}).
	Choice("priority", protocol.Priority).
	Tool("task_create", "Add a task to a project.")

func createTask(tx *replica.Txn, req TaskRequest) (replica.Changes, error) {
	name, err := TaskName{req.ProjectSlug, req.TaskSlug}.split()
	if err != nil {
		return nil, err
	}
	parent, err := projects.Get(tx, name.ProjectSlug)
	if err != nil {
		return nil, err
	}
	slug := protocol.SlugOf(parent.ID.Path)
	if err := cmp.Or(input.Tidy(&req.Priority, protocol.Priority.Parse), input.Tidy(&req.Deadline, protocol.NormaliseDate),
		input.Tidy(&req.Assignee, tx.DIDOf), tidyDeferral(tx, &req.DeferUntil), checkAttempts(req.MaxAttempts),
		tidyRelative(tx, slug, &req.Parent), tidyRelative(tx, slug, &req.DiscoveredFrom)); err != nil {
		return nil, err
	}
	t := project.Task{
		ProjectSlug: slug, Slug: name.TaskSlug, Title: req.Title, Priority: req.Priority, Assignee: req.Assignee,
		AssigneeSlug: req.AssigneeSlug, Deadline: req.Deadline,
		BlockedBy:      input.Distinct(project.ResolveAll(slug, req.BlockedBy)),
		OutputArtifact: req.OutputArtifact, ContractSlug: req.ContractSlug, Tags: input.Distinct(req.Tags),
		Parent: req.Parent, DiscoveredFrom: req.DiscoveredFrom, DeferUntil: req.DeferUntil,
		MaxAttempts: *cmp.Or(req.MaxAttempts, new(0)),
	}
	if t.Assignee != "" && t.AssigneeSlug == "" {
		t.AssigneeSlug = slugIn(tx, projects.Parse(parent), t.Assignee)
	}
	creation, fault := project.NewTask(project.Draft{
		Task: t, Description: req.Description, Criteria: project.Unticked(input.Distinct(req.Criteria)),
	}, tx.Now)
	creation.Path = PathBelow(parent.ID.Path, t.Slug)
	parts, err := tasksOf(slug).Create(tx, creation, fault)
	if err != nil {
		return nil, err
	} else if parts[0], err = withCheck(tx, creation, req); err != nil {
		return nil, err
	}
	if err := checkGates(tx, slug, t.Assignee, t.AssigneeSlug); err != nil {
		return nil, err
	}
	return parts, checkDependencies(tx, t, t.BlockedBy, t.Parent != "")
}

// PathBelow returns that of a task, in the letter case that its project's file has.
func PathBelow(projectPath, slug string) string {
	return strings.TrimSuffix(projectPath, path.Ext(projectPath)) + "/tasks/" + slug + ".md"
}

func tidyDeferral(tx *replica.Txn, until *string) error {
	return input.Tidy(until, func(text string) (string, error) {
		if strings.TrimSpace(text) == "" {
			return "", nil
		}
		t, err := protocol.ParseLater(text, tx.Now)
		return protocol.Stamp(t), err
	})
}

func checkAttempts(most *int) error {
	if most != nil && *most < 1 {
		return op.Invalidf("the number of attempts must be from 1 to 1000")
	}
	return nil
}

// tidyRelative makes a full id of the name of a task, which must exist, if there is one.
func tidyRelative(tx *replica.Txn, projectSlug string, name *string) error {
	if name == nil {
		return nil
	} else if *name = project.Resolve(projectSlug, *name); *name == "" {
		return nil
	}
	return MustExist(tx, *name)
}
