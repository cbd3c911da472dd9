package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/awp/awp/internal/durable"
)

// Workspace is a handle on a workspace's folder.
type Workspace struct {
	layout
	// Agent, if set, is the name or DID of the replica's agent that acts. By default that is its first.
	Agent string
	// AllowSecret lets operations share text that looks like a credential. Otherwise they fail with [CodeSecret].
	AllowSecret bool
	// Notify, if set, hears what a user should know besides an operation's result.
	Notify func(notice string)
	// Progress, if set, hears how far a long operation has come.
	Progress func(Progress)

	// disk, if set, holds the store in place of the real one, so that a test can cut its power.
	disk vfs.FS
	// isBrief is set while it has the replica open for one operation.
	isBrief bool
}

// Progress is how much of one stage of an operation is done.
type Progress struct {
	Stage       string
	Done, Total int
}

// At returns the handle for dir, which need not be a workspace yet: see [Workspace.Init] and [Workspace.Join].
func At(dir string) (_ *Workspace, err error) {
	defer classify(&err)
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	return &Workspace{layout: layout{root}}, nil
}

// Root returns the folder's absolute path.
func (w *Workspace) Root() string { return w.root }

// LogFile returns where a daemon in the background should log.
func (w *Workspace) LogFile() string { return filepath.Join(w.runDir(), "daemon.log") }

// asFirst returns the handle of the replica's first agent.
func (w *Workspace) asFirst() *Workspace {
	first := *w
	first.Agent = ""
	return &first
}

func (w *Workspace) progress(p Progress) {
	if w.Progress != nil {
		w.Progress(p)
	}
}

func (w *Workspace) notify(format string, args ...any) {
	if w.Notify != nil {
		w.Notify(fmt.Sprintf(format, args...))
	}
}

// layout names what is under .awp/, and in the workspace's [home].
type layout struct{ root string }

func (l layout) inside(names ...string) string {
	return filepath.Join(l.root, ".awp", filepath.Join(names...))
}

func (l layout) manifestFile() string   { return l.inside(manifestName) }
func (l layout) keyFile() string        { return l.home().keyFile() }
func (l layout) runDir() string         { return l.home().runDir() }
func (l layout) replicaDir() replicaDir { return l.home().replicaDir() }

const manifestName = "workspace.json"

func (l layout) hasJournal() bool {
	h := l.home()
	return present(l.root) && h.hasReplica() && present(h.replicaDir().settingsFile())
}

func (l layout) exists() bool { return present(l.manifestFile()) || l.hasJournal() }

func (l layout) mustExist() error {
	if !present(l.root) && l.home().hasReplica() {
		return failf(CodeNoWorkspace, "%s is gone, but its journal is not; make the folder again and run awp restore there, or start afresh with awp init", l.root)
	} else if !l.exists() {
		return failf(CodeNoWorkspace, "%s is not a workspace; make it one with awp init", l.root)
	}
	return nil
}

// makePrivateDir makes a folder that only its owner can enter, and that git leaves out whatever .awp/.gitignore says.
func makePrivateDir(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600), durable.SyncDir(os.Open(filepath.Dir(dir))))
}

func present(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
