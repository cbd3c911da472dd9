package letter

import (
	"cmp"

	"github.com/awp/awp/internal/codec"
)

// Whatever a peer sends stays on every member's disk, so it has an allowance. An address's holder can make
// any number of keys, so the strangers, to whom the agent has never written, also have one together.
const (
	DefaultAllowance   = 256 << 20
	StrangersAllowance = 512 << 20
	// Overhead stands for what a letter costs besides its own bytes: its event, its indexes and its answer.
	Overhead = 4 << 10
)

// An Account is what a peer has sent, and may.
type Account struct {
	// Received counts bytes since it was last unblocked, which gave it Granted.
	Received int64 `cbor:"1,keyasint,omitempty"`
	Granted  int64 `cbor:"2,keyasint,omitempty"`
	Blocked  bool  `cbor:"3,keyasint,omitempty"`
	// Known is set once the agent has dialled it, written to it, or decided about it.
	Known bool `cbor:"4,keyasint,omitempty"`
}

// Allowance returns how large Received may grow.
func (a Account) Allowance() int64 { return cmp.Or(a.Granted, DefaultAllowance) }

// FromStrangers returns how many bytes they have sent together.
func (b *Box) FromStrangers() int64 {
	sum, _ := get[int64](b, keyStrangers)
	return sum
}

// charge keeps a peer's account for the letter.
func (f filing) charge(p *Peer) {
	r, l := f.r, f.r.Letter
	switch {
	case r.IsRelayed() && l.Type != Ack:
		size := int64(len(codec.Encode(l)) + Overhead)
		for _, blob := range l.Blobs() {
			size += int64(blob.Size)
		}
		if p.Received += size; !p.Known {
			set(f, keyStrangers, f.FromStrangers()+size)
		}
	case !r.In && (r.Dial != "" || l.Type == Message || l.Type == State || l.Type == Granting):
		f.know(p)
	}
}

func (f filing) know(p *Peer) {
	if !p.Known && p.Received > 0 {
		set(f, keyStrangers, f.FromStrangers()-p.Received)
	}
	p.Known = true
}

// noteBlock heeds only the agent's own word.
func (f filing) noteBlock() {
	l := f.r.Letter
	if f.r.In || len(l.Keys) != 1 || !f.prevails("block"+raw(l.Keys[0])) {
		return
	}
	p, _ := f.Peer(l.Keys[0])
	f.know(&p)
	if p.Blocked = l.Type == Block; !p.Blocked {
		p.Received, p.Granted = 0, l.Allowance
	}
	set(f, keyPeer+raw(p.Key), p)
}
