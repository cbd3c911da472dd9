package daemon

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

func save(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	} else if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

// folders makes some with these many files, each changed later than the one before.
func folders(t *testing.T, sizes ...int) (dirs []string) {
	for i, size := range sizes {
		dir := t.TempDir()
		for n := range size {
			save(t, filepath.Join(dir, fmt.Sprint(n)), "first")
		}
		if err := os.Chtimes(dir, time.Time{}, time.Unix(int64(1000+i), 0)); err != nil {
			t.Fatal(err)
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

func TestFoldersPastTheBudgetArePolled(t *testing.T) {
	dirs := folders(t, 6, 6, 200)
	old, recent, huge := dirs[0], dirs[1], dirs[2]
	l := lookout{budget: 20}
	defer l.close()
	if !l.follow(dirs) || l.follow(dirs) {
		t.Error("only the first follow leaves a gap")
	}
	if watched := l.notifier.WatchList(); !slices.Equal(watched, []string{recent}) {
		t.Errorf("watched: %v", watched)
	}
	save(t, filepath.Join(huge, "7"), "saved in place")
	save(t, filepath.Join(old, "new"), "")
	if err := os.Remove(filepath.Join(huge, "8")); err != nil {
		t.Fatal(err)
	}
	got := map[string]bool{}
	for _, event := range l.poll() {
		got[event.Name] = true
	}
	want := map[string]bool{filepath.Join(huge, "7"): true, filepath.Join(huge, "8"): true, filepath.Join(old, "new"): true}
	if again := l.poll(); !maps.Equal(got, want) || len(again) > 0 {
		t.Errorf("polled %v, and then %v", got, again)
	}
	l.follow(dirs)
	if watched := l.notifier.WatchList(); !slices.Equal(watched, []string{old}) || l.polled[recent] == nil {
		t.Errorf("watched after a save in another: %v", watched)
	}
}

func TestAFolderThatOutgrowsTheBudgetIsLetGo(t *testing.T) {
	dirs := folders(t, 1)
	l := lookout{budget: 20}
	defer l.close()
	l.follow(dirs)
	for n := range 100 {
		save(t, filepath.Join(dirs[0], fmt.Sprint("new", n)), "")
	}
	created := 0
	for isOverdrawn := false; !isOverdrawn; {
		select {
		case event := <-l.events:
			if isOverdrawn = l.charge(event); event.Has(fsnotify.Create) {
				created++
			}
		case <-time.After(time.Minute):
			t.Fatalf("still watching after %d new files", created)
		}
	}
	if l.follow(dirs); created > l.budget || len(l.notifier.WatchList()) > 0 || l.polled[dirs[0]] == nil {
		t.Errorf("after %d new files it watches %v", created, l.notifier.WatchList())
	}
}
