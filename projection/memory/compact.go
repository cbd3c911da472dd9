package memory

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
)

// LongTermFile is where pinned entries go.
const LongTermFile = "MEMORY.md"

// Compaction copies pinned entries to the long-term file. The event's other parts each retire a daily file.
type Compaction struct {
	Path   string `cbor:"1,keyasint"`
	Pinned []Log  `cbor:"2,keyasint,omitempty"`
}

// Kind implements [projection.Change].
func (Compaction) Kind() string { return "memory.compact" }

// Target implements [projection.Change].
func (c Compaction) Target() string { return c.Path }

// Describe implements [projection.Change].
func (c Compaction) Describe() string {
	return fmt.Sprintf("compacted memory into %s (pinned entries: %d)", c.Path, len(c.Pinned))
}

// Check implements [projection.Change].
func (c Compaction) Check() error {
	for _, entry := range c.Pinned {
		if _, err := time.Parse(time.DateOnly, entry.Day); err != nil {
			return errors.New("a pinned entry's day is malformed")
		}
	}
	if !strings.EqualFold(c.Path, LongTermFile) {
		return fmt.Errorf("pinned entries go to %s, not %s", LongTermFile, c.Path)
	}
	return nil
}

// Apply implements [projection.Change]. An entry that the file already has is not copied again.
func (c Compaction) Apply(f *projection.File, step projection.Step) {
	content := f.Content
	if !f.Exists {
		content = frontmatter.New(protocol.Header("memory-longterm"), protocol.Heading("Memory"))
	}
	held, count := map[string]bool{}, 0
	for _, e := range Entries(content) {
		if held[soleBulletOf(e.Time, e.Content, e.Tags)] = true; e.Pinned {
			count++
		}
	}
	var added []string
	for _, e := range c.Pinned {
		when := e.Day
		if clock().MatchString(e.Time) {
			when += " " + e.Time
		}
		if bullet := soleBulletOf(when, e.Content, e.Tags); !held[bullet] {
			held[bullet], added = true, append(added, bullet)
		}
	}
	content = withPinned(content, added)
	if d, err := frontmatter.Parse(content); err == nil {
		// Without frontmatter, or with one that cannot be changed in place, the file has only the entries.
		_ = d.Set(frontmatter.String(protocol.Stamp(step.Time())), "lastCompacted")
		_ = d.Set(frontmatter.Number(max(count, d.Count("pinnedCount"))+len(added)), "pinnedCount") // another tool may mark pins in its own way
		content = d.Bytes()
	}
	if len(content) > filing.MaxFileSize {
		f.Refuse(step, form.ErrTooLarge)
		return
	}
	f.Set(content)
}

var clock = lazy.Regexp(`^\d\d:\d\d$`)

// withPinned adds bullets below the first heading "Pinned", after what is directly there. It makes that heading if it must.
func withPinned(content []byte, bullets []string) []byte {
	if len(bullets) == 0 {
		return content
	}
	end, text := -1, strings.Join(bullets, "\n")
	for b := range blocks(content) {
		if end >= 0 && b.isHeading {
			break
		} else if b.inPinned {
			end = b.next
		}
	}
	if end < 0 {
		end, text = len(content), "\n## Pinned\n\n"+text
	}
	return slices.Concat(content[:end], []byte(asLine(content[:end], text)), content[end:])
}

// Carried returns an entry of a daily file as a [Compaction] carries it.
func Carried(file string, e Entry) Log {
	if item, isItem := strings.CutPrefix(e.Content, "- "); isItem && e.Time == "" { // it gets a bullet of its own
		e.Content = strings.ReplaceAll(item, "\n"+continuation, "\n")
	} else if first, _, _ := strings.Cut(e.Content, "\n"); fenceStart().MatchString(first) {
		e.Content = "\n" + e.Content
	}
	return Log{Day: DayOf(file), Time: e.Time, Content: e.Content, Tags: e.Tags}
}

// Retirement takes a daily file out of the folder, and keeps it for searches. A file that has changed
// since its author saw it stays, as it may hold a new pin.
type Retirement struct {
	Removal projection.Removal `cbor:"1,keyasint"`
}

// Kind implements [projection.Change].
func (Retirement) Kind() string { return Compaction{}.Kind() }

// Target implements [projection.Change].
func (r Retirement) Target() string { return r.Removal.Path }

// Describe implements [projection.Change].
func (r Retirement) Describe() string { return "retired " + r.Target() }

// Check implements [projection.Change].
func (r Retirement) Check() error {
	if !Holds(r.Target()) || DayOf(r.Target()) == "" {
		return fmt.Errorf("%s is not a daily file", r.Target())
	}
	return nil
}

// Apply implements [projection.Change].
func (r Retirement) Apply(f *projection.File, step projection.Step) {
	if f.Exists && r.Removal.Covers(f, step) {
		f.Retired = append(slices.Clip(f.Retired), f.Content)
		f.Clear()
	}
}
