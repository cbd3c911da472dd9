package sync

import (
	"testing"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/journal/lease"
)

func (m *machine) request(action lease.Action, token lease.Token) lease.Request {
	return lease.Request{ID: ulid.Make(), Action: action, Name: "task", Token: token, TTL: time.Hour}.SignedBy(m.Key, m.Store.ID())
}

func (m *machine) expect(want lease.Outcome, r lease.Request) lease.Lease {
	m.t.Helper()
	ruling := must(m.node.Arbitrate(m.t.Context(), r, ample))
	if ruling.Outcome != want {
		m.t.Fatalf("the outcome is %v, want %v", ruling.Outcome, want)
	}
	return ruling.Grant.Lease
}

// A hub that was frozen finds claims in its sockets that another hub has since refused.
func TestALateCopyOfARefusedClaimIsNotGranted(t *testing.T) {
	host := newHost(t)
	holder, hub := host.admit(), must(host.node.awaitSession(t.Context(), ample))
	for _, asker := range []*machine{host.admit(), host} {
		held, refused := holder.expect(lease.Granted, holder.request(lease.Claim, lease.Token{})), asker.request(lease.Claim, lease.Token{})
		asker.expect(lease.Held, refused)
		holder.expect(lease.Granted, holder.request(lease.Release, held.Token))

		s := must(asker.node.awaitSession(t.Context(), ample))
		if a := must(hub.arbitrate(s.node, leaseQuestion{Request: refused, Ticket: s.tickets.Load()})); a.Ruling != nil {
			t.Fatalf("the late copy has the outcome %v", a.Ruling.Outcome)
		}
	}
	holder.expect(lease.Granted, holder.request(lease.Claim, lease.Token{}))
}
