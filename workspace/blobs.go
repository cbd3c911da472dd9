package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/letter"
)

func (d replicaDir) blobs() string { return d.inside("blobs") }

// attachment returns a letter's file from the journal.
func (m mailbox) attachment(r letter.Record, n int) ([]byte, error) {
	e, err := m.store.Get(r.Files[n])
	if err != nil {
		return nil, err
	} else if e.Kind != (letter.Attachment{}).Kind() || e.Author != r.Member || !e.Complete() {
		return nil, errors.New("the letter names an event that is not its file")
	}
	text, err := e.Text(0, m.state.Keyring())
	if err != nil {
		return nil, err
	}
	file, err := codec.Decode[letter.Attachment](text)
	if err == nil && len(file.Content) != r.Letter.Blobs()[n].Size {
		err = errors.New("the file has another size than its letter says")
	}
	return file.Content, err
}

var unsafeInName = lazy.Regexp(`^[.-]|[^A-Za-z0-9._-]|^$`)

func (d replicaDir) blob(r letter.Record, n int) string {
	name := unsafeInName().ReplaceAllString(r.Letter.Blobs()[n].Name, "_")
	return filepath.Join(d.blobs(), keys.Short(r.Peer), fmt.Sprintf("%x", r.Files[n][:12]), strings.TrimLeft(name[max(len(name)-128, 0):], "."))
}

// dropRedactedBlobs leaves only the received files whose name and content are still the journal's. The caller holds the mutex.
func (r *replica) dropRedactedBlobs() error {
	written, _ := fs.Glob(os.DirFS(r.dir.blobs()), "*/*/*") // the pattern is valid
	if len(written) == 0 {
		return nil
	}
	err, intact := r.takeLetters(), map[string]bool{}
	for _, a := range r.actors() {
		box := r.boxOf(r.agentOf(a.id()))
		for _, mention := range box.History(journal.Key{}, "") {
			record := box.Record(mention.Seq)
			for n, file := range record.Files {
				if path := r.dir.blob(record, n); present(path) {
					e, getErr := r.store.Get(file)
					intact[path] = getErr == nil && e.Complete() && !e.Redacted(0)
				}
			}
		}
	}
	for _, name := range written {
		if path := filepath.Join(r.dir.blobs(), name); !intact[path] {
			err = cmp.Or(err, os.RemoveAll(path))
		}
	}
	return err
}

// blobOf writes a received file out when it is first shown, and again if it has been deleted.
func (m mailbox) blobOf(r letter.Record, n int) Blob {
	part := r.Letter.Blobs()[n]
	b := Blob{Name: part.Name, MIME: part.MIME, Size: part.Size, Status: "queued"}
	if !r.In {
		if m.IsAcked(r.Peer, r.Letter.ID) {
			b.Status = "sent"
		}
		return b
	}
	b.Status, b.Path = "complete", m.dir.blob(r, n)
	if present(b.Path) {
		return b
	}
	content, err := m.attachment(r, n)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(b.Path), 0o700)
	}
	if err == nil {
		err = durable.WriteFile(b.Path, content, 0o600)
	}
	if err != nil {
		m.notify("The file %s cannot be had: %v", filepath.Base(b.Path), err)
		b.Status, b.Path = "refused", ""
	}
	return b
}

// ListedBlob is a file with its letter.
type ListedBlob struct {
	Dir    string      `json:"dir"`
	Peer   journal.Key `json:"peer"`
	Thread string      `json:"th"`
	Blob
}

var blobsOperation = postal("mail.blobs", func(m mailbox, peer string) (blobs []ListedBlob, err error) {
	chosen, _, err := m.choose(ReadRequest{Peer: peer, History: true})
	for _, c := range chosen {
		r := m.Record(c.Seq)
		for n := range r.Files {
			blobs = append(blobs, ListedBlob{directionOf(r), r.Peer, c.Thread, m.blobOf(r, n)})
		}
	}
	return blobs, err
})

// Blobs lists the files that were sent and received: all, or a peer's.
func (w *Workspace) Blobs(ctx context.Context, peer string) ([]ListedBlob, error) {
	return blobsOperation.call(ctx, w, peer)
}

func directionOf(r letter.Record) string {
	if r.In {
		return "in"
	}
	return "out"
}
