package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace"
)

type task struct {
	project.Task
	Lease               *workspace.Lease
	Path, Version, Body string
	Summary             string
}

// Address is its page's, from [visit.Base].
func (t *task) Address() string {
	return "projects/" + url.PathEscape(t.ProjectSlug) + "/tasks/" + url.PathEscape(t.Slug)
}

// LeaseOf returns a task's while that matters. The journal does not know when one ran out, so the past shows none.
func (v *visit) LeaseOf(t *task) *workspace.Lease {
	if v.Then == nil && t.IsOpen() {
		return t.Lease
	}
	return nil
}

// Owner is who a task is assigned to.
func (v *visit) Owner(t *task) string { return cmp.Or(t.AssigneeSlug, v.Name(t.Assignee)) }

// CanRetry reports whether it is blocked, or waits for a retry.
func (t *task) CanRetry() bool { return t.Status == "blocked" || stamp(t.RetryAfter).After(time.Now()) }

// CanFree reports whether the acting agent may end a task's lease.
func (v *visit) CanFree(t *task) bool {
	return v.CanAct() && v.LeaseOf(t) != nil && (v.Me().Role >= authority.Admin || t.Lease.Agent == v.Me().DID)
}

func (s *snapshot) taskNamed(name string) *task { return s.tasks.byKey[project.Resolve("", name)] }

func taskPage(v *visit) (_ view, err error) {
	name := workspace.TaskName{ProjectSlug: v.r.PathValue("project"), TaskSlug: v.r.PathValue("task")}
	t := v.tasks.byKey[project.Task{ProjectSlug: name.ProjectSlug, Slug: name.TaskSlug}.ID()]
	if t == nil {
		return view{}, notFound("such task")
	}
	awaited := slices.Clone(t.BlockedBy)
	if b := v.boardBySlug[t.ProjectSlug]; b != nil {
		awaited = append(awaited, b.analysis.Blocked[t.ID()]...)
	}
	var waitsFor []*task
	for _, id := range slices.Compact(slices.Sorted(slices.Values(awaited))) {
		if other := v.tasks.byKey[id]; other != nil && other.Parent != t.ID() {
			waitsFor = append(waitsFor, other)
		}
	}
	data := struct {
		Task, Parent       *task
		WaitsFor, Children paged[*task]
		// These are left out of the past.
		Now      workspace.TaskView
		Attempts paged[workspace.TaskAttempt]
	}{Task: t, Parent: v.tasks.byKey[t.Parent], WaitsFor: pageOf(v, "page", waitsFor, 20), Children: pageOf(v, "children", v.children[t.ID()], 20)}
	if v.IsLive() {
		history, historyErr := v.w.TaskHistory(v.r.Context(), name)
		slices.Reverse(history.Attempts)
		data.Now, err = v.w.Task(v.r.Context(), name)
		data.Attempts, err = pageOf(v, "attempts", history.Attempts, 20), cmp.Or(historyErr, err)
	}
	return view{template: "task", Title: t.Title, Data: data}, err
}

// onTask returns the action on the task in an order's path, which must be as the person saw it.
func onTask(do func(ctx context.Context, o order, t *task, name workspace.TaskName) (string, error)) action {
	return func(o order) (string, error) {
		name := workspace.TaskName{ProjectSlug: o.PathValue("project"), TaskSlug: o.PathValue("task")}
		t := o.now.taskNamed(name.ProjectSlug + "/" + name.TaskSlug)
		if t == nil {
			return "", notFound("such task")
		}
		return do(o.expecting(t.Path), o, t, name)
	}
}

// askIfHeld names the other agent who holds a task.
func (o order) askIfHeld(t *task, what string) error {
	if t.Lease == nil || !t.IsOpen() || t.Lease.Agent == o.now.status.Workspace.DID || t.Lease.Expires.Before(time.Now()) {
		return nil
	}
	return o.ask("%s holds “%s” until %s, and may be working on it. %s", t.Lease.Name, clipped(80, t.Title), local(t.Lease.Expires), what)
}

func moveTask(ctx context.Context, o order, t *task, name workspace.TaskName) (string, error) {
	status := o.text("status")
	if err := o.askIfHeld(t, fmt.Sprintf("Move it to %.20s anyway?", status)); err != nil {
		return "", err
	}
	moved, err := o.w.UpdateTask(ctx, workspace.TaskUpdate{ProjectSlug: name.ProjectSlug, TaskSlug: name.TaskSlug, Status: &status})
	if err == nil && status == "pending" && t.Lease != nil && t.IsOpen() && o.now.status.Workspace.Role >= authority.Admin &&
		t.Lease.Agent != o.now.status.Workspace.DID { // or nobody else could take it
		moved.Warnings = nil
		if _, err := o.w.ReleaseTask(o.ctx, workspace.LeaseRequest{TaskName: name, Token: t.Lease.Token}); err != nil {
			moved.Warnings = []string{"the task's lease was not released: " + err.Error()}
		}
	}
	return withWarnings(fmt.Sprintf("%s is now %s.", clipped(80, moved.Title), moved.Status), moved.Receipt), err
}

