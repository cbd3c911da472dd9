package tasks

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// TaskUpdate is the request of [Workspace.UpdateTask]. What is nil stays, and an empty text removes an optional field.
type TaskUpdate struct {
	ProjectSlug     string    `json:"projectSlug,omitempty"`
	TaskSlug        string    `json:"taskSlug"`
	Status          *string   `json:"status,omitempty" jsonschema:"pending, in-progress, blocked, review, completed or cancelled"`
	Assignee        *string   `json:"assignee,omitempty" jsonschema:"a DID or a name; empty unassigns" flag:"NAME"`
	AssigneeSlug    *string   `json:"assigneeSlug,omitempty" help:"the slug of the assignee's reputation profile"`
	Title           *string   `json:"title,omitempty" flag:"-t"`
	Priority        *string   `json:"priority,omitempty"`
	Deadline        *string   `json:"deadline,omitempty" help:"a date or a time"`
	OutputArtifact  *string   `json:"outputArtifact,omitempty" flag:"SLUG" help:"the artifact to deliver"`
	ContractSlug    *string   `json:"contractSlug,omitempty" flag:"--contract SLUG" help:"the contract that this task belongs to"`
	Tags            *[]string `json:"tags,omitempty" jsonschema:"replaces the tags"`
	BlockedBy       *[]string `json:"blockedBy,omitempty" jsonschema:"replaces what it waits for"`
	AddBlockedBy    []string  `json:"addBlockedBy,omitempty" help:"more tasks to wait for"`
	RemoveBlockedBy []string  `json:"removeBlockedBy,omitempty" help:"tasks to stop waiting for"`
	Token           string    `json:"token,omitempty" jsonschema:"from your claim; the update then fails if another agent has the task"`
	Summary         *string   `json:"summary,omitempty" jsonschema:"the outcome, for tasks that wait for this one" flag:"TEXT"`
	BlockedReason   *string   `json:"blockedReason,omitempty" jsonschema:"why it is blocked" flag:"--reason TEXT" help:"why the task is blocked; it then stays blocked until you run awp task retry"`
	AddTags         []string  `json:"addTags,omitempty" flag:"--add-tag" help:"tags to add"`
	RemoveTags      []string  `json:"removeTags,omitempty" flag:"--remove-tag" help:"tags to remove"`
	Parent          *string   `json:"parent,omitempty" flag:"TASK" help:"the parent task, which waits for this task"`
	DiscoveredFrom  *string   `json:"discoveredFrom,omitempty" flag:"TASK" help:"the task during which this task was found"`
	AddCriteria     []string  `json:"addCriteria,omitempty" flag:"--criterion repeated TEXT" help:"an acceptance criterion to add; repeat it for more"`
	DeferUntil      *string   `json:"deferUntil,omitempty" jsonschema:"a time, or a wait such as 2h" flag:"--defer TIME" help:"do not offer the task before this time, or for a duration such as 2h or 3d"`
	MaxAttempts     *int      `json:"maxAttempts,omitempty" help:"how many failures block the task"`
	Check           *string   `json:"check,omitempty" jsonschema:"a shell command that must pass before the task is completed" flag:"COMMAND"`
	Confirm         *bool     `json:"confirm,omitempty" jsonschema:"a second agent must run the check too"`
	// IsTyped is as in a [TaskRequest].
	IsTyped bool `json:"-" cbor:"isTyped" flag:"-"`
}

// UpdateTaskOp changes a task's fields, and no other line of its file. One that is given to another agent or to none
// while it is in progress goes back in the queue.
var UpdateTaskOp = replica.Mutation("task.update", updateTask, afterUpdate).
	Is(op.Core|op.Daily).
	Command("task update PROJECT SLUG", "Change a task's fields; give '' to remove an optional field",
		"launch research --status in-progress", "launch positioning --add-blocked-by pricing").
	With(TaskUpdate{IsTyped: true}).
	Choice("status", protocol.TaskStatus).
	Choice("priority", protocol.Priority).
	Tool("task_update", "Change a task's fields.")

func updateTask(tx *replica.Txn, req TaskUpdate) (replica.Changes, error) {
	changes, err := updateFields(tx, &req)
	if err != nil || req.Check == nil && req.Confirm == nil {
		return changes, err
	}
	entry, err := tx.State.File(tx.IDOf(changes[0].Target()))
	if err != nil {
		return nil, err
	}
	save, err := req.checkChange(tx, entry)
	if _, isIdle := changes[0].(replica.Unchanged); err != nil || save == nil {
		return changes, err
	} else if isIdle {
		return replica.Changes{save}, nil
	}
	return changes, commitBeside(tx, save)
}

