package authority

import (
	"cmp"
	"math"
	"slices"

	"github.com/awp/awp/journal"
)

type step struct {
	event *journal.Event
	act   act
	err   error
}

// Fold returns the roster of a journal. events are its complete critical events, from one store.
//
// Removals can void each other, so they are settled one at a time, from the highest rank down: one that
// is valid under those before it stands for good. A junior therefore cannot escape by striking first.
func Fold(id journal.Hash, events []*journal.Event) *Roster {
	var steps, removals []step
	for _, e := range slices.SortedFunc(slices.Values(events), journal.Compare) {
		if !Knows(e.Kind) || e.Kind == kindRedact {
			continue
		}
		s := step{event: e}
		s.act, s.err = decode(e)
		if s.err == nil && e.Kind == kindRemove {
			removals = append(removals, s)
		} else {
			steps = append(steps, s)
		}
	}

	r := replay(id, steps, map[journal.Key][]*journal.Event{})
	slices.SortStableFunc(removals, func(a, b step) int {
		return cmp.Compare(r.rank(a.event.Author), r.rank(b.event.Author))
	})
	for i, s := range removals {
		if removals[i].err = s.act.apply(r, s.event); removals[i].err == nil {
			r = replay(id, steps, r.removals)
		}
	}
	for _, s := range removals {
		r.void[s.event.Hash] = s.err
	}
	return r
}

func replay(id journal.Hash, steps []step, removals map[journal.Key][]*journal.Event) *Roster {
	r := &Roster{
		id: id, removals: removals, byKey: map[journal.Key]*Member{}, departures: map[journal.Key][]*journal.Event{},
		invitations: map[journal.Key]*Issued{}, void: map[journal.Hash]error{},
	}
	for _, s := range steps {
		if s.err == nil {
			s.err = s.act.apply(r, s.event)
		}
		r.void[s.event.Hash] = s.err
	}
	return r
}

// rank orders members by role and then by seniority. Lower is higher.
func (r *Roster) rank(key journal.Key) int {
	m := r.byKey[key]
	if m == nil {
		return math.MaxInt
	}
	return int(Owner-m.Role)*(r.seniorities+1) + m.seniority
}
