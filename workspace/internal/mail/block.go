package mail

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/op"
)

// These are what the peer is told.
var (
	errBlocked     = errors.New("its agent has blocked you")
	errNoAllowance = errors.New("your letters are past their allowance; they stay queued until its agent runs awp unblock")
)

// BlockRequest is the request of [Workspace.Block].
type BlockRequest struct {
	Peer string `json:"peer"`
}

// UnblockRequest is the request of [Workspace.Unblock].
type UnblockRequest struct {
	Peer      string `json:"peer"`
	Allowance int64  `json:"allowance,omitempty" flag:"BYTES" help:"how many more bytes the peer may send (default 256MiB)"`
}

// BlockOp refuses the letters and requests of an agent of another swarm, on all of the acting agent's machines.
var BlockOp = mailOperation("mail.block", op.Writes, func(m mailbox, req BlockRequest) (Peer, error) {
	return m.decideAbout(req.Peer, letter.Letter{Type: letter.Block})
}).
	Command("block PEER", "Refuse a peer's letters and requests", "builder")

// UnblockOp takes a peer's letters again, those that it has queued too, and gives it a new allowance.
var UnblockOp = mailOperation("mail.unblock", op.Writes, func(m mailbox, req UnblockRequest) (Peer, error) {
	if req.Allowance < 0 {
		return Peer{}, op.Invalidf("the allowance must be above zero")
	}
	return m.decideAbout(req.Peer, letter.Letter{Type: letter.Unblock, Allowance: req.Allowance})
}).
	Command("unblock PEER", "Accept a peer's letters again, and give the peer a new allowance of bytes", "builder --allowance 1GiB")

func (m mailbox) decideAbout(name string, note letter.Letter) (Peer, error) {
	p, err := m.peerNamed(name)
	if err != nil {
		return Peer{}, err
	} else if m.fellow(p.Key) != nil {
		return Peer{}, op.Invalidf("%s is a member of this swarm, not a peer; an admin can remove it with awp member remove",
			m.label(p.Key))
	}
	note.ID, note.To, note.Keys = letterID(m.tx.Job, ""), m.box.Agent, []journal.Key{p.Key}
	if err := m.record(toSend(note)); err != nil {
		return Peer{}, err
	}
	m.linkTo(p.Key).refused = false
	all := m.peers()
	return all[slices.IndexFunc(all, func(other Peer) bool { return other.Key == p.Key })], nil
}

func (m mailbox) mustNotBlock(key journal.Key) error {
	if p, _ := m.box.Peer(key); p.Blocked {
		return op.Failf(op.CodeForbidden, "you have blocked %s; run awp unblock to undo that", letter.Inline(m.label(key)))
	}
	return nil
}

// Admit also counts the strangers' letters that are on their way, as those are held in memory.
func (d letterStore) Admit(size int) error {
	_, err := atMailbox(d.job, func(m mailbox) (op.None, error) {
		p, _ := m.box.Peer(d.peer)
		l, cost := m.linkTo(d.peer), int64(size)+letter.Overhead
		room := p.Allowance() - p.Received
		if l.coming = 0; !p.Known {
			room = min(room, letter.StrangersAllowance-m.box.FromStrangers()-m.comingFromStrangers())
		}
		if l.refused = cost > room; p.Blocked {
			return op.None{}, errBlocked
		} else if l.refused {
			return op.None{}, errNoAllowance
		}
		l.coming = cost
		return op.None{}, nil
	})
	return err
}

func (m mailbox) comingFromStrangers() (sum int64) {
	for pair, l := range m.live.links {
		if pair[0] == m.tx.Actor.ID() && l.coming > 0 {
			if p, _ := m.box.Peer(pair[1]); !p.Known {
				sum += l.coming
			}
		}
	}
	return sum
}

// dropIdleLinks frees what visitors have left half sent.
func (m mailbox) dropIdleLinks() {
	maps.DeleteFunc(m.live.links, func(_ [2]journal.Key, l *link) bool {
		heard := l.current().heard
		return !l.isDialling && !heard.IsZero() && time.Since(heard) > time.Minute
	})
}
