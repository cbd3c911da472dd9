// Package audit replays a journal from its stored bytes alone: every event is verified again, and every
// file folded again, in a store that is thrown away.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/bundle"
	"github.com/awp/awp/projection"
)

// Source is what is to be audited. Only the journal's id is taken on trust.
type Source struct {
	// Claims names the journal, and the newest events that the source says it has. Signed says that it must be a member's word.
	Claims journal.Checkpoint
	Signed bool
	// Records may end with a [*bundle.FrameError], which is a fault.
	Records iter.Seq2[[]journal.Record, error]
	// More, if set, waits for the records that follow.
	More func(context.Context) ([]journal.Record, error)
	// Fold says whose files to fold, and opens their sealed parts. Its Progress also hears of the verifying.
	Fold projection.Config
	// Dir, if set, is the folder that should hold those files.
	Dir string
}

// Fault is an event that is altered or missing, or a place where the source is broken.
type Fault struct {
	Event   journal.Hash `json:"event,omitzero"`
	Problem string       `json:"problem"`
}

func (f Fault) String() string {
	if f.Event == (journal.Hash{}) {
		return f.Problem
	}
	return fmt.Sprintf("event %s is %s", f.Event, f.Problem)
}

// Replay is the result of [Run]. Its [Reader] has the verified events, and the files that they all give.
type Replay struct {
	Reader
	source Source
	dir    string
	views  int

	faults []Fault
	// incomplete are the events that lack their parts, but for void ones.
	incomplete []journal.Hash
	// unplaced holds the records that are not in the store, each with the parent that it waits for, if that is why.
	unplaced map[journal.Hash]journal.Hash
	// masked holds the records that wait for a redaction to vouch for them.
	masked journal.Table
}

// Run replays a source. A fault is no error: see [Replay.Report].
func Run(source Source) (*Replay, error) {
	options := journal.Options{Journal: source.Claims.Journal, Scratch: true}
	dir, err := os.MkdirTemp("", "awp-replay-")
	if errors.Is(err, syscall.EROFS) || errors.Is(err, fs.ErrPermission) { // reading needs no write access
		options.FS = vfs.NewMem()
	} else if err != nil {
		return nil, err
	}
	r := &Replay{source: source, dir: dir, unplaced: map[journal.Hash]journal.Hash{}}
	if r.store, err = journal.Open(cmp.Or(dir, "replay"), options); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	r.masked, source.Fold.Folderless = r.store.Table("masked"), true
	if r.state, err = projection.OpenState(r.store, source.Fold); err == nil {
		err = r.run()
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close deletes the replay's store.
func (r *Replay) Close() error { return errors.Join(r.store.Close(), os.RemoveAll(r.dir)) }

func (r *Replay) run() error {
	for records, readErr := range r.source.Records {
		if err := r.take(records); err != nil {
			return err
		}
		if broken, isBroken := errors.AsType[*bundle.FrameError](readErr); isBroken {
			r.fault(journal.Hash{}, "the bundle is broken: %v", broken)
		} else if readErr != nil {
			return readErr
		}
		if progress := r.source.Fold.Progress; progress != nil {
			progress("Verifying events", int(r.store.Count()), int(r.source.Claims.Events))
		}
	}
	if err := cmp.Or(r.takeMasked(), r.findMissing(), r.checkClaims()); err != nil {
		return err
	}
	return r.state.Advance()
}

func (r *Replay) fault(event journal.Hash, format string, args ...any) {
	r.faults = append(r.faults, Fault{event, fmt.Sprintf(format, args...)})
}

func (r *Replay) take(records []journal.Record) error {
	receipt, err := r.store.Ingest(journal.BytesOf(records)...)
	if err != nil {
		return err
	}
	for _, orphan := range receipt.Waiting {
		r.unplaced[orphan.Event] = orphan.Parent
	}
	for _, rejection := range receipt.Rejected {
		event := rejection.Event
		if rejection.Input >= 0 {
			event = records[rejection.Input].Hash // what the others know it by, whatever its bytes hash to now
		}
		r.unplaced[event] = journal.Hash{}
		r.fault(event, "altered: %v", rejection.Reason)
	}
	for i, record := range records {
		if _, known := r.unplaced[record.Hash]; known || receipt.Hashes[i] == record.Hash {
			continue
		}
		if has, err := r.store.Has(record.Hash); err != nil {
			return err
		} else if !has {
			r.unplaced[record.Hash] = journal.Hash{}
			r.fault(record.Hash, "altered: another event is stored in its place")
		}
	}
	batch := r.store.NewBatch()
	for _, i := range receipt.Unattested {
		batch.Set(r.masked, string(records[i].Hash[:]), records[i].Bytes)
	}
	return batch.Commit(false)
}

// takeMasked tries the masked records again, once the redactions that follow them are known.
func (r *Replay) takeMasked() error {
	if err := r.state.Enforce(); err != nil {
		return err
	}
	batch := r.store.NewBatch()
	err := r.masked.Scan("", "", func(hash string, data []byte) error {
		receipt, err := r.store.Ingest(data)
		if len(receipt.Unattested) == 0 {
			batch.Delete(r.masked, hash)
		}
		return err
	})
	return cmp.Or(err, batch.Commit(false))
}
