package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonDoc is JSON with comments, edited in place: hujson finds the offsets, and only the bytes there change. Its
// own Patch and Format would lay out the user's text anew. After an error, edits do nothing.
type jsonDoc struct {
	text string
	root hujson.Value
	err  error
}

// jsonPath has the names of members, and the indexes of elements in decimal.
type jsonPath []string

func (p jsonPath) child(steps ...string) jsonPath { return slices.Concat(p, steps) }

func (p jsonPath) split() (parent jsonPath, last string) { return p[:len(p)-1], p[len(p)-1] }

const whitespace = " \t\r\n"

func parseJSON(text string) *jsonDoc {
	d := &jsonDoc{}
	d.load(text)
	return d
}

func (d *jsonDoc) load(text string) {
	root, err := hujson.Parse([]byte(text + "\n")) // which ends a comment on the last line
	if d.text, d.root = text, root; err != nil {
		d.root, d.err = hujson.Value{}, fmt.Errorf("not valid JSON (%s); fix the file", strings.TrimPrefix(err.Error(), "hujson: "))
	}
}

// item is a member or an element.
type item struct {
	key   string
	start int
	value *hujson.Value
}

// comma returns where the comma after it is, if it has one. For a last item, hujson sets AfterExtra only then.
func (i item) comma() int { return i.value.EndOffset + len(i.value.AfterExtra) }

func itemsOf(v *hujson.Value) (items []item) {
	if v == nil {
		return nil
	}
	switch container := v.Value.(type) {
	case *hujson.Object:
		for i, member := range container.Members {
			items = append(items, item{member.Name.Value.(hujson.Literal).String(), member.Name.StartOffset, &container.Members[i].Value})
		}
	case *hujson.Array:
		for i, element := range container.Elements {
			items = append(items, item{strconv.Itoa(i), element.StartOffset, &container.Elements[i]})
		}
	}
	return items
}

// indexOf finds the last item with a key, which is the one that counts.
func indexOf(items []item, key string) int {
	for i, item := range slices.Backward(items) {
		if item.key == key {
			return i
		}
	}
	return -1
}

// find returns nil for a value that is absent.
func (d *jsonDoc) find(path jsonPath) *hujson.Value {
	if d.err != nil {
		return nil
	}
	v := &d.root
	for _, step := range path {
		items := itemsOf(v)
		i := indexOf(items, step)
		if i < 0 {
			return nil
		}
		v = items[i].value
	}
	return v
}

func (d *jsonDoc) children(path jsonPath) (paths []jsonPath) {
	for _, item := range itemsOf(d.find(path)) {
		paths = append(paths, path.child(item.key))
	}
	return paths
}

// words returns the string at a path, or the strings of the array there.
func (d *jsonDoc) words(path jsonPath) (words []string) {
	if v := d.find(path); v != nil {
		if literal, ok := v.Value.(hujson.Literal); ok {
			return []string{literal.String()}
		}
	}
	for _, child := range d.children(path) {
		words = append(words, d.words(child)...)
	}
	return words
}

// setString replaces a value that exists.
func (d *jsonDoc) setString(path jsonPath, value string) {
	if v := d.find(path); v != nil && !slices.Equal(d.words(path), []string{value}) {
		d.load(d.text[:v.StartOffset] + encode(value, "", "") + d.text[v.EndOffset:])
	}
}

// put adds a member that is absent, and the objects above it.
func (d *jsonDoc) put(path jsonPath, value any) {
	if parent, name := path.split(); d.find(path) == nil && d.require(parent, map[string]any{}, '{', "an object") {
		d.insert(parent, encode(name, "", "")+": ", value)
	}
}

// push adds an element to an array, which it makes if need be.
func (d *jsonDoc) push(path jsonPath, value any) {
	if d.require(path, []any{}, '[', "an array") {
		d.insert(path, "", value)
	}
}

