package workspace

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/sync"
)

// hubPatience is how long to wait for a hub, or for progress, when the caller has set no timeout.
const hubPatience = 5 * time.Second

// syncRounds keeps a folder that is being saved to all the time from holding a sync for ever.
const syncRounds = 3

// SyncRequest is the request of [Workspace.Sync].
type SyncRequest struct {
	// Timeout, if set, bounds the whole wait. Otherwise a sync goes on while it makes progress.
	Timeout time.Duration `json:"timeout,omitempty"`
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

var syncOperation = define("sync", needsReplica, (*job).sync)

// Sync journals the hand edits, and returns when this replica and the hub hold the same events and the files are written.
func (w *Workspace) Sync(ctx context.Context, req SyncRequest) (SyncResult, error) {
	// Without a daemon each attempt holds the lock, so the waiting is done here.
	for deadline := time.Now().Add(cmp.Or(req.Timeout, hubPatience)); ; {
		result, err := syncOperation.call(ctx, w, req)
		const gap = 250 * time.Millisecond
		if !hasCode(err, CodeNoHub) || time.Until(deadline) < 2*gap && ctx.Err() == nil {
			return result, err
		}
		if err := cmp.Or(ctx.Err(), pause(ctx, gap)); err != nil {
			return result, ErrorOf(err)
		}
		if req.Timeout > 0 {
			req.Timeout = max(time.Until(deadline), gap)
		}
	}
}

func (j *job) sync(req SyncRequest) (SyncResult, error) {
	if _, err := j.refresh(); err != nil {
		return SyncResult{}, err
	}
	if due := j.due(); !due.IsZero() { // so that a deletion is sent too
		if err := pause(j.ctx, time.Until(due)+time.Millisecond); err != nil {
			return SyncResult{}, err
		} else if _, err := j.refresh(); err != nil {
			return SyncResult{}, err
		}
	}
	ctx := j.ctx
	if req.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, req.Timeout)
		defer cancel()
	}
	p, _, _ := j.post()
	syncErr := j.withNode(ctx, func(node *sync.Node) error {
		// Writing what has arrived can capture a save, which the hub must then have too.
		for range syncRounds {
			if err := node.Sync(ctx, cmp.Or(req.Timeout, hubPatience)); err != nil {
				return err
			}
			before := j.store.End()
			if _, err := j.refresh(); err != nil || j.store.End() == before {
				return err
			}
		}
		return nil
	})
	if j.isAbsentHub() {
		j.notify("This replica is the hub, and its daemon is not running, so no other can reach it. Run awp up.")
	}
	return read(j.replica, func(report folder.Report) (SyncResult, error) {
		conflicts, err := j.openConflicts()
		incomplete, missingErr := j.forSync().Missing()
		if len(incomplete) > 0 && syncErr == nil {
			j.notify("Warning: %s", j.explainIncomplete(incomplete))
		}
		return SyncResult{p.mode, j.store.Count(), j.store.Heads(), len(conflicts), problemsIn(report), incomplete}, cmp.Or(syncErr, err, missingErr)
	})
}

func (r *replica) explainIncomplete(events []journal.Hash) string {
	author, more := "its author", ""
	e, err := r.store.Get(events[0])
	if roster, rosterErr := r.state.Roster(); cmp.Or(err, rosterErr) == nil && roster.Member(e.Author) != nil {
		author = roster.Member(e.Author).Agent.Name
	}
	if len(events) > 1 {
		more = fmt.Sprintf(", as are %d more", len(events)-1)
	}
	return fmt.Sprintf("event %s is incomplete%s, and has no effect until its parts come; run awp sync on the machine of %s, if that still exists", events[0].Short(), more, author)
}
