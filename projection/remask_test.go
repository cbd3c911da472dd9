package projection_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/erasure"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/projection/project"
)

func (r *replica) redact(text string) {
	r.check(r.state.Advance())
	found, _, err := erasure.Search(r.state, must(erasure.Of(text)), 0, r.store.End())
	r.check(err)
	r.mask(erasure.Redaction(found, false))
}

func (r *replica) mask(redaction authority.Redaction) {
	roster := r.state.Judged()
	redaction.Marks = slices.DeleteFunc(redaction.Marks, func(m journal.Mark) bool {
		return roster.MayRedact(roster.Member(journal.KeyOf(r.key)), must(r.store.Get(m.Event)), m.Part) != nil
	})
	if len(redaction.Marks) > 0 {
		journaltest.Append(r.t, r.store, authority.Redact(r.key, redaction))
	}
	must(r.directory.Write())
}

// anew folds a replica's store again from nothing.
func (r *replica) anew() *replica {
	return &replica{t: r.t, state: must(r.state.AsOf(fmt.Sprint(r.store.End()), func(*journal.Event) bool { return true }))}
}

func TestRedactionsEndAsAFoldFromNothingDoes(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			a := founder(t, "a")
			a.furnish()
			all := []*replica{a, a.otherAgent("b", authority.Writer), a.secondMachine()}
			s := swarm{rand.New(rand.NewPCG(seed, 3)), all, map[string]bool{}, map[string][]string{}}
			for step := range 200 {
				if s.step(fmt.Sprintf("<secret %d>", step)); step%10 == 9 {
					a.redact(fmt.Sprintf("<secret %d>", s.IntN(step)))
				}
			}
			settle(all...)
			if a.store.Maskings() == 0 {
				t.Fatal("nothing was masked")
			}
			for i, r := range all {
				fresh := r.anew()
				equal(t, fmt.Sprint("files of replica ", i), r.folded(), fresh.folded())
				equal(t, fmt.Sprint("conflicts of replica ", i), r.conflicts(), fresh.conflicts())
				equal(t, fmt.Sprint("voids of replica ", i), must(r.state.Voids()), must(fresh.state.Voids()))
			}
		})
	}
}

func TestARedactionFoldsOnlyWhatItAffects(t *testing.T) {
	a := founder(t, "a")
	for name, body := range map[string]string{"leaky": "a key: hunter2hunter2\n", "untouched": "nothing\n"} {
		a.apply(creation("artifacts/"+name+".md", artifact(body)))
	}
	// A member may run any code, and so may build one file's save on another file's text.
	leaky := must(a.state.FileAt("artifacts/leaky.md")).Version
	a.apply(projection.Save{
		Path: "artifacts/borrower.md", Scope: filing.Shared, From: projection.Link{Event: leaky.Event},
		Base: journal.Hash(projection.DigestOf(leaky.Content)),
	})
	equal(t, "the borrower", a.read("artifacts/borrower.md"), string(leaky.Content))

	_, mark, _ := a.state.ChangedSince(0)
	a.redact("hunter2hunter2")
	touched, _, isAll := a.state.ChangedSince(mark)
	equal(t, "whether all is folded anew", isAll, false)
	equal(t, "the files that it touches", touched, []string{"artifacts/borrower.md", "artifacts/leaky.md"})
	masked := artifact("a key: xxxxxxxxxxxxxx\n")
	equal(t, "the files", a.files(), map[string]string{
		"artifacts/borrower.md": masked, "artifacts/leaky.md": masked, "artifacts/untouched.md": artifact("nothing\n"),
	})
}

func TestAPrivateFileAmongTheTasksIsNotCounted(t *testing.T) {
	a := founder(t, "a")
	a.apply(must(project.New(project.Project{Summary: project.Summary{Slug: "p"}}, a.now)))
	a.apply(must(project.NewTask(project.Draft{Task: project.Task{ProjectSlug: "p", Slug: "t"}}, a.now)))
	a.save("projects/p/tasks/notes.md", "Only notes.\n")
	must(a.directory.Capture(folder.Force, "projects/p/tasks/notes.md"))
	equal(t, "whether it is private", must(a.state.FileAt("projects/p/tasks/notes.md")).ID.IsStray(), true)
	equal(t, "the counts", must(a.state.Counts("projects/p.md")), map[string]int{"": 1})
}

