package workspace

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/projection/reputation"
	"github.com/awp/awp/wap"
)

// File is a Markdown file as the journal has it: a shared one, or one of the acting agent's.
type File struct {
	// Path is as if that agent's files were at the top.
	Path    string
	Exists  bool
	Content []byte
	// Lease is a task's last, unless it was released. It may have run out.
	Lease *Lease
	// Attempt is set for a file of WAP records. Forecasts are then those that count towards calibration.
	Attempt   *Attempt
	Forecasts []wap.Forecast
	// Signals are a reputation profile's, checked against the journal.
	Signals []reputation.Record
}

// Update is what has changed since the one before.
type Update struct {
	// IsAll says that Files are all that there are. Whatever was kept of earlier ones must go, as it may have been redacted.
	IsAll bool
	Files []File
	// Events counts the journal's.
	Events uint64
	ConflictsResult
}

// A viewpoint is the folder of the agent whose files are wanted: "" at the top, or else with its last slash.
type viewpoint string

func (d *desk) viewpoint() viewpoint {
	return viewpoint(strings.TrimSuffix(d.pathOf(identityFile), identityFile))
}

// owns returns a test for those of the agent's files whose paths in its own folder match.
func (v viewpoint) owns(match func(path string) bool) func(local string) bool {
	return func(local string) bool {
		inner, isBelow := strings.CutPrefix(local, string(v))
		return isBelow && match(inner)
	}
}

// covers reports whether a path is that of a shared file, or of one of the agent's own.
func (v viewpoint) covers(local string) bool {
	path, isBelow := strings.CutPrefix(local, string(v))
	return projection.ScopeOf(local) == projection.Shared || isBelow && !strings.HasPrefix(path, "agents/")
}

func (v viewpoint) sees(local string) (path string, seen bool) {
	return strings.TrimPrefix(local, string(v)), v.covers(local) && strings.HasSuffix(strings.ToLower(local), ".md")
}

func fileOf(path string, entry projection.Entry, roster *authority.Roster) File {
	f := File{Path: path, Exists: entry.Exists, Content: entry.Version.Content}
	switch {
	case !f.Exists:
	case project.TaskFiles.Holds(path):
		f.Lease = leaseOf(project.TenureOf(entry.Ledger).Lease, roster)
	case reputation.Files.Holds(path):
		profile, _ := reputation.Read(path, f.Content, time.Time{}) // whose fault is in a rating
		f.Signals = profile.VerifiedBy(entry.Ledger).Signals
	case experience.IsShared(path), experience.IsPrivate(path):
		a := attemptIn(roster, entry)
		if b, isAttempt := a.brief(roster); isAttempt {
			e, _ := wap.As[wap.Experience](a.last())
			f.Attempt, f.Forecasts = &b, e.Body.Forecasts()
		}
	}
	return f
}

// position is how far a follower has come.
type position struct{ Mark, Events, Maskings uint64 }

type news struct {
	Update
	Position position
	Paths    []string
}

var newsOperation = define("follow", needsDaemon, func(j *job, since position) (news, error) {
	for {
		grown := j.store.Grown()
		n, err := atDesk(j, func(d *desk) (news, error) { return d.newsSince(since) })
		if err != nil || n.Position != since {
			return n, err
		}
		select {
		case <-grown:
		case <-j.ctx.Done():
			return n, j.ctx.Err()
		}
	}
})

func (d *desk) newsSince(since position) (n news, err error) {
	if n.Position.Maskings = d.store.Maskings(); n.Position.Maskings != since.Maskings {
		since.Mark = 0
	}
	n.Events, n.Position.Events = d.store.Count(), d.store.End()
	var errs [3]error
	n.Paths, n.Position.Mark, n.IsAll, errs[0] = d.state.ChangedSince(since.Mark)
	n.Conflicts, errs[1] = d.openConflicts()
	n.Void, errs[2] = d.reader().Voids()
	return n, cmp.Or(errs[:]...)
}

type filesPage struct {
	Files []File
	// Done counts the paths that it covers.
	Done int
}

// filesPerPage and bytesPerPage keep a follower from holding up the writers.
const filesPerPage, bytesPerPage = 256, 4 << 20

var followedOperation = query("follow.files", func(d *desk, paths []string) (page filesPage, err error) {
	from := d.viewpoint()
	for size := 0; page.Done < len(paths) && size < bytesPerPage && err == nil; page.Done++ {
		if path, seen := from.sees(paths[page.Done]); seen {
			var entry projection.Entry
			entry, err = d.state.FileAt(paths[page.Done])
			entry.Exists = entry.Exists && entry.Path == paths[page.Done]
			page.Files, size = append(page.Files, fileOf(path, entry, d.roster)), size+len(entry.Version.Content)
		}
	}
	return page, err
})

// Follow yields every file, and then those that change, on any machine, until an error. That is
// [CodeNoDaemon] unless the daemon is running. Changes that come while the caller is busy share an update.
func (w *Workspace) Follow(ctx context.Context) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		for since := (position{}); ; {
			n, err := newsOperation.call(ctx, w, since)
			for paths := n.Paths; len(paths) > 0 && err == nil; {
				var page filesPage
				page, err = followedOperation.call(ctx, w, paths[:min(len(paths), filesPerPage)])
				n.Files, paths = append(n.Files, page.Files...), paths[page.Done:]
			}
			if since = n.Position; !yield(n.Update, err) || err != nil {
				return
			}
		}
	}
}

var viewpointOperation = query("viewpoint", func(d *desk, _ none) (viewpoint, error) { return d.viewpoint(), nil })

// FilesAsOf returns those that an event and its ancestors give, by the start of its hash. It costs an [Workspace.Audit].
func (w *Workspace) FilesAsOf(ctx context.Context, event string) (files []File, err error) {
	defer classify(&err)
	from, err := viewpointOperation.call(ctx, w, none{})
	if err != nil {
		return nil, err
	}
	replay, err := w.Audit(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, replay.Close()) }()
	view, err := replay.AsOfEvent(event)
	if err != nil {
		return nil, err
	}
	roster, err := view.Roster()
	if err != nil {
		return nil, err
	}
	err = view.Files(func(entry projection.Entry) error {
		if path, seen := from.sees(entry.Path); seen {
			files = append(files, fileOf(path, entry, roster))
		}
		return nil
	})
	return files, err
}
