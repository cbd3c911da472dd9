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
	KeyErasure  = "e" // redaction → LearnedErasure
)

// Reach says where a text is meant to be erased.
type Reach struct {
	// Agent is whose private parts it covers, and Open says whether it covers the open ones.
	Agent journal.Key
	Open  bool
	// Files, if set, holds the digests of the only paths that it covers.
	Files []Digest
}

// A LearnedErasure is what a replica takes from a redaction just before it masks the text, to know that again in what
// the redaction's author had not seen.
type LearnedErasure struct {
	Text  erased.Set
	Reach Reach
	// Cursor is how far the log has been searched for it.
	Cursor uint64
}

// Confined reports whether it covers only some files.
func (r Reach) Confined() bool { return len(r.Files) > 0 }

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
	learned := LearnedErasure{Text: erased.NewSet(), Reach: Reach{Agent: r.Author.Agent.ID, Open: r.Author.Role == authority.Owner}}
	for _, mark := range r.Marks {
		e, err := s.store.Get(mark.Event)
		if err != nil {
			return err
		}
		part, readable := s.Part(e, mark.Part)
		for _, span := range mark.Ranges {
			if offset := uint64(part.Offset); readable && offset <= span.Start && span.Start < span.End && span.End-offset <= uint64(len(part.Text)) {
				learned.Text.Add(part.Text[span.Start-offset : span.End-offset])
			}
		}
		if r.Confined {
			learned.Reach.Files = append(learned.Reach.Files, DigestOf([]byte(part.Path())))
		}
	}
	if len(learned.Text.Sums) == 0 {
		return nil
	}
	batch := s.store.NewBatch()
	batch.Set(s.erasures, key, codec.Encode(learned))
	return batch.Commit(false) // the masking's fsync covers it
}
