// Package history reads the journal's events.
package history

import (
	"context"
	"slices"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/audit"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// A recordsRequest with no End asks for all that there is now, and for its checkpoint.
type recordsRequest struct{ From, End uint64 }

type recordsPage struct {
	Records             []journal.Record
	Next, End, Maskings uint64
	Claims              journal.Checkpoint
	Incomplete          []journal.Hash
}

var recordsStep = replica.Define("records", op.RecordsOnly,
	func(j *replica.Job, req recordsRequest) (page recordsPage, err error) {
		if page.End = req.End; req.End == 0 {
			// One that is completed meanwhile is in the first list, and one that arrives meanwhile is in the second.
			before, err := j.Replica.Store.Incomplete()
			if err != nil {
				return page, err
			}
			page.Claims, page.End = j.Replica.Store.Checkpoint()
			after, err := j.Replica.Store.Incomplete()
			if err != nil {
				return page, err
			}
			page.Incomplete = slices.Concat(before, after)
		}
		page.Records, page.Next, err = j.Replica.Store.Records(req.From, page.End)
		page.Maskings = j.Replica.Store.Maskings()
		return page, err
	})

// AuditOp verifies the replica's events and folds them anew, trusting nothing that was derived from them.
// It changes nothing, and reads a page at a time, so it does not stall writers. The caller closes the result.
var AuditOp = op.Declare("audit", op.Reads,
	func(ctx context.Context, w *op.Handle, _ op.None) (_ *audit.Replay, err error) {
		if err := home.Of(w).MustHaveJournal(); err != nil {
			return nil, err
		}
		s, err := home.Of(w).ReplicaDir().Load()
		if err != nil {
			return nil, err
		}
		first, err := recordsStep.Call(ctx, w, recordsRequest{})
		if err != nil {
			return nil, err
		}
		first.Claims.Journal, first.Claims.Incomplete = s.Journal, first.Incomplete
		source := audit.Source{Claims: first.Claims, Fold: s.FoldConfig(), Dir: w.Root, More: recordsFrom(w, first.End)}
		source.Fold.Progress = func(stage string, done, total int) {
			w.Report(op.Progress{Stage: stage, Done: done, Total: total})
		}
		source.Records = func(yield func([]journal.Record, error) bool) {
			page, err := first, error(nil)
			for yield(page.Records, err) && err == nil && len(page.Records) > 0 && page.Next < first.End {
				page, err = recordsStep.Call(ctx, w, recordsRequest{page.Next, first.End})
				if err == nil && page.Maskings != first.Maskings {
					err = op.Failf(op.CodeBusy, "a redaction changed the journal while it was being read; run this again")
				}
			}
		}
		return audit.Run(source)
	})

// recordsFrom returns a function that waits for the log's next records.
func recordsFrom(w *op.Handle, next uint64) func(context.Context) ([]journal.Record, error) {
	return func(ctx context.Context) ([]journal.Record, error) {
		for {
			page, err := recordsStep.Call(ctx, w, recordsRequest{From: next})
			if err != nil || len(page.Records) > 0 {
				next = max(next, page.Next)
				return page.Records, err
			}
			if err := op.Pause(ctx, 250*time.Millisecond); err != nil {
				return nil, err
			}
		}
	}
}

// Checkpoint signs, as this replica's first member, the heads that an audit of it has verified.
func Checkpoint(w *op.Handle, replay *audit.Replay) (_ journal.Checkpoint, err error) {
	defer op.Classify(&err)
	s, err := home.Of(w).ReplicaDir().Load()
	if err != nil {
		return journal.Checkpoint{}, err
	}
	key, err := s.Key(home.Of(w).KeyFile())
	if err != nil {
		return journal.Checkpoint{}, err
	}
	return replay.Checkpoint(key), nil
}
