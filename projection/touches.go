package projection

import (
	"math/rand/v2"
	"slices"
)

// touches lists the paths that have lately changed, in memory, from when someone first asks.
type touches struct {
	// first numbers paths[0]. It starts at random, so that another process's mark is not taken for this one's.
	first uint64
	paths []string
}

func (t *touches) note(path string) {
	const most = 1 << 16
	if t.first == 0 {
		return
	} else if len(t.paths) == most {
		t.first, t.paths = t.first+most/2, slices.Clone(t.paths[most/2:])
	}
	t.paths = append(t.paths, path)
}

// ChangedSince returns, in order, the paths whose files have come, gone or changed since an earlier call gave a mark, and
// the next mark. If it does not know the mark, such as 0 or a very old one, anything may have changed, and isAll is set.
func (s *State) ChangedSince(mark uint64) (paths []string, next uint64, isAll bool) {
	t := &s.touches
	if t.first == 0 {
		t.first = 1 + rand.Uint64N(1<<62)
	}
	if next = t.first + uint64(len(t.paths)); mark < t.first || mark > next {
		return nil, next, true
	}
	return slices.Compact(slices.Sorted(slices.Values(t.paths[mark-t.first:]))), next, false
}
