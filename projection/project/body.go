package project

import (
	"bytes"
	"cmp"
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

// The headings of the parts of a task's body that operations change. The fold finds and writes those as this file does,
// so none of that may change.
const (
	notesHeading    = "Notes"
	criteriaHeading = "Acceptance criteria"
	noteTime        = "2006-01-02 15:04Z"
)

// A line is one of a body's, outside any block of code.
type line struct {
	start, end int
	text       string
	// section is the heading of those two that it is under, or "".
	section   string
	isHeading bool
}

var heading = lazy.Regexp(`^(#{1,6})[ \t]+(.*?)[ \t:#]*$`)

func linesOf(content []byte) (lines []line) {
	at := frontmatter.BodyOffset(content)
	var section, fence string
	var level, opener int
	for raw := range bytes.Lines(content[at:]) {
		l := line{start: at, end: at + len(raw), text: strings.TrimRight(string(raw), " \t\r\n")}
		switch at = l.end; {
		case fence != "" && strings.HasPrefix(l.text, fence):
			lines[opener].end, fence = l.end, "" // a whole block counts as its first line
			lines, section = lines[:opener+1], lines[opener].section
			continue
		case fence == "" && (strings.HasPrefix(l.text, "```") || strings.HasPrefix(l.text, "~~~")):
			fence, opener = l.text[:len(l.text)-len(strings.TrimLeft(l.text, l.text[:1]))], len(lines)
		case strings.HasPrefix(l.text, "#"):
			if match := heading().FindStringSubmatch(l.text); match != nil {
				at := slices.IndexFunc([]string{notesHeading, criteriaHeading}, func(name string) bool {
					return len(match[1]) > 1 && strings.EqualFold(name, match[2])
				})
				if l.isHeading = at >= 0; l.isHeading {
					section, level = []string{notesHeading, criteriaHeading}[at], len(match[1])
				} else if len(match[1]) <= level {
					section = ""
				}
			}
		}
		l.section = section
		lines = append(lines, l)
	}
	return lines
}

// withItems returns a file with some items at the end of a section, which it adds if there is none.
func withItems(content []byte, section string, items ...string) []byte {
	at, lead := len(content), "\n## "+section+"\n\n"
	for _, l := range linesOf(content) {
		if l.section == section && l.text != "" {
			if at, lead = l.end, "\n"; strings.HasPrefix(l.text, "- ") || strings.HasPrefix(l.text, "  ") {
				lead = ""
			}
		}
	}
	if at > 0 && content[at-1] != '\n' {
		lead = "\n" + lead
	}
	var added strings.Builder
	for _, item := range items {
		first := "- " // the indentation keeps its text from starting a section or an item
		for text := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(item), "\n") {
			added.WriteString(strings.TrimRight(first+text, " \t") + "\n")
			first = "  "
		}
	}
	text := strings.ReplaceAll(lead+added.String(), "\n", frontmatter.LineEnd(content))
	return slices.Concat(content[:at], []byte(text), content[at:])
}

// editBody replaces a file's content or, if edit fails, makes the change void.
func editBody(f *projection.File, step projection.Step, edit func(content []byte) ([]byte, error)) {
	before := *f
	content, err := []byte(nil), errors.New("there is no such file")
	if f.Revive() {
		content, err = edit(f.Content)
	}
	if len(content) > filing.MaxFileSize {
		err = form.ErrTooLarge
	}
	if err != nil {
		*f = before
		f.Refuse(step, err)
		return
	}
	f.Set(content)
}

// Note is an item or a paragraph under the heading Notes. One that was written by hand may have only its text.
type Note struct {
	At   string `json:"at,omitempty"`
	By   string `json:"by,omitempty"`
	Text string `json:"text"`
}

func (n Note) item() string {
	var label []string
	if at, err := protocol.ParseStamp(n.At); err == nil {
		label = append(label, at.UTC().Format(noteTime))
	}
	if by := strings.Join(strings.Fields(strings.ReplaceAll(n.By, "*", "")), " "); by != "" {
		label = append(label, by)
	}
	if len(label) == 0 {
		return strings.TrimSpace(n.Text)
	}
	return "**" + strings.Join(label, ", ") + "** — " + strings.TrimSpace(n.Text)
}

var noteLabel = lazy.Regexp(`^\*\*(\d{4}-\d\d-\d\d \d\d:\d\dZ)?(?:, )?([^*]*)\*\* — `)

// NotesIn returns those of a task's file, in order.
func NotesIn(content []byte) (notes []Note) {
	var texts [][]string
	isAfterGap := true
	for _, l := range linesOf(content) {
		if l.section != notesHeading || l.isHeading {
			isAfterGap = true
			continue
		}
		whole := strings.TrimRight(strings.ReplaceAll(string(content[l.start:l.end]), "\r\n", "\n"), " \t\n")
		rest, isIndented := strings.CutPrefix(whole, "  ")
		if isItem := strings.HasPrefix(whole, "- ") || strings.HasPrefix(whole, "* "); isItem {
			texts = append(texts, []string{whole[2:]})
		} else if whole != "" && (len(texts) == 0 || isAfterGap && !isIndented) {
			texts = append(texts, []string{whole})
		} else if len(texts) > 0 {
			texts[len(texts)-1] = append(texts[len(texts)-1], rest)
		}
		isAfterGap = whole == ""
	}
	for _, lines := range texts {
		n := Note{Text: strings.TrimSpace(strings.Join(lines, "\n"))}
		if label := noteLabel().FindStringSubmatch(n.Text); label != nil {
			if at, err := time.Parse(noteTime, label[1]); err == nil {
				n.At = protocol.Stamp(at)
			}
			n.By, n.Text = label[2], n.Text[len(label[0]):]
		}
		notes = append(notes, n)
	}
	return notes
}

