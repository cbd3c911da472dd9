// Package trackers brings in the backlog of another tracker, and writes ours for one.
package trackers

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/projection/project"
	"github.com/awp/awp/workspace/internal/op"
)

// The limits on one import.
const (
	mostItems = 100_000
	mostBytes = 256 << 20
)

// An item is a task as another tracker has it. It names others by their ids there.
type item struct {
	Draft   project.Draft
	Created time.Time
	// IsUnread is set if only its id is known. It makes no task, but what waits for it keeps waiting.
	IsUnread bool
	// Reused is the id that it has there, if another item has that too.
	Reused string
}

func unreadItem(id string) item {
	return item{Draft: project.Draft{Task: project.Task{ExternalID: id}}, IsUnread: true}
}

// Unmapped is something in a tracker that the import could not carry over as it was.
type Unmapped struct {
	// Item is an id, a line or a file. It is empty for what many items have.
	Item string `json:"item,omitempty"`
	What string `json:"what"`
}

// A backlog is what has been read of a tracker.
type backlog struct {
	Items    []item
	Unmapped []Unmapped
	// common counts what is told once for all items.
	common map[string]int
}

func (b *backlog) note(where, format string, args ...any) {
	b.Unmapped = append(b.Unmapped, Unmapped{fmt.Sprintf("%.200s", where), fmt.Sprintf(format, args...)})
}

func (b *backlog) count(format string, args ...any) {
	if b.common == nil {
		b.common = map[string]int{}
	}
	b.common[fmt.Sprintf(format, args...)]++
}

func (b *backlog) addCounts() {
	for _, what := range slices.Sorted(maps.Keys(b.common)) {
		b.note("", "%s: %d", what, b.common[what])
	}
}

// readText returns a file as UTF-8, if it has no more than some bytes.
func readText(path string, most int64) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	limited := &io.LimitedReader{R: f, N: most + 1}
	var text []byte
	if info, statErr := f.Stat(); statErr == nil && info.Size() > most {
		limited.N = 0
	} else {
		text, err = io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	}
	if limited.N == 0 {
		return "", op.Invalidf("%s is past the limit of %d MiB; import it in parts", path, most>>20)
	}
	return string(text), err
}

// stamp reads a time, or notes that it cannot.
func (b *backlog) stamp(id, field, text string) string {
	t, err := protocol.NormaliseDate(text)
	if err != nil {
		b.note(id, "its %s is left out: %v", field, err)
		return ""
	}
	return t
}

// setStatus gives a task one of our statuses. With any other it is blocked, as nobody has said that it is ready.
func (b *backlog) setStatus(d *project.Draft, status string) {
	if d.Status = protocol.TaskStatus.Read(status); status != "" && protocol.TaskStatus.Check(d.Status) != nil {
		d.Status, d.BlockedReason = "blocked", fmt.Sprintf("its status was %.60s when it was imported", status)
		b.count("tasks with the status %.40q, which are blocked here", status)
	}
}

// addSection appends a text to a task's description, under a heading.
func addSection(d *project.Draft, heading, text string) {
	d.Description = paragraphs(d.Description, section(heading, text))
}

// section returns a text under a heading, if there are both.
func section(heading, text string) string {
	if text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")); text != "" && heading != "" {
		text = "## " + heading + "\n\n" + text
	}
	return text
}

// paragraphs joins the texts that are not empty.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

var listItem = lazy.Regexp(`^(?:[-*+]|\d+[.)])\s+(?:\[([ xX]?)\]\s*)?(?:#\d+\s+)?`)

// criteriaIn reads a list. In a text that has none, each line is one.
func criteriaIn(text string) (criteria []project.Criterion) {
	var lines [][]string // of each criterion
	isInItem := false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if mark := listItem().FindStringSubmatch(line); mark != nil && len(mark[0]) < len(line) {
			criteria, isInItem = append(criteria, project.Criterion{Done: strings.EqualFold(mark[1], "x")}), true
			lines = append(lines, []string{line[len(mark[0]):]})
		} else if line != "" && isInItem {
			lines[len(lines)-1] = append(lines[len(lines)-1], line)
		} else if isInItem = false; line != "" {
			criteria, lines = append(criteria, project.Criterion{}), append(lines, []string{line})
		}
	}
	for i := range criteria {
		criteria[i].Text = strings.Join(lines[i], " ")
	}
	return criteria
}
