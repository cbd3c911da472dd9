// Package gitrepo finds the git work tree that a folder is in, and tells git's doings there from a person's.
// It asks the git program for what is not a plain file, and writes only to info/exclude.
package gitrepo

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/awp/awp/internal/filesys"
)

// Repo is a work tree.
type Repo struct {
	// Top is its top folder, Dir is git's folder for it, and Common is the one that all work trees of the repository share.
	Top, Dir, Common string
}

// Find returns the work tree that dir is in, which need not exist yet.
func Find(dir string) (Repo, bool) {
	for ; ; dir = filepath.Dir(dir) {
		if repo, found := At(dir); found || dir == filepath.Dir(dir) {
			return repo, found
		}
	}
}

// At returns the work tree whose top folder is dir.
func At(dir string) (Repo, bool) {
	dotGit := filepath.Join(dir, ".git")
	info, err := os.Stat(dotGit)
	if err != nil {
		return Repo{}, false
	}
	repo := Repo{dir, dotGit, dotGit}
	if !info.IsDir() { // a further work tree, or a submodule
		repo.Dir = pathIn(dotGit, dir)
		if repo.Common = pathIn(filepath.Join(repo.Dir, "commondir"), repo.Dir); repo.Common == "" {
			repo.Common = repo.Dir
		}
	}
	return repo, repo.Dir != "" && exists(filepath.Join(repo.Dir, "HEAD")) && exists(filepath.Join(repo.Common, "objects"))
}

// MainCheckout returns the checkout that this is a further work tree of, or "". Both must say so.
func (r Repo) MainCheckout() string {
	if r.Dir == r.Common || pathIn(filepath.Join(r.Dir, "gitdir"), r.Dir) != filepath.Join(r.Top, ".git") {
		return ""
	}
	return filepath.Dir(r.Common)
}

// pathIn returns what one of git's small files points to, or "".
func pathIn(file, base string) string {
	text, _ := filesys.ReadRegular(file, 1<<20)
	path := strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir:"))
	if path == "" {
		return ""
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(base, path)
	}
	path, _ = filepath.EvalSymlinks(path)
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// busy reports whether git is changing files right now. A lock that a crash has left is passed over once it is old.
func (r Repo) busy() bool {
	info, err := os.Lstat(filepath.Join(r.Dir, "index.lock"))
	return err == nil && time.Since(info.ModTime()) < time.Minute
}

func (r Repo) indexStamp() filesys.Stamp {
	info, _ := filesys.Stat(filepath.Join(r.Dir, "index")) // a new repository has none
	return info.Stamp
}

// headStamp changes whenever the work tree's HEAD moves.
func (r Repo) headStamp() filesys.Stamp {
	info, err := filesys.Stat(filepath.Join(r.Dir, "logs", "HEAD"))
	if err != nil {
		info, _ = filesys.Stat(filepath.Join(r.Dir, "reftable", "tables.list"))
	}
	return info.Stamp
}

// Run returns what git prints in dir, or "" if it fails, as it does where it is not installed.
func Run(dir string, args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	// A repository's own configuration could name a program for git to run.
	git := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false"}, args...)...)
	git.Dir = dir
	git.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { // which a hook inherits
		name, _, _ := strings.Cut(variable, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	out, err := git.Output()
	if err != nil {
		return ""
	}
	return string(out)
}

// Records splits what git prints with -z.
func Records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
