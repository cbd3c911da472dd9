package merge_test

import (
	"bytes"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/merge"
)

// Both ways to compare give hunks of whole lines that turn one text into the other. Any other hunk fits, or is refused.
func FuzzPatch(f *testing.F) {
	f.Add([]byte("a\nb\nc\n"), []byte("a\nB\nc\nd"), 2, 4)
	f.Add([]byte("\n\n\r\nx"), []byte(""), -1, 9)
	f.Fuzz(func(t *testing.T, from, to []byte, start, end int) {
		startsLine := func(at int) bool { return at == 0 || at == len(from) || from[at-1] == '\n' }
		for _, hunks := range [][]merge.Hunk{merge.Diff(from, to), merge.Patch(from, to)} {
			if got, err := merge.Apply(from, hunks); err != nil || !bytes.Equal(got, to) {
				t.Fatalf("%v gave %q, %v", hunks, got, err)
			}
			if slices.ContainsFunc(hunks, func(h merge.Hunk) bool { return !startsLine(h.Start) || !startsLine(h.End) }) {
				t.Fatalf("%v cuts a line", hunks)
			}
		}
		got, err := merge.Apply(from, []merge.Hunk{{Start: start, End: end, Text: to}})
		if fits := 0 <= start && start <= end && end <= len(from); fits != (err == nil) || fits && len(got) != len(from)-(end-start)+len(to) {
			t.Fatalf("one hunk gave %q, %v", got, err)
		}
	})
}

// In both formats, a merge is the same each time, and in proportion to its texts. A word that a side typed is in the
// result or in a clash, and frontmatter that parsed in all three still does.
func FuzzMerge(f *testing.F) {
	for _, texts := range [][3]string{
		{"# A/a1//# B/b1/b2/", "# B/b1/b2//# A/a1/", "# A/a1/a2//# B/b1/"},
		{"---/a: 1/l:/  - x/m:/  k: 1/---/body/", "---/a: 2/l:/  - x/  - y/m:/  k: 1/---/body/more/", "---/a: 3/l: []/m:/  k: |/    z/---/"},
		{"* one/* two/```/code/```/", "- one/- two/```/code too/```/", "\ufeff* one\r/* two more\r/* three"},
		{"", "note/|k|v|/", "---/k: 1/---/log/"},
	} {
		text := func(i int) []byte { return []byte(strings.ReplaceAll(texts[i], "/", "\n")) }
		f.Add(text(0), text(1), text(2))
	}
	f.Fuzz(func(t *testing.T, base, earlier, later []byte) {
		for name, combine := range map[string]func(_, _, _ []byte) ([]byte, []merge.Clash){"ThreeWay": merge.ThreeWay, "Combine": merge.Combine} {
			got, clashes := combine(base, earlier, later)
			if again, clashesAgain := combine(base, earlier, later); !bytes.Equal(again, got) || !reflect.DeepEqual(clashesAgain, clashes) {
				t.Fatalf("%s gave %q, and then %q", name, got, again)
			}
			if len(got) > 2*(len(base)+len(earlier)+len(later))+8 { // as each line end may become two bytes
				t.Fatalf("%s gave %d bytes", name, len(got))
			}
			kept := slices.Clone(got)
			for _, clash := range clashes {
				kept = append(append(kept, '\n'), clash.Lost...)
			}
			for line := range strings.Lines(strings.TrimPrefix(string(earlier), "\ufeff") + "\n" + strings.TrimPrefix(string(later), "\ufeff")) {
				for _, word := range merge.Words(strings.Join(strings.Fields(line), " "), "") { // a space beyond ASCII is no text either
					if !bytes.Contains(base, []byte(word)) && !bytes.Contains(kept, []byte(word)) {
						t.Fatalf("%s lost %q, and gave %q with %v", name, word, got, clashes)
					}
				}
			}
			if _, broken := frontmatter.Parse(base); broken == nil && hasFrontmatter(earlier) && hasFrontmatter(later) && !hasFrontmatter(got) {
				t.Fatalf("%s broke the frontmatter: %q", name, got)
			}
		}
	})
}
