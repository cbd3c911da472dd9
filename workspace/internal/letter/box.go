package letter

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
)

// The keys of a box, each after its agent's.
const (
	keyCount     = "!" // how many records there are
	keyStrangers = "$" // → how many bytes they have sent together
	keyShared    = "c" // sharer, thread, other party → Thread
	keyDuty      = "d" // peer, the id that does it → Duty
	keyFeed      = "f" // one of the agent's feeds → its machine
	keyGrant     = "g" // hash → Known
	keyHistory   = "h" // peer, thread, seq → Mention
	keyID        = "i" // direction, peer, id → seq
	keyRank      = "l" // what a letter can set → the rank of the latest that has
	keyOutbox    = "o" // peer, seq → seq
	keyPeer      = "p" // key → Peer
	keyRecord    = "r" // seq → Record
	keyHosts     = "s" // → keys
	keyThread    = "t" // peer, thread → Thread
	keyUnread    = "u" // seq → Mention
	keyRevoked   = "x" // hash, by whom → nothing
)

// A Box is what one agent's letters add up to. It is not safe for concurrent use.
type Box struct {
	Agent journal.Key
	// Index can be made anew from the journal. Marks, which say what has been read on this replica, cannot.
	Index, Marks journal.Table
	// err is the first failure. What is read after it is zero.
	err error
}

// Err returns the first failure of any call.
func (b *Box) Err() error { return b.err }

// Record is a letter in a box.
type Record struct {
	Entry
	// Seq counts from 1, in the order of delivery.
	Seq  uint64      `cbor:"10,keyasint"`
	Peer journal.Key `cbor:"11,keyasint"`
	In   bool        `cbor:"12,keyasint"`
	// At, in Unix ms, Member and Feed are its event's.
	At     int64          `cbor:"13,keyasint"`
	Member journal.Key    `cbor:"14,keyasint"`
	Feed   journal.FeedID `cbor:"15,keyasint"`
}

// Mention is enough of a record to choose it by.
type Mention struct {
	Seq    uint64
	Peer   journal.Key
	Thread string
	Notice bool
}

// Side is one party's state in a thread.
type Side struct {
	State, Note string
	Since       int64
}

// Thread is a conversation with one peer.
type Thread struct {
	Peer             journal.Key
	ID, Subject      string
	Task, Contract   string
	OpenedByThem     bool
	Created, Updated int64
	Mine, Theirs     Side
	Private          bool
	// Hosts have been sent copies.
	Hosts []journal.Key
	// In a host's copy, Other is the sharer's peer, and Mine the sharer's side.
	Other journal.Key
}

// IsOpen reports whether neither side has ended it.
func (t Thread) IsOpen() bool {
	return !slices.ContainsFunc([]string{"done", "failed", "closed"}, func(end string) bool {
		return t.Mine.State == end || t.Theirs.State == end
	})
}

// File returns the name of its file.
func (t Thread) File() string {
	if t.Other != (journal.Key{}) {
		return sharedFileOf(t.ID, t.Peer, t.Other)
	}
	return FileOf(t.ID, t.Peer)
}

// Peer is anyone that the agent has had to do with.
type Peer struct {
	Card
	Alias string `cbor:"10,keyasint"`
	// Carrier is the agent's machine that exchanges letters with it, if it has met one. Dial is set if that connects.
	Carrier journal.Key `cbor:"11,keyasint"`
	Dial    string      `cbor:"12,keyasint"`
	// Parked is set while the last word was bye, and Serves once Feed is one that has said so.
	Parked bool  `cbor:"13,keyasint"`
	Serves bool  `cbor:"14,keyasint"`
	Heard  int64 `cbor:"15,keyasint"`
	// Machine is the member that writes Feed.
	Machine journal.Key `cbor:"16,keyasint"`
	Account `cbor:"17,keyasint"`
}

func raw(key journal.Key) string { return string(key[:]) }

func ordinal(seq uint64) string { return string(binary.BigEndian.AppendUint64(nil, seq)) }

func idKey(in bool, peer journal.Key, id string) string {
	if in {
		return keyID + "<" + raw(peer) + id
	}
	return keyID + ">" + raw(peer) + id
}

func get[T any](b *Box, key string) (value T, found bool) {
	data, err := b.Index.Get(raw(b.Agent) + key)
	if found = data != nil; found {
		value, err = codec.Decode[T](data)
	}
	b.err = cmp.Or(b.err, err)
	return value, found
}

func all[T any](b *Box, prefix string) (values []T) {
	b.err = cmp.Or(b.err, b.Index.Scan(raw(b.Agent)+prefix, "", func(_ string, data []byte) error {
		value, err := codec.Decode[T](data)
		values = append(values, value)
		return err
	}))
	return values
}

