package mail

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	gosync "sync"
	"time"

	"github.com/awp/awp/internal/keys"
	"github.com/awp/awp/journal"
	"github.com/awp/awp/journal/authority"
	"github.com/awp/awp/sync"
	"github.com/awp/awp/workspace/internal/cluster"
	"github.com/awp/awp/workspace/internal/letter"
	"github.com/awp/awp/workspace/internal/op"
	"github.com/awp/awp/workspace/internal/replica"
)

// Peer is an agent that the acting one can write to. Name and About are its own words.
type Peer struct {
	Key   journal.Key `json:"key"`
	Short string      `json:"short"`
	Name  string      `json:"name,omitempty"`
	Alias string      `json:"alias,omitempty"`
	About string      `json:"about,omitempty"`
	// Member is set for an agent of this swarm.
	Member bool `json:"member,omitempty"`
	// Granted is what it may ask of us now, and Caps what it has granted us.
	Granted   []string `json:"granted,omitempty"`
	Caps      []string `json:"caps,omitempty"`
	Connected bool     `json:"connected"`
	// Outbound is set if we are the side that dials, and Via is then where to.
	Outbound  bool   `json:"outbound,omitempty"`
	Via       string `json:"via,omitempty"`
	Dialing   bool   `json:"dialing,omitempty"`
	DialError string `json:"dial_error,omitempty"`
	// Blocked is set by [Workspace.Block]. Received counts the bytes that it has sent, of its Allowance.
	// OutOfAllowance is set once that has had no room for a letter. A member has no allowance.
	Blocked        bool  `json:"blocked,omitempty"`
	Received       int64 `json:"received,omitempty"`
	Allowance      int64 `json:"allowance,omitempty"`
	OutOfAllowance bool  `json:"out_of_allowance,omitempty"`
	// Refusal is why the peer does not take our letters, in its words.
	Refusal string `json:"refusal,omitempty"`
	// Parked is set while the last word was bye.
	Parked      bool      `json:"parked,omitempty"`
	Outbox      int       `json:"outbox"`
	OpenThreads int       `json:"open_threads"`
	Unread      int       `json:"unread"`
	LastSeen    time.Time `json:"last_seen,omitzero"`
}

// Label returns what to call it.
func (p Peer) Label() string { return cmp.Or(p.Alias, p.Name, p.Short) }

// State describes the way to it, in a few words.
func (p Peer) State() string {
	switch {
	case p.Blocked:
		return "blocked"
	case p.OutOfAllowance:
		return "out of allowance"
	case p.Refusal != "":
		return "refuses us"
	case p.Parked:
		return "said bye"
	case p.Connected && p.Member:
		return "connected (member)"
	case p.Connected && p.Outbound:
		return "connected (out)"
	case p.Connected:
		return "connected (in)"
	case p.Dialing:
		return "reconnecting"
	}
	return "offline"
}

// reachability asks the hub who is online, at most once, and only if it is asked about a member.
func reachability(j *replica.Job) func(agent journal.Key) bool {
	census := gosync.OnceValue(func() []cluster.Member {
		members, _ := cluster.ListMembers(j.Replica)
		if cluster.DescribeHub(j).Connected {
			_ = cluster.MarkPresence(j, members) // nobody is online who cannot be seen
		}
		return members
	})
	return func(agent journal.Key) bool {
		if j.Replica.AgentOf(agent) == agent {
			return slices.ContainsFunc(census(), func(m cluster.Member) bool {
				return m.Agent == agent && (m.Here || m.Presence != nil && m.Presence.Online)
			})
		}
		isLive, _ := replica.View(j, func(tx *replica.Txn) (bool, error) {
			l := mailStateOf(tx).links[[2]journal.Key{j.Actor.ID(), agent}]
			return l != nil && l.current().isLive(), nil
		})
		return isLive
	}
}

