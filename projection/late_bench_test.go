package projection_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/projection"
)

// BenchmarkLateEdit times the arrival of an edit that was made before 5,000 others to its file, against one before 50.
func BenchmarkLateEdit(b *testing.B) {
	arrival := func(behind int) time.Duration {
		a := founder(b, "a")
		lines := make([]string, 200)
		for i := range lines {
			lines[i] = fmt.Sprintln("Line", i, "of a note of ordinary length, as it was at first.")
		}
		edit := func(r *replica, line int, text string) {
			edited := slices.Clone(lines)
			edited[line] = text
			file := must(r.state.FileAt("MEMORY.md"))
			journaltest.Append(b, r.store, r.author.Event(r.state.NewSave(file, file.Version.Content, []byte(strings.Join(edited, "")))))
			r.check(r.state.Advance())
			if r == a {
				lines = edited
			}
		}
		a.apply(projection.NewFile("MEMORY.md", []byte(strings.Join(lines, ""))))
		late := a.secondMachine()
		edit(late, 0, "The late edit.\n")
		a.now = a.now.Add(time.Hour)
		for n := range behind {
			edit(a, 10+n*7%190, fmt.Sprintln("Edit", n, "of a note of ordinary length, as it is now."))
		}
		events := journaltest.Encoded(b, late.store)
		started := time.Now()
		journaltest.Ingest(b, a.store, events[len(events)-1])
		must(a.directory.Write())
		took := time.Since(started)
		if !strings.HasPrefix(a.read("MEMORY.md"), "The late edit.") {
			b.Fatal("the late edit is not in the file")
		}
		return took
	}
	var far, near time.Duration
	for b.Loop() {
		far, near = far+arrival(5000), near+arrival(50)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(far.Seconds()*1000/float64(b.N), "ms")
	b.ReportMetric(far.Seconds()/near.Seconds(), "×50")
}
