package search_test

import (
	"cmp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/awp/awp/internal/search"
)

// memoryIndex has postings by term and file.
type memoryIndex map[string]map[string][]byte

func (x memoryIndex) Postings(term string, visit func(string, []byte)) error {
	for file, data := range x[term] {
		visit(file, data)
	}
	return nil
}

func (x memoryIndex) Terms(prefix string, visit func(string)) error {
	for term := range x {
		if strings.HasPrefix(term, prefix) {
			visit(term)
		}
	}
	return nil
}

func TestRank(t *testing.T) {
	index, now := memoryIndex{}, time.Date(2026, 3, 11, 9, 0, 0, 0, time.UTC)
	var totals search.Totals
	for i, p := range []search.Passage{
		{Body: "The window of the shed is broken."},
		{Body: "A longer context window costs more."},
		{Heading: "Context window", Body: "Notes."},
		{Body: "Open windows, which we may have to shut again, without context."},
		{Body: "我们比较了上下文窗口的大小。"},
		{Body: "Die STRASSE ist gesperrt, sagt das Cafe\u0301 in Tromsø."},
		{Body: "She bought C++ books 📚, see docs/read-me.md on authentication"},
	} {
		postings, added := search.Stemmer{}.Postings(search.Document{Passages: []search.Passage{p}, Day: search.DayOf(now.AddDate(0, -i, -1))})
		for term, data := range postings {
			if index[term] == nil {
				index[term] = map[string][]byte{}
			}
			index[term][strconv.Itoa(i)] = data
		}
		totals = totals.Plus(added, 1)
	}
	for query, want := range map[string]string{
		"context window": "2130", `"context window"`: "21", "窗口": "4", "窗口大小": "4", "straße": "5", "cafe?": "5", "tromso": "5",
		"What did she buy?": "6", "c++": "6", "c#": "", "📚": "6", "docs/read-me.md": "6", "docs/other.md": "", "auth": "6", "sperrt": "5",
		"which": "3", "absent": "", "yesterday": "0", "2026-02-10": "1", "2025年11月": "4", "the 10th of October": "5",
		"windows in December 2025": "3210", "window last month": "1023",
	} {
		for most := range 4 {
			hits, total, err := search.Parse(query, now).Rank(index, totals, false, most)
			var files []string
			for _, hit := range hits {
				files = append(files, hit.File)
			}
			if got := strings.Join(files, ""); got != want[:min(len(want), cmp.Or(most, len(want)))] || total != len(want) || err != nil {
				t.Errorf("%s finds %s as the best %d of %d, want %s: %v", query, got, most, total, want, err)
			}
		}
	}
}

func TestSnippet(t *testing.T) {
	text := strings.Repeat("ß", 100) + " the\nNeedle " + strings.Repeat("界", 100)
	if got, want := search.Snippet(text, "absent", "needle"), "…"+strings.Repeat("ß", 35)+" the Needle "+strings.Repeat("界", 39)+"…"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDistance(t *testing.T) {
	const text = "The authentication service"
	if exact, slip, other := search.Distance("AUTH", text), search.Distance("authentcation", text), search.Distance("database", text); exact != 0 || slip == 0 || slip > 0.1 || other < 0.5 {
		t.Errorf("got %v, %v and %v", exact, slip, other)
	}
}
