package workspace

import (
	"context"
	"slices"
	gosync "sync"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/letter"
)

// attendMail does, for each of the replica's agents, what its letters ask of a daemon: it writes those that are due,
// serves requests, and visits the peers that it has dialled.
func (d *daemon) attendMail(ctx context.Context) {
	var tasks gosync.WaitGroup
	defer tasks.Wait()
	clerk := &job{replica: d.replica, daemon: d, ctx: ctx}
	for retry := time.NewTimer(0); ctx.Err() == nil; {
		retry.Stop()
		d.mu.Lock()
		ring, actors := d.nextRing(), d.actors()
		d.mu.Unlock()
		for _, a := range actors {
			j := clerk.as(a)
			if _, absent := j.member(); absent != nil || !d.inPlace() {
				continue
			}
			_, err := atMailbox(j, func(m mailbox) (none, error) {
				m.sendCouriers(&tasks)
				if err := m.announceService(); err != nil {
					return none{}, err
				}
				return none{}, m.doDuties(func(r letter.Record, rulings []letter.Ruling) {
					root, pair := m.policy().Root, [2]journal.Key{m.Agent, r.Peer}
					d.answering[pair] = true
					tasks.Go(func() { clerk.as(a).serveRequests(root, r, rulings) })
				})
			})
			if d.report("answer letters", err); err != nil {
				retry.Reset(2 * time.Second)
			}
		}
		select {
		case <-ring:
		case <-retry.C:
		case <-ctx.Done():
		}
	}
}

// serveRequests runs those of a message that its verdict, which is durable, says are served.
func (j *job) serveRequests(root string, r letter.Record, rulings []letter.Ruling) {
	for n, request := range r.Letter.Requests() {
		if rulings[n] != letter.Served || j.ctx.Err() != nil {
			continue
		}
		j.log.Info("serving a request", "cap", request.Cap, "peer", r.Peer, "letter", r.Letter.ID)
		answer := letter.Serve(j.ctx, root, request.Cap, r.Letter.Parts[request.Part].Text)
		_, err := atMailbox(j, func(m mailbox) (none, error) { return none{}, m.record(resultOf(r, n, answer)) })
		j.daemon.report("answer a request", err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.answering, [2]journal.Key{j.agentOf(j.actor.id()), r.Peer})
	j.ring()
}

func (d *daemon) isAnswering() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.answering) > 0
}

// dials reports whether it is for the acting machine to connect to a peer now.
func (m mailbox) dials(p letter.Peer) bool {
	return p.Dial != "" && !p.Blocked && p.Carrier == m.actor.id() && m.fellow(p.Key) == nil && (!p.Parked || len(m.Outbox(p.Key)) > 0)
}

func (m mailbox) sendCouriers(tasks *gosync.WaitGroup) {
	for _, p := range slices.DeleteFunc(m.Peers(), func(p letter.Peer) bool { return !m.dials(p) }) {
		if l := m.linkTo(p.Key); !l.hasCourier {
			l.hasCourier = true
			tasks.Go(func() { m.as(m.actor).keepVisiting(l) })
		}
	}
}

// keepVisiting stays connected, as the peer may have no other way to reach us, until either side says bye.
func (j *job) keepVisiting(l *link) {
	const shortest, longest = 50 * time.Millisecond, 5 * time.Second
	for delay := shortest; j.ctx.Err() == nil; delay = min(2*delay, longest) {
		var ring <-chan struct{}
		address, err := atMailbox(j, func(m mailbox) (string, error) {
			p, _ := m.Peer(l.Peer)
			if l.hasCourier, ring = m.dials(p), m.nextRing(); !l.hasCourier {
				return "", nil
			}
			return p.Dial, nil
		})
		if started := time.Now(); err == nil && address == "" {
			return
		} else if err == nil {
			if err = j.visit(l, address); time.Since(started) > longest {
				delay = shortest
			}
		}
		l.note(func(s *linkStatus) { *s = linkStatus{failure: err} })
		_ = pause(j.ctx, shortest)
		select {
		case <-time.After(delay):
		case <-ring:
		case <-j.ctx.Done():
		}
	}
}