func TestAMaskedChunkThatComesAfterItsSavesIsInTheirFiles(t *testing.T) {
	a := founder(t, "a")
	b, text := a.otherAgent("b", authority.Writer), "\x00"+strings.Repeat("some text\n", 100)
	a.share(projection.Rule{Path: "data"})
	settle(a, b)
	names := []string{"data/first.bin", "data/copy.bin"} // which has no chunk of its own
	for _, name := range names {
		a.save(name, text+"hunter2hunter2\n")
		a.scan()
	}
	a.redact("hunter2hunter2")
	b.receive(a) // which takes only the chunk's header, as its redaction comes after it
	b.receive(a)
	for _, name := range names {
		equal(t, name, b.read(name), text+"xxxxxxxxxxxxxx\n")
	}
}

func TestTextAcrossASeamIsErasedThoughAChunkComesAfterItsSave(t *testing.T) {
	const secret, name = "hunter2hunter2", "data/long.bin"
	a := founder(t, "a")
	b := a.otherAgent("b", authority.Writer)
	a.share(projection.Rule{Path: "data"})
	a.save("data/note.txt", secret+"\n")
	settle(a, b)
	a.redact(secret)
	content := strings.Repeat("\x00", chunk.MaxSize-5) + secret + "."
	b.save(name, content)
	b.scan()

	a.receiveSome(b, func(e *journal.Event) bool {
		return e.Kind == projection.Chunk{}.Kind() && e.Parts[0].Size < chunk.MaxSize
	})
	a.followUp()
	a.log("An event between the two searches.")
	a.followUp()
	a.receive(b)
	a.followUp()
	equal(t, "the end of the file", a.read(name)[chunk.MaxSize-6:], "\x00xxxxxxxxxxxxxx.")
}

func TestAMemberSearchesForStragglersOnceItMaySign(t *testing.T) {
	const secret = "hunter2hunter2"
	a := founder(t, "a")
	b := a.otherAgent("b", authority.Writer)
	a.apply(creation("artifacts/a.md", artifact(secret+"\n")))
	settle(a, b)
	a.redact(secret)
	b.apply(creation("artifacts/b.md", artifact(secret+"\n")))
	b.receive(a)
	marksFor := func(role authority.Role) (marks int) {
		member := *b.state.Judged().Member(journal.KeyOf(b.key))
		member.Role = role
		b.check(erasure.Stragglers(b.state, []*authority.Member{&member}, func(r authority.Redaction) error {
			marks += len(r.Marks)
			return nil
		}))
		return marks
	}
	equal(t, "the marks as a writer, as an owner, and again", []int{
		marksFor(authority.Writer), marksFor(authority.Owner), marksFor(authority.Owner),
	}, []int{0, 1, 0})
}

func TestARedactionInAChunkFoldsOnlyPlainFiles(t *testing.T) {
	a := founder(t, "a")
	a.apply(creation("artifacts/untouched.md", artifact("nothing\n")))
	a.share(projection.Rule{Path: "data"})
	names := []string{"data/copy.bin", "data/first.bin"} // which share a chunk
	for _, name := range names {
		a.save(name, "\x00hunter2hunter2 and hunter3hunter3\n")
		a.scan()
	}
	for _, secret := range []string{"hunter2hunter2", "hunter3hunter3"} {
		_, mark, _ := a.state.ChangedSince(0)
		a.redact(secret)
		touched, _, isAll := a.state.ChangedSince(mark)
		equal(t, "whether all is folded anew, and what is touched", []any{isAll, touched}, []any{false, names})
	}
	equal(t, "the copy", a.read(names[0]), "\x00xxxxxxxxxxxxxx and xxxxxxxxxxxxxx\n")
	equal(t, "the fold", a.folded(), a.anew().folded())
	isStored := must(a.state.HasChunk(journal.Key{}, chunk.NameOf([]byte("\x00hunter2hunter2 and hunter3hunter3\n"))))
	equal(t, "whether the chunk is known by its old name", isStored, false)
}
