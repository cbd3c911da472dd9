package merge_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/internal/merge"
)

func TestCombine(t *testing.T) {
	const sections = "# A/a1//# B/b1/b2//# C/c1/c2/c3/"
	// A slash stands for a line end. Either side may be the later, unless something is lost.
	for _, c := range []struct{ name, base, one, other, want, lost string }{
		{"an addition to a section that moved down", sections, "# B/b1/b2//# C/c1/c2/c3//# A/a1/", "# A/a1/a2//# B/b1/b2//# C/c1/c2/c3/", "# B/b1/b2//# C/c1/c2/c3//# A/a1/a2/", ""},
		{"an addition to a section that moved up", sections, "# C/c1/c2/c3//# A/a1//# B/b1/b2/", sections + "c4/", "# C/c1/c2/c3/c4//# A/a1//# B/b1/b2/", ""},
		{"a new section after one that moved", sections, "# C/c1/c2/c3//# A/a1//# B/b1/b2/", sections + "/# D/d1/", "# C/c1/c2/c3//# A/a1//# B/b1/b2//# D/d1/", ""},
		{"a revision in a section that moved", sections, "# B/b1/b2//# A/a1//# C/c1/c2/c3/", "# A/a1 too//# B/b1//# C/c1/c2/c3/", "# B/b1//# A/a1 too//# C/c1/c2/c3/", ""},
		{"a section that moved and was renamed", sections, "# A/a1//# C/c1/c2/c3//# Bee/b1/b2/", "# A/a1//# B/b0/b1/b2//# C/c1/c2/c3/", "# A/a1//# C/c1/c2/c3//# Bee/b0/b1/b2/", ""},
		{"two moves", "a/b/c/d/e/f/g/", "b/c/a/d/e/f/g/", "a/b/c/d/g/e/f/", "b/c/a/d/g/e/f/", ""},
		{"the same move", "a/b/c/", "b/c/a/", "b/c/a/d/", "b/c/a/d/", ""},
		{"an addition to a deleted section", sections, "# A/a1//# C/c1/c2/c3/", "# A/a1//# B/b1/b2/b3//# C/c1/c2/c3/", "# A/a1/b3//# C/c1/c2/c3/", "# B/b1/b2/b3//"},
		{"an addition after a deleted line", "a/b/", "a/", "a/b/c/", "a/c/", ""},
		{"a deletion in a rewritten passage", "a/one/two/six/", "a/new/", "a/one/six/", "a/new/", "one/six/"},
		{"a heading that both deleted", "a/# H/one/", "a/new/one/", "a/", "a/new/", ""},
		{"a deletion of a revised line", "a/one/", "a/one more/", "a/", "a/", "one more/"},
		{"other bullets", "* one/* two/* three/", "- one/- two/- three/", "* one/* two more/* three/* four/", "- one/- two more/- three/- four/", ""},
		{"other numbers and indents", "1. a/    * b/1. c/", "1. a/   - b/2. c/", "1. a/    * b c/1. c d/", "1. a/   - b c/2. c d/", ""},
		{"a padded table", "|k|v|/|-|-|/|a|1|/", "| k   | v   |/| --- | --- |/| a   | 1   |/", "|k|v|/|-|-|/|a|2|/", "| k   | v   |/| --- | --- |/|a|2|/", ""},
		{"other quotes", "---/a: 'x'/b: 'y'/---/", "---/a: \"x\"/b: \"y\"/---/", "---/a: 'z'/b: 'y'/---/", "---/a: 'z'/b: \"y\"/---/", ""},
		{"other emphasis", "*a* b/", "_a_ b/", "*a* c/", "*a* c/", ""},
		{"a sign is no style", "x < 5/", "x > 5/", "x < 6/", "x < 6/", "x > 5/"},
		{"nor is a space in a path", "rm tmp .build/", "rm tmp.build/", "sudo rm tmp .build/", "sudo rm tmp .build/", "rm tmp.build/"},
		{"nor an indent", "    commit()/", "commit()/", "    commit(force)/", "    commit(force)/", "commit()/"},
		{"nor anything in code", "```/- 'a'/```/", "```/  - \"a\"/```/", "```/- 'a' b/```/", "```/- 'a' b/```/", "  - \"a\"/"},
		{"nor a sign inside a word", "a_b/", "a*b/", "a_b c/", "a_b c/", "a*b/"},
		{"additions that begin alike", "a/", "a/## Day/one/", "a/## Day/one/two/", "a/## Day/one/two/", ""},
		{"a list goes on before a new section", "- a/", "- a//# New/", "- a/- b/", "- a/- b//# New/", ""},
		{"saved with CRLF and a BOM", "a/b/", "\ufeffa\r/b\r/", "a/b/c/", "\ufeffa\r/b\r/c\r/", ""},
	} {
		text := func(s string) []byte { return []byte(strings.ReplaceAll(s, "/", "\n")) }
		for _, sides := range [][2]string{{c.one, c.other}, {c.other, c.one}}[:2-min(1, len(c.lost))] {
			got, clashes := merge.Combine(text(c.base), text(sides[0]), text(sides[1]))
			var lost []byte
			for _, clash := range clashes {
				lost = append(lost, clash.Lost...)
				if rest := bytes.SplitAfterN(got, []byte("\n"), clash.Line); !bytes.HasPrefix(rest[len(rest)-1], clash.Kept) {
					t.Errorf("%s: %q is not at line %d", c.name, clash.Kept, clash.Line)
				}
			}
			if !bytes.Equal(got, text(c.want)) || !bytes.Equal(lost, text(c.lost)) {
				t.Errorf("%s, after %q: got %q, losing %q", c.name, sides[0], got, lost)
			}
		}
	}
}

