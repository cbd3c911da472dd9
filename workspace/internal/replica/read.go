package replica

import (
	"slices"
	"strings"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/scaffold"
)

// IDOf returns that of a shared file, or of one of the acting agent's.
func (tx *Txn) IDOf(file string) projection.FileID {
	if filing.ScopeOf(file) == filing.Shared {
		return projection.FileID{Path: file}
	}
	return projection.FileID{Owner: tx.Me.Agent.ID, Path: file}
}

// PathOf returns where a shared file, or one of the acting agent's, is on this replica.
func (tx *Txn) PathOf(file string) string { return tx.State.PlainPath(tx.IDOf(file)) }

// Scan journals every hand edit, or those within some entries at the top of the folder, once for the job.
func (tx *Txn) Scan(within ...string) error {
	rest := slices.DeleteFunc(slices.Clone(within), func(name string) bool { return slices.Contains(tx.scanned, name) })
	if tx.Report != nil || len(within) > 0 && len(rest) == 0 {
		return nil
	}
	report, err := tx.Rescan(folder.Hasty, rest...)
	if tx.scanned = append(tx.scanned, rest...); len(within) == 0 {
		tx.Report = &report
	}
	for _, f := range report.Findings {
		tx.Findings[f.Path] = f
	}
	return err
}

// ScanAndWait is [Txn.Scan] for work that must know every file. It also waits for the large ones that are being stored.
func (tx *Txn) ScanAndWait() error {
	err := tx.Scan()
	tx.Folder.AwaitLargeFiles()
	return err
}

// File returns a file, in whatever letter case it has, without a scan of the others.
func (tx *Txn) File(file string) (projection.Entry, error) {
	entry, err := tx.State.FileLike(tx.IDOf(file))
	if err != nil || tx.Report != nil {
		tx.mention(entry.Path)
		return entry, err
	}
	findings, err := tx.Folder.Capture(0, entry.Path)
	if err != nil {
		return entry, err
	}
	for _, f := range findings {
		tx.Findings[f.Path] = f
	}
	tx.mention(entry.Path)
	return tx.State.FileLike(tx.IDOf(file))
}

const mostMentions = 3

// MentionNone is for an operation whose result lists the damaged files itself.
func (tx *Txn) MentionNone() { tx.mentions = mostMentions }

// mention tells of a file whose save is passed over as damage, since it may have been meant.
func (tx *Txn) mention(path string) {
	if f := tx.Findings[path]; f.Condition.IsDamage() && f.Condition != projection.Missing {
		tx.tellOf(f, "the journal's version")
	}
}

func (tx *Txn) tellOf(f projection.Finding, used string) {
	if tx.mentions < mostMentions {
		tx.mentions++
		tx.Notify("Using %s: %s", used, Explain(f))
	}
}

// MentionListed also tells of a save that is held back, which a read of one file reports as an obstacle.
func (tx *Txn) MentionListed(path string) {
	if f := tx.Findings[path]; f.Condition == projection.Held {
		tx.tellOf(f, "the last good version")
	}
	tx.mention(path)
}

// Obstacle reports a file on disk that the journal does not have as it is, and that nothing may replace.
func (tx *Txn) Obstacle(entry projection.Entry) error {
	switch f := tx.Findings[entry.Path]; f.Condition {
	case projection.Held, projection.Skipped, projection.Unrelated:
		return op.Failf(codeOf(f), "%s", Explain(f))
	}
	return nil
}

// FileToChange is [Txn.File] for a file that is about to be written.
func (tx *Txn) FileToChange(file string) (projection.Entry, error) {
	entry, err := tx.File(file)
	if err != nil {
		return entry, err
	}
	return tx.CheckWritable(entry)
}

// CheckWritable returns a file that is about to be written, or its obstacle. A save that is held for a secret which the
// job allows is none.
func (tx *Txn) CheckWritable(entry projection.Entry) (projection.Entry, error) {
	if !tx.Job.AllowSecret || !tx.Findings[entry.Path].Secret {
		return entry, tx.Obstacle(entry)
	}
	if _, err := tx.Folder.Capture(folder.AllowSecrets, entry.Path); err != nil {
		return entry, err
	}
	delete(tx.Findings, entry.Path)
	return tx.State.FileLike(entry.ID)
}

// EachFile visits, in the order of their names, the files whose paths match. Those are all within what it scans.
func (tx *Txn) EachFile(match func(path string) bool, visit func(projection.Entry), within ...string) error {
	if err := tx.Scan(within...); err != nil {
		return err
	}
	return tx.State.Files(match, func(entry projection.Entry) error {
		if !entry.ID.IsStray() {
			tx.MentionListed(entry.Path)
			visit(entry)
		}
		return nil
	})
}

// EachOwnFile is [Txn.EachFile] for the acting agent's files, by the paths that they have in its own folder.
func (tx *Txn) EachOwnFile(match func(path string) bool, visit func(projection.Entry)) error {
	return tx.EachFile(tx.Viewpoint().Owns(match), visit)
}

// TopOf returns the first name in a path.
func TopOf(path string) string {
	top, _, _ := strings.Cut(path, "/")
	return top
}

// OwnFile returns one of the acting agent's files, which need not exist.
func (tx *Txn) OwnFile(name scaffold.AgentFile) (entry projection.Entry, err error) {
	if entry, err = tx.File(string(name)); err != nil || entry.Exists {
		return entry, err
	}
	if err := tx.Scan(); err != nil { // it may be new, and in another letter case
		return entry, err
	}
	return tx.File(string(name))
}

// FollowMove returns the file that has moved away from a path, and says so, or else what is there.
func (tx *Txn) FollowMove(entry projection.Entry) (projection.Entry, error) {
	if entry.MovedTo == "" {
		return entry, nil
	}
	now, err := tx.State.Follow(entry)
	if err != nil {
		return entry, err
	}
	if now, err = tx.File(now.ID.Path); err != nil || !now.Exists {
		return entry, err
	}
	tx.Notify("%s has moved to %s.", entry.Path, now.Path)
	return now, nil
}

// A Viewpoint is the folder of the agent whose files are wanted: "" at the top, or else with its last slash.
type Viewpoint string

// Viewpoint returns the acting agent's.
func (tx *Txn) Viewpoint() Viewpoint {
	return Viewpoint(strings.TrimSuffix(tx.PathOf(home.IdentityFile), home.IdentityFile))
}

// Owns returns a test for those of the agent's files whose paths in its own folder match.
func (v Viewpoint) Owns(match func(path string) bool) func(local string) bool {
	return func(local string) bool {
		inner, isBelow := strings.CutPrefix(local, string(v))
		return isBelow && match(inner)
	}
}

// Covers reports whether a path is that of a shared file, or of one of the agent's own.
func (v Viewpoint) Covers(local string) bool {
	path, isBelow := strings.CutPrefix(local, string(v))
	return filing.ScopeOf(local) == filing.Shared || filing.IsCommon(local) || isBelow && !strings.HasPrefix(path, "agents/")
}

// Sees returns a path as if the agent's files were at the top, and whether it is Markdown that it covers.
func (v Viewpoint) Sees(local string) (path string, seen bool) {
	return strings.TrimPrefix(local, string(v)), v.Covers(local) && strings.HasSuffix(strings.ToLower(local), ".md")
}
