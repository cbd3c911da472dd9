package projection_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/journal/journaltest"
)

// Agents read a file, wait for 0 to 5 writes by others, and save all of it with one or two changes of their own.
// A save is as intended if the file then has exactly the lines that it had, less and plus those changes, and no conflict is new.
func TestStaleSavesMergeAsIntended(t *testing.T) {
	t.Parallel()
	const runs, savesPerFile = 6, 12
	intended, saves := 0, 0
	for seed := range uint64(runs) {
		a := founder(t, "a")
		sim := &simulation{t: t, Rand: rand.New(rand.NewPCG(seed, 14)), sent: map[*replica]uint64{}}
		sim.replicas = []*replica{a, a.otherAgent("b", authority.Writer), a.otherAgent("c", authority.Writer)}
		settle(sim.replicas...)
		for _, style := range slices.Sorted(maps.Keys(styles)) {
			name := "artifacts/" + style + ".md"
			a.save(name, styles[style].start(sim))
			sim.send(a)
			for range savesPerFile {
				if saves++; sim.staleSave(name, styles[style]) {
					intended++
				}
			}
		}
	}
	t.Logf("%d of %d saves merged as intended, with no conflict", intended, saves)
	if 100*intended < 95*saves {
		t.Errorf("only %d of %d saves merged as intended", intended, saves)
	}
}

type simulation struct {
	t *testing.T
	*rand.Rand
	replicas []*replica
	sent     map[*replica]uint64
}

// A style is a kind of file, and what people do to one. A change is given the lines after the type.
type style struct {
	start  func(*simulation) string
	change func(*simulation, []string) []string
}

var vocabulary = strings.Fields(`the a to of and in is for on with we it build test deploy review release server client port cache queue token
	schema index report draft plan budget risk owner deadline migration rollback staging alert metric backup needs fails passes blocks moved
	added checked fixed slow flaky ready done today tomorrow before after because still again`)

func (s *simulation) words(least, most int) string {
	words := make([]string, least+s.IntN(most-least+1))
	for i := range words {
		words[i] = vocabulary[s.IntN(len(vocabulary))]
	}
	return strings.Join(words, " ")
}

func (s *simulation) times(n int, line func() string) string {
	var text strings.Builder
	for range n {
		text.WriteString(line())
	}
	return text.String()
}

// oneOf returns the position of a random line that starts so.
func (s *simulation) oneOf(lines []string, prefix string) int {
	var found []int
	for i, line := range lines {
		if strings.HasPrefix(line, prefix) {
			found = append(found, i)
		}
	}
	return found[s.IntN(len(found))]
}

func (s *simulation) reworded(line string) string {
	words := strings.Fields(line)
	words[len(words)-1-s.IntN(2)] = s.words(1, 2)
	return strings.Join(words, " ") + "\n"
}

func (s *simulation) sentence() string { return "We " + s.words(8, 20) + ".\n" }
func (s *simulation) item() string     { return "- [ ] " + s.words(3, 7) + "\n" }

func (s *simulation) entry() string {
	return fmt.Sprintf("2026-12-0%d %s: %s\n", 1+s.IntN(2), []string{"builder", "planner", "tester"}[s.IntN(3)], s.words(3, 8))
}

