package folder

import (
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/stored"
)

// seededSteps is how far back a trail goes that is made from the journal.
const seededSteps = 8

// upgrade takes over a folder that a release of format 1 has kept. What was damage to that stays damage, and each
// file gets a trail, as an editor may have an earlier version open.
func (d *Folder) upgrade(batch *journal.Batch, gone []*sighting, others []string) error {
	for _, s := range gone {
		batch.Set(d.table, keyStanding+s.Path, codec.Encode(standing{Condition: projection.Missing, Detail: "it is gone from the folder"}))
	}
	for _, path := range others {
		s, differs, err := d.observe(path, 0)
		if err != nil {
			return err
		} else if !differs {
			continue
		}
		st := standing{Since: new(d.git.Log)} // so a save that has been committed since is not taken for git's own
		if undoes, err := d.state.WouldUndo(s.file, s.digest); err != nil {
			return err
		} else if undoes {
			st = standing{Condition: projection.Reverted, Detail: detailReverted, Digest: s.digest}
		}
		batch.Set(d.table, keyStanding+path, codec.Encode(st))
	}
	return stored.Each(d.table, keyRecord, func(path string, r record) error {
		if err := d.seedTrail(batch, path, r); err != nil || batch.Size() < groupBytes {
			return err
		}
		return batch.Commit(false)
	})
}

func (d *Folder) seedTrail(batch *journal.Batch, path string, r record) error {
	if r.File.IsView() {
		return nil
	}
	var recent, upToRecord []projection.Entry
	err := d.state.History(r.File, func(version projection.Entry) {
		if recent = append(recent[max(0, len(recent)-seededSteps):], version); version.Version.Event == r.Event {
			upToRecord = recent
		}
	})
	if err != nil || len(upToRecord) < 2 || projection.DigestOf(upToRecord[len(upToRecord)-1].Version.Content) != r.Digest {
		return err
	}
	var t trail
	for i, newer := range upToRecord[1:] {
		older := upToRecord[i]
		mark := versionMark{Digest: projection.DigestOf(older.Version.Content), Arrived: older.Arrived}
		if err := d.extend(batch, path, &t, mark, older.Version.Content, newer.Version.Content, authorsSince(newer, older.Arrived)); err != nil {
			return err
		}
		t.Arrived = newer.Arrived
	}
	batch.Set(d.table, keyTrail+path, codec.Encode(t))
	return nil
}
