//go:build unix

package filesys

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// NoFollow makes opening a link fail.
const NoFollow = unix.O_NOFOLLOW

// Stat describes the file at path, following links.
func Stat(path string) (Info, error) { return statAt(unix.AT_FDCWD, path) }

// Stat is the function of that name.
func (n Name) Stat() (Info, error) { return statAt(n.fd(), n.Base) }

func statAt(dir int, path string) (Info, error) {
	var st unix.Stat_t
	if err := unix.Fstatat(dir, path, &st, 0); err != nil {
		return Info{}, err
	}
	stamp := Stamp{Size: st.Size, Modified: st.Mtim.Nano(), Changed: st.Ctim.Nano(), Inode: st.Ino}
	return Info{stamp, st.Mode&unix.S_IFMT == unix.S_IFREG, fs.FileMode(st.Mode).Perm(), st.Nlink > 1}, nil
}

func (n Name) fd() int { return int(n.Dir.Fd()) }

func link(from, to Name) error { return unix.Linkat(from.fd(), from.Base, to.fd(), to.Base, 0) }

func rename(from, to Name) error { return unix.Renameat(from.fd(), from.Base, to.fd(), to.Base) }

func unlink(n Name) error { return unix.Unlinkat(n.fd(), n.Base, 0) }
