package filesys

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// NoFollow makes opening a link open the link itself.
const NoFollow = windows.O_FILE_FLAG_OPEN_REPARSE_POINT

// Stat describes the file at path, following links.
func Stat(path string) (Info, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return Info{}, err
	}
	const shared = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	file, err := windows.CreateFile(name, windows.FILE_READ_ATTRIBUTES, shared, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return Info{}, err
	}
	var id windows.ByHandleFileInformation
	var times struct { // FILE_BASIC_INFO
		_, _, written, changed windows.Filetime
		_                      uint64
	}
	err = cmp.Or(
		windows.GetFileInformationByHandle(file, &id),
		windows.GetFileInformationByHandleEx(file, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&times)), uint32(unsafe.Sizeof(times))),
		windows.CloseHandle(file),
	)
	stamp := Stamp{
		Size: int64(id.FileSizeHigh)<<32 | int64(id.FileSizeLow), Inode: uint64(id.FileIndexHigh)<<32 | uint64(id.FileIndexLow),
		Modified: times.written.Nanoseconds(), Changed: times.changed.Nanoseconds(),
	}
	return Info{stamp, id.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY == 0, 0o666, id.NumberOfLinks > 1}, err
}

// Stat is the function of that name.
func (n Name) Stat() (Info, error) { return Stat(n.path()) }

func (n Name) path() string { return filepath.Join(n.Dir.Name(), n.Base) }

func exchange(_, _ Name) error { return errors.ErrUnsupported }

func move(_, _ Name) error { return errors.ErrUnsupported }

func link(from, to Name) error {
	err := os.Link(from.path(), to.path())
	if errors.Is(err, windows.ERROR_NOT_SAME_DEVICE) {
		return syscall.EXDEV
	}
	return err
}

func rename(from, to Name) error { return os.Rename(from.path(), to.path()) }

func unlink(n Name) error { return os.Remove(n.path()) }

// IdentityOf returns that of the file at path, or zero. NTFS does not use a file's index again, so that is enough.
func IdentityOf(path string) Identity {
	info, _ := Stat(path)
	return Identity{Inode: info.Stamp.Inode, Born: -1}
}

// WithShortPath fails, as Windows has no short way to name a folder for a socket, whose address has about 100 bytes.
func WithShortPath(dir string, _ func(string) error) error {
	return errors.New(dir + " is too long a path for the daemon's socket; move the workspace to a shorter one")
}

// HasWriter reports whether some process is known to have f open for writing. Windows does not replace such a file.
func HasWriter(*os.File) bool { return false }
