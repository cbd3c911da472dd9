package protocol

import (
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
		if n, err := strconv.Atoi(days); err == nil {
			return now.AddDate(0, 0, -n), nil
		}
	}
	t, err := ParseDate(text)
	if today, todayErr := ParseDate(now.Format(time.DateOnly) + " " + text); err != nil && todayErr == nil {
		t, err = today, nil
	}
	if err != nil || namesZone().MatchString(text) {
		return t, err
	}
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), now.Location()), nil
}