func listOf(text *string) *[]string {
	if text == nil {
		return nil
	}
	items := strings.Split(*text, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return new(slices.DeleteFunc(items, func(item string) bool { return item == "" }))
}

// tagsIn returns those of a list. One that a task already has may have a comma in it.
func tagsIn(text string, had []string) (tags []string) {
	for _, tag := range had {
		if before, after, isThere := strings.Cut(text, tag); isThere && strings.Contains(tag, ",") {
			tags, text = append(tags, tag), before+","+after
		}
	}
	return append(tags, *listOf(&text)...)
}

func editTask(ctx context.Context, o order, t *task, name workspace.TaskName) (string, error) {
	update := workspace.TaskUpdate{
		ProjectSlug: name.ProjectSlug, TaskSlug: name.TaskSlug, Title: o.changed("title"), Priority: o.changed("priority"),
		Assignee: o.changed("assignee"), Deadline: o.changed("deadline"), BlockedBy: listOf(o.changed("blockedBy")),
	}
	if text := o.changed("tags"); text != nil {
		update.Tags = new(tagsIn(*text, t.Tags))
	}
	if update.Assignee != nil {
		if *update.Assignee == "" { // it may have had only a slug
			update.AssigneeSlug = new("")
		}
		if err := o.askIfHeld(t, "Reassign it anyway?"); err != nil {
			return "", err
		}
	}
	edited, err := o.w.RewriteTask(ctx, workspace.RewriteRequest{Fields: update, Base: o.PostFormValue("was.body"), Body: o.PostFormValue("body")})
	return withWarnings(clipped(80, edited.Title)+" is saved.", edited.Receipt), err
}

func noteTask(ctx context.Context, o order, _ *task, name workspace.TaskName) (string, error) {
	_, err := o.w.NoteTask(ctx, workspace.NoteRequest{TaskName: name, Text: o.text("text")})
	return "The note is added.", err
}

func retryTask(ctx context.Context, o order, t *task, name workspace.TaskName) (string, error) {
	_, err := o.w.RetryTask(ctx, name)
	return clipped(80, t.Title) + " is in the queue again.", err
}

func freeTask(ctx context.Context, o order, t *task, name workspace.TaskName) (string, error) {
	if t.Lease == nil || t.Lease.Token != o.text("token") {
		return "", hasChanged("the task's lease")
	} else if err := o.askIfHeld(t, "End that lease, and put the task back in the queue?"); err != nil {
		return "", err
	}
	freed, err := o.w.ReleaseTask(ctx, workspace.LeaseRequest{TaskName: name, Token: t.Lease.Token})
	return fmt.Sprintf("%s is released, and is now %s.", clipped(80, t.Title), freed.Status), err
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

func createTask(o order) (string, error) {
	req := workspace.TaskRequest{
		ProjectSlug: o.PathValue("project"), TaskSlug: o.text("slug"), Title: o.text("title"), Description: o.text("body"), Priority: o.text("priority"),
		Assignee: o.text("assignee"), Deadline: o.text("deadline"), Tags: *listOf(new(o.text("tags"))), BlockedBy: *listOf(new(o.text("blockedBy"))),
		Check: o.text("check"),
	}
	if req.TaskSlug == "" {
		stem := cmp.Or(strings.Trim(fmt.Sprintf("%.40s", notInSlug.ReplaceAllString(search.Fold(req.Title), "-")), "-"), "task")
		req.TaskSlug = stem
		for n := 2; o.now.taskNamed(req.ProjectSlug+"/"+req.TaskSlug) != nil; n++ {
			req.TaskSlug = fmt.Sprint(stem, "-", n)
		}
	}
	created, err := o.w.CreateTask(o.ctx, req)
	return withWarnings(fmt.Sprintf("%s is created, as %s/%s.", clipped(80, created.Title), created.ProjectSlug, created.Slug), created.Receipt), err
}

// A taskForm has a task's fields as a form shows them.
type taskForm struct {
	Task                     *task
	Assignee, Tags, Blockers string
	Assignees                [][2]string
	Priorities               []string
	HasBody                  bool
}

// FormOf returns that of a task, or of a new one for nil.
func (v *visit) FormOf(t *task) taskForm {
	t = cmp.Or(t, &task{Task: project.Task{Priority: "medium"}})
	var blockers []string
	for _, id := range t.BlockedBy {
		blockers = append(blockers, project.NameIn(t.ProjectSlug, id))
	}
	assignee, priorities := cmp.Or(t.Assignee, t.AssigneeSlug), protocol.Priority.Values
	if !slices.Contains(priorities, t.Priority) { // as a hand edit can leave
		priorities = append(slices.Clip(priorities), t.Priority)
	}
	return taskForm{
		t, assignee, strings.Join(t.Tags, ", "), strings.Join(blockers, ", "), v.Assignees(assignee),
		priorities,
		len(t.Body) <= mostToRender,
	}
}

// Assignees are the choices for a task's: each agent that may write, and whoever has it now.
func (v *visit) Assignees(current string) (choices [][2]string) {
	for _, m := range v.status.Members {
		if choice := [2]string{m.Agent.String(), m.Name}; !m.Removed && m.Role >= authority.Writer && !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	if current != "" && !slices.ContainsFunc(choices, func(choice [2]string) bool { return choice[0] == current }) {
		choices = append(choices, [2]string{current, v.Name(current)})
	}
	return choices
}
