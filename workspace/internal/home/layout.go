// Package home keeps on disk what a workspace knows besides its journal, such as its keys, settings and lock.
package home

import (
	"crypto/ed25519"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/workspace/internal/op"
)

// Layout names what is under .awp/, and in the workspace's [Dir].
type Layout struct{ Root string }

// Of returns the layout of a handle's folder.
func Of(w *op.Handle) Layout { return Layout{w.Root} }

// Inside returns a path in .awp/.
func (l Layout) Inside(names ...string) string {
	return filepath.Join(l.Root, ".awp", filepath.Join(names...))
}

// Absolute returns the whole path of one of the workspace's files.
func (l Layout) Absolute(path string) string { return filepath.Join(l.Root, path) }

// ManifestFile returns the manifest's whole path.
func (l Layout) ManifestFile() string { return l.Inside(ManifestName) }

// KeyFile is [Dir.KeyFile] of its home.
func (l Layout) KeyFile() string { return l.Home().KeyFile() }

// RunDir is [Dir.RunDir] of its home.
func (l Layout) RunDir() string { return l.Home().RunDir() }

// ReplicaDir is [Dir.ReplicaDir] of its home.
func (l Layout) ReplicaDir() ReplicaDir { return l.Home().ReplicaDir() }

// ManifestName is that of the manifest in .awp/.
const ManifestName = "workspace.json"

// HasJournal reports whether the folder is a replica.
func (l Layout) HasJournal() bool {
	h := l.Home()
	return Present(l.Root) && h.HasReplica() && Present(h.ReplicaDir().SettingsFile())
}

// Exists reports whether it has a manifest or a journal.
func (l Layout) Exists() bool { return Present(l.ManifestFile()) || l.HasJournal() }

// MustExist fails with the cure unless it exists.
func (l Layout) MustExist() error {
	if !Present(l.Root) && l.Home().HasReplica() {
		return op.Failf(op.CodeNoWorkspace, "%s is gone, but its journal still exists; create the folder again and run awp restore there, or start afresh with awp init", l.Root)
	} else if !l.Exists() {
		return op.Failf(op.CodeNoWorkspace, "%s is not a workspace; run awp init to make it one", l.Root)
	}
	return nil
}

// MustHaveJournal is [Layout.MustExist] for work that must not start a journal.
func (l Layout) MustHaveJournal() error {
	if err := l.MustExist(); err != nil || l.HasJournal() {
		return err
	}
	if err := l.CheckMayAdopt(); err != nil {
		return err
	}
	return op.Failf(op.CodeNotFound, "%s has no journal yet; run awp init to start one", l.Root)
}

// EnsureKey returns the workspace's key, making one if there is none.
func (l Layout) EnsureKey() (ed25519.PrivateKey, error) {
	key, err := keys.Load(l.KeyFile())
	if errors.Is(err, fs.ErrNotExist) {
		key = keys.New()
		return key, keys.Save(l.KeyFile(), key)
	} else if err != nil {
		return nil, err
	}
	return key, os.Chmod(l.KeyFile(), 0o600)
}

// Archive moves the replica and a copy of the key into a folder that awp-replay can read as a workspace.
func (l Layout) Archive() (string, error) {
	to := Layout{l.Home().Inside("archive", time.Now().UTC().Format("2006-01-02T150405.000"))}
	if err := errors.Join(MakePrivateDir(filepath.Dir(to.Root)), to.Prepare(to.OwnHome())); err != nil {
		return "", err
	}
	if key, err := keys.Load(l.KeyFile()); err == nil {
		if err := keys.Save(to.KeyFile(), key); err != nil {
			return "", err
		}
	}
	if !Present(string(l.ReplicaDir())) {
		return to.Root, nil
	}
	return to.Root, errors.Join(os.Rename(string(l.ReplicaDir()), string(to.ReplicaDir())),
		durable.SyncDir(os.Open(to.Inside())))
}

// MakePrivateDir makes a folder that only its owner can enter, and that git leaves out whatever .awp/.gitignore says.
func MakePrivateDir(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600),
		durable.SyncDir(os.Open(filepath.Dir(dir))))
}

// Present reports whether anything is at a path.
func Present(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ReadSmallFile reads a plain file of 1 MiB at most.
func ReadSmallFile(path string) ([]byte, error) { return filesys.ReadRegular(path, 1<<20) }

// LogFile returns where a daemon in the background should log.
func (l Layout) LogFile() string { return filepath.Join(l.RunDir(), "daemon.log") }

// PipePath is the folder through which a sandboxed command reaches the daemon. It holds nothing that git would see.
const PipePath = ".awp/pipe"

// PipeDir returns the whole path of [PipePath].
func (l Layout) PipeDir() string { return l.Absolute(PipePath) }
