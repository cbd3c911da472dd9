package folder

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// Write brings the files up to date with the journal. It first captures any save that it would replace.
// A file that cannot be written is reported, and tried again by the next call.
func (d *Folder) Write() ([]projection.Finding, error) { return d.write(0, d.state.Stale, nil) }

// WriteAtLeast is [Folder.Write] for an operation, which should not wait for the files of others. A folder that stays
// open writes those too only if they are few and small.
func (d *Folder) WriteAtLeast(paths ...string) ([]projection.Finding, error) {
	isOwn := map[string]bool{}
	for _, path := range paths {
		isOwn[path] = true
	}
	return d.write(Hasty, func() []string {
		stale := d.state.Stale()
		areMany := d.StaysOpen && len(stale) > len(paths)+groupFiles
		return slices.DeleteFunc(stale, func(path string) bool { return !isOwn[path] && (areMany || d.isLarge(path)) })
	}, nil)
}

// Restore is [Folder.Write], but also replaces the files at paths if they are damaged, or held with a draft.
func (d *Folder) Restore(paths ...string) ([]projection.Finding, error) {
	batch, restore := d.store.NewBatch(), map[string]bool{}
	for _, path := range paths {
		restore[path] = true
		d.state.MarkStale(batch, path)
	}
	if err := batch.Commit(false); err != nil {
		return nil, err
	}
	return d.write(0, d.state.Stale, restore)
}

const detailUnaccepted = "another agent has written it, and tools may run it without asking you"

// writeRounds bounds how often one call merges a save that raced with it.
const writeRounds = 4

func (d *Folder) write(mode Mode, stale func() []string, restore map[string]bool) (findings []projection.Finding, err error) {
	failed := map[string]bool{}
	for range writeRounds {
		if err := d.catchUp(); err != nil {
			return nil, err
		}
		paths := slices.DeleteFunc(stale(), func(path string) bool { return failed[path] })
		if len(paths) == 0 || d.spool == "" {
			break
		}
		err := d.captureGroups(mode|KeepMissing, paths, func(group []*sighting) error {
			failures, err := d.writeGroup(group, restore)
			for _, f := range failures {
				failed[f.Path] = true
			}
			findings = append(findings, failures...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return findings, nil
}

func (d *Folder) writeGroup(group []*sighting, restore map[string]bool) (failures []projection.Finding, err error) {
	batch := d.store.NewBatch()
	var writes []*fileWrite
	var current []string
	for _, s := range group {
		if s.want, err = d.state.PlacedAt(s.Path); err != nil {
			return nil, err
		}
		if err := d.spare(batch, s); err != nil {
			return nil, err
		}
		waits, err := d.isUnaccepted(s.Path, cmp.Or(s.want.File, s.record.File))
		switch {
		case err != nil:
			return nil, err
		case waits && (s.isOutdated() || restore[s.Path]) && !s.mustStay():
			failures = append(failures, projection.Finding{Path: s.Path, Condition: projection.Unaccepted, Detail: detailUnaccepted})
			continue
		case restore[s.Path] && s.IsReplaceable() && !waits:
		case !s.isOutdated():
			current = append(current, s.Path)
			continue
		case s.mustStay():
			failures = append(failures, s.Finding)
			continue
		}
		if !s.present && !s.want.Exists() {
			if err := d.buryAsFolded(batch, s.Path, s.record); err != nil {
				return nil, err
			}
			current = append(current, s.Path)
			continue
		}
		if !restore[s.Path] {
			if err := d.setAside(s); err != nil {
				return nil, err
			}
		}
		w, err := d.planWrite(s, restore[s.Path])
		if err != nil {
			return nil, err
		}
		writes = append(writes, w)
	}
	for _, path := range current {
		d.state.MarkCurrent(batch, path)
	}
	if err := batch.Commit(false); err != nil {
		return nil, err
	}
	unwritten, err := d.perform(writes)
	return append(failures, unwritten...), err
}

// perform returns the writes that have failed for good.
func (d *Folder) perform(writes []*fileWrite) (failures []projection.Finding, err error) {
	if err := d.swapAll(writes); err != nil {
		return nil, err
	}
	for _, w := range writes {
		if w.err != nil && !errors.Is(w.err, errRetry) {
			failures = append(failures, projection.Finding{Path: w.Path, Condition: projection.Unwritten, Detail: explain(w.err)})
		}
	}
	return failures, nil
}

func (s *sighting) isOutdated() bool {
	return s.want.Exists() != s.record.Exists() || s.want.Digest != s.record.Digest
}

// mustStay reports whether only a restore may write there. A file in the place of one that git took would keep git from bringing that back.
func (s *sighting) mustStay() bool {
	return s.Condition == projection.Held || s.Condition == projection.Skipped || s.Condition == projection.Unrelated || s.Condition == projection.Missing && s.standing.ByGit
}

// spare holds a file that is about to lose the text of this replica's own void events.
func (d *Folder) spare(batch *journal.Batch, s *sighting) error {
	if !s.isOutdated() || s.Condition != accounted || !s.present || !s.record.Exists() {
		return nil
	}
	void, err := d.state.Disowned(s.file)
	if void == nil {
		return err
	}
	if spared, err := d.table.Get(keySpared + s.Path); err != nil || bytes.Equal(spared, void) {
		return err
	}
	s.is(projection.Held, "its last save breaks a rule that came at the same time, which awp conflicts names")
	if d.state.Judged().Removed(d.AuthorOf(s.file).Key()) {
		s.Detail = "it has changes from a member that was removed before it sent them"
	}
	s.Restorable = true
	d.setRecord(batch, s.Path, s.record, record{})
	batch.Set(d.table, keyStanding+s.Path, codec.Encode(standing{Condition: projection.Held, Detail: s.Detail, Digest: s.digest}))
	batch.Set(d.table, keySpared+s.Path, void)
	return nil
}

// setAside journals how a torn or reverted file differs from its base, before it is replaced unasked.
func (d *Folder) setAside(s *sighting) error {
	member, err := d.state.Judged().Present(d.AuthorOf(s.file).Key())
	if err != nil || !s.record.Exists() || s.Condition != projection.Torn && s.Condition != projection.Reverted {
		return nil
	}
	base, err := d.base(s.Path, s.record)
	if err != nil {
		return err
	}
	saved := projection.Version{Event: base.Event, Content: s.content}
	var change projection.Change = projection.Aside{Path: s.record.File.Path, Passages: projection.NewEdit(s.Path, saved, base.Content).AllPassages()}
	if id, refusal := projection.Permit(member, change); refusal != nil || id != s.record.File {
		change = d.draftOf(s)
	}
	draft := d.AuthorOf(s.file).Event(change)
	id := projection.DigestOf(slices.Concat([]byte(s.Path), s.digest[:], base.Event[:])) // the same again if the write fails
	draft.ID = ulid.ULID(id[:len(draft.ID)])
	_, err = d.store.Append(draft)
	return err
}
