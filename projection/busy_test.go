package projection_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/chunked"
	"github.com/awp/awp/projection/erasure"
	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/projection/project"
)

var historySeeds = flag.Uint64("seeds", 6, "how many random histories to try")

// task returns the path of the only one.
func (r *replica) task() (path string) {
	for name := range r.files() {
		if strings.HasPrefix(name, "projects/p/tasks/") {
			path = name
		}
	}
	return path
}

func (r *replica) note(text string) { r.apply(project.Remark{Path: r.task(), By: "x", Text: text}) }

// takeOut saves the task without the line that has some text.
func (r *replica) takeOut(text string) {
	file := r.entry(r.task())
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(file.Version.Content))), func(line string) bool { return strings.Contains(line, text) })
	r.apply(r.state.NewSave(file, file.Version.Content, []byte(strings.Join(lines, ""))))
}

// receiveSome is [replica.receive], but some events come without their parts, as large or masked ones do.
func (r *replica) receiveSome(from *replica, isBare func(*journal.Event) bool) {
	for e, err := range from.store.Scan(0) {
		data := must(e, err).Bytes()
		if isBare(e) {
			data = e.Brief(0)
		}
		journaltest.Ingest(r.t, r.store, data)
	}
	must(r.directory.Write())
}

// followUp masks erased text in the events that have come since.
func (r *replica) followUp() {
	r.check(erasure.Stragglers(r.state, []*authority.Member{r.state.Judged().Member(journal.KeyOf(r.key))}, func(redaction authority.Redaction) error {
		r.mask(redaction)
		return nil
	}))
}

func withOneTask(t *testing.T) *replica {
	a := founder(t, "a")
	a.apply(must(project.New(project.Project{Summary: project.Summary{Slug: "p"}}, a.now)))
	a.apply(must(project.NewTask(project.Draft{Task: project.Task{ProjectSlug: "p", Slug: "t"}}, a.now)))
	return a
}

// Four agents add notes to one task, take them out, erase them and move the task. After each delivery, a replica
// has what a fold from nothing gives.
func TestOneBusyTaskFoldsAsFromNothing(t *testing.T) {
	for seed := range *historySeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			a := withOneTask(t)
			all := []*replica{a, a.otherAgent("b", authority.Writer), a.otherAgent("c", authority.Writer), a.otherAgent("d", authority.Writer)}
			s := swarm{Rand: rand.New(rand.NewPCG(seed, 5)), replicas: all}
			want := map[string]int{}
			for step := range 100 {
				r, mark := pick(s, all), fmt.Sprintf("<secret %d>", step)
				for _, r := range all {
					r.now = r.now.Add(time.Second)
				}
				switch n := s.IntN(12); {
				case n < 2:
					r.note(mark)
					want[mark] = 1
				case n < 5:
					r.note(mark)
					r.takeOut(mark)
					want[mark] = 0
				case n < 6:
					r.apply(projection.NewMove(r.entry(r.task()), project.TaskPath("p", fmt.Sprint("t", s.Uint32()))))
				case n < 7:
					a.note(mark)
					a.redact(mark)
					want[mark] = 0
				default:
					from := pick(s, all)
					r.receiveSome(from, func(e *journal.Event) bool { return !e.Critical && s.IntN(3) == 0 })
					r.receiveSome(from, func(e *journal.Event) bool { return e.Kind == projection.Save{}.Kind() && s.IntN(2) == 0 })
					a.followUp()
					equal(t, fmt.Sprint("the files after step ", step), r.folded(), r.anew().folded())
				}
			}
			for range 3 { // a masked part is taken only once its redaction has come
				settle(all...)
				a.followUp()
			}
			for i, r := range all {
				equal(t, fmt.Sprint("the task on replica ", i), r.read(r.task()), a.anew().folded()[a.task()])
			}
			for mark, count := range want {
				equal(t, "occurrences of "+mark, strings.Count(a.read(a.task()), mark), count)
			}
		})
	}
}

func TestARedactionDuringASearchVoidsNoLaterSave(t *testing.T) {
	a := withOneTask(t)
	b := a.otherAgent("b", authority.Writer)
	others := make([]journal.Draft, 600) // enough for the search to pause
	for i := range others {
		others[i] = a.author.Event(memory.NewLog(a.now, "other work", nil))
	}
	must(a.store.Append(others...))
	for _, text := range []string{"hunter2hunter2", "first", "second"} {
		a.note(text)
	}
	a.takeOut("first")
	b.receive(a)

	a.redact("hunter2hunter2")
	b.meanwhile = func() { b.receive(a) }
	_, _, err := erasure.Search(b.state, must(erasure.Of("hunter2hunter2")), 0, b.store.End())
	b.check(err)
	equal(t, "the marks that came during the search", b.store.Maskings(), a.store.Maskings())
	a.takeOut("second")
	b.receive(a)
	equal(t, "the task", b.read(b.task()), a.read(a.task()))
}

// Three agents save, copy, move and delete binary files in a shared folder, and the owner erases text from them.
func TestChunkedFilesEndAlikeOnEveryReplica(t *testing.T) {
	for seed := range *historySeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			a := founder(t, "a")
			all := []*replica{a, a.otherAgent("b", authority.Writer), a.otherAgent("c", authority.Writer)}
			a.share(projection.Rule{Path: "data"})
			settle(all...)
			s := swarm{Rand: rand.New(rand.NewPCG(seed, 7)), replicas: all}
			name := func() string { return fmt.Sprintf("data/f%d.bin", s.IntN(4)) }
			secret := func() string { return fmt.Sprintf("<secret %d>", s.IntN(12)) }
			for range 80 {
				r := pick(s, all)
				switch n, file := s.IntN(14), r.entry(name()); {
				case n < 3:
					r.save(name(), "\x00"+secret()+secret()+secret()+secret()+"\n")
					r.scan()
				case n == 3 || n == 8:
					if content, err := os.ReadFile(r.path(name())); err == nil {
						r.save(name(), string(content))
						r.scan()
					}
				case n == 4 && file.Exists:
					r.apply(projection.NewMove(file, fmt.Sprintf("data/g%d.bin", s.Uint32())))
				case n == 5 && file.Exists:
					r.apply(projection.Deletion{Removal: file.Removal(), Scope: file.ID.Scope()})
				case n == 6 || n == 7:
					a.redact(secret())
				default:
					r.receiveSome(pick(s, all), func(e *journal.Event) bool { return !e.Critical && s.IntN(4) == 0 })
					a.followUp()
				}
			}
			for range 4 {
				settle(all...)
				a.followUp()
			}
			for i, r := range all {
				equal(t, fmt.Sprint("the fold of replica ", i), r.folded(), a.anew().folded())
				r.check(r.state.Files(func(string) bool { return true }, func(file projection.Entry) error {
					return r.state.History(file.ID, func(then projection.Entry) {
						equal(t, "the failure to read a version of "+file.Path, chunked.Copy(io.Discard, r.state, file.ID.Owner, then.Version.Content), nil)
					})
				}))
				for _, f := range must(r.directory.Write()) { // one that was saved where another's was still to come is held
					equal(t, fmt.Sprint(f.Path, " on replica ", i), f.Condition, projection.Held)
				}
			}
		})
	}
}
