package tasks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// Verdicts is what the queue that a replica has kept says of every task, and what one that is made anew says.
type Verdicts struct{ Kept, Fresh []string }

var VerdictsStep = replica.Query("test.verdicts", func(tx *replica.Txn, _ op.None) (v Verdicts, err error) {
	if v.Kept, err = verdicts(tx); err != nil {
		return v, err
	}
	q, all := replica.PartOf[queue](tx.Replica), replica.PartOf[ties](tx.Replica)
	defer func(keptQueue queue, keptTies ties) { *q, *all = keptQueue, keptTies }(*q, *all)
	*q, *all = queue{}, ties{}
	v.Fresh, err = verdicts(tx)
	return v, err
})

func verdicts(tx *replica.Txn) (lines []string, err error) {
	stuck, err := StuckTasks(tx)
	if err != nil {
		return nil, err
	}
	c, err := choose(tx, "", nil)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(c.byID)) {
		t := c.byID[id]
		lines = append(lines, fmt.Sprintln(id, *t.Task, t.waiting, t.until, t.awaited, t.lost, c.notable[id]))
	}
	for _, s := range stuck {
		lines = append(lines, s.String())
	}
	return append(lines, excuse(c.counts())), nil
}
