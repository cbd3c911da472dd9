package folder

import (
	"cmp"
	"maps"
	"slices"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection/internal/stored"
)

// A large file takes too long to hash, screen, store or write for other callers to wait. So it is a group by itself, and
// those steps run aside. Its path is busy meanwhile, which keeps the others from changing its record.
const largeFile = 2 << 20

func (d *Folder) isLarge(path string) bool {
	if !d.StaysOpen {
		return false
	}
	info, _ := filesys.Stat(d.absolute(path)) // inspecting it says what is wrong
	want, _ := d.state.PlacedAt(path)
	return max(info.Stamp.Size, int64(want.Size)) > largeFile && !filing.IsStandard(path)
}

func (d *Folder) occupy(path string) (release func()) {
	d.busy[path] = make(chan struct{})
	return func() {
		close(d.busy[path])
		delete(d.busy, path)
	}
}

// AwaitLargeFiles returns once no other caller is at work on one.
func (d *Folder) AwaitLargeFiles() {
	for len(d.busy) > 0 {
		finished := slices.Collect(maps.Values(d.busy))[0]
		d.aside(func() { <-finished })
	}
}

// aside is [projection.State.Aside] for work that does not use the folder either. The look that it is a part of goes on after it.
func (d *Folder) aside(work func()) {
	sorted, ids, removed, look := d.sorted, d.ids, d.removed, d.git.look
	d.removed = nil // which is the watcher's, and another caller's look must not keep
	d.state.Aside(work)
	d.sorted, d.ids, d.removed = sorted && (d.git.look == look || !d.git.hasNews()), ids, removed
}

// slowly runs a step that reads all of a sighting's file, aside if that is large.
func (d *Folder) slowly(s *sighting, step func() error) (err error) {
	if !s.isAlone {
		return step()
	}
	was, _, err := stored.Get[record](d.table, keyRecord+s.Path)
	if err != nil {
		return err
	}
	d.aside(func() { err = step() })
	if now, _, readErr := stored.Get[record](d.table, keyRecord+s.Path); err == nil && now != was { // it has been moved
		return cmp.Or(readErr, errChanging)
	}
	return err
}
