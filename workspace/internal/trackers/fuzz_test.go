package trackers

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/projection/project"
)

// Each line is an item or is reported, and each item makes a task.
func FuzzBeads(f *testing.F) {
	f.Add(`{"id":"a-1","title":"One","status":"deferred","defer_until":"2026-05-01","priority":1,"labels":["x"],"issue_type":"bug",` +
		`"description":"Text","acceptance_criteria":"- [x] done\nmore","comments":[{"author":"a","text":"b","created_at":"2026-01-01"}]}` + "\n" +
		`{"id":"a-2","status":"closed","close_reason":"Done","dependencies":[{"depends_on_id":"a-1","type":"parent-child"}],"owner":"o"}` + "\n" +
		`{"id":"a-1","updated_at":"2026-02-01T00:00:00Z","status":"tombstone"}` + "\n" + `{"id":"a-3",`)
	f.Add(`{"id":"b","title":"Two","created_at":"2026-01-01T10:00:00+02:00","due_at":"2026-06-01","notes":"n","design":"d","status":"open"}`)
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) { // which readText never returns
			return
		}
		b := checked(t, func() backlog { return readBeads(text) })
		lines := slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool { return strings.TrimSpace(line) == "" })
		told := len(b.Items) + len(b.Unmapped)
		for _, count := range b.common {
			told += count
		}
		if told < len(lines) {
			t.Fatalf("%d lines gave %+v", len(lines), b)
		}
		if len(lines) == 1 && len(b.Items) == 1 && !b.Items[0].IsUnread {
			fields := gjson.Parse(lines[0]).Map()
			for _, name := range []string{"description", "design", "notes", "close_reason"} {
				hasWords(t, b.Items[0].Draft, fields[name].Str)
			}
		}
	})
}

// Each file is an item or is reported, and each item makes a task with the words of its body.
func FuzzBacklogFile(f *testing.F) {
	f.Add("---\nid: TASK-012.01\ntitle: One\nstatus: To Do\nassignee: [@a]\nlabels: [x]\ndependencies: [task-2]\npriority: high\n"+
		"created_date: '2026-01-01 10:00'\n---\n## Description\n\nText\n<!-- AC:BEGIN -->\n- [x] #1 done\n<!-- AC:END -->\n## Notes\n```\n## code\n```\n", uint8(0))
	f.Add("---\nid: task-2\nparent_task_id: '12'\ndue_date: 2026-06-01\n---\r\n## Final Summary\r\nDone.\r\n## Plan\r\nSteps\r\n", uint8(1))
	dir := f.TempDir()
	for _, folder := range backlogFolders {
		if err := os.Mkdir(filepath.Join(dir, folder), 0o777); err != nil {
			f.Fatal(err)
		}
	}
	f.Fuzz(func(t *testing.T, text string, folder uint8) {
		name := backlogFolders[int(folder)%len(backlogFolders)] + "/task-2 - Title.md"
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		b := checked(t, func() (b backlog) {
			b.addFile(dir, name)
			b.addFile(dir, name) // as another file with its id
			b.matchIDs()
			return b
		})
		if len(b.Items) == 0 || b.Items[0].IsUnread {
			if len(b.Unmapped) == 0 {
				t.Fatal("it is left out unreported")
			}
			return
		}
		for line := range strings.Lines(text[frontmatter.BodyOffset([]byte(text)):]) {
			if line = strings.TrimPrefix(line, frontmatter.BOM); utf8.ValidString(text) && !strings.HasPrefix(line, "## ") && !marker().MatchString(line) {
				hasWords(t, b.Items[0].Draft, listItem().ReplaceAllString(strings.TrimSpace(line), ""))
			}
		}
	})
}

// checked returns a backlog that reads the same each time, and whose items have ids of their own. One that makes a
// task reads back from that.
func checked(t *testing.T, read func() backlog) backlog {
	b, seen := read(), map[string]bool{"": true}
	if again := read(); !reflect.DeepEqual(b, again) {
		t.Fatalf("it gave %+v, and then %+v", b, again)
	}
	for _, it := range b.Items {
		d := it.Draft
		if seen[d.ExternalID] {
			t.Fatalf("the id %q is empty or repeated", d.ExternalID)
		}
		seen[d.ExternalID], d.ProjectSlug, d.Slug, d.BlockedBy = true, "p", "t", nil
		creation, fault := project.NewTask(d, time.Time{})
		if it.IsUnread || fault != nil {
			continue
		}
		got := project.ReadTask(creation.Path, creation.Content)
		if err := creation.Check(); err != nil || got.ExternalID != d.ExternalID || got.Title != d.Title || !slices.Equal(got.Tags, d.Tags) {
			t.Fatalf("%+v became %q, which reads as %+v: %v", d, creation.Content, got, err)
		}
	}
	return b
}

func hasWords(t *testing.T, d project.Draft, text string) {
	all := fmt.Sprint(d)
	for _, word := range merge.Words(strings.Join(strings.Fields(text), " "), "") {
		if !strings.Contains(all, word) {
			t.Fatalf("%q is not in %+v", word, d)
		}
	}
}

// The bytes that are allocated stand for the work, which no busy machine changes.
func TestWorkStaysInProportionToTheInput(t *testing.T) {
	for name, read := range map[string]func(n int){
		"sections":  func(n int) { takeSections(new(project.Draft), strings.Repeat("## Plan\nSome text.\n", n)) },
		"summaries": func(n int) { takeSections(new(project.Draft), strings.Repeat("## Final Summary\nSome text.\n", n)) },
		"criterion": func(n int) { criteriaIn("- One\n" + strings.Repeat("that goes on\n", n)) },
		"one id":    func(n int) { (&backlog{Items: slices.Repeat([]item{unreadItem("task-1")}, n)}).matchIDs() },
	} {
		allocated := func(n int) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			read(n)
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if small, large := allocated(500), allocated(4000); large > 24*small {
			t.Errorf("%s: 8 times the input takes %d bytes in place of %d", name, large, small)
		}
	}
}
