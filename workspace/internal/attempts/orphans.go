package attempts

import (
	"errors"
	"os"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/replica"
)

// A watch is this replica's note of an open commitment that it made. No other replica closes that.
type watch struct {
	// Origin is that of the folder where it was made. A copy has another.
	Origin string
	// It is an orphan after its Deadline or, if it has none, once nobody holds the lock of its Producer.
	Producer string
	Deadline int64 // in Unix ms
	// Receipts are for the experience that will resolve it.
	Receipts [][]byte
}

func watchTable(r *replica.Replica) journal.Table { return r.Store.Table("commitments") }

func watchKey(a replica.Actor, path string) string {
	id := a.ID()
	return string(id[:]) + path
}

// orphaned says why nobody will tell the commitment's outcome, or returns nil.
func orphaned(r *replica.Replica, w watch) error {
	if w.Deadline > 0 {
		if r.Now().UnixMilli() > w.Deadline {
			return errors.New("nobody resolved it by its deadline")
		}
		return nil
	}
	file, folder := producerLocks(r.Layout, w.Producer)
	if home.IsLocked(file) || home.IsLocked(folder) {
		return nil
	}
	_, _ = os.Remove(file), os.Remove(folder)
	return errors.New("its producer ended without recording the outcome")
}

// closeOrphans records as unknown the commitments whose producers have died. The caller writes the files.
func closeOrphans(tx *replica.Txn) error {
	batch := tx.Store.NewBatch()
	err := watchTable(tx.Replica).Scan("", "", func(key string, data []byte) (err error) {
		w, _ := codec.Decode[watch](data)
		reason := orphaned(tx.Replica, w)
		if w.Origin == tx.Replica.Origin && reason == nil {
			return nil
		}
		batch.Delete(watchTable(tx.Replica), key)
		for _, a := range tx.Replica.Actors() {
			if path, isIts := strings.CutPrefix(key, watchKey(a, "")); isIts && w.Origin == tx.Replica.Origin {
				err = closeOrphan(tx, a, path, reason, parseAll[wap.Receipt](w.Receipts))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return batch.Commit(false)
}

func closeOrphan(
	tx *replica.Txn, a replica.Actor, path string, reason error, receipts []wap.Signed[wap.Receipt],
) error {
	member, absent := tx.Replica.MemberFor(a)
	if err := tx.State.Advance(); err != nil || absent != nil {
		return err
	}
	filing := experience.Filing{Path: path}
	id, _ := projection.Permit(member, filing)
	file, err := tx.State.File(id)
	lines := experience.Lines(file.Version.Content)
	var c wap.Signed[wap.Commitment]
	// The commitment never became durable, is closed, or is redacted.
	if err != nil || len(lines) != 1 || c.UnmarshalJSON(lines[0]) != nil {
		return err
	}
	orphan, err := wap.Orphan(c, reason, a.Key, receipts...)
	if err != nil {
		return err
	}
	filing.Record = orphan.Bytes()
	if _, err := tx.Store.Append(a.Author.Event(filing)); err != nil { // also before a read
		return err
	}
	return tx.State.Advance()
}

func init() { replica.AfterScan = append(replica.AfterScan, closeOrphans) }
