package filesys

import (
	"crypto/rand"
	"os"

	"golang.org/x/sys/unix"
)

func exchange(a, b Name) error {
	return unix.RenameatxNp(a.fd(), a.Base, b.fd(), b.Base, unix.RENAME_SWAP)
}

func move(from, to Name) error {
	return unix.RenameatxNp(from.fd(), from.Base, to.fd(), to.Base, unix.RENAME_EXCL)
}

// IdentityOf returns that of the file at path, or zero.
func IdentityOf(path string) Identity {
	var st unix.Stat_t
	_ = unix.Stat(path, &st)
	return Identity{Inode: st.Ino, Born: st.Btim.Nano()}
}

// WithShortPath calls use with a short path to dir, for a socket, whose address has about 100 bytes.
func WithShortPath(dir string, use func(string) error) error {
	link := "/tmp/awp-" + rand.Text()
	if err := os.Symlink(dir, link); err != nil {
		return err
	}
	defer os.Remove(link)
	return use(link)
}

// HasWriter reports whether some process is known to have f open for writing. macOS does not tell.
func HasWriter(*os.File) bool { return false }
