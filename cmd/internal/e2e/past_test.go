package e2e

import (
	"bufio"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/awp/awp/workspace"
)

func TestRebuildGivesEveryPast(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	type past struct {
		step, head string
		files      map[string]string
	}
	var pasts []past
	for _, step := range []string{
		"memory log first --pin", "> MEMORY.md", "artifact create a", "> artifacts/a.md", "artifact commit a", "artifact create b", "artifact merge a b",
		"project create p", "task create p one", "task create p two --blocked-by one", "task next", "task update p one --status done", "> projects/p/tasks/two.md",
		"agent add Helper", "memory log second --as helper", "task claim p two --as helper", "task release p two --as helper", "up --name Renamed",
		"contract create c --delegate did:key:z1 --delegate-slug bot --description Work --criteria depth:1", "contract evaluate c --score depth=1",
		"swarm create s", "swarm role add s lead", "swarm recruit s --auto", "> notes.txt", "add notes.txt", "rm artifacts/b.md", "restore artifacts/b.md",
		"memory compact --before 2999-01-01", "up --name Again --as helper", "member remove again", "rm projects/p/tasks/one.md",
	} {
		if path, isSave := strings.CutPrefix(step, "> "); isSave {
			m.save(path, m.files()[path]+"A line by hand.\n")
		} else {
			m.awp(strings.Fields(step)...)
		}
		if step != "> notes.txt" { // which is not yet journaled
			pasts = append(pasts, past{step, ask[workspace.SyncResult](m, "sync").Heads[0].Short(), m.files()})
		}
	}
	for _, p := range pasts {
		out := t.TempDir()
		m.run("awp-replay", "rebuild", "--at", p.head, "--out", out)
		equal(t, "the files after "+p.step, tree(out), p.files)
	}
}

func TestLogFollows(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("memory", "log", "before")
	cmd := m.command("awp-replay", "log", "--follow", "--kind", "memory")
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	check(cmd.Start())
	defer time.AfterFunc(ample, func() { _ = cmd.Process.Kill() }).Stop()
	defer func() { _ = cmd.Process.Kill() }()
	for _, next := range [][2]string{{"before", "without a daemon"}, {"without a daemon", "with one"}, {"with one", "last"}} {
		lines.Scan()
		contains(t, "the next line", lines.Text(), `Founder logged "`+next[0])
		if next[1] == "with one" {
			m.awp("up")
		}
		m.awp("artifact", "create", strings.ReplaceAll(next[1], " ", "-"))
		m.awp("memory", "log", next[1])
	}
	signal(cmd.Process.Pid, syscall.SIGINT)
	check(cmd.Wait())
}

func TestVerifyBesideBusyWriters(t *testing.T) {
	t.Parallel()
	m := initialised(t)
	m.awp("up")
	var done atomic.Bool
	written := make(chan int)
	go func() {
		n := 0
		for !done.Load() && m.try("awp", "memory", "log", fmt.Sprint(n)).exit == 0 {
			n++
		}
		written <- n
	}()
	for range 10 {
		if o := m.try("awp-replay", "verify"); o.exit != 0 {
			t.Error(o.stdout, o.stderr)
		}
	}
	done.Store(true)
	equal(t, "entries", <-written, len(m.entries()))
}
