package folder

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/awp/awp/internal/closest"
	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/internal/frontmatter"
	"github.com/awp/awp/internal/merge"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/stored"
)

// A path's trail is the recent versions that it has had in this folder, written or saved, any of which a save
// may have been made from. The newest is the record's, and each of the others is a patch on the next.
const (
	trailSteps = 256
	trailBytes = 8 << 20
	// shortestTrail is kept whatever its size.
	shortestTrail = 4
)

type trail struct {
	// Its steps are numbered from First up to Next.
	First, Next uint64
	Bytes       int
	// Arrived is what the newest version has seen, as [projection.holding.Arrived]. Identity is its file's.
	Arrived  uint64
	Identity filesys.Identity
}

type trailStep struct {
	Back  []merge.Hunk
	Added [][]byte
	// Body is where the newer version's body starts, Authors whose work is new in it, and Time when it came, in Unix ms.
	Body    int
	Authors []journal.Key
	Time    int64
	// Older is the version that it leads back to.
	Older versionMark
}

type versionMark struct {
	Digest  projection.Digest
	Arrived uint64
	After   journal.Hash
}

// A ghost is the record of a file that has been deleted or moved. If the fold still has the file, elsewhere or as removed,
// its content and its trail stay too, since a save of it may yet come to the old path.
type ghost struct {
	Record  record
	Content []byte
}

func stepKey(path string, n uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(keyStep+path+"\x00"), n))
}

func (d *Folder) trailAt(path string) (trail, error) {
	t, _, err := stored.Get[trail](d.table, keyTrail+path)
	return t, err
}

// stepsAt returns a trail's steps, the newest first.
func (d *Folder) stepsAt(path string) (steps []trailStep, err error) {
	err = stored.Each(d.table, keyStep+path+"\x00", func(_ string, step trailStep) error {
		steps = append(steps, step)
		return nil
	})
	slices.Reverse(steps)
	return steps, err
}

// extend adds the step from the newest version of a trail to another. The caller stores the trail.
func (d *Folder) extend(batch *journal.Batch, path string, t *trail, mark versionMark, older, newer []byte, authors []journal.Key) error {
	patch := closest.StepBetween(older, newer)
	data := codec.Encode(trailStep{patch.Back, patch.Added, frontmatter.BodyOffset(newer), authors, d.Now().UnixMilli(), mark})
	batch.Set(d.table, stepKey(path, t.Next), data)
	t.Next, t.Bytes = t.Next+1, t.Bytes+len(data)
	for n := t.Next - t.First; n > trailSteps || n > shortestTrail && t.Bytes > trailBytes; n-- {
		oldest, err := d.table.Get(stepKey(path, t.First))
		if err != nil {
			return err
		}
		batch.Delete(d.table, stepKey(path, t.First))
		t.First, t.Bytes = t.First+1, t.Bytes-len(oldest)
	}
	return nil
}

// An arrival is a version that comes to a path.
type arrival struct {
	content []byte
	// arrived is what it has seen. It has the work of authors or, without any, of those who have changed file since the last version.
	arrived uint64
	authors []journal.Key
	file    projection.Entry
}

func authorsSince(file projection.Entry, arrived uint64) (members []journal.Key) {
	for _, a := range file.Authors {
		if a.Arrived > arrived {
			members = append(members, a.Member)
		}
	}
	return members
}

// remember makes a version the newest of a path's trail, after the one of a record, which need not exist.
func (d *Folder) remember(batch *journal.Batch, path string, old record, older []byte, a arrival) error {
	if a.file.ID.IsView() {
		return nil
	}
	t, err := d.trailAt(path)
	if err != nil {
		return err
	}
	if !old.Exists() {
		d.dropTrail(batch, path, t)
		if t, old, older, err = d.inheritTrail(batch, path, a.file); err != nil {
			return err
		}
	}
	if a.authors == nil {
		a.authors = authorsSince(a.file, t.Arrived)
	}
	if old.Exists() && !slices.Equal(older, a.content) {
		err = d.extend(batch, path, &t, versionMark{old.Digest, t.Arrived, old.After}, older, a.content, a.authors)
	}
	was := t.Identity
	t.Arrived, t.Identity = a.arrived, filesys.IdentityOf(d.absolute(path))
	if a.file.ID.Path != "" {
		d.noteReaders(batch, a.file.ID, was, t.Identity)
	}
	batch.Set(d.table, keyTrail+path, codec.Encode(t))
	batch.Delete(d.table, keyGhost+path)
	return err
}

