package folder

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

const (
	// moment is how long a file must stay away to count as deleted. Editors and git take one away to replace it.
	moment = time.Second
	// manyFiles, or more, that go at once are damage.
	manyFiles = 6
)

// A standing is what an earlier look found at a path, and what no later one could tell from the file alone.
// It lasts until the file is journaled, replaced or back as it was.
type standing struct {
	// Condition, if set, holds while the file has Digest, which is zero while it is missing.
	Condition projection.Condition
	Detail    string
	Digest    projection.Digest
	// Gone is when a missing file went, in Unix ms, until it is decided what that means.
	Gone int64
	// Since is where git's log stood before the file changed. ByGit is set if a checkout or a stash did that.
	Since *gitrepo.Mark
	ByGit bool
}

func (st standing) isDecidedAbsence() bool {
	return st.Gone == 0 && (st.Condition == projection.Missing || st.Condition == projection.Deleted)
}

func isAbsence(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Due returns when the folder should be scanned again to decide about a file that has just gone, or zero.
func (d *Folder) Due() time.Time { return d.due }

func (d *Folder) lookAgainAt(at time.Time) {
	if at.After(d.due) {
		d.due = at
	}
}

// sortOut decides what takes a view of the whole folder: which files have moved, which have been deleted, and which git has changed.
// It is given every path that may have changed.
func (d *Folder) sortOut(suspects []string) error {
	d.sorted, d.due = true, time.Time{}
	if !d.adopting {
		if err := d.journalRenames(suspects); err != nil {
			return err
		}
	}
	gone, others, err := d.divide(suspects)
	if err != nil {
		return err
	}
	batch := d.store.NewBatch()
	if d.upgrading {
		err = d.upgrade(batch, gone, others)
		gone = nil
	} else if d.git.moved() && !d.adopting {
		err = d.noteGitsMoves(batch, others)
	}
	if err != nil {
		return err
	}
	for _, s := range gone {
		d.findLoss(s)
	}
	if err := batch.Commit(false); err != nil {
		return err
	}
	if gone, err = d.journalMoves(gone, others); err != nil {
		return err
	}
	d.decide(batch, slices.DeleteFunc(gone, func(s *sighting) bool { return !s.want.Exists() || s.standing.isDecidedAbsence() }))
	if d.git.hasNews() || d.upgrading || d.adopting {
		d.markGit(batch)
	}
	d.upgrading = false
	return batch.Commit(false)
}

// divide returns those of some paths whose files have gone, and the others.
func (d *Folder) divide(paths []string) (gone []*sighting, others []string, err error) {
	for _, path := range paths {
		if info, err := filesys.Stat(d.absolute(path)); !isAbsence(err) && !d.isFolderNow(path, info) {
			others = append(others, path)
			continue
		}
		s, _, err := d.observe(path, 0)
		if err != nil {
			return nil, nil, err
		} else if s.record.Exists() && !s.present && s.Condition == accounted {
			gone = append(gone, s)
		}
	}
	return gone, others, nil
}

// noteGitsMoves gives the files that have changed the place in git's log from which to judge them.
func (d *Folder) noteGitsMoves(batch *journal.Batch, paths []string) error {
	for _, path := range paths {
		s, differs, err := d.observe(path, 0)
		if err != nil {
			return err
		} else if differs && s.standing.Since == nil {
			s.standing.Since = new(d.git.Log)
			batch.Set(d.table, keyStanding+path, codec.Encode(s.standing))
		}
	}
	return nil
}

func (d *Folder) findLoss(s *sighting) {
	switch st := &s.standing; {
	case st.isDecidedAbsence() && st.ByGit:
		s.loss = gitrepo.Withdrawn
	case !st.isDecidedAbsence() && d.git.look != nil:
		if st.Since == nil {
			st.Since = new(d.git.Log)
		}
		s.loss = d.git.look.LossOf(s.Path, *st.Since)
	}
}

// decide tells deletions from damage, once the last of the files has been away for a moment.
func (d *Folder) decide(batch *journal.Batch, gone []*sighting) {
	byHand := slices.DeleteFunc(slices.Clone(gone), func(s *sighting) bool { return s.loss == gitrepo.Withdrawn || s.loss == gitrepo.Undecided })
	isCleaned, isMass := d.isCleaned(byHand), len(byHand) >= manyFiles
	var last time.Time
	for _, s := range byHand {
		folder, err := os.Stat(d.absolute(path.Dir(s.Path)))
		isMass = isMass || err != nil && len(byHand) > 1
		if s.standing.Gone == 0 {
			if s.standing.Gone = d.Now().UnixMilli(); err == nil { // it went before its folder last changed
				s.standing.Gone = min(s.standing.Gone, max(1, folder.ModTime().UnixMilli()))
			}
		}
		if went := time.UnixMilli(s.standing.Gone); went.After(last) {
			last = went
		}
	}
	for _, s := range gone {
		st := standing{Condition: projection.Missing, Since: s.standing.Since}
		switch obstacle := d.whyNotDeleted(s); {
		case s.loss == gitrepo.Undecided:
			st.Detail, st.Gone = "git is still at work on it", d.Now().UnixMilli()
			d.lookAgainAt(d.Now().Add(moment))
		case s.loss == gitrepo.Withdrawn:
			st.Detail, st.ByGit = "git removed it", true
		case s.loss == gitrepo.Untracked && isCleaned:
			st.Detail = "git clean removed it"
		case obstacle != "":
			st.Detail = obstacle
		case isMass:
			st.Detail = "many files disappeared at once"
		case d.Now().Before(last.Add(moment)) && filing.FoldCase(s.file.Path) != filing.BootstrapFile:
			st.Detail, st.Gone = "it has only just disappeared, and counts as deleted if it does not come back", s.standing.Gone
			d.lookAgainAt(last.Add(moment))
		default:
			st.Condition = projection.Deleted
		}
		batch.Set(d.table, keyStanding+s.Path, codec.Encode(st))
	}
}

// isCleaned reports whether untracked files went by git clean: it took the canary, or all that their folders had.
func (d *Folder) isCleaned(gone []*sighting) bool {
	untracked := slices.DeleteFunc(slices.Clone(gone), func(s *sighting) bool { return s.loss != gitrepo.Untracked })
	return d.git.cleaned || len(untracked) > 1 && len(untracked) == len(gone) && len(gone) < manyFiles &&
		!slices.ContainsFunc(untracked, func(s *sighting) bool { return d.git.look.HasUntracked(path.Dir(s.Path)) })
}

// whyNotDeleted says why a file's going is no deletion in any case, or is empty.
func (d *Folder) whyNotDeleted(s *sighting) string {
	switch {
	case filing.IsRootFile(s.file.Path):
		return "it is one of the files that make up an agent"
	case s.file.IsRival():
		return detailRival
	case !d.mayMake(s.file, s.deletion()):
		return "it may not be deleted from this machine"
	}
	return ""
}

// mayMake reports whether a change by hand would stand, and be one to a file.
func (d *Folder) mayMake(id projection.FileID, c projection.Change) bool {
	member, err := d.state.Judged().Present(d.AuthorOf(id).Key())
	if err != nil {
		return false
	}
	permitted, err := projection.Permit(member, c)
	return err == nil && permitted == id && d.state.Try(member, c, d.Now()) == nil
}

func (s *sighting) deletion() projection.Deletion {
	return projection.Deletion{Removal: projection.Removal{Path: s.file.Path, Seen: s.record.Digest}, Scope: s.file.Scope(), ByHand: true}
}

// judgeAbsence reports a file that has gone, or makes that a deletion.
func (d *Folder) judgeAbsence(s *sighting, mode Mode) error {
	switch st := s.standing; {
	case !s.record.Exists() || !s.want.Exists():
	case st.Condition == projection.Deleted && mode&KeepMissing == 0:
		file, err := d.state.File(s.file)
		removal := s.deletion()
		if s.want.Digest == s.record.Digest { // which may have a rollup's counts
			removal.Removal = file.Removal()
		}
		s.Condition, s.change = projection.Deleted, removal
		return err
	case st.Condition == projection.Missing:
		s.is(projection.Missing, st.Detail)
	default:
		s.is(projection.Missing, "it is gone from the folder")
	}
	return nil
}
