package attempts

import (
	"cmp"
	"context"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/wap"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// Testify returns this replica's receipt for the commitment in an event that it holds durably, or nil.
func Testify(r *replica.Replica, event journal.Hash) []byte {
	e, err := r.Store.Get(event)
	if err != nil || !e.Complete() || e.Kind != (experience.Filing{}).Kind() || e.Parts[0].Sealed {
		return nil
	}
	filing, _ := codec.Decode[experience.Filing](e.Body(0))
	var c wap.Signed[wap.Commitment]
	if c.UnmarshalJSON(filing.Record) != nil {
		return nil
	}
	receipt, _ := wap.Sign(wap.Receipt{
		Commitment: c.Integrity.Digest, WitnessedAt: r.Now().UTC().Truncate(time.Millisecond),
	}, r.Key)
	return receipt.Bytes()
}

type canvassOrder struct {
	Event    journal.Hash
	Digest   string
	Patience time.Duration
}

// canvassStep returns one receipt of each other agent that gave one, from a machine other than this.
var canvassStep = replica.Define("wap.canvass", op.Reads,
	func(j *replica.Job, order canvassOrder) (receipts [][]byte, err error) {
		me, err := j.Member()
		if err != nil {
			return nil, err
		}
		roster, err := j.Replica.Roster()
		if err != nil {
			return nil, err
		} else if cluster.IsAbsentHub(j) {
			return nil, cluster.ErrAbsentHub
		}
		ctx, cancel := context.WithTimeout(j.Ctx, order.Patience)
		defer cancel()
		err = cluster.WithNode(ctx, j, func(node *sync.Node) error {
			testimony, err := node.Canvass(ctx, order.Event)
			heard := map[journal.Key]bool{me.Agent.ID: true}
			for _, data := range testimony {
				var receipt wap.Signed[wap.Receipt]
				if receipt.UnmarshalJSON(data) != nil || receipt.Body.Commitment != order.Digest {
					continue
				}
				key, _ := keys.ParseDID(receipt.Integrity.Signer)
				if m, err := roster.Present(key); err == nil && !heard[m.Agent.ID] && !j.Replica.Holds(key) {
					heard[m.Agent.ID], receipts = true, append(receipts, data)
				}
			}
			return err
		})
		return receipts, err
	})

// gather asks until enough witnesses have answered. Without a daemon each attempt holds the lock, so the waiting is
// done here.
func (r *Recorder) gather(
	ctx context.Context, event journal.Hash, c wap.Signed[wap.Commitment],
) ([]wap.Signed[wap.Receipt], error) {
	const gap = 200 * time.Millisecond
	patience := cmp.Or(r.options.Patience, 10*time.Second)
	for deadline := time.Now().Add(patience); ; {
		gathered, err := canvassStep.Call(ctx, r.w, canvassOrder{event, c.Integrity.Digest, max(time.Until(deadline), gap)})
		receipts := parseAll[wap.Receipt](gathered)
		switch {
		case len(receipts) >= r.options.Witnesses:
			return receipts, nil
		case time.Until(deadline) > gap && (err == nil || op.HasCode(err, op.CodeNoHub)):
			if err := op.Pause(ctx, gap); err != nil {
				return receipts, err
			}
		case err != nil:
			return receipts, err
		default:
			return receipts, op.Failf(op.CodeNoWitness, "%d of %d witnesses answered within %v; "+
				"each is another agent's machine whose daemon is running, as awp members shows",
				len(receipts), r.options.Witnesses, patience)
		}
	}
}

// parseAll leaves out what is not a valid record of that type.
func parseAll[T wap.Body](lines [][]byte) (records []wap.Signed[T]) {
	for _, line := range lines {
		var record wap.Signed[T]
		if record.UnmarshalJSON(line) == nil {
			records = append(records, record)
		}
	}
	return records
}
