package tasks

import (
	"cmp"
	"errors"
	"slices"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/workspace/internal/collection"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

var projects = collection.New("project", "awp project list", project.Path, project.Read)

// ProjectRequest is the request of [Workspace.CreateProject].
type ProjectRequest struct {
	Slug     string   `json:"slug"`
	Title    string   `json:"title,omitempty" flag:"-t"`
	Deadline string   `json:"deadline,omitempty" jsonschema:"a date or a time" flag:"DATE"`
	Tags     []string `json:"tags,omitempty"`
}

// ProjectResult is the result of an operation that changes a project.
type ProjectResult struct {
	replica.Receipt
	project.Project
}

func projectResult(_ *replica.Txn, made replica.Applied) (ProjectResult, error) {
	return ProjectResult{made.Receipt, projects.Parse(made.File)}, nil
}

// CreateProjectOp makes a project that the acting agent leads. It fails with [CodeExists] if the slug is taken.
var CreateProjectOp = replica.Mutation("project.create", createProject, projectResult).
	Is(op.Core).
	Command("project create SLUG", "Create a project", `launch --title "Product Launch" --deadline 2027-04-01`).
	Tool("project_create", "Create a project.")

func createProject(tx *replica.Txn, req ProjectRequest) (replica.Changes, error) {
	deadline, err := protocol.NormaliseDate(req.Deadline)
	if err != nil {
		return nil, op.Invalid(err)
	}
	creation, fault := project.New(project.Project{
		Summary: project.Summary{Slug: req.Slug, Title: req.Title, Deadline: deadline}, Owner: tx.DID(),
		Tags: input.Distinct(req.Tags),
	}, tx.Now)
	return projects.Create(tx, creation, fault)
}

// ProjectUpdate is the request of [Workspace.UpdateProject]. What is nil stays, and an empty deadline removes it.
type ProjectUpdate struct {
	Slug     string    `json:"slug"`
	Title    *string   `json:"title,omitempty" flag:"-t"`
	Status   *string   `json:"status,omitempty" jsonschema:"draft, active, paused, completed or archived"`
	Deadline *string   `json:"deadline,omitempty" jsonschema:"a date or a time; empty removes it" flag:"DATE"`
	Tags     *[]string `json:"tags,omitempty" jsonschema:"replaces the tags"`
}

// UpdateProjectOp changes a project's fields.
var UpdateProjectOp = replica.Mutation("project.update", updateProject, projectResult).
	Command("project update SLUG", "Change a project's fields", "launch --status paused").
	Choice("status", protocol.ProjectStatus).
	Tool("project_update", "Change a project's fields.")

func updateProject(tx *replica.Txn, req ProjectUpdate) (replica.Changes, error) {
	entry, err := projects.GetToChange(tx, req.Slug)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(input.Tidy(req.Status, protocol.ProjectStatus.Parse),
		input.Tidy(req.Deadline, protocol.NormaliseDate)); err != nil {
		return nil, err
	}
	now := collection.FieldsOf(entry)
	return collection.UnlessIdle(project.Update{
		Path: entry.ID.Path, Title: now.Change("title", req.Title, collection.AsTyped),
		Status:   now.Change("status", req.Status, protocol.ProjectStatus.Read),
		Deadline: now.Change("deadline", req.Deadline, protocol.ReadDate),
		Tags:     collection.TagChange(now.Texts("tags"), req.Tags),
	}, project.Update{Path: entry.ID.Path}), nil
}

// CloseProjectOp marks a project completed, unless it is archived.
var CloseProjectOp = replica.Mutation("project.close",
	func(tx *replica.Txn, req input.SlugRequest) (replica.Changes, error) {
		entry, err := projects.GetToChange(tx, req.Slug)
		if err != nil {
			return nil, err
		}
		if projects.Parse(entry).Status == "archived" {
			return replica.Changes{replica.Unchanged{Change: project.Update{Path: entry.ID.Path}}}, nil
		}
		tasks, err := listTasks(tx, req.Slug)
		if err != nil {
			return nil, err
		}
		if open := slices.DeleteFunc(tasks, func(t project.Task) bool { return !t.IsOpen() }); len(open) > 0 {
			tx.Warn("tasks that are still open: %d", len(open))
		}
		return updateProject(tx, ProjectUpdate{Slug: req.Slug, Status: new("completed")})
	}, projectResult).
	Command("project close SLUG", "Mark a project completed", "launch")

// ProjectMemberRequest is the request of [Workspace.SetProjectMember]. For one that is a member, what it leaves out
// stays.
type ProjectMemberRequest struct {
	ProjectSlug   string             `json:"projectSlug"`
	Slug          string             `json:"slug" jsonschema:"the member's slug, as tasks name their assignee"`
	DID           string             `json:"did,omitempty" jsonschema:"by default the DID of the profile or the agent with this slug"`
	Role          string             `json:"role,omitempty" jsonschema:"by default contributor"`
	MinReputation *reputation.Scores `json:"minReputation,omitempty" jsonschema:"minimum scores, by dimension or domain-competence:DOMAIN" flag:"-r" help:"a minimum score, as DIMENSION:SCORE or domain-competence:DOMAIN:SCORE; repeat it for more"`
	Remove        bool               `json:"remove,omitempty" flag:"-"`
}

// SetProjectMemberOp adds a member to a project, changes it or removes it.
var SetProjectMemberOp = replica.Mutation("project.member", setProjectMember, projectResult).
	Command("project member add PROJECT MEMBER", "Add a member by its slug, or change a member",
		"launch research-bot --role researcher --min-reputation reliability:0.7").
	Command("project member remove PROJECT MEMBER", "Remove a member from a project", "launch research-bot").
	With(ProjectMemberRequest{Remove: true}).
	Without("did", "role", "min-reputation").
	Tool("project_member", "Add, change or remove a project's member, and the reputation that the member needs for the project's tasks.")

func memberOf(entry projection.Entry, slug string) *project.Member {
	members := projects.Parse(entry).Members
	if i := slices.IndexFunc(members, func(m project.Member) bool { return m.Slug == slug }); i >= 0 {
		return &members[i]
	}
	return nil
}

func setProjectMember(tx *replica.Txn, req ProjectMemberRequest) (replica.Changes, error) {
	entry, err := projects.GetToChange(tx, req.ProjectSlug)
	if err != nil {
		return nil, err
	}
	if err := op.Invalid(protocol.CheckSlug("member", req.Slug)); err != nil {
		return nil, err
	}
	if err := input.Tidy(&req.DID, tx.DIDOf); err != nil {
		return nil, err
	}
	change := project.Membership{Path: entry.ID.Path, Slug: req.Slug, From: memberOf(entry, req.Slug)}
	if req.Remove && change.From == nil {
		return nil, op.Failf(op.CodeNotFound, "%s is not a member of %s; awp project show lists them",
			req.Slug, req.ProjectSlug)
	} else if req.Remove {
		return replica.Changes{change}, nil
	}
	profile, err := tx.File(reputation.Path(req.Slug))
	was := cmp.Or(change.From, &project.Member{DID: collection.FieldsOf(profile).Text("agentDid"), Role: "contributor"})
	change.To = &project.Member{
		DID: cmp.Or(req.DID, was.DID), Role: cmp.Or(req.Role, was.Role), Slug: req.Slug,
		MinReputation: *cmp.Or(req.MinReputation, &was.MinReputation),
	}
	if agent := tx.AgentNamed(req.Slug); change.To.DID == "" && agent != nil {
		change.To.DID = agent.ID.String()
	} else if change.To.DID == "" && err == nil {
		err = op.Invalidf("%s is neither a profile nor a member of the swarm; give its DID, with --did", req.Slug)
	}
	return replica.Changes{change}, err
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

// CountedProjects returns the projects with their tasks counted, whatever their files say.
func CountedProjects(tx *replica.Txn) ([]project.Project, error) {
	all, err := collection.All(tx, project.Projects)
	if err != nil {
		return nil, err
	}
	for i := range all {
		folders, err := FoldersOf(tx, all[i].Slug)
		if err != nil {
			return nil, err
		} else if err := project.Recount(&all[i].Summary, tx.State, folders); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// ProjectsOp lists the projects.
var ProjectsOp = replica.Query("project.list",
	func(tx *replica.Txn, req input.ListRequest) (result ProjectsResult, err error) {
		all, err := CountedProjects(tx)
		if err != nil {
			return result, err
		}
		all, err = input.Having(all, protocol.ProjectStatus, req.Status, func(p project.Project) string { return p.Status })
		for _, p := range all {
			result.Projects = append(result.Projects, ProjectSummary{p.Summary, p.Owner, len(p.Members)})
		}
		return result, err
	}).
	Command("project list", "List the projects", "--status active").
	Choice("status", protocol.ProjectStatus).
	Tool("project_list", "List the projects.", "projects")

// ProjectView is the result of [Workspace.Project].
type ProjectView struct {
	collection.Document
	project.Project
	Tasks []project.Task `json:"tasks"`
}

// ProjectOp returns a project with its tasks.
var ProjectOp = replica.Query("project.show",
	func(tx *replica.Txn, req input.SlugRequest) (view ProjectView, err error) {
		if view.Tasks, err = listTasks(tx, req.Slug); err != nil {
			return view, err
		}
		entry, err := projects.Get(tx, req.Slug)
		view.Document, view.Project = collection.DocumentOf(entry), projects.Parse(entry)
		view.Count(view.Tasks)
		return view, err
	}).
	Command("project show SLUG", "Print a project, with its members and tasks", "launch").
	Tool("project_status", "Read a project, with its tasks.", "tasks")

// IsLive reports whether work on a project is under way.
func IsLive(p project.Project) bool { return p.Status == "active" || p.Status == "paused" }
