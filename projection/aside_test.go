package projection_test

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/projection/memory"
)

func (r *replica) eventsOf(kind string) (count int) {
	for e, err := range r.store.Scan(0) {
		if must(e, err).Kind == kind {
			count++
		}
	}
	return count
}

// busyAgent has a replica log entries and scan the folder in each pause of other work, and returns how often it has.
func (r *replica) busyAgent() (turns *int) {
	turns, r.directory.StaysOpen = new(0), true
	r.meanwhile = func() {
		*turns++
		entry := memory.NewLog(r.now, fmt.Sprint("entry ", *turns), nil)
		journaltest.Append(r.t, r.store, r.author.Event(entry))
		must(r.directory.WriteAtLeast(entry.Target()))
		if !strings.Contains(r.read(entry.Target()), fmt.Sprint("entry ", *turns)) {
			r.t.Fatal("the entry is not in its file")
		}
		must(r.directory.Scan(folder.Hasty))
	}
	return turns
}

func TestOthersGoOnWhileALargeFileIsStoredAndWritten(t *testing.T) {
	a := founder(t, "a")
	b, content := a.secondMachine(), make([]byte, 12<<20)
	a.apply(projection.Follow{Rule: projection.Rule{Path: "data"}})
	rand.Read(content)
	a.save("data/large.bin", string(content))
	storing := a.busyAgent()
	equal(t, "the file", a.scan()["data/large.bin"], projection.Added)
	a.meanwhile = nil
	list := must(chunk.Parse(must(a.state.FileAt("data/large.bin")).Version.Content))
	equal(t, "saves and chunks", []int{a.eventsOf("file.edit.2"), a.eventsOf("file.chunk")}, []int{1, len(list.Names)})

	writing := b.busyAgent()
	b.receive(a)
	equal(t, "whether the other machine has it", b.read("data/large.bin") == string(content), true)
	if *storing < 2 || *writing < 1 {
		t.Fatalf("the other caller had %d turns during the storing, and %d during the writing", *storing, *writing)
	}
}

func TestALargeFileThatChangesWhileItIsWrittenEndsAsItsNewestVersion(t *testing.T) {
	a := founder(t, "a")
	b := a.secondMachine()
	a.apply(projection.Follow{Rule: projection.Rule{Path: "data"}})
	a.save("data/large.bin", strings.Repeat("first\x00", 1<<20))
	a.scan()
	b.directory.StaysOpen = true
	b.meanwhile = func() {
		a.save("data/large.bin", "second\n")
		a.scan()
		journaltest.Ingest(t, b.store, journaltest.Encoded(t, a.store)...)
		b.check(b.state.Advance())
	}
	b.receive(a)
	equal(t, "the file", fmt.Sprintf("%.20s", b.read("data/large.bin")), "second\n")
}

func TestOthersGoOnWhileManyFilesAreCaptured(t *testing.T) {
	const count = 400
	a := founder(t, "a")
	a.scan()
	for i := range count {
		a.save(fmt.Sprintf("artifacts/a%d.md", i), artifact(fmt.Sprintln(i)))
	}
	turns := a.busyAgent()
	a.scan()
	equal(t, "the saves", a.eventsOf("file.edit.2"), count)
	equal(t, "whether the other caller had a turn", *turns > 0, true)
}
