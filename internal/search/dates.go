package search

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/awp/awp/internal/lazy"
)

// A Day counts from 1 January of the year 1, which is 1. Zero is none.
type Day int

// DayOf returns that of a time, in its zone.
func DayOf(t time.Time) Day { return dayAt(t.Year(), int(t.Month()), t.Day()) }

const secondsInDay = 24 * 60 * 60

func dayAt(year, month, day int) Day {
	return Day((time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix()-time.Time{}.Unix())/secondsInDay + 1)
}

func (d Day) year() int { return time.Time{}.AddDate(0, 0, int(d)-1).Year() }

// A period is some days that a query names. Without a year it is in every one.
type period struct{ year, month, day, months, days int }

func (p period) in(year int) (first, last Day) {
	year = cmp.Or(p.year, year)
	return dayAt(year, p.month, max(p.day, 1)), dayAt(year, p.month+p.months, max(p.day, 1)+p.days) - 1
}

// closeness is 1 for a day within it. What happened is often written down some days later, and sometimes before.
func (p period) closeness(d Day) (best float64) {
	for _, year := range []int{d.year(), d.year() - 1} {
		switch first, last := p.in(year); {
		case d < first && first-d <= 7:
			best = max(best, 0.4*math.Exp(float64(d-first)/4))
		case d > last && d-last <= 21:
			best = max(best, 0.8*math.Exp(float64(last-d)/10))
		case d >= first && d <= last:
			return 1
		}
	}
	return best
}

const monthNames = `jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?`

var (
	numbered = lazy.Regexp(`\b(\d{4})[-/年](\d\d?)(?:[-/月](\d\d?)|月|\b)`)
	spelt    = lazy.Regexp(`\b((?:in|during|of|since|last|this|early|late|mid|before|after)[ -])?(?:(\d\d?)(?:st|nd|rd|th)? (?:of )?)?(` +
		monthNames + `)\b\.?(?: (\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(?:of )?(\d{4})\b)?`)
	seasonal = lazy.Regexp(`\b(spring|summer|autumn|fall|winter|in|during),? (?:of )?(\d{4})\b`)
	relative = lazy.Regexp(`\b(today|yesterday)\b|\b(this|last) (week|month|year)\b|\b(\d{1,3}) (day|week)s? ago\b`)
)

// periodsIn returns those that a text in lower case names, and where. It takes no more than [MaxTerms] of each form, as
// each is compared with all others, and with the day of every file.
func periodsIn(text string, now time.Time) (periods []period, spans [][]int) {
	for _, form := range []struct {
		pattern func() *regexp.Regexp
		read    func(groups []string) (period, bool)
	}{
		{numbered, readNumbered}, {spelt, readSpelt}, {seasonal, readSeasonal},
		{relative, func(groups []string) (period, bool) { return readRelative(groups, now), true }},
	} {
		all := form.pattern().FindAllStringSubmatch(text, MaxTerms)
		for i, span := range form.pattern().FindAllStringIndex(text, MaxTerms) {
			overlaps := func(other []int) bool { return span[0] < other[1] && other[0] < span[1] }
			if p, isOne := form.read(all[i]); isOne && !slices.ContainsFunc(spans, overlaps) {
				periods, spans = append(periods, p), append(spans, span)
			}
		}
	}
	return periods, spans
}

func number(text string) int {
	n, _ := strconv.Atoi(text) // a group that is absent is 0
	return n
}

func dayOrMonth(year, month, day int) (period, bool) {
	if day == 0 {
		return period{year: year, month: month, months: 1}, month >= 1 && month <= 12
	}
	return period{year: year, month: month, day: day, days: 1}, month >= 1 && month <= 12 && day <= 31
}

func readNumbered(groups []string) (period, bool) {
	return dayOrMonth(number(groups[1]), number(groups[2]), number(groups[3]))
}

// readSpelt takes a month's name alone for another word, such as "may".
func readSpelt(groups []string) (period, bool) {
	month := 1 + slices.IndexFunc(strings.Split(monthNames, "|"), func(name string) bool { return name[:3] == groups[3][:3] })
	p, isOne := dayOrMonth(number(groups[5]), month, number(cmp.Or(groups[2], groups[4])))
	return p, isOne && groups[1]+groups[2]+groups[4]+groups[5] != ""
}

func readSeasonal(groups []string) (period, bool) {
	if month := map[string]int{"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}[groups[1]]; month > 0 {
		return period{year: number(groups[2]), month: month, months: 3}, true
	}
	return period{year: number(groups[2]), month: 1, months: 12}, true
}

func readRelative(groups []string, now time.Time) period {
	back, days := number(groups[4]), 1
	if groups[1] == "yesterday" || groups[2] == "last" {
		back = 1
	}
	switch cmp.Or(groups[3], groups[5]) {
	case "year":
		return period{year: now.Year() - back, month: 1, months: 12}
	case "month":
		return period{year: now.Year(), month: int(now.Month()) - back, months: 1}
	case "week":
		sinceMonday := (int(now.Weekday()) + 6) % 7
		back, days = 7*back+sinceMonday, 7
	}
	first := now.AddDate(0, 0, -back)
	return period{year: first.Year(), month: int(first.Month()), day: first.Day(), days: days}
}
