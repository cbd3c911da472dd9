package workspace

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/filesys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/projection"
)

func (d replicaDir) mementosDir() string { return d.inside("redactions") }

// rememberRedactions writes each one beside the store, where it outlasts the loss of that. The caller holds the mutex.
func (r *replica) rememberRedactions() error {
	if r.remembered == r.store.Maskings() {
		return nil
	}
	fileOf := func(redaction journal.Hash) string { return filepath.Join(r.dir.mementosDir(), redaction.String()) }
	mementos, err := r.state.Mementos(func(h journal.Hash) bool { return present(fileOf(h)) })
	if err = cmp.Or(err, makePrivateDir(r.dir.mementosDir())); err != nil {
		return err
	}
	for _, m := range mementos {
		if err := durable.WriteFile(fileOf(m.Event), codec.Encode(m), 0o600); err != nil {
			return err
		}
	}
	r.remembered = r.store.Maskings()
	return nil
}

// redactAgain keeps a store that has been restored from before a redaction from bringing the text back.
// Nothing else uses the replica yet.
func (r *replica) redactAgain(notify func(format string, args ...any)) error {
	entries, err := os.ReadDir(r.dir.mementosDir())
	if errors.Is(err, fs.ErrNotExist) {
		return r.redactAsTheFilesShow(notify)
	}
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(r.dir.mementosDir(), entry.Name()))
		m, unreadable := codec.Decode[projection.Memento](data)
		if unreadable != nil { // as its .gitignore is
			continue
		}
		marks, err := r.state.Recall(m)
		if err = cmp.Or(err, r.mask(marks, m.Redaction.Confined, notify)); err != nil {
			return err
		}
	}
	return err
}

func (r *replica) redactAsTheFilesShow(notify func(format string, args ...any)) error {
	if err := r.state.Advance(); err != nil {
		return err
	}
	x, err := r.state.ErasureShown(func(path string) []byte {
		content, _ := filesys.ReadRegular(r.absolute(path), projection.MaxFileSize) // one that is gone shows nothing
		return content
	})
	if errors.Is(err, projection.ErrNothingToErase) {
		return nil
	} else if err != nil {
		return err
	}
	found, _, err := r.state.Search(x)
	if err != nil {
		return err
	}
	return r.mask(safeMarks(found), true, notify)
}

// mask has the local agents sign the marks that they may. The others hold on this replica alone, until their redaction comes back.
func (r *replica) mask(marks []journal.Mark, confined bool, notify func(format string, args ...any)) error {
	if len(marks) == 0 {
		return nil
	}
	left, err := r.signMarks(marks, confined)
	if notify("What is restored is from before a redaction, so %d of its parts are masked again.", len(marks)); len(left) > 0 && err == nil {
		notify("awp-replay verify reports those as altered until awp sync, or a newer bundle, has brought that redaction back.")
		err = r.store.Redact(left)
	}
	return cmp.Or(err, r.state.Advance())
}
