package folder

import (
	"cmp"
	"errors"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/projection"
)

// stamped is a path that has a record.
type stamped struct {
	path  string
	stamp filesys.PackedStamp
	// These are what the file system says of it.
	unchanged, hasOtherNames bool
}

// An extent names some of the entries at the top of the folder, in lower case. An empty one is all of them.
type extent []string

func (x extent) has(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	return len(x) == 0 || slices.Contains(x, filing.FoldCase(top))
}

// survey returns, in order, the paths that a scan must inspect: all but those whose files have their records' stamps.
// Every command that lists or searches waits for it.
func (d *Folder) survey(within extent) (suspects []string, report Report, err error) {
	l := listing{within: within, folders: map[string]bool{}}
	var recorded []stamped
	if d.startNoticing(); d.noticed == nil {
		var walker errgroup.Group
		walker.Go(func() error { return d.walk(&l, ".", d.dir) })
		recorded, err = d.loadStamps("", within)
		d.checkStamps(recorded)
		err = cmp.Or(err, walker.Wait())
	} else {
		recorded, err = d.revisit(&l)
	}
	if err != nil {
		return nil, report, err
	}

	isRecorded := make(map[string]bool, len(recorded))
	for _, r := range recorded {
		if isRecorded[r.path] = true; !r.unchanged || d.ignore.matches(r.path, false) {
			suspects = append(suspects, r.path)
		}
		l.noteFolderOf(r.path)
	}
	suspects = append(suspects, slices.DeleteFunc(l.files, func(file string) bool { return isRecorded[file] })...)
	d.noticed.note(suspects...)
	for _, file := range d.state.Stale() {
		suspects = append(suspects, file)
		l.noteFolderOf(file)
	}
	slices.Sort(suspects)

	report = Report{Findings: l.findings, folder: d, unwalked: l.unwalked, folders: l.folders}
	for _, folder := range l.unwalked {
		if _, hasFiles := l.folders[folder]; !hasFiles {
			report.Findings = append(report.Findings, projection.Finding{Path: folder + "/", Condition: projection.Unrelated, Detail: "it is not an AWP folder"})
		}
	}
	return slices.Compact(suspects), report, nil
}

var errOutside = errors.New("the rest of this folder is outside the extent")

// loadStamps returns those of the paths that have some prefix.
func (d *Folder) loadStamps(prefix string, within extent) (recorded []stamped, err error) {
	for from := ""; ; {
		err = d.table.Scan(keyStamp+prefix, from, func(key string, stamp []byte) error {
			path := strings.TrimPrefix(key, keyStamp)
			if within.has(path) {
				recorded = append(recorded, stamped{path: path, stamp: filesys.PackedStamp(stamp)})
			} else if folder, _, isBelow := strings.Cut(key, "/"); isBelow {
				from = folder + string(rune('/'+1))
				return errOutside
			}
			return nil
		})
		if !errors.Is(err, errOutside) {
			return recorded, err
		}
	}
}

// checkStamps uses all cores.
func (d *Folder) checkStamps(recorded []stamped) {
	var tasks errgroup.Group
	tasks.SetLimit(runtime.GOMAXPROCS(0))
	for share := range slices.Chunk(recorded, 512) {
		tasks.Go(func() error {
			d.compareStamps(share)
			return nil
		})
	}
	_ = tasks.Wait()
}

// compareStamps opens each folder once, which spares the system most of its work on the paths.
func (d *Folder) compareStamps(files []stamped) {
	var folder *os.File
	var opened string
	for i, file := range files {
		dir, name := path.Split(file.path)
		if i == 0 || dir != opened {
			_ = folder.Close()
			folder, _ = filesys.OpenDir(d.absolute(dir)) // its files are then inspected, which says what is wrong
			opened = dir
		}
		if folder != nil {
			info, err := filesys.Name{Dir: folder, Base: name}.Stat()
			files[i].unchanged, files[i].hasOtherNames = err == nil && info.Stamp.Packed() == file.stamp, info.HasOtherNames
		}
	}
	_ = folder.Close()
}
