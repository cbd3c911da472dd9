package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace"
)

const blockedByUsage = "the `TASKS` that it waits for, separated by commas: SLUG, or task:PROJECT/SLUG"

func (c *console) taskCommand() *cobra.Command {
	return c.group("task", "Create, claim and track tasks", c.taskCreateCommand(), c.nextCommand(), c.taskUpdateCommand(), c.readyCommand(),
		c.claimCommand(), c.renewCommand(), c.releaseCommand(), c.taskListCommand(), c.taskShowCommand(), c.graphCommand())
}

func (c *console) taskCreateCommand() *cobra.Command {
	var req workspace.TaskRequest
	cmd := &cobra.Command{
		Use: "create PROJECT SLUG", Short: "Add a task to a project", Args: cobra.ExactArgs(2),
		Example: `  awp task create launch positioning --title "Positioning Doc" --priority high --blocked-by research`,
		RunE: operate(c, (*ws).CreateTask, with(&req, &req.ProjectSlug, &req.TaskSlug), func(r workspace.TaskResult) {
			c.saved(r.Receipt, "Created %s (status: %s)", r.Path, r.Status)
		}),
	}
	cmd.Flags().StringVarP(&req.Title, "title", "t", "", "its `TITLE`")
	cmd.Flags().StringVar(&req.Description, "description", "", "its body, as Markdown `TEXT`")
	cmd.Flags().StringVar(&req.Assignee, "assignee", "", "the assignee's `DID`, or a member's name")
	cmd.Flags().StringVar(&req.AssigneeSlug, "assignee-slug", "", "the assignee's `SLUG`")
	cmd.Flags().StringVar(&req.Priority, "priority", "medium", "its `PRIORITY`")
	cmd.Flags().StringVar(&req.Deadline, "deadline", "", deadlineUsage)
	cmd.Flags().StringVar(&req.OutputArtifact, "output-artifact", "", "the `SLUG` of the artifact to deliver")
	cmd.Flags().StringVar(&req.ContractSlug, "contract", "", "the `SLUG` of its contract")
	listFlag(cmd, &req.BlockedBy, "blocked-by", "", blockedByUsage)
	tagFlags(cmd, &req.Tags, "")
	choiceFlag(cmd, "priority", protocol.Priority)
	return cmd
}

func (c *console) taskUpdateCommand() *cobra.Command {
	var req workspace.TaskUpdate
	var tags, blockedBy []string
	cmd := &cobra.Command{
		Use: "update PROJECT SLUG", Short: "Change a task's fields; '' removes an optional one", Args: cobra.ExactArgs(2),
		Example: "  awp task update launch research --status in-progress\n  awp task update launch positioning --add-blocked-by pricing",
		RunE: operate(c, (*ws).UpdateTask, func(args []string) (workspace.TaskUpdate, error) {
			req.ProjectSlug, req.TaskSlug, req.Tags, req.BlockedBy = args[0], args[1], ifGiven(tags), ifGiven(blockedBy)
			return req, nil
		}, func(r workspace.TaskResult) { c.saved(r.Receipt, "Updated %s (status: %s)", r.Path, r.Status) }),
	}
	optionalText(cmd, &req.Status, "status", "", "its `STATUS`")
	optionalText(cmd, &req.Assignee, "assignee", "", "the assignee's `DID`, or a member's name")
	optionalText(cmd, &req.AssigneeSlug, "assignee-slug", "", "the assignee's `SLUG`")
	optionalText(cmd, &req.Title, "title", "t", "its `TITLE`")
	optionalText(cmd, &req.Priority, "priority", "", "its `PRIORITY`")
	optionalText(cmd, &req.Deadline, "deadline", "", deadlineUsage)
	optionalText(cmd, &req.OutputArtifact, "output-artifact", "", "the `SLUG` of the artifact to deliver")
	optionalText(cmd, &req.ContractSlug, "contract", "", "the `SLUG` of its contract")
	listFlag(cmd, &blockedBy, "blocked-by", "", blockedByUsage)
	listFlag(cmd, &req.AddBlockedBy, "add-blocked-by", "", "further `TASKS` to wait for")
	listFlag(cmd, &req.RemoveBlockedBy, "remove-blocked-by", "", "`TASKS` to wait for no longer")
	cmd.Flags().StringVar(&req.Token, "token", "", "the claim's `TOKEN`, so that the update is refused once the task is another's")
	tagFlags(cmd, &tags, "")
	choiceFlag(cmd, "status", protocol.TaskStatus)
	choiceFlag(cmd, "priority", protocol.Priority)
	return cmd
}

