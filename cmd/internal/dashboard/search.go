package dashboard

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/awp/awp/internal/search"
	"github.com/awp/awp/projection/artifact"
	"github.com/awp/awp/workspace"
)

// A finder searches what awp search does, by the same ranking.
type finder struct {
	mu    sync.RWMutex
	index search.Index[hit]
}

type hit struct{ Kind, Title, Address, Snippet string }

func item(h hit, body string, heading ...string) search.Item[hit] {
	return search.Item[hit]{Text: search.Text{Heading: strings.Join(heading, "\n"), Body: body}, Value: h}
}

func (f *finder) replace(group string, items ...search.Item[hit]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.index.Put(group, items...)
}

func (f *finder) put(artifacts changes[artifact.Artifact], tasks changes[task], days changes[day]) {
	for slug, a := range artifacts {
		if address := "artifacts/" + url.PathEscape(slug); a == nil {
			f.replace(address)
		} else {
			f.replace(address, item(hit{Kind: "artifact", Title: a.Title, Address: address}, a.Body, slices.Concat([]string{a.Title, slug}, a.Tags)...))
		}
	}
	for id, t := range tasks {
		if t == nil {
			f.replace(id)
		} else {
			f.replace(id, item(hit{Kind: "task", Title: t.Title, Address: t.Address()}, t.Body, slices.Concat([]string{t.Title, t.Slug}, t.Tags)...))
		}
	}
	for path, d := range days {
		f.putMemory(path, cmp.Or(d, &day{}))
	}
}

func (f *finder) putMemory(path string, d *day) {
	var items []search.Item[hit]
	address := "memory?file=" + url.QueryEscape(path)
	for _, e := range d.Entries {
		items = append(items, item(hit{Kind: "memory", Title: cmp.Or(d.Date, path) + " " + e.Time, Address: address}, e.Content, e.Tags...))
	}
	f.replace(path, items...)
}

func searchPage(v *visit) (view, error) {
	const size, deepest = 20, 50
	terms, kind := search.Terms(v.Param("q")), v.Param("kind")
	if len(terms) > search.MaxTerms {
		return view{}, &workspace.Error{Code: workspace.CodeInvalid, Message: fmt.Sprintf("search for %d words at most", search.MaxTerms)}
	}
	v.finder.mu.RLock()
	found, total := v.finder.index.Search(terms, func(h *hit) bool { return kind == "" || h.Kind == kind }, size*min(max(v.number("page"), 1), deepest))
	v.finder.mu.RUnlock()
	hits := paged[hit]{pager: v.pagerOf("page", min(total, size*deepest), size)}
	for _, f := range found[hits.From-1 : hits.To] {
		f.Value.Snippet = search.Snippet(f.Body, f.Terms...)
		hits.Items = append(hits.Items, f.Value)
	}
	tabs := []tab{{Label: "all", Address: v.With("kind", ""), IsCurrent: kind == ""}}
	for _, name := range []string{"artifact", "task", "memory"} {
		tabs = append(tabs, tab{Label: name, Address: v.With("kind", name), IsCurrent: kind == name})
	}
	return view{template: "search", Data: struct {
		Tabs  []tab
		Hits  paged[hit]
		Total int
	}{tabs, hits, total}}, nil
}
