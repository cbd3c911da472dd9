package audit

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
)

// ErrNoFile is returned by [Replay.Blame].
var ErrNoFile = errors.New("the journal has no such file")

// A View is the files as some of the events give them. It lasts as long as its [Replay].
type View struct{ state *projection.State }

func (r *Replay) view(includes func(*journal.Event) bool) (View, error) {
	r.views++
	state, err := r.state.AsOf(strconv.Itoa(r.views), includes)
	return View{state}, err
}

// AsOfEvent returns what an event and its ancestors give, by the start of its hash. The error may be [journal.ErrNotFound].
func (r *Replay) AsOfEvent(prefix string) (View, error) {
	e, err := r.store.Lookup(prefix)
	if err != nil {
		return View{}, err
	}
	return r.view(e.Includes)
}

// AsOfTime returns what the events up to a time give. It goes by their clocks, which never put one before its ancestors.
func (r *Replay) AsOfTime(t time.Time) (View, error) {
	return r.view(func(e *journal.Event) bool { return int64(e.Clock) <= t.UnixMilli() })
}

// Files visits its files, in the order of their paths.
func (v View) Files(visit func(projection.Entry) error) error { return v.state.Files(everyPath, visit) }

// Roster returns its members.
func (v View) Roster() (*authority.Roster, error) { return v.state.Roster() }

func everyPath(string) bool { return true }

// FileDiff is how one file differs between two views.
type FileDiff struct {
	Path string `json:"path"`
	// How is "added", "removed" or "changed".
	How string `json:"how"`
	// Diff is unified, or empty for a file that is not text.
	Diff string `json:"diff"`
}

func compare(before, after projection.Entry) (d FileDiff, differs bool) {
	d = FileDiff{Path: after.Path, How: "changed"}
	from, to := "a/"+before.Path, "b/"+after.Path
	switch {
	case before.Exists == after.Exists && bytes.Equal(before.Version.Content, after.Version.Content):
		return d, false
	case !before.Exists:
		d.How, from = "added", "/dev/null"
	case !after.Exists:
		d.Path, d.How, to = before.Path, "removed", "/dev/null"
	}
	if isText(before.Version.Content) && isText(after.Version.Content) {
		d.Diff = udiff.Unified(from, to, string(before.Version.Content), string(after.Version.Content))
	}
	return d, true
}

// DiffOf compares two versions of a file.
func DiffOf(before, after projection.Entry) FileDiff {
	d, _ := compare(before, after)
	return d
}

func isText(content []byte) bool { return utf8.Valid(content) && !chunk.IsList(content) }

// Diff compares the files within a path, which may be ".", with those of a later view.
func (v View) Diff(later View, within string) (diffs []FileDiff, err error) {
	diffs = []FileDiff{}
	wanted := func(path string) bool { return filing.IsWithin(path, within) }
	err = later.state.Files(wanted, func(after projection.Entry) error {
		before, err := v.state.File(after.ID)
		if diff, differs := compare(before, after); differs {
			diffs = append(diffs, diff)
		}
		return err
	})
	err = cmp.Or(err, v.state.Files(wanted, func(before projection.Entry) error {
		after, err := later.state.File(before.ID)
		if diff, _ := compare(before, after); !after.Exists {
			diffs = append(diffs, diff)
		}
		return err
	}))
	slices.SortFunc(diffs, func(a, b FileDiff) int { return strings.Compare(a.Path, b.Path) })
	return diffs, err
}
