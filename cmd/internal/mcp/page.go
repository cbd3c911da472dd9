package mcp

import (
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// replyBudget bounds a page as it is sent, text and structure together. It leaves room for the envelope in 16 KB.
const replyBudget = 15_800

type page struct {
	Offset int `json:"offset"`
	Limit  int `json:"limit"`
}

// more tells of the items after a page.
type more struct {
	Remaining  int    `json:"remaining"`
	NextOffset int    `json:"nextOffset"`
	Hint       string `json:"hint"`
}

func (p page) cut(r reply, paths, notices []string) *sdk.CallToolResult {
	lists, longest := listsIn(r.object, paths)
	if longest == 0 {
		return r.result(r.object, notices)
	}
	render := func(count int) *sdk.CallToolResult {
		object, notices := r.object, notices
		for path, items := range lists {
			rest := items[min(p.Offset, len(items)):]
			// the path was just read
			object, _ = sjson.SetRawBytes(object, path, []byte("["+strings.Join(rest[:min(count, len(rest))], ",")+"]"))
		}
		if remaining := longest - p.Offset - count; remaining > 0 {
			m := more{remaining, p.Offset + count, fmt.Sprintf("%d more: call again with offset %d.", remaining, p.Offset+count)}
			if count == 0 {
				m.NextOffset++
				m.Hint = fmt.Sprintf(
					"The next item does not fit in 16 KB: call again with limit 1 to get it, or offset %d to skip it.", m.NextOffset)
			}
			if object, _ = sjson.SetBytes(object, "more", m); r.text != nil {
				notices = append([]string{m.Hint}, notices...)
			}
		}
		return r.result(object, notices)
	}
	if p.Limit > 0 {
		return render(min(p.Limit, longest))
	}
	const smallestItem = 8
	return render(sort.Search(min(max(longest-p.Offset, 0), replyBudget/smallestItem), func(count int) bool {
		sent, _ := json.Marshal(render(count + 1))
		return len(sent) > replyBudget
	}))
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

// result keeps the notices out of the first item of content, which a program may parse.
func (r reply) result(object json.RawMessage, notices []string) *sdk.CallToolResult {
	text := r.text
	if text == nil {
		text = indented
	}
	result := &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text(object)}}, StructuredContent: object}
	if len(notices) > 0 {
		result.Content = append(result.Content, &sdk.TextContent{Text: strings.Join(notices, "\n")})
	}
	return result
}
