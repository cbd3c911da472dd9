package gitrepo

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/awp/awp/internal/filesys"
)

// A Look answers for the files below one folder, by their paths from there, while git does nothing new.
// It asks git only when it must, and then once.
type Look struct {
	repo Repo
	dir  string
	// Head and indexStamp are how HEAD's log and the index stood when it began.
	Head, indexStamp filesys.Stamp

	log     func() []move
	index   func() map[string]string // blobs by path
	changes map[move]map[string]blobs
	// dirty are the files that differ from the index, and staged those whose index differs from HEAD.
	dirty, staged, untracked func() map[string]bool
}

// Look returns one for a folder of the work tree.
func (r Repo) Look(dir string) *Look {
	paths := func(args ...string) func() map[string]bool {
		return sync.OnceValue(func() map[string]bool {
			set := map[string]bool{}
			for _, name := range Records(Run(dir, args...)) {
				set[name] = true
			}
			return set
		})
	}
	return &Look{
		repo: r, dir: dir, Head: r.headStamp(), indexStamp: r.indexStamp(), changes: map[move]map[string]blobs{},
		log: sync.OnceValue(func() []move { return readLog(dir) }),
		index: sync.OnceValue(func() map[string]string {
			index := map[string]string{}
			for _, record := range Records(Run(dir, "ls-files", "-z", "--stage")) {
				if entry, name, _ := strings.Cut(record, "\t"); len(strings.Fields(entry)) == 3 {
					index[name] = strings.Fields(entry)[1]
				}
			}
			return index
		}),
		dirty:     paths("diff-files", "-z", "--relative", "--name-only"),
		staged:    paths("diff-index", "-z", "--relative", "--name-only", "--cached", "HEAD", "--"),
		untracked: paths("ls-files", "-z", "--others", "--exclude-standard"),
	}
}

// Steady reports whether git has done nothing since the look began, so that its answers fit together.
func (l *Look) Steady() bool {
	return !l.repo.busy() && l.repo.indexStamp() == l.indexStamp && l.repo.headStamp() == l.Head
}

// Origin is who gave a file its content.
type Origin uint8

// The origins.
const (
	// Person covers what a person then staged or committed.
	Person Origin = iota
	// Pull covers a merge, a rebase and a revert too.
	Pull
	// Checkout covers a switch, a reset, a restore and a stash too.
	Checkout
	// EditedCheckout is a person's edit of what a checkout had put there.
	EditedCheckout
	// Unfinished is the work of a command that is not over yet.
	Unfinished
)

// File is one whose content has changed.
type File struct {
	Path string
	// Since is where the log stood when the content was last as expected, if HEAD may have moved or git has had the file since.
	Since *Mark
	// Replaced is set unless it was written in place, which git never does. Modified is when, in Unix ns.
	Replaced bool
	Modified int64
	// Seen is set if it is back at an earlier version, and CheckedOut if it was last found to be a checkout's.
	Seen, CheckedOut bool
}

// OriginOf says who changed a file. For an [EditedCheckout] or a [Pull], it also returns what git had there before.
func (l *Look) OriginOf(f File) (Origin, []byte) {
	if f.Replaced && l.repo.busy() {
		return Unfinished, nil
	}
	// git writes its index after the files, so most saves need no further look.
	mayBeGits := f.Replaced && l.repo.indexStamp().Modified >= f.Modified
	if !mayBeGits && f.Since == nil {
		return Person, nil
	}
	var before []byte
	origin, blob := l.originOf(f, mayBeGits)
	if blob != "" {
		before = []byte(Run(l.dir, "cat-file", "--filters", "--path=./"+f.Path, blob))
	}
	if f.Replaced && !l.Steady() {
		return Unfinished, nil
	}
	return origin, before
}

func (l *Look) originOf(f File, mayBeGits bool) (_ Origin, blob string) {
	if l.index()[f.Path] == "" {
		return Person, ""
	}
	var c course
	if f.Since != nil {
		c = l.courseOf(f.Path, *f.Since)
	}
	switch isClean := mayBeGits && !l.dirty()[f.Path]; {
	case !isClean && (c.away || f.CheckedOut):
		return EditedCheckout, l.index()[f.Path]
	case !isClean:
		return Person, ""
	case l.isRebasing():
		return Unfinished, ""
	case c.away:
		return Checkout, ""
	case l.staged()[f.Path]:
		if Run(l.dir, "log", "--all", "-1", "--format=%H", "--find-object="+l.index()[f.Path], "--", f.Path) == "" {
			return Person, ""
		}
		return Checkout, ""
	case c.last == nil, c.last.commits() && f.Seen:
		return Checkout, ""
	case c.last.commits():
		return Person, ""
	}
	return Pull, l.changesIn(*c.last)[f.Path].before
}

func (l *Look) isRebasing() bool {
	return exists(filepath.Join(l.repo.Dir, "rebase-merge")) || exists(filepath.Join(l.repo.Dir, "rebase-apply"))
}

// Loss is how a file came to be missing.
type Loss uint8

// The losses.
const (
	// Deleted covers git rm, and what a pull removed.
	Deleted Loss = iota
	// Withdrawn is the work of a checkout, a reset or a stash.
	Withdrawn
	// Untracked is either rm's or git clean's, which leaves no record.
	Untracked
	// Undecided is so while a command is not over.
	Undecided
)

// LossOf says how a file went, which was there when the log stood at a mark.
func (l *Look) LossOf(file string, since Mark) Loss {
	if loss := l.lossOf(file, since); l.Steady() && !l.isRebasing() {
		return loss
	}
	return Undecided
}

func (l *Look) lossOf(file string, since Mark) Loss {
	switch c := l.courseOf(file, since); {
	case l.index()[file] != "":
		return Deleted
	case c.away:
		return Withdrawn
	case c.last != nil, l.staged()[file]:
		return Deleted
	case slices.ContainsFunc(l.movesSince(since), move.resets): // which a stash does too
		return Withdrawn
	}
	return Untracked
}

// HasUntracked reports whether a folder still has a file of its own that git clean would take.
func (l *Look) HasUntracked(folder string) bool {
	for file := range l.untracked() {
		if path.Dir(file) == folder {
			return true
		}
	}
	return false
}
