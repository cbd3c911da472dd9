package replica

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/awp/awp/internal/gitrepo"
	"github.com/awp/awp/projection/experience"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/socket"
)

// excludePrivate keeps the first agent's memory, user profile and sealed records out of git, unless they are tracked.
// The folders of other agents, and threads/, keep themselves out.
func (r *Replica) excludePrivate() error {
	repo, found := gitrepo.Find(r.Layout.Root)
	if !found || r.Store.End() == 0 {
		return nil
	}
	inner, _ := filepath.Rel(repo.Top, r.Layout.Root)
	inner = strings.TrimSuffix(path.Join("/", filepath.ToSlash(inner)), "/") + "/"
	where := fmt.Sprintf("%q %q", repo.Common, inner)
	// A home that must stay in the workspace, as an archive's does, is left alone.
	if where == r.Settings().Excluded || r.Layout.OwnHome().HasReplica() && r.Layout.ProperHome() == r.Layout.OwnHome() {
		return nil
	}
	memory := "memory/"
	if slices.ContainsFunc(gitrepo.Records(gitrepo.Run(r.Layout.Root, "ls-files", "-z", "--", "memory")), isCode) {
		memory = "memory/**/*.md" // the folder is also a part of the project
	}
	var patterns []string
	for _, name := range []string{memory, "MEMORY.md", "USER.md"} {
		patterns = append(patterns, gitrepo.Literal(inner)+gitrepo.InAnyCase(name))
	}
	patterns = append(patterns, gitrepo.Literal(inner)+experience.PrivateFolder,
		gitrepo.Literal(inner)+experience.OutputFolder)
	added, err := repo.Exclude(fmt.Sprintf("awp: the agent's private files in %q. To let git have one, delete its line.",
		inner), patterns)
	if err == nil && added && len(gitrepo.Ignored(r.Layout.Root, "USER.md", "MEMORY.md", "memory/day.md")) < 3 {
		err = errors.New("git is not installed, or a line of a .gitignore overrules info/exclude")
	}
	return r.Amend(func(s *home.Settings) {
		if s.Excluded = where; err != nil {
			s.Untold = fmt.Sprintf("git may stage the private files %s, MEMORY.md and USER.md, as awp could not exclude them: %v. Name them at the end of .gitignore.", memory, err)
		} else if added {
			s.Untold = fmt.Sprintf("git now leaves out the private %s, MEMORY.md, USER.md, %s and %s, "+
				"except for what it already tracks. To undo this, delete awp's lines in %s.",
				memory, experience.PrivateFolder, experience.OutputFolder, repo.ExcludeFile())
		}
	})
}

func isCode(file string) bool {
	return !slices.Contains([]string{".md", ".json", ".txt", ".gitkeep", ".keep"}, strings.ToLower(path.Ext(file)))
}

// TakeNotices returns, once, what the replica has done unasked and a user should know.
func (r *Replica) TakeNotices(req socket.Request) (notices []string) {
	if !req.Attended || r.Settings().Untold == "" {
		return nil
	}
	_ = r.Amend(func(s *home.Settings) { // or else it is said again
		notices, s.Untold = input.Distinct([]string{s.Untold}), ""
	})
	return notices
}
