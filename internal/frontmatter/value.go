package frontmatter

import (
	"slices"
	"strconv"
	"strings"

	"github.com/awp/awp/internal/lazy"
)

// Value is something to write as YAML: a [String], a [Literal], a [Sequence] or a [Mapping].
//
// The spelling is this package's own and not the YAML library's, because replicas must write the same
// bytes whatever release of the library they were built with.
type Value interface {
	// lines returns the value in block style without indentation, or as one scalar line.
	lines() (lines []string, block bool)
}

// String is text, quoted wherever any YAML reader could take it for something else.
type String string

// Literal is a number, a boolean or null, written as it is.
type Literal string

// Sequence is a list.
type Sequence []Value

// Mapping is a set of fields, in order.
type Mapping []Field

// Field is one key of a [Mapping].
type Field struct {
	Key   string
	Value Value
}

// Strings returns a list of texts.
func Strings(texts []string) (list Sequence) {
	for _, text := range texts {
		list = append(list, String(text))
	}
	return list
}

var (
	version   = lazy.Regexp(`^\d+\.\d+\.\d+$`)
	yamlWords = []string{"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
)

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

func isPlain(text string) bool {
	if text == "" || !isLetter(rune(text[0])) {
		return version().MatchString(text)
	}
	isOdd := func(r rune) bool {
		return !isLetter(r) && (r < '0' || r > '9') && !strings.ContainsRune(" _.,/()!?'+-", r)
	}
	return !strings.ContainsFunc(text, isOdd) && !strings.HasSuffix(text, " ") &&
		!slices.ContainsFunc(yamlWords, func(word string) bool { return strings.EqualFold(word, text) })
}

func (s String) lines() ([]string, bool) {
	if isPlain(string(s)) {
		return []string{string(s)}, false
	}
	return []string{s.quoted(false)}, false
}

// needsEscape names fixed ranges, as Unicode's own classes grow with each release of Go.
func needsEscape(r rune) bool {
	return r < 0x20 || r >= 0x7f && r <= 0x9f || r == 0x2028 || r == 0x2029 || r == 0xfeff || r == 0xfffe || r == 0xffff
}

func (s String) quoted(double bool) string {
	if !double && !strings.ContainsFunc(string(s), needsEscape) {
		return "'" + strings.ReplaceAll(string(s), "'", "''") + "'"
	}
	var out strings.Builder
	for _, r := range s {
		if needsEscape(r) || r == '"' || r == '\\' {
			escaped := strconv.QuoteToASCII(string(r))
			out.WriteString(escaped[1 : len(escaped)-1])
		} else {
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

func (l Literal) lines() ([]string, bool) { return []string{string(l)}, false }

func (s Sequence) lines() (lines []string, block bool) {
	if len(s) == 0 {
		return []string{"[]"}, false
	}
	for _, item := range s {
		inner, _ := item.lines()
		lines = append(append(lines, "- "+inner[0]), indented(inner[1:], 2)...)
	}
	return lines, true
}

func (m Mapping) lines() (lines []string, block bool) {
	if len(m) == 0 {
		return []string{"{}"}, false
	}
	for _, field := range m {
		key, _ := String(field.Key).lines()
		if inner, block := field.Value.lines(); block {
			lines = append(append(lines, key[0]+":"), indented(inner, 2)...)
		} else {
			lines = append(lines, key[0]+": "+inner[0])
		}
	}
	return lines, true
}

func indented(lines []string, spaces int) []string {
	for i := range lines {
		lines[i] = strings.Repeat(" ", spaces) + lines[i]
	}
	return lines
}

func render(v Value, indent int, lineEnd string) string {
	lines, _ := v.lines()
	return strings.Join(indented(lines, indent), lineEnd) + lineEnd
}

// New returns a file with these fields and this body.
func New(fields Mapping, body string) []byte {
	return []byte("---\n" + render(fields, 0, "\n") + "---\n" + body)
}

// Number returns a finite number, without an exponent, which some readers take for text.
func Number[N int | float64](n N) Literal {
	return Literal(strconv.FormatFloat(float64(n)+0, 'f', -1, 64)) // adding zero drops the sign of -0
}

// With returns m with one more field.
func (m Mapping) With(key string, value Value) Mapping {
	return append(slices.Clip(m), Field{key, value})
}

// Text returns m with one more field of text.
func (m Mapping) Text(key, text string) Mapping { return m.With(key, String(text)) }

// Optional is [Mapping.Text], unless the text is empty.
func (m Mapping) Optional(key, text string) Mapping {
	if text == "" {
		return m
	}
	return m.Text(key, text)
}

// OptionalList returns m with one more field, a list of texts, unless there are none.
func (m Mapping) OptionalList(key string, texts []string) Mapping {
	if len(texts) == 0 {
		return m
	}
	return m.With(key, Strings(texts))
}
