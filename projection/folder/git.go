package folder

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// Canary is an empty folder that git does not show, but that git clean takes. Nothing else tells that one has run.
const Canary = ".awp/untouched"

// gitMark is how git stood at the last look at the whole folder.
type gitMark struct {
	Stamp     filesys.Stamp
	Log       gitrepo.Mark
	HasCanary bool
}

// gitView is what a directory knows of the work tree that it is in.
type gitView struct {
	gitMark
	// look is nil outside a work tree.
	look *gitrepo.Look
	// cleaned is set if the canary has gone since the mark.
	cleaned bool
	// inner has the names that lead from the top of the work tree to the workspace.
	inner []string
}

func (g gitView) moved() bool { return g.look != nil && g.look.Head != g.Stamp }

func (g gitView) hasNews() bool { return g.look != nil && (g.moved() || g.cleaned || !g.HasCanary) }

func (d *Folder) lookAtGit() {
	repo, found := gitrepo.Find(d.dir)
	if d.git = (gitView{gitMark: d.git.gitMark}); found {
		_, err := os.Lstat(d.absolute(Canary))
		d.git.look, d.git.cleaned = repo.Look(d.dir), d.git.HasCanary && err != nil
		if inner, err := filepath.Rel(repo.Top, d.dir); err == nil && inner != "." {
			d.git.inner = strings.Split(filepath.ToSlash(inner), "/")
		}
	}
}

// markGit notes that all of git's doings so far have been seen.
func (d *Folder) markGit(batch *journal.Batch) {
	g := &d.git
	if g.moved() {
		if mark := g.look.Mark(); g.look.Steady() {
			g.Stamp, g.Log = g.look.Head, mark
		}
	}
	if g.look != nil && (g.cleaned || !g.HasCanary) && d.spool != "" {
		g.HasCanary, g.cleaned = d.root.MkdirAll(Canary, 0o777) == nil, false
	}
	batch.Set(d.table, keyGit, codec.Encode(g.gitMark))
}

// originOf says who gave a file its content and, for a pull or an edit of a checkout, what git had there before.
func (d *Folder) originOf(s *sighting) (gitrepo.Origin, []byte) {
	switch {
	case d.git.look == nil || d.adopting:
		return gitrepo.Person, nil
	case !s.present && s.isEarlier && !d.git.look.Steady(): // a write has displaced it while git was at work
		return gitrepo.Unfinished, nil
	case !s.present:
		return gitrepo.Person, nil
	}
	origin, before := d.git.look.OriginOf(gitrepo.File{
		Path: s.Path, Since: s.standing.Since, Modified: s.info.Stamp.Modified, Seen: s.isEarlier, CheckedOut: s.standing.ByGit,
		Replaced: s.identity != s.trail.Identity || s.identity.Born == 0,
	})
	if origin == gitrepo.Pull && s.isEarlier && !d.goesBack(s, projection.DigestOf(before)) { // git is only catching up
		return gitrepo.Checkout, nil
	}
	return origin, before
}

// goesBack reports whether a file is at an earlier version than the one with some digest.
func (d *Folder) goesBack(s *sighting, from projection.Digest) bool {
	arrivalOf := func(sum projection.Digest) uint64 { return d.state.ArrivalOf(s.file, sum) }
	if age := ageOf(s.steps, from); age > 0 && ageOf(s.steps, s.digest) > 0 {
		return age < ageOf(s.steps, s.digest)
	}
	return from == s.record.Digest || arrivalOf(from) > arrivalOf(s.digest) && arrivalOf(s.digest) > 0
}

// holdForGit keeps what git has put at a path out of the journal.
func (d *Folder) holdForGit(s *sighting, origin gitrepo.Origin) {
	s.is(projection.Held, "git put this version there")
	if s.Restorable = s.known() || s.isEarlier; !s.Restorable {
		s.Detail = "git put it there; run awp add to journal it as it is"
	}
	if s.standing.Since == nil {
		s.standing.Since = new(d.git.Log)
	}
	// A pull writes its files before it says that it was one, so a new verdict is looked at again.
	if origin == gitrepo.Unfinished || !s.standing.ByGit {
		d.lookAgainAt(d.Now().Add(moment))
	}
	if origin == gitrepo.Unfinished {
		s.Detail, s.Restorable = "git is still at work on it", false
	}
	s.standing = standing{Since: s.standing.Since, ByGit: s.standing.ByGit || origin == gitrepo.Checkout}
	s.stands = true
}
