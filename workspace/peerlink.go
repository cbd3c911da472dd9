package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	gosync "sync"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/letter"
)

// A visitor's frame is answered when there is a letter for it, or after pollFor.
const pollFor = 4 * time.Second

// A link is one machine's exchange with one peer, whichever of them has dialled.
type link struct {
	// turn guards the Link, and comes before the replica's mutex, which guards the fields after that.
	turn gosync.Mutex
	letter.Link
	hasCourier bool
	// coming is the size of the letter that is on its way in, and refused is set if its allowance had no room for the last.
	coming  int64
	refused bool

	mu     gosync.Mutex
	status linkStatus
	// release ends the wait of the visitor's last frame.
	release context.CancelFunc
}

type linkStatus struct {
	heard   time.Time
	via     string // empty if the peer has dialled
	failure error
}

func (s linkStatus) isLive() bool { return time.Since(s.heard) < pollFor+2*time.Second }

// refusal returns why the peer has turned the last visit down, or "".
func (s linkStatus) refusal() string {
	_, why, _ := strings.Cut(fmt.Sprint(s.failure), sync.ErrRefused.Error()+": ")
	return letter.Inline(fmt.Sprintf("%.300s", why))
}

func (l *link) note(change func(*linkStatus)) linkStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.status)
	return l.status
}

func (l *link) current() linkStatus { return l.note(func(*linkStatus) {}) }

func (m mailbox) linkTo(peer journal.Key) *link {
	pair := [2]journal.Key{m.actor.id(), peer}
	if m.links[pair] == nil {
		m.links[pair] = &link{Link: letter.Link{Own: pair[0], Peer: peer}}
	}
	return m.links[pair]
}

// step takes the peer's frame, if there is one, and returns ours.
func (j *job) step(l *link, theirs *letter.Frame) (letter.Frame, error) {
	l.turn.Lock()
	defer l.turn.Unlock()
	if theirs != nil {
		if err := l.Take(*theirs, depot{j, l.Peer}); err != nil {
			return letter.Frame{}, err
		}
	}
	ours, err := l.Frame(depot{j, l.Peer})
	if j.daemon != nil && theirs != nil && len(ours.Data)+len(theirs.Data) > 0 {
		j.daemon.asked()
	}
	return ours, err
}

// visit exchanges letters until the connection fails or the peer is parked, or with no daemon until none is left.
func (j *job) visit(l *link, text string) error {
	address, err := letter.ParseAddress(text)
	if err != nil {
		return errors.New("its address has been redacted; ask for a new one, and give that to awp connect")
	}
	v, err := address.Pass.Visit(j.ctx, j.actor.key)
	if err != nil {
		return err
	}
	defer v.Close()
	var theirs *letter.Frame
	for {
		ours, err := j.step(l, theirs)
		if err != nil {
			return err
		}
		isIdle := theirs != nil && len(ours.Data)+len(theirs.Data) == 0
		if ours.Wait = isIdle; isIdle && j.daemon == nil {
			return nil
		}
		ctx, cancel := context.WithCancel(j.ctx)
		isOver := make(chan bool, 1)
		go func() { isOver <- isIdle && j.as(j.actor).watchOutbox(ctx, cancel, l.Peer, text) }()
		theirs, err = j.ask(ctx, v, address, ours)
		wasCut := ctx.Err() != nil && j.ctx.Err() == nil
		if cancel(); <-isOver {
			return nil
		} else if err != nil && !wasCut {
			return err
		}
		l.note(func(s *linkStatus) { *s = linkStatus{heard: time.Now(), via: v.URL} })
	}
}

// watchOutbox cuts a poll short once there is something to send, or the visit is over, and reports the latter.
func (j *job) watchOutbox(ctx context.Context, cut func(), peer journal.Key, address string) (isOver bool) {
	j.ctx = ctx
	if held, _ := j.awaitMail(time.Hour, func(m mailbox) (bool, error) {
		p, _ := m.Peer(peer)
		isOver = !m.dials(p) || p.Dial != address
		return isOver || len(m.Outbox(peer)) > 0, nil
	}); held {
		cut()
	}
	return isOver
}

func (j *job) ask(ctx context.Context, v *sync.Visit, address letter.Address, f letter.Frame) (*letter.Frame, error) {
	secret := machineSecret(j.actor.key)
	f.Ticket, f.Reply = address.Pass.Ticket, secret.Key()
	data, err := f.Seal(j.actor.key, address.Key, address.Sealing)
	if err == nil {
		data, err = v.Ask(ctx, data)
	}
	if err != nil {
		return nil, err
	}
	e, err := codec.Decode[letter.Envelope](data)
	if err != nil || e.From != address.Key || e.To != j.actor.id() {
		return nil, errors.New("another answered in the peer's place")
	}
	f, err = e.Open(secret)
	return &f, err
}

var errOldAddress = errors.New("this address has been replaced; ask its agent for the new one")

