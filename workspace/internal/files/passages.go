package files

import (
	"bytes"
	"slices"

	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/reinstate"
	"github.com/awp/awp/workspace/internal/replica"
)

// asOfNow returns a conflict whose kept sides are what later changes have made of them.
func asOfNow(tx *replica.Txn, file projection.Entry, c projection.Conflict) (_ projection.Conflict, err error) {
	now := file.Version.Content
	isStale := func(p projection.Passage) bool {
		return !bytes.Contains(slices.Concat([]byte("\n"), now, []byte("\n")), slices.Concat([]byte("\n"), p.Kept))
	}
	if _, isWhole := c.Rival(file.ID); isWhole || c.Reason == projection.CreatedTwice || !slices.ContainsFunc(c.Passages, isStale) {
		return c, nil
	}
	var then []byte
	err = tx.State.Turns(file.ID, func(change projection.Placed, after projection.Entry, _ bool) {
		if change.Event().Hash == c.Event {
			then = after.Version.Content
		}
	})
	hunks := merge.Diff(then, now)
	c.Passages = slices.Clone(c.Passages)
	for i, p := range c.Passages {
		if start := reinstate.Nearest(then, p.Kept, p.Line); isStale(p) && start >= 0 {
			from, to := carried(hunks, start, start+len(p.Kept))
			c.Passages[i].Line, c.Passages[i].Kept = 1+bytes.Count(now[:from], []byte("\n")), now[from:to]
		}
	}
	return c, err
}

// carried returns where a range of a text is once some hunks have changed that. It grows to take in any that it meets.
func carried(hunks []merge.Hunk, start, end int) (from, to int) {
	from, to = start, end
	for _, h := range hunks {
		growth := len(h.Text) - (h.End - h.Start)
		if h.End <= start {
			from, to = from+growth, to+growth
		} else if h.Start < end {
			from, to = from-max(start-h.Start, 0), to+growth+max(h.End-end, 0)
		}
	}
	return from, to
}
