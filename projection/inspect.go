package projection

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/closest"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/gitrepo"
)

// sighting is one look at a path.
type sighting struct {
	Finding
	record record
	want   placement
	// forced takes the file as it is, though it looks damaged or is not a standard one.
	forced bool
	// allowsSecrets takes it though it has one.
	allowsSecrets bool

	present bool
	info    filesys.Info
	digest  digest
	content []byte // not read if the stamp is the record's

	// standing is what earlier looks found. It is to be stored if stands is set, and hadStanding says that one is.
	standing            standing
	stands, hadStanding bool
	loss                gitrepo.Loss

	// These are known only of content that differs from newest, which is the record's.
	newest   []byte
	identity filesys.Identity
	trail    trail
	steps    []trailStep
	basis    versionMark
	// isEarlier is set if it is exactly an earlier version, and wasHere if a file has been deleted or moved from the path.
	isEarlier, wasHere bool
	// wasRemoved is set if a watcher saw the old file go.
	wasRemoved bool

	// file is what a save there is a version of.
	file FileID
	// change is what must be journaled about it, under id if an earlier attempt may have succeeded.
	change Change
	id     ulid.ULID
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

// gap says what has happened to the file itself since its last version.
func (s *sighting) gap() closest.Gap {
	switch st := s.standing; {
	case !st.ByGit && (st.Condition == Missing || st.Condition == Deleted || st.Condition == Emptied):
		return closest.Away
	case !s.present, s.trail.Identity == filesys.Identity{}, s.identity == s.trail.Identity && !s.wasRemoved:
		return closest.Overwritten
	case s.wasRemoved, s.identity.Inode == s.trail.Identity.Inode: // which was free again
		return closest.Recreated
	}
	return closest.Replaced
}

// needsWholeView reports whether it may be one end of a move, or one of many deletions.
func (s *sighting) needsWholeView() bool {
	if s.present && s.record.exists() {
		return s.file.scope() == Shared && s.gap() != closest.Overwritten && s.newest != nil && !isSameThing(s.newest, s.content)
	} else if s.present {
		return s.Condition != accounted && s.Condition != Unrelated
	}
	return s.record.exists() && s.Condition != Unrelated && !s.standing.isDecidedAbsence()
}

// inspect says what is at a path, and what must be journaled about it.
func (d *Directory) inspect(path string, mode Mode) (*sighting, error) {
	s, differs, err := d.observe(path, mode)
	switch st := s.standing; {
	case err != nil:
		return nil, err
	case !s.present && s.Condition == accounted:
		return s, d.judgeAbsence(s, mode)
	case !differs:
		return s, nil
	case st.Condition != accounted && st.Digest == s.digest && !s.forced:
		s.is(st.Condition, st.Detail)
		s.Restorable = st.Condition == Held
		return s, nil
	case !s.record.exists() && mode&(Force|Union) == 0 && !isStandard(s.file.Path):
		s.refuse(errors.New("another machine added a different file of this name; move this one away, or merge the two with awp add"))
		return s, nil
	}
	s.identity, s.wasRemoved = filesys.IdentityOf(d.absolute(path)), d.removed[path]
	newest, err := d.base(path, s.record)
	if err == nil && s.record.exists() {
		err = d.loadTrail(s)
	} else if err == nil {
		newest.Content, err = d.haunt(s)
	}
	if err != nil {
		return nil, err
	}
	return s, d.examine(s, newest)
}

func (d *Directory) loadTrail(s *sighting) (err error) {
	if s.trail, err = d.trailAt(s.Path); err == nil {
		s.steps, err = d.stepsAt(s.Path)
	}
	return err
}

// observe looks at a path, and reports whether it has a file that is neither the one on record nor the one that belongs there.
func (d *Directory) observe(path string, mode Mode) (s *sighting, differs bool, err error) {
	s = &sighting{Finding: Finding{Path: path}, forced: mode&Force != 0, allowsSecrets: mode&AllowSecrets != 0}
	if s.record, _, err = get[record](d.table, keyRecord+path); err != nil {
		return s, false, err
	}
	if s.want, err = d.state.placedAt(path); err != nil {
		return s, false, err
	}
	s.identify(d.state.view)
	if d.ignore.matches(path, false) {
		s.is(Unrelated, detailIgnored)
		return s, false, nil
	}
	if !s.known() && !s.forced && !isStandard(s.file.Path) {
		s.is(Unrelated, detailUnrelated)
		return s, false, nil
	}
	if s.standing, s.hadStanding, err = get[standing](d.table, keyStanding+path); err != nil {
		return s, false, err
	}

	s.info, err = filesys.Stat(d.absolute(path))
	s.present = err == nil
	switch {
	case isAbsence(err):
		return s, false, nil
	case err == nil && s.record.exists() && s.info.Stamp == s.record.Stamp:
		s.digest = s.record.Digest
		return s, false, nil
	case err == nil:
		err = d.read(s)
	}
	if err != nil {
		s.refuse(err)
		return s, false, nil
	}
	return s, (!s.record.exists() || s.digest != s.record.Digest) && (!s.want.exists() || s.digest != s.want.Digest), nil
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
	if names := foldedNames(strings.TrimPrefix(target, d.dir)); slices.Contains(names, ".awp") || slices.Contains(names, ".git") {
		return errors.New("it is in .awp/ or .git/, where the keys are, or links there")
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
