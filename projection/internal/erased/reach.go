package erased

import (
	"slices"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/journal"
)

// Learned is what a replica takes from a redaction just before it masks the text, to know that again in what the
// redaction's author had not seen.
type Learned struct {
	Text  Set
	Reach Reach
	// Cursor is how far the log has been searched for it.
	Cursor uint64
	// Lacking is the index of the first chunk whose bytes were not there when it was searched, or 0.
	Lacking uint64
}

// Reach says where a text is meant to be erased.
type Reach struct {
	// Agent is whose private parts it covers, and Open says whether it covers the open ones.
	Agent journal.Key
	Open  bool
	// Files, if set, holds the digests of the only paths that it covers.
	Files [][32]byte
}

// Confine adds a path to those that alone are covered.
func (r *Reach) Confine(path string) { r.Files = append(r.Files, blake3.Sum256([]byte(path))) }

// Confined reports whether it covers only some files.
func (r *Reach) Confined() bool { return len(r.Files) > 0 }

// Has reports whether it covers a path, in the scopes that it covers.
func (r *Reach) Has(path string) bool {
	return !r.Confined() || slices.Contains(r.Files, blake3.Sum256([]byte(path)))
}
