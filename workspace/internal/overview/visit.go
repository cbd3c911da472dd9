package overview

import (
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// NoteVisitOp records, on this replica alone, that the acting agent's user is looking at the workspace. It returns when that
// was last recorded, or zero.
var NoteVisitOp = replica.Write("visit", func(tx *replica.Txn, _ op.None) (last time.Time, err error) {
	visits := tx.Store.Table("visits")
	data, err := visits.Get(tx.DID())
	if err != nil {
		return last, err
	} else if milliseconds, err := codec.Decode[int64](data); err == nil {
		last = time.UnixMilli(milliseconds)
	}
	batch := tx.Store.NewBatch()
	batch.Set(visits, tx.DID(), codec.Encode(tx.Now.UnixMilli()))
	return last, batch.Commit(false)
})
