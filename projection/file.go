package projection

import (
	"bytes"
	"encoding/hex"
	"slices"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection/internal/changed"
)

// FileID names a file the same way on every replica.
type FileID struct {
	// Owner is the agent whose file it is, or zero for a shared file.
	Owner journal.Key
	Path  string
}

// Scope says who writes and reads the file.
func (id FileID) Scope() filing.Scope {
	switch {
	case id.Owner == journal.Key{}:
		return filing.Shared
	case filing.ScopeOf(id.Path) == filing.Public:
		return filing.Public
	}
	return filing.Private
}

// Type returns that of a shared file in one of the areas' places, or "".
func (id FileID) Type() string {
	if id.Owner != (journal.Key{}) {
		return ""
	}
	return filing.TypeOf(id.Path)
}

// group is the key prefix of the files whose paths differ only in letter case.
func (id FileID) group() string { return string(id.Owner[:]) + filing.FoldCase(id.Path) + "\x00" }

// within is the key prefix of the files in a folder.
func (id FileID) within() string { return string(id.Owner[:]) + filing.FoldCase(id.Path) + "/" }

func (id FileID) key() string { return id.group() + id.Path + "\x00" }

// File is what a file's changes add up to.
type File struct {
	Exists    bool
	Content   []byte
	Conflicts []Conflict
	// Refused are the changes that were void when their turn came.
	Refused []Void
	// Removed is what it held when it was removed, for an operation that had not seen that.
	Removed []byte
	// Redacted is set once one of its changes has been masked. Hashes of its text from before then no longer match.
	Redacted bool
	// Final is set by an area for a record. Nobody can then remove it, or go back past what [Area.Forbids].
	Final bool
	// HasLeft is set if it was removed from the journal, but not from the disks.
	HasLeft      bool
	IsExecutable bool
	// Retired holds earlier contents that have left the folder, but can still be searched.
	Retired [][]byte
	// Ledger is what an area records about the file, outside its text. It outlasts a removal.
	Ledger []byte
	// Guard is what [Area.Guards] holds the file to. It outlasts a removal, and also stays at a path that the file leaves.
	Guard []byte
	// Hint is an area's note about Content, such as an offset, that saves its next change some work.
	// It must not affect the result.
	Hint []byte
	// Newest is the last change, if that was an edit.
	Newest *changed.Lines

	refusal error // the last of Refused, until the file is stored
}

// Set replaces the file's content.
func (f *File) Set(content []byte) {
	f.Exists, f.Content, f.Removed, f.Hint, f.Newest, f.HasLeft = true, content, nil, nil, nil, false
}

// Revive brings back a file that was removed, and reports whether it now exists.
func (f *File) Revive() bool {
	if !f.Exists && len(f.Removed) > 0 {
		f.Set(f.Removed)
	}
	return f.Exists
}

// Last returns its content or, if it was removed, what it then held.
func (f *File) Last() []byte {
	if f.Exists {
		return f.Content
	}
	return f.Removed
}

// Clear makes the file not exist.
func (f *File) Clear() { f.Exists, f.Content, f.Hint, f.Newest = false, nil, nil, nil }

// Digest is the BLAKE3 hash of some content.
type Digest [32]byte

// DigestOf returns that of some content.
func DigestOf(content []byte) Digest { return blake3.Sum256(content) }

// Reason says how a conflict arose.
type Reason string

// The reasons.
const (
	ChangedTwice   Reason = "changed-twice"
	CreatedTwice   Reason = "created-twice"
	RemovedChanged Reason = "removed-while-changed"
	DroppedEntries Reason = "dropped-entries"
	UndidChange    Reason = "undid-change"
	SetAside       Reason = "set-aside"
	Superseded     Reason = "superseded"
	Forbidden      Reason = "forbidden"
	BuiltOn        Reason = "built-on-reverted"
)

// A Conflict keeps text that lost its place in a file, until someone resolves it.
type Conflict struct {
	// ID follows from the text, so it outlasts a refold.
	ID     string
	Reason Reason
	// Event is the change that won.
	Event    journal.Hash
	Passages []Passage
}

// Passage is one place where a conflict's sides differ.
type Passage struct {
	// Line is where Kept began, from 1, just after the conflict arose.
	Line       int
	Kept, Lost []byte
}

func (f *File) addConflict(path string, reason Reason, e *journal.Event, passages ...Passage) {
	identity := [][]byte{[]byte(path)}
	for _, p := range passages {
		identity = append(identity, p.Kept, p.Lost)
	}
	sum := DigestOf(codec.Encode(identity))
	id := hex.EncodeToString(sum[:4])
	if !slices.ContainsFunc(f.Conflicts, func(c Conflict) bool { return c.ID == id }) {
		f.Conflicts = append(slices.Clip(f.Conflicts), Conflict{id, reason, e.Hash, passages})
	}
}

// closeConflict ends those that have the same texts as some passages.
func (f *File) closeConflict(passages []Passage) {
	isSame := func(a, b Passage) bool { return bytes.Equal(a.Kept, b.Kept) && bytes.Equal(a.Lost, b.Lost) }
	f.Conflicts = slices.DeleteFunc(slices.Clone(f.Conflicts), func(c Conflict) bool { return slices.EqualFunc(c.Passages, passages, isSame) })
}
