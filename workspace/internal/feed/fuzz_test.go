package feed_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/awp/awp/workspace/internal/feed"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/workspacetest"
)

// A real cursor with some text in place of some of its own is refused as invalid or stale, or else resumes where it says.
func FuzzCursor(f *testing.F) {
	for _, text := range []string{" NOW ", "0000000002-0-0123456789ab", "ffffffffffffffff-ffffffffffffffff-00", "1-2-3"} {
		f.Add(uint8(1), uint8(0), uint8(255), text)
	}
	f.Add(uint8(1), uint8(0), uint8(0), " ")
	w := workspacetest.New(f)
	f.Cleanup(workspacetest.Serve(f, w)) // which keeps the replica open
	all, err := feed.ChangesOp.Call(f.Context(), w, feed.ChangesRequest{})
	workspacetest.Succeed(f, err)
	f.Fuzz(func(t *testing.T, n, start, length uint8, text string) {
		cursor := all.Changes[int(n)%len(all.Changes)].Cursor
		cursor = cursor[:min(int(start), len(cursor))] + text + cursor[min(int(start)+int(length), len(cursor)):]
		page, err := feed.ChangesOp.Call(t.Context(), w, feed.ChangesRequest{After: cursor})
		meant := strings.ToLower(strings.TrimSpace(cursor))
		at := slices.IndexFunc(all.Changes, func(c feed.Change) bool { return c.Cursor == meant })
		if meant == "now" {
			at = len(all.Changes) - 1
		}
		if at < 0 && meant != "" {
			if !op.HasCode(err, op.CodeInvalid) && !op.HasCode(err, op.CodeStaleCursor) {
				t.Fatalf("%q gave %v", cursor, err)
			}
		} else if err != nil || len(page.Changes) != len(all.Changes)-1-at || page.Cursor != all.Cursor {
			t.Fatalf("%q gave %d changes, up to %s: %v", cursor, len(page.Changes), page.Cursor, err)
		}
	})
}
