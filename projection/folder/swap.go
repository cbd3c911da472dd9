package folder

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
	"github.com/awp/awp/projection/chunked"
)

// A file is written in four steps:
//
//  1. The new bytes go to a temporary file, and are synced.
//  2. The swap is recorded durably, so that a crash invents no edit.
//  3. The two files change places in one step. The temporary name now has whatever was displaced.
//  4. If that is not what was expected, a save raced with the swap, and is journaled against the old base.
//
// A program that read the file before step 3, and opens or replaces it afterwards, saves over the new version.
// The trail then tells what it had read.

// swap is the durable note of a write in progress.
type swap struct {
	ID   string
	Path string
	// Beside is the folder of the temporary file, if the spool cannot be used.
	Beside   string
	Old, New record
	// Seen is the digest of what was at the path, or zero if nothing was.
	Seen projection.Digest
	// Lingering is set once the swap is over but a writer still has the displaced file open.
	// Base is then what that file is compared with.
	Lingering bool
	Base      projection.Version

	file projection.Entry // what New is a version of
}

type fileWrite struct {
	*swap
	content []byte
	perm    fs.FileMode
	// follows allows the path to lead through a link.
	follows bool
	// seen is what was at its path.
	seen *sighting

	target filesys.Name
	err    error
}

// errRetry marks a write that the next round can do better.
var errRetry = errors.New("the file changed while it was being written")

func (d *Folder) temporary(s *swap) string {
	if s.Beside != "" {
		return filepath.Join(s.Beside, ".awp-"+s.ID)
	}
	return filepath.Join(d.spool, s.ID)
}

func (d *Folder) planWrite(s *sighting, restoring bool) (*fileWrite, error) {
	w := &fileWrite{
		swap: &swap{ID: rand.Text(), Path: s.Path, Old: s.record, New: record{Placement: s.want}, Seen: s.digest},
		perm: s.info.Perm, seen: s,
		// A cloned repository can supply links, so another agent's new file never goes through one.
		follows: restoring || s.record.Exists() || s.want.File.Owner == d.state.Own(),
	}
	if !s.want.Exists() {
		return w, nil
	}
	if w.perm == 0 && isOptional(s.want.File) && s.want.File.Scope() != filing.Shared { // it may well be a secret
		w.perm = 0o600
	}
	if !s.present || s.want.IsExecutable != s.record.IsExecutable {
		w.perm = withExecutable(w.perm, s.want.IsExecutable)
	}
	entry, err := d.state.File(s.want.File)
	w.content, w.file = entry.Version.Content, entry
	return w, err
}

func (d *Folder) swapAll(writes []*fileWrite) error {
	if len(writes) == 0 {
		return nil
	}
	var group errgroup.Group
	group.SetLimit(16)
	for _, w := range writes {
		if w.target, w.err = d.locate(w); w.err != nil {
			continue
		}
		defer w.target.Dir.Close()
		if d.foreign[w.target.Dir.Name()] {
			w.Beside = w.target.Dir.Name()
		}
		if w.New.Exists() && w.seen.isAlone {
			w.err = d.fillAside(w)
		} else if w.New.Exists() {
			group.Go(func() error { w.err = d.fill(w); return nil })
		}
	}
	_ = group.Wait()

	batch := d.store.NewBatch()
	var ready []*fileWrite
	for _, w := range writes {
		if w.err != nil {
			_ = os.Remove(d.temporary(w.swap))
			continue
		}
		if w.New.Exists() {
			batch.Set(d.table, baseKey(w.Path, w.New.Digest), w.content)
		}
		batch.Set(d.table, keySwap+w.ID, codec.Encode(w.swap))
		ready, d.swaps[w.ID] = append(ready, w), w.swap
	}
	if err := batch.Commit(true); err != nil {
		return err
	}

	var landed, failed []*swap
	folders := map[string]*os.File{}
	for _, w := range ready {
		if w.err = d.exchange(w); w.err != nil {
			failed = append(failed, w.swap)
			continue
		}
		landed, folders[w.target.Dir.Name()] = append(landed, w.swap), w.target.Dir
	}
	for _, folder := range folders {
		group.Go(func() error { return durable.SyncNames(folder) })
	}
	if err := errors.Join(group.Wait(), d.abandon(failed)); err != nil {
		return err
	}
	for _, s := range landed {
		d.state.MarkCurrent(batch, s.Path)
	}
	return d.finish(batch, landed)
}