func updateFields(tx *replica.Txn, req *TaskUpdate) (replica.Changes, error) {
	err := errors.Join(
		input.Tidy(req.Status, protocol.TaskStatus.Parse), input.Tidy(req.Priority, protocol.Priority.Parse),
		input.Tidy(req.Deadline, protocol.NormaliseDate), input.Tidy(req.Assignee, tx.DIDOf),
		tidyDeferral(tx, req.DeferUntil), checkAttempts(req.MaxAttempts),
	)
	if err != nil {
		return nil, err
	}
	entry, err := TaskName{req.ProjectSlug, req.TaskSlug}.getToChange(tx)
	if err != nil {
		return nil, err
	}
	t := project.TaskOf(entry)
	update, err := req.update(tx, entry)
	if err != nil {
		return nil, err
	} else if update.Token, err = fence(tx, entry, req.Token, update.HandsOver()); err != nil {
		return nil, err
	}
	amendment, err := req.amendment(tx, entry, update)
	if err != nil {
		return nil, err
	}
	others, err := req.consequences(tx, entry, update)
	if err != nil {
		return nil, err
	}
	before := t.BlockedBy
	t.BlockedBy, t.Parent = req.blockers(t), *cmp.Or(req.Parent, &t.Parent)
	err = checkDependencies(tx, t, collection.ListChange(before, &t.BlockedBy).Add, amendment.Parent != nil)
	if !amendment.IsEmpty() {
		return slices.Concat(replica.Changes{amendment, update}, others), err
	} else if len(others) > 0 {
		return append(replica.Changes{update}, others...), err
	}
	return collection.UnlessIdle(update, project.TaskUpdate{Path: entry.ID.Path}), err
}

// blockers returns those that a task is to have.
func (req *TaskUpdate) blockers(t project.Task) []string {
	wanted := t.BlockedBy
	if req.BlockedBy != nil {
		wanted = project.ResolveAll(t.ProjectSlug, *req.BlockedBy)
	}
	unwanted := project.ResolveAll(t.ProjectSlug, req.RemoveBlockedBy)
	return slices.DeleteFunc(input.Distinct(slices.Concat(wanted, project.ResolveAll(t.ProjectSlug, req.AddBlockedBy))),
		func(id string) bool { return slices.Contains(unwanted, id) })
}

func (req *TaskUpdate) update(tx *replica.Txn, entry projection.Entry) (update project.TaskUpdate, err error) {
	now, t := collection.FieldsOf(entry), project.TaskOf(entry)
	if req.Assignee != nil && req.AssigneeSlug == nil {
		if req.AssigneeSlug, err = slugAfter(tx, t, *req.Assignee); err != nil {
			return update, err
		}
	}
	if len(req.AddTags)+len(req.RemoveTags) > 0 {
		req.Tags = new(slices.DeleteFunc(slices.Concat(*cmp.Or(req.Tags, &t.Tags), req.AddTags), func(tag string) bool {
			return hasTags(project.Task{Tags: req.RemoveTags}, []string{tag})
		}))
	}
	update = project.TaskUpdate{
		Path: entry.ID.Path, Title: now.Change("title", req.Title, collection.AsTyped),
		Status:         now.Change("status", req.Status, protocol.TaskStatus.Read),
		Priority:       now.Change("priority", req.Priority, protocol.Priority.Read),
		Assignee:       now.Change("assignee", req.Assignee, collection.AsTyped),
		AssigneeSlug:   now.Change("assigneeSlug", req.AssigneeSlug, collection.AsTyped),
		Deadline:       now.Change("deadline", req.Deadline, protocol.ReadDate),
		OutputArtifact: now.Change("outputArtifact", req.OutputArtifact, collection.AsTyped),
		ContractSlug:   now.Change("contractSlug", req.ContractSlug, collection.AsTyped),
		Tags:           collection.TagChange(t.Tags, req.Tags),
	}
	if update.AssigneeSlug != nil && req.Assignee == nil && t.Assignee != "" && t.AssigneeSlug != "" {
		tx.Warn("the task's assignee is still %s; change the assignee too, with --assignee", t.Assignee)
	}
	if isTakenAway := update.Assignee != nil && t.Assignee != "" || update.AssigneeSlug != nil && t.Assignee == "" &&
		t.AssigneeSlug != ""; isTakenAway && t.Status == inProgress && req.Status == nil {
		update.Status = now.Change("status", new(pending), protocol.TaskStatus.Read)
	}
	update.BlockedBy, err = blockersAfter(entry, req.blockers(t))
	return update, err
}

