package letter

import (
	"testing"

	"github.com/zeebo/blake3"

	"github.com/awp/awp/internal/codec"
	"github.com/awp/awp/internal/protocol"
	"github.com/awp/awp/journal"
)

type memoryStore struct{ stored []Parcel }

func (*memoryStore) Next() (*Parcel, error)    { return nil, nil }
func (*memoryStore) Acknowledged(string) error { return nil }
func (*memoryStore) Admit(int) error           { return nil }

func (s *memoryStore) Store(p Parcel) error {
	s.stored = append(s.stored, p)
	return nil
}

func TestALinkStoresOnlyItsPeersOwnWholeLetters(t *testing.T) {
	own, peer, third := journal.KeyOf(testKey(1)), testKey(2), testKey(3)
	packed := func(change func(*Letter)) []byte {
		l := Letter{
			ID: IDFor(Message), Type: Message, To: own, Thread: "thr_aaaaaaaa",
			Parts: []Part{{Kind: protocol.PartText, Text: "hello"}},
		}
		change(&l)
		return codec.Encode(Pack(l, nil, peer))
	}
	for name, data := range map[string][]byte{
		"":                      packed(func(*Letter) {}),
		"junk":                  []byte("junk"),
		"another's":             codec.Encode(Pack(Letter{ID: IDFor(Bye), Type: Bye, To: own}, nil, third)),
		"to another":            packed(func(l *Letter) { l.To = journal.KeyOf(third) }),
		"a note of ours":        packed(func(l *Letter) { l.Type = Hosts }),
		"a block of ours":       packed(func(l *Letter) { l.Type, l.Keys = Unblock, []journal.Key{journal.KeyOf(peer)} }),
		"a path for a thread":   packed(func(l *Letter) { l.Thread = "../../SOUL" }),
		"without its file":      packed(func(l *Letter) { l.Parts[0] = Part{Kind: protocol.PartBlob, Size: 1} }),
		"a hello with no card":  packed(func(l *Letter) { l.Type = Hello }),
		"a copy of no original": packed(func(l *Letter) { l.Type, l.Keys = Copy, []journal.Key{own} }),
	} {
		link, depot := Link{Own: own, Peer: journal.KeyOf(peer)}, new(memoryStore)
		err := link.Take(Frame{Sending: blake3.Sum256(data), Size: len(data), Data: data}, depot)
		if isGood := name == ""; (err == nil) != isGood || (len(depot.stored) == 1) != isGood {
			t.Errorf("%q: %d stored, error %v", name, len(depot.stored), err)
		}
	}
}
