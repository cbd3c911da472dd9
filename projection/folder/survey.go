package folder

import (
	"cmp"
	"errors"
	"maps"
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
	path      string
	stamp     filesys.PackedStamp
	unchanged bool
}

// An extent names some of the entries at the top of the folder, in lower case. An empty one is all of them.
type extent []string

func (x extent) has(path string) bool {
	top, _, _ := strings.Cut(path, "/")
	return len(x) == 0 || slices.Contains(x, filing.FoldCase(top))
}

// survey returns, in order, the paths that a scan must inspect: all but those whose files have their records' stamps.
// Every command that lists or searches waits for it, so it uses all cores.
func (d *Folder) survey(within extent) (suspects []string, report Report, err error) {
	l := listing{within: within}
	var tasks errgroup.Group
	tasks.Go(func() error { return d.walk(&l, ".", d.dir) })
	recorded, err := d.checkStamps(within)
	if err = cmp.Or(err, tasks.Wait()); err != nil {
		return nil, report, err
	}

	suspects = d.state.Stale()
	folders, isRecorded := map[string]bool{".": true}, make(map[string]bool, len(recorded))
	noteFolders := func(file string) {
		for folder := path.Dir(file); !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	for _, file := range suspects {
		noteFolders(file)
	}
	for _, r := range recorded {
		if isRecorded[r.path] = true; !r.unchanged || d.ignore.matches(r.path, false) {
			suspects = append(suspects, r.path)
		}
		noteFolders(r.path)
	}
	suspects = append(suspects, slices.DeleteFunc(l.files, func(file string) bool { return isRecorded[file] })...)
	slices.Sort(suspects)

	report = Report{Findings: l.findings, folder: d, unwalked: l.unwalked, isRecorded: isRecorded}
	for _, folder := range l.unwalked {
		if !folders[folder] {
			report.Findings = append(report.Findings, projection.Finding{Path: folder + "/", Condition: projection.Unrelated, Detail: "it is not an AWP folder"})
		}
	}
	for _, folder := range l.walked {
		folders[folder] = true
	}
	report.Folders = slices.Sorted(maps.Keys(folders))
	return slices.Compact(suspects), report, nil
}

var errOutside = errors.New("the rest of this folder is outside the extent")

func (d *Folder) loadStamps(within extent) (recorded []stamped, err error) {
	for from := ""; ; {
		err = d.table.Scan(keyStamp, from, func(key string, stamp []byte) error {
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

func (d *Folder) checkStamps(within extent) ([]stamped, error) {
	recorded, err := d.loadStamps(within)
	var tasks errgroup.Group
	tasks.SetLimit(runtime.GOMAXPROCS(0))
	for share := range slices.Chunk(recorded, 512) {
		tasks.Go(func() error {
			d.compareStamps(share)
			return nil
		})
	}
	return recorded, cmp.Or(err, tasks.Wait())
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
			files[i].unchanged = err == nil && info.Stamp.Packed() == file.stamp
		}
	}
	_ = folder.Close()
}
