package folder

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/oklog/ulid/v2"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/internal/stored"
)

// finish ends swaps that took place, adding to batch.
func (d *Folder) finish(batch *journal.Batch, swaps []*swap) error {
	next := make([]swap, len(swaps))
	for i, s := range swaps {
		var err error
		if next[i], err = d.captureDisplaced(*s); err != nil {
			return err
		}
		if !s.Lingering {
			if err := d.land(batch, s); err != nil {
				return err
			}
		}
		if !next[i].Lingering {
			batch.Delete(d.table, keySwap+s.ID)
		} else if !s.Lingering || next[i].Seen != s.Seen {
			batch.Set(d.table, keySwap+s.ID, codec.Encode(next[i]))
		}
	}
	if err := batch.Commit(false); err != nil {
		return err
	}
	for i, s := range swaps {
		if *s = next[i]; !s.Lingering {
			d.forget(s)
		}
		if !s.New.Exists() {
			d.pruneAgentFolder(path.Dir(s.Path))
			d.pruneFolders(s.Path, s.Old.File)
		}
	}
	return nil
}

// land makes what a swap wrote the version on record.
func (d *Folder) land(batch *journal.Batch, s *swap) error {
	if !s.New.Exists() {
		return d.buryAsFolded(batch, s.Path, s.Old)
	}
	older, err := d.base(s.Path, s.Old)
	if err != nil {
		return err
	}
	newer, err := d.base(s.Path, s.New)
	if err != nil {
		return err
	}
	if s.file.ID != s.New.File { // after a crash
		if s.file, err = d.state.File(s.New.File); err != nil {
			return err
		}
	}
	if s.New.File.IsPlain() {
		info, _ := filesys.Stat(d.absolute(s.Path)) // it may have gone again
		s.New.LookedExecutable = isExecutable(info.Perm)
		batch.Delete(d.table, keyApart+s.Path)
	}
	d.setRecord(batch, s.Path, s.Old, s.New)
	return d.remember(batch, s.Path, s.Old, older.Content, arrival{content: newer.Content, arrived: s.file.Arrived, file: s.file})
}

// captureDisplaced journals a save that the swap displaced, and returns the swap as it then stands.
func (d *Folder) captureDisplaced(s swap) (swap, error) {
	wasLingering := s.Lingering
	s.Lingering = false
	f, err := os.OpenFile(d.temporary(&s), os.O_RDONLY|filesys.NoFollow|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ELOOP) {
		return s, nil
	}
	found := &sighting{Finding: projection.Finding{Path: s.Path}, record: s.Old, want: s.New.Placement}
	if found.identify(d.state); err == nil {
		s.Lingering = filesys.HasWriter(f) // before reading, so that no write falls between the two
		err = errors.Join(found.readFrom(f), f.Close())
	}
	if err != nil {
		s.Lingering = true // what cannot be journaled is at least not deleted
		found.digest = s.Seen
	}
	if !wasLingering && (s.Lingering || found.digest != s.Seen) {
		if s.Base, err = d.base(s.Path, s.Old); err != nil {
			return s, err
		}
	}
	if found.digest == s.Seen {
		return s, nil
	}
	s.Seen = found.digest
	if !wasLingering && s.Old.Exists() { // the trail still ends at the old version
		if err := d.loadTrail(found); err != nil {
			return s, err
		}
	}
	if err := d.examine(found, s.Base); err != nil {
		return s, err
	} else if err := d.storeChunks(found); err != nil || found.change == nil {
		return s, err
	}
	draft := d.AuthorOf(found.file).Event(found.change)
	id := projection.DigestOf(append([]byte(s.ID), found.digest[:]...)) // the same again after a crash
	draft.ID = ulid.ULID(id[:len(draft.ID)])
	events, err := d.store.Append(draft)
	if _, isSave := found.change.(projection.Save); !isSave || err != nil {
		return s, err
	}
	s.Base = projection.Version{Event: events[0].Hash, Content: found.content}
	if !wasLingering && s.Old.Exists() {
		err = d.rememberAside(s.Path, s.Old, found.newest, found.content, d.AuthorOf(found.file).Key())
	}
	return s, err
}

