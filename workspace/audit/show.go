package audit

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// Detail is all that can be read of one event.
type Detail struct {
	Entry
	ID       string         `json:"id"`
	Feed     string         `json:"feed"`
	Sequence uint64         `json:"sequence"`
	Clock    uint64         `json:"clock"`
	Parents  []journal.Hash `json:"parents"`
	Parts    []PartDetail   `json:"parts"`
	// Changes compare its files as its ancestors left them with how it did.
	Changes []FileDiff `json:"changes"`
}

// PartDetail is one part of an event.
type PartDetail struct {
	Hash     journal.Hash `json:"hash"`
	Size     uint64       `json:"size"`
	Sealed   bool         `json:"sealed"`
	Redacted bool         `json:"redacted"`
	// Content is in CBOR's diagnostic notation, or empty if the part cannot be read.
	Content string `json:"content,omitempty"`
}

// Show returns the event whose hash starts with some hex digits.
func (r Reader) Show(prefix string) (d Detail, err error) {
	e, err := r.store.Lookup(prefix)
	if err != nil {
		return d, err
	}
	entry, err := r.entryOf(e.Hash)
	voids, voidErr := r.Reasons()
	entry.Void = voids[e.Hash]
	d = Detail{entry, e.ID.String(), hex.EncodeToString(e.Feed[:]), e.Seq, e.Clock, append([]journal.Hash{}, e.Parents...), nil, []FileDiff{}}
	for i, ref := range e.Parts {
		part := PartDetail{Hash: ref.Hash, Size: ref.Size, Sealed: ref.Sealed, Redacted: e.Complete() && e.Redacted(i)}
		if e.Complete() {
			text, _ := r.text(e, i)
			part.Content, _ = codec.Diagnose(text)
		}
		d.Parts = append(d.Parts, part)
	}
	if err = cmp.Or(err, voidErr); err != nil || !e.Complete() {
		return d, err
	}
	verdict, err := r.judge(e)
	seen := map[projection.FileID]bool{}
	for _, change := range verdict.Changes {
		if m, isMove := change.Change.(projection.Move); isMove {
			change.File.Path = m.To
		}
		before, beforeErr := r.state.FileBefore(change.File, e)
		after, afterErr := r.state.FileAsOf(change.File, e)
		if diff, differs := compare(before, after); differs && !seen[change.File] {
			d.Changes = append(d.Changes, diff)
		}
		seen[change.File], err = true, cmp.Or(err, beforeErr, afterErr)
	}
	return d, err
}

// Line is one of a file's, with the event that put it there.
type Line struct {
	Number int    `json:"line"`
	Text   string `json:"text"`
	// Event is zero for a counter, which is derived from other files and is in no event.
	Event  journal.Hash `json:"event,omitzero"`
	Author journal.Key  `json:"author,omitzero"`
	Agent  string       `json:"agent,omitempty"`
	Time   time.Time    `json:"time,omitzero"`
	// Redacted is set if that event has been masked, so that the line is its redactor's word.
	Redacted bool `json:"redacted,omitempty"`
	// SavedOn is as in an [Entry].
	SavedOn string `json:"savedOn,omitempty"`
}

// Blame returns the lines of a view's file, each with the event that last changed it.
func (r *Replay) Blame(v View, path string) ([]Line, error) {
	file, err := v.state.FileAt(path)
	if err == nil && !file.Exists {
		err = fmt.Errorf("%w: %s", ErrNoFile, path)
	}
	if err != nil {
		return nil, err
	}
	var content []byte
	var origins []journal.Hash
	advance := func(next []byte, event journal.Hash) {
		origins, content = carry(origins, content, merge.Patch(content, next), event), next
	}
	if err := v.state.History(file.ID, func(then projection.Entry) { advance(then.Version.Content, then.Version.Event) }); err != nil {
		return nil, err
	}
	advance(file.Version.Content, journal.Hash{})
	lines, entries := []Line{}, map[journal.Hash]Entry{{}: {}}
	for text := range bytes.Lines(content) {
		origin := origins[len(lines)]
		if _, known := entries[origin]; !known {
			if entries[origin], err = r.entryOf(origin); err != nil {
				return nil, err
			}
		}
		e := entries[origin]
		lines = append(lines, Line{len(lines) + 1, strings.TrimRight(string(text), "\r\n"), origin, e.Author, e.Agent, e.Time, e.Redacted, e.SavedOn})
	}
	return lines, nil
}

// carry returns the origin of each line once some hunks are applied to a text.
func carry(origins []journal.Hash, text []byte, hunks []merge.Hunk, event journal.Hash) (next []journal.Hash) {
	count := func(text []byte) int {
		return bytes.Count(bytes.TrimSuffix(text, []byte("\n")), []byte("\n")) + min(len(text), 1)
	}
	at := 0
	for _, h := range hunks {
		kept := count(text[at:h.Start])
		next = append(append(next, origins[:kept]...), slices.Repeat([]journal.Hash{event}, count(h.Text))...)
		origins, at = origins[kept+count(text[h.Start:h.End]):], h.End
	}
	return append(next, origins...)
}
