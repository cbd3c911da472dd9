package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace"
)

func taskCommand(c *console.Console) *cobra.Command {
	claimed := func(r workspace.ClaimResult) {
		saved(c, r.Receipt, "Claimed %s/%s until %s, with the token %s",
			r.ProjectSlug, r.Slug, console.LocalTime(r.Expires), r.Token)
		c.Body(strings.TrimSpace(r.Brief()))
	}
	release := console.Printed(c, "task release", func(r workspace.ReleaseResult) {
		saved(c, r.Receipt, "Released %s/%s (status: %s)", r.ProjectSlug, r.Slug, r.Status)
	})
	release.Flag("timeout").Usage = "how long to wait for a hub, before recording the release only in this replica's journal (default 5s)"
	return c.Group("task", "Create, claim and track tasks",
		console.Printed(c, "task create", func(r workspace.TaskResult) { written(c, "Created", r.Receipt, r.Status) }),
		console.Handled(c, "task next", func(ctx context.Context, w *ws, req workspace.NextRequest) error {
			if req.Wait {
				if _, err := daemon.Brief(ctx, w); err != nil && workspace.ErrorOf(err).Code != workspace.CodeSandboxed {
					return err
				}
			}
			r, err := w.NextTask(ctx, req)
			return console.Respond(c, r, err, func() { claimed(r) })
		}),
		console.Printed(c, "task update", func(r workspace.TaskResult) { written(c, "Updated", r.Receipt, r.Status) }),
		console.PrintedWith(c, "task ready", func(req workspace.ReadyRequest, r workspace.ReadyResult) {
			if len(r.Tasks) == 0 {
				c.Line("%s.", protocol.Capitalise(r.Reason))
			} else {
				printTasks(c, r.Tasks, req.ProjectSlug == "")
			}
		}),
		console.Printed(c, "task claim", claimed),
		console.Printed(c, "task renew", func(r workspace.ClaimResult) {
			saved(c, r.Receipt, "Renewed %s/%s until %s", r.ProjectSlug, r.Slug, console.LocalTime(r.Expires))
		}),
		release,
		console.PrintedWith(c, "task list", func(req workspace.TasksRequest, r workspace.TasksResult) {
			printTasks(c, r.Tasks, req.ProjectSlug == "")
		}),
		console.Printed(c, "task show", func(t workspace.TaskView) { printTask(c, t) }),
		console.Printed(c, "task note", func(r workspace.TaskResult) { saved(c, r.Receipt, "Noted in %s", r.Path) }),
		console.Printed(c, "task tick", func(r workspace.TickResult) {
			saved(c, r.Receipt, "Ticked in %s: %s", r.Path, tickedOf(r.Criteria))
		}),
		failCommand(c), proveCommand(c), acceptCheckCommand(c), proofsCommand(c),
		console.Printed(c, "task retry", func(r workspace.TaskResult) { written(c, "Freed", r.Receipt, r.Status) }),
		console.Printed(c, "task history", func(h workspace.TaskHistory) {
			console.Listing(c, h.Attempts, "No attempts.", "STARTED BY TOKEN TOOK OUTCOME REASON", attemptRow)
		}),
		graphCommand(c), importCommand(c), exportTasksCommand(c))
}

func failCommand(c *console.Console) *cobra.Command {
	var reason string
	cmd := console.Handled(c, "task fail", func(ctx context.Context, w *ws, req workspace.FailRequest) error {
		req.Reason = strings.TrimSpace(reason + " " + req.Reason)
		if workers, err := time.ParseDuration(os.Getenv("AWP_BACKOFF")); err == nil {
			req.Backoff = cmp.Or(req.Backoff, workers)
		}
		r, err := w.FailTask(ctx, req)
		return console.Respond(c, r, err, func() {
			if retry, err := protocol.ParseStamp(r.RetryAfter); err == nil {
				saved(c, r.Receipt, "Failed %s/%s; it is offered again from %s", r.ProjectSlug, r.Slug, console.LocalTime(retry))
			} else {
				saved(c, r.Receipt, "Blocked %s/%s, as %s; run awp task retry to unblock it", r.ProjectSlug, r.Slug, r.BlockedReason)
			}
		})
	})
	cmd.Flags().StringVar(&reason, "reason", "", "the same as `REASON`")
	return cmd
}

