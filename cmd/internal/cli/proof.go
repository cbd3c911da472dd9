package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/console"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace"
)

func proveCommand(c *console.Console) *cobra.Command {
	return console.Handled(c, "task prove", func(ctx context.Context, w *ws, req workspace.ProveRequest) error {
		req.Output = os.Stderr
		r, err := w.ProveTask(ctx, req)
		return console.Respond(c, r, err, func() {
			switch name := r.ProjectSlug + "/" + r.Slug; {
			case r.Proof.Verdict == project.Overridden:
				saved(c, r.Receipt, "Completed %s without its check, which is recorded.", name)
			case r.Status == "review":
				saved(c, r.Receipt, "The check passed. %s is in review until a second agent also runs awp task prove.", name)
			default:
				saved(c, r.Receipt, "The check passed, and %s is %s.", name, r.Status)
			}
		})
	})
}

func acceptCheckCommand(c *console.Console) *cobra.Command {
	return console.Printed(c, "task accept", func(r workspace.AcceptedCheck) {
		if r.Accepted {
			c.Line("This check may now run on this machine, for any task:")
		} else {
			c.Line("This check is no longer accepted on this machine:")
		}
		c.Body(r.Command)
	})
}

func proofsCommand(c *console.Console) *cobra.Command {
	return console.Printed(c, "task proofs", func(r workspace.ProofsResult) {
		console.Listing(c, r.Proofs, "No check has run.", "TIME TASK BY VERDICT COMMIT", func(t workspace.NamedTrial) []string {
			return []string{console.LocalTime(t.Time), t.Task, t.Name, verdictOf(t), t.Revision(12)}
		})
	})
}

func verdictOf(t workspace.NamedTrial) string {
	switch {
	case t.OfName != "":
		return fmt.Sprintf("%s %s's proof", t.Verdict, t.OfName)
	case t.Reason != "":
		return fmt.Sprintf("%s: %s", t.Verdict, brief(t.Reason))
	}
	return string(t.Verdict)
}

func proofLines(trials []workspace.NamedTrial) (lines []string) {
	for _, t := range trials {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s  %s: %s  %s", console.LocalTime(t.Time), t.Name, verdictOf(t), t.Revision(12))))
	}
	return lines
}

func describeCheck(t workspace.TaskView) string {
	if t.Check != "" && t.Status == "completed" && len(t.Proofs) == 0 {
		return t.Check + " (never run here: the task arrived already completed)"
	} else if t.Confirm {
		return t.Check + " (a second agent must confirm it)"
	}
	return t.Check
}
