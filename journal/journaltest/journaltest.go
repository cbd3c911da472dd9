// Package journaltest has what the tests of several packages need to set up journals.
package journaltest

import (
	"crypto/ed25519"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/awp/awp/journal"
)

// Open opens a store, by default on pebble's memory file system, and closes it when the test ends.
func Open(t testing.TB, o journal.Options) *journal.Store {
	t.Helper()
	if o.FS == nil {
		o.FS = vfs.NewMem()
	}
	store, err := journal.Open("journal", o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := store.Close(); err != nil {
			t.Error(err)
		}
	})
	return store
}

// Note returns a draft of a kind that means nothing.
func Note(signer ed25519.PrivateKey, text string) journal.Draft {
	return journal.Draft{Signer: signer, Kind: "test.note", Parts: []journal.Part{{Body: []byte(text)}}}
}

// Append appends one event.
func Append(t testing.TB, store *journal.Store, d journal.Draft) *journal.Event {
	t.Helper()
	events, err := store.Append(d)
	if err != nil {
		t.Fatal(err)
	}
	return events[0]
}

// Encoded returns the log of store.
func Encoded(t testing.TB, store *journal.Store) (events [][]byte) {
	t.Helper()
	for e, err := range store.Scan(0) {
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, e.Bytes())
	}
	return events
}

// Ingest gives events to store, which must reject none.
func Ingest(t testing.TB, store *journal.Store, events ...[]byte) journal.Receipt {
	t.Helper()
	receipt, err := store.Ingest(events...)
	if err != nil || len(receipt.Rejected) > 0 {
		t.Fatalf("ingest: %v %v", err, receipt.Rejected)
	}
	return receipt
}

// Exchange gives every store the events of the others.
func Exchange(t testing.TB, stores ...*journal.Store) {
	t.Helper()
	var all [][]byte
	for _, store := range stores {
		all = append(all, Encoded(t, store)...)
	}
	for _, store := range stores {
		Ingest(t, store, all...)
	}
}
