package projection_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestTheBaseOfASave(t *testing.T) {
	// A slash stands for a line end. A version that starts with > is saved on another machine.
	for _, c := range []struct {
		name      string
		versions  []string
		want      string
		conflicts int
	}{
		{"a stale addition", []string{"a/", ">a/from b/", "a/from a/"}, "a/from b/from a/", 0},
		{"one that resembles another's", []string{"a/", ">a/2026-12-02 builder: ran all the tests/", "a/2026-12-02 planner: ran all the tests/"},
			"a/2026-12-02 builder: ran all the tests/2026-12-02 planner: ran all the tests/", 0},
		{"one from another program in this folder", []string{"a/", "a/buy milk/", "a/call Bob/"}, "a/buy milk/call Bob/", 0},
		{"an entry of a log from another program in this folder", []string{"a/", "a/2026-12-02 builder: finished the plan/", "a/2026-12-02 planner: finished the plan/"},
			"a/2026-12-02 builder: finished the plan/2026-12-02 planner: finished the plan/", 0},
		{"one that differs in a sign", []string{"a/", ">a/+1/", "a/-1/"}, "a/+1/-1/", 0},
		{"one that has another's words", []string{"a/", ">a/- ship it/", "a/- do not ship it/"}, "a/- ship it/- do not ship it/", 0},
		{"a line whose sign another has changed", []string{"load > 80/", ">load < 80/", "load > 80 for long/"}, "load > 80 for long/", 1},
		{"one with other line ends", []string{"a/", ">a/from b/", "\ufeffa\r/from a\r/"}, "\ufeffa\r/from b\r/from a\r/", 0},
		{"two from an editor that never reloads", []string{"a/", ">a/from b/", "a/first note/", "a/first note/second thought/"}, "a/from b/first note/second thought/", 0},
		{"one that missed a move", []string{"a/b/c/", ">b/c/a/", "a/b/b2/c/"}, "b/b2/c/a/", 0},
		{"a correction of your own last line", []string{"a/", "a/the port is 80/", "a/the port is 81/"}, "a/the port is 81/", 0},
		{"a typing mistake in another's", []string{"a/", ">a/check hte port/", "a/check the port/"}, "a/check the port/", 0},
		{"more words for another's", []string{"a/", ">a/uses port 80/", "a/uses port 80 and needs TLS/"}, "a/uses port 80 and needs TLS/", 0},
		{"a tick for another's", []string{"a/", ">a/- [ ] call Bob/", "a/- [x] call Bob/"}, "a/- [x] call Bob/", 0},
		{"most of another's lines deleted", []string{"a/", ">a/keep this one line/and keep that too/x/y/z/w/", "a/keep this one line/and keep that too/"},
			"a/keep this one line/and keep that too/", 0},
		{"your own text rewritten twice", []string{"one/", "one/two/", "all new/"}, "all new/", 0},
		{"a line that both may have changed", []string{"a/port 80/", ">a/port 81/", "a/port 82/"}, "a/port 82/", 1},
		{"your own tick taken back", []string{"- [ ] x/", "- [x] x/", "- [ ] x/"}, "- [ ] x/", 0},
		{"another's tick taken back", []string{"- [ ] x/", ">- [x] x/", "- [ ] x/"}, "- [ ] x/", 1},
		{"the same bytes a second time", []string{"a/", ">a/from b/", "a/from a/", "a/from a/"}, "a/from a/", 1},
		{"a last line trimmed", []string{"a/Bob and Alice/", "a/Bob"}, "a/Bob", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := founder(t, "a")
			b := a.secondMachine()
			for _, version := range c.versions {
				text, isOthers := strings.CutPrefix(strings.ReplaceAll(version, "/", "\n"), ">")
				map[bool]*replica{false: a, true: b}[isOthers].save("MEMORY.md", text)
				settle(a, b)
			}
			equal(t, "file", b.read("MEMORY.md"), strings.ReplaceAll(c.want, "/", "\n"))
			equal(t, "files", a.files(), b.files())
			equal(t, "conflicts", len(a.conflicts()), c.conflicts)
		})
	}
}

func facts(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "- fact %d\n", i)
	}
	return text.String()
}

func TestAFileWrittenAgainKeepsItsLines(t *testing.T) {
	remove := func(r *replica) { r.check(os.Remove(r.path("MEMORY.md"))) }
	for name, c := range map[string]struct {
		facts int
		gap   func(*replica)
		kept  bool
	}{
		"emptied unseen":       {200, func(*replica) {}, true},
		"seen missing":         {1, func(r *replica) { remove(r); r.scan() }, true},
		"seen empty":           {1, func(r *replica) { r.save("MEMORY.md", ""); r.scan() }, true},
		"replaced unseen":      {3, func(r *replica) { r.mv("MEMORY.md", "elsewhere") }, true},
		"a short one in place": {3, func(*replica) {}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := founder(t, "a")
			for _, n := range []int{1, c.facts} {
				r.save("MEMORY.md", "# Memory\n"+facts(n))
				r.scan()
			}
			c.gap(r)
			r.save("MEMORY.md", "- new\n")
			r.scan()
			equal(t, "file", r.read("MEMORY.md"), map[bool]string{true: "# Memory\n" + facts(c.facts)}[c.kept]+"- new\n")
			r.save("MEMORY.md", "- new\n")
			r.scan()
			equal(t, "once it is saved again", r.read("MEMORY.md"), "- new\n")
		})
	}
}

func TestASaveOlderThanTheTrailIsListed(t *testing.T) {
	t.Parallel()
	r := founder(t, "a")
	for n := 1; n < 270; n++ {
		r.save("MEMORY.md", facts(n))
		r.scan()
	}
	r.save("MEMORY.md", facts(2)+"- typed\n")
	r.scan()
	kept := r.read("MEMORY.md") + string(r.conflicts()[0].Passages[0].Lost)
	for line := range strings.Lines(facts(269) + "- typed\n") {
		equal(t, line, strings.Count(kept, line), 1)
	}
}

func TestAnotherMachinesLineCanBeCorrectedOnceItIsFamiliar(t *testing.T) {
	for age, want := range map[time.Duration]string{time.Minute: "the port is 80\nthe port is 81\n", time.Hour: "the port is 81\n"} {
		a := founder(t, "a")
		a.save("MEMORY.md", "a\n")
		a.scan()
		b := a.secondMachine()
		b.save("MEMORY.md", "a\nthe port is 80\n")
		settle(a, b)
		a.directory.Now = func() time.Time { return time.Now().Add(age) }
		a.save("MEMORY.md", "a\nthe port is 81\n")
		a.scan()
		equal(t, fmt.Sprint("the file after ", age), a.read("MEMORY.md"), "a\n"+want)
		equal(t, "conflicts", len(a.conflicts()), 2-strings.Count(want, "\n"))
	}
}
