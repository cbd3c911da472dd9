package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/awp/awp/internal/durable"
)

// Setup installs one awp binary for the current user. Only Status may be called concurrently.
type Setup struct {
	// Harnesses are all that it knows, detected or not.
	Harnesses []Harness
	// DryRun makes Install and Uninstall only report.
	DryRun bool

	bin    string
	ledger *ledger
}

// NewSetup takes the absolute path by which harnesses are to run awp.
func NewSetup(bin string) (*Setup, error) {
	home, err := os.UserHomeDir()
	if err == nil {
		home, err = filepath.Abs(home)
	}
	if err != nil {
		return nil, err
	}
	ledger, err := readLedger(filepath.Join(xdg("XDG_DATA_HOME", home, ".local/share"), "awp-bootstrap"))
	return &Setup{Harnesses: known(home), bin: bin, ledger: ledger}, err
}

// Action is what happens to a file.
type Action string

const (
	create Action = "create"
	update Action = "update"
	remove Action = "remove"
)

// Change is one file that was written or removed, or in a dry run would be.
type Change struct {
	Action Action `json:"action"`
	Path   string `json:"path"`
}

// Install gives a harness what it lacks. On a failure, it still returns the changes that were made.
func (s *Setup) Install(h Harness) ([]Change, error) {
	p, err := s.planAll(h, piece.install)
	if err == nil && !s.DryRun && len(p.writes) > 0 {
		err = s.ledger.record(p)
	}
	if err != nil {
		return nil, err
	}
	return s.apply(p)
}

// Uninstall takes out what is ours. On a failure, it still returns the changes that were made.
func (s *Setup) Uninstall(h Harness) ([]Change, error) {
	p, err := s.planAll(h, piece.uninstall)
	if err != nil {
		return nil, err
	}
	changes, err := s.apply(p)
	if err == nil && !s.DryRun {
		err = s.ledger.forget(p)
	}
	return changes, err
}

// plan is the work on one harness.
type plan struct {
	registration
	dir    string
	ledger *ledger
	writes []write
	// vacated are folders to remove if they end up empty, besides those in the ledger.
	vacated []string
}

type write struct {
	file
	action Action
	// undo is what an uninstallation makes of a file of settings.
	undo *file
}

func (s *Setup) plan(h Harness) *plan {
	return &plan{registration: registration{harness: h.ID, bin: s.bin, earlierBins: s.ledger.Binaries}, dir: h.dir, ledger: s.ledger}
}

func (s *Setup) planAll(h Harness, step func(piece, *plan) error) (*plan, error) {
	p := s.plan(h)
	for _, piece := range h.pieces {
		if err := step(piece, p); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// change plans to turn one state of a file into another, if they differ.
func (p *plan) change(from, to file, undo *file) {
	switch {
	case from == to:
	case !from.exists && to.exists:
		p.writes = append(p.writes, write{to, create, undo})
	case to.exists:
		p.writes = append(p.writes, write{to, update, undo})
	case from.exists:
		p.writes = append(p.writes, write{to, remove, undo})
	}
}

func (s *Setup) apply(p *plan) (changes []Change, err error) {
	for _, w := range p.writes {
		if !s.DryRun {
			if err := w.save(); err != nil {
				return changes, fmt.Errorf("%w; make it writable, and run this again", err)
			}
		}
		changes = append(changes, Change{w.action, w.path})
	}
	return changes, nil
}

// file is one state of a file.
type file struct {
	// path is no symlink, so that replacing it keeps the user's links.
	path   string
	exists bool
	text   string
	mode   fs.FileMode
}

func readFile(path string) (file, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return file{path: followLinks(path)}, nil
	case err != nil:
		return file{}, err
	case !info.Mode().IsRegular():
		return file{}, fmt.Errorf("%s is not a file; move it away, and run this again", path)
	}
	data, err := os.ReadFile(path)
	return file{followLinks(path), true, string(data), info.Mode().Perm()}, err
}

// followLinks follows dangling links too. The caller has ruled out a loop.
func followLinks(path string) string {
	target, err := os.Readlink(path)
	if err != nil {
		return path
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return followLinks(target)
}

// with returns the file with another text. The mode is for one that does not exist yet.
func (f file) with(text string, mode fs.FileMode) file {
	if f.exists {
		mode = f.mode
	}
	return file{f.path, true, text, mode}
}

func (f file) save() error {
	if !f.exists {
		return os.Remove(f.path)
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o777); err != nil {
		return err
	}
	return durable.WriteFile(f.path, []byte(f.text), f.mode)
}
