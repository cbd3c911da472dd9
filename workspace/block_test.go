package workspace

import (
	"errors"
	"testing"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/letter"
)

func TestNewKeysGainNoAllowance(t *testing.T) {
	r, err := newWorkspace(t).open()
	if err != nil {
		t.Fatal(err)
	}
	defer r.close()
	j := &job{replica: r, ctx: t.Context(), actor: r.first, id: newID()}
	stranger := func() depot { return depot{j, journal.KeyOf(keys.New())} }
	const quarter = letter.StrangersAllowance/4 - letter.Overhead

	first := stranger()
	note := letter.Letter{ID: letter.IDFor(letter.Message), Type: letter.Message, To: r.first.id(), Thread: "thr_aaaaaaaa", Parts: []letter.Part{{Kind: protocol.PartText, Text: "hello"}}}
	if err := errors.Join(first.Store(letter.Parcel{Letter: note}), stranger().Admit(quarter), stranger().Admit(quarter), stranger().Admit(quarter)); err != nil {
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
