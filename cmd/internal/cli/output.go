package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/fatih/color"
)

// respond prints an operation's result: as JSON if that was asked for, and otherwise by text.
func respond[T any](c *console, result T, err error, text func()) error {
	switch c.meter.clear(); {
	case err != nil:
		return err
	case c.json:
		return writeJSON(c, result)
	}
	text()
	return nil
}

func writeJSON[T any](c *console, value T) error {
	c.answered = true
	encoder := c.encoder()
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func (c *console) encoder() *json.Encoder {
	encoder := json.NewEncoder(c.out)
	encoder.SetEscapeHTML(false)
	return encoder
}

// line prints one line. No text in it can start another, or command the terminal.
func (c *console) line(format string, args ...any) {
	_, _ = c.out.WriteString(harmless(fmt.Sprintf(format, args...)) + "\n") // the flush reports a failure
}

// coloured prints a line whose start has a colour, on a terminal.
func (c *console) coloured(attribute color.Attribute, start, rest string) {
	_, _ = c.out.WriteString(color.New(attribute).Sprint(harmless(start)) + harmless(rest) + "\n")
}

func (c *console) heading(text string) { c.coloured(color.Bold, text, "") }

func (c *console) warn(warnings ...string) {
	for _, warning := range warnings {
		c.notice("Warning: " + harmless(warning))
	}
}

// block prints text of several lines, each after a prefix.
func (c *console) block(first, rest, text string) {
	for line := range strings.Lines(text) {
		c.line("%s%s", first, strings.TrimRight(line, "\r\n"))
		first = rest
	}
}

// list prints a heading and its items, unless there are none. A long list is cut short.
func (c *console) list(heading string, items []string) {
	const most = 40
	if len(items) > 0 {
		c.heading(heading)
	}
	for i, item := range items {
		if i == most {
			c.line("  and %d more, which --json lists", len(items)-most)
			return
		}
		c.line("  %s", item)
	}
}

func (c *console) table(rows [][]string) {
	w := tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = harmless(strings.ReplaceAll(cell, "\t", " "))
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	_ = w.Flush()
}

// notice goes to stderr, so that stdout holds only the result.
func (c *console) notice(text string) {
	c.meter.clear()
	_ = c.out.Flush()
	for line := range strings.Lines(text) {
		fmt.Fprintln(os.Stderr, harmless(strings.TrimSuffix(line, "\n")))
	}
}

func harmless(text string) string {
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

func count[N int | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
