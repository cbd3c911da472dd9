package workspace

import (
	"path"
	"slices"
	"strings"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
)

// agentNamed returns the agent that has a DID or, as people write in a DID's place, a name. Otherwise it returns nil.
func (d *desk) agentNamed(text string) *authority.Agent {
	var key journal.Key
	switch {
	case text == "":
	case !strings.HasPrefix(text, "did:"):
		if named, err := d.membersNamed(text); err == nil {
			return named[0].Agent
		}
	case key.UnmarshalText([]byte(text)) == nil && d.roster.Member(key) != nil:
		return d.roster.Member(key).Agent
	}
	return nil
}

// slugIn returns the slug by which a project's tasks name the agent with a DID, or "" if it has none.
func (d *desk) slugIn(p project.Project, did string) (slug string) {
	if at := slices.IndexFunc(p.Members, func(m project.Member) bool { return did != "" && m.DID == did && m.Slug != "self" }); at >= 0 {
		slug = p.Members[at].Slug
	}
	if agent := d.agentNamed(did); slug == "" && agent != nil {
		slug = d.slugOf(agent.ID)
	}
	if protocol.CheckSlug("", slug) != nil {
		return ""
	}
	return slug
}

// slugAfter returns the slug that goes with a task's new assignee, or nil if the one that it has may stay.
func (d *desk) slugAfter(t project.Task, assignee string) (*string, error) {
	parent, err := d.look(project.Path(t.ProjectSlug))
	slug := d.slugIn(projects.of(parent), assignee)
	completes := t.Assignee == "" && slug == "" && d.agentNamed(assignee) == nil && d.agentNamed(t.AssigneeSlug) == nil // an outsider's slug with its DID
	if assignee != "" && (completes || assignee == t.Assignee) {
		return nil, err
	}
	return &slug, err
}

// isMine reports whether a task is assigned to the acting agent: by DID or, where that is no member's, by slug.
func (d *desk) isMine(t project.Task, p project.Project) bool {
	dids := []string{t.Assignee}
	for _, m := range p.Members {
		if m.Slug == t.AssigneeSlug {
			dids = append(dids, m.DID)
		}
	}
	for _, did := range dids {
		if agent := d.agentNamed(did); agent != nil {
			return agent == d.me.Agent
		}
	}
	return t.AssigneeSlug != "" && t.AssigneeSlug == d.ownSlug()
}

func (d *desk) ownSlug() string {
	if d.slug == "" {
		d.slug = d.slugOf(d.me.Agent.ID)
	}
	return d.slug
}

// slugOf returns the name of an agent's folder.
func (d *desk) slugOf(agent journal.Key) string {
	return path.Base(projection.Folders(d.roster)[agent])
}

// assignedTo returns a test for the tasks of a slug, a DID or a member's name.
func (d *desk) assignedTo(name string) func(project.Task) bool {
	agent := d.agentNamed(name)
	return func(t project.Task) bool {
		return strings.EqualFold(t.AssigneeSlug, name) || t.Assignee == name || agent != nil && d.agentNamed(t.Assignee) == agent
	}
}