// visited answers a peer's frame.
func (d *daemon) visited(ctx context.Context, data []byte) ([]byte, error) {
	e, err := codec.Decode[letter.Envelope](data)
	d.mu.Lock()
	actors := d.actors()
	d.mu.Unlock()
	at := slices.IndexFunc(actors, func(a actor) bool { return a.id() == e.To })
	if err != nil || at < 0 {
		return nil, errOldAddress
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	j := &job{replica: d.replica, daemon: d, ctx: ctx, actor: actors[at]}
	theirs, err := e.Open(machineSecret(j.actor.key))
	if err != nil {
		return nil, err
	}
	l, err := atMailbox(j, func(m mailbox) (*link, error) {
		if p, _ := m.Peer(e.From); m.roster.Member(e.From) != nil {
			return nil, errors.New("that key is, or was, a member of this swarm, whose letters travel in its journal")
		} else if p.Carrier != e.To && theirs.Ticket != m.ticket() {
			return nil, errOldAddress
		} else if p.Blocked {
			return nil, errBlocked
		}
		m.dropIdleLinks()
		return m.linkTo(e.From), nil
	})
	if err != nil {
		return nil, err
	}
	l.note(func(s *linkStatus) {
		if s.heard = time.Now(); l.release != nil {
			l.release()
		}
		l.release = cancel
	})
	ours, err := j.step(l, &theirs)
	if err == nil && theirs.Wait && len(ours.Data) == 0 {
		if has, _ := j.awaitMail(pollFor, func(m mailbox) (bool, error) { return len(m.Outbox(e.From)) > 0, nil }); has {
			ours, err = j.step(l, nil)
		}
	}
	if errors.Is(err, errBlocked) || errors.Is(err, errNoAllowance) {
		return nil, err
	} else if err != nil {
		d.report("exchange letters", err)
		return nil, errors.New("its daemon could not take a letter, and has logged why") // which may name its files
	}
	return ours.Seal(j.actor.key, e.From, theirs.Reply)
}

// depot is the journal as a link sees it.
type depot struct {
	*job
	peer journal.Key
}

func (d depot) Next() (*letter.Parcel, error) {
	return atMailbox(d.job, func(m mailbox) (*letter.Parcel, error) {
		outbox := m.Outbox(d.peer)
		if p, _ := m.Peer(d.peer); len(outbox) == 0 || p.Blocked {
			return nil, nil
		}
		r := m.Record(outbox[0])
		files := make([][]byte, len(r.Files))
		for i := range files {
			var err error
			if files[i], err = m.attachment(r, i); err != nil {
				return nil, err
			}
		}
		return letter.Pack(r.Letter, files, d.actor.key), nil
	})
}

func (d depot) Acknowledged(id string) error {
	_, err := atMailbox(d.job, func(m mailbox) (none, error) {
		return none{}, m.record(outgoing{Entry: letter.Entry{From: d.peer, Letter: letter.Letter{ID: letter.IDFor(letter.Ack, id), Type: letter.Ack, Re: id}}})
	})
	return err
}

func (d depot) Store(p letter.Parcel) error {
	_, err := atMailbox(d.job, func(m mailbox) (none, error) {
		known, _ := m.Peer(d.peer)
		if m.linkTo(d.peer).coming = 0; known.Blocked {
			return none{}, errBlocked
		}
		if known.Carrier == (journal.Key{}) && p.Letter.Type != letter.Hello {
			// It has met a replica that we were restored from, or it has skipped its hello.
			hello := letter.Letter{ID: letter.IDFor(letter.Hello), Type: letter.Hello, Card: &letter.Card{Key: d.peer}}
			if err := m.record(outgoing{Entry: letter.Entry{From: d.peer, Letter: hello}}); err != nil {
				return none{}, err
			}
		}
		t, _ := m.Thread(d.peer, p.Letter.Thread)
		return none{}, m.record(outgoing{letter.Entry{Letter: p.Letter, From: d.peer, Signature: p.Signature}, p.Files, m.completion(t, p.Letter)})
	})
	return err
}

// deliver is what a short command does in a daemon's place: it syncs, and visits each peer for which it has letters.
func (j *job) deliver(evenWithout bool) error {
	type errand struct {
		*link
		address string
	}
	errands, err := atMailbox(j, func(m mailbox) (errands []errand, _ error) {
		for _, p := range m.Peers() {
			if m.dials(p) && (evenWithout || len(m.Outbox(p.Key)) > 0) {
				errands = append(errands, errand{m.linkTo(p.Key), p.Dial})
			}
		}
		return errands, nil
	})
	bounded := j.as(j.actor)
	var cancel context.CancelFunc
	bounded.ctx, cancel = context.WithTimeout(j.ctx, lockPatience/2) // others may be waiting for the lock
	defer cancel()
	var visits gosync.WaitGroup
	for _, e := range errands {
		visits.Go(func() {
			err := bounded.as(j.actor).visit(e.link, e.address) // the letters keep
			e.note(func(s *linkStatus) { s.failure = err })
		})
	}
	defer visits.Wait()
	return cmp.Or(err, bounded.exchange(2*time.Second))
}

var flushMailOperation = define("mail.flush", needsReplica, func(j *job, _ none) (none, error) {
	if _, err := j.refresh(); err != nil {
		return none{}, err
	} else if j.daemon == nil {
		return none{}, j.deliver(false)
	}
	err := j.exchange(2 * time.Second)
	_, waitErr := j.awaitMail(pollFor, func(m mailbox) (bool, error) {
		return !slices.ContainsFunc(m.Peers(), func(p letter.Peer) bool {
			return m.fellow(p.Key) == nil && len(m.Outbox(p.Key)) > 0 && m.linkTo(p.Key).current().isLive()
		}), nil
	})
	return none{}, cmp.Or(err, waitErr)
})

// Flush journals the saves, and gives all that is unsent a few seconds to reach the hub and the peers.
func (w *Workspace) Flush(ctx context.Context) error {
	_, err := flushMailOperation.call(ctx, w, none{})
	return err
}
