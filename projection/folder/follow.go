package folder

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

// The reasons why a file is left alone.
const (
	detailIgnored    = IgnoreFile + " matches it"
	detailGitIgnored = gitIgnore + " matches it"
	detailScratch    = "it is named like a scratch file"
	detailLink       = "it is a link"
	detailUnrelated  = "it is not an AWP file"
	detailApart      = "it was private, or was here before its folder was shared; run awp add --shared to give it to every member"
	detailGuarded    = "tools may run it, so it is shared only if you run awp add --shared"
)

// isOptional reports whether a file is journaled only if someone asks for it, or for its folder.
func isOptional(id projection.FileID) bool { return !filing.IsStandard(id.Path) || id.IsStray() }

// whyLeftOut says why a new plain file is not journaled unasked, or is empty.
func (d *Folder) whyLeftOut(file string) (string, error) {
	f := d.state.FollowingOf(file)
	if f.Root == "" {
		return detailUnrelated, nil
	}
	info, err := os.Lstat(d.absolute(file))
	if why := d.whyPassedOver(f.Root, file, false, err == nil && info.Mode()&fs.ModeSymlink != 0); why != "" || f.Share == nil {
		return why, nil
	}
	if isApart, err := d.isApart(file); isApart || err != nil {
		return detailApart, err
	} else if isGuarded(file) && !d.state.IsLocal(f.Share.Author) && !d.isAccepted(file) {
		return detailGuarded, nil
	}
	return "", nil
}

func privateKey(id filesys.Identity) string { return keyPrivate + string(codec.Encode(id)) }

// isApart reports whether a file is shared only on request. It is known by its path, which a save keeps, and by its
// identity, which a rename keeps.
func (d *Folder) isApart(file string) (bool, error) {
	id := filesys.IdentityOf(d.absolute(file))
	byPath, err := d.table.Get(keyApart + file)
	byIdentity, identityErr := d.table.Get(privateKey(id))
	if id == (filesys.Identity{}) || (byPath == nil) == (byIdentity == nil) {
		return byPath != nil, cmp.Or(err, identityErr)
	}
	batch := d.store.NewBatch()
	d.setApart(batch, file)
	return true, batch.Commit(false)
}

func (d *Folder) setApart(batch *journal.Batch, file string) {
	batch.Set(d.table, keyApart+file, nil)
	batch.Set(d.table, privateKey(filesys.IdentityOf(d.absolute(file))), nil)
}

// noteReaders keeps a private file from being shared by a rename, once a version of it has some identity.
func (d *Folder) noteReaders(batch *journal.Batch, file projection.FileID, was, now filesys.Identity) {
	if !file.IsPlain() {
		return
	}
	batch.Delete(d.table, privateKey(was))
	if file.Scope() == filing.Private {
		batch.Set(d.table, privateKey(now), nil)
	} else {
		batch.Delete(d.table, privateKey(now))
	}
}

// whyPassedOver says why following a folder does not take something in it, or is empty.
func (d *Folder) whyPassedOver(root, name string, isFolder, isLink bool) string {
	switch {
	case name == root:
	case d.ignore.matches(name, isFolder):
		return detailIgnored
	case d.gitIgnores(root, name, isFolder):
		return detailGitIgnored
	case !isFolder && scratchName().MatchString(path.Base(name)):
		return detailScratch
	case isLink: // which may lead to anything
		return detailLink
	}
	return ""
}

// isFollowed reports whether a folder can hold plain files that are journaled unasked or, if it is passed over, says why.
func (d *Folder) isFollowed(folder string, isLink bool) (is bool, why string) {
	if slices.ContainsFunc(d.state.Followed(), func(f projection.Following) bool {
		return filing.IsWithin(f.Root, folder) && (!isLink || f.Share == nil || d.state.IsLocal(f.Share.Author))
	}) {
		return true, ""
	}
	root := d.state.FollowingOf(folder).Root
	if root == "" {
		return false, ""
	} else if isLink {
		return false, detailLink
	}
	why = d.whyPassedOver(root, folder, true, false)
	return why == "", why
}

// noteShares sets apart the files that a folder has when this replica learns that it is shared. Nobody here has said
// that others may read those.
func (d *Folder) noteShares() error {
	fresh := map[journal.Hash]bool{}
	for _, f := range d.state.Followed() {
		if f.Share == nil || f.Share.Local() {
			continue
		} else if seen, err := d.table.Get(keyShare + string(f.Share.Hash[:])); err != nil {
			return err
		} else if seen == nil {
			fresh[f.Share.Hash] = true
		}
	}
	if len(fresh) == 0 {
		return nil
	}
	l := listing{folders: map[string]bool{}}
	if err := d.walk(&l, ".", d.dir); err != nil {
		return err
	}
	batch := d.store.NewBatch()
	for _, file := range l.files {
		if f := d.state.FollowingOf(file); f.Share != nil && fresh[f.Share.Hash] {
			d.setApart(batch, file)
		}
	}
	for share := range fresh {
		batch.Set(d.table, keyShare+string(share[:]), nil)
	}
	return batch.Commit(false)
}

// letGo ends the record of a file that has left the journal, and stays on disk.
func (d *Folder) letGo(s *sighting) error {
	file, err := d.state.File(s.record.File)
	if err != nil || !file.HasLeft {
		return err
	}
	if s.want.Exists() { // if its own agent has shared it, that is its next version
		if next, err := d.state.File(s.want.File); err != nil || len(next.Authors) > 0 && d.state.IsLocal(next.Authors[0].Member) {
			return err
		}
	}
	t, err := d.trailAt(s.Path)
	if err != nil {
		return err
	}
	batch := d.store.NewBatch()
	d.dropTrail(batch, s.Path, t)
	d.setRecord(batch, s.Path, s.record, record{})
	d.setApart(batch, s.Path)
	s.record = record{}
	return batch.Commit(false)
}
