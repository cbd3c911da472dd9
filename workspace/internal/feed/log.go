package feed

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// The kinds of announcement.
const (
	kindVoid     = "event.void"
	kindValid    = "event.valid"
	kindRedacted = "event.redacted"
)

const (
	keyCount        = "!" // how many announcements there are
	keyAnnouncement = "n" // number → announcement
	keyRedaction    = "r" // event → nothing, once it is announced
	keyVoid         = "v" // event → nothing, while it stands announced as void
)

// A log is the store's events in the order of their arrival, with announcements among them. Those are durable before
// anyone reads them, and only ever come at the end, so every reader gets the same list.
type log struct {
	tx    *replica.Txn
	table journal.Table
	// events counts those that are folded, and announcements all that there are.
	events, announcements uint64
}

// An announcement comes after the first Events events.
type announcement struct {
	Events uint64
	Kind   string
	Event  journal.Hash
}

// openLog first announces what has become of earlier events.
func openLog(tx *replica.Txn) (l log, err error) {
	l = log{tx: tx, table: tx.Store.Table("feed"), events: tx.Store.End()}
	if err := tx.State.Advance(); err != nil {
		return l, err
	}
	if count, err := l.table.Get(keyCount); err != nil {
		return l, err
	} else if count != nil {
		if l.announcements, err = codec.Decode[uint64](count); err != nil {
			return l, err
		}
	}
	batch, before := tx.Store.NewBatch(), l.announcements
	if err := l.announceVoids(batch); err != nil {
		return l, err
	} else if err := l.announceRedactions(batch); err != nil || l.announcements == before {
		return l, err
	}
	batch.Set(l.table, keyCount, codec.Encode(l.announcements))
	return l, batch.Commit(true)
}

func announcementKey(number uint64) string { return fmt.Sprintf("%s%016x", keyAnnouncement, number) }

func (l *log) announce(batch *journal.Batch, kind string, event journal.Hash) {
	batch.Set(l.table, announcementKey(l.announcements), codec.Encode(announcement{l.tx.Store.End(), kind, event}))
	l.announcements++
}

func (l *log) announceVoids(batch *journal.Batch) error {
	voids, err := l.tx.State.Voids()
	if err != nil {
		return err
	}
	fresh := map[journal.Hash]bool{}
	for _, void := range voids {
		fresh[void.Event] = true
	}
	err = l.table.Scan(keyVoid, "", func(key string, _ []byte) error {
		event := journal.Hash([]byte(key[len(keyVoid):]))
		if !fresh[event] {
			batch.Delete(l.table, key)
			l.announce(batch, kindValid, event)
		}
		delete(fresh, event)
		return nil
	})
	for _, event := range slices.SortedFunc(maps.Keys(fresh), journal.CompareHashes) {
		batch.Set(l.table, keyVoid+string(event[:]), []byte{1})
		l.announce(batch, kindVoid, event)
	}
	return err
}

func (l *log) announceRedactions(batch *journal.Batch) error {
	redactions, err := authority.Redactions(l.tx.Store, func(event journal.Hash) bool {
		known, _ := l.table.Get(keyRedaction + string(event[:])) // or else it is announced again
		return known != nil
	})
	for _, r := range redactions {
		if r.Void != nil || r.Event.Index() >= l.events { // a later one has not been applied yet
			continue
		}
		batch.Set(l.table, keyRedaction+string(r.Event.Hash[:]), []byte{1})
		for _, mark := range slices.CompactFunc(slices.Clone(r.Marks), func(a, b journal.Mark) bool { return a.Event == b.Event }) {
			l.announce(batch, kindRedacted, mark.Event)
		}
	}
	return err
}

// A place is after so many events and announcements, and has the last of each.
type place struct {
	events, announcements uint64
	event                 journal.Hash
	announcement          announcement
}

func (l log) announcement(number uint64) (announcement, error) {
	data, err := l.table.Get(announcementKey(number))
	if err != nil {
		return announcement{}, err
	}
	return codec.Decode[announcement](data)
}

// next moves past an event, or an announcement of some kind about one. At the end it returns nil.
func (l log) next(p *place) (e *journal.Event, announced string, err error) {
	if p.announcements < l.announcements {
		a, err := l.announcement(p.announcements)
		if err != nil {
			return nil, "", err
		} else if a.Events <= p.events {
			p.announcements, p.announcement = p.announcements+1, a
			e, err = l.tx.Store.Get(a.Event)
			return e, a.Kind, err
		}
	}
	if p.events >= l.events {
		return nil, "", nil
	} else if e, err = l.tx.Store.At(p.events); err == nil {
		p.events, p.event = p.events+1, e.Hash
	}
	return e, "", err
}

// cursorOf starts with a place's number, so that cursors sort. Its end tells this log from any other.
func (l log) cursorOf(p place) string {
	member := l.tx.Replica.First.ID()
	sum := projection.DigestOf(slices.Concat(member[:], p.event[:], p.announcement.Event[:]))
	return fmt.Sprintf("%010x-%x-%x", p.events+p.announcements, p.announcements, sum[:6])
}

var errStaleCursor = op.Failf(op.CodeStaleCursor,
	"that cursor is from another replica, or from before this replica was repaired; start again without a cursor")

func (l log) placeOf(cursor string) (p place, err error) {
	switch cursor = strings.ToLower(strings.TrimSpace(cursor)); cursor {
	case "":
		return p, nil
	case "now":
		return l.placeAfter(l.tx.Store.End(), l.announcements)
	}
	var number, announcements uint64
	var sum []byte
	if _, err := fmt.Sscanf(cursor, "%x-%x-%x", &number, &announcements, &sum); err != nil || announcements > number {
		return p, op.Invalidf("%.60q is not a cursor; give a cursor from an earlier change, or the word now", cursor)
	} else if number-announcements > l.tx.Store.End() || announcements > l.announcements {
		return p, errStaleCursor
	}
	if p, err = l.placeAfter(number-announcements, announcements); err == nil && l.cursorOf(p) != cursor {
		err = errStaleCursor
	}
	return p, err
}

func (l log) placeAfter(events, announcements uint64) (p place, err error) {
	p = place{events: events, announcements: announcements}
	if events > 0 {
		e, err := l.tx.Store.At(events - 1)
		if err != nil {
			return p, err
		}
		p.event = e.Hash
	}
	if announcements > 0 {
		p.announcement, err = l.announcement(announcements - 1)
	}
	return p, err
}
