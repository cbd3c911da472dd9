package folder

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/awp/awp/internal/filesys"
)

// fewFiles are looked at in a millisecond, so up to so many are not worth trusting the system's notices for.
const fewFiles = 500

// noticed lets a survey look only at what may have changed since the last one. A path is settled, and is passed over, if
// the last survey found nothing to inspect there, and the system is sure to tell of any change to it.
type noticed struct {
	notices *filesys.Notices
	// rules are what decided which folders are walked.
	rules string
	// unsettled are the other paths: files, or folders with all that is in them. One that is false is a folder that was
	// passed over. Its files are settled, but a .gitignore outside the workspace may change whether it is.
	unsettled map[string]bool
	// folders is as in a [listing].
	folders map[string]bool
}

// note unsettles some paths. A nil receiver has none settled.
func (n *noticed) note(paths ...string) {
	for i := 0; n != nil && i < len(paths); i++ {
		n.unsettled[paths[i]] = true
	}
}

func (n *noticed) take() {
	if n != nil && !n.notices.Take(func(path string) { n.note(path) }) {
		n.note(".")
	}
}

// startNoticing begins once a folder that stays open has many files.
func (d *Folder) startNoticing() {
	if d.noticed != nil || !d.StaysOpen {
		return
	}
	files := 0
	for _, count := range d.state.FileCounts() {
		files += count
	}
	if files <= fewFiles {
		return
	} else if notices := filesys.NewNotices(); notices != nil {
		d.noticed = &noticed{notices: notices, unsettled: map[string]bool{".": true}, folders: map[string]bool{}}
	}
}

func (d *Folder) rules() string {
	rules := []string{strconv.Itoa(len(d.authors)), d.ignore.text}
	for _, f := range d.state.Followed() {
		rules = append(rules, fmt.Sprint(f.Share != nil, f.Root))
	}
	return strings.Join(rules, "\x00")
}

// revisit lists the unsettled paths of a listing's extent, and returns those that have records.
func (d *Folder) revisit(l *listing) (recorded []stamped, err error) {
	n := d.noticed
	if n.take(); n.rules != d.rules() {
		n.rules = d.rules()
		n.note(".")
	}
	roots := n.takeRoots(l.within)
	l.notices, l.folders, l.within = n.notices, n.folders, nil
	for _, root := range slices.Sorted(maps.Keys(roots)) {
		more, err := d.revisitRoot(l, root, roots[root])
		if recorded = append(recorded, more...); err != nil {
			n.note(".")
			return nil, err
		}
	}
	isWatched := map[string]bool{}
	for _, r := range recorded { // before the stamps are compared, so that no change falls between the two
		d.watchDownTo(l, path.Dir(r.path), isWatched)
	}
	d.checkStamps(recorded)
	for _, r := range recorded {
		if r.hasOtherNames || !l.folders[path.Dir(r.path)] && isLink(d.absolute(r.path)) {
			n.note(r.path)
		}
	}
	n.note(l.unwatched...)
	for _, folder := range l.passed {
		if !n.unsettled[folder] {
			n.unsettled[folder] = false
		}
	}
	return recorded, nil
}

// takeRoots settles an extent's paths for now, and returns those that are not within another.
func (n *noticed) takeRoots(within extent) map[string]bool {
	if n.unsettled["."] {
		n.unsettled = map[string]bool{}
		return map[string]bool{".": true}
	}
	roots := map[string]bool{}
	for name, isWhole := range n.unsettled {
		above := path.Dir(name)
		for above != "." && !n.unsettled[above] {
			above = path.Dir(above)
		}
		if above == "." && within.has(name) {
			roots[name] = isWhole
		}
	}
	rest := map[string]bool{} // as a map that was once large stays slow to go through
	for name, isWhole := range n.unsettled {
		if !within.has(name) {
			rest[name] = isWhole
		}
	}
	n.unsettled = rest
	return roots
}

func (d *Folder) revisitRoot(l *listing, root string, isWhole bool) (recorded []stamped, err error) {
	if root == "." {
		clear(l.folders)
		if err := d.walk(l, ".", d.dir); err != nil {
			return nil, err
		}
		return d.loadStamps("", nil)
	}
	if _, wasFolder := l.folders[root]; wasFolder && isWhole {
		maps.DeleteFunc(l.folders, func(name string, _ bool) bool { return name == root || strings.HasPrefix(name, root+"/") })
	}
	parent := path.Dir(root)
	if info, err := os.Lstat(d.absolute(root)); err == nil && l.folders[parent] {
		l.inside = []string{d.dir}
		for above := parent; above != "."; above = path.Dir(above) {
			l.inside = append(l.inside, d.absolute(above))
		}
		d.visit(l, parent, d.absolute(parent), fs.FileInfoToDirEntry(info))
	}
	if !isWhole && !l.folders[root] {
		return nil, nil
	}
	stamp, err := d.table.Get(keyStamp + root)
	recorded, loadErr := d.loadStamps(root+"/", nil)
	if stamp != nil {
		recorded = append(recorded, stamped{path: root, stamp: filesys.PackedStamp(stamp)})
	}
	return recorded, cmp.Or(err, loadErr)
}

// watchDownTo watches a folder that has journaled files but is not walked, and those that lead to it.
func (d *Folder) watchDownTo(l *listing, folder string, isDone map[string]bool) {
	if folder != "." && !l.folders[folder] && !isDone[folder] {
		isDone[folder] = true
		d.watchDownTo(l, path.Dir(folder), isDone)
		l.watch(folder, d.absolute(folder))
	}
}

func isLink(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

// Recheck finds the changes that the system gives no notice of, such as one through a hard link that was made after the
// file was last looked at. The next scan inspects those. Other callers go on meanwhile.
func (d *Folder) Recheck() (err error) {
	if d.noticed == nil {
		return nil
	}
	var recorded []stamped
	d.state.Aside(func() {
		recorded, err = d.loadStamps("", nil)
		d.compareStamps(recorded)
	})
	for _, r := range recorded {
		if !r.unchanged || r.hasOtherNames {
			d.noticed.note(r.path)
		}
	}
	return err
}
