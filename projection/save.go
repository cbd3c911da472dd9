package projection

import (
	"bytes"
	"errors"
	"slices"

	"github.com/awp/awp/internal/chunk"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
)

// Save gives a file the text that someone saved. It holds only what changed, and says what from, so it
// merges the same way whatever else has arrived or been voided. [State.NewSave] makes one.
//
//	the text of From ──ToBase──▶ the base ──Hunks──▶ the saved text
type Save struct {
	Path  string       `cbor:"1,keyasint"`
	Scope filing.Scope `cbor:"2,keyasint"`
	// From is an earlier save. Without one, ToBase starts from nothing, and so is a whole copy.
	From Link `cbor:"3,keyasint,omitzero"`
	// Position counts the saves since the last whole copy. It only helps the next to choose its From.
	Position int          `cbor:"4,keyasint,omitempty"`
	ToBase   []merge.Hunk `cbor:"5,keyasint,omitempty"`
	// Base is the BLAKE3 hash of the base, or zero for a new file.
	Base  journal.Hash `cbor:"6,keyasint,omitzero"`
	Hunks []merge.Hunk `cbor:"7,keyasint,omitempty"`
	// Union asks that a new shared file keep the lines of one that already exists, as an agent's own always does.
	Union bool `cbor:"8,keyasint,omitempty"`
	// Listed are the positions of the hunks that take back text which the saver may not have seen. A conflict keeps that.
	Listed []int `cbor:"9,keyasint,omitempty"`
	// After is the last [Move] away from Path before the base was there. The save follows any later one.
	After journal.Hash `cbor:"10,keyasint,omitzero"`
	// Yields is set for text that is older than its event, as from a pull. Where that clashes with the file, it loses.
	Yields bool `cbor:"11,keyasint,omitempty"`
	// Executable, if set, says whether a plain file is a program from now on.
	Executable *bool `cbor:"12,keyasint,omitempty"`
	// ByOperation is set unless the text was found in the folder.
	ByOperation bool  `cbor:"13,keyasint,omitempty"`
	Undo        *Undo `cbor:"14,keyasint,omitempty"`
}

// NewFile returns the save by which an operation adds a file, with the scope that goes with its path.
func NewFile(path string, content []byte) Save {
	return Save{Path: path, Scope: filing.ScopeOf(path), Hunks: merge.Patch(nil, content), ByOperation: true}
}

// saver is a [Save], or a change that embeds one.
type saver interface{ save() Save }

func (s Save) save() Save { return s }

// StatedScope implements [Scoped].
func (s Save) StatedScope() filing.Scope { return s.Scope }

// Creates reports whether it is of a new file.
func (s Save) Creates() bool { return s.Base == journal.Hash{} }

// Kind implements [Change].
func (Save) Kind() string { return "file.edit.2" }

// Target implements [Change].
func (s Save) Target() string { return s.Path }

// Describe implements [Change].
func (s Save) Describe() string {
	if s.Creates() {
		return s.Undo.describe("added " + s.Path)
	}
	return s.Undo.describe("edited " + s.Path)
}

// Check implements [Change]. The text is judged when it is applied, as that takes the chain.
func (s Save) Check() error {
	switch {
	case s.Creates() && (s.From != Link{} || len(s.ToBase) > 0):
		return errors.New("it has a patch but no base")
	case !slices.IsSorted(s.Listed), slices.ContainsFunc(s.Listed, func(i int) bool { return i < 0 || i >= len(s.Hunks) }):
		return errors.New("it lists a hunk that it does not have")
	}
	return errors.Join(filing.CheckScope(s.Scope, s.Path), s.Undo.check())
}

// Apply implements [Change].
func (s Save) Apply(f *File, step Step) {
	base, content, err := step.textsOf(s)
	if errors.Is(err, errUnreadLink) {
		return
	}
	if err == nil {
		err = s.checkOver(f, content)
	}
	if err == nil && s.Executable != nil && !filing.IsStandard(s.Path) {
		f.IsExecutable = *s.Executable
	}
	switch {
	case err != nil:
		f.Refuse(step, err)
	case s.Creates() && !f.Exists, !f.Revive():
		f.Set(content)
	case s.Creates() && s.Yields && s.Scope == filing.Shared:
		if !bytes.Equal(f.Content, content) {
			f.KeepRival(step, content)
		}
	case s.Creates() && (!s.Union && s.Scope == filing.Shared || !canUnite(s.Path, f.Content, content)):
		f.overrule(step, CreatedTwice, content, true)
	case slices.ContainsFunc([][]byte{base, f.Content, content}, chunk.IsList):
		if bytes.Equal(f.Content, base) {
			f.Set(content)
		} else if !bytes.Equal(content, base) {
			f.overrule(step, ChangedTwice, content, false)
		}
	default:
		s.merge(f, step, base, content)
	}
}