// Count returns the Seq of the last record.
func (b *Box) Count() uint64 {
	count, _ := get[uint64](b, keyCount)
	return count
}

// Record returns one by its Seq.
func (b *Box) Record(seq uint64) Record {
	r, _ := get[Record](b, keyRecord+ordinal(seq))
	return r
}

// Find returns the letter with an id that came from a peer, or went to it.
func (b *Box) Find(in bool, peer journal.Key, id string) (Record, bool) {
	seq, found := get[uint64](b, idKey(in, peer, id))
	return b.Record(seq), found
}

// IsAcked reports whether a peer has stored a letter.
func (b *Box) IsAcked(peer journal.Key, id string) bool {
	_, found := get[uint64](b, idKey(true, peer, IDFor(Ack, id)))
	return found
}

// Unread returns the letters that have come and not been marked, oldest first.
func (b *Box) Unread() []Mention { return all[Mention](b, keyUnread) }

// MarkRead marks a peer's letter.
func (b *Box) MarkRead(batch *journal.Batch, peer journal.Key, id string) {
	if seq, found := get[uint64](b, idKey(true, peer, id)); found {
		batch.Set(b.Marks, raw(b.Agent)+raw(peer)+id, []byte{1})
		batch.Delete(b.Index, raw(b.Agent)+keyUnread+ordinal(seq))
	}
}

// History returns the letters that are shown, oldest first: all, a peer's, or those of one of its threads.
func (b *Box) History(peer journal.Key, thread string) []Mention {
	prefix := keyHistory
	if peer != (journal.Key{}) {
		prefix += raw(peer) + thread
	}
	return slices.SortedFunc(slices.Values(all[Mention](b, prefix)), func(a, b Mention) int {
		return cmp.Compare(a.Seq, b.Seq)
	})
}

// Outbox returns the Seq of each letter that a peer has not acknowledged, oldest first.
func (b *Box) Outbox(peer journal.Key) []uint64 { return all[uint64](b, keyOutbox+raw(peer)) }

// Peer returns what is known of a key.
func (b *Box) Peer(key journal.Key) (Peer, bool) {
	p, found := get[Peer](b, keyPeer+raw(key))
	p.Key = key
	return p, found
}

// Peers returns all of them.
func (b *Box) Peers() []Peer { return all[Peer](b, keyPeer) }

// Thread returns one of a peer's.
func (b *Box) Thread(peer journal.Key, id string) (Thread, bool) {
	return get[Thread](b, keyThread+raw(peer)+id)
}

// Threads returns the agent's own.
func (b *Box) Threads() []Thread { return all[Thread](b, keyThread) }

// Shared returns the threads that the agent is a host of.
func (b *Box) Shared() []Thread {
	return slices.DeleteFunc(all[Thread](b, keyShared), func(t Thread) bool { return t.Private })
}

// MachineOf returns the member that has written one of the agent's own feeds.
func (b *Box) MachineOf(feed journal.FeedID) journal.Key {
	machine, _ := get[journal.Key](b, keyFeed+string(feed[:]))
	return machine
}

// Hosts returns whom the agent shares its threads with.
func (b *Box) Hosts() []journal.Key {
	hosts, _ := get[[]journal.Key](b, keyHosts)
	return hosts
}

// Grants returns all that the agent has seen. One is revoked once the agent itself, or its issuer, has said so.
func (b *Box) Grants(agentOf func(journal.Key) journal.Key) []Known {
	grants := all[Known](b, keyGrant)
	for i, k := range grants {
		grants[i].Revoked = slices.ContainsFunc([]journal.Key{b.Agent, agentOf(k.Grant.Issuer)}, func(by journal.Key) bool {
			_, has := get[bool](b, keyRevoked+k.Grant.Hash()+raw(by))
			return has
		})
	}
	return grants
}

// A Duty is a letter that the agent has yet to write, because of another.
type Duty struct {
	ID   string
	Type Type
	To   journal.Key
	// Cause is that other's Seq, and Request which of its requests a result is for.
	Cause   uint64
	Request int
}

// Duties returns them, oldest first.
func (b *Box) Duties() []Duty {
	return slices.SortedFunc(slices.Values(all[Duty](b, keyDuty)), func(a, b Duty) int {
		return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Request, b.Request))
	})
}

// Waive drops a duty that no longer applies.
func (b *Box) Waive(batch *journal.Batch, d Duty) {
	batch.Delete(b.Index, raw(b.Agent)+keyDuty+raw(d.To)+d.ID)
}
