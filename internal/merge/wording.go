package merge

import (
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

// Wording returns a line's words alone, without its list marker and punctuation. It is "" if there are none.
func Wording(line string) string {
	return strings.Join(strings.FieldsFunc(line[len(markerOf(line)):], func(r rune) bool { return !inWord(r) }), " ")
}

var styles = strings.NewReplacer("'", `"`, "‘", `"`, "’", `"`, "“", `"`, "”", `"`, "_", "*", `\`, "")

// gist returns text without what a formatter decides: spacing, list markers, escapes, and the style of quotes, emphasis and rules.
func gist(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if marker := markerOf(line); marker != "" {
			line = "-" + line[len(marker):]
		}
		line = styles.Replace(line)
		if strings.Trim(line, "-*:| \t\r\n") == "" {
			line = strings.ReplaceAll(line, "*", "-")
		}
		last, spaced := rune(0), false
		for _, r := range line {
			switch {
			case r == ' ', r == '\t', r == '\r', r == '\n':
				spaced = true
				continue
			case r == '-' && last == '-':
				continue
			case spaced && inWord(last) && inWord(r):
				out.WriteByte(' ')
			}
			out.WriteRune(r)
			last, spaced = r, false
		}
		if last != 0 {
			out.WriteByte('\n')
		}
	}
	return out.String()
}

func sameGist(a, b string) bool { return a == b || gist(a) == gist(b) }

// keysOf returns what units are matched by, and which no formatter changes.
func keysOf(units []string) []string {
	keys := make([]string, len(units))
	for i, unit := range units {
		if keys[i] = Wording(unit); keys[i] == "" {
			keys[i] = gist(unit)
		}
	}
	return keys
}