func (c *console) printTasks(tasks []project.Task, withProject bool) {
	listing(c, tasks, "No tasks.", "TASK STATUS PRIORITY ASSIGNEE DEADLINE TITLE", func(t project.Task) []string {
		if withProject {
			t.Slug = t.ProjectSlug + "/" + t.Slug
		}
		return []string{t.Slug, t.Status, t.Priority, cmp.Or(t.AssigneeSlug, t.Assignee), shortTime(t.Deadline), t.Title}
	})
}

func (c *console) taskListCommand() *cobra.Command {
	var req workspace.TasksRequest
	cmd := &cobra.Command{
		Use: "list [PROJECT]", Short: "List the tasks of a project, or of all", Args: cobra.MaximumNArgs(1), Example: "  awp task list launch --status pending",
		RunE: operate(c, (*ws).Tasks, with(&req, &req.ProjectSlug), func(r workspace.TasksResult) { c.printTasks(r.Tasks, req.ProjectSlug == "") }),
	}
	statusFilter(cmd, &req.Status, protocol.TaskStatus)
	cmd.Flags().StringVar(&req.AssigneeSlug, "assignee", "", "only those of this `SLUG`, DID or member")
	return cmd
}

func (c *console) taskShowCommand() *cobra.Command {
	var req workspace.TaskName
	return &cobra.Command{
		Use: "show PROJECT SLUG", Short: "Print a task", Args: cobra.ExactArgs(2), Example: "  awp task show launch research",
		RunE: operate(c, (*ws).Task, with(&req, &req.ProjectSlug, &req.TaskSlug), func(t workspace.TaskView) {
			c.fields("Task", t.Title, "ID", t.ID(), "Status", t.Status, "Priority", t.Priority, "Assignee", strings.TrimSpace(t.AssigneeSlug+" "+t.Assignee),
				"Lease", describeLease(t.Lease), "Deadline", shortTime(t.Deadline), "Waits for", strings.Join(t.WaitsFor, ", "), "Blocks", strings.Join(t.Blocks, ", "),
				"Artifact", t.OutputArtifact, "Contract", t.ContractSlug, "Tags", strings.Join(t.Tags, ", "))
			c.body(t.Body)
		}),
	}
}

func (c *console) graphCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use: "graph PROJECT", Short: "Show the order, cycles and critical path of a project's tasks", Args: cobra.ExactArgs(1),
		Example: "  awp task graph launch --check",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, args []string) error {
			g, err := w.TaskGraph(ctx, workspace.GraphRequest{ProjectSlug: args[0]})
			if err == nil && check && g.TaskCount == 0 { // or a mistyped project would pass
				_, err = w.Project(ctx, workspace.SlugRequest{Slug: args[0]})
			}
			if err = respond(c, g.Graph, err, func() { c.printGraph(g) }); err == nil && check && !g.IsValid {
				return invalid(errors.New("the tasks wait for each other in a cycle; awp task update --remove-blocked-by breaks it"))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&check, "check", false, "exit 1 if there is a cycle, or no such project")
	return cmd
}

func (c *console) printGraph(g workspace.GraphResult) {
	slugs := func(ids []string, separator string) string {
		names := make([]string, len(ids))
		for i, id := range ids {
			names[i] = path.Base(id)
		}
		return strings.Join(names, separator)
	}
	var cycles, blocked []string
	for _, cycle := range g.Cycles {
		cycles = append(cycles, slugs(cycle, " waits for "))
	}
	for _, id := range slices.Sorted(maps.Keys(g.Blocked)) {
		blocked = append(blocked, path.Base(id)+" waits for "+slugs(g.Blocked[id], ", "))
	}
	c.fields("Tasks", strconv.Itoa(g.TaskCount), "Order", slugs(g.Sorted, ", "), "Critical path", slugs(g.CriticalPath, " → "))
	c.list("Cycles:", cycles)
	c.list("Blocked:", blocked)
	c.warn(g.Warnings...)
}
