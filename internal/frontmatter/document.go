// Package frontmatter reads the YAML at the top of a Markdown file, and changes it without touching
// any line but those it must: comments, key order, quoting, the BOM and line ends stay.
package frontmatter

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/awp/awp/internal/lazy"
)

// BOM is the byte order mark that some editors put before line 1.
const BOM = "\ufeff"

const (
	maxDepth     = 64
	maxExpansion = 16 << 20
)

// Error is a fault in frontmatter, at a line of the file.
type Error struct {
	Line   int
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// Document is a parsed file.
type Document struct {
	Node
	data []byte
	// The YAML is data[start:end], and the body starts at body. All are zero without frontmatter.
	start, end, body int
	lines            []int // offsets, by YAML's count of lines
}

// Parse reads a file. Only a fence on line 1 opens frontmatter; a file without one is all body.
// The error is an [*Error].
func Parse(data []byte) (*Document, error) {
	d := &Document{data: data, Node: Node{&yaml.Node{Kind: yaml.MappingNode}}}
	switch d.start, d.end, d.body = fences(data); {
	case d.start == 0:
		return d, nil
	case d.body == 0:
		return nil, &Error{1, "the frontmatter is not closed by a line of ---"}
	}
	if err := d.parseYAML(); err != nil {
		return nil, err
	}
	return d, nil
}

// fences returns where the YAML starts and ends, and where the body starts. What is not there is 0.
func fences(data []byte) (start, end, body int) {
	if start = fenceEnd(data, len(data)-len(bytes.TrimPrefix(data, []byte(BOM)))); start == 0 {
		return 0, 0, 0
	}
	for end = start - 1; ; {
		next := bytes.Index(data[end:], []byte("\n---"))
		if end += next + 1; next < 0 {
			return start, 0, 0
		} else if body = fenceEnd(data, end); body > 0 {
			return start, end, body
		}
	}
}

// fenceEnd returns where the line at an offset ends, or 0 if that is no fence.
func fenceEnd(data []byte, offset int) int {
	line, rest, _ := bytes.Cut(data[offset:], []byte("\n"))
	if string(bytes.TrimRight(line, " \t\r")) != "---" {
		return 0
	}
	return len(data) - len(rest)
}

// BodyOffset returns where a file's body starts, without reading its YAML.
func BodyOffset(data []byte) int {
	_, _, body := fences(data)
	return body
}

// IsSameIn reports whether two files have frontmatter, and the very same.
func IsSameIn(a, b []byte) bool {
	end := BodyOffset(a)
	return end > 0 && a[end-1] == '\n' && bytes.HasPrefix(b, a[:end])
}

var yamlError = lazy.Regexp(`^yaml: (?:line (\d+): )?(.*)`)

func (d *Document) parseYAML() error {
	var parsed yaml.Node
	if err := yaml.Unmarshal(d.data[d.start:d.end], &parsed); err != nil {
		fault := &Error{2, err.Error()}
		if match := yamlError().FindStringSubmatch(err.Error()); match != nil {
			line, _ := strconv.Atoi(match[1])
			fault = &Error{max(line, 1) + 1, match[2]}
		}
		return fault
	}
	if len(parsed.Content) == 0 {
		return nil
	}
	if d.root = parsed.Content[0]; d.root.Kind != yaml.MappingNode {
		return &Error{d.root.Line + 1, "frontmatter must be lines of key: value"}
	}
	_, err := measure(d.root, 1, map[*yaml.Node]extent{})
	return err
}

// extent is the size and depth of a node with its aliases expanded.
type extent struct{ size, depth int }

func measure(n *yaml.Node, depth int, anchored map[*yaml.Node]extent) (extent, error) {
	total := extent{size: len(n.Value) + 1}
	if n.Kind == yaml.AliasNode {
		var done bool
		if total, done = anchored[n.Alias]; !done {
			return total, &Error{n.Line + 1, "an alias refers to itself"}
		}
	} else if n.Kind != yaml.ScalarNode {
		total.depth = 1
	}
	if depth+total.depth > maxDepth+1 {
		return total, &Error{n.Line + 1, fmt.Sprintf("nested deeper than the limit of %d", maxDepth)}
	}
	if err := checkKeys(n); err != nil {
		return total, err
	}
	for _, child := range n.Content {
		inner, err := measure(child, depth+1, anchored)
		if err != nil {
			return total, err
		}
		if total = (extent{total.size + inner.size, max(total.depth, inner.depth+1)}); total.size > maxExpansion {
			return total, &Error{child.Line + 1, fmt.Sprintf("aliases expand past the limit of %d MiB", maxExpansion>>20)}
		}
	}
	if n.Anchor != "" {
		anchored[n] = total
	}
	return total, nil
}

func checkKeys(n *yaml.Node) error {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	seen := map[string]bool{}
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind == yaml.ScalarNode && seen[key.Value] {
			return &Error{key.Line + 1, fmt.Sprintf("the key %q appears twice", key.Value)}
		}
		seen[key.Value] = true
	}
	return nil
}

// HasFrontmatter reports whether the file has frontmatter, even if it is empty.
func (d *Document) HasFrontmatter() bool { return d.start > 0 }

// Bytes returns the whole file.
func (d *Document) Bytes() []byte { return d.data }

// Body returns what follows the frontmatter.
func (d *Document) Body() []byte { return d.data[d.body:] }

// LineEnd returns the line end that text uses, judged by its first line.
func LineEnd(text []byte) string {
	if i := bytes.IndexByte(text, '\n'); i > 0 && text[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// ErrShape is returned by an edit that the file's shape does not allow. The document is unchanged.
var ErrShape = errors.New("frontmatter: the value cannot be changed in place")

// Trimmed returns a body without the blank lines around it. Its first line keeps its indent.
func Trimmed(body string) string {
	body = strings.TrimRight(body, " \t\r\n")
	blank := len(body) - len(strings.TrimLeft(body, " \t\r\n"))
	return body[strings.LastIndexByte(body[:blank], '\n')+1:]
}
