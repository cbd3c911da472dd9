package frontmatter

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/awp/awp/internal/lazy"
)

// Set gives a value to the field at a path, whose steps are keys or, in a list, positions from 0.
// A missing field is added last. A scalar keeps its quoting and the comment after it.
func (d *Document) Set(value Value, path ...string) error {
	if !d.HasFrontmatter() {
		return ErrShape
	}
	field, rest := d.descend(path)
	lineEnd := LineEnd(d.data)
	switch {
	case len(rest) > 0 && isBlock(field.value, yaml.MappingNode):
		siblings := d.children(field.value, field.end)
		last := siblings[len(siblings)-1]
		end := d.contentEnd(last)
		return d.splice(end, end, render(with(Mapping{}, rest, value), last.key.Column-1, lineEnd), path)
	case field.value == d.root && len(d.root.Content) == 0:
		return d.splice(d.end, d.end, render(with(Mapping{}, rest, value), 0, lineEnd), path)
	case len(rest) > 0:
		value = with(valueOf(field.value), rest, value)
	}
	return d.replace(field, value, path)
}

// with returns v with the value at a path replaced or, if that is nil, removed. It returns nil if v has another shape.
func with(v Value, path []string, value Value) Value {
	if len(path) == 0 {
		return value
	}
	if v == nil || v == String("") || v == Literal("null") || v == Literal("~") {
		v = Mapping{}
	}
	removing := len(path) == 1 && value == nil
	switch v := v.(type) {
	case Mapping:
		i := slices.IndexFunc(v, func(f Field) bool { return f.Key == path[0] })
		if i < 0 {
			i, v = len(v), append(v, Field{Key: path[0]})
		}
		if v[i].Value = with(v[i].Value, path[1:], value); removing {
			return slices.Delete(v, i, i+1)
		} else if v[i].Value != nil {
			return v
		}
	case Sequence:
		if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(v) {
			if v[i] = with(v[i], path[1:], value); removing {
				return slices.Delete(v, i, i+1)
			} else if v[i] != nil {
				return v
			}
		}
	}
	return nil
}

// Delete removes the field or item at a path, if there is one.
func (d *Document) Delete(path ...string) error {
	if d.lookup(path) == nil {
		return nil
	}
	parent, _ := d.descend(path[:len(path)-1])
	field, rest := d.descend(path)
	switch {
	case len(rest) > 0:
		return d.replace(field, with(valueOf(field.value), rest, nil), nil)
	case parent.value != d.root && (len(d.children(parent.value, parent.end)) == 1 || parent.key == nil && parent.start == field.start):
		return d.replace(parent, with(valueOf(parent.value), path[len(path)-1:], nil), nil) // it is the last, or has the item's dash
	}
	return d.splice(field.start, d.contentEnd(field), "", nil)
}

func (d *Document) replace(field span, value Value, path []string) error {
	switch {
	case value == nil || field.value == d.root:
		return ErrShape
	case field.key == nil:
		return d.splice(field.start, d.contentEnd(field), render(Sequence{value}, d.indentAt(field.start), LineEnd(d.data)), path)
	}
	return d.replaceValue(field, value, path)
}

// Append adds an item to the list at a path of keys, which it creates if it must.
func (d *Document) Append(item Value, path ...string) error {
	return d.AppendAll(Sequence{item}, path...)
}

// AppendAll is [Document.Append] for several items.
func (d *Document) AppendAll(added Sequence, path ...string) error {
	if end, ok := d.ListEnd(path...); ok {
		return d.splice(end.Offset, end.Offset, render(added, end.Indent, LineEnd(d.data)), path)
	}
	var items Sequence
	if n := d.lookup(path); n != nil && n.Tag != "!!null" {
		var isList bool
		if items, isList = valueOf(n).(Sequence); !isList {
			return ErrShape
		}
	}
	return d.Set(append(items, added...), path...)
}

// ListEnd is where a list's next item goes. It lets a caller add many items without parsing again.
type ListEnd struct {
	Offset, Indent int
}

// ListEnd returns the end of the block list at a path of keys.
func (d *Document) ListEnd(path ...string) (ListEnd, bool) {
	field, rest := d.descend(path)
	if len(rest) > 0 || !isBlock(field.value, yaml.SequenceNode) {
		return ListEnd{}, false
	}
	items := d.children(field.value, field.end)
	last := items[len(items)-1]
	return ListEnd{d.contentEnd(last), d.indentAt(last.start)}, true
}

