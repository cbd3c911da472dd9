package e2e

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/fxamacker/cbor/v2"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace"
	"github.com/awp/awp/workspace/audit"
)

// storedEvent is an event as docs/journal.md describes it.
type storedEvent struct {
	_         struct{} `cbor:",toarray"`
	Header    []byte
	Signature []byte
	Parts     [][]byte
}

type storedEntry struct {
	_      struct{} `cbor:",toarray"`
	Place  cbor.RawMessage
	Chunks int
	Event  []byte
}

// tamper rewrites one event behind the store's back, or deletes it if alter is nil.
func tamper(m *machine, index uint64, alter func(*storedEvent)) {
	key := append([]byte("e\x00\x00\x00\x00\x00\x00\x00"), byte(index))
	withStore(m, func(db *pebble.DB) {
		value, closer, err := db.Get(key)
		check(err)
		var entry storedEntry
		var event storedEvent
		check(cbor.Unmarshal(bytes.Clone(value), &entry))
		check(cbor.Unmarshal(entry.Event, &event))
		check(closer.Close())
		if alter == nil {
			check(db.Delete(key, pebble.Sync))
			return
		}
		alter(&event)
		entry.Event = must(cbor.Marshal(event))
		check(db.Set(key, must(cbor.Marshal(entry)), pebble.Sync))
	})
}

func TestVerifyNamesTheEvent(t *testing.T) {
	t.Parallel()
	original := initialised(t)
	var events []journal.Hash
	for _, text := range []string{"one", "two", "three"} {
		events = append(events, ask[workspace.LogResult](original, "memory", "log", text).Event)
	}
	status := ask[workspace.Status](original, "status").Journal
	contains(t, "the audit", original.run("awp-replay", "verify"), "Nothing is altered or missing")
	first, middle, last := uint64(0), status.Events-2, status.Events-1
	hashes := map[uint64]journal.Hash{first: status.ID, middle: events[1], last: events[2]}

	for name, c := range map[string]struct {
		index   uint64
		alter   func(*storedEvent)
		problem string
	}{
		"header": {middle, func(e *storedEvent) {
			e.Header = bytes.Replace(e.Header, []byte("memory.log"), []byte("memory.lie"), 1)
		}, "altered"},
		"unreadable header": {middle, func(e *storedEvent) { e.Header = e.Header[:20] }, "altered"},
		"signature":         {middle, func(e *storedEvent) { e.Signature[5] ^= 1 }, "altered"},
		"part":              {middle, func(e *storedEvent) { e.Parts[0][len(e.Parts[0])-1] ^= 1 }, "altered"},
		"newest part":       {last, func(e *storedEvent) { e.Parts[0][20] ^= 1 }, "altered"},
		"part dropped":      {middle, func(e *storedEvent) { e.Parts = nil }, "missing"},
		"event deleted":     {middle, nil, "refers to it"},
		"newest deleted":    {last, nil, "missing"},
		"first deleted":     {first, nil, "missing"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t).copyFrom(original.dir)
			tamper(m, c.index, c.alter)
			text := m.try("awp-replay", "verify")
			equal(t, "exit code", text.exit, 1)
			contains(t, "the report", text.stdout, hashes[c.index].String(), c.problem)

			var report audit.Report
			check(json.Unmarshal([]byte(m.try("awp-replay", "verify", "--json").stdout), &report))
			if report.Intact || len(report.Faults) != 1 || report.Faults[0].Event != hashes[c.index] {
				t.Errorf("faults: %v", report.Faults)
			}
		})
	}
}
