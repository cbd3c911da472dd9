package search

import (
	"strings"
	"testing"
	"time"
)

func TestAQueryHasABoundedNumberOfDates(t *testing.T) {
	if q := Parse(strings.Repeat("today ", 1000), time.Now()); len(q.periods) != MaxTerms {
		t.Errorf("it has %d", len(q.periods))
	}
}
