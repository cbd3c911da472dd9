package journal

import (
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// A Table holds records that belong to this replica alone, such as what was folded from the events.
// It shares the store's log: after a crash it has every batch up to some point, and never a batch
// without the events that were acknowledged before it.
type Table struct {
	engine *engine
	prefix string
}

// Table returns the table with this name.
func (s *Store) Table(name string) Table {
	return Table{s.engine, string(prefixLocal) + name + "\x00"}
}

// Within returns the part of the table whose keys start with a prefix, as a table without that.
func (t Table) Within(prefix string) Table { return Table{t.engine, t.prefix + prefix} }

func (t Table) key(key string) []byte { return []byte(t.prefix + key) }

// Get returns the value at key, or nil.
func (t Table) Get(key string) ([]byte, error) { return t.engine.get(t.key(key)) }

// Scan visits, in order, the keys that start with prefix and are not below from.
// The value is valid only during the call.
func (t Table) Scan(prefix, from string, visit func(key string, value []byte) error) error {
	var visitErr error
	err := t.engine.scan(t.key(max(prefix, from)), prefixEnd(t.key(prefix)), func(key, value []byte) bool {
		visitErr = visit(string(key[len(t.prefix):]), value)
		return visitErr == nil
	})
	return errors.Join(err, visitErr)
}

// HasAny reports whether a key starts with prefix.
func (t Table) HasAny(prefix string) (has bool, err error) {
	err = t.engine.scan(t.key(prefix), prefixEnd(t.key(prefix)), func(_, _ []byte) bool {
		has = true
		return false
	})
	return has, err
}

// A Batch is a set of changes to tables that happen together or not at all.
type Batch struct {
	engine *engine
	batch  *pebble.Batch
}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{s.engine, s.engine.db.NewBatch()} }

// These three fail only for an indexed batch.

// Set stores value at key.
func (b *Batch) Set(t Table, key string, value []byte) { _ = b.batch.Set(t.key(key), value, nil) }

// Delete removes key.
func (b *Batch) Delete(t Table, key string) { _ = b.batch.Delete(t.key(key), nil) }

// Clear removes every key of t.
func (b *Batch) Clear(t Table) { _ = b.batch.DeleteRange(t.key(""), prefixEnd(t.key("")), nil) }

// Size returns how many bytes the batch holds.
func (b *Batch) Size() int { return b.batch.Len() }

// Commit applies the changes and empties the batch. If durable is set, it waits for their fsync.
func (b *Batch) Commit(durable bool) error {
	if b.batch.Empty() {
		return nil
	}
	batch := b.batch
	b.batch = b.engine.db.NewBatch()
	if err := b.engine.checkRoom(2*batch.Len() + localReserve); err != nil {
		return err
	}
	return b.engine.guard(func() error { return errors.Join(b.engine.commit(batch, durable), batch.Close()) })
}
