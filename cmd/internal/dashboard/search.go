package dashboard

import (
	"cmp"
	"net/url"
	"time"

	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/workspace"
)

type hit struct{ Kind, Title, Address, Snippet string }

// hitOf has the address of a page that marks the passage.
func (v *visit) hitOf(h workspace.Hit) hit {
	page, query := v.PageOf(h.Path), url.Values{"for": {v.Param("q")}, "found": {h.Snippet}}
	if own := ownPath().ReplaceAllString(h.Path, ""); h.Kind == "memory" && v.days.byKey[own] != nil {
		page, query = v.Base()+"memory", url.Values{"for": {v.Param("q")}, "file": {own}, "entry": {h.ID}}
	} else if h.Kind == "file" {
		h.Title = h.Path
	}
	return hit{h.Kind, cmp.Or(h.Title, h.Path), page + "?" + query.Encode(), h.Snippet}
}

// ownPath matches what a further agent's paths start with.
var ownPath = lazy.Regexp(`^agents/[^/]+/`)

func searchPage(v *visit) (view, error) {
	const size, deepest = 20, 50
	var found workspace.SearchResult
	req := workspace.SearchRequest{Query: v.Param("q"), Kind: v.Param("kind"), Limit: size * min(max(v.number("page"), 1), deepest)}
	if search.Parse(req.Query, time.Time{}).Len() > 0 {
		var err error
		if found, err = v.w.Search(v.r.Context(), req); err != nil {
			return view{}, err
		}
	}
	hits := paged[hit]{pager: v.pagerOf("page", min(found.Total, size*deepest), size)}
	for _, h := range found.Results[min(hits.From-1, len(found.Results)):min(hits.To, len(found.Results))] {
		hits.Items = append(hits.Items, v.hitOf(h))
	}
	tabs := []tab{{Label: "all", Address: v.With("kind", ""), IsCurrent: req.Kind == ""}}
	for _, name := range []string{"artifact", "task", "memory", "file"} {
		tabs = append(tabs, tab{Label: name, Address: v.With("kind", name), IsCurrent: req.Kind == name})
	}
	return view{template: "search", Data: struct {
		Tabs  []tab
		Hits  paged[hit]
		Total int
	}{tabs, hits, found.Total}}, nil
}
