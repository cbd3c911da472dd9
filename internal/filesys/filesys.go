// Package filesys has the system calls that let a file be replaced without losing a racing save.
package filesys

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// Stamp changes whenever a file does, given a clock tick between the two.
type Stamp struct {
	_                 struct{} `cbor:",toarray"`
	Size              int64
	Modified, Changed int64
	Inode             uint64
}

// PackedStamp is a [Stamp] that needs no decoding to be compared.
type PackedStamp [32]byte

// Packed returns the stamp as bytes.
func (s Stamp) Packed() (packed PackedStamp) {
	for i, field := range [...]uint64{uint64(s.Size), uint64(s.Modified), uint64(s.Changed), s.Inode} {
		binary.LittleEndian.PutUint64(packed[8*i:], field)
	}
	return packed
}

// Info is what [Stat] finds.
type Info struct {
	Stamp   Stamp
	Regular bool
	Perm    fs.FileMode
	// HasOtherNames is set for a file with a hard link.
	HasOtherNames bool
}

// Settled reports whether a further change would alter the stamp. Some file systems tick every two seconds.
func (s Stamp) Settled() bool { return time.Since(time.Unix(0, s.Changed)) > 2*time.Second }

// Identity tells a file from another that has taken its name. An inode's number alone does not, as it is used again at once.
type Identity struct {
	_     struct{} `cbor:",toarray"`
	Inode uint64
	// Born is 0 on a file system that does not record it.
	Born int64
}

// Name is an entry of an open directory, which no later change to a path can redirect, except on Windows.
type Name struct {
	Dir  *os.File
	Base string
}

// AsideSuffix names where [Exchange] keeps the old file for a moment, on a file system that cannot
// exchange in one step. After a crash it may still be there.
const AsideSuffix = ".old"

// Exchange puts the file at fresh in place of the one at target, and that one at fresh.
func Exchange(fresh, target Name) error {
	if err := exchange(fresh, target); !unsupported(err) {
		return err
	}
	aside := Name{fresh.Dir, fresh.Base + AsideSuffix}
	if err := link(target, aside); err != nil {
		return err
	}
	if err := rename(fresh, target); err != nil {
		return err
	}
	return rename(aside, fresh)
}

// Move renames a file, and fails with [fs.ErrExist] if the new name is taken.
func Move(from, to Name) error {
	if err := move(from, to); !unsupported(err) {
		return err
	}
	if err := link(from, to); err != nil {
		return err
	}
	return unlink(from)
}

func unsupported(err error) bool {
	return errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// ReadRegular reads a file that a cloned repository may have supplied, and so may be a pipe, a device or huge.
func ReadRegular(path string, limit int64) ([]byte, error) {
	if size, err := regularSize(path); err != nil {
		return nil, err
	} else if size > limit {
		return nil, fmt.Errorf("%s is past the limit of %d MiB", path, limit>>20)
	}
	return os.ReadFile(path)
}

func regularSize(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	} else if !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%s is not a regular file", path)
	}
	return info.Size(), nil
}

// OpenRegular opens a file, but not a pipe or a device, whose reader may wait for ever.
func OpenRegular(path string) (*os.File, error) {
	if _, err := regularSize(path); err != nil {
		return nil, err
	}
	return os.Open(path)
}

// OpenDir opens a folder, and does not wait if that turns out to be a pipe.
func OpenDir(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// ReadDir is [os.ReadDir] without the sorting.
func ReadDir(path string) ([]fs.DirEntry, error) {
	dir, err := OpenDir(path)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.ReadDir(-1)
}
