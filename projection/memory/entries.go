package memory

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/merge"
)

// Entry is one thing that a memory file holds: a logged entry, or a line that someone wrote.
type Entry struct {
	// Time is HH:MM, with the day before it in the long-term file, or empty for a line.
	Time    string   `json:"time,omitempty"`
	Content string   `json:"content"`
	Tags    []string `json:"tags,omitempty"`
	// Pinned is set by the field of that name, by a line's ending in [pinned], or by a heading Pinned above it.
	Pinned bool `json:"pinned,omitempty"`
}

const (
	entriesKey = "entries"
	pinMark    = " [pinned]"
)

// Holds reports whether the file at a path is memory.
func Holds(file string) bool {
	file = strings.ToLower(file)
	return file == "memory.md" || strings.HasPrefix(file, "memory/") && strings.HasSuffix(file, ".md")
}

// DayOf returns the day that a file's name starts with, or "".
func DayOf(file string) string {
	name := path.Base(file)
	day := name[:min(len(name), len(time.DateOnly))]
	if _, err := time.Parse(time.DateOnly, day); err != nil {
		return ""
	}
	return day
}

var (
	bulletStart = lazy.Regexp(`^- \*\*(\d\d:\d\d|\d{4}-\d\d-\d\d(?: \d\d:\d\d)?)\*\* — `)
	// An ending that would pass for tags takes a backslash, in a bullet that is the entry's only record.
	tagLike    = lazy.Regexp(` (\\*\[[^\[\]\n]+\])$`)
	escapedEnd = lazy.Regexp(` \\(\\*\[[^\[\]\n]+\])$`)
)

// Entries returns a file's logged entries, then the rest of its body. A bullet that only repeats an
// entry of the frontmatter is left out. The fold uses this, and whoever shows memory uses [Read].
func Entries(content []byte) (entries []Entry) {
	for _, e := range locate(content) {
		entries = append(entries, e.Entry)
	}
	return entries
}

// located is an entry with its position in the frontmatter's list or, if it is in the body, the offset of its end.
type located struct {
	Entry
	item, end int
	// text is its bullet. isBare is set for an entry of the frontmatter whose bullet the body lacks.
	text   string
	isBare bool
}

func locate(content []byte) (entries []located) {
	repeats := map[string]int{}
	if d, err := frontmatter.Parse(content); err == nil {
		for i, item := range d.Items(entriesKey) {
			e := Entry{item.Text("time"), cmp.Or(item.Text("content"), item.Text()), item.Texts("tags"), item.Bool("pinned")}
			entries = append(entries, located{Entry: e, item: i, text: bulletOf(e.Time, e.Content, e.Tags)})
			repeats[entries[i].text]++
		}
	}
	for b := range blocks(content) {
		if repeats[b.text] > 0 {
			repeats[b.text]--
		} else {
			text, marked := strings.CutSuffix(b.text, pinMark)
			e := entryOf(text)
			e.Pinned = marked || b.inPinned && !b.isHeading
			entries = append(entries, located{Entry: e, end: b.end, text: b.text})
		}
	}
	for i, e := range slices.Backward(entries) {
		if e.end == 0 && repeats[e.text] > 0 {
			repeats[e.text]--
			entries[i].isBare = true
		}
	}
	return entries
}

func entryOf(text string) Entry {
	match := bulletStart().FindStringSubmatch(text)
	if match == nil {
		return Entry{Content: strings.TrimSpace(text)}
	}
	content, tags := cutTags(text[len(match[0]):])
	e := Entry{Time: match[1], Content: strings.ReplaceAll(content, "\n"+continuation, "\n")}
	if tags != "" {
		e.Tags = strings.Split(tags, ", ")
	} else if strings.HasSuffix(content, "]") {
		e.Content = escapedEnd().ReplaceAllString(e.Content, " $1")
	}
	return e
}

// cutTags takes " [a, b]" off the end of a bullet.
func cutTags(text string) (content, tags string) {
	inner, closed := strings.CutSuffix(text, "]")
	if at := strings.LastIndex(inner, " ["); closed && at >= 0 {
		if tags = inner[at+len(" ["):]; tags != "" && !strings.ContainsAny(tags, "[]\n") {
			return text[:at], tags
		}
	}
	return text, ""
}

// drops reports whether a logged entry is gone. One that was only reworded keeps its time.
func drops(file string, base, edited []byte) bool {
	if !Holds(file) || len(base) == 0 {
		return false
	}
	type key struct{ time, content string }
	surplus := map[key]int{}
	for _, e := range Entries(base) {
		surplus[key{e.Time, e.Content}]++
	}
	added := map[string][]string{}
	for _, e := range Entries(edited) {
		if surplus[key{e.Time, e.Content}]--; surplus[key{e.Time, e.Content}] < 0 {
			added[e.Time] = append(added[e.Time], e.Content)
		}
	}
	for gone, count := range surplus {
		reworded := func(content string) bool { return merge.Alike(gone.content, content) }
		if count > 0 && gone.time != "" && !slices.ContainsFunc(added[gone.time], reworded) {
			return true
		}
	}
	return false
}

// IsDaily reports whether a path is that of a day's file.
func IsDaily(path string) bool { return Holds(path) && DayOf(path) != "" }

var logPath = lazy.Regexp(`(?i)^memory/(?:(?:daily|days|logs?|journal|archive|[\d-]+)/)*\d{4}-\d\d-\d\d(?:[-_ T](?:[01]\d|2[0-3])(?:[-.:]?[0-5]\d){1,2})?\.md$`)

// IsLog reports whether a path is that of a day's log, and not of a note on a topic that has a date in its name.
func IsLog(path string) bool { return IsDaily(path) && logPath().MatchString(path) }