func (d *jsonDoc) require(path jsonPath, empty any, kind hujson.Kind, kindName string) bool {
	if len(path) > 0 {
		d.put(path, empty)
	}
	if v := d.find(path); v != nil && v.Value.Kind() != kind {
		d.err = fmt.Errorf("%s is not %s; fix the file", cmp.Or(strings.Join(path, "."), "its content"), kindName)
	}
	return d.err == nil
}

// insert adds a last item, laid out as its neighbours are.
func (d *jsonDoc) insert(path jsonPath, label string, value any) {
	container := d.find(path)
	items, closing := itemsOf(container), container.EndOffset-1
	at := len(strings.TrimRight(d.text[:closing], whitespace)) // which is after any comment
	head, added, tail := d.text[:at], label+encode(value, "", ""), d.text[at:]
	if len(items) == 0 || strings.Contains(d.text[container.StartOffset:closing], "\n") {
		outer, unit := d.indentAt(container.StartOffset), "  "
		if top := itemsOf(&d.root); len(top) > 0 {
			unit = cmp.Or(d.indentAt(top[0].start), unit)
		}
		indent := outer + unit
		if len(items) > 0 {
			indent = d.indentAt(items[len(items)-1].start)
		}
		added = strings.ReplaceAll("\n"+indent+label+encode(value, indent, unit), "\n", lineEnd(d.text))
		if len(items) == 0 && !strings.Contains(d.text[at:closing], "\n") {
			tail = lineEnd(d.text) + outer + d.text[closing:]
		}
	}
	if len(items) > 0 {
		if last := items[len(items)-1].value; last.AfterExtra != nil {
			added += ","
		} else {
			head = head[:last.EndOffset] + "," + head[last.EndOffset:]
		}
	}
	d.load(head + added + tail)
}

func (d *jsonDoc) indentAt(offset int) string {
	line := d.text[lineStart(d.text, offset):offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// delete removes an item that exists, with one comma and its line. The comments around it stay.
func (d *jsonDoc) delete(path jsonPath) {
	parent, key := path.split()
	container := d.find(parent)
	items := itemsOf(container)
	i := indexOf(items, key)
	if i < 0 {
		return
	}
	head, tail := d.text[:items[i].start], d.text[items[i].value.EndOffset:]
	if i < len(items)-1 || items[i].value.AfterExtra != nil {
		tail = string(items[i].value.AfterExtra) + d.text[items[i].comma()+1:]
	} else if i > 0 {
		head = head[:items[i-1].comma()] + head[items[i-1].comma()+1:]
	}
	trimmed, rest := strings.TrimRight(head, whitespace), strings.TrimLeft(tail, whitespace)
	switch endsLine := strings.Contains(tail[:len(tail)-len(rest)], "\n"); {
	case len(items) == 1 && len(trimmed) == container.StartOffset+1 && len(rest) == len(d.text)-container.EndOffset+1:
		head, tail = trimmed, rest // only the brackets are left
	case endsLine || !strings.Contains(trimmed[lineStart(trimmed, len(trimmed)):], "//"): // nothing may join a comment's line
		head = trimmed
	}
	d.load(head + tail)
}

// isEmpty reports whether a container has neither items nor comments.
func (d *jsonDoc) isEmpty(path jsonPath) bool {
	v := d.find(path)
	return v != nil && slices.Contains([]string{"{}", "[]"}, squeeze(d.text[v.StartOffset:v.EndOffset]))
}

// prune deletes the empty containers from a path upwards, except those that another document has.
func (d *jsonDoc) prune(path jsonPath, keep *jsonDoc) {
	for ; len(path) > 0 && d.isEmpty(path) && keep.find(path) == nil; path, _ = path.split() {
		d.delete(path)
	}
}

func encode(value any, prefix, indent string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, indent)
	_ = encoder.Encode(value) // our values are strings, numbers and containers of them
	return strings.TrimSuffix(b.String(), "\n")
}
