package filesys

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// Notices says which entries of some folders have changed. The system queues a notice before the change returns, and
// [Notices.Take] reads that queue itself, so it is a barrier: no earlier change can still be on its way. A notifier
// that hands events over a channel cannot promise that.
type Notices struct {
	fd int
	// names are what the caller calls each watched folder, by its descriptor.
	names  map[int][]string
	buffer [16 << 10]byte
}

// NewNotices returns nil if the system gives none.
func NewNotices() *Notices {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	return &Notices{fd: fd, names: map[int][]string{}}
}

// localSystems are the file systems that only this kernel changes. Others, such as NFS, FUSE and 9P, change unnoticed.
var localSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC,
	unix.OVERLAYFS_SUPER_MAGIC,
}

// Watch adds a folder under a name, and reports whether changes in it will be noticed. That is not so for a link, or for
// a change through a hard link in another folder.
func (n *Notices) Watch(dir, name string) bool {
	const changes = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE
	var system unix.Statfs_t
	if unix.Statfs(dir, &system) != nil || !slices.Contains(localSystems, uint32(system.Type)) {
		return false
	}
	watch, err := unix.InotifyAddWatch(n.fd, dir, changes|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
	if err == nil && !slices.Contains(n.names[watch], name) {
		n.names[watch] = append(n.names[watch], name)
	}
	return err == nil
}

// Take visits the paths that have changed since the last call. It reports false if some notices were lost.
func (n *Notices) Take(visit func(path string)) (isComplete bool) {
	for isComplete = true; ; {
		size, err := unix.Read(n.fd, n.buffer[:])
		if err != nil {
			return isComplete && errors.Is(err, unix.EAGAIN)
		}
		for rest := n.buffer[:size]; len(rest) > 0; {
			field := func(i int) uint32 { return binary.NativeEndian.Uint32(rest[4*i:]) }
			watch, mask, end := int(int32(field(0))), field(1), unix.SizeofInotifyEvent+int(field(3))
			switch entry := string(bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")); {
			case mask&(unix.IN_Q_OVERFLOW|unix.IN_UNMOUNT) != 0:
				isComplete = false
			case mask&unix.IN_IGNORED != 0:
				delete(n.names, watch)
			default:
				for _, name := range n.names[watch] {
					visit(path.Join(name, entry))
				}
			}
			rest = rest[end:]
		}
	}
}

// Close ends every watch.
func (n *Notices) Close() error { return unix.Close(n.fd) }
