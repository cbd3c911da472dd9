package projection

import (
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/internal/erased"
	"github.com/awp/awp/projection/internal/stored"
)

// ErasuresTable has what a replica has learned from redactions. It cannot be rebuilt, as the text is gone.
const ErasuresTable = "erasures"

// Its keys.
const (
	keyEnforced = "!" // how many critical events there were when all the redactions among them had been applied
	keyApplied  = "a" // redaction → nothing
	KeyErasure  = "e" // redaction → erased.Learned
)

// Enforce applies the valid redactions that have arrived. [State.Advance] does so too.
func (s *State) Enforce() error {
	count := s.store.CriticalCount()
	if s.enforced == count {
		return nil
	}
	if done, _, err := stored.Get[uint64](s.erasures, keyEnforced); err != nil || done == count {
		s.enforced = done
		return err
	}
	redactions, err := authority.Redactions(s.store, s.isApplied)
	batch := s.store.NewBatch()
	for _, r := range redactions {
		if err == nil && r.Void == nil {
			if err = s.learn(r); err == nil {
				err = s.store.Redact(r.Marks)
			}
			batch.Set(s.erasures, keyApplied+string(r.Event.Hash[:]), nil)
		}
	}
	if err != nil {
		return err
	}
	s.enforced = count
	batch.Set(s.erasures, keyEnforced, codec.Encode(count))
	return batch.Commit(false)
}

func (s *State) isApplied(redaction journal.Hash) bool {
	applied, _ := s.erasures.Get(keyApplied + string(redaction[:]))
	return applied != nil
}

func (s *State) learn(r authority.Ruled) error {
	key := KeyErasure + string(r.Event.Hash[:])
	if known, err := s.erasures.Get(key); known != nil || err != nil { // from before a crash, and so from all of the text
		return err
	}
	texts := erased.NewLesson(r.Cuts)
	learned := erased.Learned{Reach: erased.Reach{Agent: r.Author.Agent.ID, Open: r.Author.Role == authority.Owner}}
	for _, mark := range r.Marks {
		e, err := s.store.Get(mark.Event)
		if err != nil {
			return err
		}
		part, readable := s.Part(e, mark.Part)
		if readable {
			texts.Read(mark, part.Text, uint64(part.Offset))
		}
		if r.Confined {
			learned.Reach.Confine(part.Path())
		}
	}
	if learned.Text = texts.Set(); learned.Text.Longest() == 0 {
		return nil
	}
	batch := s.store.NewBatch()
	batch.Set(s.erasures, key, codec.Encode(learned))
	return batch.Commit(false) // the masking's fsync covers it
}
