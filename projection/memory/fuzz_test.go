package memory_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/memory"
)

// Whatever a file holds, an entry that is logged there can be read, and so can all that was there. The hint changes no
// byte, and a pin takes no entry's words or pin.
func FuzzMemoryFile(f *testing.F) {
	for _, file := range []string{
		logged(projection.File{}, "one", "two\nlines"), "notes\n---\nmore [pinned]", "\ufeff---\r\n# mine\r\nentries: []\r\n---\r\n",
		"---\nentries:\n- time: '08:00'\n  content: old\n  pinned: true\n---\n## Pinned\n\n- one\n  - nested\n```\n- **08:00** — older [a, b]\n",
	} {
		f.Add(file, "a new entry [42]", uint8(0))
	}
	f.Fuzz(func(t *testing.T, file, text string, position uint8) {
		before := memory.Read([]byte(file), nil)
		if entry := memory.NewLog(morning, text, []string{"t"}); entry.Check() == nil {
			once := logged(existing(file), text)
			if hinted, parsed := logged(existing(file), text, text), logged(existing(once), text); hinted != parsed {
				t.Fatalf("the hint gave %q, and not %q", hinted, parsed)
			}
			left := wordingsOf(memory.Entries([]byte(once)))
			for _, wording := range wordingsOf(append(memory.Entries([]byte(file)), memory.Entry{Content: text})) {
				at := slices.Index(left, wording)
				if at < 0 {
					t.Fatalf("%q is not among the entries of %q", wording, once)
				}
				left = slices.Delete(left, at, at+1)
			}
		}
		if len(before) == 0 || !utf8.ValidString(file) {
			return
		}
		at := int(position) % len(before)
		if pinned, err := memory.SetPinned([]byte(file), nil, at, true); err == nil {
			keepsPin := func(was, is memory.Entry) bool { return is.Pinned || !was.Pinned }
			was, is := memory.Entries([]byte(file)), memory.Entries(pinned)
			if !slices.Equal(wordingsOf(was), wordingsOf(is)) || !slices.EqualFunc(was, is, keepsPin) ||
				!slices.ContainsFunc(is, func(e memory.Entry) bool { return e.Pinned }) {
				t.Fatalf("the pin made %+v into %+v, in %q", was, is, pinned)
			}
		}
	})
}

// wordingsOf passes over line ends and indents, which a bullet does not keep.
func wordingsOf(entries []memory.Entry) (wordings []string) {
	for _, e := range entries {
		wordings = append(wordings, strings.Join(strings.Fields(e.Content), " "))
	}
	return wordings
}
