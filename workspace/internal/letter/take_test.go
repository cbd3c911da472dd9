package letter

import (
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/journaltest"
	"github.com/awp/awp/projection"
)

func testKey(n byte) ed25519.PrivateKey { return ed25519.NewKeyFromSeed(append(make([]byte, 31), n)) }

func TestABoxEndsTheSameInAnyOrder(t *testing.T) {
	const thread = "thr_aaaaaaaa"
	me, twin, peer, host := journal.KeyOf(testKey(1)), journal.KeyOf(testKey(2)), journal.KeyOf(
		testKey(3)), journal.KeyOf(testKey(4))
	var deliveries []projection.Delivery
	for i, e := range []Entry{
		{Letter: Letter{Type: Hello, Card: &Card{}}, Dial: "old"},
		{Letter: Letter{Type: Hello, Card: &Card{Name: "Before", Address: "there"}}, From: peer},
		{Letter: Letter{Type: Hello, Card: &Card{}}, Dial: "new", Carrier: me},
		{Letter: Letter{Type: Hello, Card: &Card{Name: "After"}}, From: peer, Carrier: me},
		{Letter: Letter{Type: Hosts, Keys: []journal.Key{host}}},
		{Letter: Letter{Type: Hosts}},
		{Letter: Letter{Type: Alias, Note: "first"}},
		{Letter: Letter{Type: Alias, Note: "second"}},
		{Letter: Letter{Type: State, Thread: thread, State: "working", Contract: "contract:one"}},
		{Letter: Letter{Type: State, Thread: thread, State: "done", Contract: "contract:two"}},
		{Letter: Letter{Type: State, Thread: thread, State: "waiting"}, From: peer},
		{Letter: Letter{Type: State, Thread: thread, State: "closed"}, From: peer},
		{Letter: Letter{Type: Bye}},
	} {
		e.Letter.ID, e.Letter.To = IDFor(Message, fmt.Sprint(i)), peer
		event := &journal.Event{Header: journal.Header{Author: []journal.Key{me, twin}[i%2], Clock: uint64(i)}}
		deliveries = append(deliveries, projection.Delivery{Addressed: e, Event: event, Author: me, Reader: me})
	}
	want := []string{"[]", "After there second new", fmt.Sprint(me, true), "done closed contract:two"}
	for seed := range uint64(30) {
		store := journaltest.Open(t, journal.Options{})
		box := &Box{Agent: me, Index: store.Table("derived"), Marks: store.Table("read")}
		for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(deliveries)) {
			batch := store.NewBatch()
			if err := box.Take(batch, deliveries[i]); err != nil {
				t.Fatal(err)
			} else if err := batch.Commit(false); err != nil {
				t.Fatal(err)
			}
		}
		p, _ := box.Peer(peer)
		th, _ := box.Thread(peer, thread)
		got := []string{
			fmt.Sprint(box.Hosts()), fmt.Sprintf("%s %s %s %s", p.Name, p.Address, p.Alias, p.Dial),
			fmt.Sprint(p.Carrier, p.Parked),
			fmt.Sprintf("%s %s %s", th.Mine.State, th.Theirs.State, th.Contract),
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: got %q, want %q", seed, got, want)
		}
	}
}
