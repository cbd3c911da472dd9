// Package memory is the area of an agent's daily logs and long-term memory.
package memory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection"
)

// MaxEntrySize bounds an entry's content and tags together.
const MaxEntrySize = 1 << 20

const timeLayout = "15:04"

// Log adds an entry to a daily file. Day and Time are its author's local ones, on every replica.
type Log struct {
	Day     string   `cbor:"1,keyasint"`
	Time    string   `cbor:"2,keyasint"`
	Content string   `cbor:"3,keyasint"`
	Tags    []string `cbor:"4,keyasint,omitempty"`
	Pinned  bool     `cbor:"5,keyasint,omitempty"`
	// Path is set where the day's file has other letter case than usual.
	Path string `cbor:"6,keyasint,omitempty"`
}

// NewLog returns an entry made at a time, in that time's zone.
func NewLog(at time.Time, content string, tags []string) Log {
	return Log{Day: at.Format(time.DateOnly), Time: at.Format(timeLayout), Content: content, Tags: tags}
}

// Kind implements [projection.Change].
func (Log) Kind() string { return "memory.log" }

// Target implements [projection.Change].
func (l Log) Target() string { return cmp.Or(l.Path, l.usualPath()) }

func (l Log) usualPath() string { return "memory/" + l.Day + ".md" }

// Describe implements [projection.Change].
func (l Log) Describe() string { return fmt.Sprintf("logged %.60q in %s", l.Content, l.Target()) }

// Check implements [projection.Change].
func (l Log) Check() error {
	const layout = time.DateOnly + " " + timeLayout
	if at, err := time.Parse(layout, l.Day+" "+l.Time); err != nil || at.Format(layout) != l.Day+" "+l.Time {
		return errors.New("the entry's day or time is malformed")
	}
	all := l.Content + strings.Join(l.Tags, " ")
	switch {
	case l.Path != "" && strings.ToLower(l.Path) != l.usualPath():
		return errors.New("the entry's file is not that of its day")
	case len(all) > MaxEntrySize:
		return fmt.Errorf("the entry is past the limit of %d MiB; keep long text in a file of its own", MaxEntrySize>>20)
	case strings.TrimSpace(l.Content) == "":
		return errors.New("the entry is empty; give the text to remember")
	case !utf8.ValidString(all):
		return errors.New("the entry is not UTF-8; convert it first")
	case slices.ContainsFunc(l.Tags, func(tag string) bool { return tag == "" || strings.ContainsAny(tag, "\r\n") }):
		return errors.New("a tag is one line, and not empty")
	}
	return nil
}

// Apply implements [projection.Change]. The entry goes into the frontmatter and, as a bullet, into the
// body. A file whose frontmatter is absent or cannot take it gains only the bullet.
func (l Log) Apply(f *projection.File, _ projection.Step) {
	content := f.Content
	if !f.Exists {
		content = frontmatter.New(protocol.Header("memory-daily").Text("date", l.Day), protocol.Heading(l.Day)+"\n")
	}
	text := bulletOf(l.Time, l.Content, l.Tags)
	bullet := asLine(content, text)
	f.Ledger = append(f.Ledger, markOf(text)...)

	// Parsing a day's file again for each entry would make the day quadratic.
	end, err := codec.Decode[frontmatter.ListEnd](f.Hint)
	hasEnd := err == nil
	if hasEnd {
		content = end.Append(content, l.item(), len(bullet))
	} else if d, err := frontmatter.Parse(content); err == nil && d.Append(l.item(), entriesKey) == nil {
		content = d.Bytes()
		end, hasEnd = d.ListEnd(entriesKey)
	} else {
		if content, text = slices.Clip(content), soleBulletOf(l.Time, l.Content, l.Tags); l.Pinned {
			text += pinMark
		}
		bullet = asLine(content, text)
	}
	if f.Set(append(content, bullet...)); hasEnd {
		f.Hint = codec.Encode(end)
	}
}

func (l Log) item() frontmatter.Mapping {
	item := frontmatter.Mapping{}.Text("time", l.Time).Text("content", l.Content).OptionalList("tags", l.Tags)
	if l.Pinned {
		return item.With("pinned", frontmatter.Literal("true"))
	}
	return item
}

const continuation = "  "

var indentLines = strings.NewReplacer("\r\n", "\n"+continuation, "\r", "\n"+continuation, "\n", "\n"+continuation)

// bulletOf indents further lines, so that no text can end the bullet or pass for another.
func bulletOf(time, content string, tags []string) string {
	text := indentLines.Replace(content)
	if len(tags) > 0 {
		text += " [" + strings.Join(tags, ", ") + "]"
	}
	return "- **" + time + "** — " + text
}

// soleBulletOf is for an entry that is in no frontmatter, and so must be read back from its bullet.
func soleBulletOf(time, content string, tags []string) string {
	if len(tags) == 0 {
		content = tagLike().ReplaceAllString(content, ` \$1`)
	}
	return bulletOf(time, content, tags)
}

// asLine returns text as it is added after content: on a line of its own, with the same line ends.
func asLine(content []byte, text string) string {
	if len(content) > 0 && content[len(content)-1] != '\n' {
		text = "\n" + text
	}
	return strings.ReplaceAll(text+"\n", "\n", frontmatter.LineEnd(content))
}