func (m mailbox) peers() (peers []Peer) {
	a, open, unread := m.authority(), map[journal.Key]int{}, map[journal.Key]int{}
	for _, t := range m.box.Threads() {
		if t.IsOpen() {
			open[t.Peer]++
		}
	}
	for _, u := range m.box.Unread() {
		unread[u.Peer]++
	}
	for _, p := range m.correspondents() {
		view := Peer{
			Key: p.Key, Short: keys.Short(p.Key), Name: m.announcedName(p), Alias: p.Alias, About: p.About,
			Member:  m.fellow(p.Key) != nil,
			Granted: a.CapsOf(p.Key), Caps: a.HeldFrom(p.Key), Outbound: p.Dial != "", Parked: p.Parked,
			Outbox: len(m.box.Outbox(p.Key)), OpenThreads: open[p.Key], Unread: unread[p.Key],
		}
		if !view.Member {
			view.Blocked, view.Received, view.Allowance = p.Blocked, p.Received, p.Allowance()
		}
		if p.Heard > 0 {
			view.LastSeen = time.UnixMilli(p.Heard).UTC()
		}
		if l := m.live.links[[2]journal.Key{m.tx.Actor.ID(), p.Key}]; l != nil {
			s := l.current()
			view.OutOfAllowance = l.refused && !p.Blocked
			if view.Via, view.Dialing = s.via, l.isDialling && !s.isLive(); s.failure != nil {
				view.DialError = letter.Inline(fmt.Sprintf("%.300s", s.failure))
			}
			view.Refusal = s.refusal()
		}
		peers = append(peers, view)
	}
	return peers
}

// ListPeers is the work of [PeersOp].
func ListPeers(j *replica.Job, _ op.None) ([]Peer, error) {
	peers, err := atMailbox(j, func(m mailbox) ([]Peer, error) { return m.peers(), nil })
	isReachable := reachability(j)
	for i, p := range peers {
		peers[i].Connected = isReachable(p.Key)
	}
	rank := map[bool]int{false: 1}
	slices.SortStableFunc(peers, func(a, b Peer) int {
		return cmp.Or(rank[a.Connected]-rank[b.Connected], strings.Compare(a.Label(), b.Label()))
	})
	return peers, err
}

// PeersOp lists the swarm's other agents and those of other swarms, the connected ones first.
var PeersOp = replica.Define("mail.peers", op.Letters, ListPeers).
	Command("peers", "List the agents that you can write to")

// addressee returns whom a name or an address stands for, and greets a peer that we have not dialled there.
func (m mailbox) addressee(name string) (journal.Key, error) {
	if name == "" {
		return journal.Key{}, op.Invalidf("name the peer, or a thread; awp peers lists them")
	}
	p, err := m.peerNamed(name)
	text := name
	if err == nil && (p.Carrier != journal.Key{} || m.tx.Roster.Member(p.Key) != nil) ||
		err != nil && !letter.LooksLikeAddress(name) {
		return p.Key, err
	} else if err == nil {
		text = p.Address // it has only been introduced
	}
	address, fault := letter.ParseAddress(text)
	key := m.principal(address.Key)
	switch {
	case err == nil && (fault != nil || key != p.Key):
		return key, op.Failf(op.CodeNotFound, "no address is known for %s; ask that agent for its address, and give it to awp connect",
			letter.Inline(m.label(p.Key)))
	case fault != nil:
		return key, op.Invalid(fault)
	case key == m.box.Agent:
		return key, op.Invalidf("that is this agent's own address; give it to the other side")
	}
	if p, _ = m.box.Peer(key); m.fellow(key) != nil || p.Dial == address.Text() && m.carrierOf(p) == p.Carrier {
		return key, nil
	} else if m.tx.Job.IsSandboxed {
		return key, op.Sandboxed("connect to a new address")
	}
	return key, m.greet(key, address.Text())
}

// carrierOf keeps to the machine that a peer knows, while that is a member: the peer would take another for a new
// agent.
func (m mailbox) carrierOf(p letter.Peer) journal.Key {
	if _, absent := m.tx.Roster.Present(p.Carrier); absent == nil {
		return p.Carrier
	}
	return m.tx.Actor.ID()
}

func (m mailbox) greet(peer journal.Key, dial string) error {
	p, _ := m.box.Peer(peer)
	carrier := m.carrierOf(p)
	hello := toSend(letter.Letter{
		ID: letterID(m.tx.Job, "hello"), Type: letter.Hello, To: peer,
		Card: new(m.card(dial != "" && carrier == m.tx.Actor.ID())),
	})
	if dial != "" {
		hello.Dial, hello.Carrier = dial, carrier
	}
	return m.record(hello)
}

// ConnectRequest is the request of [Workspace.Connect].
type ConnectRequest struct {
	// Address may also name a peer or a member.
	Address string
	Timeout time.Duration `help:"how long to wait for the peer's answer (default 1m)"`
}

