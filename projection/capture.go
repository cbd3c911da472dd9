package projection

import (
	"crypto/rand"
	"slices"
	"strings"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/journal"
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
)

// Report is what [Directory.Scan] found.
type Report struct {
	Findings []Finding
	// Folders are those in which a save would matter.
	Folders []string
}

// Scan captures every save in the folder or, given names in lower case, in those of its own entries.
func (d *Directory) Scan(mode Mode, within ...string) (Report, error) {
	if err := d.catchUp(); err != nil {
		return Report{}, err
	}
	suspects, report, err := d.survey(within)
	if err != nil {
		return Report{}, err
	}
	findings, err := d.Capture(mode, suspects...)
	report.Findings = append(findings, report.Findings...)
	slices.SortFunc(report.Findings, func(a, b Finding) int { return strings.Compare(a.Path, b.Path) })
	return report, err
}

// Capture journals the saves at some paths, and folds them. It reports on each file that is not as it was left.
func (d *Directory) Capture(mode Mode, paths ...string) (findings []Finding, err error) {
	if err := d.catchUp(); err != nil {
		return nil, err
	}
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

// captureGroups captures paths a group at a time, and then hands each group on.
func (d *Directory) captureGroups(mode Mode, paths []string, then func([]*sighting) error) error {
	for total := len(paths); len(paths) > 0; {
		var group []*sighting
		added := map[string]string{}
		for size := 0; len(paths) > 0 && len(group) < groupFiles && size < groupBytes; paths = paths[1:] {
			s, err := d.inspect(paths[0], mode)
			if err != nil {
				return err
			}
			if edit, isEdit := s.change.(Edit); isEdit && edit.creates() {
				edit.Union = mode&Union != 0 && s.want.exists()
				if other := added[foldCase(s.Path)]; other != "" {
					s.change = nil
					s.refuse(namesakeError(other))
				} else {
					s.change, added[foldCase(s.Path)] = edit, s.Path
				}
			}
			group, size = append(group, s), size+max(len(s.content), s.want.Size)
		}
		if mode&DryRun == 0 {
			if err := d.journal(group); err != nil {
				return err
			}
		}
		if err := then(group); err != nil {
			return err
		}
		if total > groupFiles {
			d.state.report("Going through files", total-len(paths), total)
		}
	}
	return nil
}

// journal appends what a group of sightings calls for, and brings their records up to date.
func (d *Directory) journal(group []*sighting) error {
	batch := d.state.store.NewBatch()
	var drafts []journal.Draft
	for _, s := range group {
		if s.change == nil {
			continue
		}
		draft := d.authorOf(s.file).Event(s.change)
		if _, isEdit := s.change.(Edit); isEdit {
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
			events, err = d.state.store.Append(drafts...)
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
		d.account(batch, s, event)
	}
	if err := batch.Commit(false); err != nil || len(drafts) == 0 {
		return err
	}
	return d.state.Advance()
}

// account records what is now known about a sighting, whose change, if it has one, became event.
func (d *Directory) account(batch *journal.Batch, s *sighting, event journal.Hash) {
	next := s.record
	switch s.change.(type) {
	case Draft:
		s.Draft = event
		batch.Set(d.table, keyDraft+s.Path, codec.Encode(keptDraft{event, s.digest}))
		return
	case Removal:
		next = record{}
	case Edit:
		next.placement = placement{s.file, s.digest, event, len(s.content)}
	default:
		switch {
		case s.Condition != accounted:
			return
		case !s.present:
			next = record{}
		case s.want.exists() && s.digest == s.want.Digest:
			next.placement = s.want
		}
	}
	if next.Stamp = (filesys.Stamp{}); s.present && s.info.Stamp.Settled() {
		next.Stamp = s.info.Stamp
	}
	if next.exists() && (!s.record.exists() || next.Digest != s.record.Digest) {
		batch.Set(d.table, baseKey(s.Path, next.Digest), s.content)
	}
	if next != s.record {
		d.setRecord(batch, s.Path, s.record, next)
		s.record = next
	}
}
