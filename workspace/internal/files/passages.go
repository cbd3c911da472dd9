package files

import (
	"bytes"
	"slices"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/reinstate"
	"github.com/awp/awp/workspace/internal/replica"
)

// asOfNow returns a file's conflicts, with kept sides that are what later changes have made of them.
func asOfNow(tx *replica.Txn, file projection.Entry) ([]projection.Conflict, error) {
	now, conflicts := file.Version.Content, slices.Clone(file.Conflicts)
	lines := slices.Concat([]byte("\n"), now, []byte("\n"))
	isStale := func(p projection.Passage) bool { return !bytes.Contains(lines, slices.Concat([]byte("\n"), p.Kept)) }
	stale := map[journal.Hash][]int{}
	for i, c := range conflicts {
		if _, isWhole := c.Rival(file.ID); !isWhole && c.Reason != projection.CreatedTwice && slices.ContainsFunc(c.Passages, isStale) {
			stale[c.Event] = append(stale[c.Event], i)
		}
	}
	if len(stale) == 0 {
		return conflicts, nil
	}
	err := tx.State.Turns(file.ID, func(change projection.Placed, after projection.Entry, _ bool) {
		for _, at := range stale[change.Event().Hash] {
			then, passages := after.Version.Content, slices.Clone(file.Conflicts[at].Passages)
			hunks := merge.Diff(then, now)
			for i, p := range passages {
				if start := reinstate.Nearest(then, p.Kept, p.Line); isStale(p) && start >= 0 {
					from, to := carried(hunks, start, start+len(p.Kept))
					passages[i].Line, passages[i].Kept = 1+bytes.Count(now[:from], []byte("\n")), now[from:to]
				}
			}
			conflicts[at].Passages = passages
		}
	})
	return conflicts, err
}

// refreshed has what [asOfNow] gave for the last listing, by a digest of each file with its conflicts. The dashboard lists
// them after every event, and to replay their files each time would hold up the writers.
type refreshed map[[32]byte][]projection.Conflict

// refresh replaces the conflicts of some files with those of [asOfNow].
func refresh(tx *replica.Txn, files []projection.Entry) (err error) {
	last, next := replica.PartOf[refreshed](tx.Replica), refreshed{}
	for i, file := range files {
		key := blake3.Sum256(append(codec.Encode(file.Conflicts), file.Version.Content...))
		if next[key] = (*last)[key]; next[key] == nil {
			if next[key], err = asOfNow(tx, file); err != nil {
				return err
			}
		}
		files[i].Conflicts = next[key]
	}
	*last = next
	return nil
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
