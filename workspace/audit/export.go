package audit

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"io"
	"slices"

	"github.com/awp/awp/internal/filing"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/bundle"
)

// Checkpoint returns a member's statement of the verified heads.
func (r *Replay) Checkpoint(member ed25519.PrivateKey) journal.Checkpoint {
	c, _ := r.store.Checkpoint()
	c.Incomplete = r.incomplete
	return c.SignedBy(member)
}

// Disclosure returns the keys of the sealed parts that are about a path, which may be a folder or ".", or are in
// the event whose hash starts so. A key opens its part and no other.
func (r *Replay) Disclosure(what string) (keys []journal.PartKey, err error) {
	named, _ := r.store.Lookup(what)
	err = r.eachOnce(func(e *journal.Event) error {
		if !e.Complete() || !slices.ContainsFunc(e.Parts, func(p journal.PartRef) bool { return p.Sealed }) {
			return nil
		}
		verdict, err := r.state.Judge(e)
		for _, change := range verdict.Changes {
			paths, pathErr := r.pathsOf(change)
			isAbout := slices.ContainsFunc(paths, func(path string) bool { return filing.IsWithin(path, what) })
			if i := change.Part(); e.Parts[i].Sealed && (isAbout || named != nil && named.Hash == e.Hash) {
				key, keyErr := r.state.Keyring().KeyTo(e.Author, e.Body(i))
				keys, err = append(keys, key), cmp.Or(err, keyErr)
			}
			err = cmp.Or(err, pathErr)
		}
		return err
	})
	return keys, err
}

// Export writes the verified events as a bundle.
func (r *Replay) Export(w io.Writer, header bundle.Header) error {
	return bundle.Write(w, header, func(yield func(journal.Record, error) bool) {
		stopped := errors.New("stopped")
		err := r.eachOnce(func(e *journal.Event) error {
			if !yield(journal.Record{Hash: e.Hash, Bytes: e.Bytes()}, nil) {
				return stopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(journal.Record{}, err)
		}
	})
}
