package projection

import "github.com/awp/awp/journal"

// AsOf returns the state that only some of the store's events give, which must include their own ancestors.
// It is for a store that is thrown away, and each such state needs a name of its own.
func (s *State) AsOf(name string, includes func(*journal.Event) bool) (*State, error) {
	past := &State{
		store: s.store, table: s.store.Table("state " + name), staleTable: s.store.Table("stale " + name), erasures: s.erasures,
		config: s.config, texts: s.texts, stale: map[string]bool{}, includes: includes,
	}
	past.keyring.Store(s.Keyring())
	return past, past.Advance()
}

func (s *State) excludes(e *journal.Event) bool { return s.includes != nil && !s.includes(e) }

// Keyring returns what opens the sealed parts that this state reads.
func (s *State) Keyring() *journal.Keyring { return s.keyring.Load() }
