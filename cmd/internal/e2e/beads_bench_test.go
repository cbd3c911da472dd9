package e2e

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// BenchmarkAgainstBeads gives awp and bd the same 10,000 tasks, and runs both without a daemon.
// It needs a bd that keeps its tasks in SQLite, such as 0.22.
func BenchmarkAgainstBeads(b *testing.B) {
	path, err := exec.LookPath("bd")
	if err != nil {
		b.Skip("there is no bd on PATH")
	}
	ours, theirs := withBacklog(b, 10_000), newMachine(b)
	theirs.bin = filepath.Dir(path)
	bd := func(args ...string) string {
		return theirs.run("bd", append(args, "--no-daemon", "--no-auto-flush")...)
	}
	var export strings.Builder
	for i := range 10 {
		export.WriteString(strings.ReplaceAll(ours.awp("task", "export", fmt.Sprint("p", i)), fmt.Sprintf(`"p%d-`, i), fmt.Sprintf(`"w-p%d`, i)))
	}
	theirs.save("backlog.jsonl", export.String())
	bd("init", "--prefix", "w", "--quiet", "--skip-merge-driver")
	bd("import", "--input", "backlog.jsonl")
	contains(b, "bd's tasks", bd("stats"), "10000")

	for _, job := range [][2]string{
		{"task ready", "ready --limit 50"}, {"task show p0 t5", "show w-p0t5"}, {"status", "stats"}, {"search needle", "list --title needle"},
	} {
		b.Run(job[0], func(b *testing.B) {
			compareTimes(b, "bd", ours.afterAWrite(job[0]), func() time.Duration { return timed(func() { bd(strings.Fields(job[1])...) }) })
		})
	}
	b.Run("task update", func(b *testing.B) {
		compare(b, "bd", func() { ours.awp("task", "update", "p1", "t2", "--title", rand.Text()) }, func() { bd("update", "w-p1t2", "--title", rand.Text()) })
	})
}
