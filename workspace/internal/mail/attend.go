package mail

import (
	"context"
	"slices"
	gosync "sync"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// Attend does, for each of the replica's agents, what its letters ask of a daemon: it writes those that are due,
// serves requests, and visits the peers that it has dialled.
func Attend(ctx context.Context, r *replica.Replica) {
	var tasks gosync.WaitGroup
	defer tasks.Wait()
	clerk := r.NewJob(ctx)
	for retry := time.NewTimer(0); ctx.Err() == nil; {
		retry.Stop()
		var changed <-chan struct{}
		_ = r.Maintain(func(tx *replica.Txn) error {
			changed = mailStateOf(tx).mailChanged
			return nil
		})
		for _, a := range r.Actors() {
			j := clerk.As(a)
			if _, absent := j.Member(); absent != nil || !r.Daemon.InPlace() {
				continue
			}
			_, err := atMailbox(j, func(m mailbox) (op.None, error) {
				m.dialPeers(&tasks)
				if err := m.announceService(); err != nil {
					return op.None{}, err
				}
				return op.None{}, m.doDuties(func(request letter.Record, rulings []letter.Ruling) {
					root, pair := m.policy().Root, [2]journal.Key{m.box.Agent, request.Peer}
					m.live.answering[pair] = true
					tasks.Go(func() { serveRequests(clerk.As(a), root, request, rulings) })
				})
			})
			if r.LogFailure("answer letters", err); err != nil {
				retry.Reset(2 * time.Second)
			}
		}
		select {
		case <-changed:
		case <-retry.C:
		case <-ctx.Done():
		}
	}
}

// serveRequests runs those of a message that its verdict, which is durable, says are served.
func serveRequests(j *replica.Job, root string, r letter.Record, rulings []letter.Ruling) {
	for n, request := range r.Letter.Requests() {
		if rulings[n] != letter.Served || j.Ctx.Err() != nil {
			continue
		}
		j.Replica.Log.Info("serving a request", "cap", request.Cap, "peer", r.Peer, "letter", r.Letter.ID)
		answer := letter.Serve(j.Ctx, root, request.Cap, r.Letter.Parts[request.Part].Text)
		_, err := atMailbox(j, func(m mailbox) (op.None, error) { return op.None{}, m.record(resultOf(r, n, answer)) })
		j.Replica.LogFailure("answer a request", err)
	}
	_ = j.Replica.Maintain(func(tx *replica.Txn) error {
		delete(mailStateOf(tx).answering, [2]journal.Key{j.Replica.AgentOf(j.Actor.ID()), r.Peer})
		mailStateOf(tx).announceChange()
		return nil
	})
}

// IsAnswering reports whether a peer's request is running.
func IsAnswering(r *replica.Replica) (is bool) {
	_ = r.Maintain(func(tx *replica.Txn) error {
		is = len(mailStateOf(tx).answering) > 0
		return nil
	})
	return is
}

// dials reports whether it is for the acting machine to connect to a peer now.
func (m mailbox) dials(p letter.Peer) bool {
	return p.Dial != "" && !p.Blocked && p.Carrier == m.tx.Actor.ID() && m.fellow(p.Key) == nil &&
		(!p.Parked || len(m.box.Outbox(p.Key)) > 0)
}

func (m mailbox) dialPeers(tasks *gosync.WaitGroup) {
	for _, p := range slices.DeleteFunc(m.box.Peers(), func(p letter.Peer) bool { return !m.dials(p) }) {
		if l := m.linkTo(p.Key); !l.isDialling {
			l.isDialling = true
			tasks.Go(func() { keepVisiting(m.tx.Job.As(m.tx.Actor), l) })
		}
	}
}

// keepVisiting stays connected, as the peer may have no other way to reach us, until either side says bye.
func keepVisiting(j *replica.Job, l *link) {
	const shortest, longest = 50 * time.Millisecond, 5 * time.Second
	for delay := shortest; j.Ctx.Err() == nil; delay = min(2*delay, longest) {
		var changed <-chan struct{}
		address, err := atMailbox(j, func(m mailbox) (string, error) {
			p, _ := m.box.Peer(l.exchange.Peer)
			if l.isDialling, changed = m.dials(p), m.live.mailChanged; !l.isDialling {
				return "", nil
			}
			return p.Dial, nil
		})
		if started := time.Now(); err == nil && address == "" {
			return
		} else if err == nil {
			if err = visit(j, l, address); time.Since(started) > longest {
				delay = shortest
			}
		}
		l.note(func(s *linkStatus) { *s = linkStatus{failure: err} })
		_ = op.Pause(j.Ctx, shortest)
		select {
		case <-time.After(delay):
		case <-changed:
		case <-j.Ctx.Done():
		}
	}
}
