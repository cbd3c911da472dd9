package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/fatih/color"
	"golang.org/x/term"

	"github.com/awp/awp/projection"
)

// Respond prints an operation's result: as JSON if that was asked for, and otherwise by text.
func Respond[T any](c *Console, result T, err error, text func()) error {
	switch c.Meter.Clear(); {
	case err != nil:
		return err
	case c.JSON:
		return WriteJSON(c, result)
	}
	text()
	return nil
}

// RespondNow is [Respond] for a command that goes on running.
func RespondNow[T any](c *Console, result T, err error, text func()) error {
	if err := Respond(c, result, err, text); err != nil {
		return err
	}
	return c.Out.Flush()
}

// WriteJSON prints a command's one JSON value.
func WriteJSON[T any](c *Console, value T) error {
	c.Answered = true
	encoder := c.Encoder()
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// Encoder returns one for JSON lines.
func (c *Console) Encoder() *json.Encoder {
	encoder := json.NewEncoder(c.Out)
	encoder.SetEscapeHTML(false)
	return encoder
}

// Line prints one line. No text in it can start another, or command the terminal.
func (c *Console) Line(format string, args ...any) {
	_, _ = c.Out.WriteString(Harmless(fmt.Sprintf(format, args...)) + "\n") // the flush reports a failure
}

// Coloured prints a line whose start has a colour, on a terminal.
func (c *Console) Coloured(attribute color.Attribute, start, rest string) {
	_, _ = c.Out.WriteString(color.New(attribute).Sprint(Harmless(start)) + Harmless(rest) + "\n")
}

// Heading prints a bold line.
func (c *Console) Heading(text string) { c.Coloured(color.Bold, text, "") }

// Warn prints to stderr.
func (c *Console) Warn(warnings ...string) {
	for _, warning := range warnings {
		c.Notice("Warning: " + Harmless(warning))
	}
}

// Block prints text of several lines, each after a prefix.
func (c *Console) Block(first, rest, text string) {
	for line := range strings.Lines(text) {
		c.Line("%s%s", first, strings.TrimRight(line, "\r\n"))
		first = rest
	}
}

// List prints a heading and its items, unless there are none. A long list is cut short.
func (c *Console) List(heading string, items []string) {
	const most = 40
	if len(items) > 0 {
		c.Heading(heading)
	}
	for i, item := range items {
		if i == most {
			c.Line("  and %d more, which --json lists", len(items)-most)
			return
		}
		c.Line("  %s", item)
	}
}

// Table prints aligned columns.
func (c *Console) Table(rows [][]string) {
	w := tabwriter.NewWriter(c.Out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = Harmless(strings.ReplaceAll(cell, "\t", " "))
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	_ = w.Flush()
}

// Notice goes to stderr, so that stdout holds only the result.
func (c *Console) Notice(text string) {
	c.Meter.Clear()
	_ = c.Out.Flush()
	for line := range strings.Lines(text) {
		fmt.Fprintln(os.Stderr, Harmless(strings.TrimSuffix(line, "\n")))
	}
}

// Harmless escapes the characters that could command a terminal.
func Harmless(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Count returns a number with its noun, as in "2 files".
func Count[N int | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Diff prints a unified one.
func (c *Console) Diff(text string) {
	colours := map[byte]color.Attribute{'+': color.FgGreen, '-': color.FgRed, '@': color.FgCyan}
	for line := range strings.Lines(text) {
		c.Coloured(colours[line[0]], strings.TrimRight(line, "\r\n"), "")
	}
}

// Fields prints the pairs of names and values that have a value.
func (c *Console) Fields(pairs ...string) {
	var rows [][]string
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			rows = append(rows, pair)
		}
	}
	c.Table(rows)
}

// Body prints a file's text below what came before.
func (c *Console) Body(text string) {
	if text != "" {
		c.Line("")
		c.Block("", "", text)
	}
}

// Listing prints items as a table under some headings, or else says that there are none.
func Listing[T any](c *Console, items []T, none, headings string, row func(T) []string) {
	if len(items) == 0 {
		c.Line("%s", none)
		return
	}
	rows := [][]string{strings.Fields(headings)}
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = cmp.Or(cell, "-")
		}
		rows = append(rows, cells)
	}
	c.Table(rows)
}

// ListOf is [Console.List] with a line for each item.
func ListOf[T any](c *Console, heading string, items []T, line func(T) string) {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = line(item)
	}
	c.List(heading, lines)
}

// LocalTime formats one for people.
func LocalTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

// PrintVoid lists void events.
func (c *Console) PrintVoid(events []projection.Void) {
	var lines []string
	for _, v := range events {
		lines = append(lines, v.Event.Short()+" "+v.Kind+" by "+v.Author.String()+": "+v.Reason)
	}
	c.List("Void events, which break a rule and have no effect:", lines)
}

// ToStderr prints a notice, from any goroutine.
func ToStderr(notice string) { fmt.Fprintln(os.Stderr, Harmless(notice)) }

// IsTerminal reports whether a file is one.
func IsTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
