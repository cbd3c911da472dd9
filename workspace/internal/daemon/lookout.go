package daemon

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// descriptorBudget returns how many a notifier may hold open, or 0 if it needs none. With kqueue, on macOS and the
// BSDs, it holds one for each entry of each folder.
func descriptorBudget() int {
	if slices.Contains([]string{"darwin", "dragonfly", "freebsd", "netbsd", "openbsd"}, runtime.GOOS) {
		return 2048
	}
	return 0
}

// A lookout notices changes in folders. The system notifies it of as many as can be afforded, and it polls the rest.
type lookout struct {
	budget, spent int
	// notifier is nil if the system gives none.
	notifier *fsnotify.Watcher
	events   <-chan fsnotify.Event
	failures <-chan error
	polled   map[string]listing
}

// A listing has a folder's entries by their names.
type listing map[string]stamp

type stamp struct{ size, changed int64 }

func list(dir string) listing {
	entries, _ := os.ReadDir(dir) // one that is gone has none
	l := make(listing, len(entries))
	for _, entry := range entries {
		if entry.IsDir() {
			l[entry.Name()] = stamp{}
		} else if info, err := entry.Info(); err == nil {
			l[entry.Name()] = stamp{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return l
}

func (l *lookout) close() {
	if l.notifier != nil {
		_ = l.notifier.Close()
	}
	l.notifier, l.events, l.failures = nil, nil, nil
}

// follow looks out for these folders from now on, and reports whether it may have missed a change in one.
func (l *lookout) follow(dirs []string) (hasGap bool) {
	if l.notifier == nil {
		if l.notifier, _ = fsnotify.NewWatcher(); l.notifier != nil { // polls will do
			l.events, l.failures = l.notifier.Events, l.notifier.Errors
		}
	}
	watched, wanted := map[string]bool{}, l.affordable(dirs)
	if l.notifier != nil {
		for _, dir := range l.notifier.WatchList() {
			if watched[dir] = wanted[dir]; !wanted[dir] {
				_ = l.notifier.Remove(dir) // it may be gone
			}
		}
	}
	polled := map[string]listing{}
	for _, dir := range dirs {
		switch {
		case watched[dir]:
		case wanted[dir] && l.notifier != nil && l.notifier.Add(dir) == nil:
			hasGap = true
		case l.polled[dir] != nil:
			polled[dir] = l.polled[dir]
		default:
			polled[dir], hasGap = list(dir), true
		}
	}
	l.polled = polled
	return hasGap
}

// affordable chooses the folders that fit the budget, those that have changed last first.
func (l *lookout) affordable(dirs []string) map[string]bool {
	chosen := map[string]bool{}
	if l.budget == 0 {
		for _, dir := range dirs {
			chosen[dir] = true
		}
		return chosen
	}
	changed := map[string]time.Time{}
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err == nil {
			changed[dir] = info.ModTime()
		}
	}
	l.spent = 0
	newestFirst := func(a, b string) int { return changed[b].Compare(changed[a]) }
	for _, dir := range slices.SortedFunc(maps.Keys(changed), newestFirst) {
		room := l.budget/2 - l.spent // the other half is for files that come later
		if room <= 0 {
			break
		} else if cost := 1 + countEntries(dir, room); cost <= room {
			chosen[dir], l.spent = true, l.spent+cost
		}
	}
	return chosen
}

func countEntries(dir string, most int) int {
	f, err := os.Open(dir)
	if err != nil {
		return most
	}
	defer f.Close()
	names, _ := f.Readdirnames(most) // which fails if it is empty
	return len(names)
}

// charge counts an event against the budget. Past that it drops every watch, as nothing less stops a notifier that is
// going through a folder's new files, and reports that the folders must be followed anew.
func (l *lookout) charge(event fsnotify.Event) (isOverdrawn bool) {
	if event.Has(fsnotify.Create) {
		l.spent++
	}
	if isOverdrawn = l.budget > 0 && l.spent > l.budget; isOverdrawn {
		l.close()
	}
	return isOverdrawn
}

// poll returns what has changed in the folders that no notifier covers.
func (l *lookout) poll() (events []fsnotify.Event) {
	for dir, before := range l.polled {
		now := list(dir)
		for name, s := range now {
			if old, existed := before[name]; !existed || old != s {
				events = append(events, fsnotify.Event{Name: filepath.Join(dir, name), Op: fsnotify.Write})
			}
		}
		for name := range before {
			if _, exists := now[name]; !exists { // whether it was deleted or moved, the capture finds out
				events = append(events, fsnotify.Event{Name: filepath.Join(dir, name), Op: fsnotify.Rename})
			}
		}
		l.polled[dir] = now
	}
	return events
}
