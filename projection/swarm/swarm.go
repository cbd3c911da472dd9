// Package swarm is the area of swarm files: teams whose roles are filled by reputation.
package swarm

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
	"github.com/awp/awp/projection/reputation"
)

const (
	rolesKey   = "roles"
	recruiting = "recruiting"
)

// Summary is a swarm without its roles.
type Summary struct {
	Slug      string   `json:"slug"`
	Name      string   `json:"name"`
	Goal      string   `json:"goal"`
	Status    string   `json:"status"`
	Staffing  Staffing `json:"staffing"`
	ProjectID string   `json:"projectId,omitempty"`
}

// Staffing counts the places in a swarm's roles.
type Staffing struct {
	Filled int `json:"filled"`
	Total  int `json:"total"`
}

// Swarm is what a file holds.
type Swarm struct {
	Summary
	HumanLead string `json:"humanLead,omitempty"`
	VetoPower bool   `json:"vetoPower,omitempty"`
	Roles     []Role `json:"roles"`
}

// Role is a number of places, and the gates that a recruit must pass.
type Role struct {
	Name          string            `json:"name"`
	Count         int               `json:"count"`
	Assigned      []string          `json:"assigned"`
	AssignedSlugs []string          `json:"assignedSlugs,omitempty"`
	MinReputation reputation.Scores `json:"minReputation,omitempty"`
	Filled        int               `json:"filled"`
}

// Path returns the path of a swarm.
func Path(slug string) string { return "swarms/" + slug + ".md" }

// Read returns the swarm in a file.
func Read(path string, content []byte) Swarm {
	d, slug := form.Parse(content), protocol.SlugOf(path)
	s := Swarm{
		Summary: Summary{
			Slug: slug, Name: cmp.Or(d.Text("name"), protocol.TitleOf(slug)), Goal: d.Text("goal"), Status: statusOf(d), ProjectID: d.Text("projectId"),
		},
		HumanLead: d.Text("governance", "humanLead"), VetoPower: d.Bool("governance", "vetoPower"), Roles: rolesIn(d),
	}
	for _, role := range s.Roles {
		s.Staffing = Staffing{s.Staffing.Filled + role.Filled, s.Staffing.Total + role.Count}
	}
	return s
}

func statusOf(d *frontmatter.Document) string {
	return protocol.SwarmStatus.Read(cmp.Or(d.Text("status"), recruiting))
}

func rolesIn(d *frontmatter.Document) (roles []Role) {
	for _, item := range d.Items(rolesKey) {
		roles = append(roles, roleOf(item))
	}
	return roles
}

func roleOf(item frontmatter.Node) Role {
	assigned := item.Texts("assigned")
	return Role{
		item.Text("name"), max(item.Count("count"), 1), assigned, item.Texts("assignedSlugs"),
		form.Scores[reputation.Score](item.At("minReputation")), len(assigned),
	}
}

// Role returns the role with a name.
func (s Swarm) Role(name string) (Role, bool) {
	if i := slices.IndexFunc(s.Roles, func(r Role) bool { return r.Name == name }); i >= 0 {
		return s.Roles[i], true
	}
	return Role{}, false
}

// New returns the creation of a swarm that is recruiting, and has no roles. Its project may be given by slug.
func New(s Swarm, now time.Time) (projection.Creation, error) {
	name := cmp.Or(s.Name, protocol.TitleOf(s.Slug))
	fields := protocol.Header(protocol.SwarmType).Text("id", "swarm:"+s.Slug).Text("name", name).Text("goal", s.Goal).
		Text("status", recruiting).Text("created", protocol.Stamp(now)).With(rolesKey, frontmatter.Sequence{})
	err := cmp.Or(protocol.CheckSlug("swarm", s.Slug), protocol.CheckText(name, s.Goal, s.HumanLead))
	if project := strings.TrimPrefix(s.ProjectID, "project:"); s.ProjectID != "" {
		fields, err = fields.Text("projectId", "project:"+project), cmp.Or(err, protocol.CheckSlug("project", project))
	}
	governance := frontmatter.Mapping{}.Optional("humanLead", s.HumanLead)
	if s.VetoPower {
		governance = governance.With("vetoPower", frontmatter.Literal("true"))
	}
	if len(governance) > 0 {
		fields = fields.With("governance", governance)
	}
	return projection.Creation{Path: Path(s.Slug), Content: frontmatter.New(fields, protocol.Heading(name))}, err
}
