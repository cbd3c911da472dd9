package projection_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/journal/authority"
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

func (r *replica) share(rule projection.Rule) {
	draft := r.author.Event(projection.Share{Rule: rule})
	draft.Critical = true
	journaltest.Append(r.t, r.store, draft)
	must(r.directory.Write())
}

func TestAFileStaysOnDiskIfItsFolderIsUnsharedWhileItIsStored(t *testing.T) {
	a := founder(t, "a")
	b, content := a.otherAgent("b", authority.Writer), make([]byte, 6<<20)
	a.share(projection.Rule{Path: "data"})
	settle(a, b)
	rand.Read(content)
	b.save("data/large.bin", string(content))
	b.directory.StaysOpen = true
	a.share(projection.Rule{Path: "data", Ends: true})
	b.meanwhile = func() {
		if b.eventsOf("file.chunk") > 0 {
			journaltest.Ingest(t, b.store, journaltest.Encoded(t, a.store)...)
		}
	}
	b.scan()
	equal(t, "whether the save is void", len(must(b.state.Voids())) > 0, true)
	b.scan()
	equal(t, "whether the file is there", b.read("data/large.bin") == string(content), true)
}

func TestALargeFileThatWasDeletedCanBePutBack(t *testing.T) {
	const name = "data/large.bin"
	a, content := founder(t, "a"), strings.Repeat("text\x00", 1<<20)
	a.share(projection.Rule{Path: "data"})
	a.directory.StaysOpen = true
	a.save(name, content)
	a.save("data/other.txt", "text\n")
	a.scan()
	a.check(os.Remove(a.path(name)))
	a.scan()
	a.directory.Now = func() time.Time { return time.Now().Add(time.Hour) }
	equal(t, "the deletion", a.scan()[name], projection.Deleted)
	a.save(name, content)
	a.scan()
	equal(t, "whether it is in the journal again", must(a.state.FileAt(name)).Exists, true)
}

func TestAFileThatComesBackDuringAScrubKeepsNoErasedText(t *testing.T) {
	const secret, body = "hunter2hunter2", "a line\nanother line\n"
	a := founder(t, "a")
	for i := range 200 { // enough for the scrub to pause
		a.save(fmt.Sprintf("artifacts/a%d.md", i), artifact(fmt.Sprintln(i)))
	}
	a.save("artifacts/z.md", artifact(body+secret+"\n"))
	a.scan()
	a.save("artifacts/z.md", artifact(body))
	a.scan()
	deleted := must(a.state.FileAt("artifacts/z.md"))
	a.apply(projection.Deletion{Removal: deleted.Removal(), Scope: deleted.ID.Scope()})
	a.redact(secret)
	copies := func() (count int) {
		a.check(a.store.Table("directory").Scan("", "", func(_ string, value []byte) error {
			count += strings.Count(string(value), secret)
			return nil
		}))
		return count
	}
	equal(t, "whether there is something to scrub", copies() > 0, true)
	a.meanwhile = func() {
		a.save("artifacts/z.md", artifact(body+"more\n"))
		a.scan()
	}
	a.check(a.directory.Scrub())
	equal(t, "the copies", copies(), 0)
}
