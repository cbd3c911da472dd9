package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/workspace"
)

// Listings trust stamps, and read cards. Neither may hide a change.
func TestListingsAreNeverStale(t *testing.T) {
	t.Parallel()
	m := initialised(t).withTasks("a", "b", "c")
	m.awp("agent", "add", "Other")
	m.awp("memory", "log", "needle", "--as", "other")
	m.awp("task", "update", "p", "b", "--blocked-by", "a")
	const a, c = "projects/p/tasks/a.md", "projects/p/tasks/c.md"
	await(t, "the stamps can be trusted", func() bool { return must(filesys.Stat(m.path("projects/p/tasks/b.md"))).Stamp.Settled() })
	seen := func() string {
		var ready []string
		for _, task := range ask[workspace.ReadyResult](m, "task", "ready").Tasks {
			ready = append(ready, task.Slug)
		}
		status := ask[workspace.Status](m, "status")
		return fmt.Sprintf("ready %v, %d of %d done, %d found, %d problems",
			ready, status.Projects[0].CompletedCount, status.Projects[0].TaskCount, ask[workspace.SearchResult](m, "search", "needle").Total, len(status.Problems))
	}
	equal(t, "at first", seen(), "ready [a c], 0 of 3 done, 0 found, 0 problems")
	equal(t, "the other's search", ask[workspace.SearchResult](m, "search", "needle", "--as", "other").Total, 1)

	before := must(os.Stat(m.path(c)))
	m.replace(c, "status: pending", "status: blocked")
	check(os.Chtimes(m.path(c), before.ModTime(), before.ModTime()))
	equal(t, "after a save that keeps the size and the time", seen(), "ready [a], 0 of 3 done, 0 found, 0 problems")

	m.save("projects/p/tasks/d.md", strings.NewReplacer("# A", "A needle", "task:p/a", "task:p/d").Replace(m.read(a)))
	m.awp("task", "update", "p", "a", "--status", "completed")
	equal(t, "after a new file and an operation", seen(), "ready [b d], 1 of 4 done, 1 found, 0 problems")

	m.awp("rm", "projects/p/tasks/d.md", a)
	check(os.Remove(m.path("SOUL.md")))
	equal(t, "after removals", seen(), "ready [b], 0 of 2 done, 0 found, 1 problems")
}
