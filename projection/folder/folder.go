package folder

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/stored"
)

// The keys of a directory's table. Unlike the state, it cannot be rebuilt from events.
const (
	keyAccepted = "a" // path in lower case → nothing
	keyBase     = "b" // path, digest → content
	keyPending  = "c" // path → pendingEdit
	keyRecord   = "d" // path → record
	keyGhost    = "e" // path → ghost
	keyGit      = "g" // → gitMark, from the first look at the whole folder on
	keyDraft    = "h" // path → keptDraft
	keyStanding = "j" // path → standing
	keyShare    = "k" // event → nothing, once the files that it found are apart
	keyApart    = "l" // path → nothing, for a file that is shared only on request
	keyPrivate  = "m" // identity → nothing, for such a file under any name
	keySpared   = "o" // path → the last void event whose text has been left there
	keyStep     = "q" // path, number → trailStep
	keyTrail    = "r" // path → trail
	keyStamp    = "s" // path → the record's stamp again, as each scan reads them all
	keySwap     = "w" // id → swap
)

// Folder keeps a folder in step with a [projection.State]. Neither may be used concurrently.
type Folder struct {
	// Now is its clock.
	Now func() time.Time
	// StaysOpen is set by a daemon, which keeps writing the files after an operation has returned.
	StaysOpen bool

	store   *journal.Store
	state   *projection.State
	authors []*projection.Author
	table   journal.Table

	dir   string // without links
	root  *os.Root
	spool string
	// foreign holds the folders that are on another file system than the spool.
	foreign map[string]bool
	swaps   map[string]*swap
	ignore  ignoreFile

	// adopting is set until the first scan of a folder is over, and upgrading until the first look at one that format 1 has kept.
	adopting, upgrading bool
	due                 time.Time
	// removed holds the paths whose files a watcher has just seen deleted.
	removed map[string]bool
	// unscrubbed is nil except during a scrub, and has the paths whose records have changed in its pauses.
	unscrubbed map[string]bool

	// noticed is nil while every survey looks at every file.
	noticed *noticed
	// busy has, for each large file that a caller is at work on, a channel that closes when it has finished.
	busy map[string]chan struct{}
	// These last for one look. sorted is set once [Folder.sortOut] has run, and ids has the shared files by type and id.
	git    gitView
	sorted bool
	ids    map[string]string
	// gitLines has each folder's .gitignore.
	gitLines map[string][]gitLine
}

// record is the version of a file that was last written to a path, or captured from it.
type record struct {
	projection.Placement
	// Stamp, if set, is the file's while it has this version.
	Stamp filesys.Stamp
	// LookedExecutable is what the file system said of it.
	LookedExecutable bool
}

// Open returns the directory at dir, whose hand edits author signs. Files are prepared in spool,
// a private folder that should be on the same file system. Without one, it writes no file.
func Open(state *projection.State, author *projection.Author, dir, spool string) (*Folder, error) {
	d := &Folder{
		store: state.Store(), state: state, authors: []*projection.Author{author}, table: state.Store().Table("directory"), spool: spool,
		foreign: map[string]bool{}, swaps: map[string]*swap{}, busy: map[string]chan struct{}{}, Now: time.Now,
	}
	var err error
	if d.dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	if err := d.loadSwaps(); err != nil {
		return nil, err
	}
	if err := d.loadMarks(); err != nil {
		return nil, err
	}
	if d.root, err = os.OpenRoot(d.dir); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Folder) loadMarks() error {
	mark, isMarked, err := stored.Get[gitMark](d.table, keyGit)
	if d.git.gitMark = mark; isMarked || err != nil {
		return err
	}
	d.upgrading, err = d.table.HasAny(keyRecord)
	d.adopting = !d.upgrading
	return err
}

// AddAuthor gives the directory a further local member, who signs the edits in its agent's folder.
func (d *Folder) AddAuthor(author *projection.Author) { d.authors = append(d.authors, author) }

// AuthorOf returns who signs the edits of a file: its agent if that is local, and otherwise the first.
func (d *Folder) AuthorOf(id projection.FileID) *projection.Author {
	for _, author := range d.authors {
		if m := d.state.Judged().Member(author.Key()); m != nil && m.Agent.ID == id.Owner {
			return author
		}
	}
	return d.authors[0]
}

// CaptureNoticed is [Folder.Capture] for the paths that a watcher names, each with whether it saw the file there deleted.
func (d *Folder) CaptureNoticed(deleted map[string]bool) error {
	d.removed = deleted
	_, err := d.Capture(0, slices.Sorted(maps.Keys(deleted))...)
	d.removed = nil
	return err
}

// Close releases the folder.
func (d *Folder) Close() error {
	if d.noticed != nil {
		_ = d.noticed.notices.Close() // it was only read
	}
	return d.root.Close()
}

func (d *Folder) absolute(path string) string { return filepath.Join(d.dir, path) }

// catchUp comes before any look at the files, so that they are judged by all that is known.
func (d *Folder) catchUp() error {
	d.sorted, d.ids, d.gitLines = false, nil, map[string][]gitLine{}
	d.lookAtGit()
	d.noticed.take() // before the queue overflows
	if err := errors.Join(d.state.Advance(), d.ignore.refresh(d.dir)); err != nil {
		return err
	} else if err := d.noteShares(); err != nil || len(d.swaps) == 0 {
		return err
	}
	if err := d.recoverSwaps(); err != nil {
		return err
	}
	return d.state.Advance()
}

func baseKey(path string, sum projection.Digest) string {
	return keyBase + path + "\x00" + string(sum[:])
}

func (d *Folder) base(path string, r record) (projection.Version, error) {
	if !r.Exists() {
		return projection.Version{}, nil
	}
	content, err := d.table.Get(baseKey(path, r.Digest))
	return projection.Version{Event: r.Event, Content: content}, err
}

// setRecord replaces a path's record. The new one's base must be stored with it, or before.
func (d *Folder) setRecord(batch *journal.Batch, path string, old, next record) {
	if old.Exists() && (old.Digest != next.Digest || !next.Exists()) {
		batch.Delete(d.table, baseKey(path, old.Digest))
	}
	if d.noticed.note(path); d.unscrubbed != nil {
		d.unscrubbed[path] = true
	}
	batch.Delete(d.table, keyPending+path)
	batch.Delete(d.table, keyStanding+path)
	if next.Exists() {
		stamp := next.Stamp.Packed()
		batch.Set(d.table, keyRecord+path, codec.Encode(next))
		batch.Set(d.table, keyStamp+path, stamp[:])
	} else {
		batch.Delete(d.table, keyStamp+path)
		batch.Delete(d.table, keyRecord+path)
	}
}
