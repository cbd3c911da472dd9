package folder

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// Files are handled in groups, which share their fsyncs and bound the memory in use.
const (
	groupFiles = 128
	groupBytes = 32 << 20
)

// Mode changes how saves are captured.
type Mode uint8

// The modes, which can be combined.
const (
	// DryRun journals nothing.
	DryRun Mode = 1 << iota
	// Force takes a file as it is, even if it looks damaged or is not a standard one.
	Force
	// Union makes a new shared file keep the lines of one that the journal already has.
	Union
	// KeepMissing reports a deletion by hand as damage, and does not journal it yet.
	KeepMissing
	// AllowSecrets journals a save that gives a secret to other members.
	AllowSecrets
	// Share lets Force give other members a plain file that they would not get unasked.
	Share
	// Hasty passes over a large file that another caller is at work on, and does not wait for that.
	Hasty
	// alone marks a group of one large file, whose slow steps run aside.
	alone
)

// Report is what [Folder.Scan] found.
type Report struct {
	Findings []projection.Finding

	folder   *Folder
	unwalked []string
	folders  map[string]bool
}

// Folders returns those in which a save would matter. Only its transaction may call it.
func (report Report) Folders() []string { return slices.Collect(maps.Keys(report.folders)) }

// Scan captures every save in the folder or, given names in lower case, in those of its own entries.
func (d *Folder) Scan(mode Mode, within ...string) (Report, error) {
	if err := d.catchUp(); err != nil {
		return Report{}, err
	}
	suspects, report, err := d.survey(within)
	if err != nil {
		return Report{}, err
	}
	if len(within) == 0 && mode&DryRun == 0 {
		if err := d.sortOut(suspects); err != nil {
			return Report{}, err
		}
	}
	findings, err := d.capture(mode, suspects)
	d.adopting = d.adopting && (!d.sorted || len(within) > 0 || err != nil)
	report.Findings = append(findings, report.Findings...)
	slices.SortFunc(report.Findings, func(a, b projection.Finding) int { return strings.Compare(a.Path, b.Path) })
	return report, err
}

// Capture journals the saves at some paths, and folds them. It reports on each file that is not as it was left.
func (d *Folder) Capture(mode Mode, paths ...string) ([]projection.Finding, error) {
	if err := d.catchUp(); err != nil {
		return nil, err
	}
	return d.capture(mode, paths)
}

func (d *Folder) capture(mode Mode, paths []string) (findings []projection.Finding, err error) {
	err = d.captureGroups(mode, paths, func(group []*sighting) error {
		for _, s := range group {
			if s.Condition != accounted {
				findings = append(findings, s.Finding)
			}
		}
		return nil
	})
	return findings, err
}

// captureGroups captures paths a group at a time, and then hands each group on. Other callers go on between two groups.
func (d *Folder) captureGroups(mode Mode, paths []string, then func([]*sighting) error) error {
	for done := 0; done < len(paths); {
		count, err := d.captureGroup(mode, paths[done:], then)
		if done += count; err != nil {
			return err
		} else if count > 0 && len(paths) > groupFiles {
			d.state.Report("Scanning files", done, len(paths))
			d.aside(func() {})
		}
	}
	return nil
}

// captureGroup returns how many of the first paths it has dealt with. That is none if it must be called again.
func (d *Folder) captureGroup(mode Mode, paths []string, then func([]*sighting) error) (count int, err error) {
	if finished := d.busy[paths[0]]; finished != nil && mode&Hasty != 0 {
		return 1, nil
	} else if finished != nil {
		d.aside(func() { <-finished })
		return 0, nil
	} else if d.isLarge(paths[0]) {
		defer d.occupy(paths[0])()
		mode, paths = mode|alone, paths[:1]
	}
	group, err := d.inspectGroup(mode, paths)
	if err != nil {
		return 0, err
	} else if mode&DryRun != 0 {
		return len(group), then(group)
	}
	if !d.sorted && (d.upgrading || d.git.hasNews() || slices.ContainsFunc(group, (*sighting).needsWholeView)) {
		suspects, _, err := d.survey(nil)
		if err != nil {
			return 0, err
		}
		return 0, d.sortOut(suspects)
	}
	if err := d.journal(group); err != nil {
		return 0, err
	}
	return len(group), then(group)
}

// inspectGroup inspects the first of some paths, as many as make a group.
func (d *Folder) inspectGroup(mode Mode, paths []string) (group []*sighting, err error) {
	added := map[string]string{}
	for size := 0; len(group) < min(len(paths), groupFiles) && size < groupBytes; {
		if next := paths[len(group)]; len(group) > 0 && (d.busy[next] != nil || d.isLarge(next)) {
			break
		}
		s, err := d.inspect(paths[len(group)], mode)
		if err != nil {
			return nil, err
		}
		if save, isSave := s.change.(projection.Save); isSave && !s.record.Exists() {
			save.Union = mode&(Union|Force) != 0 && s.want.Exists()
			if other := added[filing.FoldCase(s.Path)]; other != "" {
				s.change = nil
				s.refuse(namesakeError(other))
			} else {
				s.change, added[filing.FoldCase(s.Path)] = save, s.Path
			}
		}
		s.steps = nil
		group, size = append(group, s), size+max(len(s.content), min(s.want.Size, filing.MaxFileSize))
	}
	return group, nil
}

