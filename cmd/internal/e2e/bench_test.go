package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/fsnotify/fsnotify"

	"github.com/awp/awp/workspace"
)

// A contest is the times of some work and of its baseline. They take turns, so that both meet the same disk and load.
type contest struct{ work, baseline []time.Duration }

func timed(do func()) time.Duration {
	started := time.Now()
	do()
	return time.Since(started)
}

func (r *contest) turn(work, baseline func()) {
	r.baseline = append(r.baseline, timed(baseline))
	r.work = append(r.work, timed(work))
}

// report gives the work's median, and its ratio to the baseline's.
func (r *contest) report(b *testing.B, baseline string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(r.work), "ms")
	b.ReportMetric(median(r.work)/median(r.baseline), "×"+baseline)
}

func median(durations []time.Duration) float64 {
	slices.Sort(durations)
	return durations[len(durations)/2].Seconds() * 1000
}

func compare(b *testing.B, baselineName string, work, baseline func()) {
	var r contest
	for b.Loop() {
		r.turn(work, baseline)
	}
	r.report(b, baselineName)
}

// compareTimes is [compare] for work that times only a part of itself.
func compareTimes(b *testing.B, baselineName string, work, baseline func() time.Duration) {
	var r contest
	for b.Loop() {
		r.baseline, r.work = append(r.baseline, baseline()), append(r.work, work())
	}
	r.report(b, baselineName)
}

func BenchmarkVersion(b *testing.B) {
	m := newMachine(b)
	m.save("empty.go", "package main\n\nfunc main() {}\n")
	check(exec.Command("go", "build", "-o", binDir, m.path("empty.go")).Run())
	compare(b, "empty", func() { m.awp("version") }, func() { m.run("empty") })
}

// againstVersion runs a command without a daemon, and then with one.
func againstVersion(b *testing.B, m *machine, args ...string) {
	for mode, command := range []string{"down", "up"} {
		b.Run([]string{"alone", "daemon"}[mode], func(b *testing.B) {
			m.awp(command)
			m.awp(args...) // the first listing of a kind writes every card
			compare(b, "version", func() { m.awp(args...) }, func() { m.awp("version") })
		})
	}
}

const ordinaryEntry = "An entry of ordinary length, about a deploy that needed a second review."

func BenchmarkMemoryLog(b *testing.B) {
	againstVersion(b, initialised(b), "memory", "log", ordinaryEntry)
}

// BenchmarkHookInbox has nothing new, after 100 letters.
func BenchmarkHookInbox(b *testing.B) {
	m := initialised(b)
	m.awp("agent", "add", "Other")
	for range 100 {
		m.send("founder", "--as", "other", "A letter of ordinary length.")
	}
	m.awp("tail", "--once")
	againstVersion(b, m, "hook", "inbox")
}

func BenchmarkTenThousandFiles(b *testing.B) {
	m := seasoned(b, 100_000)
	for _, command := range []string{"status", "task ready", "search w900x w31x", "search w0x"} {
		b.Run(command, func(b *testing.B) { againstVersion(b, m, strings.Fields(command)...) })
	}
}

// BenchmarkThousandthEntry compares entries 991 to 1,010 of a day with entries 1 to 20, over MCP.
func BenchmarkThousandthEntry(b *testing.B) {
	writer := func(earlier int) func() {
		m := initialised(b)
		m.awp("up")
		client := m.model()
		write := func() {
			if result := client.call("write_memory", fmt.Sprintf(`{"content":%q}`, ordinaryEntry)); result.IsError {
				b.Fatal(textOf(result))
			}
		}
		for range earlier {
			write()
		}
		return write
	}
	var r contest
	for b.Loop() {
		late, early := writer(990), writer(0)
		for range 20 {
			r.turn(late, early)
		}
	}
	r.report(b, "first")
}

// BenchmarkPropagation times a write on a member that is no hub, until its file is on another replica.
func BenchmarkPropagation(b *testing.B) {
	for _, target := range []string{"hub", "member"} {
		b.Run("to a "+target, func(b *testing.B) {
			reader := initialised(b)
			writer := reader.admit("Writer").handle()
			if target == "member" {
				reader = reader.admit("Reader")
			}
			watcher := must(fsnotify.NewWatcher())
			defer watcher.Close()
			check(os.MkdirAll(reader.path("artifacts"), 0o777))
			check(watcher.Add(reader.path("artifacts")))
			raw := must(vfs.Default.Create(newMachine(b).path("raw"), vfs.WriteCategoryUnspecified))
			defer raw.Close()

			var r contest
			for n := 0; b.Loop(); n++ {
				slug, returned := fmt.Sprint("a", n), make(chan workspace.ArtifactResult)
				r.turn(func() {
					go func() {
						returned <- must(writer.CreateArtifact(b.Context(), workspace.ArtifactRequest{Slug: slug, Content: new(ordinaryEntry)}))
					}()
					for (<-watcher.Events).Name != reader.path("artifacts/"+slug+".md") {
						continue
					}
				}, func() {
					must(raw.Write(make([]byte, 400)))
					check(raw.SyncData())
				})
				<-returned
				time.Sleep(10 * time.Millisecond) // or the write's last fsyncs would slow the baseline, and flatter the ratio
			}
			r.report(b, "fdatasync")
		})
	}
}