// Remark adds a note to a task.
type Remark struct {
	Path string `cbor:"1,keyasint"`
	// By is the name that its author then had.
	By   string `cbor:"2,keyasint"`
	Text string `cbor:"3,keyasint"`
}

// Kind implements [projection.Change].
func (Remark) Kind() string { return "task.note" }

// Target implements [projection.Change].
func (r Remark) Target() string { return r.Path }

// Describe implements [projection.Change].
func (r Remark) Describe() string { return form.Quoting("added a note to "+r.Path, r.Text) }

// Check implements [projection.Change].
func (r Remark) Check() error {
	return cmp.Or(form.CheckTarget(r.Path, protocol.TaskType), protocol.Require("the note's text", r.Text),
		protocol.CheckText(r.By, r.Text))
}

// Apply implements [projection.Change].
func (r Remark) Apply(f *projection.File, step projection.Step) {
	editBody(f, step, func(content []byte) ([]byte, error) {
		return withItems(content, notesHeading, Note{protocol.Stamp(step.Time()), r.By, r.Text}.item()), nil
	})
}

// Criterion is a box to tick, under the heading Acceptance criteria or, in a task that has none, outside its notes.
type Criterion struct {
	Text string `json:"text"`
	Done bool   `json:"done"`
}

var checkbox = lazy.Regexp(`^\s*(?:[-*+]|\d+[.)])\s+\[([ xX])\]\s+(.+)`)

// boxesIn returns a file's criteria, and where the mark of each is.
func boxesIn(content []byte) (criteria []Criterion, marks []int) {
	lines, section := linesOf(content), ""
	if slices.ContainsFunc(lines, func(l line) bool { return l.section == criteriaHeading }) {
		section = criteriaHeading
	}
	for _, l := range lines {
		if l.section != section || !strings.Contains(l.text, "]") {
			continue
		} else if at := checkbox().FindStringSubmatchIndex(l.text); at != nil {
			criteria, marks = append(criteria, Criterion{l.text[at[4]:], l.text[at[2]] != ' '}), append(marks, l.start+at[2])
		}
	}
	return criteria, marks
}

// CriteriaIn returns those of a task's file, in order.
func CriteriaIn(content []byte) []Criterion {
	criteria, _ := boxesIn(content)
	return criteria
}

func withCriteria(content []byte, criteria []Criterion) []byte {
	var items []string
	for _, c := range criteria {
		items = append(items, map[bool]string{false: "[ ] ", true: "[x] "}[c.Done]+strings.Join(strings.Fields(c.Text), " "))
	}
	if len(items) == 0 {
		return content
	}
	return withItems(content, criteriaHeading, items...)
}

// DescriptionIn returns a task's body without its title, criteria and notes.
func DescriptionIn(content []byte) string {
	var text strings.Builder
	isFirst := true
	for _, l := range linesOf(content) {
		isAside := l.section == criteriaHeading && !l.isHeading && l.text != "" && !checkbox().MatchString(l.text)
		if isAside || l.section == "" && (!isFirst || !strings.HasPrefix(l.text, "# ")) {
			text.Write(content[l.start:l.end])
		}
		isFirst = isFirst && l.text == ""
	}
	return strings.TrimSpace(strings.ReplaceAll(text.String(), "\r\n", "\n"))
}

// Tick marks a criterion as met, or as not. It goes by its text, so that others may come and go meanwhile.
type Tick struct {
	Path string `cbor:"1,keyasint"`
	Text string `cbor:"2,keyasint"`
	// Skip counts the criteria with the same text that come before it.
	Skip int  `cbor:"3,keyasint,omitempty"`
	Done bool `cbor:"4,keyasint,omitempty"`
}

// Kind implements [projection.Change].
func (Tick) Kind() string { return "task.tick" }

// Target implements [projection.Change].
func (t Tick) Target() string { return t.Path }

// Describe implements [projection.Change].
func (t Tick) Describe() string {
	if t.Done {
		return form.Quoting("ticked a criterion of "+t.Path, t.Text)
	}
	return form.Quoting("cleared a criterion of "+t.Path, t.Text)
}

// Check implements [projection.Change].
func (t Tick) Check() error {
	return cmp.Or(form.CheckTarget(t.Path, protocol.TaskType), protocol.CheckText(t.Text))
}

// Apply implements [projection.Change].
func (t Tick) Apply(f *projection.File, step projection.Step) {
	editBody(f, step, func(content []byte) ([]byte, error) {
		criteria, marks := boxesIn(content)
		for i, c := range criteria {
			if c.Text != t.Text {
				continue
			} else if t.Skip--; t.Skip >= 0 {
				continue
			}
			if content = slices.Clone(content); c.Done != t.Done {
				content[marks[i]] = map[bool]byte{false: ' ', true: 'x'}[t.Done]
			}
			return content, nil
		}
		return nil, fmt.Errorf("it has no criterion %.60q", t.Text)
	})
}
