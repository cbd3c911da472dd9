package tasks

import (
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/replica"
)

// slugIn returns the slug by which a project's tasks name the agent with a DID, or "" if it has none.
func slugIn(tx *replica.Txn, p project.Project, did string) (slug string) {
	if at := slices.IndexFunc(p.Members, func(m project.Member) bool {
		return did != "" && m.DID == did && m.Slug != "self"
	}); at >= 0 {
		slug = p.Members[at].Slug
	}
	if agent := tx.AgentNamed(did); slug == "" && agent != nil {
		slug = tx.SlugOf(agent.ID)
	}
	if protocol.CheckSlug("", slug) != nil {
		return ""
	}
	return slug
}

// slugAfter returns the slug that goes with a task's new assignee, or nil if the one that it has may stay.
func slugAfter(tx *replica.Txn, t project.Task, assignee string) (*string, error) {
	parent, err := tx.File(project.Path(t.ProjectSlug))
	slug := slugIn(tx, projects.Parse(parent), assignee)
	// an outsider's slug with its DID
	completes := t.Assignee == "" && slug == "" && tx.AgentNamed(assignee) == nil && tx.AgentNamed(t.AssigneeSlug) == nil
	if assignee != "" && (completes || assignee == t.Assignee) {
		return nil, err
	}
	return &slug, err
}

// isMine reports whether a task is assigned to the acting agent: by DID or, where that is no member's, by slug.
func isMine(tx *replica.Txn, t project.Task, p project.Project) bool {
	dids := []string{t.Assignee}
	for _, m := range p.Members {
		if m.Slug == t.AssigneeSlug {
			dids = append(dids, m.DID)
		}
	}
	for _, did := range dids {
		if agent := tx.AgentNamed(did); agent != nil {
			return agent == tx.Me.Agent
		}
	}
	return t.AssigneeSlug != "" && t.AssigneeSlug == tx.OwnSlug()
}

// isAMembers reports whether [isMine] holds for any agent.
func isAMembers(tx *replica.Txn, t project.Task, p project.Project) bool {
	return tx.AgentNamed(t.Assignee) != nil || tx.AgentNamed(t.AssigneeSlug) != nil ||
		slices.ContainsFunc(p.Members, func(m project.Member) bool {
			return m.Slug == t.AssigneeSlug && tx.AgentNamed(m.DID) != nil
		})
}

// assignedTo returns a test for the tasks of a slug, a DID or a member's name.
func assignedTo(tx *replica.Txn, name string) func(project.Task) bool {
	agent := tx.AgentNamed(name)
	return func(t project.Task) bool {
		return strings.EqualFold(t.AssigneeSlug, name) || t.Assignee == name ||
			agent != nil && tx.AgentNamed(t.Assignee) == agent
	}
}