func (d *Folder) fill(w *fileWrite) error {
	f, err := os.OpenFile(d.temporary(w.swap), os.O_WRONLY|os.O_CREATE|os.O_EXCL, withExecutable(0o666, w.New.IsExecutable))
	if err != nil {
		return err
	}
	if w.perm != 0 {
		err = f.Chmod(w.perm)
	}
	return errors.Join(err, chunked.Copy(f, d.state, w.New.File.Owner, w.content), f.Sync(), f.Close())
}

func (d *Folder) fillAside(w *fileWrite) error {
	err := d.slowly(w.seen, func() error { return d.fill(w) })
	if now, _ := d.state.PlacedAt(w.Path); now != w.New.Placement || errors.Is(err, errChanging) {
		return errRetry
	}
	return err
}

func (d *Folder) exchange(w *fileWrite) error {
	folder, name := filepath.Split(d.temporary(w.swap))
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	switch temporary := (filesys.Name{Dir: dir, Base: name}); {
	case !w.New.Exists():
		err = filesys.Move(w.target, temporary)
	case w.Seen == projection.Digest{}:
		err = filesys.Move(temporary, w.target)
	default:
		err = filesys.Exchange(temporary, w.target)
	}
	switch {
	case errors.Is(err, syscall.EXDEV) && w.Beside == "":
		d.foreign[w.target.Dir.Name()] = true
		return errRetry
	case errors.Is(err, fs.ErrExist), errors.Is(err, fs.ErrNotExist):
		return errRetry
	}
	return err
}

// locate opens the folder that a write goes to, and makes it if it must.
func (d *Folder) locate(w *fileWrite) (filesys.Name, error) {
	existing, rest := d.absolute(w.Path), ""
	for {
		// To remove a link is not to remove what it points to.
		_, err := os.Lstat(existing)
		if err == nil && (rest != "" || w.New.Exists()) {
			break
		}
		if err != nil && (!errors.Is(err, fs.ErrNotExist) || existing == d.dir) {
			return filesys.Name{}, err
		}
		existing, rest = filepath.Dir(existing), filepath.Join(filepath.Base(existing), rest)
	}
	resolved, err := filepath.EvalSymlinks(existing)
	if err != nil {
		return filesys.Name{}, errors.New("a link on its path points to nothing")
	}
	root, name := d.root, w.Path
	if resolved != existing {
		if !w.follows {
			return filesys.Name{}, errors.New("its path goes through a link, and awp writes another agent's new file through a link only if you run awp restore")
		}
		if root, err = os.OpenRoot(filepath.Dir(resolved)); err != nil {
			return filesys.Name{}, err
		}
		defer root.Close()
		name = filepath.Join(filepath.Base(resolved), rest)
	}
	if err := makeFolder(root, path.Dir(name)); err != nil {
		return filesys.Name{}, err
	}
	dir, err := root.Open(path.Dir(name))
	return filesys.Name{Dir: dir, Base: path.Base(name)}, err
}

func isAgentFolder(folder string) bool { return path.Dir(folder) == filing.AgentsFolder }

func makeFolder(root *os.Root, folder string) error {
	if _, err := root.Stat(folder); !errors.Is(err, fs.ErrNotExist) || folder == "." {
		return err
	}
	if err := makeFolder(root, path.Dir(folder)); err != nil {
		return err
	}
	err := root.Mkdir(folder, 0o777)
	if err == nil && (isAgentFolder(folder) || folder == filing.ViewsFolder) {
		err = root.WriteFile(path.Join(folder, gitIgnore), []byte("*\n"), 0o666)
	}
	return errors.Join(err, durable.SyncDir(root.Open(path.Dir(folder))))
}

// explain leaves out the temporary paths that a system error names.
func explain(err error) string {
	if errors.Is(err, syscall.ENOSPC) {
		return journal.ErrDiskFull.Error()
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}
