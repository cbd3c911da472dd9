package mail

import (
	"context"
	"slices"
	"time"

	"github.com/awp/awp/journal"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// Thread is a conversation with one peer. Each side has a state of its own.
type Thread struct {
	Peer     journal.Key `json:"peer"`
	PeerName string      `json:"peer_name"`
	Thread   string      `json:"th"`
	Subject  string      `json:"subject,omitempty"`
	// Origin is "us" or "them".
	Origin     string    `json:"origin"`
	Created    time.Time `json:"created"`
	Updated    time.Time `json:"updated"`
	MyState    string    `json:"my_state"`
	MyNote     string    `json:"my_note,omitempty"`
	MySince    time.Time `json:"my_since"`
	TheirState string    `json:"their_state"`
	TheirNote  string    `json:"their_note,omitempty"`
	TheirSince time.Time `json:"their_since"`
	Unread     int       `json:"unread,omitempty"`
	Task       string    `json:"task,omitempty"`
	Contract   string    `json:"contract,omitempty"`
	Private    bool      `json:"private,omitempty"`
	Path       string    `json:"path"`
	// SharedBy is set in a host's copy. It is that agent's word, and "my" side is that agent's.
	SharedBy string `json:"shared_by,omitempty"`
}

func (m mailbox) viewOf(t letter.Thread, unread int) Thread {
	at := func(millis int64) time.Time { return time.UnixMilli(millis).UTC() }
	view := Thread{
		Peer: t.Peer, Thread: t.ID, Subject: t.Subject, Origin: "us", Created: at(t.Created), Updated: at(t.Updated),
		MyState: t.Mine.State, MyNote: t.Mine.Note, MySince: at(t.Mine.Since), TheirState: t.Theirs.State,
		TheirNote: t.Theirs.Note, TheirSince: at(t.Theirs.Since),
		Unread: unread, Task: t.Task, Contract: t.Contract, Private: t.Private, Path: m.tx.PathOf("threads/" + t.File()),
	}
	if t.OpenedByThem {
		view.Origin = "them"
	}
	if t.Other != (journal.Key{}) {
		view.Peer, view.SharedBy = t.Other, m.label(t.Peer)
	}
	view.PeerName = m.label(view.Peer)
	return view
}

// ThreadsRequest is the request of [Workspace.Threads].
type ThreadsRequest struct {
	Peer   string `flag:"-p" help:"only threads with this peer"`
	Open   bool   `help:"only threads that neither side has ended"`
	Shared bool   `help:"list the threads that others share with you, instead of your own"`
}

// ThreadsOp lists the acting agent's, the latest first.
var ThreadsOp = mailOperation("mail.threads", op.Reads,
	func(m mailbox, req ThreadsRequest) (threads []Thread, err error) {
		var only letter.Peer
		if req.Peer != "" {
			only, err = m.peerNamed(req.Peer)
		}
		all, unread := m.box.Threads(), map[letter.Mention]int{}
		if req.Shared {
			all = m.box.Shared()
		}
		for _, u := range m.box.Unread() {
			unread[letter.Mention{Peer: u.Peer, Thread: u.Thread}]++
		}
		for _, t := range all {
			if (req.Peer == "" || t.Peer == only.Key) && (!req.Open || t.IsOpen()) {
				threads = append(threads, m.viewOf(t, unread[letter.Mention{Peer: t.Peer, Thread: t.ID}]))
			}
		}
		slices.SortStableFunc(threads, func(a, b Thread) int { return b.Updated.Compare(a.Updated) })
		return threads, err
	}).
	Command("threads", "List your threads, the latest first", "--open")

// Contact is someone by key and by name.
type Contact struct {
	Key  journal.Key `json:"key"`
	Name string      `json:"name"`
}

func (m mailbox) contacts(keys []journal.Key) (contacts []Contact) {
	for _, key := range keys {
		contacts = append(contacts, Contact{key, m.label(key)})
	}
	return contacts
}

type shareOrder struct {
	Hosts   []string
	Replace bool
}

var shareStep = mailOperation("mail.share", op.Writes, func(m mailbox, order shareOrder) ([]Contact, error) {
	if m.tx.Job.IsSandboxed && len(order.Hosts) > 0 {
		return nil, op.Sandboxed("give others copies of this agent's threads")
	}
	var hosts []journal.Key
	for _, name := range order.Hosts {
		key, err := m.addressee(name)
		if err != nil {
			return nil, err
		} else if !slices.Contains(hosts, key) {
			hosts = append(hosts, key)
		}
	}
	if order.Replace && !slices.Equal(hosts, m.box.Hosts()) {
		return m.contacts(hosts), m.record(toSend(letter.Letter{ID: letterID(m.tx.Job, ""), Type: letter.Hosts, Keys: hosts}))
	}
	return m.contacts(m.box.Hosts()), nil
})

// ShareOp replaces the hosts, who from now on get a copy of each message and state in the acting agent's threads,
// without the files. Its peers are told. With none, it stops.
var ShareOp = op.Declare("mail.share", op.Writes|op.Letters,
	func(ctx context.Context, w *op.Handle, hosts []string) ([]Contact, error) {
		return shareStep.Call(ctx, w, shareOrder{hosts, true})
	}).
	Command("share [HOST…]", "Copy your threads to other agents (hosts) from now on; with no host, list the current hosts",
		"supervisor", "--stop")

// HostsOp returns those of [Workspace.Share].
var HostsOp = op.Declare("mail.hosts", op.Letters,
	func(ctx context.Context, w *op.Handle, _ op.None) ([]Contact, error) {
		return shareStep.Call(ctx, w, shareOrder{})
	})

// PrivateRequest is the request of [Workspace.MakePrivate].
type PrivateRequest struct{ Peer, Thread string }

// MakePrivateOp stops both sides from sharing a thread, for good, and has their hosts drop their copies.
var MakePrivateOp = replica.Define("mail.private", op.Writes|op.Letters,
	func(j *replica.Job, req PrivateRequest) (Sent, error) {
		return mailOut(j, nil, func(m mailbox) (outgoing, error) {
			t, err := m.threadNamed(req.Peer, req.Thread)
			return toSend(letter.Letter{Type: letter.Private, To: t.Peer, Thread: t.ID}), err
		})
	}).
	Command("private [PEER] THREAD", "Stop sharing a thread, and ask the agents that have copies to drop them", "thr_k3v9x2ab")
