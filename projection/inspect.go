package projection

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/journal"
)

// sighting is one look at a path.
type sighting struct {
	Finding
	record record
	want   placement
	// forced takes the file as it is, though it looks damaged or is not a standard one.
	forced bool

	present bool
	info    filesys.Info
	digest  digest
	content []byte // not read if the stamp is the record's

	// file is what a save there is a version of.
	file FileID
	// change is what must be journaled about it, under id if an earlier attempt may have succeeded.
	change Change
	id     ulid.ULID
}

// pendingEdit is noted before an edit is journaled, so that a crash cannot journal it twice.
type pendingEdit struct {
	ID     ulid.ULID
	Digest digest
}

type keptDraft struct {
	Event  journal.Hash
	Digest digest
}

func (s *sighting) known() bool { return s.record.exists() || s.want.exists() }

func (s *sighting) identify(v view) {
	switch {
	case s.record.exists():
		s.file = s.record.File
	case s.want.exists():
		s.file = s.want.File
	default:
		s.file = v.idOf(s.Path)
	}
}

func (s *sighting) is(c Condition, detail string) { s.Condition, s.Detail = c, detail }

// refuse notes that the file cannot be journaled at all.
func (s *sighting) refuse(reason error) {
	if s.is(Skipped, reason.Error()); s.known() {
		s.Condition = Held
	}
}

func (d *Directory) inspect(path string, mode Mode) (s *sighting, err error) {
	forced := mode&Force != 0
	s = &sighting{Finding: Finding{Path: path}, forced: forced}
	if s.record, _, err = get[record](d.table, keyRecord+path); err != nil {
		return nil, err
	}
	if s.want, err = d.state.placedAt(path); err != nil {
		return nil, err
	}
	s.identify(d.state.view)
	if d.ignore.matches(path, false) {
		s.is(Unrelated, detailIgnored)
		return s, nil
	}
	if !s.known() && !forced && !isStandard(s.file.Path) {
		s.is(Unrelated, detailUnrelated)
		return s, nil
	}

	s.info, err = filesys.Stat(d.absolute(path))
	s.present = err == nil
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		s.judgeAbsence()
		return s, nil
	case err == nil && s.record.exists() && s.info.Stamp == s.record.Stamp:
		s.digest = s.record.Digest
		return s, nil
	case err == nil:
		err = d.read(s)
	}
	if err != nil {
		s.refuse(err)
		return s, nil
	}
	if s.record.exists() && s.digest == s.record.Digest || s.want.exists() && s.digest == s.want.Digest {
		return s, nil
	}
	if !s.record.exists() && mode&(Force|Union) == 0 && !isStandard(s.file.Path) {
		s.refuse(errors.New("another machine added a different file of this name; move this one away, or merge the two with awp add"))
		return s, nil
	}
	base, err := d.base(path, s.record)
	if err != nil {
		return nil, err
	}
	return s, d.judge(s, base)
}

func (d *Directory) read(s *sighting) error {
	switch {
	case !s.info.Regular:
		return errors.New("it is not a regular file")
	case s.info.Stamp.Size > s.sizeLimit():
		return errFileTooLarge
	}
	target, err := filepath.EvalSymlinks(d.absolute(s.Path))
	if err != nil {
		return err
	}
	if slices.Contains(foldedNames(strings.TrimPrefix(target, d.dir)), ".awp") {
		return errors.New("it is in .awp/, where the keys are, or links there")
	}
	f, err := os.OpenFile(target, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return fmt.Errorf("it cannot be read: %w", errors.Unwrap(err))
	}
	return errors.Join(s.readFrom(f), f.Close())
}

// sizeLimit lets a file be recognised that concurrent operations have grown past the limit.
func (s *sighting) sizeLimit() int64 { return int64(max(MaxFileSize, s.record.Size, s.want.Size)) }

func (s *sighting) readFrom(r io.Reader) (err error) {
	if s.content, err = io.ReadAll(io.LimitReader(r, s.sizeLimit()+1)); err == nil && int64(len(s.content)) > s.sizeLimit() {
		return errFileTooLarge
	}
	s.digest = digestOf(s.content)
	return err
}

func (s *sighting) judgeAbsence() {
	switch {
	case !s.record.exists() || !s.want.exists():
	case foldCase(s.file.Path) == bootstrapFile:
		s.Condition, s.change = Deleted, Removal{s.record.File.Path, s.record.Digest}
	default:
		s.is(Missing, "it is gone from the folder")
	}
}

