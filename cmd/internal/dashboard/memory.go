package dashboard

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/awp/awp/projection/memory"
	"github.com/awp/awp/workspace"
)

// A day is one file of memory. Date is empty for one that is named otherwise.
type day struct {
	Path, Date string
	Entries    []memory.Entry
}

// dayOf puts the logged entries first, the latest at the top, and then the written lines in their order.
func dayOf(f workspace.File) day {
	var logged, written []memory.Entry
	for _, e := range f.Entries {
		if e.Time != "" {
			logged = append(logged, e)
		} else if e.Content != "# "+memory.DayOf(f.Path) {
			written = append(written, e)
		}
	}
	slices.Reverse(logged)
	return day{f.Path, memory.DayOf(f.Path), append(logged, written...)}
}

func (d *day) readers() string {
	if memory.IsTeam(d.Path) {
		return "team"
	}
	return "own"
}

func latestDayFirst(a, b *day) int {
	return cmp.Or(strings.Compare(b.Date, a.Date), strings.Compare(a.Path, b.Path))
}

// AuthorOf returns the name of the agent whose file of the team's memory it is, or "".
func (v *visit) AuthorOf(d day) string {
	for _, m := range v.status.Members {
		if memory.IsTeam(d.Path) && memory.IsBy(m.Agent, d.Path) {
			return m.Name
		}
	}
	return ""
}

// IsFound reports whether a search has led to an entry.
func (v *visit) IsFound(d day, e memory.Entry) bool {
	return v.Param("entry") != "" && v.Param("entry") == e.ID(d.Date)
}

// EntryText returns an entry's, with that search's words marked.
func (v *visit) EntryText(d day, e memory.Entry) string {
	if v.IsFound(d, e) {
		return v.MarkedWords(e.Content)
	}
	return e.Content
}

// memoryPage pages by entries, as one day can have thousands.
func memoryPage(v *visit) (view, error) {
	const size = 40
	whose := cmp.Or(v.Param("of"), "own")
	all, total := v.daysByReader[whose], 0
	if only := v.days.byKey[v.Param("file")]; only != nil {
		all = []*day{only}
		if at := slices.IndexFunc(only.Entries, func(e memory.Entry) bool { return e.ID(only.Date) == v.Param("entry") }); at >= size && v.Param("page") == "" {
			return view{elsewhere: v.With("page", strconv.Itoa(at/size+1))}, nil
		}
		whose = only.readers()
	}
	for _, d := range all {
		total += len(d.Entries)
	}
	shown, before := paged[day]{pager: v.pagerOf("page", total, size)}, 0
	for _, d := range all {
		if from, to := max(shown.From-1-before, 0), min(shown.To-before, len(d.Entries)); from < to {
			shown.Items = append(shown.Items, day{d.Path, d.Date, d.Entries[from:to]})
		}
		before += len(d.Entries)
	}
	return view{template: "memory", Data: struct {
		Tabs     []tab
		IsTeams  bool
		Days     paged[day]
		LongTerm *document
	}{
		[]tab{{Label: "own", Address: "memory", IsCurrent: whose == "own"}, {Label: "the team's", Address: "memory?of=team", IsCurrent: whose == "team"}},
		whose == "team", shown, v.ownFile(workspace.LongTermFile),
	}}, nil
}
