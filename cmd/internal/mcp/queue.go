package mcp

import (
	"context"
	"time"

	"github.com/awp/awp/workspace"
)

type lifetime struct {
	TTLSeconds int `json:"ttlSeconds,omitempty" jsonschema:"the lease's lifetime; by default 1800"`
}

// seconds saturates, so that a huge number is refused as one and does not wrap around.
func seconds(n int) time.Duration { return time.Duration(max(min(n, 1<<30), -1)) * time.Second }

type nextRequest struct {
	workspace.ReadyRequest
	lifetime
	WaitSeconds int `json:"waitSeconds,omitempty" jsonschema:"how long to wait for a task"`
}

type claimRequest struct {
	workspace.TaskName
	lifetime
}

type releaseRequest struct {
	workspace.TaskName
	Token string `json:"token,omitempty" jsonschema:"from your claim"`
}

type renewRequest struct {
	releaseRequest
	lifetime
}

type failRequest struct {
	releaseRequest
	Reason string `json:"reason"`
}

type lockRequest struct {
	Name  string `json:"name"`
	Token string `json:"token,omitempty" jsonschema:"the token of your lease, to renew the lease"`
	lifetime
	WaitSeconds int `json:"waitSeconds,omitempty" jsonschema:"how long to wait if someone else holds the lock"`
}

func sayClaim[Request any](_ Request, r workspace.ClaimResult) string {
	return receipt(r.Receipt, "You hold task %q of project %q until %s, with the token %s. "+
		"Give that token to task_update, task_renew and task_release.\n\nThe task, as data:\n\n%s",
		r.Slug, r.ProjectSlug, r.Expires.Format(time.RFC3339), r.Token, abridged(r.Brief(), r.Path))
}

// abridged keeps the end of a long brief too, which has the notes and the failures.
func abridged(brief, path string) string {
	const kept = 4000
	text := []rune(brief)
	if len(text) <= 2*kept {
		return brief
	}
	return string(text[:kept]) + "\n\n[Cut here: " + path + " has all of it.]\n\n" + string(text[len(text)-kept:])
}

// queueTools hand out work.
func queueTools() []tool {
	return []tool{
		adapted("task_next", func(ctx context.Context, w *ws, req nextRequest) (workspace.ClaimResult, error) {
			wait := seconds(max(req.WaitSeconds, 0))
			return w.NextTask(ctx,
				workspace.NextRequest{
					ProjectSlug: req.ProjectSlug, Tags: req.Tags, TTL: seconds(req.TTLSeconds), Wait: wait > 0, Timeout: wait,
				})
		}, sayClaim),
		adapted("task_claim", func(ctx context.Context, w *ws, req claimRequest) (workspace.ClaimResult, error) {
			return w.ClaimTask(ctx, workspace.ClaimRequest{TaskName: req.TaskName, TTL: seconds(req.TTLSeconds)})
		}, sayClaim),
		adapted("task_renew", func(ctx context.Context, w *ws, req renewRequest) (workspace.ClaimResult, error) {
			return w.RenewTask(ctx,
				workspace.LeaseRequest{TaskName: req.TaskName, Token: req.Token, TTL: seconds(req.TTLSeconds)})
		}, func(_ renewRequest, r workspace.ClaimResult) string {
			return receipt(r.Receipt, "You hold task %q until %s.", r.Slug, r.Expires.Format(time.RFC3339))
		}),
		adapted("task_release", func(ctx context.Context, w *ws, req releaseRequest) (workspace.ReleaseResult, error) {
			return w.ReleaseTask(ctx, workspace.LeaseRequest{TaskName: req.TaskName, Token: req.Token})
		}, func(_ releaseRequest, r workspace.ReleaseResult) string {
			return receipt(r.Receipt, "Released task %q (status: %s)", r.Slug, r.Status)
		}),
		adapted("task_fail", func(ctx context.Context, w *ws, req failRequest) (workspace.TaskResult, error) {
			return w.FailTask(ctx, workspace.FailRequest{TaskName: req.TaskName, Token: req.Token, Reason: req.Reason})
		}, func(_ failRequest, r workspace.TaskResult) string {
			if r.RetryAfter == "" {
				return receipt(r.Receipt, "Task %q is now blocked, until task_retry unblocks it.", r.Slug)
			}
			return receipt(r.Receipt, "Task %q is offered again from %s.", r.Slug, r.RetryAfter)
		}),
		worded("task_note", func(_ workspace.NoteRequest, r workspace.TaskResult) string {
			return receipt(r.Receipt, "Noted in %s", r.Path)
		}),
		adapted("lock", func(ctx context.Context, w *ws, req lockRequest) (workspace.HeldLock, error) {
			return w.Lock(ctx, workspace.LockRequest{
				Name: req.Name, Token: req.Token, TTL: seconds(req.TTLSeconds), Wait: seconds(max(req.WaitSeconds, 0)),
			})
		}, nil),
	}
}
