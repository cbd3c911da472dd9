package projection_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/projection"
)

// Random work on replicas whose clocks are a year apart, delivered in any order and more than once,
// with power losses between, ends in the bytes of a replay from nothing.
func TestReplicasConverge(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			a := founder(t, "a")
			a.furnish()
			s := swarm{rand.New(rand.NewPCG(seed, 0)), []*replica{a, a.secondMachine(), a.otherAgent("b", authority.Writer)}, map[string]bool{}, map[string][]string{}}
			s.replicas[1].now = a.now.AddDate(1, 0, 0)
			s.replicas[2].now = a.now.AddDate(-1, 0, 0)
			for step := range 250 {
				s.step(fmt.Sprintf("<%d>", step))
			}
			settle(s.replicas...)

			var retained strings.Builder
			for i, r := range s.replicas {
				equal(t, fmt.Sprint("findings on replica ", i), r.scan(), conditions{})
				files, conflicts := replay(r)
				equal(t, fmt.Sprint("files of replica ", i), r.files(), files)
				equal(t, fmt.Sprint("conflicts of replica ", i), r.conflicts(), conflicts)
				s.checkAreas(t, files)
				fmt.Fprint(&retained, files)
				r.check(r.state.Retired(journal.KeyOf(r.key), func(file projection.Entry) {
					content := bytes.Join(file.Retired, nil)
					retained.Write(content)
				}))
				for _, c := range conflicts {
					for _, p := range c.Passages {
						retained.Write(p.Lost)
					}
				}
			}
			equal(t, "the two machines of one agent", s.replicas[1].files(), a.files())
			for mark := range s.unrevised {
				if !strings.Contains(retained.String(), mark) {
					t.Errorf("%s is in no file and no conflict", mark)
				}
			}
		})
	}
}

type swarm struct {
	*rand.Rand
	replicas []*replica
	// unrevised holds the marks of the text that nobody took out on purpose.
	unrevised map[string]bool
	// kept holds, by path, the texts that must be in that file, and not merely in a conflict.
	kept map[string][]string
}

func pick[T any](s swarm, from []T) T { return from[s.IntN(len(from))] }

func (s swarm) step(mark string) {
	r := pick(s, s.replicas)
	r.now = r.now.Add(time.Duration(s.IntN(90)) * time.Second)
	switch n := s.IntN(30); {
	case n >= 20:
		s.operate(r, mark)
	case n < 5:
		r.log("entry " + mark)
		s.unrevised[mark] = true
	case n < 11:
		s.edit(r, mark)
	case n < 13:
		r.scan()
	case n < 18:
		from := pick(s, s.replicas)
		if n == 13 {
			r.receiveSome(from, func(e *journal.Event) bool { return !e.Critical && s.IntN(3) == 0 })
			r.receive(from)
		}
		events := journaltest.Encoded(r.t, from.store)
		events = append(events, events[s.IntN(len(events)):]...)
		s.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		journaltest.Ingest(r.t, r.store, events[s.IntN(4):]...)
		must(r.directory.Write())
	case n < 19:
		r.losePower()
	default:
		r.scan()
		if entry := must(r.state.FileAt(pick(s, editable))); entry.Exists {
			s.revise(string(entry.Version.Content))
			r.apply(projection.NewRemoval(entry.Path, entry.Version.Content))
		}
	}
}

var editable = []string{"MEMORY.md", "SOUL.md", "artifacts/x.md", "artifacts/y.md"}

func (s swarm) edit(r *replica, mark string) {
	name := pick(s, append(editable, "memory/"+r.now.Format(time.DateOnly)+".md"))
	content, exists := r.files()[name]
	if !exists {
		content = artifact("")
	}
	head, body, _ := strings.Cut(content, "\n---\n")
	lines := slices.Collect(strings.Lines(body))
	at := s.IntN(len(lines) + 1)
	if at < len(lines) && s.IntN(3) == 0 {
		s.revise(lines[at])
		lines = slices.Delete(lines, at, at+1)
	}
	lines = slices.Insert(lines, at, "line "+mark+"\n")
	s.unrevised[mark] = true
	r.save(name, head+"\n---\n"+strings.Join(lines, ""))
}

func (s swarm) revise(text string) {
	maps.DeleteFunc(s.unrevised, func(mark string, _ bool) bool { return strings.Contains(text, mark) })
}

func replay(r *replica) (files map[string]string, conflicts []projection.Conflict) {
	fresh := refolded(r)
	return fresh.folded(), fresh.conflicts()
}

// refolded folds r's events in a new store, in the fold order.
func refolded(r *replica) *replica {
	var events []*journal.Event
	for e, err := range r.store.Scan(0) {
		events = append(events, must(e, err))
	}
	store := journaltest.Open(r.t, journal.Options{Journal: r.store.ID()})
	for _, e := range slices.SortedFunc(slices.Values(events), journal.Compare) {
		journaltest.Ingest(r.t, store, e.Bytes())
	}
	fresh := &replica{t: r.t, state: must(projection.OpenState(store, r.config()))}
	r.check(fresh.state.Advance())
	return fresh
}
