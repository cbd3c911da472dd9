package tasks

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/awp/awp/journal/lease"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/holding"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// NextRequest is the request of [Workspace.NextTask].
type NextRequest struct {
	// ProjectSlug is by default every project.
	ProjectSlug string        `json:"projectSlug,omitempty"`
	TTL         time.Duration `json:"ttl,omitempty" flag:"positive" help:"how long the lease lasts (default 30m)"`
	Wait        bool          `json:"wait,omitempty" help:"wait until there is a task"`
	Timeout     time.Duration `json:"timeout,omitempty" help:"how long to wait (default 1h with --wait, else 15s for a hub)"`
	Tags        []string      `json:"tags,omitempty" help:"only a task with all of these tags"`
	// Drain ends a wait once no task waits for a retry, or for a worker that may yet fail or free one.
	Drain bool `json:"drain,omitempty" flag:"-"`
	// OnlyAccepted passes over a task whose check has not been accepted on this replica.
	OnlyAccepted bool `json:"-" cbor:"onlyAccepted" flag:"-"`
}

// An offer is a claim or, without one, why there is none.
type offer struct {
	Claim  *ClaimResult
	Excuse string
	// Wait is for what could change that, unless IsDrained says that nothing will.
	Wait      holding.Wait
	IsDrained bool
}

var nextStep = replica.Define("task.next", op.Writes, claimNext)

// NextTaskOp claims the most urgent ready task that is not assigned to another, and whose project's gates the
// acting agent passes. If there is none, it fails with [CodeNoneReady] and says why.
var NextTaskOp = op.Declare("task.next", op.Writes, nextTask).
	Is(op.Core|op.Daily).
	Command("task next [PROJECT]", "Claim the most urgent task that is ready for this agent; exits 3 if no task is ready",
		"launch --wait --json", "--tag backend").
	Tool("task_next", "Claim the most urgent task that is ready for you. No other agent gets it while your lease lasts.")

func nextTask(ctx context.Context, w *op.Handle, req NextRequest) (ClaimResult, error) {
	asking, cancel := holding.Lingering(ctx)
	defer cancel()
	for deadline, isTold := time.Now().Add(cmp.Or(req.Timeout, time.Hour)), false; ; {
		asked, patience := time.Now(), req.Timeout
		if req.Wait {
			patience = min(max(time.Until(deadline), time.Millisecond), cluster.ClaimPatience)
		}
		o, err := cluster.RetryUntilHub(asking, w, nextStep, req, patience)
		switch {
		case req.Wait && op.HasCode(err, op.CodeNoHub) && time.Since(asked) > patience/2 && time.Until(deadline) > time.Second:
			if w.Notify != nil && !isTold {
				w.Notify("No hub answers; waiting for one.")
			}
			isTold = true
			continue
		case err != nil || o.Claim != nil:
			return *cmp.Or(o.Claim, &ClaimResult{}), err
		case !req.Wait || o.IsDrained || time.Now().After(deadline):
			return ClaimResult{}, op.Failf(op.CodeNoneReady, "%s", o.Excuse)
		}
		o.Wait.Longest = min(o.Wait.Longest, time.Until(deadline))
		if err := o.Wait.Do(ctx, w); err != nil {
			return ClaimResult{}, err
		}
	}
}

func claimNext(j *replica.Job, order cluster.LeaseOrder[NextRequest]) (o offer, err error) {
	req := order.Request
	if err := cluster.CheckTTL(req.TTL); err != nil {
		return o, err
	}
	s := search{req: req, tried: map[string]*queued{}}
	err = cluster.WithArbiter(j, order.Patience, func(rule cluster.Arbiter) (err error) {
		for o, err = replica.Update(j, s.look); err == nil && o.Claim == nil && len(s.candidates) > 0; {
			t := s.candidates[0]
			s.candidates, s.tried[t.id] = s.candidates[1:], t
			if o.Claim, err = tryFor(j, rule, order, t, &s.isContested); err == nil && o.Claim == nil && len(s.candidates) == 0 {
				o, err = replica.Update(j, s.look)
			}
		}
		return err
	})
	if err == nil && o.IsDrained {
		err = cluster.Exchange(j, cluster.HubPatience) // this replica may be behind
		o.IsDrained, o.Wait.Longest = j.Replica.Store.End() == o.Wait.Events, 0
	}
	return o, err
}

// A search is one request's way through the queue.
type search struct {
	req        NextRequest
	candidates []*queued
	tried      map[string]*queued
	// isContested is set once another has just had one of those.
	isContested bool
}

