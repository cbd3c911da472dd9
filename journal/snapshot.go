package journal

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A snapshot is a store's folder as it was at one moment, which takes writes in memory. Its tables never change, so
// they stay on disk, held open against a process that compacts them away. The other files are small, and copied.
type snapshot struct {
	*vfs.MemFS
	tables map[string]vfs.File
}

var errChanged = errors.New("the store kept changing while it was read; try again")

// openSnapshot opens the store without writing to the disk, or keeping out a process that does.
func openSnapshot(dir string, o Options) (g *engine, err error) {
	const attempts, attemptsIfTorn = 50, 3
	for attempt := range attempts {
		s := &snapshot{vfs.NewMem(), map[string]vfs.File{}}
		if err = s.take(dir); err == nil {
			o.FS = s
			if g, err = openEngine(dir, o); err == nil {
				g.snapshot = s
				return g, nil
			}
		}
		// A log that is being written may have been copied with a gap.
		if s.release(); !errors.Is(err, errChanged) && (!errors.Is(err, ErrCorrupt) || attempt >= attemptsIfTorn) {
			break
		}
	}
	return nil, err
}

func (s *snapshot) take(dir string) error {
	names, before, err := survey(dir)
	if err = errors.Join(err, s.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	for _, name := range names {
		if err := s.add(filepath.Join(dir, name)); errors.Is(err, fs.ErrNotExist) {
			return errChanged
		} else if err != nil {
			return err
		}
	}
	_, after, err := survey(dir)
	if err == nil && after != before {
		return errChanged
	}
	return err
}

// survey returns the store's files, and a text that changes with every flush and compaction.
func survey(dir string) (names []string, version string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.Type().IsRegular() || entry.Name() == "LOCK" {
			continue
		}
		names, version = append(names, entry.Name()), version+" "+entry.Name()
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), "MANIFEST") {
			version += fmt.Sprint(":", info.Size())
		}
	}
	return names, version, err
}

func (s *snapshot) add(path string) error {
	source, err := vfs.Default.Open(path)
	if err != nil {
		return err
	}
	copied, err := s.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return errors.Join(err, source.Close())
	} else if extension := filepath.Ext(path); extension == ".sst" || extension == ".blob" {
		s.tables[path] = source
		return copied.Close()
	}
	_, err = io.Copy(copied, source)
	_ = source.Sync() // so that what was read is durable. A file system that refuses this has no writer
	return errors.Join(err, copied.Close(), source.Close())
}

func (s *snapshot) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if table := s.tables[name]; table != nil {
		return borrowed{table}, nil
	}
	return s.MemFS.Open(name, options...)
}

func (s *snapshot) Stat(name string) (vfs.FileInfo, error) {
	if table := s.tables[name]; table != nil {
		return table.Stat()
	}
	return s.MemFS.Stat(name)
}

func (s *snapshot) release() {
	for _, table := range s.tables {
		_ = table.Close() // it was only read
	}
}

type borrowed struct{ vfs.File }

func (borrowed) Close() error { return nil }
