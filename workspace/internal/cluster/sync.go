package cluster

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/files"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// HubPatience is how long to wait for a hub, or for progress, when the caller has set no timeout.
const HubPatience = 5 * time.Second

// syncRounds keeps a folder that is being saved to all the time from holding a sync for ever.
const syncRounds = 3

// SyncRequest is the request of [Workspace.Sync].
type SyncRequest struct {
	Timeout time.Duration `json:"timeout,omitempty" help:"how long to wait in all (default: until 5s pass without progress)"`
}

// SyncResult is its result.
type SyncResult struct {
	Hub    HubMode        `json:"hub"`
	Events uint64         `json:"events"`
	Heads  []journal.Hash `json:"heads"`
	// Conflicts counts those that are open, and Problems are the files that need attention.
	Conflicts int                  `json:"conflicts"`
	Problems  []projection.Finding `json:"problems"`
	// Incomplete are the events whose parts no hub has. They have no effect until those come.
	Incomplete []journal.Hash `json:"incomplete,omitempty"`
}

var syncStep = replica.Define("sync", op.Writes, syncReplica)

// SyncOp journals the hand edits, and returns when this replica and the hub hold the same events and the files are
// written.
var SyncOp = op.Declare("sync", op.Writes,
	func(ctx context.Context, w *op.Handle, req SyncRequest) (SyncResult, error) {
		// Without a daemon each attempt holds the lock, so the waiting is done here.
		for deadline := time.Now().Add(cmp.Or(req.Timeout, HubPatience)); ; {
			result, err := syncStep.Call(ctx, w, req)
			const gap = 250 * time.Millisecond
			if !op.HasCode(err, op.CodeNoHub) || time.Until(deadline) < 2*gap && ctx.Err() == nil {
				return result, err
			}
			if err := op.Pause(ctx, gap); err != nil {
				return result, op.ErrorOf(err)
			}
			if req.Timeout > 0 {
				req.Timeout = max(time.Until(deadline), gap)
			}
		}
	}).
	Command("sync", "Journal the saved files, and wait until this replica and the hub are in sync", "--timeout 30s")

func syncReplica(j *replica.Job, req SyncRequest) (SyncResult, error) {
	if _, err := j.Replica.Refresh(); err != nil {
		return SyncResult{}, err
	}
	if due := j.Replica.Due(); !due.IsZero() { // so that a deletion is sent too
		if err := op.Pause(j.Ctx, time.Until(due)+time.Millisecond); err != nil {
			return SyncResult{}, err
		} else if _, err := j.Replica.Refresh(); err != nil {
			return SyncResult{}, err
		}
	}
	ctx := j.Ctx
	if req.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, req.Timeout)
		defer cancel()
	}
	p, _, _ := PlacementOf(j.Replica)
	syncErr := WithNode(ctx, j, func(node *sync.Node) error {
		// Writing what has arrived can capture a save, which the hub must then have too.
		for range syncRounds {
			if err := node.Sync(ctx, cmp.Or(req.Timeout, HubPatience)); err != nil {
				return err
			}
			before := j.Replica.Store.End()
			if _, err := j.Replica.Refresh(); err != nil || j.Replica.Store.End() == before {
				return err
			}
		}
		return nil
	})
	if IsAbsentHub(j) {
		j.Notify("This replica is the hub, and its daemon is not running, so no other replica can reach it. Run awp up.")
	}
	if syncErr != nil {
		_, _ = j.Replica.Refresh() // so that the files have what did arrive
		return SyncResult{}, syncErr
	}
	return replica.View(j, func(tx *replica.Txn) (SyncResult, error) {
		if err := tx.Scan(); err != nil {
			return SyncResult{}, err
		}
		conflicts, err := files.CountConflicts(tx)
		if err != nil {
			return SyncResult{}, err
		}
		incomplete, err := j.Replica.ForSync().Missing()
		if len(incomplete) > 0 {
			j.Notify("Warning: %s", ExplainIncomplete(j.Replica, incomplete))
		}
		return SyncResult{
			p.Mode, tx.Store.Count(), tx.Store.Heads(), conflicts, replica.ProblemsIn(*tx.Report), incomplete,
		}, err
	})
}

// ExplainIncomplete says what brings the parts that some events lack.
func ExplainIncomplete(r *replica.Replica, events []journal.Hash) string {
	author, more := "its author", ""
	e, err := r.Store.Get(events[0])
	if roster, rosterErr := r.Roster(); err == nil && rosterErr == nil && roster.Member(e.Author) != nil {
		author = roster.Member(e.Author).Agent.Name
	}
	if len(events) > 1 {
		more = fmt.Sprintf(", as are %d more", len(events)-1)
	}
	return fmt.Sprintf("event %s is incomplete%s, and has no effect until its parts arrive; "+
		"run awp sync on the machine of %s, if that machine still exists", events[0].Short(), more, author)
}