// journal appends what a group of sightings calls for, and brings their records up to date.
func (d *Folder) journal(group []*sighting) error {
	batch := d.store.NewBatch()
	var drafts []journal.Draft
	for _, s := range group {
		if err := d.storeChunks(s); err != nil {
			return err
		} else if s.change == nil {
			continue
		}
		draft := d.AuthorOf(s.file).Event(s.change)
		if _, isSave := s.change.(projection.Save); isSave {
			if draft.ID = s.id; draft.ID.IsZero() {
				draft.ID = ulid.MustNew(ulid.Now(), rand.Reader)
			}
			batch.Set(d.table, keyPending+s.Path, codec.Encode(pendingEdit{draft.ID, s.digest}))
		}
		drafts = append(drafts, draft)
	}
	var events []*journal.Event
	if len(drafts) > 0 {
		err := batch.Commit(false) // the events' fsync covers it
		if err == nil {
			events, err = d.store.Append(drafts...)
		}
		if err != nil {
			return err
		}
	}
	for _, s := range group {
		var event journal.Hash
		if s.change != nil {
			event, events = events[0].Hash, events[1:]
		}
		if err := d.account(batch, s, event); err != nil {
			return err
		}
	}
	if err := batch.Commit(false); err != nil || len(drafts) == 0 {
		return err
	}
	return d.state.Advance()
}

// account records what is now known about a sighting, whose change, if it has one, became event.
func (d *Folder) account(batch *journal.Batch, s *sighting, event journal.Hash) error {
	switch change := s.change.(type) {
	case projection.Draft:
		s.Draft = event
		batch.Set(d.table, keyDraft+s.Path, codec.Encode(keptDraft{event, s.digest}))
		return nil
	case projection.Removal, projection.Deletion:
		old := s.record
		s.record = record{}
		return d.bury(batch, s.Path, old, false)
	case projection.Save:
		saved := projection.PlacementOf(s.file, s.digest, s.content)
		saved.Event, saved.After, saved.IsExecutable = event, change.After, *cmp.Or(change.Executable, &s.record.IsExecutable)
		return d.accountSave(batch, s, saved)
	}
	if s.Condition == accounted && s.want.Exists() && s.digest == s.want.Digest {
		if err := d.passOnExecutable(s); err != nil {
			return err
		}
	}
	switch old := s.record; {
	case s.stands:
		batch.Set(d.table, keyStanding+s.Path, codec.Encode(s.standing))
	case s.Condition != accounted:
	case !s.present && old.Exists():
		s.record = record{}
		return d.buryAsFolded(batch, s.Path, old)
	case s.want.Exists() && s.digest == s.want.Digest && (!old.Exists() || old.Digest != s.digest):
		file, err := d.state.File(s.want.File)
		if err != nil {
			return err
		}
		older, err := d.base(s.Path, old)
		if err != nil {
			return err
		}
		d.settle(batch, s, s.want)
		return d.remember(batch, s.Path, old, older.Content, arrival{content: s.content, arrived: file.Arrived, file: file})
	case s.want.Exists() && s.digest == s.want.Digest:
		d.settle(batch, s, s.want)
	default:
		d.settle(batch, s, old.Placement)
	}
	return nil
}

func (d *Folder) accountSave(batch *journal.Batch, s *sighting, saved projection.Placement) error {
	old := s.record
	if s.basis.Digest == (projection.Digest{}) { // it has no base, and so is a version of whatever is there now
		file, err := d.state.File(s.file)
		if saved.After = cmp.Or(old.After, file.After); err != nil {
			return err
		}
	}
	if d.settle(batch, s, saved); !s.want.Exists() { // the save may go to a file that has moved, and then this one goes
		d.state.MarkStale(batch, s.Path)
	}
	return d.remember(batch, s.Path, old, s.newest, arrival{
		content: s.content, arrived: s.basis.Arrived, authors: []journal.Key{d.AuthorOf(s.file).Key()}, file: projection.Entry{ID: s.file},
	})
}

// settle makes a version, which the file has, the one on record.
func (d *Folder) settle(batch *journal.Batch, s *sighting, version projection.Placement) {
	next := record{Placement: version, LookedExecutable: isExecutable(s.info.Perm)}
	if !s.record.Exists() && next.Exists() && next.File.IsPlain() {
		batch.Delete(d.table, keyApart+s.Path)
	}
	if s.present && s.info.Stamp.Settled() {
		next.Stamp = s.info.Stamp
	}
	if next.Exists() && (!s.record.Exists() || next.Digest != s.record.Digest || s.change != nil) {
		batch.Set(d.table, baseKey(s.Path, next.Digest), s.content)
	}
	if next != s.record || s.hadStanding || s.change != nil {
		d.setRecord(batch, s.Path, s.record, next)
		s.record = next
	}
}