// Append adds an item to the file that e was taken from, and moves e past it. It leaves room for extra bytes.
func (e *ListEnd) Append(file []byte, item Value, extra int) []byte {
	text := render(Sequence{item}, e.Indent, LineEnd(file))
	grown := append(make([]byte, 0, len(file)+len(text)+extra), file[:e.Offset]...)
	grown = append(append(grown, text...), file[e.Offset:]...)
	e.Offset += len(text)
	return grown
}

// ListBulk returns the range of all but the last item of a top-level block list, if the rest parses the same without them.
func (d *Document) ListBulk(key string) (start, end int, ok bool) {
	field, rest := d.descend([]string{key})
	if len(rest) > 0 || !isBlock(field.value, yaml.SequenceNode) || hasAnchor(d.root) {
		return 0, 0, false
	}
	items := d.children(field.value, field.end)
	return items[0].start, items[len(items)-1].start, true
}

func hasAnchor(n *yaml.Node) bool { return n.Anchor != "" || slices.ContainsFunc(n.Content, hasAnchor) }

// descend follows path through block mappings and lists, and returns the last field found and the steps left over.
func (d *Document) descend(path []string) (span, []string) {
	field := span{nil, d.root, d.start, d.end}
	for ; len(path) > 0; path = path[1:] {
		children := d.children(field.value, field.end)
		i := slices.IndexFunc(children, func(s span) bool { return s.key != nil && s.key.Value == path[0] })
		if position, err := strconv.Atoi(path[0]); err == nil && field.value.Kind == yaml.SequenceNode {
			i = position
		}
		if i < 0 || i >= len(children) {
			break
		}
		field = children[i]
	}
	return field, path
}

func (d *Document) replaceValue(field span, value Value, path []string) error {
	start, end, lineEnd := d.offset(field.key), d.contentEnd(field), LineEnd(d.data)
	old := d.data[start:end]
	if text, isString := value.(String); isString && field.value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		value = Literal(text.quoted(field.value.Style&yaml.DoubleQuotedStyle != 0))
	}
	key := fieldKey().Find(old)
	if key == nil {
		return ErrShape
	}
	comment := ""
	firstLine, _, _ := bytes.Cut(old, []byte(lineEnd))
	for _, text := range []string{field.key.LineComment, field.value.LineComment} {
		if before, found := bytes.CutSuffix(bytes.TrimRight(firstLine, " \t"), []byte(strings.TrimSpace(text))); found && text != "" {
			comment = string(firstLine[len(bytes.TrimRight(before, " \t")):])
		}
	}
	lines, block := value.lines()
	if block {
		return d.splice(start, end, string(key)+comment+lineEnd+render(value, field.key.Column+1, lineEnd), path)
	}
	return d.splice(start, end, string(key)+" "+lines[0]+comment+lineEnd, path)
}

var fieldKey = lazy.Regexp(`^(?:'(?:[^']|'')*'|"(?:[^"\\]|\\.)*"|(?:[^:\n]|:\S)+)[ \t]*:`)

// splice replaces a range, unless the result would not parse or would lack the field at path.
func (d *Document) splice(start, end int, text string, path []string) error {
	changed, err := Parse(slices.Concat(d.data[:start], []byte(text), d.data[end:]))
	if err != nil || changed.lookup(path) == nil {
		return ErrShape
	}
	*d = *changed
	return nil
}

// valueOf returns a node as a value, for rewriting a list or mapping that was on one line.
func valueOf(n *yaml.Node) Value {
	switch n.Kind {
	case yaml.AliasNode:
		return valueOf(n.Alias)
	case yaml.SequenceNode:
		items := Sequence{}
		for _, item := range n.Content {
			items = append(items, valueOf(item))
		}
		return items
	case yaml.MappingNode:
		fields := Mapping{}
		for i := 0; i < len(n.Content); i += 2 {
			fields = append(fields, Field{n.Content[i].Value, valueOf(n.Content[i+1])})
		}
		return fields
	}
	if n.Style == 0 && n.Tag != "!!str" && n.Value != "" {
		return Literal(n.Value)
	}
	return String(n.Value)
}