// checkOver reports why content cannot be a file's next version.
func (s Save) checkOver(f *File, content []byte) error {
	if err := filing.CheckFrontmatter(s.Path, f.Last(), content); err != nil {
		return err
	} else if len(content) <= filing.MaxFileSize && frontmatter.IsSameIn(f.Content, content) { // which may be long to parse
		return nil
	}
	return s.CheckText(content)
}

// canUnite reports whether two files that were made apart can become one, with the lines of both.
func canUnite(path string, a, b []byte) bool {
	return filing.IsMarkdown(path) && !chunk.IsList(a) && !chunk.IsList(b)
}

// CheckText reports why content cannot be its file.
func (s Save) CheckText(content []byte) error {
	switch {
	case chunk.IsList(content) && !filing.IsStandard(s.Path):
		_, err := chunk.Parse(content)
		return err
	case chunk.IsList(content):
		return errors.New("only a plain file can be in chunks")
	case s.Scope == filing.Shared:
		return filing.CheckContent(s.Path, content)
	case len(content) > filing.MaxFileSize:
		return filing.ErrFileTooLarge
	}
	return nil
}

func (s Save) merge(f *File, step Step, base, content []byte) {
	earlier, later := f.Content, content
	if s.Yields && !s.Creates() {
		earlier, later = later, earlier
	}
	combine := merge.Combine
	if !filing.IsMarkdown(s.Path) { // in a script, a change of style is a change
		combine = merge.ThreeWay
	}
	merged, clashes := combine(base, earlier, later)
	if !bytes.Equal(merged, content) && (filing.CheckFrontmatter(s.Path, f.Content, merged) != nil || s.CheckText(merged) != nil) {
		if !s.overruleBody(f, step, merged, content, clashes) {
			f.overrule(step, ChangedTwice, content, s.Creates())
		}
		return
	}
	if !f.mayBecome(step, merged, s.Creates()) {
		return
	}
	for _, clash := range clashes {
		f.addConflict(step.path, ChangedTwice, step.Event, Passage(clash))
	}
	if len(s.Listed) > 0 && Drops(step.path, base, content) {
		f.addConflict(step.path, DroppedEntries, step.Event, s.listed(base)...)
	} else if len(s.Listed) > 0 {
		f.addConflict(step.path, UndidChange, step.Event, s.listed(base)...)
	}
	f.Set(merged)
}

// overruleBody keeps the saved body, and the file's own as a conflict, when the two are too large together.
// The frontmatter is still merged, as the saved one may lack entries that nothing may drop. It reports whether that could be done.
func (s Save) overruleBody(f *File, step Step, merged, content []byte, clashes []merge.Clash) bool {
	head, body := merged[:frontmatter.BodyOffset(merged)], content[frontmatter.BodyOffset(content):]
	next, bodyLine := slices.Concat(head, body), 1+bytes.Count(head, []byte("\n"))
	if len(merged) <= filing.MaxFileSize || filing.CheckFrontmatter(s.Path, f.Content, next) != nil || s.CheckText(next) != nil {
		return false
	}
	if f.mayBecome(step, next, s.Creates()) {
		for _, clash := range clashes {
			if clash.Line < bodyLine {
				f.addConflict(step.path, ChangedTwice, step.Event, Passage(clash))
			}
		}
		f.addConflict(step.path, ChangedTwice, step.Event, Passage{bodyLine, body, f.Content[frontmatter.BodyOffset(f.Content):]})
		f.Set(next)
	}
	return true
}

func (s Save) listed(base []byte) (passages []Passage) {
	lines := func(text []byte) int { return bytes.Count(text, []byte("\n")) }
	line, at := 1, 0
	for i, h := range s.Hunks {
		line += lines(base[at:h.Start])
		if _, isListed := slices.BinarySearch(s.Listed, i); isListed {
			passages = append(passages, Passage{line, h.Text, base[h.Start:h.End]})
		}
		line, at = line+lines(h.Text), h.End
	}
	return passages
}