func TestBlocksOfCodeThatBeginAlikeStayTwo(t *testing.T) {
	got, _ := merge.Combine([]byte("a\n"), []byte("a\n```go\none\n```\n"), []byte("a\n```go\ntwo\n```\n"))
	if want := "a\n```go\none\n```\n```go\ntwo\n```\n"; string(got) != want {
		t.Errorf("got %q", got)
	}
}

// Whatever two sides move, add, revise and delete, each line that one typed or that both kept is there once, or is in a clash.
func TestCombineLosesAndRepeatsNoLine(t *testing.T) {
	var base []string
	for i := range 16 {
		base = append(base, []string{fmt.Sprintf("# head%d\n", i), fmt.Sprintf("* item%d\n", i), fmt.Sprintf("text%d\n", i), "\n"}[i%4])
	}
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 1))
		edit := func() []string {
			lines := slices.Clone(base)
			for range 1 + random.IntN(3) {
				at := random.IntN(len(lines))
				end, mark := min(at+1+random.IntN(4), len(lines)), fmt.Sprint(random.Uint32())
				switch passage := slices.Clone(lines[at:end]); random.IntN(4) {
				case 0:
					lines = slices.Delete(lines, at, end)
				case 1:
					lines = slices.Delete(lines, at, end)
					lines = slices.Insert(lines, random.IntN(len(lines)+1), passage...)
				case 2:
					lines[at] = strings.TrimSuffix(lines[at], "\n") + " " + mark + "\n"
				default:
					lines = slices.Insert(lines, at, "new"+mark+"\n")
				}
			}
			return lines
		}
		earlier, later := edit(), edit()
		join := func(lines []string) []byte { return []byte(strings.Join(lines, "")) }
		if patched, err := merge.Apply(join(earlier), merge.Patch(join(earlier), join(later))); err != nil || !bytes.Equal(patched, join(later)) {
			t.Fatalf("seed %d: the patch gave %q, %v", seed, patched, err)
		}
		got, clashes := merge.Combine(join(base), join(earlier), join(later))
		for _, line := range slices.Concat(earlier, later) {
			isWanted := !slices.Contains(base, line) || slices.Contains(earlier, line) && slices.Contains(later, line)
			isListed := slices.ContainsFunc(clashes, func(c merge.Clash) bool { return bytes.Contains(c.Lost, []byte(line)) })
			if n := bytes.Count(got, []byte(line)); line != "\n" && (n > 1 || n == 0 && isWanted && !isListed) {
				t.Fatalf("seed %d: %q is there %d times in %q, from %q and %q", seed, line, n, got, join(earlier), join(later))
			}
		}
	}
}