func (req *TaskUpdate) amendment(
	tx *replica.Txn, entry projection.Entry, update project.TaskUpdate,
) (a project.Amendment, err error) {
	now, t := collection.FieldsOf(entry), project.TaskOf(entry)
	if err := cmp.Or(tidyRelative(tx, t.ProjectSlug, req.Parent), tidyRelative(tx, t.ProjectSlug, req.DiscoveredFrom)); err != nil {
		return a, err
	}
	if req.BlockedReason == nil && update.Status != nil {
		req.BlockedReason = new("") // which was that of an earlier time
	} else if req.BlockedReason != nil && *req.BlockedReason != "" && *cmp.Or(req.Status, &t.Status) != blocked {
		return a, op.Invalidf("only a blocked task can have a reason; add --status blocked, or give the text as --summary")
	}
	if req.MaxAttempts != nil && *req.MaxAttempts == t.MaxAttempts {
		req.MaxAttempts = nil
	}
	// These are compared as they read, since the file may have them under another spelling.
	change := func(key, from string, to *string) *projection.TextChange {
		if to == nil || *to == from {
			return nil
		}
		return &projection.TextChange{From: now.Text(key), To: *to}
	}
	return project.Amendment{
		Path: entry.ID.Path, Token: update.Token, HandsOver: update.HandsOver(),
		Parent: change("parent", t.Parent, req.Parent), DiscoveredFrom: change("discoveredFrom", t.DiscoveredFrom, req.DiscoveredFrom),
		DeferUntil:    change("deferUntil", t.DeferUntil, req.DeferUntil),
		Summary:       now.Change("summary", req.Summary, collection.AsTyped),
		BlockedReason: now.Change("blockedReason", req.BlockedReason, collection.AsTyped),
		MaxAttempts:   req.MaxAttempts, Criteria: input.Distinct(req.AddCriteria),
	}, nil
}

// consequences warns of what an update leaves undone, and returns its changes to other tasks.
func (req *TaskUpdate) consequences(
	tx *replica.Txn, entry projection.Entry, update project.TaskUpdate,
) (replica.Changes, error) {
	t := project.TaskOf(entry)
	if cmp.Or(update.Assignee, update.AssigneeSlug) != nil {
		err := checkGates(tx, t.ProjectSlug, *cmp.Or(req.Assignee, new("")), *cmp.Or(req.AssigneeSlug, new("")))
		if err != nil {
			return nil, err
		}
	}
	others, err := unblock(tx, t, project.ResolveAll(t.ProjectSlug, req.RemoveBlockedBy))
	if err != nil || update.Status == nil || !t.IsOpen() || (project.Task{Status: update.Status.To}).IsOpen() {
		return others, err
	}
	unmet := slices.DeleteFunc(project.CriteriaIn(entry.Version.Content), func(c project.Criterion) bool { return c.Done })
	if len(unmet) > 0 && update.Status.To == completed {
		tx.Warn("criteria that are not ticked: %d, such as %.60q", len(unmet), unmet[0].Text)
	}
	freed, err := freedBy(tx, t)
	return append(others, freed...), err
}

// afterUpdate ends the lease of an agent whose task an admin has given to another, so that the other can claim it.
func afterUpdate(tx *replica.Txn, made replica.Applied) (TaskResult, error) {
	t := project.LeasedOf(made.File)
	isReassigned := slices.ContainsFunc(made.Changes, func(c projection.Change) bool {
		update, isUpdate := c.(project.TaskUpdate)
		return isUpdate && update.Assignee != nil && update.Assignee.From == t.Lease.Agent.String()
	})
	if isReassigned && t.Task.Status == pending && cluster.IsHeld(tx, t.Lease) && tx.Me.Role >= authority.Admin {
		made.Warnings = slices.DeleteFunc(made.Warnings, func(w string) bool { return strings.HasPrefix(w, heldWarning) })
		return TaskResult{made.Receipt, t.Task}, commitBeside(tx, project.Release{Path: t.Path, Token: t.Lease.Token})
	}
	return TaskResult{made.Receipt, t.Task}, nil
}