// abandon ends swaps that did not take place.
func (d *Folder) abandon(swaps []*swap) error {
	batch := d.store.NewBatch()
	for _, s := range swaps {
		if s.New.Digest != s.Old.Digest {
			batch.Delete(d.table, baseKey(s.Path, s.New.Digest))
		}
		batch.Delete(d.table, keySwap+s.ID)
	}
	// Durably, since a swap without its temporary file passes for one that took place.
	if err := batch.Commit(true); err != nil {
		return err
	}
	for _, s := range swaps {
		d.forget(s)
	}
	return nil
}

func (d *Folder) forget(s *swap) {
	delete(d.swaps, s.ID)
	_ = os.Remove(d.temporary(s)) // loadSwaps sweeps up what this leaves
}

// pruneAgentFolder removes another agent's folder once its files have gone.
func (d *Folder) pruneAgentFolder(folder string) {
	if !isAgentFolder(folder) {
		return
	}
	if entries, _ := fs.ReadDir(d.root.FS(), folder); len(entries) == 1 && entries[0].Name() == gitIgnore {
		_ = d.root.RemoveAll(folder)
		_ = d.root.Remove(filing.AgentsFolder) // unless it holds more
	}
}

// pruneFolders removes the folder of a file's files, or of some plain ones, once the last of those has gone.
func (d *Folder) pruneFolders(file string, id projection.FileID) {
	isPlain := id.Path == file && id.IsPlain()
	for folder := path.Dir(file); (filing.IsNested(file) || isPlain) && folder != "."; folder = path.Dir(folder) {
		if path.Dir(folder) == "." && (!isPlain || d.state.FollowingOf(folder).Root != "" || d.state.HoldsStandardFiles(folder)) {
			return
		} else if info, err := d.root.Lstat(folder); err != nil || !info.IsDir() || d.root.Remove(folder) != nil {
			return
		}
	}
}

func (d *Folder) loadSwaps() error {
	if d.spool == "" {
		return nil
	} else if err := os.MkdirAll(d.spool, 0o700); err != nil {
		return err
	}
	err := stored.Each(d.table, keySwap, func(id string, s swap) error {
		d.swaps[id] = &s
		return nil
	})
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(d.spool)
	for _, entry := range entries {
		if d.swaps[strings.TrimSuffix(entry.Name(), filesys.AsideSuffix)] == nil {
			_ = os.Remove(filepath.Join(d.spool, entry.Name()))
		}
	}
	return err
}

// recoverSwaps ends the swaps that a crash, an error or a lingering writer left open.
func (d *Folder) recoverSwaps() error {
	var landed, failed []*swap
	for _, s := range d.swaps {
		if s.Lingering || d.tookPlace(s) {
			landed = append(landed, s)
		} else {
			failed = append(failed, s)
		}
	}
	return errors.Join(d.abandon(failed), d.finish(d.store.NewBatch(), landed))
}

func (d *Folder) tookPlace(s *swap) bool {
	temporary := d.temporary(s)
	if _, err := os.Lstat(temporary); err != nil {
		_ = os.Rename(temporary+filesys.AsideSuffix, temporary)
	} else {
		_ = os.Remove(temporary + filesys.AsideSuffix)
	}
	if sum, err := s.digestOf(temporary); !errors.Is(err, fs.ErrNotExist) {
		return !s.New.Exists() || sum != s.New.Digest
	}
	sum, err := s.digestOf(d.absolute(s.Path))
	return s.New.Exists() && err == nil && sum != s.Seen
}

func (s *swap) digestOf(file string) (projection.Digest, error) {
	f, err := os.Open(file)
	if err != nil {
		return projection.Digest{}, err
	}
	found := sighting{record: s.Old, want: s.New.Placement, file: cmp.Or(s.New.File, s.Old.File)}
	err = errors.Join(found.readFrom(f), f.Close())
	return found.digest, err
}
