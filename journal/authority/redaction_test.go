package authority

import (
	"slices"
	"testing"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

func TestSplitKeepsTheMarksOfACutTogether(t *testing.T) {
	r := Redaction{Cuts: Cuts{{{Event: journal.Hash{0}}, {Event: journal.Hash{4}}}, {{Event: journal.Hash{8}}, {Event: journal.Hash{9}}}}}
	for n := range byte(5) {
		r.Marks = append(r.Marks, journal.Mark{Event: journal.Hash{n}})
	}
	var events [][]byte
	all := r.Split(2)
	for _, some := range all {
		events = append(events, nil)
		for _, mark := range some.Marks {
			events[len(events)-1] = append(events[len(events)-1], mark.Event[0])
		}
	}
	if want := [][]byte{{0, 4}, {1, 2}, {3}}; !slices.EqualFunc(events, want, slices.Equal) || !slices.Equal(all[0].Cuts, r.Cuts[:1]) {
		t.Errorf("got the marks %v and the cuts %v, want %v and the first cut", events, all[0].Cuts, want)
	}
}

// The first release passes over that key, and all replicas must judge a redaction alike.
func TestMalformedCutsLeaveARedactionValid(t *testing.T) {
	data := codec.Encode(map[int]any{2: true, 3: "no cuts"})
	if r, err := codec.Decode[Redaction](data); err != nil || !r.Confined || r.Cuts != nil {
		t.Errorf("got %+v and %v, want a confined redaction without cuts", r, err)
	}
}
