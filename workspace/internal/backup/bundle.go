// Package backup takes a replica to and from files that outlast it.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/bundle"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/audit"
	"github.com/awp/awp/workspace/internal/history"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// withBundle calls use with the reader of a bundle's file.
func withBundle(path string, use func(*bundle.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return op.Failf(op.CodeNotFound, "the bundle cannot be read: %v", err)
	}
	defer f.Close()
	reader, err := bundle.NewReader(f)
	if _, isBroken := errors.AsType[*bundle.FrameError](err); isBroken {
		return op.Failf(op.CodeCorrupt, "%s is broken: %v; get another copy", path, err)
	} else if errors.Is(err, bundle.ErrNewer) {
		return fmt.Errorf("%s: %w", path, err)
	} else if err != nil {
		return op.Invalidf("%s: %v", path, err)
	}
	return use(reader)
}

// AuditBundle is [Workspace.Audit] for a bundle. It needs no workspace and no key, and reads only the sealed
// parts that the bundle discloses. Every agent's files are under agents/. progress may be nil.
func AuditBundle(ctx context.Context, path string, progress func(op.Progress)) (replay *audit.Replay, err error) {
	defer op.Classify(&err)
	err = withBundle(path, func(b *bundle.Reader) error {
		source := audit.Source{Claims: b.Checkpoint, Signed: true, Fold: projection.Config{Disclosed: b.Disclosed}}
		if progress != nil {
			source.Fold.Progress = func(stage string, done, total int) {
				progress(op.Progress{Stage: stage, Done: done, Total: total})
			}
		}
		source.Records = func(yield func([]journal.Record, error) bool) {
			b.Pages(func(page []journal.Record, err error) bool { return yield(page, errors.Join(ctx.Err(), err)) })
		}
		replay, err = audit.Run(source)
		return err
	})
	return replay, err
}

// ExportRequest is the request of [Workspace.Export].
type ExportRequest struct {
	// File is replaced only if it is a bundle.
	File string `json:"file"`
	// Disclose names files, folders or events whose sealed parts anyone who has the bundle may read.
	Disclose []string `json:"disclose,omitempty"`
}

// ExportResult is its result.
type ExportResult struct {
	File    string       `json:"file"`
	Journal journal.Hash `json:"journal"`
	Events  uint64       `json:"events"`
	// Disclosed counts the sealed parts that it opens.
	Disclosed int `json:"disclosed"`
}

// interruptible stops writing once its context is done.
type interruptible struct {
	ctx context.Context
	out io.Writer
}

func (w interruptible) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return w.out.Write(data)
}

// Export writes the events that an audit of this replica has verified as one file, which holds no private key.
func Export(
	ctx context.Context, w *op.Handle, replay *audit.Replay, req ExportRequest,
) (result ExportResult, err error) {
	defer op.Classify(&err)
	if info, err := os.Stat(req.File); err == nil && (!info.Mode().IsRegular() ||
		info.Size() > 0 && op.HasCode(withBundle(req.File, func(*bundle.Reader) error { return nil }), op.CodeInvalid)) {
		return result, op.Failf(op.CodeExists, "%s exists, and is not a bundle; name another file", req.File)
	}
	var header bundle.Header
	if header.Checkpoint, err = history.Checkpoint(w, replay); err != nil {
		return result, err
	}
	seen := map[journal.PartKey]bool{}
	for _, what := range req.Disclose {
		keys, err := replay.Disclosure(what)
		if err != nil {
			return result, err
		} else if len(keys) == 0 {
			return result, op.Failf(op.CodeNotFound,
				"%q names no sealed part that this replica can open; give a private file, a folder or an event", what)
		}
		for _, key := range keys {
			if !seen[key] {
				seen[key], header.Disclosed = true, append(header.Disclosed, key)
			}
		}
	}
	err = durable.Stream(req.File, 0o600, func(out io.Writer) error {
		return replay.Export(interruptible{ctx, out}, header)
	})
	return ExportResult{req.File, header.Checkpoint.Journal, header.Checkpoint.Events, len(header.Disclosed)}, err
}

// intake is what came of giving a replica some records.
type intake struct {
	Unattested int
	// Faulty says why the first of them that is altered, or lacks a parent, was not taken.
	Faulty string
}

