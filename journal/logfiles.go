package journal

import (
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// logFS decides how pebble's log files begin.
type logFS struct {
	vfs.FS
	// padding is set for a store that stays open for many writes.
	padding bool
	// forgetting keeps pebble from reusing an old log file, whose contents would outlast any compaction.
	forgetting atomic.Bool
}

func (fs *logFS) Unwrap() vfs.FS { return fs.FS }

func (fs *logFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	if err != nil || !fs.padding || category != "pebble-wal" {
		return file, err
	}
	return &paddedLog{File: file}, nil
}

func (fs *logFS) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if !fs.forgetting.Load() {
		return fs.FS.ReuseForWrite(old, name, category)
	}
	if err := fs.Remove(old); err != nil {
		return nil, err
	}
	return fs.Create(name, category)
}

// paddedLog keeps zeros ahead of its end. A sync of bytes that overwrite them has no file size to store, and so
// is faster. Pebble reads zeros as the end of a log, as it does the old bytes in one that it reuses.
type paddedLog struct {
	vfs.File
	written, padded int64
}

var zeros [128 << 10]byte

func (f *paddedLog) Write(data []byte) (int, error) {
	n, err := f.File.Write(data)
	if f.written += int64(n); err == nil && f.written > f.padded {
		_, _ = f.WriteAt(zeros[:], f.written) // without them the log is only slower
		f.padded = f.written + int64(len(zeros))
	}
	return n, err
}
