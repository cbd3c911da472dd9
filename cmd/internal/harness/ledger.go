package harness

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/awp/awp/internal/durable"
)

// ledger is our bookkeeping, in ledger.json beside the backups. It is saved before the writes that it describes, so a
// run that is cut short can be repeated or undone. Without it, uninstalling still removes our entries, but cannot
// promise the old bytes.
type ledger struct {
	dir string
	// Binaries are the paths that awp was registered under, by which its entries are known after it has moved.
	Binaries []string `json:"binaries"`
	// Folders are those that we made.
	Folders []string `json:"folders"`
	// Harnesses has the edited files of settings, by the harness's folder and then by path.
	Harnesses map[string]map[string]edit `json:"harnesses"`
}

type edit struct {
	// Written is the digest of the file as we left it.
	Written string `json:"written"`
	// Backup names its copy without our entries. It is empty if we made the file.
	Backup string `json:"backup,omitempty"`
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (l *ledger) path() string { return filepath.Join(l.dir, "ledger.json") }

func readLedger(dir string) (*ledger, error) {
	l := &ledger{dir: dir}
	data, err := os.ReadFile(l.path())
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, l); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); delete it, and run this again", l.path(), err)
	}
	return l, nil
}

func (l *ledger) save() error {
	data, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(l.path(), append(data, '\n'), 0o600)
}

// before returns a file of settings as it was without our entries, if that is known, and whether nobody has changed
// it since we did.
func (l *ledger) before(harnessDir string, now file) (old file, known, untouched bool) {
	edit, known := l.Harnesses[harnessDir][now.path]
	old = file{path: now.path}
	if edit.Backup != "" {
		data, err := os.ReadFile(filepath.Join(l.dir, edit.Backup))
		if err != nil {
			return old, false, false
		}
		old = now.with(string(data), 0)
	}
	return old, known, edit.Written == digest(now.text)
}

// record notes an installation that is about to be written.
func (l *ledger) record(p *plan) error {
	l.noteMissing(l.dir)
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	edits := map[string]edit{}
	maps.Copy(edits, l.Harnesses[p.dir])
	for _, w := range p.writes {
		if l.noteMissing(filepath.Dir(w.path)); w.undo == nil {
			continue
		}
		e := edit{Written: digest(w.text)}
		if w.undo.exists {
			e.Backup = backupName(p, w.path)
			if err := durable.WriteFile(filepath.Join(l.dir, e.Backup), []byte(w.undo.text), 0o600); err != nil {
				return err
			}
		}
		edits[w.path] = e
	}
	if l.Harnesses == nil {
		l.Harnesses = map[string]map[string]edit{}
	}
	l.Harnesses[p.dir] = edits
	if !slices.Contains(l.Binaries, p.bin) {
		l.Binaries = append(l.Binaries, p.bin)
	}
	return l.save()
}

func backupName(p *plan, path string) string {
	return p.harness + "-" + digest(path)[:8] + "-" + filepath.Base(path)
}

func (l *ledger) noteMissing(dir string) {
	for ; !isDir(dir); dir = filepath.Dir(dir) {
		if !slices.Contains(l.Folders, dir) {
			l.Folders = append(l.Folders, dir)
		}
	}
}

// forget ends an uninstallation: the harness's backups go, as do the folders that we made and that are now empty.
// With the last harness, the ledger goes too.
func (l *ledger) forget(p *plan) error {
	edits, recorded := l.Harnesses[p.dir]
	if !recorded {
		removeEmpty(p.vacated)
		return nil
	}
	for path := range edits {
		if err := os.Remove(filepath.Join(l.dir, backupName(p, path))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if delete(l.Harnesses, p.dir); len(l.Harnesses) > 0 {
		l.Folders = removeEmpty(l.Folders)
		return l.save()
	}
	err := os.Remove(l.path())
	removeEmpty(l.Folders)
	return err
}

// removeEmpty returns the folders that remain.
func removeEmpty(folders []string) (remaining []string) {
	for _, dir := range slices.Backward(slices.Sorted(slices.Values(folders))) { // children first
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && os.Remove(dir) != nil {
			remaining = append(remaining, dir)
		}
	}
	return remaining
}
