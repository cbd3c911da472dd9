// Package touched lists the paths that have lately changed, in memory.
package touched

import (
	"math/rand/v2"
	"slices"
)

// A Log keeps them from when someone first asks. The zero one is empty.
type Log struct {
	// first numbers paths[0]. It starts at random, so that another process's mark is not taken for this one's.
	first uint64
	paths []string
}

// Note adds one.
func (l *Log) Note(path string) {
	const most = 1 << 16
	if l.first == 0 {
		return
	} else if len(l.paths) == most {
		l.first, l.paths = l.first+most/2, slices.Clone(l.paths[most/2:])
	}
	l.paths = append(l.paths, path)
}

// Since returns, in order, those since a mark, and the next mark. If it does not know the mark, isAll is set.
func (l *Log) Since(mark uint64) (paths []string, next uint64, isAll bool) {
	if l.first == 0 {
		l.first = 1 + rand.Uint64N(1<<62)
	}
	if next = l.first + uint64(len(l.paths)); mark < l.first || mark > next {
		return nil, next, true
	}
	return slices.Compact(slices.Sorted(slices.Values(l.paths[mark-l.first:]))), next, false
}
