package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/awp/awp/cmd/internal/daemon"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/workspace"
)

func ttlFlag(cmd *cobra.Command, ttl *time.Duration) {
	cmd.Flags().Func("ttl", "how long the lease lasts, as a `DURATION` (default 30m)", func(text string) (err error) {
		if *ttl, err = time.ParseDuration(text); err != nil || *ttl <= 0 {
			return errors.New("give a time above zero in seconds, minutes or hours, like 90s, 30m or 48h")
		}
		return nil
	})
}

const (
	hubTimeoutUsage = "how long to wait for a hub (default 15s)"
	fenceUsage      = "the claim's `TOKEN` (default: this agent's last on the task)"
)

func (c *console) readyCommand() *cobra.Command {
	var req workspace.ReadyRequest
	return &cobra.Command{
		Use: "ready [PROJECT]", Short: "List the tasks that can be claimed, most urgent first", Args: cobra.MaximumNArgs(1), Example: "  awp task ready launch",
		RunE: operate(c, (*ws).ReadyTasks, with(&req, &req.ProjectSlug), func(r workspace.ReadyResult) {
			if len(r.Tasks) == 0 {
				c.line("%s.", protocol.Capitalise(r.Reason))
			} else {
				c.printTasks(r.Tasks, req.ProjectSlug == "")
			}
		}),
	}
}

func (c *console) nextCommand() *cobra.Command {
	var req workspace.NextRequest
	cmd := &cobra.Command{
		Use: "next [PROJECT]", Short: "Claim the most urgent task that is ready for this agent; exit 3 if there is none", Args: cobra.MaximumNArgs(1),
		Example: "  awp task next launch --wait --json",
		RunE: c.inWorkspace(func(ctx context.Context, w *ws, args []string) error {
			if req.ProjectSlug = optional(args, 0); req.Wait {
				if _, err := daemon.Brief(ctx, w); err != nil {
					return err
				}
			}
			result, err := w.NextTask(ctx, req)
			return respond(c, result, err, func() { c.printClaim(result) })
		}),
	}
	ttlFlag(cmd, &req.TTL)
	cmd.Flags().BoolVar(&req.Wait, "wait", false, "wait until there is one")
	cmd.Flags().DurationVar(&req.Timeout, "timeout", 0, "how long to wait (default 1h with --wait, else 15s for a hub)")
	return cmd
}

func (c *console) printClaim(r workspace.ClaimResult) {
	c.saved(r.Receipt, "Claimed %s/%s until %s, with the token %s", r.ProjectSlug, r.Slug, localTime(r.Expires), r.Token)
	c.body(r.Body)
}

func localTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

func describeLease(l *workspace.Lease) string {
	switch {
	case l == nil:
		return ""
	case time.Now().After(l.Expires):
		return fmt.Sprintf("%s, ran out at %s (token %s)", l.Name, localTime(l.Expires), l.Token)
	}
	return fmt.Sprintf("%s, until %s (token %s)", l.Name, localTime(l.Expires), l.Token)
}

func (c *console) claimCommand() *cobra.Command {
	var req workspace.ClaimRequest
	cmd := &cobra.Command{
		Use: "claim PROJECT SLUG", Short: "Take a task, with a lease; exit 3 if another holds it", Args: cobra.ExactArgs(2),
		Example: "  awp task claim launch research --ttl 2h",
		RunE:    operate(c, (*ws).ClaimTask, with(&req, &req.ProjectSlug, &req.TaskSlug), c.printClaim),
	}
	ttlFlag(cmd, &req.TTL)
	cmd.Flags().DurationVar(&req.Timeout, "timeout", 0, hubTimeoutUsage)
	return cmd
}

func (c *console) renewCommand() *cobra.Command {
	var req workspace.LeaseRequest
	cmd := &cobra.Command{
		Use: "renew PROJECT SLUG", Short: "Extend a lease; exit 3 if it is over", Args: cobra.ExactArgs(2),
		Example: `  awp task renew launch research --token "$TOKEN"`,
		RunE: operate(c, (*ws).RenewTask, with(&req, &req.ProjectSlug, &req.TaskSlug), func(r workspace.ClaimResult) {
			c.saved(r.Receipt, "Renewed %s/%s until %s", r.ProjectSlug, r.Slug, localTime(r.Expires))
		}),
	}
	cmd.Flags().StringVar(&req.Token, "token", "", fenceUsage)
	ttlFlag(cmd, &req.TTL)
	cmd.Flags().DurationVar(&req.Timeout, "timeout", 0, hubTimeoutUsage)
	return cmd
}

func (c *console) releaseCommand() *cobra.Command {
	var req workspace.LeaseRequest
	cmd := &cobra.Command{
		Use: "release PROJECT SLUG", Short: "End a lease, and put an unfinished task back in the queue", Args: cobra.ExactArgs(2),
		Example: `  awp task release launch research --token "$TOKEN"`,
		RunE: operate(c, (*ws).ReleaseTask, with(&req, &req.ProjectSlug, &req.TaskSlug), func(r workspace.ReleaseResult) {
			c.saved(r.Receipt, "Released %s/%s (status: %s)", r.ProjectSlug, r.Slug, r.Status)
		}),
	}
	cmd.Flags().StringVar(&req.Token, "token", "", fenceUsage)
	cmd.Flags().DurationVar(&req.Timeout, "timeout", 0, "how long to wait for a hub, before only journaling it (default 5s)")
	return cmd
}
