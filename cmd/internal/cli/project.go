package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace"
)

const (
	deadlineUsage = "a `DATE`, with or without a time"
	gateUsage     = "a lowest score, as `DIMENSION:SCORE` or domain-competence:DOMAIN:SCORE; repeat it for more"
)

func (c *console) projectCommand() *cobra.Command {
	return c.group("project", "Organise work into projects", c.projectCreateCommand(), c.projectListCommand(), c.projectShowCommand(),
		c.projectUpdateCommand(), c.projectCloseCommand(), c.group("member", "Say who works on a project", c.projectMemberAddCommand(), c.projectMemberRemoveCommand()))
}

func (c *console) printProjectSaved(r workspace.ProjectResult) {
	c.saved(r.Receipt, "Updated %s (status: %s, %s)", r.Path, r.Status, count(len(r.Members), "member"))
}

func (c *console) projectCreateCommand() *cobra.Command {
	var req workspace.ProjectRequest
	cmd := &cobra.Command{
		Use: "create SLUG", Short: "Create a project", Args: cobra.ExactArgs(1), Example: `  awp project create launch --title "Product Launch" --deadline 2027-04-01`,
		RunE: operate(c, (*ws).CreateProject, with(&req, &req.Slug), func(r workspace.ProjectResult) {
			c.saved(r.Receipt, "Created %s (status: %s)", r.Path, r.Status)
		}),
	}
	cmd.Flags().StringVarP(&req.Title, "title", "t", "", "its `TITLE`")
	cmd.Flags().StringVar(&req.Deadline, "deadline", "", deadlineUsage)
	tagFlags(cmd, &req.Tags, "")
	return cmd
}

func (c *console) projectUpdateCommand() *cobra.Command {
	var req workspace.ProjectUpdate
	var tags []string
	cmd := &cobra.Command{
		Use: "update SLUG", Short: "Change a project's fields", Args: cobra.ExactArgs(1), Example: "  awp project update launch --status paused",
		RunE: operate(c, (*ws).UpdateProject, func(args []string) (workspace.ProjectUpdate, error) {
			req.Slug, req.Tags = args[0], ifGiven(tags)
			return req, nil
		}, c.printProjectSaved),
	}
	optionalText(cmd, &req.Title, "title", "t", "its `TITLE`")
	optionalText(cmd, &req.Status, "status", "", "its `STATUS`")
	optionalText(cmd, &req.Deadline, "deadline", "", deadlineUsage+"; '' removes it")
	choiceFlag(cmd, "status", protocol.ProjectStatus)
	tagFlags(cmd, &tags, "")
	return cmd
}

func (c *console) projectCloseCommand() *cobra.Command {
	return &cobra.Command{
		Use: "close SLUG", Short: "Mark a project completed", Args: cobra.ExactArgs(1), Example: "  awp project close launch",
		RunE: operate(c, (*ws).CloseProject, bySlug, c.printProjectSaved),
	}
}

func (c *console) projectMemberAddCommand() *cobra.Command {
	var req workspace.ProjectMemberRequest
	var gates []string
	cmd := &cobra.Command{
		Use: "add PROJECT MEMBER", Aliases: []string{"set"}, Short: "Add a member by its slug, or change one", Args: cobra.ExactArgs(2),
		Example: "  awp project member add launch research-bot --role researcher --min-reputation reliability:0.7",
		RunE: operate(c, (*ws).SetProjectMember, func(args []string) (workspace.ProjectMemberRequest, error) {
			scores, err := parseScores(gates...)
			if req.ProjectSlug, req.Slug = args[0], args[1]; gates != nil {
				req.MinReputation = &scores
			}
			return req, err
		}, c.printProjectSaved),
	}
	cmd.Flags().StringVar(&req.DID, "did", "", "its `DID` (default: that of the profile or the agent MEMBER)")
	cmd.Flags().StringVar(&req.Role, "role", "", "its `ROLE` (default: contributor)")
	listFlag(cmd, &gates, "min-reputation", "r", gateUsage)
	return cmd
}

func (c *console) projectMemberRemoveCommand() *cobra.Command {
	req := workspace.ProjectMemberRequest{Remove: true}
	return &cobra.Command{
		Use: "remove PROJECT MEMBER", Short: "Take a member off a project", Args: cobra.ExactArgs(2), Example: "  awp project member remove launch research-bot",
		RunE: operate(c, (*ws).SetProjectMember, with(&req, &req.ProjectSlug, &req.Slug), c.printProjectSaved),
	}
}

const projectHeadings = "PROJECT TITLE STATUS DONE DEADLINE"

func projectRow(p project.Summary) []string {
	return []string{p.Slug, p.Title, p.Status, fmt.Sprintf("%d/%d", p.CompletedCount, p.TaskCount), shortTime(p.Deadline)}
}

func (c *console) projectListCommand() *cobra.Command {
	var req workspace.ListRequest
	cmd := &cobra.Command{
		Use: "list", Short: "List the projects", Args: cobra.NoArgs, Example: "  awp project list --status active",
		RunE: operate(c, (*ws).Projects, with(&req), func(r workspace.ProjectsResult) {
			listing(c, r.Projects, "No projects.", projectHeadings, func(p workspace.ProjectSummary) []string { return projectRow(p.Summary) })
		}),
	}
	statusFilter(cmd, &req.Status, protocol.ProjectStatus)
	return cmd
}

func (c *console) projectShowCommand() *cobra.Command {
	return &cobra.Command{
		Use: "show SLUG", Short: "Print a project, with its members and tasks", Args: cobra.ExactArgs(1), Example: "  awp project show launch",
		RunE: operate(c, (*ws).Project, bySlug, func(v workspace.ProjectView) {
			c.fields("Project", v.Title, "Status", v.Status, "Done", fmt.Sprintf("%d/%d", v.CompletedCount, v.TaskCount),
				"Owner", v.Owner, "Deadline", shortTime(v.Deadline), "Tags", strings.Join(v.Tags, ", "))
			c.line("")
			listing(c, v.Members, "No members.", "MEMBER ROLE GATES DID", func(m project.Member) []string {
				return []string{m.Slug, m.Role, scoresText(m.MinReputation), m.DID}
			})
			c.line("")
			c.printTasks(v.Tasks, false)
			c.body(v.Body)
		}),
	}
}
