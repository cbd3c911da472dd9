package protocol_test

import (
	"testing"
	"time"

	"github.com/awp/awp/internal/protocol"
)

// A date that is read can be stored, and reads back the same. A duration goes the way that its flag says.
func FuzzDates(f *testing.F) {
	for _, text := range []string{
		"2026-04-30", "2026-04-30T17:00:00.5+02:00", "30th April 2026, 5:00 pm UTC", "4/30/2026 17:00", "14:00", "90m", "in 3d", "2d ago",
		"-5d", "9999-12-31T23:00:00-05:00", "1 Jan 0000 0:00 +01:00",
	} {
		f.Add(text)
	}
	now := time.Date(2026, 3, 11, 9, 0, 0, 0, time.FixedZone("", -5*60*60))
	f.Fuzz(func(t *testing.T, text string) {
		date, notDate := protocol.ParseDate(text)
		if stamp, err := protocol.ParseStamp(text); err == nil && notDate == nil && !stamp.Equal(date) {
			t.Fatalf("it is the stamp %v, but the date %v", stamp, date)
		}
		later, notLater := protocol.ParseLater(text, now)
		if notLater == nil {
			if again, err := protocol.ParseDate(protocol.Stamp(later)); err != nil || !again.Equal(later.Truncate(time.Millisecond)) {
				t.Fatalf("%v is stored as %s, which reads as %v, %v", later, protocol.Stamp(later), again, err)
			}
		}
		if notDate == nil && (notLater != nil || !later.Equal(date)) || notDate != nil && notLater == nil && later.Before(now) {
			t.Fatalf("as a later time it is %v, %v", later, notLater)
		}
		moment, err := protocol.ParseMoment(text, now)
		if notDate == nil && err != nil || notDate != nil && err == nil && moment.After(now.AddDate(0, 0, 2)) { // a time of day may name a zone
			t.Fatalf("as a past moment it is %v, %v", moment, err)
		}
	})
}
