package folder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/closest"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/erased"
	"github.com/awp/awp/projection/internal/stored"
)

// sighting is one look at a path.
type sighting struct {
	projection.Finding
	record record
	want   projection.Placement
	// forced takes the file as it is, though it looks damaged or is not a standard one.
	forced bool
	// allowsSecrets takes it though it has one.
	allowsSecrets bool
	isAlone       bool

	present bool
	info    filesys.Info
	digest  projection.Digest
	content []byte // not read if the stamp is the record's
	// source is where that was read from, and erased what has been masked in its chunks.
	source string
	erased []erased.Set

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
	file projection.FileID
	// change is what must be journaled about it, under id if an earlier attempt may have succeeded.
	change projection.Change
	id     ulid.ULID
}

func (s *sighting) known() bool { return s.record.Exists() || s.want.Exists() }

func (s *sighting) identify(state *projection.State) {
	switch {
	case s.record.Exists():
		s.file = s.record.File
	case s.want.Exists():
		s.file = s.want.File
	default:
		s.file = state.IDAt(s.Path)
	}
}

func (s *sighting) is(c projection.Condition, detail string) { s.Condition, s.Detail = c, detail }

// refuse notes that the file cannot be journaled at all.
func (s *sighting) refuse(reason error) {
	if s.is(projection.Skipped, reason.Error()); s.known() {
		s.Condition = projection.Held
	}
}

