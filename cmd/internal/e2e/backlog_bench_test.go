package e2e

import (
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/project"
)

// backlog returns so many tasks in ten projects. However many there are, 10 are in progress, 20 are ready, and 5 have the
// word needle. A fifth wait for one of those in progress, and the rest are completed.
func backlog(count int) (drafts []project.Draft) {
	words := prose()
	for i := range count {
		t := project.Task{ProjectSlug: fmt.Sprint("p", i%10), Slug: fmt.Sprint("t", i/10), Title: words(5)}
		switch {
		case i < 10:
			t.Status = "in-progress"
		case i < 15:
			t.Title += " needle"
		case i < 30:
		case i/10%5 == 0:
			t.BlockedBy = project.FullIDs(t.ProjectSlug, []string{"t0"})
		default:
			t.Status = "completed"
		}
		drafts = append(drafts, project.Draft{Task: t, Description: words(30)})
	}
	return drafts
}

func withBacklog(b *testing.B, count int) *machine {
	return written(b, count, func(p pen) {
		var changes []projection.Change
		for i := range 10 {
			changes = append(changes, must(project.New(project.Project{Summary: project.Summary{Slug: fmt.Sprint("p", i)}, Owner: p.did}, time.Now())))
		}
		for _, draft := range backlog(count) {
			if draft.Status == "in-progress" {
				draft.Assignee = p.did
			}
			changes = append(changes, must(project.NewTask(draft, time.Now())))
		}
		p.write(changes...)
	})
}

var backlogReads = []string{"task ready", "task show p0 t5", "status", "search needle"}

// afterAWrite times a command, each time just after a task has changed, so that no answer can simply be kept.
func (m *machine) afterAWrite(command string) func() time.Duration {
	m.awp(strings.Fields(command)...) // the first of its kind fills an index
	return func() time.Duration {
		m.awp("task", "update", "p1", "t2", "--title", rand.Text())
		return timed(func() { m.awp(strings.Fields(command)...) })
	}
}

func (m *machine) timing(program string, args ...string) func() time.Duration {
	return func() time.Duration { return timed(func() { m.run(program, args...) }) }
}

// awaitQuiet waits until a daemon has finished what its start, or many new files, have left it to do.
func (m *machine) awaitQuiet() {
	daemon, used := must(procfs.NewProc(m.daemonPID())), -1.0
	for must(daemon.Stat()).CPUTime()-used > 0.05 {
		used = must(daemon.Stat()).CPUTime()
		time.Sleep(3 * time.Second)
	}
}

// BenchmarkBacklog needs Linux.
func BenchmarkBacklog(b *testing.B) {
	small := withBacklog(b, 10_000)
	large := sync.OnceValue(func() *machine {
		m := withBacklog(b, 100_000)
		m.awp("up")
		m.awp("search", "needle")
		m.awaitQuiet()
		return m
	})
	each := func(group string, run func(b *testing.B, command string)) {
		for _, command := range backlogReads {
			b.Run(group+"/"+command, func(b *testing.B) { run(b, command) })
		}
	}
	small.awp("up")
	small.awaitQuiet()
	each("daemon", func(b *testing.B, command string) {
		compareTimes(b, "version", small.afterAWrite(command), small.timing("awp", "version"))
	})
	each("tenfold", func(b *testing.B, command string) {
		compareTimes(b, "small", large().afterAWrite(command), small.afterAWrite(command))
	})
	small.awp("down")
	each("alone", func(b *testing.B, command string) {
		compareTimes(b, "version", small.afterAWrite(command), small.timing("awp", "version"))
	})
}