// judge decides about content that differs from its base.
func (d *Directory) judge(s *sighting, base Version) error {
	member, err := d.state.judged.Present(d.authorOf(s.file).key)
	if err != nil {
		s.refuse(errors.New("this machine is no longer a member"))
		return nil
	}
	id := s.file
	pending, _, err := get[pendingEdit](d.table, keyPending+s.Path)
	if err = cmp.Or(err, d.inheritMasks(s, &base)); err != nil {
		return err
	}
	if pending.Digest == s.digest {
		s.id = pending.ID
	} else if !s.forced {
		if err := d.findDamage(s, id, base.Content); err != nil || s.Condition.IsDamage() {
			return err
		}
	}

	edit := NewEdit(id.Path, base, s.content)
	permitted, reason := Permit(member, edit)
	switch {
	case permitted != id:
		reason = errors.New("it is another agent's file")
	case !s.forced && len(base.Content) > 0 && hasHole(s.content) && !hasHole(base.Content):
		reason = errors.New("it has a run of zero bytes, as a crash leaves")
	case reason == nil && s.known():
		reason = forbidden(d.state.config.Areas, Revision{id.Path, base.Content, s.content, member, false})
	case reason == nil:
		if other, err := d.state.namesake(id); err != nil {
			return err
		} else if other != "" {
			reason = namesakeError(other)
		}
	}
	return d.conclude(s, edit, reason)
}

// conclude settles what becomes of a save, given the reason, if any, why it cannot be an edit.
func (d *Directory) conclude(s *sighting, edit Edit, reason error) error {
	switch {
	case reason == nil && s.known():
		s.Condition, s.change = Edited, edit
	case reason == nil:
		s.Condition, s.change = Added, edit
	case s.known():
		return d.hold(s, reason)
	case errors.Is(reason, errWrongType), ScopeOf(s.Path) == Shared && !mentionsType(s.content, TypeOf(s.Path)):
		s.is(Unrelated, "it does not have the frontmatter line type: "+TypeOf(s.Path))
	default:
		s.refuse(reason)
	}
	return nil
}

var typeLine = lazy.Regexp(`(?m)^type: *['"]?([\w-]+)`)

// mentionsType tells a shared file with a typing mistake from one that was never meant as such.
func mentionsType(content []byte, want string) bool {
	match := typeLine().FindSubmatch(content)
	return match != nil && strings.EqualFold(string(match[1]), want)
}

func namesakeError(other string) error {
	return fmt.Errorf("its name differs only in letter case from %s; rename one of them", other)
}

func (d *Directory) hold(s *sighting, reason error) error {
	s.is(Held, reason.Error())
	kept, _, err := get[keptDraft](d.table, keyDraft+s.Path)
	if kept.Digest == s.digest {
		s.Draft = kept.Event
	} else {
		s.change, s.id = Draft{s.Path, s.content}, ulid.ULID{}
	}
	return err
}

func (d *Directory) findDamage(s *sighting, id FileID, base []byte) error {
	switch {
	case s.known() && isBlank(s.content) && (!s.record.exists() || !isBlank(base)):
		s.is(Emptied, "it is empty")
	case isTorn(base, s.content):
		s.is(Torn, "it is cut short")
	case !s.record.exists() && d.state.differsOnlyInCounts(id, s.content):
		s.is(Reverted, "it is back at an earlier version")
	default:
		undoes, err := d.state.wouldUndo(id, digestOf(s.content))
		if undoes {
			s.is(Reverted, "it is back at an earlier version")
		}
		return err
	}
	return nil
}

func isBlank(content []byte) bool {
	return len(bytes.Trim(content, frontmatter.BOM+" \t\r\n\x00")) == 0
}

func hasHole(content []byte) bool { return bytes.Contains(content, make([]byte, 8)) }

// isTorn reports whether content is the start of base, cut where nobody would cut it on purpose:
// inside a line that had an end, or inside the frontmatter.
func isTorn(base, content []byte) bool {
	rest, isPrefix := bytes.CutPrefix(base, content)
	if !isPrefix || len(content) == 0 || isBlank(rest) {
		return false
	}
	if d, err := frontmatter.Parse(base); err == nil && len(rest) > len(d.Body())+len("\r\n") {
		return true
	}
	atLineEnd := content[len(content)-1] == '\n' || rest[0] == '\n' || rest[0] == '\r'
	return !atLineEnd && bytes.Contains(rest, []byte("\n"))
}
