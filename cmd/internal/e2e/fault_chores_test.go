package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace"
)

// A promise is what a command of the fault run has acknowledged: that a mark is in the shared files once, or not at all.
type promise struct {
	chore, mark string
	count       int
}

// chores are what a worker does between two claims. Each returns how often its mark must be there, or false if that is unknown.
var chores = []struct {
	name string
	do   func(w worker, mark string) (count int, isKnown bool)
}{
	{"signals", func(w worker, mark string) (int, bool) {
		return 1, w.does(nil, "reputation", "signal", w.topic, "--dimension", "d", "--score", "1", "--agent-did", "did:example:x", "--agent-name", "x", "--message", mark)
	}},
	{"stale saves", worker.saveStale},
	{"stale saves", worker.saveStale},
	{"notes", func(w worker, mark string) (int, bool) { return 1, w.does(nil, "task", "note", "p", w.topic, mark) }},
	{"moves", func(w worker, _ string) (int, bool) { // of the task that all leave their notes on
		if w.id > 1 {
			return 0, false
		}
		var task workspace.TaskView
		return 0, w.does(&task, "task", "show", "p", w.topic) && w.does(nil, "mv", task.Path, project.TaskPath("p", fmt.Sprint(w.topic, "-", w.random.Uint32())))
	}},
	{"chunks", func(w worker, mark string) (int, bool) {
		size := 1 << 10
		if w.random.IntN(12) == 0 {
			size = 3 << 20
		}
		content := strings.Repeat(fmt.Sprint("\x00", w.random.Uint64()), size/20)
		return 1, w.saves(fmt.Sprintf("data/%s-%d.bin", w.topic, w.random.Uint32()), content+mark)
	}},
	{"retries", func(w worker, mark string) (int, bool) {
		task := fmt.Sprint(w.topic, "-", w.random.Uint32())
		return 1, w.does(nil, "task", "create", "p", task) && w.does(nil, "task", "fail", "p", task, mark) && w.does(nil, "task", "retry", "p", task)
	}},
	{"reverts", func(w worker, mark string) (int, bool) {
		var noted workspace.TaskResult
		return 0, w.does(&noted, "task", "note", "p", w.topic, mark) && w.does(nil, "revert", "--event", noted.Event.String(), "--yes")
	}},
}

// redact erases a note or, less often, some of a binary file. It reads the whole journal, so no worker waits for it.
func (w worker) redact(mark string) {
	var isThere bool
	if w.random.IntN(4) == 0 {
		isThere = w.saves(fmt.Sprintf("data/%s-%d.bin", w.topic, w.random.Uint32()), "\x00"+mark+"\n")
	} else {
		isThere = w.does(nil, "task", "note", "p", w.topic, mark)
	}
	if isThere && w.does(nil, "redact", "--text", mark, "--yes") {
		w.acknowledge(promise{"redactions", mark, 0})
	}
}

func (w worker) acknowledge(p promise) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.acknowledged = append(w.acknowledged, p)
}

func (w worker) doChore(mark string) {
	chore := chores[w.random.IntN(len(chores))]
	if count, isKnown := chore.do(w, mark); isKnown {
		w.acknowledge(promise{chore.name, mark, count})
	}
}

func (w worker) hasNoRoom(o outcome) bool {
	return w.isDiskFull.Load() && w.id == len(w.machines)-1 && (strings.Contains(o.stdout+o.stderr, "disk is full") || strings.Contains(o.stdout+o.stderr, "no space left"))
}

// does reports whether a command has succeeded. It may fail only because its machine is frozen or full.
func (w worker) does(result any, args ...string) bool {
	o := w.machine.try("awp", append(args, "--json")...)
	if args[0] == "mv" && strings.Contains(o.stderr, "has moved to") { // another machine was quicker
		return false
	} else if args[0] == "redact" && strings.Contains(o.stdout, string(workspace.CodeNotFound)) { // a killed daemon had done it
		return true
	}
	if o.exit != 0 && !strings.Contains(o.stdout, string(workspace.CodeFrozen)) && !w.hasNoRoom(o) {
		w.Errorf("awp %q failed on machine %d: %s%s", args, w.id, o.stdout, o.stderr)
	} else if o.exit == 0 && result != nil {
		check(json.Unmarshal([]byte(o.stdout), result))
	}
	return o.exit == 0
}

// saves replaces a file, as an editor does, and reports whether a command has seen that.
func (w worker) saves(path, content string) bool {
	temporary := w.machine.path(fmt.Sprint(".", w.random.Uint64(), ".tmp"))
	return os.WriteFile(temporary, []byte(content), 0o666) == nil && os.Rename(temporary, w.machine.path(path)) == nil && w.does(nil, "status")
}

// saveStale adds a line to the artifact as the worker last read it, whatever has arrived since.
func (w worker) saveStale(mark string) (int, bool) {
	path := "artifacts/" + w.topic + ".md"
	*w.read = cmp.Or(*w.read, w.machine.read(path)) + fmt.Sprintf("%x %s\n", w.random.Uint64(), mark)
	isSaved := w.saves(path, *w.read)
	if !isSaved || w.random.IntN(2) == 0 {
		*w.read = ""
	}
	return 1, isSaved
}

// checkPromises looks at one machine, and takes a text that a conflict keeps for one that is there.
func (t *trial) checkPromises(promises []promise) {
	m := t.any(t.machines)
	files, mark := map[string]int{}, regexp.MustCompile(`r\d+f\d+w\dn\d+x`)
	for path, content := range m.files() {
		for _, found := range mark.FindAllString(content, -1) {
			if filing.ScopeOf(path) == filing.Shared || strings.HasPrefix(path, "data/") {
				files[found]++
			}
		}
	}
	conflicts := m.awp("conflicts", "--json")
	for _, p := range promises {
		if isInAConflict := p.count > 0 && files[p.mark] == 0 && strings.Contains(conflicts, p.mark); files[p.mark] != p.count && !isInAConflict {
			t.Fatalf("%s: the files have %s %d times, and not %d", p.chore, p.mark, files[p.mark], p.count)
		}
	}
}
