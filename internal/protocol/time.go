package protocol

import (
	"fmt"
	"strings"
	"time"

	"github.com/awp/awp/internal/lazy"
)

// Stamp returns a time as files hold it.
func Stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// ParseStamp reads the spellings that YAML takes for a time. One without a zone is in UTC.
// The fold uses it, so it must not learn others: see [ParseDate].
func ParseStamp(text string) (time.Time, error) {
	for _, layout := range []string{"2006-1-2T15:4:5Z07:00", "2006-1-2 15:4:5Z07:00", "2006-1-2T15:4:5", "2006-1-2 15:4:5", "2006-1-2"} {
		if t, err := time.Parse(layout, strings.ToUpper(strings.TrimSpace(text))); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a date; write it as 2026-04-30, or 2026-04-30T17:00:00Z", text)
}

// Instant gives one spelling to the texts that [ParseStamp] reads as one time, and leaves any other as it is.
func Instant(text string) string {
	if t, err := ParseStamp(text); err == nil {
		return Stamp(t)
	}
	return text
}

var (
	ordinal    = lazy.Regexp(`(?i)(\d)(st|nd|rd|th)\b`)
	separators = lazy.Regexp(`[\s,./-]+`)
	clockAtEnd = lazy.Regexp(`(?i)^(.+?)[T\s,]+(\d{1,2}:\d\d(?::\d\d)?(?: ?[ap]m)?) ?(Z|UTC|[+-]\d\d:\d\d)?$`)
)

// ParseDate reads a date, with or without a time, as people type it. It does not guess between day and month.
func ParseDate(text string) (time.Time, error) {
	t, err := parseDate(text)
	if year := t.UTC().Year(); year < 0 || year > 9999 { // which no [Stamp] can hold
		return time.Time{}, fmt.Errorf("%.40q is not in the years 0 to 9999, in UTC; give a nearer date", text)
	}
	return t, err
}

func parseDate(text string) (time.Time, error) {
	t, failure := ParseStamp(text)
	if failure == nil {
		return t, nil
	}
	day, clock, zone := strings.TrimSpace(text), "0:00", "Z"
	if match := clockAtEnd().FindStringSubmatch(day); match != nil {
		day, clock = match[1], strings.ToUpper(strings.ReplaceAll(match[2], " ", ""))
		if strings.Contains(match[3], ":") {
			zone = match[3]
		}
	}
	day = separators().ReplaceAllString(ordinal().ReplaceAllString(day, "$1"), " ")
	var readings []time.Time
	for _, dayLayout := range []string{"2006 1 2", "20060102", "Jan 2 2006", "January 2 2006", "2 Jan 2006", "2 January 2006", "1 2 2006", "2 1 2006"} {
		for _, clockLayout := range []string{"15:04", "15:04:05", "3:04PM", "3:04:05PM"} {
			if t, err := time.Parse(dayLayout+" "+clockLayout+" Z07:00", day+" "+clock+" "+zone); err == nil {
				readings = append(readings, t)
			}
		}
	}
	if len(readings) == 0 {
		return time.Time{}, failure
	}
	if first, last := readings[0], readings[len(readings)-1]; !first.Equal(last) {
		return time.Time{}, fmt.Errorf("%q could be %s or %s; write the one that you mean", text, first.Format(time.DateOnly), last.Format(time.DateOnly))
	}
	return readings[0], nil
}

// NormaliseDate returns a date as a [Stamp]. An empty text stays empty, and one that cannot be read stays as it is.
func NormaliseDate(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	t, err := ParseDate(text)
	if err != nil {
		return text, err
	}
	return Stamp(t), nil
}

// ReadDate is [NormaliseDate] for a file's field, whose faults validation reports.
func ReadDate(text string) string {
	text, _ = NormaliseDate(text)
	return text
}

// CheckStamp reports a text that is neither empty nor a time.
func CheckStamp(text string) error {
	if text == "" {
		return nil
	}
	_, err := ParseStamp(text)
	return err
}
