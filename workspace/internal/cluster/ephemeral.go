package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/replica"
)

// shortestAbsence leaves a machine time to connect again after a hub has restarted.
const shortestAbsence = time.Second

// An absence is how long a hub has looked for a member in vain. Time in which the hub itself was down or cut off
// does not count.
type absence struct {
	seen int64
	span time.Duration
}

// SeeOffAbsentees has a hub's daemon end the membership of each ephemeral member that has been gone for its time.
func SeeOffAbsentees(ctx context.Context, r *replica.Replica) {
	absences := map[journal.Key]absence{}
	for {
		grown := r.Store.Grown()
		var look <-chan time.Time
		guests, gap := guestsOf(r)
		if len(guests) > 0 {
			grown, look = nil, time.After(gap)
		}
		select {
		case <-grown:
		case <-look:
			r.LogFailure("end a membership", seeOff(ctx, r, guests, absences, gap))
		case <-ctx.Done():
			return
		}
	}
}

// guestsOf returns the ephemeral members, if this replica is a hub, and how often to look for them.
func guestsOf(r *replica.Replica) (guests []*authority.Member, gap time.Duration) {
	roster, err := r.Roster()
	if err != nil {
		return nil, 0
	}
	hubs, gap := roster.Hubs(), 5*time.Second
	if _, isHub := hubs.Of(r.First.ID()); !isHub {
		return nil, 0
	}
	for _, m := range roster.Members() {
		if hub, _ := hubs.Of(m.Key); m.Ephemeral > 0 && hub == nil && !roster.Removed(m.Key) {
			guests, gap = append(guests, m), min(gap, max(m.Ephemeral, shortestAbsence)/4)
		}
	}
	return guests, gap
}

func seeOff(
	ctx context.Context, r *replica.Replica, guests []*authority.Member, absences map[journal.Key]absence, gap time.Duration,
) error {
	node, _ := replica.PartOf[network](r).current()
	_, hubs, err := PlacementOf(r)
	if node == nil || err != nil {
		return err
	}
	census, _ := node.Census(ctx) // without one, no hub counts as online
	presence := map[journal.Key]sync.Presence{}
	for _, p := range census {
		presence[p.Member] = p
	}
	silent := slices.DeleteFunc(slices.Clone(hubs.Active), func(h authority.Hub) bool { return presence[h.Member].Online })
	if 2*len(silent) >= len(hubs.Active) {
		return nil
	}
	var gone []journal.Draft
	for _, m := range guests {
		p, a := presence[m.Key], absences[m.Key]
		if a.span += gap; p.Online || p.Seen > a.seen {
			a = absence{seen: p.Seen}
		}
		if absences[m.Key] = a; a.span >= m.Ephemeral {
			gone = append(gone, authority.Expire(r.Key, m.Key))
			delete(absences, m.Key)
		}
	}
	if len(gone) > 0 {
		_, err = r.Store.Append(gone...)
	}
	return err
}
