package projection

import (
	"errors"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/internal/stored"
)

// IsView reports whether a file only shows addressed changes, so that no save changes it.
func (id FileID) IsView() bool { return strings.HasPrefix(id.Path, filing.ViewsFolder+"/") }

// Addressed is a [Change] that is sealed to other agents besides its author's. Each of them that is local has it
// in a file of its own under threads/, which no other change can name. Its Target is not used.
type Addressed interface {
	Change
	// Readers returns the agents that it is for.
	Readers(author journal.Key) []journal.Key
	// NameFor returns its file's path below threads/ for one of them, or "" if it is in none.
	NameFor(reader, author journal.Key) string
}

// AddressedKind returns the kind whose first part is addressed, and whose other parts are its effects in the open.
func AddressedKind[First Addressed, Rest Change]() Kind {
	kind := CompoundKind[First, Rest]()
	kind.isAddressed = true
	return kind
}

// A Delivery is an addressed change in the hands of one local agent.
type Delivery struct {
	Addressed
	Event          *journal.Event
	Author, Reader journal.Key
}

func (s *State) readAddressed(e *journal.Event, kind Kind, member *authority.Member) (Placed, error) {
	if !e.Parts[0].Sealed {
		return Placed{}, errors.New("a letter is sealed")
	}
	body, err := e.Text(0, s.Keyring())
	if err != nil {
		return Placed{}, err
	}
	addressed, err := kind.decode(0, body)
	if err == nil {
		err = addressed.Check()
	}
	return Placed{Change: addressed, event: e, member: member}, err
}

// deliver adds a change to a verdict. An auditor to whom it was disclosed reads it as its author does.
func (s *State) deliver(v *Verdict, addressed Addressed, p Placed) {
	author := p.member.Agent.ID
	v.Addressed = addressed
	for _, reader := range addressed.Readers(author) {
		if !s.view.isLocal(reader) && (len(s.config.Disclosed) == 0 || reader != author) {
			continue
		}
		v.deliveries = append(v.deliveries, Delivery{addressed, p.event, author, reader})
		if name := addressed.NameFor(reader, author); name != "" {
			p.File = FileID{reader, filing.ViewsFolder + "/" + name}
			v.Changes = append(v.Changes, p)
		}
	}
}

// queuedDelivery is one that has been folded and not yet taken, or whose parts have not come.
type queuedDelivery struct {
	Index    uint64
	Author   journal.Key
	Complete bool
}

func (p page) queue(e *journal.Event, isWanted bool) {
	order := orderBefore(e)
	for _, key := range []string{keyDelivery + order, keyLetter + order} {
		if isWanted {
			p.batch.Set(p.table, key, codec.Encode(queuedDelivery{e.Index(), e.Author, e.Complete()}))
		} else {
			p.batch.Delete(p.table, key)
		}
	}
}

// Delivered returns a table for what is made of the deliveries. When one that has been taken changes, the table is
// emptied, and they are all handed over again.
func Delivered(store *journal.Store) journal.Table { return store.Table("derived") }

func (p page) deliverAgain() error {
	p.batch.Clear(Delivered(p.store))
	return p.table.Scan(keyLetter, "", func(key string, queued []byte) error {
		p.batch.Set(p.table, keyDelivery+key[len(keyLetter):], queued)
		return nil
	})
}

// TakeDeliveries hands over, once, each delivery that has been folded, with the batch that records that. An author's
// changes come in their order, so they wait behind one whose parts are missing.
func (s *State) TakeDeliveries(take func(*journal.Batch, Delivery) error) error {
	waiting := map[journal.Key]bool{}
	return stored.Each(s.table, keyDelivery, func(key string, queued queuedDelivery) error {
		if waiting[queued.Author] = waiting[queued.Author] || !queued.Complete; waiting[queued.Author] {
			return nil
		}
		e, err := s.store.At(queued.Index)
		if err != nil {
			return err
		}
		batch := s.store.NewBatch()
		for _, delivery := range s.read(e).deliveries {
			if err := take(batch, delivery); err != nil {
				return err
			}
		}
		batch.Delete(s.table, keyDelivery+key)
		return batch.Commit(false)
	})
}