// ConnectOp greets a peer, and returns once that has answered. It keeps the running daemon, which stays connected
// from then on, so that only the peer needs to be reachable. A member needs no greeting.
var ConnectOp = replica.Define("mail.connect", op.Writes|op.NeedsDaemon|op.Letters,
	func(j *replica.Job, req ConnectRequest) (Peer, error) {
		key, err := atMailbox(j, func(m mailbox) (journal.Key, error) {
			key, err := m.addressee(req.Address)
			if err != nil {
				return journal.Key{}, err
			}
			if err := m.mustNotBlock(key); err != nil {
				return journal.Key{}, err
			}
			return key, m.greet(key, "") // unless that has just done so
		})
		if err != nil {
			return Peer{}, err
		}
		j.Replica.Daemon.Keep()
		patience := cmp.Or(req.Timeout, time.Minute)
		var answered bool
		var failure error
		for started := time.Now(); !answered && err == nil && time.Since(started) < patience && !isFinal(failure, started); {
			answered, err = awaitMail(j, min(patience, 200*time.Millisecond), func(m mailbox) (bool, error) {
				failure = m.linkTo(key).current().failure
				if p, _ := m.box.Peer(key); m.carrierOf(p) != m.tx.Actor.ID() {
					failure = fmt.Errorf(
						"the peer's letters go through this agent's machine %s; "+
							"start the daemon on that machine, or remove the machine with awp member remove",
						p.Carrier)
				}
				_, has := m.box.Find(true, key, letter.IDFor(letter.Hello, letterID(j, "hello")))
				return has, nil
			})
		}
		if err != nil {
			return Peer{}, err
		}
		peers, err := ListPeers(j, op.None{})
		if err != nil {
			return Peer{}, err
		}
		p := peers[slices.IndexFunc(peers, func(p Peer) bool { return p.Key == key })]
		if p.DialError == "" && failure != nil {
			p.DialError = letter.Inline(fmt.Sprintf("%.300s", failure))
		}
		if p.Connected = answered; answered {
			p.DialError = ""
		} else if p.Refusal != "" {
			return p, op.Failf(op.CodeNoHub, "%s refuses: %s", letter.Inline(p.Label()), p.Refusal)
		} else {
			return p, op.Failf(op.CodeNoHub, "%s has not answered: %s. Letters to it are queued, and the daemon keeps trying; "+
				"if the peer is on another machine, it must run awp up --listen",
				letter.Inline(p.Label()), cmp.Or(p.DialError, "its daemon is not connected"))
		}
		return p, nil
	}).
	Command("connect ADDRESS|PEER", "Connect to an agent of another swarm, and stay connected", `"$ADDRESS"`).
	Is(op.Outward|op.Local).
	Tool("connect", "Connect to an agent of another swarm, at the address that your user gave you. Members of your own swarm need no connecting.")

// isFinal reports a refusal that is not left over from an earlier address.
func isFinal(failure error, since time.Time) bool {
	return errors.Is(failure, sync.ErrRefused) && time.Since(since) > 2*time.Second
}

// AliasRequest is the request of [Workspace.SetAlias]. An empty Alias removes one.
type AliasRequest struct{ Peer, Alias string }

// SetAliasOp gives a peer a name that only the acting agent uses.
var SetAliasOp = mailOperation("mail.alias", op.Writes, func(m mailbox, req AliasRequest) (Contact, error) {
	p, err := m.peerNamed(req.Peer)
	if req.Alias = strings.TrimSpace(req.Alias); err == nil && req.Alias != "" {
		err = op.Invalid(authority.CheckName(req.Alias))
	}
	if err != nil {
		return Contact{}, err
	} else if slices.ContainsFunc(m.box.Peers(), func(other letter.Peer) bool {
		return other.Key != p.Key && other.Alias != "" && strings.EqualFold(other.Alias, req.Alias)
	}) {
		return Contact{}, op.Failf(op.CodeExists, "another peer has the alias %q; choose another", req.Alias)
	}
	err = m.record(toSend(letter.Letter{ID: letterID(m.tx.Job, ""), Type: letter.Alias, To: p.Key, Note: req.Alias}))
	return Contact{p.Key, m.label(p.Key)}, err
}).
	Command("alias PEER NAME", "Give a peer a name that you choose", "awp@ci-runner builder")

// ByeRequest is the request of [Workspace.Bye].
type ByeRequest struct {
	Peer   string
	Reason string `help:"the reason that the peer is told"`
}

// ByeOp ends the connection to a peer once that has been told, until the side that dials has something to send.
var ByeOp = replica.Define("mail.bye", op.Writes|op.Letters, func(j *replica.Job, req ByeRequest) (Sent, error) {
	return mailOut(j, nil, func(m mailbox) (outgoing, error) {
		p, err := m.peerNamed(req.Peer)
		return toSend(letter.Letter{Type: letter.Bye, To: p.Key, Note: cmp.Or(req.Reason, "done")}), err
	})
}).
	Command("bye PEER", "End the connection to a peer", "builder").
	With(ByeRequest{Reason: "done"})
