package daemon

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/workspace/internal/attempts"
	"github.com/awp/awp/workspace/internal/replica"
)

const (
	// A save is captured once the folder has been quiet this long, so that one made in several writes is whole.
	quiet       = 50 * time.Millisecond
	longestWait = time.Second
	// Notifications miss saves behind links and on network drives, so the folder is also scanned.
	shortestScanGap = 2 * time.Second
	longestScanGap  = 5 * time.Minute
	// Between those, the gap is this many times as long as the scan took.
	scanShare = 500
	// Folders without notifications are polled more often, as that takes no lock.
	shortestPollGap = time.Second
	pollShare       = 20
)

// watcher journals saves as they happen.
type watcher struct {
	daemon  *daemon
	lookout lookout
	// saved holds the paths that have changed, each with whether its file was deleted.
	saved   map[string]bool
	since   time.Time
	capture *time.Timer
	scan    *time.Timer
	// lastScan is how long the one before took. One slow scan has mostly waited, or captured many saves.
	lastScan time.Duration
}

func (d *daemon) watch(ctx context.Context) {
	w := watcher{daemon: d, saved: map[string]bool{}, capture: time.NewTimer(0), scan: time.NewTimer(0)}
	w.lookout.budget = descriptorBudget()
	defer w.lookout.close()
	poll, recheck := time.NewTimer(shortestPollGap), time.NewTimer(shortestScanGap)
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-w.lookout.events:
			if w.note(event); w.lookout.charge(event) {
				w.scan.Reset(quiet)
			}
		case <-poll.C:
			started := time.Now()
			for _, event := range w.lookout.poll() {
				w.note(event)
			}
			poll.Reset(max(shortestPollGap, pollShare*time.Since(started)))
		case <-recheck.C:
			recheck.Reset(w.recheck())
		case err := <-w.lookout.failures:
			d.replica.LogFailure("watch the folder", err)
			w.scan.Reset(quiet)
		case <-w.capture.C:
			attempts.AwaitLull(ctx, w.daemon.replica)
			w.captureSaved()
		case <-w.scan.C:
			attempts.AwaitLull(ctx, w.daemon.replica)
			w.scanAll()
		}
	}
}

func (w *watcher) note(event fsnotify.Event) {
	path, err := filepath.Rel(w.daemon.replica.Layout.Root, event.Name)
	if err != nil || event.Op == fsnotify.Chmod {
		return
	}
	if info, err := os.Stat(event.Name); err == nil && info.IsDir() || path == folder.IgnoreFile {
		w.scan.Reset(quiet)
		return
	}
	if len(w.saved) == 0 {
		w.since = time.Now()
	}
	path = filepath.ToSlash(path)
	w.saved[path] = w.saved[path] || event.Has(fsnotify.Remove)
	w.capture.Reset(min(quiet, longestWait-time.Since(w.since)))
}

func (w *watcher) captureSaved() {
	defer clear(w.saved)
	if len(w.saved) == 0 || !w.daemon.InPlace() {
		return
	}
	w.daemon.replica.LogFailure("capture saves", w.daemon.replica.Maintain(func(tx *replica.Txn) error {
		return tx.Folder.CaptureNoticed(w.saved)
	}))
	w.scanWhenDue()
}

// scanWhenDue looks again at a file that has just gone, or that git is at work on.
func (w *watcher) scanWhenDue() {
	if due := w.daemon.replica.Due(); !due.IsZero() {
		w.scan.Reset(max(quiet, time.Until(due)))
	}
}

func (w *watcher) scanAll() {
	started := time.Now()
	defer func() {
		took := time.Since(started)
		w.scan.Reset(max(shortestScanGap, min(scanShare*min(took, w.lastScan), longestScanGap)))
		w.lastScan = took
		w.scanWhenDue()
	}()
	if !w.daemon.InPlace() {
		return
	}
	if dirs := w.refresh(); len(dirs) > 0 && w.lookout.follow(dirs) { // a save may have fallen between the scan and the watch
		w.refresh()
	}
}

// refresh returns the folders in which a save would matter.
func (w *watcher) refresh() (dirs []string) {
	r := w.daemon.replica
	r.LogFailure("scan the folder", r.Maintain(func(tx *replica.Txn) error {
		report, err := tx.Rescan(0)
		dirs = report.Folders()
		return err
	}))
	for i, dir := range dirs {
		dirs[i] = r.Layout.Absolute(dir)
	}
	return dirs
}

// recheck looks at the files that scans take to be unchanged, and returns how long to wait before doing so again.
func (w *watcher) recheck() time.Duration {
	r, started := w.daemon.replica, time.Now()
	r.LogFailure("scan the folder", r.Maintain(func(tx *replica.Txn) error { return tx.Folder.Recheck() }))
	return max(shortestScanGap, min(scanShare*time.Since(started), longestScanGap))
}
