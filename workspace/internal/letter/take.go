package letter

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// filing is one letter on its way into a box.
type filing struct {
	*Box
	batch *journal.Batch
	r     Record
	// rank is its event's place in the fold's order.
	rank string
}

func set[T any](f filing, key string, value T) {
	f.batch.Set(f.Index, raw(f.Agent)+key, codec.Encode(value))
}

// Take adds a letter to the box, unless that has it. The batch must be committed before the next call.
func (b *Box) Take(batch *journal.Batch, d projection.Delivery) error {
	entry, _ := d.Addressed.(Entry)
	f := filing{
		b, batch, Record{
			Entry: entry, Seq: b.Count() + 1, At: int64(d.Event.Time), Member: d.Event.Author, Feed: d.Event.Feed,
		},
		ordinal(d.Event.Clock) + string(d.Event.Hash[:]),
	}
	f.r.Peer, f.r.In = entry.sides(d.Reader, d.Author)
	r, l := f.r, entry.Letter
	if _, isRepeat := get[uint64](b, idKey(r.In, r.Peer, l.ID)); isRepeat {
		return b.err
	}
	set(f, keyCount, r.Seq)
	set(f, keyRecord+ordinal(r.Seq), r)
	set(f, idKey(r.In, r.Peer, l.ID), r.Seq)
	if !r.In || r.IsRelayed() {
		set(f, keyFeed+string(r.Feed[:]), r.Member)
	}
	if l.Type.isBlocking() {
		f.noteBlock()
		return b.err
	}
	if r.In {
		f.received()
	} else {
		f.sent()
	}
	if l.Type.IsShown() {
		f.show()
	}
	if l.Type != Hosts {
		f.notePeer()
	}
	f.noteGrants()
	return b.err
}

// prevails reports whether the letter is the latest to have set something. Letters of several machines come in any
// order, and each of the agent's replicas must end with the same.
func (f filing) prevails(what string) bool {
	if latest, _ := get[[]byte](f.Box, keyRank+what); string(latest) > f.rank {
		return false
	}
	set(f, keyRank+what, []byte(f.rank))
	return true
}

// owe notes a duty, unless another of the agent's machines has done it.
func (f filing) owe(t Type, to journal.Key, request int, about ...string) {
	d := Duty{IDFor(t, about...), t, to, f.r.Seq, request}
	if _, isDone := get[uint64](f.Box, idKey(false, to, d.ID)); !isDone {
		set(f, keyDuty+raw(to)+d.ID, d)
	}
}

func (f filing) received() {
	r, l := f.r, f.r.Letter
	if !r.IsRelayed() && l.Type != Ack { // a peer's link acknowledges its own
		f.owe(Ack, r.Peer, 0, l.ID)
	}
	switch l.Type {
	case Ack:
		if seq, found := get[uint64](f.Box, idKey(false, r.Peer, l.Re)); found {
			f.batch.Delete(f.Index, raw(f.Agent)+keyOutbox+raw(r.Peer)+ordinal(seq))
		}
	case Hello:
		if l.Re == "" {
			f.owe(Hello, r.Peer, 0, l.ID)
		}
	case Message:
		if len(l.Requests()) > 0 {
			f.owe(Verdict, r.Peer, 0, l.ID)
		}
	case Copy, Forget:
		f.noteCopy()
	}
}

func (f filing) sent() {
	r, l := f.r, f.r.Letter
	f.Waive(f.batch, Duty{ID: l.ID, To: r.Peer})
	if !l.Type.isNote() && l.Type != Ack && !f.IsAcked(r.Peer, l.ID) {
		set(f, keyOutbox+raw(r.Peer)+ordinal(r.Seq), r.Seq)
	}
	if l.Type == Hosts && f.prevails("hosts") {
		set(f, keyHosts, l.Keys)
		for _, t := range f.Threads() {
			if t.IsOpen() {
				f.announce(t.Peer, l.Keys)
			}
		}
	}
	for i, ruling := range l.Rulings {
		if ruling == Served {
			f.owe(Message, r.Peer, i, l.Re, fmt.Sprint(i))
		}
	}
}

// announce tells a peer, once, of each set of hosts.
func (f filing) announce(peer journal.Key, hosts []journal.Key) {
	if len(hosts) > 0 && !slices.Contains(hosts, peer) {
		f.owe(Sharing, peer, 0, fmt.Sprint(hosts))
	}
}