var styles = map[string]style{
	"prose": {
		func(s *simulation) string {
			return artifact(s.times(6, func() string {
				return "\n## " + s.words(3, 4) + "\n" + s.times(5, func() string { return "\n" + s.sentence() })
			}))
		},
		func(s *simulation, lines []string) []string {
			switch at, n := s.oneOf(lines, "We "), s.IntN(10); {
			case n < 6:
				return slices.Insert(lines, at+1, "\n", s.sentence())
			case n < 9:
				return slices.Replace(lines, at, at+1, s.reworded(lines[at]))
			default:
				return slices.Delete(lines, at-1, at+1)
			}
		},
	},
	"list": {
		func(s *simulation) string { return artifact("# To do\n\n" + s.times(30, s.item)) },
		func(s *simulation, lines []string) []string {
			switch at, n := s.oneOf(lines, "- [ ]"), s.IntN(10); {
			case n < 4:
				return append(lines, s.item())
			case n < 6:
				return slices.Insert(lines, at, s.item())
			case n < 8:
				return slices.Replace(lines, at, at+1, strings.Replace(lines[at], "[ ]", "[x]", 1))
			case n < 9:
				return slices.Replace(lines, at, at+1, s.reworded(lines[at]))
			default:
				return slices.Delete(lines, at, at+1)
			}
		},
	},
	"log": {
		func(s *simulation) string { return artifact("# Log\n\n" + s.times(5, s.entry)) },
		func(s *simulation, lines []string) []string { return append(lines, s.entry()) },
	},
	"frontmatter": {
		func(s *simulation) string {
			field := func() string { return fmt.Sprintf("field%d: %s\n", s.Uint32(), s.words(1, 3)) }
			return "---\ntype: knowledge-artifact\n" + s.times(20, field) + "tags:\n  - first\n---\n# Notes\n\n" + s.times(3, s.item)
		},
		func(s *simulation, lines []string) []string {
			switch at, n := s.oneOf(lines, "field"), s.IntN(10); {
			case n < 3:
				key, _, _ := strings.Cut(lines[at], ":")
				return slices.Replace(lines, at, at+1, key+": "+s.words(2, 3)+"\n")
			case n < 5:
				return slices.Insert(lines, at, fmt.Sprintf("field%d: %s\n", s.Uint32(), s.words(1, 3)))
			case n < 7:
				return slices.Insert(lines, s.oneOf(lines, "  - ")+1, "  - "+s.words(3, 3)+"\n")
			default:
				return append(lines, s.item())
			}
		},
	},
}

// send journals a replica's saves, and has the others write them.
func (s *simulation) send(from *replica) {
	from.now = from.now.Add(time.Minute)
	from.scan()
	var events [][]byte
	for e, err := range from.store.Scan(s.sent[from]) {
		events = append(events, must(e, err).Bytes())
	}
	s.sent[from] = from.store.End()
	for _, r := range s.replicas {
		journaltest.Ingest(s.t, r.store, events...)
		must(r.directory.Write())
	}
}

func (s *simulation) edited(text string, st style) string {
	lines := slices.Collect(strings.Lines(text))
	for range 1 + s.IntN(4)/3 {
		lines = st.change(s, lines)
	}
	return strings.Join(lines, "")
}

func linesIn(text string) map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(text) {
		if line != "\n" {
			counts[line]++
		}
	}
	return counts
}

func (s *simulation) staleSave(name string, st style) (isAsIntended bool) {
	at := s.IntN(len(s.replicas))
	saver := s.replicas[at]
	read := saver.read(name)
	for range s.IntN(6) {
		other := s.replicas[(at+1+s.IntN(2))%len(s.replicas)]
		s.save(other, name, other.read(name), st)
	}
	return s.save(saver, name, read, st)
}

// save changes what was read, and fails the test if a line leaves the file that the saver did not take out, and that no conflict lists.
func (s *simulation) save(r *replica, name, read string, st style) (isAsIntended bool) {
	saved, before, conflicts := s.edited(read, st), r.read(name), len(r.conflicts())
	r.save(name, saved)
	s.send(r)

	want, had, has := linesIn(before), linesIn(read), linesIn(saved)
	for line := range maps.Keys(linesIn(read + saved)) {
		if change := has[line] - had[line]; change > 0 && had[line] == 0 {
			want[line] = max(want[line], change) // two who tick one box make one line
		} else if want[line] += change; want[line] <= 0 {
			delete(want, line)
		}
	}
	got, listed := linesIn(r.read(name)), ""
	for _, c := range r.conflicts() {
		for _, p := range c.Passages {
			listed += string(p.Lost)
		}
	}
	for line := range want {
		if got[line] == 0 && !strings.Contains(listed, line) {
			s.t.Fatalf("%q is in neither the file nor a conflict. The saver read:\n%s\nThe file was:\n%s\nIt saved:\n%s", line, read, before, saved)
		}
	}
	return maps.Equal(got, want) && len(r.conflicts()) == conflicts
}
