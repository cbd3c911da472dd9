package projection

import (
	"bytes"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/projection/internal/stored"
)

// A Rollup shows, in one shared file, a count of others. The count is derived, and is in no event.
// It starts with the first operation on any of them, so that files which were only adopted keep their bytes.
type Rollup struct {
	// Parent returns the path of the file that counts the one at path. That is path itself for a parent, and "" for neither.
	Parent func(path string) string
	// Mark says what a file counts as.
	Mark func(content []byte) string
	// Show returns a parent's content with the counts in it, by mark.
	Show func(content []byte, counts map[string]int) []byte
}

type tally struct {
	Exists, Live bool
	Mark         string
}

// totals add up a parent's tallies, so that a change to one costs the same however many there are.
type totals struct {
	Counts map[string]int
	Live   int
}

func (sum *totals) add(t tally, times int) {
	if t.Exists {
		sum.Counts[t.Mark] += times
	}
	if t.Live {
		sum.Live += times
	}
}

// roll brings up to date the parents of a page's files, and adds them to those.
func (p page) roll(r Rollup, files map[FileID]*folded) error {
	children := map[FileID][]*folded{}
	for id, f := range files {
		if parent := (FileID{Path: r.Parent(id.Path)}); parent.Path != "" && !id.IsStray() {
			children[parent] = append(children[parent], f)
		}
	}
	for parent, changed := range children {
		sum, err := p.retally(r, parent, changed)
		if err != nil {
			return err
		}
		if files[parent] == nil {
			f, found, err := stored.Get[folded](p.table, keyFile+parent.key())
			if err != nil {
				return err
			} else if !found {
				continue
			}
			files[parent] = &f
		}
		p.show(r, files[parent], sum)
	}
	return nil
}

func (p page) retally(r Rollup, parent FileID, changed []*folded) (totals, error) {
	sum, found, err := stored.Get[totals](p.table, keyTotals+parent.key())
	if err != nil {
		return sum, err
	} else if !found {
		sum.Counts = map[string]int{}
	}
	for _, f := range changed {
		if f.ID == parent {
			continue
		}
		key, now := keyTally+parent.key()+f.ID.Path, tally{f.File.Exists, f.Operated || f.Count > 1, r.Mark(f.File.Content)}
		was, _, err := stored.Get[tally](p.table, key)
		if err != nil {
			return sum, err
		}
		sum.add(was, -1)
		sum.add(now, 1)
		p.batch.Set(p.table, key, codec.Encode(now))
	}
	p.batch.Set(p.table, keyTotals+parent.key(), codec.Encode(sum))
	return sum, nil
}

func (p page) show(r Rollup, f *folded, sum totals) {
	if f.Shown = nil; (f.Operated || sum.Live > 0) && f.File.Exists {
		if shown := r.Show(f.File.Content, sum.Counts); !bytes.Equal(shown, f.File.Content) {
			f.Shown = shown
		}
	}
	if f.Digest = DigestOf(f.content()); len(f.Shown) > 0 {
		p.batch.Set(p.table, versionKey(f.ID, f.Digest), codec.Encode(f.Arrived))
	}
}

// Counts returns those of the files below a parent, in any letter case, by their marks.
func (s *State) Counts(parent string) (map[string]int, error) {
	counts := map[string]int{}
	return counts, stored.Each(s.table, keyTotals+FileID{Path: parent}.group(), func(_ string, sum totals) error {
		for mark, n := range sum.Counts {
			counts[mark] += n
		}
		return nil
	})
}

// DiffersOnlyInCounts reports whether content is a parent's as it is now, but for what is derived.
func (s *State) DiffersOnlyInCounts(id FileID, content []byte) bool {
	for _, area := range areas {
		for _, r := range area.Rollups {
			if r.Parent(id.Path) == id.Path {
				now, _ := s.File(id)
				return now.Exists && bytes.Equal(r.Show(content, nil), r.Show(now.Version.Content, nil))
			}
		}
	}
	return false
}

// content returns the file's bytes as they go to disk.
func (f folded) content() []byte {
	if len(f.Shown) > 0 {
		return f.Shown
	}
	return f.File.Content
}
