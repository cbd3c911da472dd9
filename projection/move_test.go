package projection_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/listing"
	"github.com/awp/awp/projection/project"
)

func (r *replica) mv(from, to string) { r.check(os.Rename(r.path(from), r.path(to))) }

func TestSaveThatAMoveOvertookFollowsTheFile(t *testing.T) {
	a := founder(t, "a")
	a.save("memory/x.md", "one\ntwo\n")
	a.scan()
	b := a.secondMachine()
	a.mv("memory/x.md", "memory/y.md")
	a.scan()
	a.save("memory/x.md", "another file\n")
	a.scan()

	b.save("memory/x.md", "one\ntwo\nthree\n") // which is captured only once both events are there
	b.receive(a)
	settle(a, b)
	equal(t, "files", b.files(), map[string]string{"memory/x.md": "another file\n", "memory/y.md": "one\ntwo\nthree\n"})
	equal(t, "the mover's files", a.files(), b.files())
}

func TestMovesOntoOneNameLoseNothing(t *testing.T) {
	a := founder(t, "a")
	a.save("artifacts/x.md", artifact("from x\n"))
	a.save("artifacts/y.md", artifact("from y\n"))
	a.scan()
	b := a.otherAgent("b", authority.Writer)
	b.now = b.now.Add(time.Hour)
	a.mv("artifacts/x.md", "artifacts/z.md")
	b.mv("artifacts/y.md", "artifacts/z.md")
	settle(a, b)
	equal(t, "files", a.files(), map[string]string{"artifacts/z.md": artifact("from y\n")})
	equal(t, "lost", string(b.conflicts()[0].Passages[0].Lost), artifact("from x\n"))
}

func TestFoldVoidsAMoveThatBreaksARule(t *testing.T) {
	a := founder(t, "a")
	a.save("artifacts/x.md", artifact("text\n"))
	a.scan()
	writer, reader := a.otherAgent("w", authority.Writer), a.otherAgent("r", authority.Reader)
	for _, to := range []string{"MEMORY.md", "contracts/x.md", ".git/config", "artifacts/x.md"} {
		journaltest.Append(t, writer.store, writer.author.Event(projection.Move{Path: "artifacts/x.md", Scope: filing.Shared, To: to}))
	}
	journaltest.Append(t, reader.store, reader.author.Event(projection.Move{Path: "artifacts/x.md", Scope: filing.Shared, To: "artifacts/y.md"}))
	settle(a, writer, reader)
	equal(t, "files", a.files(), map[string]string{"artifacts/x.md": artifact("text\n")})
	equal(t, "voids", len(must(a.state.Voids())), 5)
}

// Replicas move, edit and create a few files while they hear of each other's doings late and in any order.
func TestMovesConverge(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			a := founder(t, "a")
			s := swarm{Rand: rand.New(rand.NewPCG(seed, 2)), replicas: []*replica{a, a.secondMachine(), a.secondMachine()}}
			var marks []string
			for step := range 120 {
				r, folder := pick(s, s.replicas), pick(s, []string{"artifacts/", "memory/"})
				r.now = r.now.Add(time.Duration(s.IntN(90)) * time.Second)
				name, other, files := fmt.Sprint(folder, s.IntN(4), ".md"), fmt.Sprint(folder, s.IntN(4), ".md"), r.files()
				switch n, mark := s.IntN(10), fmt.Sprintf("mark%dx\n", step); {
				case n < 3:
					events := journaltest.Encoded(t, pick(s, s.replicas).store)
					s.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
					journaltest.Ingest(t, r.store, events...)
				case files[name] == "":
					r.save(name, artifact(mark))
					marks = append(marks, mark)
				case n < 7 && files[other] == "":
					r.mv(name, other)
				default:
					r.save(name, files[name]+mark)
					marks = append(marks, mark)
				}
				r.scan()
			}
			settle(s.replicas...)

			files, conflicts := replay(a)
			kept := fmt.Append(nil, files)
			for _, c := range conflicts {
				for _, p := range c.Passages {
					kept = append(kept, p.Lost...)
				}
			}
			equal(t, "lost lines", slices.DeleteFunc(marks, func(mark string) bool { return strings.Contains(string(kept), mark) }), []string{})
			for _, r := range s.replicas {
				equal(t, "findings", r.scan(), conditions{})
				equal(t, "files", r.files(), files)
				equal(t, "conflicts", r.conflicts(), conflicts)
			}
		})
	}
}

func TestATaskThatMovesFromACollidingNameIsListedAsGone(t *testing.T) {
	a := withOneTask(t)
	a.apply(creation("projects/p/tasks/T.md", a.read("projects/p/tasks/t.md")))
	gone := func() (paths []string) {
		a.check(project.GoneTasks.Each(a.state, listing.AnyPath, func(path string, _ *project.Gone) { paths = append(paths, path) }))
		return paths
	}
	equal(t, "the gone tasks at first", gone(), nil)
	a.apply(projection.NewMove(must(a.state.File(projection.FileID{Path: "projects/p/tasks/T.md"})), "projects/p/tasks/v.md"))
	equal(t, "the gone tasks", gone(), []string{"projects/p/tasks/T.md"})
}
