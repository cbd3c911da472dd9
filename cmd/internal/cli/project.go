package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace"
)

func projectCommand(c *console.Console) *cobra.Command {
	updated := func(r workspace.ProjectResult) {
		written(c, "Updated", r.Receipt, r.Status+", "+console.Count(len(r.Members), "member"))
	}
	add := console.Printed(c, "project member add", updated)
	add.Aliases = []string{"set"}
	return c.Group("project", "Organise work into projects",
		console.Printed(c, "project create", func(r workspace.ProjectResult) { written(c, "Created", r.Receipt, r.Status) }),
		console.Printed(c, "project list", func(r workspace.ProjectsResult) {
			console.Listing(c, r.Projects, "No projects.", projectHeadings, func(p workspace.ProjectSummary) []string {
				return projectRow(p.Summary)
			})
		}),
		console.Printed(c, "project show", func(v workspace.ProjectView) {
			c.Fields("Project", v.Title, "Status", v.Status, "Done", fmt.Sprintf("%d/%d", v.CompletedCount, v.TaskCount),
				"Owner", v.Owner, "Deadline", shortTime(v.Deadline), "Tags", strings.Join(v.Tags, ", "))
			c.Line("")
			console.Listing(c, v.Members, "No members.", "MEMBER ROLE GATES DID", func(m project.Member) []string {
				return []string{m.Slug, m.Role, scoresText(m.MinReputation), m.DID}
			})
			c.Line("")
			printTasks(c, v.Tasks, false)
			c.Body(v.Body)
		}),
		console.Printed(c, "project update", updated), console.Printed(c, "project close", updated),
		c.Group("member", "Add or remove a project's members", add, console.Printed(c, "project member remove", updated)))
}

const projectHeadings = "PROJECT TITLE STATUS DONE DEADLINE"

func projectRow(p project.Summary) []string {
	return []string{p.Slug, p.Title, p.Status, fmt.Sprintf("%d/%d", p.CompletedCount, p.TaskCount), shortTime(p.Deadline)}
}