// look finds the next candidates or, if there are none, says why.
func (s *search) look(tx *replica.Txn) (o offer, err error) {
	o.Wait.Events = tx.Store.End()
	c, err := choose(tx, s.req.ProjectSlug, s.req.Tags)
	if err != nil {
		return o, err
	} else if o.Claim, err = retriedClaim(tx); o.Claim != nil || err != nil {
		return o, err
	}
	// One that is out of attempts is claimed only to be sure that nobody holds it, and is then blocked.
	c.taker = &s.req
	if s.candidates = append(c.first(whySpent, s.tried), c.first("", s.tried)...); len(s.candidates) == 0 {
		counts := c.counts()
		for id, was := range s.tried {
			if now := c.byID[id]; was.spent != "" && now != nil && now.waiting == whyStarted { // it has just been blocked
				counts[whyStarted]--
				counts[whySpent]++
			}
		}
		o.Excuse, o.Wait.Longest = excuse(counts), c.quietFor(s.isContested || counts[whyUnaccepted] > 0)
		o.IsDrained = s.req.Drain && !s.isContested && !c.mayMove(s.req.TTL)
	}
	return o, c.err
}

// tryFor returns nil if the task cannot be had, and notes if that is because another has just had it.
func tryFor(
	j *replica.Job, rule cluster.Arbiter, order cluster.LeaseOrder[NextRequest], t *queued, isContested *bool,
) (*ClaimResult, error) {
	result, err := win(j, rule, order.About(lease.Claim, t.path, lease.Token{}, order.Request.TTL), t.isStillReady)
	switch {
	case op.HasCode(err, op.CodeHeld), op.HasCode(err, op.CodeSuperseded):
		*isContested = *isContested || t.spent == ""
	case !op.HasCode(err, op.CodeInvalid):
		return &result, err
	}
	return nil, nil
}

// isStillReady checks what the arbiter does not: the task may have moved on since this replica last heard.
func (t *queued) isStillReady(tx *replica.Txn, now queued, p project.Project) error {
	isFreed := t.Status == blocked && now.Status == blocked && now.BlockedReason == "" && now.lease == t.lease
	if now.spent != "" {
		if err := noteSetback(tx, now, true); err != nil {
			return err
		}
	}
	if now.waiting != "" && !isFreed || now.reserved && !isMine(tx, *now.Task, p) || len(now.BlockedBy) > len(t.BlockedBy) {
		return op.Failf(op.CodeHeld, "the task is no longer ready")
	}
	return nil
}

// workersLease is the longest that is taken for a worker's, whose task soon ends or comes back.
const workersLease = 5 * time.Minute

// mayMove reports whether one of its tasks, or one that such a task waits for, is with a worker or waits for a retry.
func (c *choice) mayMove(ownTTL time.Duration) bool {
	seen := map[*queued]bool{}
	for rest := slices.Concat(c.all(whyRetry), c.all(whyHeld), c.all(whyBlocked)); len(rest) > 0; rest = rest[1:] {
		t := rest[0]
		isRetried := t.waiting == whyRetry && (c.folders != nil && !slices.Contains(c.folders, t.ProjectSlug) || slices.Contains([]string{whyRetry, whyUntagged}, c.why(t)))
		if isRetried || t.waiting == whyHeld && t.lease.Expires-t.lease.Since <= max(ownTTL, workersLease).Milliseconds() {
			return true
		} else if t.waiting == whyBlocked && !seen[t] {
			for _, id := range t.awaited {
				rest = append(rest, c.byID[id])
			}
		}
		seen[t] = true
	}
	return false
}

// quietFor returns how long the queue stays as it is, unless an event comes.
func (c *choice) quietFor(isUnsure bool) time.Duration {
	const recheck = 2 * time.Second
	longest, times := time.Hour, []time.Time{c.due}
	for id := range c.leased {
		times = append(times, c.byID[id].until)
	}
	for _, until := range slices.DeleteFunc(times, time.Time.IsZero) {
		longest = min(longest, max(until.Sub(c.tx.Now), 0)+time.Millisecond)
	}
	// No event tells when a file is put back or a check is accepted, or when a lease ends that only the arbiter knows of.
	if isUnsure || len(c.byWhy[whyMissing])+len(c.byWhy[whyUnread])+len(c.byWhy[whySpent]) > 0 {
		return min(longest, recheck)
	}
	return longest
}