func attemptRow(a workspace.TaskAttempt) []string {
	took := ""
	if !a.Ended.IsZero() && a.Token != "" {
		took = a.Ended.Sub(a.Started).Round(time.Second).String()
	}
	return []string{console.LocalTime(a.Started), a.Name, a.Token, took, string(a.Outcome), brief(a.Reason)}
}

func tickedOf(criteria []project.Criterion) string {
	if len(criteria) == 0 {
		return ""
	}
	unmet := slices.DeleteFunc(slices.Clone(criteria), func(c project.Criterion) bool { return c.Done })
	return fmt.Sprintf("%d of %d", len(criteria)-len(unmet), len(criteria))
}

func printTask(c *console.Console, t workspace.TaskView) {
	children := ""
	if t.Children.Total > 0 {
		children = fmt.Sprintf("%d of %d closed", t.Children.Closed, t.Children.Total)
	}
	c.Fields("Task", t.Title, "ID", t.ID(), "Status", t.Status, "Priority", t.Priority,
		"Assignee", strings.TrimSpace(t.AssigneeSlug+" "+t.Assignee), "Lease", describeLease(t.Lease),
		"Deadline", shortTime(t.Deadline), "Waits for", strings.Join(t.WaitsFor, ", "),
		"Blocks", strings.Join(t.Blocks, ", "), "Parent", t.Parent, "Children", children, "Found in", t.DiscoveredFrom,
		"Criteria", tickedOf(t.Criteria), "Check", describeCheck(t), "Artifact", t.OutputArtifact, "Contract", t.ContractSlug,
		"Tags", strings.Join(t.Tags, ", "), "Imported as", t.ExternalID)
	c.List("Not ready:", t.NotReady)
	c.List("Proofs:", proofLines(t.Proofs))
	c.Body(t.Body)
	if t.Summary != "" {
		c.Body("## Summary\n\n" + t.Summary)
	}
	c.Body(strings.TrimSpace(t.Background()))
}

func printTasks(c *console.Console, tasks []project.Task, withProject bool) {
	console.Listing(c, tasks, "No tasks.", "TASK STATUS PRIORITY ASSIGNEE DEADLINE TITLE", func(t project.Task) []string {
		if withProject {
			t.Slug = t.ProjectSlug + "/" + t.Slug
		}
		return []string{t.Slug, t.Status, t.Priority, cmp.Or(t.AssigneeSlug, t.Assignee), shortTime(t.Deadline), t.Title}
	})
}

func graphCommand(c *console.Console) *cobra.Command {
	var check bool
	cmd := console.Handled(c, "task graph", func(ctx context.Context, w *ws, req workspace.GraphRequest) error {
		g, err := w.TaskGraph(ctx, req)
		if err == nil && check && g.TaskCount == 0 { // or a mistyped project would pass
			_, err = w.Project(ctx, workspace.SlugRequest{Slug: req.ProjectSlug})
		}
		if err := console.Respond(c, g.Graph, err, func() { printGraph(c, req.ProjectSlug, g) }); err != nil || !check || g.IsValid {
			return err
		}
		return console.Invalid(
			errors.New("the tasks wait for each other in a cycle; break the cycle with awp task update --remove-blocked-by"))
	})
	cmd.Flags().BoolVar(&check, "check", false, "exit 1 if there is a cycle, or no such project")
	return cmd
}

func printGraph(c *console.Console, projectSlug string, g workspace.GraphResult) {
	slugs := func(ids []string, separator string) string {
		names := make([]string, len(ids))
		for i, id := range ids {
			names[i] = project.NameIn(projectSlug, id)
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
	c.Fields("Tasks", strconv.Itoa(g.TaskCount), "Order", slugs(g.Sorted, ", "),
		"Critical path", slugs(g.CriticalPath, " → "), "Of the open ones", slugs(g.OpenPath, " → "))
	c.List("Cycles:", cycles)
	c.List("Blocked:", blocked)
	c.Warn(g.Warnings...)
}

func describeLease(l *workspace.Lease) string {
	switch {
	case l == nil:
		return ""
	case time.Now().After(l.Expires):
		return fmt.Sprintf("%s, ran out at %s (token %s)", l.Name, console.LocalTime(l.Expires), l.Token)
	}
	return fmt.Sprintf("%s, until %s (token %s)", l.Name, console.LocalTime(l.Expires), l.Token)
}
