package replica

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/projection/erasure"
	"github.com/awp/awp/workspace/internal/home"
)

func mementosDir(d home.ReplicaDir) string { return d.Inside("redactions") }

// rememberRedactions writes each one beside the store, where it outlasts the loss of that.
func (r *Replica) rememberRedactions() error {
	if r.remembered == r.Store.Maskings() {
		return nil
	}
	fileOf := func(redaction journal.Hash) string { return filepath.Join(mementosDir(r.Dir), redaction.String()) }
	mementos, err := erasure.Mementos(r.state, func(h journal.Hash) bool { return home.Present(fileOf(h)) })
	if err != nil {
		return err
	}
	if err := home.MakePrivateDir(mementosDir(r.Dir)); err != nil {
		return err
	}
	for _, m := range mementos {
		if err := durable.WriteFile(fileOf(m.Event), codec.Encode(m), 0o600); err != nil {
			return err
		}
	}
	r.remembered = r.Store.Maskings()
	return nil
}

// RedactAgain keeps a store that has been restored from before a redaction from bringing the text back.
func (tx *Txn) RedactAgain(notify func(format string, args ...any)) error {
	entries, err := os.ReadDir(mementosDir(tx.Replica.Dir))
	if errors.Is(err, fs.ErrNotExist) {
		return tx.redactAsTheFilesShow(notify)
	}
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(mementosDir(tx.Replica.Dir), entry.Name()))
		m, unreadable := codec.Decode[erasure.Memento](data)
		if unreadable != nil { // as its .gitignore is
			continue
		}
		marks, err := erasure.Recall(tx.State, m)
		if err != nil {
			return err
		}
		m.Redaction.Marks = marks
		if err := tx.mask(m.Redaction, notify); err != nil {
			return err
		}
	}
	return err
}

func (tx *Txn) redactAsTheFilesShow(notify func(format string, args ...any)) error {
	if err := tx.State.Advance(); err != nil {
		return err
	}
	x, err := erasure.Shown(tx.State, tx.Replica.Layout.Absolute)
	if errors.Is(err, erasure.ErrNothingToErase) {
		return nil
	} else if err != nil {
		return err
	}
	found, _, err := erasure.Search(tx.State, x, 0, tx.Store.End())
	if err != nil {
		return err
	}
	return tx.mask(erasure.Redaction(found, true), notify)
}

// mask has the local agents sign the marks that they may. The others hold on this replica alone, until their redaction
// comes back.
func (tx *Txn) mask(redaction authority.Redaction, notify func(format string, args ...any)) error {
	if len(redaction.Marks) == 0 {
		return nil
	}
	left, err := tx.Replica.signMarks(redaction)
	if notify("The restored journal is from before a redaction, so %d of its parts have been masked again.",
		len(redaction.Marks)); len(left) > 0 && err == nil {
		notify("awp-replay verify reports those parts as altered until you get the redaction back, with awp sync or from a newer bundle.")
		err = tx.Store.Redact(left)
	}
	return errors.Join(err, tx.State.Advance())
}
