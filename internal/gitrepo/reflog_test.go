package gitrepo

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Whatever the log has, one more entry is read as git wrote it, and is all that follows the earlier mark.
func FuzzReflog(f *testing.F) {
	f.Add("b2 HEAD@{20} checkout: moving from a to b\x00a1 HEAD@{10} commit (initial): Start\x00", "reset: moving to HEAD~", uint32(30))
	f.Add("", "", uint32(0))
	f.Fuzz(func(t *testing.T, log, subject string, time uint32) {
		lookAt := func(log string) *Look { return &Look{log: func() []move { return movesIn(log) }} }
		subject = strings.ReplaceAll(subject, "\x00", "")
		mark := lookAt(log).Mark()
		got := lookAt(fmt.Sprintf("c3 HEAD@{%d} %s\x00%s", time, subject, log)).movesSince(mark)
		if want := []move{{mark.Commit, "c3", int64(time), subject}}; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
		// A mark whose entry has expired goes by its time.
		for _, m := range lookAt(log).movesSince(Mark{mark.Count + 1, "gone", int64(time)}) {
			if m.time <= int64(time) {
				t.Fatalf("%v is not after %d", m, time)
			}
		}
	})
}
