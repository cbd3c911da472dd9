package mail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/durable"
	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/internal/lazy"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

func blobsDir(d home.ReplicaDir) string { return d.Inside("blobs") }

// attachment returns a letter's file from the journal.
func (m mailbox) attachment(r letter.Record, n int) ([]byte, error) {
	e, err := m.tx.Store.Get(r.Files[n])
	if err != nil {
		return nil, err
	} else if e.Kind != (letter.Attachment{}).Kind() || e.Author != r.Member || !e.Complete() {
		return nil, errors.New("the letter names an event that is not its file")
	}
	text, err := e.Text(0, m.tx.State.Keyring())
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

func blobPath(d home.ReplicaDir, r letter.Record, n int) string {
	name := unsafeInName().ReplaceAllString(r.Letter.Blobs()[n].Name, "_")
	return filepath.Join(blobsDir(d), keys.Short(r.Peer), fmt.Sprintf("%x", r.Files[n][:12]),
		strings.TrimLeft(name[max(len(name)-128, 0):], "."))
}

// dropRedactedBlobs leaves only the received files whose name and content are still the journal's.
func dropRedactedBlobs(tx *replica.Txn) error {
	written, _ := fs.Glob(os.DirFS(blobsDir(tx.Replica.Dir)), "*/*/*") // the pattern is valid
	if len(written) == 0 {
		return nil
	}
	err, intact := TakeLetters(tx), map[string]bool{} // after a failure, fewer are kept
	for _, a := range tx.Replica.Actors() {
		box := boxOf(tx, tx.Replica.AgentOf(a.ID()))
		for _, mention := range box.History(journal.Key{}, "") {
			record := box.Record(mention.Seq)
			for n, file := range record.Files {
				if path := blobPath(tx.Replica.Dir, record, n); home.Present(path) {
					e, getErr := tx.Store.Get(file)
					intact[path] = getErr == nil && e.Complete() && !e.Redacted(0)
				}
			}
		}
	}
	for _, name := range written {
		if path := filepath.Join(blobsDir(tx.Replica.Dir), name); !intact[path] {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

// blobOf writes a received file out when it is first shown, and again if it has been deleted.
func (m mailbox) blobOf(r letter.Record, n int) Blob {
	part := r.Letter.Blobs()[n]
	b := Blob{Name: part.Name, MIME: part.MIME, Size: part.Size, Status: "queued"}
	if !r.In {
		if m.box.IsAcked(r.Peer, r.Letter.ID) {
			b.Status = "sent"
		}
		return b
	}
	b.Status, b.Path = "complete", blobPath(m.tx.Replica.Dir, r, n)
	if home.Present(b.Path) {
		return b
	}
	if err := m.writeBlob(r, n, b.Path); op.IsDenied(err) {
		m.tx.Notify("The file %s has arrived, but is only in the journal: %v", filepath.Base(b.Path), op.ReadOnly(filepath.Dir(b.Path)))
		b.Status, b.Path = "stored", ""
	} else if err != nil {
		m.tx.Notify("The file %s is not available: %v", filepath.Base(b.Path), err)
		b.Status, b.Path = "refused", ""
	}
	return b
}

func (m mailbox) writeBlob(r letter.Record, n int, path string) error {
	content, err := m.attachment(r, n)
	if err != nil {
		return err
	} else if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(path, content, 0o600)
}

// ListedBlob is a file with its letter.
type ListedBlob struct {
	Dir    string      `json:"dir"`
	Peer   journal.Key `json:"peer"`
	Thread string      `json:"th"`
	Blob
}

// BlobsOp lists the files that were sent and received: all, or a peer's.
var BlobsOp = mailOperation("mail.blobs", op.Reads, func(m mailbox, peer string) (blobs []ListedBlob, err error) {
	chosen, _, err := m.choose(ReadRequest{Peer: peer, History: true})
	for _, c := range chosen {
		r := m.box.Record(c.Seq)
		for n := range r.Files {
			blobs = append(blobs, ListedBlob{directionOf(r), r.Peer, c.Thread, m.blobOf(r, n)})
		}
	}
	return blobs, err
}).
	Command("blobs", "List the files that were sent and received", "--peer builder")

func directionOf(r letter.Record) string {
	if r.In {
		return "in"
	}
	return "out"
}

func init() { replica.AfterErasure = append(replica.AfterErasure, dropRedactedBlobs) }

// AttachmentRequest is the request of [Workspace.Attachment]. It has a [Letter]'s Seq, and the Ref of one of its parts.
type AttachmentRequest struct {
	Seq uint64
	Ref string
}

// Attachment is its result.
type Attachment struct {
	Name    string
	Content []byte
}

// AttachmentOp returns a file that the acting agent has sent or received.
var AttachmentOp = mailOperation("mail.attachment", op.Reads, func(m mailbox, req AttachmentRequest) (Attachment, error) {
	r := m.box.Record(req.Seq)
	n, notNumber := strconv.Atoi(strings.TrimPrefix(req.Ref, r.Letter.ID+"-"))
	if notNumber != nil || n < 0 || n >= len(r.Files) {
		return Attachment{}, op.Failf(op.CodeNotFound, "there is no such attachment; awp blobs lists them")
	}
	content, err := m.attachment(r, n)
	return Attachment{r.Letter.Blobs()[n].Name, content}, err
})
