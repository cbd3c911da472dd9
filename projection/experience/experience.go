// Package experience is the area of WAP records. A commitment has a file, which gains its experience.
//
// Each record is one line of a file, in a fenced block, and vouches for itself. So the files stay good
// evidence without the journal, and the text around the records is free for notes.
package experience

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/form"
	"github.com/awp/awp/wap"
)

func init() {
	projection.Register(projection.Area{
		Private: []string{PrivateFolder, OutputFolder},
		Kinds:   []projection.Kind{projection.KindOf[Filing]()},
		Places:  []filing.Place{{Folder: "experiences", Type: fileType, Noun: "experience"}}, Forbids: forbids,
	})
}

const (
	fileType = "experience"
	folder   = "experiences/"
	// PrivateFolder has the records that are sealed to their agent.
	PrivateFolder = folder + "private/"
	// OutputFolder has the sealed results of an agent's shared records.
	OutputFolder = folder + "output/"
	// Open is the status of a commitment that has no experience yet.
	Open = "open"
)

// Path returns the path of a record's file. A private one is sealed to its agent.
func Path(r wap.Record, private bool) string {
	if c, isAttempt := r.Commitment(); isAttempt {
		r = c.Record
	}
	return PathOf(r.ID, private)
}

// PathOf is [Path] by the id of a commitment, or of a record that is about none.
func PathOf(id string, private bool) string {
	if private {
		return PrivateFolder + strings.ToLower(id) + ".md"
	}
	return folder + strings.ToLower(id) + ".md"
}

// OutputPath returns the path of the private file with the result of the experience in a shared file.
func OutputPath(path string) string { return OutputFolder + protocol.SlugOf(path) + ".json" }

// IsPrivate reports whether a path is that of a private file of records.
func IsPrivate(path string) bool {
	return strings.HasPrefix(path, PrivateFolder) && strings.HasSuffix(path, ".md")
}

// IsShared reports whether a path is that of a shared one.
func IsShared(path string) bool { return filing.TypeOf(path) == fileType }

const fence = "```wap"

// Lines returns the records in a file, unchecked, oldest first.
func Lines(content []byte) (records [][]byte) {
	follows := false
	for line := range bytes.Lines(content) {
		if line = bytes.TrimSpace(line); follows {
			records = append(records, line)
		}
		follows = string(line) == fence
	}
	return records
}

func forbids(r projection.Revision) error {
	if !IsShared(r.Path) && !IsPrivate(r.Path) {
		return nil
	} else if !slices.EqualFunc(Lines(r.Before), Lines(r.After), bytes.Equal) {
		return errors.New("it adds, drops or changes a signed record; notes go outside the fenced blocks")
	}
	before, after := derivedLines(r.Before), derivedLines(r.After)
	if len(Lines(r.Before)) > 0 && !slices.Equal(before, after) {
		return errors.New("it changes a line that is made from a signed record; notes go on lines of their own")
	}
	return nil
}

// Filing adds a record to its file.
type Filing struct {
	Path   string `cbor:"1,keyasint"`
	Record []byte `cbor:"2,keyasint"`
}

// Kind implements [projection.Change].
func (Filing) Kind() string { return "wap.record" }

// Target implements [projection.Change].
func (f Filing) Target() string { return f.Path }

// Describe implements [projection.Change].
func (f Filing) Describe() string {
	switch s := summarise(f.Record); s.kind {
	case wap.TypeCommitment:
		return fmt.Sprintf("committed a prediction about %.60q in %s", s.action, f.Path)
	case wap.TypeExperience:
		return fmt.Sprintf("recorded %.60q as %.20s in %s", s.action, s.status, f.Path)
	default:
		return fmt.Sprintf("recorded a %.20s in %s", cmp.Or(s.kind, "record"), f.Path)
	}
}

// Check implements [projection.Change]. The record itself is judged when it is applied, as a redaction may have changed it.
func (f Filing) Check() error {
	if !IsShared(f.Path) && !IsPrivate(f.Path) || len(f.Record) > wap.MaxSize || bytes.IndexByte(f.Record, '\n') >= 0 || bytes.IndexByte(f.Record, '\r') >= 0 {
		return errors.New("it is not one line for a file under " + folder)
	}
	return nil
}

// ErrConflict marks the reasons why a valid record cannot join those in its file.
var ErrConflict = errors.New("it conflicts with a stored record")

// Apply implements [projection.Change].
func (f Filing) Apply(file *projection.File, step projection.Step) {
	if !step.Redacted {
		if err := f.judge(step); err != nil {
			file.Refuse(step, err)
			return
		}
	}
	before, s := *file, summarise(f.Record)
	if !file.Revive() {
		file.Set(s.newFile(f.Path))
	}
	stored := Lines(file.Content)
	isNew, err := s.follows(stored, file.Redacted)
	if err == nil && isNew && (len(stored) == 0 || form.EditLog(file, step, "", s.edit)) {
		file.Set(slices.Concat(file.Content, bytes.ReplaceAll(s.section(len(stored) > 0), []byte("\n"), []byte(frontmatter.LineEnd(file.Content)))))
		file.Final = IsShared(f.Path) // or failures could be tidied away
	} else if err != nil {
		*file = before
		file.Refuse(step, err)
	}
}

func (f Filing) judge(step projection.Step) error {
	r, err := wap.Parse(f.Record)
	if err != nil {
		return err
	} else if Path(r, IsPrivate(f.Path)) != f.Path || !bytes.Equal(r.Bytes(), f.Record) {
		return errors.New("it is not its record's canonical form, in that record's file")
	}
	return CheckSigners(r, step.AgentOf)
}

// CheckSigners reports a commitment or an experience that is signed by neither its actor nor a machine of that agent.
func CheckSigners(r wap.Record, agentOf func(member journal.Key) journal.Key) error {
	c, isAttempt := r.Commitment()
	for _, signer := range []string{r.Integrity.Signer, c.Integrity.Signer} {
		key, _ := keys.ParseDID(signer)
		if agent := agentOf(key); isAttempt && signer != c.Body.Actor.DID && (agent == journal.Key{} || agent.String() != c.Body.Actor.DID) {
			return fmt.Errorf("%w: its signer %s is neither its actor nor a machine of that agent", projection.ErrForbidden, signer)
		}
	}
	return nil
}

// follows reports whether the record adds to those stored, or why it cannot. Once a file is redacted, its digests say nothing.
func (s summary) follows(stored [][]byte, redacted bool) (isNew bool, err error) {
	if len(stored) == 0 {
		return true, nil
	}
	last := summarise(stored[len(stored)-1])
	switch {
	case slices.ContainsFunc(stored, func(line []byte) bool { return bytes.Equal(line, s.record) }):
		return false, nil
	case s.subject != last.subject && !redacted:
		return false, fmt.Errorf("%w: another has its id, and a commitment never changes", ErrConflict)
	case s.kind != wap.TypeExperience, s.status == string(wap.Unknown) && last.kind == wap.TypeExperience:
		return false, nil
	case last.kind == wap.TypeExperience && last.status != string(wap.Unknown):
		return false, fmt.Errorf("%w: its commitment has the outcome %s already", ErrConflict, last.status)
	}
	return true, nil
}