func (f filing) show() {
	r, l := f.r, f.r.Letter
	mention := Mention{r.Seq, r.Peer, l.Thread, l.Type.IsNotice()}
	set(f, keyHistory+raw(r.Peer)+l.Thread+ordinal(r.Seq), mention)
	mark, err := f.Marks.Get(raw(f.Agent) + raw(r.Peer) + l.ID)
	if f.err = cmp.Or(f.err, err); r.In && mark == nil {
		set(f, keyUnread+ordinal(r.Seq), mention)
	}
	if l.Thread == "" {
		return
	}
	t, _ := f.Thread(r.Peer, l.Thread)
	key := keyThread + raw(r.Peer) + l.Thread
	f.follow(&t, key, l, r.In)
	if !r.IsRelayed() { // a stranger does not get to choose which of our contracts is completed
		if l.Task != "" && f.prevails("task"+key) {
			t.Task = l.Task
		}
		if l.Contract != "" && f.prevails("contract"+key) {
			t.Contract = l.Contract
		}
	}
	if hosts := f.Hosts(); l.Type == Private {
		t.Private = true
		for _, host := range t.Hosts {
			f.owe(Forget, host, 0, raw(r.Peer), l.Thread)
		}
	} else if l.Type.isTalk() && !t.Private && !slices.Contains(hosts, r.Peer) {
		f.announce(r.Peer, hosts)
		for _, host := range hosts {
			if f.owe(Copy, host, 0, idKey(r.In, r.Peer, l.ID)); !slices.Contains(t.Hosts, host) {
				t.Hosts = append(t.Hosts, host)
			}
		}
	}
	set(f, key, t)
}

func (f filing) follow(t *Thread, key string, l Letter, isTheirs bool) {
	r := f.r
	if t.ID == "" {
		opened := Side{State: "open", Since: r.At}
		t.Peer, t.ID, t.OpenedByThem, t.Created, t.Mine, t.Theirs = r.Peer, l.Thread, isTheirs, r.At, opened, opened
	}
	t.Subject, t.Updated = cmp.Or(t.Subject, l.Subject), max(t.Updated, r.At)
	if l.Type != State || !f.prevails(fmt.Sprint("state", isTheirs, key)) {
		return
	} else if side := (Side{l.State, l.Note, r.At}); isTheirs {
		t.Theirs = side
	} else {
		t.Mine = side
	}
}

func (f filing) noteCopy() {
	l, other := *cmp.Or(f.r.Letter.Original, &f.r.Letter), f.r.Letter.Keys[0]
	key := keyShared + raw(f.r.Peer) + l.Thread + raw(other)
	t, _ := get[Thread](f.Box, key)
	if f.follow(&t, key, l, l.To != other); l.Type == Forget || t.Private {
		t = Thread{Private: true}
		set(f, keyRecord+ordinal(f.r.Seq), Record{Seq: f.r.Seq, Entry: Entry{Letter: Letter{ID: f.r.Letter.ID}}})
	}
	t.Other = other
	set(f, key, t)
}

func (f filing) notePeer() {
	r, l := f.r, f.r.Letter
	p, _ := f.Peer(r.Peer)
	isWord := l.Type.IsShown() && l.Type != Sharing || l.Type == Hello || l.Type == Copy || l.Type == Forget
	if isWord && f.prevails("parked"+raw(p.Key)) {
		p.Parked = l.Type == Bye
	}
	if r.In {
		p.Heard = max(p.Heard, r.At)
	}
	if r.In && !r.IsRelayed() && (l.Serves || !p.Serves || r.Member == p.Machine) {
		p.Feed, p.Machine, p.Serves = r.Feed, r.Member, l.Serves
	}
	if l.Type == Hello {
		f.noteHello(&p)
	}
	f.charge(&p)
	switch {
	case l.Type == Alias && f.prevails("alias"+raw(p.Key)):
		p.Alias = l.Note
	case l.Type == Introduction && r.In && l.Card.Key != f.Agent && l.Card.Key != r.Peer:
		if third, _ := f.Peer(l.Card.Key); third.Heard == 0 { // an introducer cannot rename or redirect someone we know
			third.Card = *l.Card
			set(f, keyPeer+raw(third.Key), third)
		}
	}
	set(f, keyPeer+raw(r.Peer), p)
}

func (f filing) noteHello(p *Peer) {
	r, card := f.r, f.r.Letter.Card
	if r.In && f.prevails("card"+raw(p.Key)) {
		p.Name, p.About = card.Name, card.About
	}
	if r.In && card.Address != "" && f.prevails("address"+raw(p.Key)) {
		p.Address = card.Address
	}
	if r.Dial != "" && f.prevails("dial"+raw(p.Key)) {
		p.Dial = r.Dial
	}
	if (r.IsRelayed() || r.Dial != "") && f.prevails("carrier"+raw(p.Key)) {
		p.Carrier = cmp.Or(r.Carrier, r.Member)
	}
}

func (f filing) noteGrants() {
	r, l := f.r, f.r.Letter
	role, by := Issued, f.Agent
	if r.In {
		role, by = Held, r.Peer
	}
	switch l.Type {
	case Revocation:
		set(f, keyRevoked+l.Re+raw(by), true)
	case Message:
		role = Presented
	}
	for _, g := range l.Grants {
		if _, isKnown := get[Known](f.Box, keyGrant+g.Hash()); !isKnown && len(g.Caps) > 0 &&
			g.Issuer.Verify(g.signedBytes(), g.Signature) {
			set(f, keyGrant+g.Hash(), Known{Grant: g, Role: role})
		}
	}
}
