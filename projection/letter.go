package projection

import (
	"encoding/binary"
	"errors"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
)

const threadsFolder = "threads"

// isView reports whether a file only shows letters, so that no save changes it.
func (id FileID) isView() bool { return strings.HasPrefix(id.Path, threadsFolder+"/") }

// A Letter is a [Change] that is sealed to other agents besides its author's. Each of them that is local has it
// in a file of its own under threads/, which no other change can name. Its Target is not used.
type Letter interface {
	Change
	// Readers returns the agents whose letter it is.
	Readers(author journal.Key) []journal.Key
	// NameFor returns its file's path below threads/ for one of them, or "" if it is in none.
	NameFor(reader, author journal.Key) string
}

// LetterKind returns the kind whose first part is a letter, and whose other parts are its effects in the open.
func LetterKind[First Letter, Rest Change]() Kind {
	kind := CompoundKind[First, Rest]()
	kind.isLetter = true
	return kind
}

// A Delivery is a letter in the hands of one local agent.
type Delivery struct {
	Letter
	Event          *journal.Event
	Author, Reader journal.Key
}

func (s *State) readLetter(e *journal.Event, kind Kind, member *authority.Member) (Placed, error) {
	if !e.Parts[0].Sealed {
		return Placed{}, errors.New("a letter is sealed")
	}
	body, err := e.Text(0, s.keyring)
	if err != nil {
		return Placed{}, err
	}
	letter, err := kind.decode(0, body)
	if err == nil {
		err = letter.Check()
	}
	return Placed{Change: letter, event: e, member: member}, err
}

// deliver adds a letter to a verdict. An auditor to whom it was disclosed reads it as its author does.
func (s *State) deliver(v *Verdict, letter Letter, p Placed) {
	author := p.member.Agent.ID
	v.Letter = letter
	for _, reader := range letter.Readers(author) {
		if !s.view.isLocal(reader) && (len(s.config.Disclosed) == 0 || reader != author) {
			continue
		}
		v.deliveries = append(v.deliveries, Delivery{letter, p.event, author, reader})
		if name := letter.NameFor(reader, author); name != "" {
			p.File = FileID{reader, threadsFolder + "/" + name}
			v.Changes = append(v.Changes, p)
		}
	}
}

// queuedLetter is one that has been folded and not yet taken, or whose parts have not come.
type queuedLetter struct {
	Index    uint64
	Author   journal.Key
	Complete bool
}

func (p page) queue(e *journal.Event, isWanted bool) {
	key := keyLetter + string(append(binary.BigEndian.AppendUint64(nil, e.Clock), e.Hash[:]...))
	if isWanted {
		p.batch.Set(p.table, key, codec.Encode(queuedLetter{e.Index(), e.Author, e.Complete()}))
	} else {
		p.batch.Delete(p.table, key)
	}
}

// Derived returns a table for what is made of the letters. It is emptied when they are to be taken anew.
func (s *State) Derived() journal.Table { return s.store.Table("derived") }

// TakeLetters hands over, once, each delivery that has been folded, with the batch that records that. An author's
// letters come in their order, so they wait behind one whose parts are missing.
func (s *State) TakeLetters(take func(*journal.Batch, Delivery) error) error {
	waiting := map[journal.Key]bool{}
	return each(s.table, keyLetter, func(key string, queued queuedLetter) error {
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
		batch.Delete(s.table, keyLetter+key)
		return batch.Commit(false)
	})
}
