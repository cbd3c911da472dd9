package files

import (
	"context"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/workspace/internal/input"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// AddOp journals files as they are, even ones that look damaged, and follows a folder from then on. A file that is not
// an AWP file is private to its agent, unless it is shared. What cannot be taken is named, and the rest goes in.
var AddOp = op.Declare("add", op.Writes, func(ctx context.Context, w *op.Handle, req FilesRequest) (FilesResult, error) {
	size, err := measureStep.Call(ctx, w, req)
	if err != nil {
		return FilesResult{}, err
	} else if size.HasFolder {
		w.Notifyf("Files that are new to %s: %d, with %s.", map[bool]string{false: "the journal", true: "the team"}[req.Shared], size.Files, humanize.IBytes(size.Bytes))
	}
	return addStep.Call(ctx, w, req)
}).
	Command("add PATH...", "Add files or folders to the journal, or record a file that awp held back or took for damaged\n"+
		"An added folder is followed, so new files in it are journaled too. Added files are private to the agent, unless you give --shared.",
		".                 # every file that .gitignore and .awpignore do not exclude", "--shared skills/")

// A selection is the files that a request names.
type selection struct {
	folder.Census
	folders []string
}

func selectFiles(tx *replica.Txn, paths []string) (s selection, err error) {
	if err := input.CheckInside(paths); err != nil {
		return s, err
	}
	for _, named := range paths {
		info, err := os.Stat(tx.Replica.Layout.Absolute(named))
		if err != nil {
			return s, op.Failf(op.CodeNotFound, "there is no file %s", named)
		} else if info.IsDir() {
			s.folders = append(s.folders, named)
		}
		within, err := tx.Folder.CensusOf(named, math.MaxInt)
		if s.Files, s.Left = append(s.Files, within.Files...), append(s.Left, within.Left...); err != nil {
			return s, err
		}
	}
	s.Files = slices.Compact(slices.Sorted(slices.Values(s.Files)))
	return s, nil
}

type measure struct {
	HasFolder bool
	Files     int
	Bytes     uint64
}

var measureStep = replica.Query("add.measure", func(tx *replica.Txn, req FilesRequest) (m measure, err error) {
	s, err := selectFiles(tx, req.Paths)
	m.HasFolder = len(s.folders) > 0
	for _, path := range s.Files {
		placed, err := tx.State.PlacedAt(path)
		if err != nil {
			return m, err
		} else if info, absent := os.Stat(tx.Replica.Layout.Absolute(path)); absent == nil && isNew(placed, req) {
			m.Files, m.Bytes = m.Files+1, m.Bytes+uint64(info.Size())
		}
	}
	return m, err
})

func isNew(placed projection.Placement, req FilesRequest) bool {
	return !placed.Exists() || req.Shared && placed.File.IsPlain() && placed.File.Scope() == filing.Private
}

// rehearseShare lists all that other members would get, but for what turns out to have a secret.
func rehearseShare(tx *replica.Txn, s selection, req FilesRequest) (FilesResult, error) {
	result := FilesResult{Followed: s.folders, Skipped: s.Left}
	for _, path := range s.Files {
		if placed, err := tx.State.PlacedAt(path); err != nil {
			return result, err
		} else if isNew(placed, req) {
			result.Paths = append(result.Paths, path)
		}
	}
	return result, nil
}

var addStep = replica.Write("add", func(tx *replica.Txn, req FilesRequest) (result FilesResult, err error) {
	s, err := selectFiles(tx, req.Paths)
	if err != nil {
		return result, err
	}
	mode := folder.Force
	if tx.Job.AllowSecret {
		mode |= folder.AllowSecrets
	}
	switch {
	case req.DryRun && req.Shared:
		return rehearseShare(tx, s, req)
	case req.DryRun:
		mode |= folder.DryRun
	case req.Shared:
		mode |= folder.Share
		err = share(tx, req.Paths, s.Files)
	default:
		err = follow(tx, s.folders)
	}
	if err != nil {
		return result, err
	}
	findings, err := tx.Folder.Capture(mode, s.Files...)
	if err != nil {
		return result, err
	}
	tx.WriteFiles(s.Files...)
	for _, path := range req.Paths {
		if f := tx.State.FollowingOf(path); f.Share != nil && !req.Shared && !req.DryRun {
			tx.Notify("%s is shared, so every member reads what is journaled there.", f.Root)
		} else if stray, err := tx.State.FileAt(path); err == nil && stray.Exists && stray.ID.IsStray() {
			tx.Notify("%s is private, until its frontmatter has the line type: %s.", path, filing.TypeOf(path))
			if invisible := filing.FindInvisible(path, stray.Version.Content); invisible != nil {
				tx.Notify("%s, %v.", path, invisible)
			}
		}
	}
	result.Followed = s.folders
	return result, result.note(slices.Concat(findings, s.Left), req.Paths)
})

// note sorts what an add has found. It fails if a file that was named has not gone in.
func (r *FilesResult) note(findings []projection.Finding, named []string) error {
	for _, f := range findings {
		if f.Condition == projection.Added || f.Condition == projection.Edited {
			r.Paths = append(r.Paths, f.Path)
		} else {
			r.Skipped = append(r.Skipped, f)
		}
	}
	var faults []string
	code := op.CodeInvalid
	for _, f := range r.Skipped {
		if slices.Contains(named, f.Path) && f.Secret {
			faults, code = append(faults, replica.Explain(f)), op.CodeSecret
		} else if slices.Contains(named, f.Path) {
			faults = append(faults, f.Path+" cannot be added: "+f.Detail)
		}
	}
	if len(faults) == 0 {
		return nil
	} else if len(r.Paths) > 0 {
		faults = append(faults, "The other files were added.")
	}
	return op.Failf(code, "%s", strings.Join(faults, "\n"))
}

// follow makes folders private ones that are followed, apart from those that are shared and in use as such.
func follow(tx *replica.Txn, folders []string) error {
	for _, path := range folders {
		isInUse, err := tx.State.HasWithin(path)
		if err != nil {
			return err
		} else if f := tx.State.FollowingOf(path); f.Root != path && (f.Share == nil || !isInUse) {
			if err := setRule(tx, path, false); err != nil {
				return err
			}
		}
	}
	return nil
}

// setRule starts or ends the private following of a path, for the agent whose folder that is in.
func setRule(tx *replica.Txn, path string, ends bool) error {
	id := tx.State.PrivateIDAt(path)
	rule := projection.Follow{Rule: projection.Rule{Path: id.Path, Ends: ends}}
	if err := rule.Check(); err != nil {
		return op.Invalidf("%s cannot be followed: %v", path, err)
	} else if _, err := tx.Job.Member(); err != nil {
		return err
	} else if _, err := tx.Append(tx.Folder.AuthorOf(id).Event(rule)); err != nil {
		return err
	}
	return tx.State.Advance()
}

// share has some paths shared, and takes those of their files that are private out of the journal, to go in anew.
func share(tx *replica.Txn, paths, files []string) error {
	var shares []projection.Change
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return filing.ScopeOf(path) != filing.Private })
	for _, path := range paths {
		rule := projection.Share{Rule: projection.Rule{Path: path}}
		switch {
		case path == "." || rule.Check() != nil:
			return op.Invalidf("%s cannot be shared, as it includes an agent's own files; "+
				"share other folders by name, and use awp memory log --shared for what every agent should remember", path)
		case tx.State.IsShared(path):
		case tx.Me.Role < authority.Admin:
			return op.Failf(op.CodeForbidden, "only an admin can share a new path; ask an admin to run awp add --shared for %s, or put it in a folder that is already shared", path)
		default:
			shares = append(shares, rule)
		}
	}
	if tx.Me.Role < authority.Writer {
		return op.Failf(op.CodeForbidden, "a reader may not change shared files; ask an admin to raise your role with awp member role")
	} else if err := tx.Job.ScreenTexts("the path", [][]byte{[]byte(strings.Join(paths, "\n"))}); err != nil {
		return err
	} else if err := appendAll(tx, shares); err != nil {
		return err
	}
	for _, path := range paths {
		if tx.State.FollowingOf(path).Share == nil {
			if err := setRule(tx, path, true); err != nil {
				return err
			}
		}
	}
	_, err := depart(tx, files, func(file projection.Entry) bool {
		return file.ID.Scope() == filing.Private && !file.ID.IsStray() && tx.State.FollowingOf(file.Path).Share != nil
	})
	return err
}

func appendAll(tx *replica.Txn, changes []projection.Change) error {
	if len(changes) == 0 {
		return nil
	} else if _, err := tx.Job.AppendChanges(changes...); err != nil {
		return err
	}
	return tx.State.Advance()
}

// depart takes some of the plain files at some paths out of the journal, and returns their paths. They stay on disk.
func depart(tx *replica.Txn, paths []string, isWanted func(projection.Entry) bool) (departed []string, err error) {
	var drafts []journal.Draft
	for _, path := range paths {
		file, err := tx.State.FileAt(path)
		if err != nil {
			return nil, err
		} else if !file.Exists || !file.ID.IsPlain() || file.ID.IsRival() || !isWanted(file) {
			continue
		}
		author := tx.Folder.AuthorOf(file.ID)
		if file.ID.Scope() == filing.Shared {
			author = tx.Actor.Author
		}
		departed, drafts = append(departed, path), append(drafts, author.Event(file.Departure()))
	}
	if len(drafts) > 0 {
		_, err = tx.Append(drafts...)
	}
	return departed, err
}
