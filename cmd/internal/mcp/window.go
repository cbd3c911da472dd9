package mcp

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// A window shows one stretch of a long JSON value, in the value's own shape. Places in it count the bytes of its texts
// and of its short values, in order. Windows that follow each other show every text and item once.
type window struct {
	from, to int
	// at is the place that has been reached.
	at int
}

const (
	// A value of up to shortValue bytes is never split.
	shortValue = 300
	// Every window has the short members of an object that is near the top and has few, since they say what it is.
	contextDepth   = 3
	contextMembers = 40
	// A value below splitDepth is never split either, as each level reads all that it holds again.
	splitDepth = 12
)

// show returns what it has of a value, or "".
func (w *window) show(value gjson.Result, depth int) string {
	switch {
	case len(value.Raw) <= shortValue || value.Type == gjson.Number || depth > splitDepth && value.Type == gjson.JSON:
		start := w.at
		if w.at += len(value.Raw); start < w.from || start >= w.to {
			return ""
		} else if len(value.Raw) > replyBudget/4 {
			return `"[too long to show]"`
		}
		return value.Raw
	case value.Type == gjson.String:
		return w.showText(value.Str)
	case value.IsObject():
		return w.showMembers(value, depth)
	}
	var items []string
	for _, item := range value.Array() {
		if shown := w.show(item, depth+1); shown != "" {
			items = append(items, shown)
		}
	}
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(items, ",") + "]"
}

func (w *window) showText(text string) string {
	boundary := func(place int) int {
		at := min(max(place-w.at, 0), len(text))
		for at < len(text) && !utf8.RuneStart(text[at]) {
			at++
		}
		return at
	}
	part := text[boundary(w.from):boundary(w.to)]
	if w.at += len(text); part == "" {
		return ""
	}
	return quoted(part)
}

func (w *window) showMembers(object gjson.Result, depth int) string {
	hasContext := depth < contextDepth && len(object.Map()) <= contextMembers
	var members []string
	isShown := depth == 0
	object.ForEach(func(key, member gjson.Result) bool {
		if len(key.Raw) > shortValue {
			key.Raw = quoted(clipped(key.Str, shortValue))
		}
		shown := w.show(member, depth+1)
		if isShown = isShown || shown != ""; hasContext && len(member.Raw) <= shortValue {
			shown = member.Raw
		}
		if shown != "" {
			members = append(members, key.Raw+":"+shown)
		}
		return true
	})
	if !isShown {
		return ""
	}
	return "{" + strings.Join(members, ",") + "}"
}

func quoted(text string) string {
	data, _ := encode(text) // a string always encodes
	return string(data)
}

// clipped returns the start of a text, and marks it if there is more.
func clipped(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "… [cut]"
}

// stretch returns some bytes of an object from a place on, and how many come after them.
func stretch(object json.RawMessage, from, size int) (part json.RawMessage, remaining int) {
	w := window{from: from, to: from + size}
	if part = json.RawMessage(w.show(gjson.ParseBytes(object), 0)); len(part) == 0 {
		part = object // it is short
	}
	return part, max(w.at-w.to, 0)
}
