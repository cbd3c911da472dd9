package projection

import "github.com/awp/awp/journal"

// Condition says how a file on disk relates to the journal.
type Condition string

// The conditions. The first four are damage, which is not journaled.
const (
	Missing  Condition = "missing"
	Emptied  Condition = "emptied"
	Torn     Condition = "torn"
	Reverted Condition = "reverted"
	// Held is a save that cannot be journaled as an edit. Nothing replaces it until it is mended or restored.
	Held Condition = "held"
	// Unwritten is a file whose newest version could not be written.
	Unwritten Condition = "unwritten"
	// Unaccepted is another agent's version of a file that tools run unasked. It is written once the user accepts its path.
	Unaccepted Condition = "unaccepted"
	// Skipped is a new file that looks meant for the journal, but cannot go in.
	Skipped Condition = "skipped"
	// Unrelated is a file or folder that is left alone.
	Unrelated Condition = "unrelated"
	// Added and Edited are saves that are journaled, and Deleted is a deletion that is.
	Added   Condition = "added"
	Edited  Condition = "edited"
	Deleted Condition = "deleted"
)

// IsDamage reports whether the file holds nothing that the journal lacks, but less than it should.
func (c Condition) IsDamage() bool { return c == Missing || c == Emptied || c == Torn || c == Reverted }

// IsProblem reports whether the file needs someone's attention.
func (c Condition) IsProblem() bool {
	return c.IsDamage() || c == Held || c == Unwritten || c == Unaccepted || c == Skipped
}

// Finding is something to tell about a file.
type Finding struct {
	Path      string    `json:"path"`
	Condition Condition `json:"condition"`
	Detail    string    `json:"detail,omitempty"`
	// Draft is the event that keeps a held save, if one does.
	Draft journal.Hash `json:"draft,omitzero"`
	// Restorable is set for a held file that has no draft, but whose text git or a void event keeps.
	Restorable bool `json:"restorable,omitempty"`
	// Secret is set for a file that is held because other members would read a secret in it.
	Secret bool `json:"secret,omitempty"`
}

// IsReplaceable reports whether a restore may replace the file, as no text would be lost.
func (f Finding) IsReplaceable() bool {
	return f.Condition.IsDamage() || f.Restorable || f.Draft != journal.Hash{}
}
