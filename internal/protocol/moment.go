package protocol

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/awp/awp/internal/lazy"
)

var namesZone = lazy.Regexp(`(?i)\d:\d\d(?::[\d.]+)?(?: ?[ap]m)? ?(Z|UTC|[+-]\d\d:\d\d)$`)

// ParseMoment reads a time as a log prints it: in now's zone unless it names one. A time of day alone is
// today's, and a duration is that long ago.
func ParseMoment(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if ago, err := time.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil && ago > 0 {
		return now.Add(-ago), nil
	}
	if days, isDays := strings.CutSuffix(strings.TrimSuffix(text, " ago"), "d"); isDays && len(days) <= 2 { // more digits are an event's
		if n, err := strconv.ParseUint(days, 10, 8); err == nil {
			return now.AddDate(0, 0, -int(n)), nil
		}
	}
	t, err := ParseDate(text)
	if today, todayErr := ParseDate(now.Format(time.DateOnly) + " " + text); err != nil && todayErr == nil {
		t, err = today, nil
	}
	if err != nil {
		return t, fmt.Errorf("%w, or give how long ago, as in 8h", err)
	} else if namesZone().MatchString(text) {
		return t, nil
	}
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), now.Location()), nil
}

// LastOccurrence returns a moment that was read from a text or, if that is a time of day which is still to come, yesterday's.
func LastOccurrence(text string, t, now time.Time) time.Time {
	if _, notDate := ParseDate(strings.TrimSpace(text)); notDate != nil && t.After(now.Add(time.Minute)) {
		return t.AddDate(0, 0, -1)
	}
	return t
}

// ParseLastMoment is [ParseMoment], but includes all of a second that is given whole, as a log prints no less.
func ParseLastMoment(text string, now time.Time) (time.Time, error) {
	t, err := ParseMoment(text, now)
	if t.Nanosecond() == 0 && !strings.Contains(text, ".000") {
		t = t.Add(time.Second - time.Millisecond)
	}
	return t, err
}

// ParseLater reads a date, or a duration from now, such as 90m or 3d.
func ParseLater(text string, now time.Time) (time.Time, error) {
	span := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(text), "in "), "+")
	if wait, err := time.ParseDuration(span); err == nil && wait >= 0 {
		return now.Add(wait), nil
	} else if days, err := strconv.ParseUint(strings.TrimSuffix(span, "d"), 10, 16); err == nil && strings.HasSuffix(span, "d") {
		return now.AddDate(0, 0, int(days)), nil
	}
	return ParseDate(text)
}

// Due returns when a deadline passes. A date, which files hold as its midnight in UTC, lasts to its end in a zone.
func Due(deadline time.Time, zone *time.Location) time.Time {
	day := deadline.UTC()
	if !day.Equal(day.Truncate(24 * time.Hour)) {
		return deadline
	}
	return time.Date(day.Year(), day.Month(), day.Day()+1, 0, 0, 0, 0, zone)
}
