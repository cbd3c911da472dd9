package search_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/awp/awp/internal/search"
)

// Any query ranks any text the same way each time, with spans that lie in it. A text is found by its own words.
func FuzzSearch(f *testing.F) {
	f.Add(`"context window" docs/read-me.md last week`, "Context", "A longer context window costs more.")
	f.Add("窗口 the 10th of October 2025年11月 c++", "", "我们比较了上下文窗口 📚 Straße Cafe\u0301")
	f.Add("ꮳ", "", "Acme™")
	f.Add("", "", "x²")
	now := time.Date(2026, 3, 11, 9, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, query, heading, body string) {
		index := search.NewInMemory()
		index.Add("fuzzed", search.Document{Passages: []search.Passage{{Heading: heading}, {Body: body, ID: 1}}, Day: search.DayOf(now)})
		index.Add("other", search.Document{Passages: []search.Passage{{Body: "The window of the shed."}}, IsWhole: true})
		rank := func(q search.Query) []search.Hit {
			hits, _, err := q.Rank(index, index.Totals, false, 0)
			if err != nil || slices.ContainsFunc(hits, func(h search.Hit) bool { return math.IsNaN(h.Score) || math.IsInf(h.Score, 0) || h.Score < 0 }) {
				t.Fatalf("it found %v, %v", hits, err)
			}
			return hits
		}
		q := search.Parse(query, now).Shortened()
		isSame := func(a, b search.Hit) bool { return a.File == b.File && a.Passage == b.Passage && a.Score == b.Score }
		if first, second := rank(q), rank(q); !slices.EqualFunc(first, second, isSame) {
			t.Fatalf("it found %v, and then %v", first, second)
		}
		end := 0
		for _, span := range q.Spans(body) {
			if span[0] < end || span[1] <= span[0] || span[1] > len(body) {
				t.Fatalf("the span %v follows %d", span, end)
			}
			end = span[1]
		}
		if d := search.Distance(query, body); !(d >= 0 && d <= 1+1e-9) || search.Finder(query)(body) && d != 0 {
			t.Fatalf("its distance is %v, around %q", d, search.Snippet(body, query))
		}
		search.Snippet(body, query)
		isOwn := func(h search.Hit) bool { return h.File == "fuzzed" && h.Passage == 1 }
		if own := search.Parse(body, now).Shortened(); own.Len() > 0 && !slices.ContainsFunc(rank(own), isOwn) {
			t.Fatalf("%+q does not find itself", body)
		}
	})
}
