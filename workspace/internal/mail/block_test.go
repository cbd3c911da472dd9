package mail

import (
	"errors"
	"testing"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
	"github.com/awp/awp/workspace/internal/setup"
)

func TestNewKeysGainNoAllowance(t *testing.T) {
	w := &op.Handle{Root: t.TempDir()}
	if _, err := setup.InitOp.Call(t.Context(), w, setup.InitRequest{}); err != nil {
		t.Fatal(err)
	}
	r, err := replica.Open(w)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	j := r.NewJob(t.Context())
	j.ID = op.NewID(w.Now())
	stranger := func() letterStore { return letterStore{j, journal.KeyOf(keys.New())} }
	const quarter = letter.StrangersAllowance/4 - letter.Overhead

	first := stranger()
	note := letter.Letter{
		ID: letter.IDFor(letter.Message), Type: letter.Message, To: r.First.ID(), Thread: "thr_aaaaaaaa",
		Parts: []letter.Part{{Kind: protocol.PartText, Text: "hello"}},
	}
	if err := errors.Join(first.Store(letter.Parcel{Letter: note}), stranger().Admit(quarter), stranger().Admit(quarter),
		stranger().Admit(quarter)); err != nil {
		t.Fatal(err)
	}
	if err := stranger().Admit(quarter); !errors.Is(err, errNoAllowance) {
		t.Fatalf("past what is stored and on its way: %v", err)
	}
	_, err = atMailbox(j, func(m mailbox) (Peer, error) {
		return m.decideAbout(first.peer.String(), letter.Letter{Type: letter.Unblock})
	})
	if err = errors.Join(err, stranger().Admit(quarter), first.Admit(quarter)); err != nil {
		t.Fatalf("once the first is no stranger: %v", err)
	}
}