// gap says what has happened to the file itself since its last version.
func (s *sighting) gap() closest.Gap {
	switch st := s.standing; {
	case !st.ByGit && (st.Condition == projection.Missing || st.Condition == projection.Deleted || st.Condition == projection.Emptied):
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
	if s.present && s.record.Exists() {
		return filing.TypeOf(s.file.Path) != "" && !s.file.IsStray() && s.gap() != closest.Overwritten && s.newest != nil && !isSameThing(s.newest, s.content)
	} else if s.present {
		return s.Condition != accounted && s.Condition != projection.Unrelated
	}
	return s.record.Exists() && s.Condition != projection.Unrelated && !s.standing.isDecidedAbsence()
}

// inspect says what is at a path, and what must be journaled about it.
func (d *Folder) inspect(path string, mode Mode) (*sighting, error) {
	s, differs, err := d.observe(path, mode)
	switch st := s.standing; {
	case err != nil:
		return nil, err
	case !s.present && s.Condition == accounted:
		return s, d.judgeAbsence(s, mode)
	case !differs && s.hasOnlyNewMode():
		return s, d.proposeExecutable(s)
	case !differs:
		return s, nil
	case st.Condition != accounted && st.Digest == s.digest && !s.forced:
		s.is(st.Condition, st.Detail)
		s.Restorable = st.Condition == projection.Held
		return s, nil
	case !s.record.Exists() && s.want.Exists() && isOptional(s.file):
		if s.refuseNamesake(mode); s.Condition != accounted {
			return s, nil
		}
	case !s.known() && filing.TypeOf(s.Path) != "":
		if err := d.takeAsStray(s, mode); err != nil {
			return nil, err
		}
	}
	s.identity, s.wasRemoved = filesys.IdentityOf(d.absolute(path)), d.removed[path]
	newest, err := d.base(path, s.record)
	if err == nil && s.record.Exists() {
		err = d.loadTrail(s)
	} else if err == nil {
		newest.Content, err = d.haunt(s)
	}
	if err != nil {
		return nil, err
	}
	return s, d.examine(s, newest)
}

func (s *sighting) hasOnlyNewMode() bool {
	return s.Condition == accounted && s.content != nil && s.digest == s.record.Digest && s.newExecutable() != nil
}

// refuseNamesake keeps a file that awp does not manage from being replaced by another machine's, or mixed with it unasked.
func (s *sighting) refuseNamesake(mode Mode) {
	const fault = "another machine added a different file of this name; move this one away, or merge the two with awp add"
	if s.file.Scope() == filing.Shared && mode&(Share|Union) == 0 {
		s.refuse(errors.New(fault + " --shared"))
	} else if mode&(Force|Union) == 0 {
		s.refuse(errors.New(fault))
	}
}

// takeAsStray makes a new file in a shared place a private one, if it was never meant for that place and is asked for.
func (d *Folder) takeAsStray(s *sighting, mode Mode) error {
	if mode&Share != 0 || mentionsType(s.content, filing.TypeOf(s.Path)) || filing.Qualifies(s.Path, s.content) {
		return nil
	}
	why, err := d.whyLeftOut(s.Path)
	if s.forced || why == "" && d.state.FollowingOf(s.Path).Share == nil {
		s.file = d.state.PrivateIDAt(s.Path)
	}
	return err
}

func (d *Folder) loadTrail(s *sighting) (err error) {
	if s.trail, err = d.trailAt(s.Path); err == nil {
		s.steps, err = d.stepsAt(s.Path)
	}
	return err
}

// observe looks at a path, and reports whether it has a file that is neither the one on record nor the one that belongs there.
func (d *Folder) observe(path string, mode Mode) (s *sighting, differs bool, err error) {
	s = &sighting{Finding: projection.Finding{Path: path}, forced: mode&Force != 0, allowsSecrets: mode&AllowSecrets != 0, isAlone: mode&alone != 0}
	if s.record, _, err = stored.Get[record](d.table, keyRecord+path); err != nil {
		return s, false, err
	}
	if s.want, err = d.state.PlacedAt(path); err != nil {
		return s, false, err
	}
	if s.record.Exists() && s.want.File != s.record.File {
		if err := d.letGo(s); err != nil {
			return s, false, err
		}
	}
	s.identify(d.state)
	if d.ignore.matches(path, false) {
		s.is(projection.Unrelated, detailIgnored)
		return s, false, nil
	}
	if isAsked := s.forced && (mode&Share != 0 || s.file.Scope() != filing.Shared); !s.known() && !isAsked && isOptional(s.file) {
		if why, err := d.whyLeftOut(path); why != "" || err != nil {
			s.is(projection.Unrelated, why)
			return s, false, err
		}
	}
	if s.standing, s.hadStanding, err = stored.Get[standing](d.table, keyStanding+path); err != nil {
		return s, false, err
	}
	return s, d.differsOnDisk(s), nil
}

func (d *Folder) differsOnDisk(s *sighting) bool {
	var err error
	s.info, err = filesys.Stat(d.absolute(s.Path))
	if err == nil && s.record.Exists() && d.isFolderNow(s.Path, s.info) {
		err = syscall.ENOTDIR
	}
	s.present = err == nil
	switch {
	case isAbsence(err):
		return false
	case err == nil && s.record.Exists() && s.info.Stamp == s.record.Stamp:
		s.digest = s.record.Digest
		return false
	case err == nil:
		err = d.slowly(s, func() error { return d.read(s) })
	}
	if err != nil {
		s.refuse(err)
		return false
	}
	return (!s.record.Exists() || s.digest != s.record.Digest) && (!s.want.Exists() || s.digest != s.want.Digest)
}

// isFolderNow reports whether a folder has the path of a plain file, which has then gone.
func (d *Folder) isFolderNow(path string, info filesys.Info) bool {
	if info.Regular || filing.IsStandard(path) {
		return false
	}
	found, err := os.Stat(d.absolute(path))
	return err == nil && found.IsDir()
}

func (d *Folder) read(s *sighting) error {
	if !s.info.Regular {
		return errors.New("it is not a regular file")
	}
	target, err := filepath.EvalSymlinks(d.absolute(s.Path))
	if err != nil {
		return err
	}
	if names := filing.FoldedNames(strings.TrimPrefix(target, d.dir)); slices.Contains(names, ".awp") || slices.Contains(names, ".git") {
		return errors.New("it is in .awp/ or .git/, where the keys are, or it links into one of them")
	}
	f, err := os.OpenFile(target, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return fmt.Errorf("it cannot be read: %w", errors.Unwrap(err))
	}
	return errors.Join(s.readFrom(f), f.Close())
}

func (s *sighting) readFrom(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	s.source, s.info.Perm = f.Name(), info.Mode().Perm()
	if s.content, err = readContent(s.file.Path, f, info.Size(), s.record.Placement, s.want); err == nil {
		s.digest = projection.DigestOf(s.content)
	}
	return err
}

// accounted is the condition of a file of which there is nothing to tell.
const accounted projection.Condition = ""