// inheritTrail copies the trail of the path that a file has moved from, if that has one, and returns its newest version.
func (d *Folder) inheritTrail(batch *journal.Batch, path string, file projection.Entry) (t trail, newest record, content []byte, err error) {
	if file.MovedFrom == "" {
		return t, newest, nil, nil
	}
	from := d.state.PlainPath(projection.FileID{Owner: file.ID.Owner, Path: file.MovedFrom})
	g, _, err := stored.Get[ghost](d.table, keyGhost+from)
	if err == nil && !g.Record.Exists() {
		if g.Record, _, err = stored.Get[record](d.table, keyRecord+from); err == nil {
			g.Content, err = d.table.Get(baseKey(from, g.Record.Digest))
		}
	}
	if err != nil || g.Content == nil {
		return t, newest, nil, err
	}
	if t, err = d.trailAt(from); err != nil {
		return t, newest, nil, err
	}
	g.Record.After = file.After
	return t, g.Record, g.Content, stored.Each(d.table, keyStep+from+"\x00", func(n string, step trailStep) error {
		step.Older.After = file.After
		batch.Set(d.table, keyStep+path+"\x00"+n, codec.Encode(step))
		return nil
	})
}

func (d *Folder) dropTrail(batch *journal.Batch, path string, t trail) {
	for n := t.First; n < t.Next; n++ {
		batch.Delete(d.table, stepKey(path, n))
	}
	batch.Delete(d.table, keyTrail+path)
}

// bury ends a path's record, and leaves its ghost.
func (d *Folder) bury(batch *journal.Batch, path string, old record, hasMoved bool) error {
	if d.setRecord(batch, path, old, record{}); !old.Exists() {
		return nil
	}
	g := ghost{Record: old}
	t, err := d.trailAt(path)
	if !hasMoved && old.File.Scope() != filing.Shared {
		d.dropTrail(batch, path, t)
	} else if err == nil {
		g.Content, err = d.table.Get(baseKey(path, old.Digest))
	}
	batch.Set(d.table, keyGhost+path, codec.Encode(g))
	return err
}

// buryAsFolded is [Folder.bury] for a file that the state no longer has at its path.
func (d *Folder) buryAsFolded(batch *journal.Batch, path string, old record) error {
	file, err := d.state.File(old.File)
	if err != nil {
		return err
	}
	return d.bury(batch, path, old, file.MovedTo != "")
}

// rememberAside adds a save that never stood at its path, or no longer does, to the trail. The next may still be made from it.
func (d *Folder) rememberAside(path string, r record, newest, saved []byte, saver journal.Key) error {
	t, err := d.trailAt(path)
	if err != nil {
		return err
	}
	file, err := d.state.File(r.File)
	if err != nil {
		return err
	}
	batch := d.store.NewBatch()
	if err := d.extend(batch, path, &t, versionMark{r.Digest, t.Arrived, r.After}, newest, saved, []journal.Key{saver}); err != nil {
		return err
	}
	if err := d.extend(batch, path, &t, versionMark{projection.DigestOf(saved), 0, r.After}, saved, newest, authorsSince(file, 0)); err != nil {
		return err
	}
	batch.Set(d.table, keyTrail+path, codec.Encode(t))
	return batch.Commit(false)
}

// familiarAfter is how long a line must have been in the folder for a similar one to be taken as its revision, if it came from elsewhere.
const familiarAfter = 10 * time.Minute

// historyOf returns some steps as a saver sees them.
func (d *Folder) historyOf(t trail, steps []trailStep, newest []byte, saver journal.Key) closest.History {
	h := closest.History{Newest: newest, Cut: t.First > 0}
	for _, step := range steps {
		isForeign := slices.ContainsFunc(step.Authors, func(author journal.Key) bool { return author != saver })
		h.Steps = append(h.Steps, closest.Step{
			Back: step.Back, Added: step.Added, Foreign: isForeign, Familiar: !isForeign || d.Now().Sub(time.UnixMilli(step.Time)) > familiarAfter,
		})
	}
	return h
}
