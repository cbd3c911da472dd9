package replica

import (
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/home"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/socket"
)

// withoutWriting runs an operation that only reads, for a caller that can neither write nor reach a daemon, and refuses
// any other. It takes no lock. The hand edits that it sees are journaled in memory, and forgotten.
func withoutWriting(
	ctx context.Context, w *op.Handle, req socket.Request, t op.Traits, refusal error,
) (socket.Response, error) {
	if t.Has(op.Writes) {
		return socket.Response{}, refusal
	} else if t.Has(op.NeedsDaemon) {
		return socket.Response{}, socket.ErrNoDaemon
	}
	reader := *w
	reader.IsBrief, reader.IsReadOnly = true, true
	open := openToRead
	if t.Has(op.RecordsOnly) {
		open = openRecords
	}
	r, err := open(&reader)
	if err != nil {
		return socket.Response{}, err
	}
	return r.NewJob(ctx).Run(req), r.Close()
}

func openToRead(w *op.Handle) (r *Replica, err error) {
	if l := home.Of(w); l.HasJournal() {
		if err := l.ReplicaDir().CheckStore(); err != nil {
			return nil, err
		}
		r, err = OpenAt(w, l.ReplicaDir(), l.KeyFile())
	} else if err = l.CheckMayAdopt(); err == nil {
		r, err = openInMemory(w)
	}
	if err != nil {
		return nil, err
	} else if err := r.Found(""); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// openInMemory returns a replica of the folder whose journal and key are new, and only in memory.
func openInMemory(w *op.Handle) (*Replica, error) {
	key := keys.New()
	r := newReplica(w, "", founderSettings(key))
	r.Key, r.IsReadOnly = key, true
	return r, r.Attach("journal", journal.Options{FS: vfs.NewMem()}, "")
}

// MustWrite fails in a replica that can only be read.
func (r *Replica) MustWrite() error {
	if r.IsReadOnly {
		return op.ReadOnly(string(r.Layout.Home()))
	}
	return nil
}

// MustBeOnline fails for a job that cannot use the network, or must not, as what it has journaled will be forgotten.
func (j *Job) MustBeOnline() error {
	if j.Replica.IsReadOnly {
		return op.Failf(op.CodeNoHub, "a workspace that can only be read does not contact its hub")
	} else if j.IsSandboxed && j.Replica.Daemon == nil {
		return op.ErrSandboxedOffline
	}
	return nil
}
