package workspace

import (
	"cmp"
	"context"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/audit"
)

// A recordsRequest with no End asks for all that there is now, and for its checkpoint.
type recordsRequest struct{ From, End uint64 }

type recordsPage struct {
	Records             []journal.Record
	Next, End, Maskings uint64
	Claims              journal.Checkpoint
	Incomplete          []journal.Hash
}

var recordsOperation = define("records", needsRecords, func(j *job, req recordsRequest) (page recordsPage, err error) {
	if page.End = req.End; req.End == 0 {
		// One that is completed meanwhile is in the first list, and one that arrives meanwhile is in the second.
		before, beforeErr := j.store.Incomplete()
		page.Claims, page.End = j.store.Checkpoint()
		after, afterErr := j.store.Incomplete()
		if page.Incomplete, err = append(before, after...), cmp.Or(beforeErr, afterErr); err != nil {
			return page, err
		}
	}
	page.Records, page.Next, err = j.store.Records(req.From, page.End)
	page.Maskings = j.store.Maskings()
	return page, err
})

func (l layout) mustHaveJournal() error {
	if err := l.mustExist(); err != nil || l.hasJournal() {
		return err
	}
	return cmp.Or[error](l.checkMayAdopt(), failf(CodeNotFound, "%s has no journal yet; awp init starts one", l.root))
}

// Audit verifies the replica's events and folds them anew, trusting nothing that was derived from them.
// It changes nothing, and reads a page at a time, so it does not stall writers. The caller closes the result.
func (w *Workspace) Audit(ctx context.Context) (_ *audit.Replay, err error) {
	defer classify(&err)
	if err := w.mustHaveJournal(); err != nil {
		return nil, err
	}
	s, err := w.replicaDir().load()
	if err != nil {
		return nil, err
	}
	first, err := recordsOperation.call(ctx, w, recordsRequest{})
	if err != nil {
		return nil, err
	}
	first.Claims.Journal, first.Claims.Incomplete = s.Journal, first.Incomplete
	source := audit.Source{Claims: first.Claims, Fold: s.fold(), Dir: w.root, More: w.recordsFrom(first.End)}
	source.Fold.Progress = func(stage string, done, total int) { w.progress(Progress{stage, done, total}) }
	source.Records = func(yield func([]journal.Record, error) bool) {
		page, err := first, error(nil)
		for yield(page.Records, err) && err == nil && len(page.Records) > 0 && page.Next < first.End {
			if page, err = recordsOperation.call(ctx, w, recordsRequest{page.Next, first.End}); err == nil && page.Maskings != first.Maskings {
				err = failf(CodeBusy, "a redaction changed the journal while it was being read; run this again")
			}
		}
	}
	return audit.Run(source)
}

// recordsFrom returns a function that waits for the log's next records.
func (w *Workspace) recordsFrom(next uint64) func(context.Context) ([]journal.Record, error) {
	return func(ctx context.Context) ([]journal.Record, error) {
		for {
			page, err := recordsOperation.call(ctx, w, recordsRequest{From: next})
			if err != nil || len(page.Records) > 0 {
				next = max(next, page.Next)
				return page.Records, err
			}
			if err := pause(ctx, 250*time.Millisecond); err != nil {
				return nil, err
			}
		}
	}
}

// Checkpoint signs, as this replica's first member, the heads that an audit of it has verified.
func (w *Workspace) Checkpoint(replay *audit.Replay) (_ journal.Checkpoint, err error) {
	defer classify(&err)
	s, err := w.replicaDir().load()
	if err != nil {
		return journal.Checkpoint{}, err
	}
	key, err := s.key(w.keyFile())
	if err != nil {
		return journal.Checkpoint{}, err
	}
	return replay.Checkpoint(key), nil
}
