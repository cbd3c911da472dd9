package workspace

import (
	"cmp"
	"context"
	"slices"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/reputation"
)

var projects = shelf[project.Project]{"project", "awp project list", project.Path, project.Read}

// ProjectRequest is the request of [Workspace.CreateProject].
type ProjectRequest struct {
	Slug     string   `json:"slug"`
	Title    string   `json:"title,omitempty"`
	Deadline string   `json:"deadline,omitempty" jsonschema:"a date or a time"`
	Tags     []string `json:"tags,omitempty"`
}

// ProjectResult is the result of an operation that changes a project.
type ProjectResult struct {
	Receipt
	project.Project
}

func projectResult(_ *desk, made done) (ProjectResult, error) {
	return ProjectResult{made.Receipt, projects.of(made.file)}, nil
}

var createProjectOperation = mutation("project.create", (*desk).createProject, projectResult)

// CreateProject makes a project that the acting agent leads. It fails with [CodeExists] if the slug is taken.
func (w *Workspace) CreateProject(ctx context.Context, req ProjectRequest) (ProjectResult, error) {
	return createProjectOperation.call(ctx, w, req)
}

func (d *desk) createProject(req ProjectRequest) (changes, error) {
	deadline, badDate := protocol.NormaliseDate(req.Deadline)
	creation, fault := project.New(project.Project{
		Summary: project.Summary{Slug: req.Slug, Title: req.Title, Deadline: deadline}, Owner: d.did(), Tags: distinct(req.Tags),
	}, d.now)
	return projects.create(d, creation, cmp.Or(badDate, fault))
}

// ProjectUpdate is the request of [Workspace.UpdateProject]. What is nil stays, and an empty deadline removes it.
type ProjectUpdate struct {
	Slug     string    `json:"slug"`
	Title    *string   `json:"title,omitempty"`
	Status   *string   `json:"status,omitempty" jsonschema:"draft, active, paused, completed or archived"`
	Deadline *string   `json:"deadline,omitempty" jsonschema:"a date or a time; empty removes it"`
	Tags     *[]string `json:"tags,omitempty" jsonschema:"replaces the tags"`
}

var updateProjectOperation = mutation("project.update", (*desk).updateProject, projectResult)

// UpdateProject changes a project's fields.
func (w *Workspace) UpdateProject(ctx context.Context, req ProjectUpdate) (ProjectResult, error) {
	return updateProjectOperation.call(ctx, w, req)
}

func (d *desk) updateProject(req ProjectUpdate) (changes, error) {
	entry, err := projects.take(d, req.Slug)
	if err = cmp.Or(tidy(req.Status, protocol.ProjectStatus.Parse), tidy(req.Deadline, protocol.NormaliseDate), err); err != nil {
		return nil, err
	}
	now := stored(entry)
	return unlessIdle(project.Update{
		Path: entry.ID.Path, Title: now.change("title", req.Title, asTyped), Status: now.change("status", req.Status, protocol.ProjectStatus.Read),
		Deadline: now.change("deadline", req.Deadline, protocol.ReadDate), Tags: tagChange(now.Texts("tags"), req.Tags),
	}, project.Update{Path: entry.ID.Path}), nil
}

var closeProjectOperation = mutation("project.close", func(d *desk, req SlugRequest) (changes, error) {
	entry, err := projects.take(d, req.Slug)
	if err != nil {
		return nil, err
	}
	if projects.of(entry).Status == "archived" {
		return changes{unchanged{project.Update{Path: entry.ID.Path}}}, nil
	}
	tasks, err := d.listTasks(req.Slug)
	if err != nil {
		return nil, err
	}
	if open := slices.DeleteFunc(tasks, func(t project.Task) bool { return !t.IsOpen() }); len(open) > 0 {
		d.warn("tasks that are still open: %d", len(open))
	}
	return d.updateProject(ProjectUpdate{Slug: req.Slug, Status: new("completed")})
}, projectResult)

// CloseProject marks a project completed, unless it is archived.
func (w *Workspace) CloseProject(ctx context.Context, req SlugRequest) (ProjectResult, error) {
	return closeProjectOperation.call(ctx, w, req)
}

// ProjectMemberRequest is the request of [Workspace.SetProjectMember]. For one that is a member, what it leaves out stays.
type ProjectMemberRequest struct {
	ProjectSlug   string             `json:"projectSlug"`
	Slug          string             `json:"slug" jsonschema:"the member's, as tasks name their assignee"`
	DID           string             `json:"did,omitempty" jsonschema:"by default that of the profile or the agent with this slug"`
	Role          string             `json:"role,omitempty" jsonschema:"by default contributor"`
	MinReputation *reputation.Scores `json:"minReputation,omitempty" jsonschema:"lowest scores, by dimension or domain-competence:DOMAIN"`
	Remove        bool               `json:"remove,omitempty"`
}

