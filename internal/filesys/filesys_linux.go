package filesys

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func exchange(a, b Name) error {
	return unix.Renameat2(a.fd(), a.Base, b.fd(), b.Base, unix.RENAME_EXCHANGE)
}

func move(from, to Name) error {
	return unix.Renameat2(from.fd(), from.Base, to.fd(), to.Base, unix.RENAME_NOREPLACE)
}

// IdentityOf returns that of the file at path, or zero.
func IdentityOf(path string) Identity {
	var st unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &st)
	return Identity{Inode: st.Ino, Born: st.Btime.Sec*1e9 + int64(st.Btime.Nsec)}
}

// WithShortPath calls use with a short path to dir, for a socket, whose address has about 100 bytes.
func WithShortPath(dir string, use func(string) error) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d", f.Fd()))
}

// HasWriter reports whether some process is known to have f open for writing.
func HasWriter(f *os.File) bool {
	// A read lease is refused in just that case.
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	}
	return errors.Is(err, unix.EAGAIN)
}
