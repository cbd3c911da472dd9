package merge

import (
	"slices"
	"strings"
	"unicode"

	"github.com/awp/awp/internal/lazy"
)

var heading = lazy.Regexp(`^ {0,3}#{1,6}(\s|$)`)

// markerOf returns a list item's indent, its bullet or number, and the space after that, or "".
func markerOf(line string) string {
	text := strings.TrimLeft(line, " \t")
	rest, signs := strings.TrimLeft(text, "0123456789"), ".)"
	if len(rest) == len(text) {
		signs = "-*+"
	}
	if len(rest) < 2 || strings.IndexByte(signs, rest[0]) < 0 || rest[1] != ' ' && rest[1] != '\t' || len(text)-len(rest) > 9 {
		return ""
	}
	return line[:len(line)-len(strings.TrimLeft(rest[1:], " \t"))]
}

// IsHeading reports whether a line is a Markdown heading.
func IsHeading(line string) bool { return strings.Contains(line, "#") && heading().MatchString(line) }

func isBlank(unit string) bool { return strings.TrimSpace(unit) == "" }

// inWord counts all but spaces beyond ASCII, so that no release of Unicode changes a merge.
func inWord(r rune) bool {
	if r > unicode.MaxASCII {
		return !strings.ContainsRune("\u00a0\ufeff‘’“”", r)
	}
	return 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9'
}

// Words returns a line's words, without its list marker and punctuation. Any of some signs counts as a letter.
func Words(line, signs string) []string {
	return strings.FieldsFunc(line[len(markerOf(line)):], func(r rune) bool { return !inWord(r) && !strings.ContainsRune(signs, r) })
}

// HasWords reports whether a line is more than a marker, punctuation and space.
func HasWords(line string) bool { return strings.ContainsFunc(line[len(markerOf(line)):], inWord) }

var (
	quotes   = strings.NewReplacer("'", `"`, "‘", `"`, "’", `"`, "“", `"`, "”", `"`)
	emphasis = lazy.Regexp(`\b_+|_+\b`)
	escape   = lazy.Regexp(`\\([*_#<>\[\]|])`)
	padding  = lazy.Regexp(`[ \t]*([|,\[\]{}])[ \t]*`)
	spaces   = lazy.Regexp(`[ \t]+`)
	rule     = lazy.Regexp(`[-*_][-*_ \t]*`)
)

// gist returns text without what a formatter decides: blank lines, padding, list markers, escapes, and the style of quotes,
// emphasis and rules. Code between backticks stays as it is, and so does the indent of what is no list item.
func gist(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if isBlank(line) {
			continue
		}
		start := markerOf(line)
		if start != "" {
			line, start = line[len(start):], "- "
		} else {
			start = line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		}
		if line = strings.TrimSpace(line); strings.Trim(line, "-*_:| \t") == "" {
			line = rule().ReplaceAllString(line, "-")
		}
		pieces := strings.Split(line, "`")
		for i := 0; i < len(pieces); i += 2 {
			piece := escape().ReplaceAllString(quotes.Replace(pieces[i]), "$1")
			piece = emphasis().ReplaceAllStringFunc(piece, func(marks string) string { return strings.Repeat("*", len(marks)) })
			pieces[i] = spaces().ReplaceAllString(padding().ReplaceAllString(piece, "$1"), " ")
		}
		out.WriteString(start + strings.Join(pieces, "`") + "\n")
	}
	return out.String()
}

func sameGist(a, b string) bool { return a == b || gist(a) == gist(b) }

// sameLines passes over blank lines.
func sameLines(a, b string) bool {
	return slices.Equal(slices.DeleteFunc(lines(a), isBlank), slices.DeleteFunc(lines(b), isBlank))
}

// keysOf returns what units are matched by, and which no formatter changes.
func keysOf(units []string) []string {
	keys := make([]string, len(units))
	for i, unit := range units {
		if keys[i] = strings.Join(Words(unit, ""), " "); keys[i] == "" {
			keys[i] = gist(unit)
		}
	}
	return keys
}
