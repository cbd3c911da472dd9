package mail

import (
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
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// A visitor's frame is answered when there is a letter for it, or after pollFor.
const pollFor = 4 * time.Second

// A link is one machine's exchange with one peer, whichever of them has dialled.
type link struct {
	// turn guards the Link, and comes before the replica's mutex, which guards the fields after that.
	turn       gosync.Mutex
	exchange   letter.Link
	isDialling bool
	// coming is the size of the letter that is on its way in, and refused is set if its allowance had no room for the
	// last.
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
	pair := [2]journal.Key{m.tx.Actor.ID(), peer}
	if m.live.links[pair] == nil {
		m.live.links[pair] = &link{exchange: letter.Link{Own: pair[0], Peer: peer}}
	}
	return m.live.links[pair]
}

// stepLink takes the peer's frame, if there is one, and returns ours.
func stepLink(j *replica.Job, l *link, theirs *letter.Frame) (letter.Frame, error) {
	l.turn.Lock()
	defer l.turn.Unlock()
	if theirs != nil {
		if err := l.exchange.Take(*theirs, letterStore{j, l.exchange.Peer}); err != nil {
			return letter.Frame{}, err
		}
	}
	ours, err := l.exchange.Frame(letterStore{j, l.exchange.Peer})
	if j.Replica.Daemon != nil && theirs != nil && len(ours.Data)+len(theirs.Data) > 0 {
		j.Replica.Daemon.Asked()
	}
	return ours, err
}

// visit exchanges letters until the connection fails or the peer is parked, or with no daemon until none is left.
func visit(j *replica.Job, l *link, text string) error {
	address, err := letter.ParseAddress(text)
	if err != nil {
		return errors.New("the peer's address has been redacted; ask the peer for a new address, and give it to awp connect")
	}
	v, err := address.Pass.Visit(j.Ctx, j.Actor.Key)
	if err != nil {
		return err
	}
	defer v.Close()
	var theirs *letter.Frame
	for {
		ours, err := stepLink(j, l, theirs)
		if err != nil {
			return err
		}
		isIdle := theirs != nil && len(ours.Data)+len(theirs.Data) == 0
		if ours.Wait = isIdle; isIdle && j.Replica.Daemon == nil {
			return nil
		}
		ctx, cancel := context.WithCancel(j.Ctx)
		isOver := make(chan bool, 1)
		go func() { isOver <- isIdle && watchOutbox(ctx, j.As(j.Actor), cancel, l.exchange.Peer, text) }()
		theirs, err = ask(ctx, j, v, address, ours)
		wasCut := ctx.Err() != nil && j.Ctx.Err() == nil
		if cancel(); <-isOver {
			return nil
		} else if err != nil && !wasCut {
			return err
		}
		l.note(func(s *linkStatus) { *s = linkStatus{heard: time.Now(), via: v.URL} })
	}
}

// watchOutbox cuts a poll short once there is something to send, or the visit is over, and reports the latter.
func watchOutbox(ctx context.Context, j *replica.Job, cut func(), peer journal.Key, address string) (isOver bool) {
	j.Ctx = ctx
	if held, _ := awaitMail(j, time.Hour, func(m mailbox) (bool, error) {
		p, _ := m.box.Peer(peer)
		isOver = !m.dials(p) || p.Dial != address
		return isOver || len(m.box.Outbox(peer)) > 0, nil
	}); held {
		cut()
	}
	return isOver
}

func ask(
	ctx context.Context, j *replica.Job, v *sync.Visit, address letter.Address, f letter.Frame,
) (*letter.Frame, error) {
	secret := replica.MachineSecret(j.Actor.Key)
	f.Ticket, f.Reply = address.Pass.Ticket, secret.Key()
	data, err := f.Seal(j.Actor.Key, address.Key, address.Sealing)
	if err != nil {
		return nil, err
	}
	data, err = v.Ask(ctx, data)
	if err != nil {
		return nil, err
	}
	e, err := codec.Decode[letter.Envelope](data)
	if err != nil || e.From != address.Key || e.To != j.Actor.ID() {
		return nil, errors.New("someone other than the peer answered")
	}
	f, err = e.Open(secret)
	return &f, err
}

var errOldAddress = errors.New("this address has been replaced; ask its agent for the new one")

// Visited answers a peer's frame.
func Visited(ctx context.Context, r *replica.Replica, data []byte) ([]byte, error) {
	e, err := codec.Decode[letter.Envelope](data)
	actors := r.Actors()
	at := slices.IndexFunc(actors, func(a replica.Actor) bool { return a.ID() == e.To })
	if err != nil || at < 0 {
		return nil, errOldAddress
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	j := r.NewJob(ctx).As(actors[at])
	theirs, err := e.Open(replica.MachineSecret(j.Actor.Key))
	if err != nil {
		return nil, err
	}
	l, err := atMailbox(j, func(m mailbox) (*link, error) {
		if p, _ := m.box.Peer(e.From); m.tx.Roster.Member(e.From) != nil {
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
	ours, err := stepLink(j, l, &theirs)
	if err == nil && theirs.Wait && len(ours.Data) == 0 {
		if has, _ := awaitMail(j, pollFor, func(m mailbox) (bool, error) { return len(m.box.Outbox(e.From)) > 0, nil }); has {
			ours, err = stepLink(j, l, nil)
		}
	}
	if errors.Is(err, errBlocked) || errors.Is(err, errNoAllowance) {
		return nil, err
	} else if err != nil {
		r.LogFailure("exchange letters", err)
		return nil, errors.New("its daemon could not take a letter, and has logged why") // which may name its files
	}
	return ours.Seal(j.Actor.Key, e.From, theirs.Reply)
}

// letterStore is the journal as a link sees it.
type letterStore struct {
	job  *replica.Job
	peer journal.Key
}

func (d letterStore) Next() (*letter.Parcel, error) {
	return atMailbox(d.job, func(m mailbox) (*letter.Parcel, error) {
		outbox := m.box.Outbox(d.peer)
		if p, _ := m.box.Peer(d.peer); len(outbox) == 0 || p.Blocked {
			return nil, nil
		}
		r := m.box.Record(outbox[0])
		files := make([][]byte, len(r.Files))
		for i := range files {
			var err error
			if files[i], err = m.attachment(r, i); err != nil {
				return nil, err
			}
		}
		return letter.Pack(r.Letter, files, d.job.Actor.Key), nil
	})
}

func (d letterStore) Acknowledged(id string) error {
	_, err := atMailbox(d.job, func(m mailbox) (op.None, error) {
		return op.None{}, m.record(outgoing{
			Entry: letter.Entry{From: d.peer, Letter: letter.Letter{ID: letter.IDFor(letter.Ack, id), Type: letter.Ack, Re: id}},
		})
	})
	return err
}

func (d letterStore) Store(p letter.Parcel) error {
	_, err := atMailbox(d.job, func(m mailbox) (op.None, error) {
		known, _ := m.box.Peer(d.peer)
		if m.linkTo(d.peer).coming = 0; known.Blocked {
			return op.None{}, errBlocked
		}
		if known.Carrier == (journal.Key{}) && p.Letter.Type != letter.Hello {
			// It has met a replica that we were restored from, or it has skipped its hello.
			hello := letter.Letter{ID: letter.IDFor(letter.Hello), Type: letter.Hello, Card: &letter.Card{Key: d.peer}}
			if err := m.record(outgoing{Entry: letter.Entry{From: d.peer, Letter: hello}}); err != nil {
				return op.None{}, err
			}
		}
		t, _ := m.box.Thread(d.peer, p.Letter.Thread)
		return op.None{}, m.record(outgoing{
			letter.Entry{Letter: p.Letter, From: d.peer, Signature: p.Signature}, p.Files, m.completion(t, p.Letter),
		})
	})
	return err
}

// deliver is what a short command does in a daemon's place: it syncs, and visits each peer for which it has letters.
func deliver(j *replica.Job, evenWithout bool) error {
	if err := j.MustBeOnline(); err != nil {
		return err
	}
	type errand struct {
		*link
		address string
	}
	errands, err := atMailbox(j, func(m mailbox) (errands []errand, _ error) {
		for _, p := range m.box.Peers() {
			if m.dials(p) && (evenWithout || len(m.box.Outbox(p.Key)) > 0) {
				errands = append(errands, errand{m.linkTo(p.Key), p.Dial})
			}
		}
		return errands, nil
	})
	bounded := j.As(j.Actor)
	var cancel context.CancelFunc
	bounded.Ctx, cancel = context.WithTimeout(j.Ctx, home.LockPatience/2) // others may be waiting for the lock
	defer cancel()
	var visits gosync.WaitGroup
	for _, e := range errands {
		visits.Go(func() {
			err := visit(bounded.As(j.Actor), e.link, e.address) // the letters keep
			e.note(func(s *linkStatus) { s.failure = err })
		})
	}
	defer visits.Wait()
	return errors.Join(err, cluster.Exchange(bounded, 2*time.Second))
}

// FlushOp journals the saves, and gives all that is unsent a few seconds to reach the hub and the peers.
var FlushOp = replica.Define("mail.flush", op.Writes|op.Letters, func(j *replica.Job, _ op.None) (op.None, error) {
	if _, err := j.Replica.Refresh(); err != nil {
		return op.None{}, err
	} else if j.Replica.Daemon == nil {
		return op.None{}, deliver(j, false)
	}
	err := cluster.Exchange(j, 2*time.Second)
	_, waitErr := awaitMail(j, pollFor, func(m mailbox) (bool, error) {
		return !slices.ContainsFunc(m.box.Peers(), func(p letter.Peer) bool {
			return m.fellow(p.Key) == nil && len(m.box.Outbox(p.Key)) > 0 && m.linkTo(p.Key).current().isLive()
		}), nil
	})
	return op.None{}, errors.Join(err, waitErr)
})
