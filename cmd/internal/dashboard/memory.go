package dashboard

import (
	"cmp"
	"slices"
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
	for _, e := range memory.Read(f.Content, f.Ledger) {
		if e.Time != "" {
			logged = append(logged, e)
		} else if e.Content != "# "+memory.DayOf(f.Path) {
			written = append(written, e)
		}
	}
	slices.Reverse(logged)
	return day{f.Path, memory.DayOf(f.Path), append(logged, written...)}
}

func latestDayFirst(a, b *day) int {
	return cmp.Or(strings.Compare(b.Date, a.Date), strings.Compare(a.Path, b.Path))
}

// memoryPage pages by entries, as one day can have thousands.
func memoryPage(v *visit) (view, error) {
	all, total := v.days.sorted, 0
	if only := v.Param("file"); v.days.byKey[only] != nil {
		all = []*day{v.days.byKey[only]}
	}
	for _, d := range all {
		total += len(d.Entries)
	}
	shown, before := paged[day]{pager: v.pagerOf("page", total, 40)}, 0
	for _, d := range all {
		if from, to := max(shown.From-1-before, 0), min(shown.To-before, len(d.Entries)); from < to {
			shown.Items = append(shown.Items, day{d.Path, d.Date, d.Entries[from:to]})
		}
		before += len(d.Entries)
	}
	return view{template: "memory", Data: struct {
		Days     paged[day]
		LongTerm string
	}{shown, v.ownFile(workspace.LongTermFile).Body}}, nil
}