var projectMemberOperation = mutation("project.member", (*desk).setProjectMember, projectResult)

// SetProjectMember adds a member to a project, changes it or removes it.
func (w *Workspace) SetProjectMember(ctx context.Context, req ProjectMemberRequest) (ProjectResult, error) {
	return projectMemberOperation.call(ctx, w, req)
}

func memberOf(entry projection.Entry, slug string) *project.Member {
	members := projects.of(entry).Members
	if i := slices.IndexFunc(members, func(m project.Member) bool { return m.Slug == slug }); i >= 0 {
		return &members[i]
	}
	return nil
}

func (d *desk) setProjectMember(req ProjectMemberRequest) (changes, error) {
	entry, err := projects.take(d, req.ProjectSlug)
	if err = cmp.Or(err, invalid(protocol.CheckSlug("member", req.Slug)), tidy(&req.DID, d.didOf)); err != nil {
		return nil, err
	}
	change := project.Membership{Path: entry.ID.Path, Slug: req.Slug, From: memberOf(entry, req.Slug)}
	if req.Remove && change.From == nil {
		return nil, failf(CodeNotFound, "%s is not a member of %s; awp project show lists them", req.Slug, req.ProjectSlug)
	} else if req.Remove {
		return changes{change}, nil
	}
	profile, err := d.look(reputation.Path(req.Slug))
	was := cmp.Or(change.From, &project.Member{DID: stored(profile).Text("agentDid"), Role: "contributor"})
	change.To = &project.Member{
		DID: cmp.Or(req.DID, was.DID), Role: cmp.Or(req.Role, was.Role), Slug: req.Slug, MinReputation: *cmp.Or(req.MinReputation, &was.MinReputation),
	}
	if agent := d.agentNamed(req.Slug); change.To.DID == "" && agent != nil {
		change.To.DID = agent.ID.String()
	} else if change.To.DID == "" && err == nil {
		err = failf(CodeInvalid, "%s is neither a profile nor a member of the swarm; give its DID, with --did", req.Slug)
	}
	return changes{change}, err
}

// ProjectsResult is the result of [Workspace.Projects].
type ProjectsResult struct {
	Projects []ProjectSummary `json:"projects"`
}

// ProjectSummary is a project as a list has it.
type ProjectSummary struct {
	project.Summary
	Owner       string `json:"owner"`
	MemberCount int    `json:"memberCount"`
}

// countedProjects returns the projects with their tasks counted, whatever their files say.
func (d *desk) countedProjects() ([]project.Project, error) {
	all, err := list(d, project.Projects)
	tasks, tasksErr := list(d, project.Outlines)
	byProject := map[string]*project.Summary{}
	for _, t := range tasks {
		if byProject[t.Project] == nil {
			byProject[t.Project] = new(project.Summary)
		}
		byProject[t.Project].Add(t.Status)
	}
	for i, p := range all {
		counted := cmp.Or(byProject[p.Slug], new(project.Summary))
		all[i].TaskCount, all[i].CompletedCount = counted.TaskCount, counted.CompletedCount
	}
	return all, cmp.Or(err, tasksErr)
}

var projectsOperation = query("project.list", func(d *desk, req ListRequest) (result ProjectsResult, err error) {
	all, err := d.countedProjects()
	all, fault := having(all, protocol.ProjectStatus, req.Status, func(p project.Project) string { return p.Status })
	for _, p := range all {
		result.Projects = append(result.Projects, ProjectSummary{p.Summary, p.Owner, len(p.Members)})
	}
	return result, cmp.Or(err, fault)
})

// Projects lists the projects.
func (w *Workspace) Projects(ctx context.Context, req ListRequest) (ProjectsResult, error) {
	return projectsOperation.call(ctx, w, req)
}

// ProjectView is the result of [Workspace.Project].
type ProjectView struct {
	Document
	project.Project
	Tasks []project.Task `json:"tasks"`
}

var projectOperation = query("project.show", func(d *desk, req SlugRequest) (view ProjectView, err error) {
	if view.Tasks, err = d.listTasks(req.Slug); err != nil {
		return view, err
	}
	entry, err := projects.get(d, req.Slug)
	view.Document, view.Project = documentOf(entry), projects.of(entry)
	view.Count(view.Tasks)
	return view, err
})

// Project returns a project with its tasks.
func (w *Workspace) Project(ctx context.Context, req SlugRequest) (ProjectView, error) {
	return projectOperation.call(ctx, w, req)
}
