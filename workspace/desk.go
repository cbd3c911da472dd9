package workspace

import (
	"fmt"
	"slices"
	"time"

	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/folder"
	"github.com/awp/awp/projection/reputation"
)

// A desk is a job's hold on the files. Nothing else changes them meanwhile, and it sees every hand edit of those that it reads.
type desk struct {
	*job
	roster *authority.Roster
	me     *authority.Member
	slug   string // see ownSlug
	now    time.Time
	// report is set once the whole folder has been scanned.
	report *folder.Report
	// scanned are the entries at its top that have been scanned before that.
	scanned []string
	// findings are by path, for the files that have been looked at.
	findings map[string]projection.Finding
	warnings []string
	// signals are set once a gate has needed them.
	signals map[string][]reputation.Record
	// mentions counts the damaged files that the caller has been told of.
	mentions int
}

func atDesk[Out any](j *job, work func(*desk) (Out, error)) (out Out, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	roster, err := j.state.Roster()
	if err != nil {
		return out, err
	}
	d := &desk{job: j, roster: roster, me: roster.Member(j.actor.id()), now: time.Now(), findings: map[string]projection.Finding{}}
	if d.me == nil {
		_, err = j.member()
	} else {
		err = j.state.Advance()
	}
	if err != nil {
		return out, err
	}
	return work(d)
}

// query defines an operation that works at a desk.
func query[In, Out any](name string, run func(*desk, In) (Out, error)) operation[In, Out] {
	return define(name, needsReplica, func(j *job, in In) (Out, error) {
		return atDesk(j, func(d *desk) (Out, error) { return run(d, in) })
	})
}

func (d *desk) warn(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}

func (d *desk) did() string { return d.me.Agent.ID.String() }

func (d *desk) idOf(file string) projection.FileID {
	if projection.ScopeOf(file) == projection.Shared {
		return projection.FileID{Path: file}
	}
	return projection.FileID{Owner: d.me.Agent.ID, Path: file}
}

// pathOf returns where a shared file, or one of the acting agent's, is on this replica.
func (d *desk) pathOf(file string) string { return d.state.PlainPath(d.idOf(file)) }

// scan journals every hand edit, or those within some entries at the top of the folder, once for the job.
func (d *desk) scan(within ...string) error {
	rest := slices.DeleteFunc(slices.Clone(within), func(name string) bool { return slices.Contains(d.scanned, name) })
	if d.report != nil || len(within) > 0 && len(rest) == 0 {
		return nil
	}
	report, err := d.refreshLocked(0, rest...)
	if d.scanned = append(d.scanned, rest...); len(within) == 0 {
		d.report = &report
	}
	for _, f := range report.Findings {
		d.findings[f.Path] = f
	}
	return err
}

// look returns a file, in whatever letter case it has, without a scan of the others.
func (d *desk) look(file string) (projection.Entry, error) {
	entry, err := d.state.FileLike(d.idOf(file))
	if err != nil || d.report != nil {
		d.mention(entry.Path)
		return entry, err
	}
	findings, err := d.directory.Capture(0, entry.Path)
	if err != nil {
		return entry, err
	}
	for _, f := range findings {
		d.findings[f.Path] = f
	}
	d.mention(entry.Path)
	return d.state.FileLike(d.idOf(file))
}

const mostMentions = 3

// mention tells of a file whose save is passed over as damage, since it may have been meant.
func (d *desk) mention(path string) {
	if f := d.findings[path]; f.Condition.IsDamage() && f.Condition != projection.Missing {
		d.tellOf(f, "the journal's version")
	}
}

func (d *desk) tellOf(f projection.Finding, used string) {
	if d.mentions < mostMentions {
		d.mentions++
		d.notify("Using %s: %s", used, Explain(f))
	}
}

// mentionListed also tells of a save that is held back, which a read of one file reports as an obstacle.
func (d *desk) mentionListed(path string) {
	if f := d.findings[path]; f.Condition == projection.Held {
		d.tellOf(f, "the last good version")
	}
	d.mention(path)
}

// obstacle reports a file on disk that the journal does not have as it is, and that nothing may replace.
func (d *desk) obstacle(entry projection.Entry) error {
	switch f := d.findings[entry.Path]; f.Condition {
	case projection.Held, projection.Skipped, projection.Unrelated:
		return failf(codeOf(f), "%s", Explain(f))
	}
	return nil
}

// lookToChange is [desk.look] for a file that is about to be written.
func (d *desk) lookToChange(file string) (projection.Entry, error) {
	entry, err := d.look(file)
	if err != nil {
		return entry, err
	}
	return d.clear(entry)
}

// clear returns a file that is about to be written, or its obstacle. A save that is held for a secret which the job allows is none.
func (d *desk) clear(entry projection.Entry) (projection.Entry, error) {
	if !d.allowSecret || !d.findings[entry.Path].Secret {
		return entry, d.obstacle(entry)
	}
	if _, err := d.directory.Capture(folder.AllowSecrets, entry.Path); err != nil {
		return entry, err
	}
	delete(d.findings, entry.Path)
	return d.state.FileLike(entry.ID)
}

// each visits, in the order of their names, the files whose paths match. Those are all within what it scans.
func (d *desk) each(match func(path string) bool, visit func(projection.Entry), within ...string) error {
	if err := d.scan(within...); err != nil {
		return err
	}
	return d.state.Files(match, func(entry projection.Entry) error {
		d.mentionListed(entry.Path)
		visit(entry)
		return nil
	})
}

// eachOwn is [desk.each] for the acting agent's files, by the paths that they have in its own folder.
func (d *desk) eachOwn(match func(path string) bool, visit func(projection.Entry)) error {
	return d.each(d.viewpoint().owns(match), visit)
}