func takeIn(r *replica.Replica, records []journal.Record) (intake, error) {
	receipt, err := r.Store.Ingest(journal.BytesOf(records)...)
	result := intake{Unattested: len(receipt.Unattested)}
	if len(receipt.Rejected) > 0 {
		result.Faulty = fmt.Sprintf("event %s is altered: %v", receipt.Rejected[0].Event.Short(), receipt.Rejected[0].Reason)
	} else if len(receipt.Waiting) > 0 {
		result.Faulty = fmt.Sprintf("event %s is missing", receipt.Waiting[0].Parent.Short())
	}
	return result, errors.Join(err, r.ForSync().Enforce())
}

var takeInStep = replica.Define("import", op.Writes, func(j *replica.Job, records []journal.Record) (intake, error) {
	return takeIn(j.Replica, records)
})

// importBundle gives a bundle's records to take, and returns the first fault in it, if any, apart from its errors.
func importBundle(path string, id journal.Hash, take func([]journal.Record) (intake, error)) (fault string, err error) {
	// what is masked is accepted only after its redaction
	for pass, again := 0, true; again && pass < 2 && err == nil; pass++ {
		fault, again = "", false
		err = withBundle(path, func(b *bundle.Reader) error {
			if b.Checkpoint.Journal != id {
				return op.Failf(op.CodeRefused, "the bundle is from journal %s, but this folder has journal %s; a folder can hold only one journal",
					b.Checkpoint.Journal.Short(), id.Short())
			}
			for page, readErr := range b.Pages {
				taken, err := take(page)
				if fault, again = cmp.Or(fault, taken.Faulty), again || taken.Unattested > 0; err != nil {
					return err
				} else if readErr != nil {
					fault = cmp.Or(fault, readErr.Error())
				}
			}
			return nil
		})
		if again && pass == 1 {
			fault = cmp.Or(fault, "an event is masked in a way that no valid redaction attests")
		}
	}
	return fault, err
}

// ImportRequest is the request of [Workspace.Import].
type ImportRequest struct {
	File string `json:"file"`
}

// ImportResult is its result.
type ImportResult struct {
	// Added counts the events that were new, and Events all that the replica now has.
	Added  uint64 `json:"added"`
	Events uint64 `json:"events"`
}

var settleStep = replica.Define("settle", op.Writes, func(j *replica.Job, _ op.None) (uint64, error) {
	_, err := j.Replica.Refresh()
	return j.Replica.Store.Count(), err
})

// ImportOp merges a bundle of this replica's journal, and returns when the files are written. Every event is verified.
// Of a damaged bundle it takes what is whole, and then fails with [CodeCorrupt].
var ImportOp = op.Declare("bundle.import", op.Writes,
	func(ctx context.Context, w *op.Handle, req ImportRequest) (result ImportResult, err error) {
		if !home.Of(w).HasJournal() {
			return result, op.Failf(op.CodeNoWorkspace, "%s is not a replica, and a bundle holds no keys; "+
				"first run awp join or awp key restore there, or read the bundle with awp-replay rebuild --bundle", w.Root)
		}
		s, err := home.Of(w).ReplicaDir().Load()
		if err != nil {
			return result, err
		} else if !home.Present(home.Of(w).ReplicaDir().Store()) { // as after awp key restore
			repaired, err := RepairOp.Call(ctx, w, RepairRequest{Bundle: req.File})
			return ImportResult{repaired.Events, repaired.Events}, err
		}
		first := w.AsFirst()
		before, err := settleStep.Call(ctx, first, op.None{})
		if err != nil {
			return result, err
		}
		fault, err := importBundle(req.File, s.Journal, func(page []journal.Record) (intake, error) {
			return takeInStep.Call(ctx, first, page)
		})
		if err != nil {
			return result, err
		}
		result.Events, err = settleStep.Call(ctx, first, op.None{})
		if result.Added = result.Events - min(before, result.Events); err == nil && fault != "" {
			err = op.Failf(op.CodeCorrupt,
				"%s is damaged: %s. Events imported from the undamaged part: %d; awp-replay verify --bundle lists every fault",
				req.File, fault, result.Added)
		}
		return result, err
	})
