package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/table"
)

// These bound a reply as it is sent, text and structure together. They leave room for the envelope in 16 and 40 KB.
const (
	replyBudget = 15_800
	wholeBudget = 39_800
)

const (
	mostNotices = 5
	longestNote = 600
	// longestSaying bounds an error, and the text of a write whose result is cut.
	longestSaying = 2000
)

// wholeParameter is for programs, so no listing spends room on it.
const wholeParameter = "whole"

// An extent is how much of a result a call asks for.
type extent struct {
	Offset, Limit, Resume int
	Whole                 bool
	// IsFirm keeps a Limit within the bounds. Otherwise it is that many items, whatever their size.
	IsFirm bool
}

// A reply is a result on its way to the client.
type reply struct {
	object json.RawMessage
	// text makes what goes with the object. Without it, that is the object again.
	text func(object json.RawMessage) string
	// summary is what only a write's text would say, and hint how to get the rest of the result.
	summary, hint string
	notices       []string
}

// more tells of the items after a page.
type more struct {
	Remaining  int    `json:"remaining"`
	NextOffset int    `json:"nextOffset"`
	Hint       string `json:"hint"`
}

// cut tells that a reply has only a part of its result.
type cut struct {
	RemainingBytes int    `json:"remainingBytes"`
	Resume         int    `json:"resume,omitempty"`
	Hint           string `json:"hint"`
}

// bounded returns as much of a reply as the call has asked for, and by default what fits.
func (t *tool) bounded(r reply, e extent) *sdk.CallToolResult {
	budget := wholeBudget
	if len(t.lists) > 0 {
		r, budget = r.page(t.lists, e), replyBudget
		e.Whole = e.Whole || e.Limit > 0 && !e.IsFirm
	}
	isWrite := t.traits.Has(table.Writes)
	if isWrite {
		e.Resume = 0
	}
	if e.Resume == 0 && (e.Whole || r.size() <= budget) {
		return r.result()
	}
	size := budget / 2
	for size > 1 && r.part(e.Resume, size, isWrite).size() > budget {
		size = size * 7 / 8
	}
	return r.part(e.Resume, size, isWrite).result()
}

// page returns the reply with some of the items of its lists, and at least one.
func (r reply) page(paths []string, e extent) reply {
	lists, longest := listsIn(r.object, paths)
	if longest == 0 {
		return r
	}
	with := func(count int) reply {
		page := r
		for path, items := range lists {
			rest := items[min(e.Offset, len(items)):]
			list := "[" + strings.Join(rest[:min(count, len(rest))], ",") + "]"
			page.object, _ = sjson.SetRawBytes(page.object, path, []byte(list)) // the path was just read
		}
		if next := e.Offset + count; next < longest {
			page.hint = fmt.Sprintf("%d more: call again with offset %d.", longest-next, next)
			page.object, _ = sjson.SetBytes(page.object, "more", more{longest - next, next, page.hint})
		}
		return page
	}
	if e.Limit > 0 && (e.Whole || !e.IsFirm) {
		return with(min(e.Limit, longest))
	} else if e.Whole {
		return with(longest)
	}
	room := replyBudget
	if besides := with(0).size(); besides > replyBudget*3/4 { // the page is cut anyway
		room += besides
	}
	const smallestItem = 8
	most := min(max(longest-e.Offset, 0), replyBudget/smallestItem, cmp.Or(e.Limit, longest))
	return with(max(1, sort.Search(most, func(count int) bool { return with(count+1).size() > room })))
}

func listsIn(object json.RawMessage, paths []string) (lists map[string][]string, longest int) {
	lists = map[string][]string{}
	for ; len(paths) > 0; paths = paths[1:] {
		if outer, inner, isNested := strings.Cut(paths[0], ".#."); isNested {
			for i := range gjson.GetBytes(object, outer).Array() {
				paths = append(slices.Clip(paths), fmt.Sprintf("%s.%d.%s", outer, i, inner))
			}
		} else if list := gjson.GetBytes(object, paths[0]); list.IsArray() {
			for _, item := range list.Array() {
				lists[paths[0]] = append(lists[paths[0]], item.Raw)
			}
			longest = max(longest, len(lists[paths[0]]))
		}
	}
	return lists, longest
}

// part returns the reply with one stretch of its result. A write must not be called again for the next.
func (r reply) part(from, size int, isWrite bool) reply {
	whole, text, c := r.object, r.text, cut{}
	r.object, c.RemainingBytes = stretch(whole, from, size)
	switch r.text = nil; {
	case isWrite:
		c.Hint = "The call succeeded, but its result is too long and was cut. Do not call again: the rest is in the file that was written."
		if text != nil {
			r.text = func(json.RawMessage) string { return clipped(text(whole), longestSaying) }
		}
	case c.RemainingBytes > 0:
		c.Resume = from + size
		c.Hint = fmt.Sprintf("This is only a part, so never write it back as the whole. "+
			"For the next %d bytes, call again with resume %d.", c.RemainingBytes, c.Resume)
	default:
		c.Hint = "This is the last part."
	}
	r.object, _ = sjson.SetBytes(r.object, "cut", c) // it is an object
	r.hint = c.Hint
	return r
}

func (r reply) size() int {
	sent, _ := json.Marshal(r.result()) // its parts were encoded here
	return len(sent)
}

// result says everything both in its text and in its structure, as a client may show a model only one. The notices stay
// out of the first item of content, which a program may parse.
func (r reply) result() *sdk.CallToolResult {
	text, object, notices := indented, r.object, []string{}
	for _, notice := range r.notices[:min(len(r.notices), mostNotices)] {
		notices = append(notices, clipped(notice, longestNote))
	}
	if r.summary != "" {
		object, _ = sjson.SetBytes(object, "summary", clipped(r.summary, longestSaying))
	}
	if len(notices) > 0 {
		object, _ = sjson.SetBytes(object, "notices", notices)
	}
	if r.text != nil {
		if text = r.text; r.hint != "" {
			notices = append([]string{r.hint}, notices...)
		}
	}
	result := &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text(r.object)}}, StructuredContent: object}
	if len(notices) > 0 {
		result.Content = append(result.Content, &sdk.TextContent{Text: strings.Join(notices, "\n")})
	}
	return result
}

func failure(err error) *sdk.CallToolResult {
	short := *workspace.ErrorOf(err)
	const mostPaths = 20
	short.Message, short.Paths = clipped(short.Message, longestSaying), short.Paths[:min(len(short.Paths), mostPaths)]
	return &sdk.CallToolResult{
		IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: short.Message}},
		StructuredContent: struct {
			Error *workspace.Error `json:"error"`
		}{&short},
	}
}

// receipt returns a sentence, and below it the warnings of a write.
func receipt(r workspace.Receipt, format string, args ...any) string {
	return strings.Join(append([]string{fmt.Sprintf(format, args...)}, r.Warnings...), "\nWarning: ")
}

func encode[T any](value T) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes()), err
}

func indented(object json.RawMessage) string {
	var out bytes.Buffer
	_ = json.Indent(&out, object, "", "  ") // it was encoded here
	return out.String()
}
